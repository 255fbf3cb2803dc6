"""Crossing a field on a receding horizon, with the Replanner, the tracker and the plant in one loop."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.control import Tracker
from nmoe_planner.control.arguments import read_number
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.simulation.chords import least_clearance
from nmoe_planner.simulation.fields import SIGHT, Field, in_sight
from nmoe_planner.simulation.plant import UNDISTURBED, Disturbances, Plant

PERIOD = 0.05  # seconds: a tracker's, that is fine enough for a journey
ARRIVAL = 0.1  # metres from the goal, when the last plan ends
SLOWEST = 0.1  # metres a second of mean progress, below which a journey is given up


@dataclass(frozen=True, eq=False)
class Journey:
    field: Field
    sight: float
    times: Array
    positions: Array  # one row a time
    plans: list[tuple[float, Plan]]  # each with the time from which it was followed
    seconds: Array  # that each search took
    arrived: bool

    @property
    def clearance(self) -> float:
        """The least distance from any disc, seen or not, of the chords between the recorded positions."""
        return least_clearance(self.times, self.positions, self.field.obstacles)


def travel(
    planner: Planner,
    tracker: Tracker,
    field: Field,
    horizon: Horizon | None = None,
    *,
    sight: float = SIGHT,
    optimal: bool = False,
    disturbances: Disturbances = UNDISTURBED,
    seed: int = 0,
) -> Journey:
    """Discs appear as they come within `sight`. The simulated clock stands still while the planner works."""
    formulation, sight, times = planner.formulation, read_number("sight", sight, least=0), [0.0]
    request, entries = RequestReader(formulation).read(**field.request), formulation.position_entries
    goal, parameters = request[formulation.request["goal"]][entries], request[formulation.request["parameters"]]
    plant = Plant(planner.problem, field.start, parameters, disturbances, seed)
    replanner = Replanner(planner, lambda: plant.time, horizon=horizon or Horizon(), optimal=optimal)
    replanner.set_goal(field.goal)
    positions, plans, seconds = [plant.state[entries]], [], []
    limit, since = np.linalg.norm(goal - positions[0]) / SLOWEST, 0.0
    while plant.time < limit and not replanner.arrived(plant.time):
        state = plant.measure()
        replanner.set_obstacles(in_sight(field.obstacles, positions[-1], sight), plant.time)
        if replanner.is_due(plant.time):
            began = perf_counter()
            plan = replanner.step(plant.time, state)
            seconds.append(perf_counter() - began)
            if plan and plan.ok:
                tracker.follow(plan)
                plans.append((since := plant.time, plan))
            elif not replanner.plan:
                tracker.hold(state, parameters)
                since = plant.time
        plant.step(tracker.control(plant.time - since, state), tracker.period)
        times.append(plant.time)
        positions.append(plant.state[entries])
    arrived = replanner.arrived(plant.time) and bool(np.linalg.norm(positions[-1] - goal) <= ARRIVAL)
    return Journey(field, sight, np.array(times), np.array(positions), plans, np.array(seconds), arrived)

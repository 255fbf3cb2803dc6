"""A Pilot and a plant in one loop, on a course."""

from dataclasses import dataclass
from math import inf
from time import perf_counter, thread_time

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.control import Pilot
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.planning import Progress
from nmoe_planner.planning.driving import Driving, heading_entry
from nmoe_planner.planning.situation import ScheduledPlan
from nmoe_planner.simulation.courses import Course
from nmoe_planner.simulation.plant import UNDISTURBED, Disturbances, Plant

MOVING = 0.05  # metres per second: slower than this, the robot is not the one that touches
CHECKS = 5  # of the clearance, in each period
GIVE_UP = 3.0  # seconds of standing while blocked


@dataclass(frozen=True, eq=False)
class Drive:
    """What happened, with one entry or row for each cycle."""

    course: Course
    options: Driving
    times: Array
    states: Array
    plans: list[ScheduledPlan | None]
    statuses: list[Progress]
    seconds: Array  # (cycles, 2): that each step took, by the clock and of the processor
    arrived: bool
    duration: float
    clearance: float  # the least between the body and any obstacle, seen or not, while it moved
    reason: str


def start_state(formulation: Formulation, course: Course) -> Array:
    state, entries = np.zeros(len(formulation.states)), formulation.position_entries + heading_entry(formulation)
    if len(course.start) not in (formulation.dimension, len(entries)):
        names = ", ".join(formulation.state_names[index] for index in entries)
        raise ValueError(f"start has {len(course.start)} values, but {formulation.name} needs: {names}")
    state[entries[: len(course.start)]] = course.start
    return state


def seen_from(obstacles: Obstacles, position: Array, sight: float, by_centers: bool = True) -> Obstacles:
    """Those whose centres, or else edges, are within `sight`."""
    reach = sight if by_centers else sight + obstacles.radii
    seen = ((obstacles.centers - position) ** 2).sum(axis=1) <= reach**2 if obstacles else slice(None)
    return Obstacles(obstacles.centers[seen], obstacles.radii[seen], obstacles.velocities[seen])


def drive(
    pilot: Pilot,
    course: Course,
    disturbances: Disturbances = UNDISTURBED,
    *,
    arrival: float | None = None,
    limit: float = 100.0,
    seed: int = 0,
) -> Drive:
    """Drive until the pilot has arrived or stands blocked, or for `limit` seconds. The clock stops while it plans.

    With `arrival`, coming within that many metres of the goal ends the drive.
    """
    formulation, options, entries = pilot.formulation, pilot.driver.options, pilot.formulation.position_entries
    plant = Plant(pilot.problem, start_state(formulation, course), pilot.parameters, disturbances, seed)
    cycles, clearance, moved, arrived = [], inf, 0.0, False
    pilot.reset()
    while plant.time < limit and not arrived:
        time, state, measured = plant.time, plant.state, plant.measure()
        around = course.obstacles.after(time)
        seen = seen_from(around, state[entries], options.sight, course.by_centers)
        began = perf_counter(), thread_time()
        control = pilot.step(time, measured, course.goal, seen, guide=course.guide)
        cycles.append((time, state, pilot.plan, pilot.status, (perf_counter() - began[0], thread_time() - began[1])))
        plant.step(control, options.period)
        if np.linalg.norm(plant.state[entries] - state[entries]) > MOVING * options.period:
            moved = time
            clearance = min(clearance, _clearance(formulation, options, state, plant.state, around))
        left = np.linalg.norm(plant.state[entries] - course.goal[: len(entries)])
        arrived = pilot.status is Progress.ARRIVED if arrival is None else bool(left <= arrival)
        if pilot.status is Progress.BLOCKED and time > moved + GIVE_UP:
            break
    times, states, plans, statuses, seconds = map(list, zip(*cycles, strict=True))
    records = np.array(times), np.array(states), plans, statuses, np.array(seconds)
    return Drive(course, options, *records, arrived, plant.time, clearance, pilot.reason)


def _clearance(formulation: Formulation, options: Driving, before: Array, after: Array, around: Obstacles) -> float:
    """Over one period, from the disc or from the footprint's own edges."""
    if not around:
        return inf
    shares = np.linspace(0, 1, CHECKS + 1)[1:, None]
    states = before + shares * (after - before)
    offsets = (
        around.centers
        + around.velocities * options.period * shares[..., None]
        - states[:, None, formulation.position_entries]
    )
    if options.footprint is None:
        return float((np.sqrt((offsets**2).sum(axis=2)) - around.radii).min() - options.body.radius)
    points = (offsets @ [1, 1j] * np.exp(-1j * states[:, heading_entry(formulation)]))[..., None]
    corners = np.array(options.footprint) @ [1, 1j]
    edges = np.roll(corners, -1) - corners
    along = ((points - corners) * edges.conj()).real / (np.abs(edges) ** 2 + 1e-300)
    distances = np.abs(points - corners - along.clip(0, 1) * edges).min(axis=2)
    inside = np.abs(np.angle((corners + edges - points) * (corners - points).conj()).sum(axis=2)) > np.pi
    return float((np.where(inside, -distances, distances) - around.radii).min())

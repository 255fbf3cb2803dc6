"""Where a Driver's candidates come from: the plan in force, the route, and the network."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, compile_functions
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.driving import Destination
from nmoe_planner.planning.local import LocalSolver, Task, Trial
from nmoe_planner.planning.online import OnlinePath
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.homing import WAYPOINTS

BRIEFEST = 0.1  # seconds: less of a plan than this is no guess
LOOK, LEAST_LOOK = 0.45, 0.25  # how far ahead the chased point runs: in seconds, and at least in metres
LONGEST = 8.0  # seconds of a chase
ARRIVED = 0.1  # of a path's length, or of a metre: a chase that is this near its end is cut there


class Guesses:
    def __init__(self, formulation: Formulation, solver: LocalSolver, model: Model | None) -> None:
        self._formulation, self._solver, self.experts = formulation, solver, 0
        self._left: Array | None = None
        if model:
            path = OnlinePath(model, Grid(formulation, model.knots))
            self._propose = Binding(compile_functions([path.proposal()])["propose"])
            self._propose(np.zeros(formulation.request.size), 0, path.scaling_vector(), model.network.weights)
            self._grid, self.experts = path.grid, path.count

    def hold(self, trial: Trial | None, since: float = 0.0) -> Array | None:
        """Take the plan in force, of which so many seconds have passed, and return its state now."""
        if not trial:
            self._left = None
            return None
        (self._left,) = self._solver.remainder(trial.curve, max(since, 0))
        return self._left[1 : 1 + len(self._formulation.states)]

    def remainder(self, task: Task) -> Trial | None:
        """What is left of the plan in force."""
        if self._left is None or self._left[0] < BRIEFEST:
            return None
        return self._solver.survey("last plan", self._left, task)

    def along(self, waypoints: Array, pace: float, destination: Destination, task: Task) -> Trial:
        """A chase of WAYPOINTS points, at about this share of the top speed."""
        solver, layout = self._solver, self._formulation.request
        length = float(np.sqrt(((waypoints[1:] - waypoints[:-1]) ** 2).sum(axis=1)).sum())
        speed = pace * destination.top_speed
        path = task.request[layout["start"]], waypoints.ravel(), length / (WAYPOINTS - 1), max(LOOK * speed, LEAST_LOOK)
        (guess,) = solver.chase(*path, LONGEST, destination.parameters)
        places = solver.grid.unpack(guess)[1][:, self._formulation.position_entries]
        there = ((places - waypoints[-1]) ** 2).sum(axis=1) < (ARRIVED * min(length, 1)) ** 2
        seconds = LONGEST * solver.grid.fractions[there.argmax()] if there.any() else LONGEST
        return solver.survey("route", solver.chase(*path, max(seconds, destination.stopping_time))[0], task)

    def braking(self, destination: Destination, task: Task) -> Trial:
        start = task.request[self._formulation.request["start"]]
        nowhere = np.tile(start[self._formulation.position_entries], WAYPOINTS)
        (guess,) = self._solver.chase(start, nowhere, 0, 0, destination.stopping_time + LOOK, destination.parameters)
        return self._solver.survey("brake", guess, task)

    def expert(self, rank: int, target: Array, near: Trial, task: Task) -> Trial:
        """The network's way to a target, round the obstacles that are closest to another trial."""
        formulation, layout = self._formulation, self._formulation.request
        request, entries = np.zeros(layout.size), formulation.position_entries
        request[: len(task.request)] = task.request
        request[layout["goal"]][entries], request[layout["wanted"]][entries] = target, 1
        if len(task.table):
            excess, count = self._solver.measure(near, task)[0], min(formulation.slots, len(task.table))
            rows = task.table[np.argpartition(excess, count - 1)[:count]]
            rows[:, -2] += task.keep.radius + task.keep.margin + task.aim[self._solver.corridor.aim["room"]] / 2
            request[layout["obstacles"]][: rows.size] = rows.ravel()
        guess, (number, probability) = self._propose(request, rank)
        if len(guess) != self._solver.grid.layout.size or formulation.grading != 1:
            guess = self._solver.grid.sample(self._grid.trajectory(guess, request[layout["parameters"]]))
        trial = self._solver.survey(f"expert {number:.0f}", guess, task)
        trial.probability = float(probability)
        return trial

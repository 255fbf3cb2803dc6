"""The exported planner: the online path, between reading a C caller's request and giving a status."""

from dataclasses import replace
from enum import IntEnum

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout, kernel, when
from nmoe_planner.exporting.weights import StoredExperts
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.certificate import check_layout
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.online import SUMMARY, OnlinePath
from nmoe_planner.planning.screening import explain, rest_is_best
from nmoe_planner.solvers.grid import Grid

FREE = 1.23456789e300  # marks an entry as free. NaN cannot: that is what a broken sensor sends

Outcome = IntEnum(
    "Outcome",
    "OK INVALID TOO_MANY_OBSTACLES START_IN_OBSTACLE GOAL_IN_OBSTACLE START_OUT_OF_BOUNDS GOAL_OUT_OF_BOUNDS "
    "NOT_CONVERGED REFUSED NO_PLAN UNTRACKABLE",
    start=0,
)
VERDICT = Layout(status=1, familiar=1, missed=3)  # the first failed check's number, shortfall and time


def asked_layout(formulation: Formulation) -> Layout:
    """The doubles that lead a C request. An obstacle is a slot without its flag."""
    n, obstacles = len(formulation.states), formulation.slots * (formulation.slot_size - 1)
    return Layout(start=n, goal=n, parameters=len(formulation.parameters), obstacles=obstacles)


def course_layout(grid: Grid) -> Layout:
    """The doubles that lead a C plan."""
    n, parameters = len(grid.formulation.states), len(grid.formulation.parameters)
    return Layout(cost=1, duration=1, curve=grid.curve_layout.size, goal=n, parameters=parameters)


def as_asked(formulation: Formulation, request: Array) -> Array:
    """A request vector as a C caller writes it."""
    start, started, goal, wanted, parameters, slots = (request[part] for part in formulation.request.slices.values())
    obstacles = slots.reshape(formulation.slots, formulation.slot_size)[:, :-1].ravel()
    return np.concatenate([np.where(started, start, FREE), np.where(wanted, goal, FREE), parameters, obstacles])


class ExportedPath:
    def __init__(self, formulation: Formulation, model: Model, network: StoredExperts) -> None:
        self.formulation, self.grid, self._scales = formulation, Grid(formulation, model.knots), model.scales
        self._path = OnlinePath(replace(model, network=network), self.grid)
        self._functions = Engine(formulation, model.knots, self._path.functions, compiled=False).functions
        self._sizes = ca.DM(size_vector(formulation, model.scales))

    def function(self) -> ca.Function:
        """(asked, the count of obstacles and the iterations allowed) -> course, verdict."""
        asked, counts = ca.MX.sym("asked", asked_layout(self.formulation).size), ca.MX.sym("counts", 2)
        request, status = self._read()(asked, counts)
        in_bounds, arrived, excesses = self._functions["screen"](request, self._sizes)
        solvable = ca.logic_and(status == Outcome.OK, in_bounds)

        answer = ca.MX.zeros(self._path.answer["curve"].stop)
        if rest_is_best(self.formulation, self._scales):
            rest = self._rest()
            for control in (0, 1):
                resting = ca.logic_and(ca.logic_and(solvable, arrived), ca.logic_not(answer[0]))
                (answer,) = when(resting, rest, [answer, request, control])
        (answer,) = when(ca.logic_and(solvable, ca.logic_not(answer[0])), self._solve(), [answer, request, counts[1]])

        summary, checks, curve = (answer[self._path.answer[part]] for part in ("summary", "checks", "curve"))
        given, found = asked_layout(self.formulation).split(asked), SUMMARY.split(summary)
        course = course_layout(self.grid).join(**{**given, **found, "curve": curve})
        return ca.Function("run_planner", [asked, counts], [course, self._verdict()(status, excesses, summary, checks)])

    def _read(self) -> ca.Function:
        """(asked, counts) -> the request vector, and whether it is well formed."""
        formulation, layout = self.formulation, asked_layout(self.formulation)
        asked, counts = ca.SX.sym("asked", layout.size), ca.SX.sym("counts", 2)
        start, goal, parameters, obstacles = layout.split(asked).values()
        started, wanted = start != FREE, goal != FREE
        rows, slots, sound = formulation.slot_size - 1, [ca.SX(0, 1)], [counts >= 0]
        for slot in range(formulation.slots):
            obstacle = obstacles[slot * rows : (slot + 1) * rows]
            slots.append(ca.if_else(slot < counts[0], ca.vertcat(obstacle, 1), 0))
            sound.append(slots[-1][-2] >= 0)
        request = formulation.request.join(
            start=ca.if_else(started, start, 0),
            started=started,
            goal=ca.if_else(wanted, goal, 0),
            wanted=wanted,
            parameters=parameters,
            obstacles=ca.vertcat(*slots),
        )
        sound += [started[index] for index, state in enumerate(formulation.states) if state.start is not None]
        valid = ca.logic_all(ca.vertcat(ca.fabs(request) < FREE, *sound))
        status = ca.if_else(valid, Outcome.OK, Outcome.INVALID)
        status = ca.if_else(counts[0] > formulation.slots, Outcome.TOO_MANY_OBSTACLES, status)
        return kernel("read_request", [asked, counts], [request, status])

    def _solve(self) -> ca.Function:
        """(unused, request, iterations allowed) -> the answer, without its record of attempts."""
        solve = next(each for each in self._functions["answer"].find_functions(1) if each.name() == "solve")
        blank, request, budget, *_ = solve.mx_in()
        scaling, unused = ca.DM(self._path.scaling_vector()), ca.MX.sym("unused", self._path.answer["curve"].stop)
        (answer,) = solve.call([ca.MX(*blank.shape), request, budget, self._sizes, scaling, 0], True)
        return ca.Function("refined", [unused, request, budget], [answer[: unused.numel()]])

    def _rest(self) -> ca.Function:
        """(unused, request, 0 or 1) -> the answer of no duration, with the controls at zero or at their centres."""
        formulation, grid, centred = self.formulation, self.grid, ca.MX.sym("centred")
        request, unused = (
            ca.MX.sym("request", formulation.request.size),
            ca.MX.sym("unused", self._path.answer["curve"].stop),
        )
        start, _, goal, _, parameters, _ = formulation.request.split(request).values()
        cost = formulation.end_cost(start, ca.vertcat(0, start, goal, parameters))
        control = centred * ca.DM(self._scales.center[len(formulation.states) :])
        solution = ca.vertcat(0, ca.repmat(start, grid.knots), ca.repmat(control, grid.stages))
        certified, checks, curve = self._functions["judge"](solution, cost, request, self._sizes)
        summary = SUMMARY.join(certified=certified, familiar=ca.MX(1), cost=cost, duration=ca.MX(0), chosen=ca.MX(0))
        return ca.Function("at_rest", [unused, request, centred], [ca.vertcat(summary, checks, curve)])

    def _verdict(self) -> ca.Function:
        """(the request's status, its ends' excesses, summary, checks) -> verdict, with the first check that failed."""
        formulation, count = self.formulation, check_layout(self.formulation).size
        read, excesses = ca.SX.sym("read"), ca.SX.sym("excesses", self._functions["screen"].numel_out(2))
        summary, checks = ca.SX.sym("summary", SUMMARY.size), ca.SX.sym("checks", count, 3)
        found = SUMMARY.split(summary)
        status = ca.if_else(found["cost"] < ca.inf, Outcome.REFUSED, Outcome.NOT_CONVERGED)
        status = ca.if_else(found["certified"], Outcome.OK, status)
        for index, alone in reversed(list(enumerate(np.eye(excesses.numel())))):
            cause = explain(formulation, alone, np.arange(formulation.slots))[0]
            status = ca.if_else(excesses[index] == 0, status, Outcome[cause.name])
        status, missed = ca.if_else(read == Outcome.OK, status, read), ca.SX([count, 0, 0])
        for index in reversed(range(count)):
            margin, time, allowance = ca.horzsplit(checks[index, :])
            failed = ca.logic_and(status == Outcome.REFUSED, ca.logic_not(margin >= -allowance))
            missed = ca.if_else(failed, ca.vertcat(index, -margin, time), missed)
        inputs = [read, excesses, summary, ca.vec(checks)]
        verdict = VERDICT.join(status=status, familiar=found["familiar"], missed=missed)
        return kernel("give_verdict", inputs, [verdict])

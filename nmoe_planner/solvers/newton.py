"""The Newton refiner's loop, as one function: from a guess to the local optimum nearest to it."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import casadi as ca

from nmoe_planner.codegen import Layout, kernel, repeat, when
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.riccati import KNOBS, REACH, TOTALS
from nmoe_planner.solvers.shooting import MARGIN, Shooting

MAX_ITERATIONS = 256
MAX_MOVE = 0.6  # of its scale: no variable moves further in one iteration. This replaces a line search
STRAIGHT = 0.05  # a move that adds less than this share of itself to the defects doubles that cap, for poor scales
OPENING_SHIFT = 1e-4  # stands in for the Hessian in the sweep that finds least-squares costates
FIRST_SHIFT, MAX_SHIFT = 1e-4, 1e5
GAP_FACTOR = 10  # times the tolerance, on the duality gap: only its few active rows keep the cost from the optimum
BREACH_TOLERANCE = 1e-9  # scaled
RUNNING, CONVERGED, FAILED = 0, 1, 2


class Effort(NamedTuple):
    """How one solve starts and stops. All are in scaled units, in which the cost is about 1."""

    iterations: float
    mu: float  # the barrier's first weight: small for a good guess
    tolerance: float  # on the sum of the defects; the cost ends about this close to the optimum
    margin: float = MARGIN


WARM = Effort(iterations=30, mu=1e-5, tolerance=1e-4)  # from a network's guess
POLISH = Effort(iterations=50, mu=1e-5, tolerance=1e-7)  # from a solution to much the same request
COLD = Effort(iterations=150, mu=1e-4, tolerance=1e-7)

EFFORT = Layout(**dict.fromkeys(Effort._fields, 1))
REPORT = Layout(status=1, iterations=1, cost=1, error=1)
PROGRESS = Layout(report=REPORT.size, knobs=KNOBS.size, usual_shift=1, cap=1)


def refiner(shooting: Shooting, kernels: Mapping[str, ca.Function], grid: Grid) -> ca.Function:
    """(guess, request, sizes, effort) -> solution, report."""
    sweeps, pose = Sweeps(shooting, kernels, grid), shooting.pose(grid)
    guess, request, sizes, _ = pose.mx_in()
    effort = ca.MX.sym("effort", EFFORT.size)
    settings = EFFORT.split(effort)
    posed, data = pose(guess, request, sizes, settings["margin"])
    table, end = sweeps.opening()(posed, data, settings["mu"])
    progress = ca.vertcat(RUNNING, 0, ca.inf, 0, settings["mu"], 0, 0, MAX_MOVE)
    loop = repeat(sweeps.iteration(), lambda progress, *_: progress[0] == RUNNING, MAX_ITERATIONS)
    progress, table, end = loop(progress, table, end, data, effort)

    n, size = shooting.states, shooting.states + shooting.carried
    report = REPORT.split(progress[PROGRESS["report"]])
    report["cost"] *= sizes[shooting.sizes["cost"]]
    # What is left of the goal's gap is far below the drift that the certificate measures, so end on the goal.
    wanted, target = request[shooting.formulation.request["wanted"]], data[shooting.data["target"]]
    last = ca.if_else(wanted * (report["status"] == CONVERGED), target, end[:n])
    solution = ca.veccat(shooting.duration(end), table[:n, :], last, table[size : size + shooting.controls, :])
    return ca.Function("refine", [guess, request, sizes, effort], [solution, REPORT.join(**report)])


class Sweeps:
    """Passes over the iterate: a table with a column for each stage, and the end's column."""

    def __init__(self, shooting: Shooting, kernels: Mapping[str, ca.Function], grid: Grid) -> None:
        self.shooting, self.kernels, self.grid = shooting, kernels, grid
        self.size, self.data_size = shooting.states + shooting.carried, shooting.pose(grid).numel_out(1)

    def across(self, name: str, table: ca.MX, end: ca.MX, data: ca.MX, *rest: ca.MX) -> tuple[ca.MX, ca.MX]:
        """One kernel's results at every stage, and its counterpart's at the end."""
        following = ca.horzcat(table[: self.size, 1:], end[: self.size])
        data, spans = self.shooting.unpack(self.grid, data)
        stages = self.kernels[f"stage_{name}"].map(self.grid.stages)(table, following, spans, data, *rest)
        return stages, self.kernels[f"end_{name}"](end, data, *rest)

    @cached_property
    def direction(self) -> ca.Function:
        """(table, end, their expansions, data, knobs) -> their Newton steps, its reach, and the count of pivots that
        were not positive. As inputs, the tables are read in place."""
        kernels, stages = self.kernels, self.grid.stages
        (model, end, _, knobs), given = kernels["end_backward"].mx_in(), ca.MX.sym("data", self.data_size)
        data, _ = self.shooting.unpack(self.grid, given)
        table = ca.MX.sym("table", kernels["stage_advance"].numel_in(0), stages)
        expansions = ca.MX.sym("models", kernels["stage_backward"].numel_in(1), stages), model
        models, columns = ca.horzsplit(expansions[0]), ca.horzsplit(table)
        value, policies, steps = kernels["end_backward"](expansions[1], end, data, knobs), [], []
        for model in reversed(models):
            earlier, gain = kernels["stage_backward"](value, model, data, knobs)
            policies.append((value, gain))
            value = earlier
        carry, faults = kernels["begin"](value, end[: self.size], data)
        for policy, model, column in zip(reversed(policies), models, columns, strict=True):
            carry, step = kernels["stage_forward"](carry, *policy, model, column, data, knobs)
            steps.append(step)
        reach, end_step = kernels["end_forward"](carry, expansions[1], end, data, knobs)
        inputs = [table, end, *expansions, given, knobs]
        return ca.Function("direction", inputs, [ca.horzcat(*steps), end_step, reach, faults])

    def opening(self) -> ca.Function:
        """(guess, data, mu) -> its table and end: with slacks, duals, and the costates that fit it by least squares."""
        solution, data = ca.MX.sym("solution", self.grid.layout.size), ca.MX.sym("data", self.data_size)
        mu = ca.MX.sym("mu")
        duration, states, controls = self.grid.split(solution)
        z = ca.vertcat(states, ca.repmat(self.shooting.carry(duration, states[:, 0]), 1, self.grid.knots))
        knobs = ca.vertcat(mu, OPENING_SHIFT)
        (models, table), (model, end) = self.across("open", ca.vertcat(z[:, :-1], controls), z[:, -1], data, knobs)
        steps, end_step, _, _ = self.direction(table, end, models, model, data, knobs)
        costates = slice(self.size + self.shooting.controls, 2 * self.size + self.shooting.controls)
        multipliers = slice(self.size, self.size + self.shooting.end.numel_out(2))
        table[costates, :], end[multipliers] = steps[costates, :], end_step[multipliers]
        return ca.Function("opening", [solution, data, mu], [table, end])

    def iteration(self) -> ca.Function:
        """(progress, table, end, data, effort) -> progress, table and end after one damped step."""
        table = ca.MX.sym("table", self.kernels["stage_advance"].numel_in(0), self.grid.stages)
        end = ca.MX.sym("end", self.kernels["end_advance"].numel_in(0))
        progress, effort = ca.MX.sym("progress", PROGRESS.size), ca.MX.sym("effort", EFFORT.size)
        data = ca.MX.sym("data", self.data_size)
        knobs = progress[PROGRESS["knobs"]]
        steps, end_step, reach, faults = self.direction(
            table, end, *self.across("expand", table, end, data, knobs), data, knobs
        )
        lengths = _step_lengths()(reach, knobs, progress[PROGRESS["cap"]])
        moved = self._move(steps, end_step)
        *after, totals = when(
            faults == 0, moved, [table, end, ca.MX.zeros(TOTALS.size), steps, end_step, lengths, data]
        )
        rows = self.grid.stages * self.shooting.stage.numel_out(2) + self.shooting.end.numel_out(1)
        decided = _decide(rows)(progress, faults, totals, reach, lengths, effort)
        return ca.Function("iterate", [progress, table, end, data, effort], [decided, *after])

    def _move(self, like_table: ca.MX, like_end: ca.MX) -> ca.Function:
        table, steps = (ca.MX.sym("table", like_table.shape) for _ in range(2))
        end, end_step = (ca.MX.sym("end", like_end.shape) for _ in range(2))
        lengths, data = ca.MX.sym("lengths", 2), ca.MX.sym("data", self.data_size)
        moved = self.kernels["stage_advance"].map(self.grid.stages)(table, steps, lengths)
        moved_end = self.kernels["end_advance"](end, end_step, lengths)
        stages, last = self.across("measure", moved, moved_end, data)
        inputs = [table, end, ca.MX.sym("totals", TOTALS.size), steps, end_step, lengths, data]
        return ca.Function("move", inputs, [moved, moved_end, stages @ ca.DM.ones(self.grid.stages) + last])


def _step_lengths() -> ca.Function:
    reach, knobs = ca.SX.sym("reach", REACH.size), ca.SX.sym("knobs", KNOBS.size)
    cap, (move, slack, dual) = ca.SX.sym("cap"), ca.vertsplit(reach)
    keep = ca.fmax(0.99, 1 - KNOBS.split(knobs)["mu"])  # fraction to the boundary: slacks and duals stay positive
    lengths = 1 / ca.fmax(1, ca.vertcat(ca.fmax(move / cap, slack / keep), dual / keep))
    return kernel("step_lengths", [reach, knobs, cap], [lengths])


def _decide(rows: int) -> ca.Function:
    """After a step, or a factorisation that failed: whether to stop, and the next barrier weight and shift."""
    sizes = {"progress": PROGRESS.size, "faults": 1, "totals": TOTALS.size, "reach": REACH.size, "lengths": 2}
    inputs = [ca.SX.sym(name, size) for name, size in {**sizes, "effort": EFFORT.size}.items()]
    progress, faults, totals, reach, lengths, effort = inputs
    report, knobs, usual_shift, cap = PROGRESS.split(progress).values()
    (_, iterations, *best), (mu, shift) = ca.vertsplit(report), ca.vertsplit(knobs)
    (cost, defect, breach, gap), settings = ca.vertsplit(totals), EFFORT.split(effort)
    tolerance, length = settings["tolerance"], lengths[0]

    # A full Newton step leaves an error of about its square.
    close = ca.vertcat(
        defect < tolerance,
        gap < GAP_FACTOR * tolerance,
        reach[0] ** 2 < tolerance,
        breach < BREACH_TOLERANCE,
    )
    done = ca.logic_all(ca.vertcat(close, length > 0.9, shift < 2 * FIRST_SHIFT))
    average = gap / max(rows, 1)
    tighter = average * ca.if_else(length > 0.9, ca.fmin(0.1, ca.sqrt(gap)), 1 - length)
    next_mu = ca.if_else(shift > 0, mu, ca.fmax(GAP_FACTOR * tolerance / (3 * max(rows, 1)), ca.fmin(mu, tighter)))
    moved = length * reach[0]
    straight = defect + breach - (1 - length) * best[1] < STRAIGHT * ca.fmin(moved, 1)
    next_cap = ca.if_else(straight, ca.fmax(cap, 2 * moved), ca.fmax(cap / 2, MAX_MOVE))
    status = ca.if_else(ca.fabs(cost) + defect + gap < ca.inf, ca.if_else(done, CONVERGED, RUNNING), FAILED)
    stepped = ca.vertcat(
        status, cost, defect + breach, next_mu, 0, ca.if_else(shift > 0, shift, usual_shift / 4), next_cap
    )

    larger = ca.if_else(shift > 0, 5 * shift, ca.fmax(usual_shift / 4, FIRST_SHIFT))
    retried = ca.vertcat(ca.if_else(larger < MAX_SHIFT, RUNNING, FAILED), *best, mu, larger, usual_shift, cap)
    status, rest = ca.vertsplit(ca.if_else(faults == 0, stepped, retried), [0, 1, stepped.numel()])
    spent = ca.logic_and(status == RUNNING, iterations + 1 >= ca.fmin(settings["iterations"], MAX_ITERATIONS))
    return kernel("decide", inputs, [ca.vertcat(ca.if_else(spent, FAILED, status), iterations + 1, rest)])

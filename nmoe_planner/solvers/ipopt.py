"""The shooting problem handed to IPOPT: the robust cold start, and the reference for the refiner."""

import time
from math import inf

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.newton import CONVERGED, FAILED
from nmoe_planner.solvers.shooting import MARGIN, Shooting

MAX_ITERATIONS = 300
LEAST_DURATION = 0.1  # of the guess's: left to shrink further, the duration collapses and IPOPT stalls
# The fastest settings found on the shipped problems. The problem is scaled already, and its cost is about 1.
OPTIONS = {"obj_scaling_factor": 10, "constr_mult_init_max": 0, "bound_relax_factor": 0, "min_refinement_steps": 0}
LINEAR_SOLVER = {"mumps_pivot_order": 0, "mumps_scaling": 0, "mumps_permuting_scaling": 0}


class _Alarm(ca.Callback):
    """Stops IPOPT at a time on the `perf_counter` clock."""

    def __init__(self) -> None:
        super().__init__()
        self.time = inf
        self.construct("alarm", {})

    def get_n_in(self) -> int:
        return ca.nlpsol_n_out()

    def get_sparsity_in(self, _: int) -> ca.Sparsity:
        return ca.Sparsity(0, 0)

    def eval(self, _: object) -> list[bool]:
        return [time.perf_counter() > self.time]


class Ipopt:
    """Solves exactly the refiner's problem, with one copy of each carried unknown and simple rows as bounds."""

    def __init__(
        self, shooting: Shooting, grid: Grid, tolerance: float = 1e-6, interruptible: bool = True, **settings: float
    ) -> None:
        """`settings` are more of IPOPT's options."""
        self._pose, n, stages = shooting.pose(grid), shooting.states, grid.stages
        given = ca.SX.sym("data", self._pose.numel_out(1))
        data, spans = shooting.unpack(grid, given)
        shapes = (shooting.carried, 1), (n, stages), (shooting.controls, stages)
        scaled = [ca.SX.sym("unknown", *shape) for shape in shapes]
        state_weights, control_weights = shooting.weights(data)
        weights = [state_weights[n:, :], ca.repmat(state_weights[:n], 1, stages), ca.repmat(control_weights, 1, stages)]
        carried, states, controls = (part / weight for part, weight in zip(scaled, weights, strict=True))
        first = shooting.first(carried, data)
        z = ca.horzcat(first, ca.vertcat(states, ca.repmat(first[n:, :], 1, stages)))
        after, costs, rows = shooting.stage.map(stages)(z[:, :-1], controls, spans, data)
        end_cost, end_rows, gaps = shooting.end(z[:, -1], data)
        unknowns, rows = ca.veccat(*scaled), ca.veccat(rows, end_rows)
        equalities = ca.veccat(gaps, (after[:n, :] - states) * weights[1])
        varying = ca.vertcat(data[shooting.data["request"]], given[data.numel() :, :])
        inequalities, self._bounds = _split_bounds(rows, unknowns, given, varying)

        self._alarm, self._shooting = _Alarm(), shooting
        ipopt = {
            "print_level": 0,
            "sb": "yes",
            "tol": tolerance,
            "max_iter": MAX_ITERATIONS,
            **OPTIONS,
            **LINEAR_SOLVER,
            **settings,
        }
        options = {"print_time": False, "show_eval_warnings": False, "calc_lam_p": False, "ipopt": ipopt}
        program = {"x": unknowns, "p": given, "f": ca.sum2(costs) + end_cost, "g": ca.vertcat(equalities, inequalities)}
        alarm = {"iteration_callback": self._alarm} if interruptible else {}
        self._solver = ca.nlpsol("shooting", "ipopt", program, {**options, **alarm})
        self._upper = np.append(np.zeros(equalities.numel()), np.full(inequalities.numel(), inf))

        solution = ca.SX.sym("solution", grid.layout.size)
        duration, knots, held = grid.split(solution)
        parts = shooting.carry(duration, knots[:, 0]), knots[:, 1:], held
        self._pack = ca.Function("pack", [solution, given], [ca.veccat(*map(ca.times, parts, weights))])
        error = ca.norm_1(equalities) + ca.norm_1(ca.fmin(rows, 0))
        outputs = [ca.veccat(shooting.duration(first), z[:n, :], controls), error]
        self._unpack = ca.Function("unpack", [unknowns, given], outputs)

    def solve(
        self, guess: Array, request: Array, sizes: Array, margin: float = MARGIN, until: float = inf
    ) -> tuple[Array, Array]:
        """A solution and a report, as the refiner gives them."""
        shooting = self._shooting
        posed, data = self._pose(guess, request, sizes, margin)
        first, (lbx, ubx) = self._pack(posed, data), self._bounds(data)
        if shooting.timed:
            lbx[0] = ca.fmin(ca.fmax(lbx[0], LEAST_DURATION * first[0]), ubx[0])
        if not (first.is_regular() and data.is_regular() and ca.logic_all(lbx <= ubx)):
            return guess, np.array([FAILED, 0, inf, inf])
        lbg, ubg = np.zeros(len(self._upper)), self._upper.copy()
        free = np.flatnonzero(request[shooting.formulation.request["wanted"]] == 0)
        lbg[free], ubg[free] = -inf, inf
        self._alarm.time = until
        result = self._solver(x0=first, p=data, lbx=lbx, ubx=ubx, lbg=lbg, ubg=ubg)
        solution, error = self._unpack(result["x"], data)
        stats, cost = self._solver.stats(), float(result["f"]) * sizes[shooting.sizes["cost"].start]
        report = [CONVERGED if stats["success"] else FAILED, stats["iter_count"], cost, float(error)]
        return solution.full().ravel(), np.array(report)


def _split_bounds(rows: ca.SX, unknowns: ca.SX, data: ca.SX, request: ca.SX) -> tuple[ca.SX, ca.Function]:
    """The rows that stay rows; and data -> the lower and upper bounds on the unknowns that stand for the rest.

    CasADi's own detection also takes rows whose slope the request sets, and divides by zero for a start at rest.
    """
    lower, upper, kept = ca.SX(unknowns.numel(), 1) - inf, ca.SX(unknowns.numel(), 1) + inf, []
    slopes, offsets = ca.jacobian(rows, unknowns).T, ca.substitute(rows, unknowns, ca.SX.zeros(unknowns.shape))
    varying = ca.vertcat(unknowns, request)
    for row, slope in enumerate(ca.horzsplit(slopes)):
        if slope.nnz() == 1 and not ca.depends_on(slope.nz[0], varying):
            (index,), gain = slope.row(), slope.nz[0]
            lower[index] = ca.fmax(lower[index], ca.if_else(gain > 0, -offsets[row] / gain, -inf))
            upper[index] = ca.fmin(upper[index], ca.if_else(gain < 0, -offsets[row] / gain, inf))
        else:
            kept.append(row)
    return rows[kept, :], ca.Function("bounds", [data], [lower, upper])

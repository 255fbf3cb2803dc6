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

    def __init__(self, shooting: Shooting, grid: Grid, tolerance: float = 1e-6, interruptible: bool = True) -> None:
        n, stages, pose = shooting.states, grid.stages, shooting.pose(grid)
        data = ca.SX.sym("data", shooting.data.size)
        scaled = [
            ca.SX.sym("c", shooting.carried),
            ca.SX.sym("x", n, stages),
            ca.SX.sym("u", shooting.controls, stages),
        ]
        state_weights, control_weights = shooting.weights(data)
        weights = [state_weights[n:, :], ca.repmat(state_weights[:n], 1, stages), ca.repmat(control_weights, 1, stages)]
        carried, states, controls = (part / weight for part, weight in zip(scaled, weights, strict=True))
        first = shooting.first(carried, data)
        z = ca.horzcat(first, ca.vertcat(states, ca.repmat(first[n:, :], 1, stages)))
        after, costs, rows = shooting.stage.map(stages)(z[:, :-1], controls, shooting.spans(grid), data)
        end_cost, end_rows, gaps = shooting.end(z[:, -1], data)
        equalities = ca.veccat(gaps, (after[:n, :] - states) * weights[1])
        inequalities = ca.veccat(rows, end_rows, scaled[0][: shooting.timed, :])
        unknowns, cost = ca.veccat(*scaled), ca.sum2(costs) + end_cost

        self._alarm = _Alarm()
        ipopt = {"print_level": 0, "sb": "yes", "tol": tolerance, "max_iter": MAX_ITERATIONS}
        options: dict[str, object] = {
            "print_time": False,
            "detect_simple_bounds": True,
            "show_eval_warnings": False,
            "calc_lam_p": False,
        }
        options |= {
            "ipopt": ipopt | OPTIONS | LINEAR_SOLVER,
            **({"iteration_callback": self._alarm} if interruptible else {}),
        }
        program = {"x": unknowns, "p": data, "f": cost, "g": ca.vertcat(equalities, inequalities)}
        self._solver = ca.nlpsol("shooting", "ipopt", program, options)
        self._upper = np.append(np.zeros(equalities.numel()), np.full(inequalities.numel(), inf))
        self._pose, self._wanted = pose, shooting.formulation.request["wanted"]

        solution = ca.SX.sym("solution", grid.layout.size)
        duration, knots, held = grid.split(solution)
        parts = shooting.carry(duration, knots[:, 0]), knots[:, 1:], held
        self._pack = ca.Function("pack", [solution, data], [ca.veccat(*map(ca.times, parts, weights))])
        error = ca.norm_1(equalities) + ca.norm_1(ca.fmin(inequalities, 0))
        outputs = [ca.veccat(shooting.duration(first), z[:n, :], controls), error]
        self._unpack = ca.Function("unpack", [unknowns, data], outputs)
        self._timed = shooting.timed
        self._cost_size = shooting.sizes["cost"].start

    def solve(
        self, guess: Array, request: Array, sizes: Array, margin: float = MARGIN, until: float = inf
    ) -> tuple[Array, Array]:
        """A solution and a report, as the refiner gives them."""
        posed, data = self._pose(guess, request, sizes, margin)
        lower, upper = np.zeros(len(self._upper)), self._upper.copy()
        free = np.flatnonzero(request[self._wanted] == 0)
        lower[free], upper[free] = -inf, inf
        first = self._pack(posed, data)
        if not (first.is_regular() and data.is_regular()):
            return guess, np.array([FAILED, 0, inf, inf])
        if self._timed:
            lower[-1] = LEAST_DURATION * float(first[0])
        self._alarm.time = until
        result = self._solver(x0=first, p=data, lbg=lower, ubg=upper)
        solution, error = self._unpack(result["x"], data)
        stats, cost = self._solver.stats(), float(result["f"]) * sizes[self._cost_size]
        report = [CONVERGED if stats["success"] else FAILED, stats["iter_count"], cost, float(error)]
        return solution.full().ravel(), np.array(report)

"""Linear model predictive control of a mechanical system: Troy's equation 6."""

from math import inf, nan
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.control.arguments import read_number
from nmoe_planner.control.feedback import Feedback, read_mechanics, saturate
from nmoe_planner.control.linear import linearize, read_costs
from nmoe_planner.control.tracker import SHORTEST_PERIOD
from nmoe_planner.control.weights import read_weights
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.angles import difference

MAX_UNKNOWNS = 1000  # controls over the horizon
SLACK = 1e-4  # in the problem's units: a solution that breaks a limit or optimality by more is none
FARTHEST = 1e9  # in the problem's units: a state beyond this, or NaN in a batch, is kept from the solver
SOLVERS = {
    "osqp": {
        "warm_start_primal": True,
        "warm_start_dual": True,
        "osqp": {"verbose": False, "eps_abs": 1e-7, "eps_rel": 1e-6, "check_termination": 5, "max_iter": 20_000},
    },
    "daqp": {},  # CasADi always starts it cold, and on short horizons it is still the faster
}


class MPC(Feedback):
    """Minimises x Q x + u R u over `horizon` steps of `step` seconds, plus x P x at the end. Defaults are Troy's.

    Weights are as for the Tracker, with 1 for those omitted and Q for P. Limits are a pair (lower, upper) of numbers
    or vectors, and tighten the problem's own. The program is built once, in the controls alone, and each solve starts
    from the last one's solution.
    """

    failure = "MPC found no way to keep within the limits from there"

    def __init__(
        self,
        problem: Problem,
        state_weights: Any = None,
        control_weights: Any = None,
        *,
        final_weights: Any = None,
        horizon: int = 20,
        step: float = 10 / 99,
        state_limits: Any = None,
        control_limits: Any = None,
        parameters: Any = None,
        solver: str = "osqp",
    ) -> None:
        mechanics = read_mechanics(problem, parameters)
        formulation, n = mechanics.formulation, mechanics.size
        horizon = whole_number("horizon", horizon, 1, MAX_UNKNOWNS // n)
        if solver not in SOLVERS:
            raise ValueError(f"solver must be one of {', '.join(SOLVERS)}, not {solver!r}")
        q, r = read_costs(mechanics, state_weights, control_weights)
        final = q
        if final_weights is not None:
            final = read_weights("final_weights", final_weights, formulation.states, q.diagonal(), definite=False)
        states = mechanics.limits[:, : 2 * n] = _tighten("state_limits", mechanics.limits[:, : 2 * n], state_limits)
        controls = mechanics.control_limits[:] = _tighten("control_limits", mechanics.control_limits, control_limits)

        free, forced = _predictions(*linearize(mechanics), read_number("step", step, SHORTEST_PERIOD), horizon)
        weights = np.kron(np.eye(horizon), q)
        weights[-2 * n :, -2 * n :] = final
        hessian = ca.sparsify(ca.DM(forced.T @ weights @ forced + np.kron(np.eye(horizon), r)))
        limited = np.tile(np.isfinite(states).any(axis=0), horizon)
        rows, (lower, upper) = ca.sparsify(ca.DM(forced[limited])), np.tile(states, horizon)[:, limited]
        shapes = {"h": hessian.sparsity(), "a": rows.sparsity()}
        program = ca.conic("mpc", solver, shapes, {"error_on_fail": False, **SOLVERS[solver]})

        ends = [ca.MX.sym(name, 2 * n) for name in ("x", "goal")]
        sane = ca.sumsqr(ca.vertcat(*ends)) < FARTHEST**2
        x, goal = (ca.if_else(sane, each, 0) for each in ends)
        memory, unknowns = ca.MX.sym("memory", 2 * n * horizon + len(lower)), n * horizon
        guess, bound_prices, row_prices = ca.vertsplit(memory, [0, unknowns, 2 * unknowns, memory.numel()])
        error, holding = difference(formulation, x, goal), mechanics.supply(x, 0)
        gradient = ca.DM(forced.T @ weights @ free) @ error
        coasting = ca.DM(free[limited]) @ error + ca.DM(np.tile(np.eye(2 * n), (horizon, 1))[limited]) @ (x - error)
        least, most = (ca.repmat(side - holding, horizon, 1) for side in controls)
        bounds = {"lbx": least, "ubx": most, "lba": lower - coasting, "uba": upper - coasting}
        found = program(h=hessian, g=gradient, a=rows, x0=guess, lam_x0=bound_prices, lam_a0=row_prices, **bounds)

        # The solver's own status is not trusted: its answer must meet the limits and the conditions for an optimum.
        plan, moved = found["x"], rows @ found["x"]
        slope = hessian @ plan + gradient + found["lam_x"] + rows.T @ found["lam_a"]
        pull = 1 + ca.norm_inf(gradient) + ca.norm_inf(found["lam_x"])
        excess = ca.vertcat(
            least - plan, plan - most, bounds["lba"] - moved, moved - bounds["uba"], ca.fabs(slope) / pull
        )
        solved = ca.logic_and(sane, ca.sum1(excess <= SLACK) == excess.numel())
        control = ca.if_else(solved, saturate(mechanics, holding + plan[:n]), nan)
        remembered = ca.if_else(solved, ca.vertcat(plan, found["lam_x"], found["lam_a"]), 0)
        law = ca.Function("mpc_law", [*ends, ca.MX.sym("constants", 0), memory], [control, remembered])
        super().__init__(mechanics, law, np.zeros(0))


def _predictions(a: Array, b: Array, step: float, horizon: int) -> tuple[Array, Array]:
    """The states after each step are `free` times the first one, plus `forced` times all the controls."""
    import control  # it takes a second, which a program that only plans should not pay

    (n, m), held = b.shape, control.ss(a, b, np.eye(len(a)), 0).sample(step)
    rows = [np.eye(n, n + m * horizon)]
    for index in range(horizon):
        rows.append(held.A @ rows[-1])
        rows[-1][:, n + m * index : n + m * (index + 1)] = held.B
    free, forced = np.hsplit(np.vstack(rows[1:]), [n])
    return free, forced


def _tighten(label: str, declared: Array, given: Any) -> Array:
    sides = (-inf, inf) if given is None else given
    try:
        lower, upper = (np.broadcast_to(np.array(side, float), declared[0].shape) for side in sides)
    except (TypeError, ValueError):
        raise ValueError(f"{label} must be a pair (lower, upper), each one number or {len(declared[0])}") from None
    limits = np.array([np.maximum(declared[0], lower), np.minimum(declared[1], upper)])
    if not (limits[0] < limits[1]).all():
        raise ValueError(f"{label} leave no room within the problem's own, or hold NaN: {given!r:.80}")
    return limits

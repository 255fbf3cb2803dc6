"""The equilibrium at a plan's end and the regulator that keeps it, as graphs.

Python finds them with LAPACK, in control/rest.py and control/regulator.py. These reach the same ones with the
tracker's own kernels and no library, since a goal and parameters are known only at run time. A test holds them equal.
"""

from collections.abc import Mapping

import casadi as ca
import numpy as np

from nmoe_planner.codegen import kernel, repeat, when
from nmoe_planner.control.regulator import NEGLIGIBLE
from nmoe_planner.control.rest import CONTROL_EASE, NEWTON_STEPS, STILL, is_regular
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.scales import Scales

DAMPING = 1e-12  # of each diagonal entry: dependent rates then give the least-squares step
SETTLED = 1e-11  # relative: the change in the cost to go at which the Riccati recursion has converged
MOST_RICCATI_STEPS = 4**7

Kernels = Mapping[str, ca.Function]


def linearizer(kernels: Kernels, scales: Scales) -> ca.Function:
    """(time, point, parameters) -> the rates and their Jacobian, in scales per typical duration."""
    time, point, parameters, _ = kernels["slopes"].sx_in()
    rates, slopes = kernels["slopes"](time, point, parameters, scales.spread)
    slopes = ca.if_else(ca.fabs(slopes) < 1 / STILL**2, slopes, 0).T
    return ca.Function(
        "linearize", [time, point, parameters], [rates * scales.duration, ca.sparsify(slopes * scales.duration)]
    )


def equilibrium(formulation: Formulation, kernels: Kernels, scales: Scales) -> ca.Function:
    """(state, time, parameters) -> the nearest state at rest and its control; else the control that moves it least."""
    n, size = len(formulation.states), len(scales.spread)
    state, time, parameters = ca.MX.sym("state", n), ca.MX.sym("time"), ca.MX.sym("p", len(formulation.parameters))
    lower, upper = kernels["limits"](parameters)
    point = ca.vertcat(state, ca.fmin(ca.fmax(ca.DM(scales.center[n:]), lower), upper))
    felt = ca.DM(np.isin(range(size), formulation.dynamics.sparsity_jac(1, 0).get_col()).astype(float))
    upright, ease = ca.if_else(felt, ca.DM(scales.center), point), np.where(np.arange(size) < n, 1, CONTROL_EASE)

    linearize = linearizer(kernels, scales)
    search = repeat(_newton_step(kernels, linearize, scales, n), lambda *carried: carried[2][0] == 0, NEWTON_STEPS)
    found, settled = point, ca.MX(0)
    for first, eases in ((point, ease), (upright, ease), (point, ease * (np.arange(size) >= n))):
        tried, _, progress = when(ca.logic_not(settled), search, [first, ca.DM(eases), ca.DM([0, 0]), time, parameters])
        regular = is_regular(lambda each: linearize(time, each, parameters)[0], first, tried, scales.spread)
        found = ca.if_else(settled, found, tried)
        settled = ca.logic_or(settled, ca.logic_and(progress[0] == 1, regular))
    return ca.Function("equilibrium", [state, time, parameters], [found])


def _newton_step(kernels: Kernels, linearize: ca.Function, scales: Scales, n: int) -> ca.Function:
    """Carries the point, how readily each entry moves, and progress: 1 at rest or -1 if hopeless, and the steps."""
    time, point, parameters = linearize.sx_in()
    ease, progress = ca.SX.sym("ease", point.numel()), ca.SX.sym("progress", 2)
    rates, slopes = linearize(time, point, parameters)
    slopes = slopes @ ca.diag(ease)
    normal = slopes @ slopes.T
    # With the states held, not every rate can vanish, and only equal damping weighs what is left as least squares do.
    diagonal = ca.densify(ca.diag(normal))
    normal += ca.diag(DAMPING * ca.fmax(diagonal, (ease[0] == 0) * ca.mmax(diagonal)) + STILL**2)
    moved = point - ca.DM(scales.spread) * ease * (slopes.T @ ca.ldl_solve(rates, *ca.ldl(normal, False)))
    lower, upper = kernels["limits"](parameters)
    allowed = ca.vertcat(moved[:n], ca.fmin(ca.fmax(moved[n:], lower), upper))

    hopeful = ca.logic_all(ca.vertcat(ca.fabs(rates) < 1 / STILL**2, progress[1] < NEWTON_STEPS))
    status = ca.if_else(hopeful, ca.norm_inf(rates) <= STILL, -1)
    outputs = [ca.if_else(status == 0, allowed, point), ease * (allowed == moved), ca.vertcat(status, progress[1] + 1)]
    return kernel("settle", [point, ease, progress, time, parameters], outputs)


def controllable(n: int, m: int) -> ca.Function:
    """The Jacobian [A B] -> the projection on to the states that the controls can move, by Gram-Schmidt."""
    reached, columns, a = ca.MX.sym("reached", n, n), ca.MX.sym("columns", n, m), ca.MX.sym("a", n, n)
    projection, following = reached, []
    for column in ca.horzsplit(columns):
        for _ in range(2):  # the second pass removes the rounding of the first
            column = column - projection @ column
        new = ca.if_else(ca.norm_2(column) > NEGLIGIBLE, column / ca.norm_2(column), 0)
        projection += new @ new.T
        following.append(a @ new)
    block = ca.Function("reach", [reached, columns, a], [projection, ca.horzcat(*following)])
    slopes = ca.MX.sym("slopes", n, n + m)
    grow = repeat(block, lambda _, columns: ca.norm_fro(columns) > NEGLIGIBLE, n)
    return ca.Function("controllable", [slopes], [grow(ca.MX.zeros(n, n), slopes[:, n:], slopes[:, :n])[0]])


def regulator(riccati_step: ca.Function, n: int) -> ca.Function:
    """(projection, the step's constants, time and point) -> the controllable part's cost to go, and the gain."""
    cost, constants, point = riccati_step.mx_in()
    reached, gain, change = (
        ca.MX.sym("reached", n, n),
        ca.MX.sym("gain", riccati_step.numel_out(1)),
        ca.MX.sym("change"),
    )
    earlier, next_gain = riccati_step(cost, constants, point)
    earlier = ca.vec(reached @ ca.reshape(earlier, n, n) @ reached)
    outputs = [earlier, next_gain, ca.norm_fro(earlier - cost) - SETTLED * ca.norm_fro(earlier)]
    step = ca.Function("converge", [cost, gain, change, reached, constants, point], outputs)
    loop = repeat(step, lambda *carried: carried[2] > 0, MOST_RICCATI_STEPS)
    return ca.Function("regulator", [reached, constants, point], loop(0, 0, 0, reached, constants, point)[:2])

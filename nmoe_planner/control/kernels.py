"""The control law, its design and the plant's step, as compiled functions of one problem."""

from functools import lru_cache
from itertools import pairwise
from math import inf

import casadi as ca

from nmoe_planner.codegen import compile_functions, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.trajectory.bernstein import interpolation

SAMPLES = 4  # evenly spaced values that fix each cubic piece of the reference


@lru_cache(maxsize=16)
def tracking_kernels(formulation: Formulation) -> dict[str, ca.Function]:
    return compile_functions(tracking_functions(formulation))


def tracking_functions(formulation: Formulation) -> list[ca.Function]:
    limits = kernel("limits", *_symbolic(formulation.control_limits))
    return [_law(formulation), _slopes(formulation), riccati_step(formulation), limits]


@lru_cache(maxsize=16)
def plant_kernels(formulation: Formulation) -> dict[str, ca.Function]:
    """advance: (x, command, t, seconds, gain, p) -> x after one step. locate: (x, p) -> the position, if any."""
    t, x, command, p = formulation.dynamics.sx_in()
    seconds, gain = ca.SX.sym("seconds"), ca.SX.sym("gain")
    lower, upper = formulation.control_limits(p)
    applied = gain * ca.fmin(ca.fmax(command, lower), upper)
    after = rk4(lambda share, value: formulation.dynamics(t + share * seconds, value, applied, p), x, seconds)
    position = ca.SX(0, 1) if formulation.position is None else formulation.position(x, p)
    return compile_functions(
        [kernel("advance", [x, command, t, seconds, gain, p], [after]), kernel("locate", [x, p], [position])]
    )


def _symbolic(function: ca.Function) -> tuple[list[ca.SX], list[ca.SX]]:
    inputs = function.sx_in()
    return inputs, function.call(inputs)


def _law(formulation: Formulation) -> ca.Function:
    """(time, x, piece, gain, limits) -> control, reference. A piece is its start, its length and its samples."""
    n, m = len(formulation.states), len(formulation.controls)
    time, x, piece = ca.SX.sym("time"), ca.SX.sym("x", n), ca.SX.sym("piece", 2 + SAMPLES * (n + m))
    gain, limits = ca.SX.sym("gain", m * n), ca.SX.sym("limits", 2 * m)
    fraction = ca.fmin(ca.fmax((time - piece[0]) / piece[1], 0), 1)
    samples = ca.reshape(piece[2:], n + m, SAMPLES)
    # Measured from the first sample, so that a far origin costs no precision.
    points = ca.horzsplit((samples - ca.repmat(samples[:, 0], 1, SAMPLES)) @ interpolation(SAMPLES - 1))
    while len(points) > 1:  # de Casteljau
        points = [left + fraction * (right - left) for left, right in pairwise(points)]
    reference, feedforward = ca.vertsplit(samples[:, 0] + points[0], [0, n, n + m])
    control = feedback(formulation)(x, reference, feedforward, gain, limits)
    return kernel("law", [time, x, piece, gain, limits], [control, reference])


def feedback(formulation: Formulation) -> ca.Function:
    """(x, reference, feed-forward, gain, limits) -> a finite control within the limits."""
    n, m = len(formulation.states), len(formulation.controls)
    x, reference, feedforward, gain, limits = inputs = [ca.SX.sym("input", size) for size in (n, n, m, m * n, 2 * m)]
    wanted = feedforward - ca.reshape(gain, n, m).T @ difference(formulation, x, reference)
    wanted = ca.if_else(ca.fabs(wanted) < inf, wanted, feedforward)
    return kernel("feedback", inputs, [ca.fmin(ca.fmax(wanted, limits[:m]), limits[m:])])


def _slopes(formulation: Formulation) -> ca.Function:
    """(t, x and u, p, spread) -> the rates, and their Jacobian row by row, in units of the spread."""
    t, x, u, p = formulation.dynamics.sx_in()
    point = ca.vertcat(x, u)
    spread = ca.SX.sym("spread", point.numel())
    rates = formulation.dynamics(t, x, u, p) / spread[: x.numel()]
    return kernel("slopes", [t, point, p, spread], [rates, (ca.jacobian(rates, point) @ ca.diag(spread)).T])


def riccati_step(formulation: Formulation) -> ca.Function:
    """(P, constants, time and point) -> the cost-to-go P one step earlier, and the gain over that step, row by row.

    The constants are the step's seconds, the parameters, the spread, and the weights Q and R. P, Q and R are in
    units of the spread, and the gain in the problem's own.
    """
    n, m = len(formulation.states), len(formulation.controls)
    t, point, p, spread = (slopes := _slopes(formulation)).sx_in()
    seconds, later, q, r = ca.SX.sym("seconds"), ca.SX.sym("P", n, n), ca.SX.sym("Q", n, n), ca.SX.sym("R", m, m)
    jacobian = ca.sparsify(slopes(t, point, p, spread)[1].T)
    jacobian = ca.sparsify(ca.if_else(ca.fabs(jacobian) < inf, jacobian, 0))  # as that of |v| v is, at rest
    held = ca.horzcat(ca.SX(m, n), ca.SX.eye(m))
    step = rk4(lambda _, value: jacobian @ ca.vertcat(value, held), ca.horzcat(ca.SX.eye(n), ca.SX(n, m)), seconds)
    cost = _symmetric(step.T @ (_symmetric(later) @ step) + seconds * ca.diagcat(q, r))
    gain = ca.ldl_solve(cost[n:, :n], *ca.ldl(cost[n:, n:], False))
    earlier = _symmetric(cost[:n, :n] - cost[:n, n:] @ gain)
    inputs = [ca.vec(later), ca.vertcat(seconds, p, spread, ca.vec(q), ca.vec(r)), ca.vertcat(t, point)]
    unscaled = ca.diag(spread[n:]) @ gain @ ca.diag(1 / spread[:n])
    return kernel("riccati_step", inputs, [ca.vec(earlier), ca.vec(unscaled.T)])


def _symmetric(matrix: ca.SX) -> ca.SX:
    return ca.tril2symm(ca.tril(ca.densify(matrix)))

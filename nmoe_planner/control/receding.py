"""The tracker's law for plans that are replaced every cycle: each call designs the one gain that it needs."""

from functools import lru_cache

import casadi as ca
import numpy as np

from nmoe_planner.codegen import compile_functions, kernel
from nmoe_planner.control.kernels import feedback, riccati_step
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.clearance import SEGMENTS
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.trajectory.bernstein import symbolic_basis

STEPS = 16  # of the Riccati recursion, ahead of the present


@lru_cache(maxsize=16)
def receding_law(formulation: Formulation) -> ca.Function:
    """(time, x, curve, the Riccati step's constants, limits, period) -> control, reference.

    The curve is a plan of SEGMENTS held controls that ends at rest, which it keeps with no control.
    """
    n, m, layout = len(formulation.states), len(formulation.controls), Grid(formulation, SEGMENTS + 1).curve_layout
    step, state, mean = riccati_step(formulation), *_samplers(n, m)
    time, x, curve = ca.MX.sym("time"), ca.MX.sym("x", n), ca.MX.sym("curve", layout.size)
    constants, limits, period = (
        ca.MX.sym("constants", step.numel_in(1)),
        ca.MX.sym("limits", 2 * m),
        ca.MX.sym("period"),
    )
    breaks, states, controls = layout.split(curve).values()
    spans, states = ca.horzcat(breaks[:-1], breaks[1:]).T, ca.reshape(states, -1, SEGMENTS)
    reference = states[:n, 0] + ca.sum2(state.map(SEGMENTS)(time, spans, states))
    feedforward = ca.sum2(mean.map(SEGMENTS)(time, period, spans, ca.reshape(controls, m, -1)))

    # The slopes are taken at knots' states, joined by lines, which is near enough for a gain.
    moments = time + constants[0] * ca.DM(np.arange(STEPS)[::-1] + 0.5).T
    shares = _shares().map(STEPS)(moments, breaks)
    points = ca.vertcat(moments, states[:n, 0] + (states[-n:, :] - states[:n, :]) @ shares, ca.MX.zeros(m, STEPS))
    gain = step.mapaccum(STEPS)(ca.DM.zeros(n * n), constants, points)[1][:, -1]
    outputs = [feedback(formulation)(x, reference, feedforward, gain, limits), reference]
    law = ca.Function("receding_law", [time, x, curve, constants, limits, period], outputs)
    return compile_functions([law])["receding_law"]


def _share(time: ca.SX, begin: ca.SX, end: ca.SX) -> ca.SX:
    return ca.fmin(ca.fmax((time - begin) / (end - begin + 1e-300), 0), 1)


def _shares() -> ca.Function:
    time, breaks = ca.SX.sym("time"), ca.SX.sym("breaks", SEGMENTS + 1)
    return kernel("shares", [time, breaks], [_share(time, breaks[:-1], breaks[1:])])


def _samplers(n: int, m: int) -> tuple[ca.Function, ca.Function]:
    """What one segment adds to the state at a time, and to the mean control over the period from then."""
    time, period, span = ca.SX.sym("time"), ca.SX.sym("period"), ca.SX.sym("span", 2)
    points, control = ca.SX.sym("points", n, 4), ca.SX.sym("control", m)
    now, later = (_share(moment, span[0], span[1]) for moment in (time, time + period))
    return (
        kernel("moved", [time, span, ca.vec(points)], [(points - points[:, 0]) @ symbolic_basis(3, now)]),
        kernel("pushed", [time, period, span, control], [control * (later - now) * (span[1] - span[0]) / period]),
    )

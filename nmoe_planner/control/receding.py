"""The tracker's law for plans that are replaced every cycle: each call designs the one gain that it needs."""

from functools import lru_cache

import casadi as ca
import numpy as np

from nmoe_planner.codegen import compile_functions, kernel
from nmoe_planner.control.kernels import feedback, riccati_step
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.clearance import SEGMENTS
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.sampling import sampler, share

STEPS = 16  # of the Riccati recursion, ahead of the present


@lru_cache(maxsize=16)
def receding_law(formulation: Formulation) -> ca.Function:
    """(time, x, curve, the Riccati step's constants, limits, period) -> control, reference.

    The curve is a plan of SEGMENTS held controls that ends at rest, which it keeps with no control.
    """
    grid, step = Grid(formulation, SEGMENTS + 1), riccati_step(formulation)
    n, m = len(formulation.states), len(formulation.controls)
    sizes = 1, n, grid.curve_layout.size, step.numel_in(1), 2 * m, 1
    time, x, curve, constants, limits, period = (ca.MX.sym("input", size) for size in sizes)
    reference, feedforward = sampler(grid)(time, time, period, curve)
    breaks, states, _ = grid.curve_layout.split(curve).values()
    states = ca.reshape(states, -1, SEGMENTS)

    # The slopes are taken at knots' states, joined by lines, which is near enough for a gain.
    moments = time + constants[0] * ca.DM(np.arange(STEPS)[::-1] + 0.5).T
    shares = _shares().map(STEPS)(moments, breaks)
    points = ca.vertcat(moments, states[:n, 0] + (states[-n:, :] - states[:n, :]) @ shares, ca.MX.zeros(m, STEPS))
    gain = step.mapaccum(STEPS)(ca.DM.zeros(n * n), constants, points)[1][:, -1]
    outputs = [feedback(formulation)(x, reference, feedforward, gain, limits), reference]
    law = ca.Function("receding_law", [time, x, curve, constants, limits, period], outputs)
    return compile_functions([law])["receding_law"]


def _shares() -> ca.Function:
    time, breaks = ca.SX.sym("time"), ca.SX.sym("breaks", SEGMENTS + 1)
    return kernel("shares", [time, breaks], [share(time, breaks[:-1], breaks[1:])])

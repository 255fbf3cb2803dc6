"""Reading a grid's curve at any time, inside a graph."""

import casadi as ca

from nmoe_planner.codegen import kernel
from nmoe_planner.solvers.grid import STATE_DEGREE, Grid
from nmoe_planner.trajectory.bernstein import symbolic_basis

INSTANT = 1e-6  # seconds


def share(time: ca.SX, begin: ca.SX, end: ca.SX) -> ca.SX:
    """How much of an interval has passed."""
    return ca.fmin(ca.fmax((time - begin) / (end - begin + 1e-300), 0), 1)


def sampler(grid: Grid) -> ca.Function:
    """(time, from, seconds, curve) -> the state at the time, and the mean control over so many seconds from then."""
    time, begin, seconds = (ca.SX.sym(name) for name in ("time", "begin", "seconds"))
    curve, n = ca.SX.sym("curve", grid.curve_layout.size), len(grid.formulation.states)
    breaks, states, controls = grid.curve_layout.split(curve).values()
    state, segments = states[:n], ca.horzsplit(ca.reshape(states, n, -1), STATE_DEGREE + 1)
    for index, points in enumerate(segments):  # a segment holds from its start on
        own = points @ symbolic_basis(STATE_DEGREE, share(time, breaks[index], breaks[index + 1]))
        state = ca.if_else(time >= breaks[index], own, state)
    passed = [share(moment, breaks[:-1], breaks[1:]) for moment in (begin, begin + seconds)]
    mean = ca.reshape(controls, -1, grid.stages) @ ((passed[1] - passed[0]) * ca.diff(breaks)) / seconds
    return kernel("sample", [time, begin, seconds, curve], [state, mean])


def remainder(grid: Grid) -> ca.Function:
    """(curve, time) -> the solution that passes through what is left of it from that time on."""
    curve, since = ca.MX.sym("curve", grid.curve_layout.size), ca.MX.sym("since")
    left = ca.fmax(curve[grid.stages] - since, 0)
    times = since + left * ca.DM(grid.fractions).T
    middles = ca.horzcat((times[:-1] + times[1:]) / 2, since)
    states, controls = sampler(grid).map(grid.knots)(times, middles, INSTANT, curve)
    return ca.Function("what_is_left", [curve, since], [ca.veccat(left, states, controls[:, :-1])])

"""A first guess that obeys the dynamics: the problem's homing law, chasing a point that runs ahead along a path."""

import casadi as ca
import numpy as np

from nmoe_planner.codegen import kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.solvers.grid import Grid

WAYPOINTS = 13  # evenly spaced along the path
STEPS = 4  # of the law, in each stage


def homing_law(formulation: Formulation) -> ca.Function:
    """(x, the position to head for, p) -> controls within their limits."""
    assert formulation.homing
    (x, _, p), target = formulation.homing.sx_in(), ca.SX.sym("target", formulation.dimension)
    goal = ca.SX(x)
    goal[formulation.position_entries] = target
    lower, upper = formulation.control_limits(p)
    return kernel("homing_law", [x, target, p], [ca.fmin(ca.fmax(formulation.homing(x, goal, p), lower), upper)])


def chase(grid: Grid) -> ca.Function:
    """(start, waypoints, their spacing, look-ahead, duration, p) -> a solution. A longer look-ahead drives faster."""
    formulation, law = grid.formulation, homing_law(grid.formulation)
    x, _, p = law.sx_in()
    waypoints, entries = ca.SX.sym("waypoints", formulation.dimension, WAYPOINTS), formulation.position_entries
    place, spacing, ahead, seconds = (ca.SX.sym(name) for name in ("place", "spacing", "ahead", "seconds"))

    def point(index: ca.SX) -> ca.SX:
        return waypoints @ ca.fmax(1 - ca.fabs(index - np.arange(WAYPOINTS)), 0)

    slack = ca.fmax(ahead - ca.norm_2(point(place) - x[entries]), 0)
    later = ca.fmin(place + slack / (spacing + 1e-9), WAYPOINTS - 1)
    u = law(x, point(later), p)
    after = ca.vertcat(rk4(lambda _, value: formulation.dynamics(0, value, u, p), x, seconds), later)
    constants = ca.vertcat(ca.vec(waypoints), spacing, ahead, seconds, p)
    step = kernel("chase_step", [ca.vertcat(x, place), constants], [after, u])

    sizes = x.numel(), waypoints.numel(), 1, 1, 1, p.numel()
    start, *path, duration, parameters = inputs = [ca.MX.sym("input", size) for size in sizes]
    count = STEPS * grid.stages
    states, controls = step.mapaccum(count)(ca.vertcat(start, 0), ca.vertcat(*path, duration / count, parameters))
    means = controls @ ca.sparsify(ca.DM(np.repeat(np.eye(grid.stages), STEPS, axis=0) / STEPS))
    return ca.Function("chase", inputs, [ca.veccat(duration, start, states[:-1, STEPS - 1 :: STEPS], means)])

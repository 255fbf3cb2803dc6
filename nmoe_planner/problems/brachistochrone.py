"""The curve y(x) of quickest descent from the origin, with y downwards (MacLin and others)."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Problem
from nmoe_planner.trajectory import Trajectory

GRAVITY = 9.81
REACH = (1, 10)  # metres, of the goal's x and of its y
SHALLOWEST = 0.005  # the least y / x of a goal: the bead arrives ever more slowly, which the grid cannot resolve
SOFTENING = 2e-4  # of the goal's x: the depth under which the speed is kept from zero
BISECTIONS = 52


def brachistochrone() -> Problem:
    ocp = Problem("brachistochrone", knots=30, grading=2)  # the tangent is vertical at the start
    x = ocp.horizon("x", goal=REACH)
    y = ocp.state("y", start=0, goal=REACH, limits=(0, None))
    slope = ocp.control("slope")
    ocp.dynamics(y=slope)
    ocp.subject_to(ocp.at_end(y) >= SHALLOWEST * x, name=f"y >= {SHALLOWEST} x at the goal")

    # The time is the integral of sqrt(1 + slope^2) / speed, which is infinite at the start. The part slope / speed
    # holds that singularity, and integrates to the time of a free fall, so only the rest is left to quadrature.
    speed = ca.sqrt(2 * GRAVITY * ca.sqrt(y**2 + (SOFTENING * x) ** 2))
    ocp.minimize(ocp.at_end(ca.sqrt(2 * y / GRAVITY)) + ocp.integral((ca.sqrt(1 + slope**2) - slope) / speed))
    ocp.exact(_fitted_cycloid)
    return ocp


def cycloid(x: Array, y: Array) -> tuple[Array, Array]:
    """The radius of the wheel whose rim passes through each (x, y), and the angle that it has turned by then."""
    angle = _solve_increasing(lambda turn: (turn - np.sin(turn)) / (2 * np.sin(turn / 2) ** 2), x / y)
    return y / (2 * np.sin(angle / 2) ** 2), angle


def depths(radius: Array, x: Array) -> Array:
    """The y of that wheel's cycloid at each x."""
    return 2 * radius * np.sin(_solve_increasing(lambda turn: turn - np.sin(turn), x / radius) / 2) ** 2


def _fitted_cycloid(request: dict[str, Array], fractions: Array) -> tuple[float, Trajectory]:
    (x,), (y,) = request["parameters"], request["goal"]
    radius, angle = cycloid(x, y)
    breaks = x * fractions
    knots = depths(radius, breaks)
    ends, slopes = np.column_stack([knots[:-1], knots[1:]]), np.diff(knots) / np.diff(breaks)
    return float(angle * np.sqrt(radius / GRAVITY)), Trajectory(breaks, ends[..., None], slopes[:, None, None])


def _solve_increasing(function: Callable[[Array], Array], values: Array) -> Array:
    """The angle within one turn at which the function takes each value."""
    angle = np.full(np.shape(values), np.pi)
    for step in np.pi / 2 ** np.arange(1, BISECTIONS):
        angle += np.copysign(step, values - function(angle))
    return angle

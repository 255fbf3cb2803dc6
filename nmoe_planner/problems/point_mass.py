"""Pass a disc in the least time, steering the velocity directly (MacLin and others)."""

from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.ocp import Obstacles, Problem

REACH = 5.0  # metres from the origin, along each axis
SPEEDS = (0.2, 1.0)  # metres per second
RADII = (0.5, 2.0)  # metres
GAP = 0.01  # metres between a drawn disc and either end, at least
IN_THE_WAY = 0.7  # the share of drawn discs that are put on the straight line; the rest lie anywhere


def point_mass() -> Problem:
    ocp, (slowest, fastest) = Problem("point_mass", knots=20), SPEEDS
    x, y = (ocp.state(name, start=(-REACH, REACH), goal=(-REACH, REACH), scale=REACH) for name in ("x", "y"))
    vx, vy = (ocp.control(name, limits=(-fastest, fastest), scale=fastest) for name in ("vx", "vy"))
    ocp.dynamics(x=vx, y=vy)
    ocp.subject_to(vx**2 + vy**2 <= fastest**2, name="top speed")
    ocp.subject_to(vx**2 + vy**2 >= slowest**2, name="least speed")
    ocp.minimize(ocp.duration)
    ocp.pose(position=[x, y])
    centers, _ = ocp.avoid(obstacles=1)
    ocp.sampler(_draw)

    # Standing still is not allowed, so a solver must not start from there.
    bearing = ca.atan2(ocp.at_goal(y) - ocp.at_start(y), ocp.at_goal(x) - ocp.at_start(x))
    cos, sin = ca.cos(bearing), ca.sin(bearing)
    ocp.guess(vx=0.7 * fastest * cos, vy=0.7 * fastest * sin)

    # Seen from the goal, every request arrives along the x axis, with the disc's centre to the left.
    east, north = x - ocp.at_goal(x), y - ocp.at_goal(y)
    ocp.symmetry(x=cos * east + sin * north, y=cos * north - sin * east, vx=cos * vx + sin * vy, vy=cos * vy - sin * vx)
    side = ca.if_else(centers[1, 0] < 0, -1, 1)
    ocp.symmetry(y=side * y, vy=side * vy)
    return ocp


def _draw(rng: np.random.Generator) -> dict[str, Any]:
    blocks = rng.uniform() < IN_THE_WAY
    while True:
        (start, goal, center), radius = rng.uniform(-REACH, REACH, (3, 2)), rng.uniform(*RADII)
        if blocks:
            line = goal - start
            aside = np.array([-line[1], line[0]]) / np.hypot(*line)
            center = start + rng.uniform() * line + rng.uniform(-radius, radius) * aside
        if min(np.hypot(*(center - start)), np.hypot(*(center - goal))) >= radius + GAP:
            return {"start": start.tolist(), "goal": goal.tolist(), "obstacles": Obstacles([center], [radius])}

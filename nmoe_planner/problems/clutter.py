"""What the robots that drive through clutter share: their training scenes, and the frame of those on the ground."""

from math import pi
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles, Problem

KNOTS = 17
SLOTS = 3  # obstacles that the network sees
REACH = 5.0  # metres to the farthest goal that is learned
RADII = (0.2, 1.0)  # metres, with the robot's own
GAP = 0.1  # metres between an obstacle and either end, at least
FASTEST = 1.2  # metres per second, of an obstacle
MOVING, AHEAD, PARKING = 0.5, 0.75, 0.2  # the shares of obstacles that move, of goals ahead, and of goals with a yaw


def draw_obstacles(rng: np.random.Generator, start: Array, goal: Array, velocity: Array, top_speed: float) -> Obstacles:
    """Each lies near the straight line when the robot would pass, but not where it is bound to be hit."""
    size, seconds = len(start), 1 + np.linalg.norm(goal - start) / top_speed
    shares, radii = rng.uniform(0.2, 1, (8 * SLOTS, 1)), rng.uniform(*RADII, 8 * SLOTS)
    headings = rng.normal(size=(len(radii), size))
    speeds = rng.uniform(0, FASTEST, shares.shape) * (rng.uniform(size=shares.shape) < MOVING)
    velocities = speeds * headings / np.linalg.norm(headings, axis=1, keepdims=True)
    aside = rng.uniform(-1, 1, headings.shape) * (radii[:, None] + 0.6)
    centers = start + shares * (goal - start) + aside - velocities * shares * seconds
    ends = [(start + velocity * time, time) for time in (0, 0.3, 0.6)] + [(goal, seconds)]
    gaps = np.array([np.linalg.norm(centers + velocities * time - place, axis=1) for place, time in ends]) - radii
    kept = np.flatnonzero(gaps.min(axis=0) > GAP)[:SLOTS]
    return Obstacles(centers[kept], radii[kept], velocities[kept])


def draw_drive(rng: np.random.Generator, top_speed: float, reverse: float, turning: float) -> dict[str, Any]:
    """A request to a ground robot whose last state is `turning`. The goal gives its position and speed."""
    start, yaw = np.array([-rng.uniform(0.3, REACH), 0]), rng.uniform(-pi, pi) / (3 if rng.uniform() < AHEAD else 1)
    speed = np.clip(rng.uniform(-0.3, 1.2) * top_speed, -min(reverse, top_speed), top_speed) * (rng.uniform() < 0.85)
    velocity = speed * np.array([np.cos(yaw), np.sin(yaw)])
    return {
        "start": [*start, yaw, speed, turning],
        "goal": {"x": 0, "y": 0, "speed": 0, **({"yaw": rng.uniform(-pi, pi)} if rng.uniform() < PARKING else {})},
        "obstacles": draw_obstacles(rng, start, np.zeros(2), velocity, top_speed),
        "parameters": {"max_speed": top_speed, "max_reverse_speed": reverse},
    }


def on_the_ground(ocp: Problem, x: ca.SX, y: ca.SX, yaw: ca.SX, **turning: ca.SX) -> tuple[ca.SX, ca.SX]:
    """Declare the pose, the obstacles and the symmetries. Returns how far the goal lies ahead and to the left."""
    ocp.pose(position=[x, y], heading=yaw)
    ocp.avoid(obstacles=SLOTS)
    # Seen from the goal, every request arrives along the x axis, and starts facing to its left.
    east, north = ocp.at_goal(x) - x, ocp.at_goal(y) - y
    bearing = ocp.at_start(ca.atan2(north, east))
    along, across = turned(east, north, -bearing)
    ocp.symmetry(x=-along, y=-across, yaw=yaw - bearing)
    side = ca.if_else(ocp.at_start(yaw) < 0, -1, 1)
    ocp.symmetry(y=side * y, yaw=side * yaw, **{name: side * symbol for name, symbol in turning.items()})
    return turned(east, north, -yaw)


def turned(x: Any, y: Any, angle: ca.SX) -> tuple[ca.SX, ca.SX]:
    return x * ca.cos(angle) - y * ca.sin(angle), x * ca.sin(angle) + y * ca.cos(angle)


def approach(distance: ca.SX, top_speed: ca.SX, accel: ca.SX) -> ca.SX:
    """A speed from which there is ample room to stop within a distance."""
    return ca.fmin(ca.fmin(top_speed, 2.5 * distance), ca.sqrt(accel * distance))

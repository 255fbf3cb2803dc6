"""The exact answers to MacLin and others' two problems, and the true cost of a curve, from no part of the planner."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.problems.brachistochrone import GRAVITY, cycloid
from nmoe_planner.problems.point_mass import SPEEDS
from nmoe_planner.trajectory import Trajectory

CHORDS = 8  # to a segment


def quickest_descent(x: Array, y: Array) -> Array:
    radius, angle = cycloid(x, y)
    return angle * np.sqrt(radius / GRAVITY)


def descent_time(curve: Trajectory) -> float:
    """Along chords of y(x), on each of which a bead's mean speed is that of its two ends. Infinite if it stalls."""
    breaks = curve.breaks
    x = np.interp(np.arange((len(breaks) - 1) * CHORDS + 1) / CHORDS, range(len(breaks)), breaks)
    y = curve.state(x)[:, 0]
    if (y[1:] <= 0).any():
        return np.inf
    speeds = np.sqrt(2 * GRAVITY * np.maximum(y, 0))
    return float((2 * np.hypot(np.diff(x), np.diff(y)) / (speeds[:-1] + speeds[1:])).sum())


def quickest_passage(start: Array, goal: Array, obstacles: Obstacles) -> float:
    """The time of the straight line or, if the one disc cuts that, of two tangents and an arc."""
    ends, radius = np.array([start, goal]) - obstacles.centers[0], obstacles.radii[0]
    distances = np.hypot(*ends.T)
    between = np.arccos(np.clip(ends[0] @ ends[1] / distances.prod(), -1, 1))
    arc = between - np.arccos(radius / distances).sum()
    length = np.sqrt(distances**2 - radius**2).sum() + radius * arc if arc > 0 else np.hypot(*(ends[1] - ends[0]))
    return float(length / SPEEDS[1])

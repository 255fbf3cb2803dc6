"""One reading of a range sensor, in the sensor's own frame: where it met something, and where it saw through."""

from dataclasses import dataclass
from math import isfinite, pi, radians
from typing import Protocol

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.world.transforms import select, squares

MAX_BEAMS = 100_000
MAX_POINTS = 2_000_000
PIXEL = radians(2)  # within which a cloud's nearest return stands for all
COLUMNS, ROWS = round(2 * pi / PIXEL) + 1, round(pi / PIXEL) + 1
MOST_RAYS = 30_000  # of a cloud's, that clear what is remembered; every return still counts as an obstacle
SLOWEST = 0.5  # seconds for a scan; a driver that claims longer has its time_increment wrong
AHEAD = radians(45)  # to either side of the robot's nose
WIDEST_BLIND_SPOT = radians(20)  # in that sector
LEAST_SIGHTED = 0.1  # of all beams


class Sweep(Protocol):
    points: Array  # (k, 3): the returns
    delays: Array | None  # seconds after the stamp at which each was taken

    def sees_past(self, points: Array, slack: float) -> Array:
        """Which of these points (k, 3) the sensor looked through, to at least `slack` metres behind."""

    def blindness(self, axes: Array, own: Array) -> str:
        """Why the reading is no ground to drive on, or "". `axes` turns it into the base's frame, and `own` marks the
        returns from the robot itself."""


@dataclass(frozen=True)
class Fan:
    """The geometry of a planar scan, as a LaserScan gives it."""

    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    time_increment: float = 0.0


class Scan:
    """Ranges follow REP 117: +inf is free, -inf is too close to measure, and NaN is unknown.

    A number under the least range is unknown too: drivers write 0 for a beam that failed.
    """

    def __init__(self, ranges: Array, fan: Fan, no_return_is_free: bool = False) -> None:
        if not 1 <= len(ranges) <= MAX_BEAMS:
            raise ValueError(f"ranges has {len(ranges):,} beams, but needs 1 to {MAX_BEAMS:,}")
        if not (isfinite(fan.angle_min + fan.time_increment) and 0 < abs(fan.angle_increment) < pi):
            raise ValueError(f"angle_min, angle_increment and time_increment must be finite, with beams apart: {fan}")
        if not 0 <= fan.range_min < fan.range_max:
            raise ValueError(f"range_min is {fan.range_min:g}, but must lie from 0 to range_max, {fan.range_max:g}")
        self._fan, self._angles = fan, fan.angle_min + fan.angle_increment * np.arange(len(ranges))
        measured, close, free = (ranges >= fan.range_min) & (ranges > 0), ranges == -np.inf, ranges >= fan.range_max
        if no_return_is_free:
            free |= ~(measured | close)
        self._sighted = measured | free
        self._clear = np.where(free, fan.range_max, np.where(measured, ranges, 0.0))  # metres seen to be empty
        self._hits = hits = np.flatnonzero((measured | close) & ~free)
        angles, lengths = self._angles[hits], np.maximum(ranges[hits], fan.range_min)
        self.points = np.array([lengths * np.cos(angles), lengths * np.sin(angles), 0 * lengths]).T
        self.delays = hits * fan.time_increment if 0 < abs(fan.time_increment) * len(ranges) < SLOWEST else None

    def sees_past(self, points: Array, slack: float) -> Array:
        fan, (x, y, z) = self._fan, points.T
        turned = (np.arctan2(y, x) - fan.angle_min) * np.sign(fan.angle_increment) % (2 * pi)
        beam = np.minimum(turned / abs(fan.angle_increment), len(self._clear)).astype(int)
        clear = np.append(self._clear, [0, 0])
        return (np.minimum(clear[beam], clear[beam + 1]) > np.hypot(x, y) + slack) & (np.abs(z) <= 2 * slack)

    def blindness(self, axes: Array, own: Array) -> str:
        sighted = self._sighted.copy()
        sighted[self._hits[own]] = False
        if sighted.all():
            return ""
        if sighted.mean() < LEAST_SIGHTED:
            return f"{1 - sighted.mean():.0%} of its beams are invalid or blocked"
        ahead = axes[0, 0] * np.cos(self._angles) + axes[0, 1] * np.sin(self._angles) > np.cos(AHEAD)
        blind = ahead & ~sighted
        # A full turn may begin straight ahead, so a blind spot may span its two ends.
        widths = np.diff(np.flatnonzero(np.concatenate([[True], ~blind, ~blind, [True]]))) - 1
        width = min(widths.max(), blind.sum()) * abs(self._fan.angle_increment)
        return f"{np.degrees(width):.0f} degrees ahead are invalid or blocked" if width > WIDEST_BLIND_SPOT else ""


class Cloud:
    """Points (k, 3), seen from `viewpoint`. A direction with no return is unknown, and clears nothing."""

    delays: Array | None = None

    def __init__(self, points: Array, viewpoint: Array, no_return_is_free: bool = False) -> None:
        # Drivers write NaN, or the origin, for a pixel that failed.
        size = squares(points)
        self.points = select(points, np.isfinite(size) & (size > 0))
        self._viewpoint, self._may_be_empty = viewpoint, no_return_is_free

    def sees_past(self, points: Array, slack: float) -> Array:
        nearest = np.full(COLUMNS * ROWS, np.inf, self.points.dtype)
        np.minimum.at(nearest, *self._look(self.points[:: len(self.points) // MOST_RAYS + 1]))
        pixels, lengths = self._look(points)
        return (lengths + slack < nearest[pixels]) & (nearest[pixels] < np.inf)

    def blindness(self, axes: Array, own: Array) -> str:
        return "it holds no valid point" if own.all() and not self._may_be_empty else ""

    def _look(self, points: Array) -> tuple[Array, Array]:
        """Each point's pixel and distance."""
        x, y, z = (points[:, axis] - float(self._viewpoint[axis]) for axis in range(3))
        level = x * x + y * y
        column, row = (np.arctan2(y, x) + pi) / PIXEL, np.arctan2(np.sqrt(level), z) / PIXEL
        return column.astype(np.int32) * ROWS + row.astype(np.int32), np.sqrt(level + z * z)

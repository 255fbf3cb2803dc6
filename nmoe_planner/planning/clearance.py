"""Proving a trajectory clear of any number of moving obstacles at once.

Seen from an obstacle, each segment of a disc's centre is a cubic, give or take a slack. The cubic lies in the convex
hull of its control points, so it is at least as far away as the nearest of them is along any direction. The direction
taken is that of the chord's nearest point, which makes the bound all but exact.
"""

from functools import cache, reduce
from typing import NamedTuple

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, Layout, compile_functions, kernel
from nmoe_planner.trajectory import bernstein, enclosure

SEGMENTS, BATCH = 16, 128  # that one compiled call takes: segments, and obstacles
BLOCK = 4  # obstacles in each of the processor's lanes, which share one copy of the segments
NEAR = 0.75  # metres: an obstacle this far outside the box round a sweep gets no closer look
DEGREE = 3
CREEP = 4e-3  # metres: inside the margin, what "no closer" allows for the solver's error
TINY = 1e-18  # square metres


class Keep(NamedTuple):
    """How far to keep from an obstacle's surface, in metres."""

    radius: float  # always
    margin: float  # more, or as much of that as there is at the start
    hedge: float  # seconds: a moving obstacle's margin grows by the way that it covers in this time


def segment_layout(dimension: int) -> Layout:
    """One row of a sweep: its two times, its control points, and how far the true centre may be from their cubic."""
    return Layout(times=2, points=(DEGREE + 1) * dimension, slack=1)


def sweeper(centers: ca.Function, degree: int) -> ca.Function:
    """(two times, the state's control points, p, offsets) -> a row of the sweep for each disc, one a column."""
    x, p, offsets = centers.sx_in()
    times, points = ca.SX.sym("times", 2), ca.SX.sym("points", x.numel(), degree + 1)
    columns = []
    for center in ca.horzsplit(centers(x, p, offsets)):
        function = ca.Function("center", [x, p, offsets], [center])
        enclosed = enclosure.enclose(function, [enclosure.rows(each) for each in (points, p, offsets)])
        cubics = [each if each.degree <= DEGREE else enclosure.chord(each) for each in enclosed]
        corners = ca.vertcat(*(bernstein.elevate(each.points, DEGREE) for each in cubics))
        columns.append(ca.vertcat(times, ca.vec(corners), ca.norm_2(ca.vertcat(*(each.radius for each in cubics)))))
    return kernel("sweep", [times, points, p, offsets], [ca.horzcat(*columns)])


def split_obstacle(obstacle: ca.SX) -> list[ca.SX]:
    """A row of `Obstacles.table` as its centre, velocity, radius, and 1 if it is in use."""
    size = obstacle.numel()
    return ca.vertsplit(obstacle, [0, size // 2 - 1, size - 2, size - 1, size])


def relative_points(segment: ca.SX, center: ca.SX, velocity: ca.SX) -> list[ca.SX]:
    times, points, _ = segment_layout(center.numel()).split(segment).values()
    return [
        point - center - velocity * (times[0] + (times[1] - times[0]) * index / DEGREE)
        for index, point in enumerate(ca.vertsplit(points, center.numel()))
    ]


def nearest_on_chord(first: ca.SX, last: ca.SX) -> ca.SX:
    chord = last - first
    return first + ca.fmin(ca.fmax(-ca.dot(first, chord) / (ca.sumsqr(chord) + TINY), 0), 1) * chord


def margin_from(obstacle: ca.SX, here: ca.SX, keep: ca.SX) -> ca.SX:
    """The margin, beyond both radii, that a disc which starts `here` must keep.

    From a still obstacle it may come no closer than it starts. A moving one may halve that gap, which the robot
    cannot prevent, but must leave half of the margin.
    """
    (center, velocity, size, _), (radius, margin, hedge) = split_obstacle(obstacle), ca.vertsplit(keep)
    at_start, drift = ca.norm_2(here - center) - size - radius, hedge * ca.norm_2(velocity)
    kept = ca.fmax(at_start - 4 * drift, at_start / 2) - CREEP
    return ca.fmax(ca.fmin(kept, margin + drift / 2), ca.fmin(margin / 2, 2 * drift))


@cache
def _excess_function(dimension: int) -> ca.Function:
    obstacle, here = ca.SX.sym("obstacle", 2 * dimension + 2), ca.SX.sym("here", dimension)
    segments, keep = ca.SX.sym("segments", segment_layout(dimension).size, SEGMENTS), ca.SX.sym("keep", 3)
    center, velocity, size, _ = split_obstacle(obstacle)
    least, sector = ca.SX(ca.inf), ca.SX(0)
    for index, segment in enumerate(ca.horzsplit(segments)):
        points = relative_points(segment, center, velocity)
        direction = nearest_on_chord(points[0], points[-1])
        reach = ca.fmax(ca.mmin(ca.vertcat(*(ca.dot(direction, point) for point in points))), 0)
        square = reach**2 / (ca.sumsqr(direction) + TINY)
        own = index * 2**dimension + ca.dot(direction < 0, ca.SX(2 ** np.arange(dimension)))
        least, sector = ca.fmin(square, least), ca.if_else(square < least, own, sector)
    excess = ca.sqrt(least) - ca.mmax(segments[-1, :]) - size - keep[0] - margin_from(obstacle, here, keep)
    shared, block = ca.vertcat(ca.vec(segments), here, keep), ca.SX.sym("block", obstacle.numel(), BLOCK)
    one = ca.Function("excess", [obstacle, shared], [excess, sector])
    several = kernel("excess_of_block", [block, shared], one.map(BLOCK)(block, shared))
    inputs = [ca.MX.sym("obstacles", obstacle.numel(), BATCH), ca.MX.sym("shared", shared.numel())]
    return compile_functions([ca.Function("excesses", inputs, several.map(BATCH // BLOCK)(*inputs))])["excesses"]


class Clearance:
    """Not thread-safe."""

    def __init__(self, dimension: int) -> None:
        self._run = Binding(_excess_function(dimension))
        self._obstacles = self._run.inputs[0].reshape(BATCH, -1)
        self._segments = self._run.inputs[1][: -dimension - 3].reshape(SEGMENTS, -1)
        self._here, self._keep = self._run.inputs[1][-dimension - 3 : -3], self._run.inputs[1][-3:]

    def __call__(self, sweep: Array, table: Array, keep: Keep) -> tuple[Array, Array]:
        """For each obstacle: a lower bound on its clearance beyond `keep`, and its sector.

        `sweep` is (discs, segments, row), in the obstacles' time. A sector numbers the nearest segment and the side
        of it.
        """
        self._keep[:] = keep
        if len(table) <= BATCH:
            return self._closely(sweep, table)
        excess, sectors = self._roughly(sweep, table, keep), np.zeros(len(table))
        near = np.flatnonzero(excess < NEAR)
        excess[near], sectors[near] = self._closely(sweep, table.take(near, axis=0))
        return excess, sectors

    def _roughly(self, sweep: Array, table: Array, keep: Keep) -> Array:
        """The same bound, from the box round the sweep."""
        size, seconds = len(self._here), sweep[0, -1, 1] + keep.hedge * len(self._here)
        points = sweep[..., 2:-1].reshape(-1, size)
        low, high, outside = points.min(axis=0), points.max(axis=0), np.full(len(table), -np.inf)
        for axis, (middle, half) in enumerate(zip((low + high) / 2, (high - low) / 2, strict=True)):
            np.maximum(outside, np.abs(table[:, axis] - middle) - half, out=outside)
        if (velocities := table[:, size:-2]).any():
            outside -= seconds * reduce(np.maximum, np.abs(velocities.T))
        return outside - table[:, -2] - (keep.radius + keep.margin + sweep[..., -1].max())

    def _closely(self, sweep: Array, table: Array) -> tuple[Array, Array]:
        found = None
        for segments in sweep:
            self._here[:] = segments[0, 2 : 2 + len(self._here)]
            for first in range(0, len(segments), SEGMENTS):
                some = segments[first : first + SEGMENTS]
                self._segments[: len(some)], self._segments[len(some) :] = some, some[-1]
                own = self._all(table)
                own[1] += first << len(self._here)
                found = own if found is None else np.where(own[0] < found[0], own, found)
        assert found is not None
        return found[0], found[1]

    def keeps(self, sweep: Array, since: float, table: Array, keep: Keep) -> bool:
        """Whether a sweep is clear from a time on, given the obstacles as they then are."""
        left = sweep[:, sweep[0, :, 1] > since].copy()
        if not left.size:
            return True
        # The segment under way is cut at that time, by de Casteljau's steps.
        share = max(since - left[0, 0, 0], 0) / (left[0, 0, 1] - left[0, 0, 0] + 1e-300)
        points = left[:, 0, 2:-1].reshape(len(left), DEGREE + 1, -1).copy()
        for count in range(DEGREE, 0, -1):
            points[:, :count] += share * (points[:, 1 : count + 1] - points[:, :count])
        left[:, 0, 2:-1], left[..., :2] = points.reshape(len(left), -1), (left[..., :2] - since).clip(0)
        return bool(self(left, table, keep)[0].min(initial=0) >= 0)

    def _all(self, table: Array) -> Array:
        found = np.empty((2, len(table) + BATCH))
        for first in range(0, len(table), BATCH):
            some = table[first : first + BATCH]
            self._obstacles[: len(some)] = some
            self._run.run()
            found[0, first : first + BATCH], found[1, first : first + BATCH] = self._run.outputs
        return found[:, : len(table)]

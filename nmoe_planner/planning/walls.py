"""Turning the obstacles near a guess into a few half-planes for each of its stages.

A stage's first wall touches its nearest obstacle. Whatever lies behind that wall is then ignored, and so on.
"""

from functools import cache

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, compile_functions, kernel
from nmoe_planner.planning.clearance import (
    SEGMENTS,
    Keep,
    nearest_on_chord,
    relative_points,
    segment_layout,
    split_obstacle,
)
from nmoe_planner.solvers.corridor import WALLS

SEATS = 40  # obstacles from which walls are made
PRIVILEGE = 1.0  # metres by which the nearest obstacle of each sector is moved up the queue for a seat
HIDDEN = 0.01  # metres that an obstacle may jut through a wall, and still count as behind it
DEEP = 0.06  # metres inside an obstacle, past which a guess counts as running through it
FAR = 1e3  # metres
NUDGE = 1e-4  # metres to one side, so that an obstacle dead ahead has a side


def choose_seats(excess: Array, sectors: Array) -> Array:
    """The obstacles that matter: the nearest on each side of each segment, so that no crowd hides one, and the next."""
    if len(excess) <= SEATS:
        return np.arange(len(excess))
    sectors = sectors.astype(np.intp)
    least = np.full(8 * SEGMENTS, np.inf)
    np.minimum.at(least, sectors, excess)
    return np.argpartition(excess - PRIVILEGE * (excess == least[sectors]), SEATS)[:SEATS]


class Walls:
    """Not thread-safe."""

    def __init__(self, dimension: int) -> None:
        self._run, self._dimension = Binding(_walls_function(dimension)), dimension
        self._seats = self._run.inputs[1].reshape(SEATS, -1)

    def __call__(self, sweep: Array, seated: Array, keep: Keep) -> Array:
        """Every stage's walls for each disc, flat, from a sweep of SEGMENTS segments and rows of obstacles."""
        segments, _, here, kept = self._run.inputs
        self._seats[: len(seated)], self._seats[len(seated) :], kept[:] = seated, 0, keep
        walls = np.empty((SEGMENTS, len(sweep), len(self._run.outputs[0]) // SEGMENTS))
        for disc, own in enumerate(sweep):
            segments[:], here[:] = own.ravel(), own[0, 2 : 2 + self._dimension]
            self._run.run()
            walls[:, disc] = self._run.outputs[0].reshape(SEGMENTS, -1)
        return walls.ravel()


@cache
def _walls_function(dimension: int) -> ca.Function:
    segments = ca.MX.sym("segments", segment_layout(dimension).size, SEGMENTS)
    seats, here, keep = ca.MX.sym("seats", 2 * dimension + 2, SEATS), ca.MX.sym("here", dimension), ca.MX.sym("keep", 3)
    grown = _grow(dimension).map(SEATS)(seats, here, keep, ca.mmax(segments[-1, :]))
    walls = _stage_walls(dimension).map(SEGMENTS)(segments, ca.vec(grown))
    return compile_functions([ca.Function("walls", [segments, seats, here, keep], [walls])])["walls"]


def _grow(dimension: int) -> ca.Function:
    """An obstacle with all that is to be kept from it in its radius. An empty seat's radius is far below zero."""
    obstacle, here = ca.SX.sym("obstacle", 2 * dimension + 2), ca.SX.sym("here", dimension)
    keep, slack, (center, velocity, size, used) = ca.SX.sym("keep", 3), ca.SX.sym("slack"), split_obstacle(obstacle)
    wanted = size + keep[0] + keep[1] + slack + keep[2] * ca.norm_2(velocity)
    radius = ca.fmax(ca.fmin(wanted, ca.norm_2(here - center) + ca.norm_2(velocity) * keep[2]), size + keep[0])
    grown = ca.vertcat(ca.if_else(used, center, here), velocity, ca.if_else(used, radius, -FAR))
    return kernel("grow", [obstacle, here, keep, slack], [grown])


def _stage_walls(dimension: int) -> ca.Function:
    segment, seats = ca.SX.sym("segment", segment_layout(dimension).size), ca.SX.sym("seats", 2 * dimension + 1, SEATS)
    middle, zero = (segment[0] + segment[1]) / 2, ca.SX.zeros(dimension)
    nudge, corners = NUDGE * ca.DM([0.6, 0.8, 0.3][:dimension]), relative_points(segment, zero, zero)
    centers, velocities, radii = ca.vertsplit(seats, [0, dimension, 2 * dimension, 2 * dimension + 1])

    def towards(seat: ca.SX) -> ca.SX:
        points = relative_points(segment, seat[:dimension], seat[dimension:-1])
        return nearest_on_chord(points[0], points[-1]) + nudge

    gaps = [ca.norm_2(towards(seat)) - seat[-1] for seat in ca.horzsplit(seats)]
    places, walls = centers + velocities * middle, []
    # The solver keeps only a stage's ends behind its walls, so a wall also makes way for the bulge between them.
    bulges = [corners[1] - (2 * corners[0] + corners[3]) / 3, corners[2] - (corners[0] + 2 * corners[3]) / 3]
    for _ in range(WALLS):
        least, seat = gaps[0], seats[:, 0]
        for index in range(1, SEATS):
            least, seat = ca.fmin(gaps[index], least), ca.if_else(gaps[index] < least, seats[:, index], seat)
        # A guess that runs through an obstacle is pushed to one side. Straight out, its stages would be torn apart.
        points = relative_points(segment, seat[:dimension], seat[dimension:-1])
        motion = points[-1] - points[0]
        aside = points[0] - motion * ca.dot(motion, points[0]) / (ca.sumsqr(motion) + 1e-12) + nudge
        direction = ca.if_else(least < -DEEP, aside, towards(seat))
        normal = direction / ca.norm_2(direction + 1e-30) * (least < FAR / 2)
        chord = corners[3] - corners[0]
        along = chord * ca.dot(chord, normal) / (ca.sumsqr(chord) + 1e-18)
        bulge = ca.fmax(ca.fmax(*(-ca.dot(normal - along, each) for each in bulges)), 0)
        offset, rate = ca.dot(normal, seat[:dimension]) + seat[-1], ca.dot(normal, seat[dimension:-1])
        walls.append(ca.vertcat(normal, ca.if_else(least < FAR / 2, offset + bulge, -1), rate))
        behind = normal.T @ places + radii < offset + rate * middle + HIDDEN
        gaps = [gap + FAR * behind[index] for index, gap in enumerate(gaps)]
    return kernel("stage_walls", [segment, ca.vec(seats)], [ca.vertcat(*walls)])

"""Leaving still obstacles that overlap the discs which cover a footprint, but do not touch the robot.

The solver sees them shrunk until they are just clear of the discs. The proof for them is then made on the footprint's
own bounding box.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.clearance import CREEP
from nmoe_planner.planning.driving import Driving, heading_entry
from nmoe_planner.trajectory import Trajectory

SKIN = 0.005  # metres that a shrunk obstacle leaves, for the slack of a sweep
SAMPLES = 32  # of each segment


class Outline:
    """Places are complex numbers here, and a pose is x, y and the yaw."""

    def __init__(self, formulation: Formulation, options: Driving) -> None:
        corners, self._body, self._margin = np.array(options.footprint, float), options.body, options.margin
        self._middle, self._half = (
            (corners.max(axis=0) + corners.min(axis=0)) / 2 @ [1, 1j],
            np.ptp(corners, axis=0) / 2,
        )
        self._entries = formulation.position_entries + heading_entry(formulation)

    @classmethod
    def of(cls, formulation: Formulation, options: Driving) -> Outline | None:
        return cls(formulation, options) if options.footprint is not None and heading_entry(formulation) else None

    def pinch(self, state: Array, table: Array) -> tuple[Array, Pinch | None]:
        """The obstacles' table for the solver, and those that it no longer shows at their true size."""
        pose, body = state[self._entries], self._body
        places = (table[:, :2] @ [1, 1j] - pose[:2] @ [1, 1j]) * np.exp(-1j * pose[2])
        near = np.flatnonzero(np.abs(places) < body.extent + table[:, -2] + SKIN)
        gaps = np.abs(places[near, None] - body.offsets @ [1, 1j]).min(axis=1) - body.radius - table[near, -2] - SKIN
        caught = (gaps < 0) & ~table[near, 2:4].any(axis=1) & (self._gaps(pose, table[near]) > 0)
        if not caught.any():
            return table, None
        shrunk, rows = table.copy(), near[caught]
        shrunk[rows, -2] += gaps[caught]
        axis = np.exp(1j * pose[2]) * (1 if (places[rows].mean() - self._middle).real < 0 else -1)
        return shrunk, Pinch(self, table[rows], pose[:2] + body.radius * np.array([axis.real, axis.imag]))

    def spare(self, trajectory: Trajectory, rows: Array) -> tuple[float, float]:
        """A lower bound on the clearance beyond the margin, or as much of it as there is at the start; and its time."""
        points, (begins, ends) = (
            trajectory.state_points[..., self._entries],
            (trajectory.breaks[:-1], trajectory.breaks[1:]),
        )
        # A Bézier curve is no faster than its degree times the longest leg of its control polygon.
        legs = np.diff(points, axis=1) * (points.shape[1] - 1)
        ways = (np.hypot(legs[..., 0], legs[..., 1]) + np.abs(legs[..., 2]) * self._body.extent).max(axis=1)
        times = begins[:, None] + (ends - begins)[:, None] * (np.arange(SAMPLES) + 0.5) / SAMPLES
        gaps = self._gaps(trajectory.state(times.ravel())[:, None, self._entries], rows)
        wanted = np.maximum(np.minimum(self._gaps(points[0, 0], rows) - CREEP, self._margin), 0)
        spares = (gaps - wanted).min(axis=1) - np.repeat(ways / (2 * SAMPLES), SAMPLES)
        return float(spares.min()), float(times.flat[spares.argmin()])

    def _gaps(self, poses: Array, rows: Array) -> Array:
        """From the box to each obstacle's edge."""
        places = (rows[:, :2] @ [1, 1j] - poses[..., :2] @ [1, 1j]) * np.exp(-1j * poses[..., 2]) - self._middle
        ahead, aside = np.abs(places.real) - self._half[0], np.abs(places.imag) - self._half[1]
        return np.hypot(ahead.clip(0), aside.clip(0)) - rows[:, -2]


@dataclass(frozen=True, eq=False)
class Pinch:
    outline: Outline
    rows: Array  # of the obstacles, at their true size
    way_out: Array  # a place straight ahead or behind, since a turn may swing a corner into them

    def spare(self, trajectory: Trajectory) -> tuple[float, float]:
        return self.outline.spare(trajectory, self.rows)

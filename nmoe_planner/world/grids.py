"""Occupancy grids as obstacles."""

from math import sqrt

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.world.memory import Sensing
from nmoe_planner.world.transforms import carry, inverse

MAX_CELLS = 100_000_000
FINEST, COARSEST = 0.004, 100.0  # metres; a finer grid has too many cells near the robot
LETHAL = 100  # a costmap marks 99 where the robot's centre may not be, which would count its radius twice


class Grid:
    """Cells (rows, columns) of 0 to 100, or negative where unknown. `origin` places the corner of the first."""

    def __init__(
        self, cells: Array, resolution: float, origin: Array, occupied: int = LETHAL, unknown_is_free: bool = False
    ) -> None:
        if not 1 <= cells.size <= MAX_CELLS:
            raise ValueError(f"the grid has {cells.size:,} cells, but needs 1 to {MAX_CELLS:,}")
        if not FINEST <= resolution <= COARSEST:
            raise ValueError(f"resolution is {resolution:g}, but must be from {FINEST:g} to {COARSEST:g} m")
        self._cells, self._resolution, self._origin = cells, resolution, origin
        self._occupied, self._unknown_is_free = occupied, unknown_is_free

    def obstacles(self, frame: Array, body: Array, sensing: Sensing) -> Obstacles:
        """Discs over the edge of what is blocked near the robot. `frame` and `body` place its frame and the base.

        All beyond the grid is unknown. The ground under the robot is known to be free, though no sensor has seen it.
        """
        world, resolution = frame @ self._origin, self._resolution
        base = inverse(body) @ world
        middle, half = (inverse(base)[1::-1, 3] // resolution).astype(int), int(sensing.reach / resolution) + 2
        corner = middle - half
        window = np.full((2 * half + 1, 2 * half + 1), -1, np.int8)
        (top, left), (bottom, right) = np.clip([corner, middle + half + 1], 0, self._cells.shape)
        if top < bottom and left < right:
            rows, columns = slice(top - corner[0], bottom - corner[0]), slice(left - corner[1], right - corner[1])
            window[rows, columns] = self._cells[top:bottom, left:right]

        def centers(marks: Array, offset: int) -> Array:
            found = np.argwhere(marks) + corner + offset + 0.5
            return np.column_stack([found[:, ::-1] * resolution, np.zeros(len(found))])

        blocked = window >= self._occupied
        if not self._unknown_is_free:
            unknown, skip = window < 0, max(half - int(sensing.extent / resolution) - 2, 0)
            near = unknown[skip : len(window) - skip, skip : len(window) - skip]
            near[near.copy()] = ~sensing.is_own(carry(base, centers(near, skip)))
            blocked |= unknown
        buried = blocked[:-2, 1:-1] & blocked[2:, 1:-1] & blocked[1:-1, :-2] & blocked[1:-1, 2:]
        edge = blocked[1:-1, 1:-1] & ~buried
        edge[half - 1, half - 1] |= blocked[half, half]  # or a robot deep inside a wall would find all clear
        points = carry(world, centers(edge, 1))[:, :2]
        return Obstacles(points, np.full(len(points), resolution / sqrt(2)))

"""Discs and spheres to stay out of."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array


class Obstacles:
    """Centres (k, 2 or 3), radii (k,) and constant velocities, as they are when the plan starts. k may be 0."""

    __slots__ = ("table",)

    def __init__(self, centers: ArrayLike, radii: ArrayLike, velocities: ArrayLike | None = None) -> None:
        points, sizes = finite_array("centers", centers), finite_array("radii", radii)
        if points.shape == (0,):
            points = points.reshape(0, 3)
        if points.ndim != 2 or points.shape[1] not in (2, 3):
            raise ValueError(f"centers has shape {points.shape}, but needs (k, 2) or (k, 3): one row an obstacle")
        if sizes.shape != (len(points),):
            raise ValueError(f"radii has shape {sizes.shape}, but needs ({len(points)},): one radius a centre")
        if (sizes < 0).any():
            raise ValueError(f"radii[{sizes.argmin()}] is {sizes.min():g}, but a radius cannot be negative")
        motion = np.zeros_like(points) if velocities is None else finite_array("velocities", velocities)
        if motion.shape != points.shape and (motion.size or points.size):
            raise ValueError(f"velocities has shape {motion.shape}, but needs {points.shape}, like centers")
        # One row an obstacle, as a request's slots hold them: centre, velocity, radius, and 1 for "in use".
        self.table: Array = np.column_stack([points, motion.reshape(points.shape), sizes, np.ones(len(sizes))])
        self.table.flags.writeable = False

    @property
    def dimension(self) -> int:
        return self.table.shape[1] // 2 - 1

    @property
    def centers(self) -> Array:
        return self.table[:, : self.dimension]

    @property
    def velocities(self) -> Array:
        return self.table[:, self.dimension : -2]

    @property
    def radii(self) -> Array:
        return self.table[:, -2]

    def after(self, seconds: float) -> Obstacles:
        """Each moved on by its velocity."""
        if not seconds or not self.velocities.any():
            return self
        return Obstacles(self.centers + self.velocities * seconds, self.radii, self.velocities)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"Obstacles(centers={self.centers!r}, radii={self.radii!r}, velocities={self.velocities!r})"

"""What one sensor has seen: its returns, a small box of them in each cell of space, kept until it sees through them."""

from dataclasses import dataclass
from math import inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.world.sweeps import Sweep
from nmoe_planner.world.transforms import Motion, carry, cross_matrix, inverse

LEVEL = 0.02  # metres above and below the sensor within which a return is never taken for the floor or the ceiling
SIDE = 2**20  # cells along an axis, before their numbers repeat


@dataclass(frozen=True, eq=False)
class Sensing:
    """How returns become obstacles. Heights and the footprint are in the base's frame, and all is in metres."""

    dimension: int  # of the robot's position
    reach: float  # obstacles further from the robot are dropped
    resolution: float = 0.05
    radius: float = 0.0  # of the robot's body, if it has no footprint
    footprint: Array | None = None  # (k, 2)
    min_height: float = 0.05  # lower returns are the floor, and
    max_height: float = 2.0  # higher ones pass overhead; neither applies to a robot that flies
    lifetime: float = inf  # seconds for which what is out of view is remembered

    @property
    def extent(self) -> float:
        """From the base to the furthest point of the body."""
        return self.radius if self.footprint is None else float(np.linalg.norm(self.footprint, axis=1).max())

    def is_own(self, points: Array) -> Array:
        """Which of these points, in the base's frame, lie on the robot."""
        points = points[:, : self.dimension]
        own = np.einsum("ij,ij->i", points, points) <= self.extent**2
        if self.footprint is not None and own.any():
            x, y = points[own].T[:2, :, None]
            (x1, y1), (x2, y2) = self.footprint.T, np.roll(self.footprint, 1, axis=0).T
            # From inside a polygon, a ray along x crosses an odd number of edges.
            crossed = ((y1 > y) != (y2 > y)) & (((x - x1) * (y2 - y1) < (x2 - x1) * (y - y1)) == (y2 > y1))
            own[own] = crossed.sum(axis=1) % 2 == 1
        return own


def gather(low: Array, high: Array, resolution: float) -> tuple[Array, Array]:
    """Boxes (k, n), merged into one for each cell in which their lower corners lie."""
    if not len(low):
        return low, high
    cells = np.floor(low[:, :3] / resolution).astype(np.int64) % SIDE
    keys = cells @ SIDE ** np.arange(cells.shape[1])
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return np.minimum.reduceat(low.take(order, 0), starts), np.maximum.reduceat(high.take(order, 0), starts)


class Memory:
    """`obstacles` are discs or spheres that cover every return that is remembered."""

    def __init__(self, sensing: Sensing) -> None:
        self._sensing = sensing
        self._low = self._high = np.empty((0, 4))  # the fourth coordinate is time, of which merging keeps the latest
        self.obstacles = Obstacles([], [])
        self.viewpoint: Array | None = None

    def take(self, sweep: Sweep, time: float, body: Motion, mount: Array) -> str:
        """Add a sweep from a sensor at `mount` on the moving `body`. Return why it is blind, or ""."""
        sensing, size = self._sensing, self._sensing.dimension
        points = carry(mount.astype(sweep.points.dtype), sweep.points)
        own = sensing.is_own(points)
        wanted = ~own & (np.einsum("ij,ij->i", points[:, :size], points[:, :size]) <= sensing.reach**2)
        if size == 2:
            heights, level = points[:, 2], mount[2, 3]
            wanted &= heights >= min(sensing.min_height, level - LEVEL)
            wanted &= heights <= max(sensing.max_height, level + LEVEL)
        points = points.compress(wanted, axis=0)
        if sweep.delays is not None:  # the robot moved on while the beam turned
            points += sweep.delays[wanted, None] * (body.linear + points @ cross_matrix(body.angular).T)
        new = np.column_stack([carry(body.pose, points), np.full(len(points), time)])

        centers = (self._low[:, :3] + self._high[:, :3]) / 2
        kept = ~sweep.sees_past(carry(inverse(body.pose @ mount), centers), sensing.resolution)
        kept &= np.linalg.norm((centers - body.pose[:3, 3])[:, :size], axis=1) <= sensing.reach
        kept &= self._high[:, 3] >= time - sensing.lifetime
        low, high = np.vstack([self._low[kept], new]), np.vstack([self._high[kept], new])
        self._low, self._high = gather(low, high, sensing.resolution)

        low, high = self._low[:, :size], self._high[:, :size]
        if size == 2:
            low, high = gather(low, high, sensing.resolution)
        self.obstacles = Obstacles((low + high) / 2, np.linalg.norm(high - low, axis=1) / 2)
        if not (blindness := sweep.blindness(mount[:3, :3], own)):
            self.viewpoint = body.pose[:size, 3]
        return blindness

"""What one sensor has seen: its returns, a small box of them in each cell of space, kept until it sees through them."""

from dataclasses import dataclass
from functools import reduce
from math import inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.world.sweeps import Sweep
from nmoe_planner.world.transforms import Motion, carry, cross_matrix, inverse, select, squares

LEVEL = 0.02  # metres above and below the sensor within which a return is never taken for the floor or the ceiling
SIDE = 2**20  # cells along an axis, before their numbers repeat
MANY = 5000  # boxes
SKIN = 0.005  # metres from a round robot, to which a disc that only its coarseness puts on the robot is set back
FLATTER = 4  # times its radius, that such a disc then has, so that it still covers the returns at its sides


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
        own = squares(points) <= self.extent**2
        if self.footprint is not None and own.any():
            x, y = points[own].T[:2, :, None]
            (x1, y1), (x2, y2) = self.footprint.T, np.roll(self.footprint, 1, axis=0).T
            # From inside a polygon, a ray along x crosses an odd number of edges.
            crossed = ((y1 > y) != (y2 > y)) & (((x - x1) * (y2 - y1) < (x2 - x1) * (y - y1)) == (y2 > y1))
            own[own] = crossed.sum(axis=1) % 2 == 1
        return own


def gather(boxes: Array, resolution: float, axes: int) -> Array:
    """Boxes, one a column, merged into one for each cell in which their lower corners lie.

    A box is its lower corner, and then upper bounds negated, so that merging takes the least of every row.
    """
    cells = np.floor(boxes[:axes] * (1 / resolution)).astype(np.int64)
    keys = reduce(lambda key, cell: key * SIDE + cell, cells)
    for sort in (False, True)[len(keys) < MANY :]:  # neighbouring returns share a cell, and need no sorting
        if sort:
            order = np.argsort(keys, kind="stable")
            keys, boxes = keys[order], boxes.take(order, axis=1)
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])
        keys, boxes = keys[starts], np.minimum.reduceat(boxes, starts, axis=1)
    return boxes


def set_back(centers: Array, radii: Array, here: Array, radius: float) -> tuple[Array, Array]:
    """Discs beside a round robot, moved off it. Their returns lay outside it, but it could never leave an overlap.

    One whose very centre is on the robot has been run into, and stays.
    """
    distances = np.sqrt(squares(centers - here))
    if (beside := (distances < radius + radii + SKIN) & (distances > max(radius - SKIN, 0))).any():
        centers, radii = centers.copy(), np.where(beside, FLATTER * radii, radii)
        centers[beside] = here + (centers[beside] - here) * ((radius + radii + SKIN) / distances)[beside, None]
    return centers, radii


class Memory:
    """`obstacles` are discs or spheres that cover every return that is remembered, but those at the robot's skin."""

    def __init__(self, sensing: Sensing) -> None:
        self._sensing = sensing
        self._boxes = np.empty((7, 0))  # the last row bounds the time at which each was seen
        self.obstacles = Obstacles([], [])
        self.viewpoint: Array | None = None

    def take(self, sweep: Sweep, time: float, body: Motion, mount: Array) -> str:
        """Add a sweep from a sensor at `mount` on the moving `body`. Return why it is blind, or ""."""
        sensing, size, old = self._sensing, self._sensing.dimension, self._boxes
        points = carry(mount.astype(sweep.points.dtype), sweep.points)
        own = sensing.is_own(points)
        wanted = ~own & (squares(points[:, :size]) <= sensing.reach**2)
        if size == 2:
            heights, level = points[:, 2], float(mount[2, 3])
            wanted &= heights >= min(sensing.min_height, level - LEVEL)
            wanted &= heights <= max(sensing.max_height, level + LEVEL)
        points = select(points, wanted)
        if sweep.delays is not None:  # the robot moved on while the beam turned
            points = points + sweep.delays[wanted, None] * (body.linear + points @ cross_matrix(body.angular).T)

        centers = (old[:3] - old[3:6]).T / 2
        kept = ~sweep.sees_past(carry(inverse(body.pose @ mount), centers), sensing.resolution)
        kept &= (squares((centers - body.pose[:3, 3])[:, :size]) <= sensing.reach**2) & (
            old[6] <= sensing.lifetime - time
        )
        boxes = np.empty((7, len(points) + (count := kept.sum())))
        boxes[:, :count], boxes[:3, count:] = old.compress(kept, axis=1), carry(body.pose, points).T
        boxes[3:6, count:], boxes[6, count:] = -boxes[:3, count:], -time
        self._boxes = boxes = gather(boxes, sensing.resolution, 3)

        if size == 2 and np.ptp(boxes[2] // sensing.resolution if boxes.size else 0):
            boxes = gather(boxes, sensing.resolution, 2)
        low, high = boxes[:size].T, -boxes[3 : 3 + size].T
        discs = (low + high) / 2, np.sqrt(squares(high - low)) / 2
        if sensing.footprint is None:
            discs = set_back(*discs, body.pose[:size, 3], sensing.radius)
        self.obstacles = Obstacles(*discs)
        if not (blindness := sweep.blindness(mount[:3, :3], own)):
            self.viewpoint = body.pose[:size, 3]
        return blindness

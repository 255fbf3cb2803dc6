"""The cheapest way round still obstacles, by Dijkstra's search on a grid."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from nmoe_planner.arrays import Array
from nmoe_planner.world.paths import Path

MAX_CELLS = {2: 20_000, 3: 8_000}  # by dimension; a larger box gets larger cells
ROUNDING = {2: 16, 3: 4}  # a box's sides are multiples of this many cells, so that few grids' edges are ever listed
CRAMPED = 2.0  # what a metre with no room costs, beyond its length
DOUBTFUL = 25.0  # and one through cells that are just blocked, between whose centres there may yet be a way
LOYALTY = 0.85  # on the cost of the cells along the way that is already being taken
SHORTCUTS, SAMPLES = 32, 96  # tried from each corner; points at which each is priced


class Terrain:
    """The clearance of points from still discs or spheres, up to `room`, and what it costs to pass them."""

    def __init__(self, centers: Array, radii: Array, room: float) -> None:
        self.centers, self.radii, self.room = centers, radii, room
        # With this one more coordinate, the nearest neighbour of a point inside any disc is a disc that holds it.
        self._largest = radii.max(initial=0) + room
        lifted = np.column_stack([centers, np.sqrt(self._largest**2 - (radii + room / 4) ** 2)])
        self._tree = KDTree(lifted, balanced_tree=False, compact_nodes=False)

    def clearance(self, points: Array) -> Array:
        lifted = np.column_stack([points, np.zeros(len(points))])
        bound = np.sqrt(self._largest**2 + 2 * self._largest * self.room)
        nearest = self._tree.query(lifted, distance_upper_bound=bound)[1]
        found, gaps = np.flatnonzero(nearest < len(self.radii)), np.full(len(points), self.room)
        nearest = nearest[found]
        gaps[found] = np.sqrt(((points[found] - self.centers[nearest]) ** 2).sum(axis=1)) - self.radii[nearest]
        return np.minimum(gaps, self.room)


def search(terrain: Terrain, ends: Array, box: Array, cell: float, usual: Path | None) -> tuple[Array, bool]:
    """Corners from the first of `ends` towards the second, and whether they can lead there.

    Outside the `box` all is taken to be free. If the end is cut off, the corners lead as near to it as they can.
    """
    (start, goal), sides, rounding = ends, box[1] - box[0], ROUNDING[len(box[0])]
    cell = max(cell, (sides.prod() / MAX_CELLS[len(sides)]) ** (1 / len(sides)))
    shape = tuple((np.ceil((sides / cell + 1) / rounding).astype(int) * rounding).tolist())
    places, columns, lengths = _grid(shape)
    step = np.maximum(sides, 1e-6) / (np.array(shape) - 1)
    points = box[0] + places * step

    def number(some: Array) -> Array:
        index = np.rint((some - box[0]) / step).astype(int).clip(0, np.array(shape) - 1)
        return np.ravel_multi_index(tuple(np.moveaxis(index, -1, 0)), shape)

    gaps, first = terrain.clearance(points), number(start)
    costs = 1 + CRAMPED * (1 - gaps.clip(0) / terrain.room) ** 2 + DOUBTFUL * (gaps < 0)
    # A robot that is already too close may leave through cells that are no worse.
    beside = ((points - start) ** 2).sum(axis=1) < (terrain.room + cell) ** 2
    costs[gaps < np.where(beside, min(gaps[first] - 1e-9, -cell / 2), -cell / 2)] = np.inf
    costs[gaps < -terrain.radii.min(initial=np.inf) / 2] = np.inf  # however large the cells, none tunnels
    if usual:
        along = number(usual.between(0, min(usual.length, 2 * sides.sum()), cell / 2)[1])
        costs[columns[along]] *= LOYALTY
    weights = costs[columns] * np.sqrt(lengths @ step**2)
    graph = csr_matrix(
        (weights.ravel(), columns.ravel(), np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32))
    )
    totals, before = dijkstra(graph, indices=first, return_predecessors=True)

    left, inside = np.sqrt(((points - goal) ** 2).sum(axis=1)), ((box[0] <= goal) & (goal <= box[1])).all()
    # From any other face, such as the floor, the straight way on would lead back through the box.
    facing = (((places == 0) & (goal < box[0])) | ((places == np.array(shape) - 1) & (goal > box[1]))).any(axis=1)
    exits = np.isfinite(totals) & (left < 2 * cell if inside else facing)
    ranks = np.where(exits, totals + left, np.inf) if exits.any() else totals + 1e3 * left
    trail = [int(ranks.argmin())]
    while trail[-1] != first:
        trail.append(int(before[trail[-1]]))
    corners = np.vstack([start, points[trail[-2::-1]] if trail[1:] else start])
    return _pulled(corners, lambda some: costs[number(some)]), bool(exits.any())


def _pulled(points: Array, cost: Callable[[Array], Array]) -> Array:
    """The same way with its corners cut, wherever a straight line costs no more."""
    lengths = np.sqrt(((points[1:] - points[:-1]) ** 2).sum(axis=1))
    paid = np.concatenate([[0], (lengths * np.minimum(cost(points[1:]), 1e6)).cumsum()])
    shares, kept = (np.arange(SAMPLES)[:, None, None] + 0.5) / SAMPLES, [0]
    while (corner := kept[-1]) < len(points) - 1:
        last = min(corner + SAMPLES, len(points) - 1)
        others = np.linspace(corner + 1, last, min(SHORTCUTS, last - corner)).astype(int)
        lines = points[others] - points[corner]
        prices = cost(points[corner] + shares * lines).mean(axis=0) * np.sqrt((lines**2).sum(axis=1) + 1e-18)
        kept.append(others[prices <= 1.02 * (paid[others] - paid[corner])].max(initial=corner + 1))
    return points[kept]


@lru_cache(maxsize=8)
def _grid(shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Each cell's indices and its neighbours; and each move's squared steps."""
    moves = np.array([move for move in product((-1, 0, 1), repeat=len(shape)) if 0 < np.abs(move).sum() <= 2])
    numbers = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    padded = np.pad(numbers, 1, mode="edge")  # a move off the grid slides along its edge
    shifted = [
        padded[tuple(slice(1 + by, 1 + by + size) for by, size in zip(move, shape, strict=True))] for move in moves
    ]
    places = np.indices(shape).reshape(len(shape), -1).T
    return places, np.stack(shifted, axis=-1).reshape(-1, len(moves)), moves**2

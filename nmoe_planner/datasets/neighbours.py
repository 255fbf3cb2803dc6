"""Choosing the solved samples from which a request is warm-started."""

import numpy as np
from scipy.spatial import KDTree

from nmoe_planner.arrays import Array
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.mapped import chunks

NEIGHBOURS = 12  # looked at
MAX_STARTS = 4  # taken
SKETCH_KNOTS = 5
DISTINCT = 0.6  # of a state's scale: solutions that differ by less everywhere lead to the same optimum


class Neighbours:
    """A snapshot of the solved samples, so that what is solved meanwhile changes no choice."""

    def __init__(self, dataset: Dataset, threads: int = 1) -> None:
        self.numbers, self._threads = dataset.solved, threads
        spread = _deviations(dataset.requests, self.numbers)
        self._columns = np.flatnonzero(spread > 1e-9 * spread.max()) if spread.any() else np.array([0])
        self._gain = 1 / np.where(spread > 0, spread, 1)[self._columns]
        points = dataset.requests[np.ix_(self.numbers, self._columns)]
        points *= self._gain
        self._tree = KDTree(points)
        _, states, _ = dataset.grid.unpack(dataset.solutions)
        knots = np.linspace(0, dataset.grid.stages, SKETCH_KNOTS + 1)[1:].astype(int)
        sketches = states[np.ix_(np.arange(len(dataset)), knots)]
        sketches /= dataset.scales.spread[: states.shape[2]].astype(np.float32)
        self._sketches = sketches.reshape(len(dataset), -1)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.numbers, self._tree.data, self._tree.indices, self._sketches))

    def starts(self, requests: Array, own: Array | None = None, eligible: Array | None = None) -> Array:
        """For each request, the numbers of its nearest neighbours with distinct solutions, padded with -1.

        `own` are the requests' own numbers, or -1 where unsolved: a solution like their own is no use to them.
        """
        count = min(NEIGHBOURS, len(self.numbers))
        if not count:
            return np.full((len(requests), 0), -1)
        points = requests[:, self._columns] * self._gain
        near = self.numbers[self._tree.query(points, k=range(1, count + 1), workers=self._threads)[1]]
        usable = np.ones(near.shape, bool) if eligible is None else eligible[near]
        taken = np.full((len(requests), MAX_STARTS), -1)
        last = taken[:, 0] if own is None else own
        for start in taken.T:
            rows, places = np.nonzero(usable & (last >= 0)[:, None])
            gaps = np.abs(self._sketches[near[rows, places]] - self._sketches[last[rows]])
            usable[rows, places] = (gaps > DISTINCT).any(axis=1)
            start[:] = last = np.where(usable.any(axis=1), near[np.arange(len(near)), usable.argmax(axis=1)], -1)
        return taken


def _deviations(requests: Array, numbers: Array) -> Array:
    """Each column's standard deviation over these rows, without a copy of them all."""
    zeros, count = np.zeros(requests.shape[1]), max(len(numbers), 1)
    mean = sum((requests[rows].sum(axis=0) for rows in chunks(numbers)), zeros) / count
    return np.sqrt(sum((np.square(requests[rows] - mean).sum(axis=0) for rows in chunks(numbers)), zeros) / count)

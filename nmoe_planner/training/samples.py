"""A dataset as the networks see it: split, scaled and clustered."""

from functools import partial
from math import ceil

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.datasets import Dataset
from nmoe_planner.datasets.mapped import chunks
from nmoe_planner.networks.coding import Domain, encode
from nmoe_planner.ocp.angles import whole_turns
from nmoe_planner.ocp.frames import line_clearance
from nmoe_planner.ocp.scales import measure_scales
from nmoe_planner.training.clustering import cluster, principal_projection
from nmoe_planner.training.stream import Stream, Window

MIN_SAMPLES = 20
HELD_OUT, MAX_HELD_OUT = 0.1, 2000
MEASURED_SAMPLES = 20_000  # enough for the scales
WINDING_WEIGHT = 100.0  # far above any other coordinate, so that no cluster mixes windings if it can be helped
WINDOW_BYTES = 250_000_000  # of solutions, by default


class Samples:
    """Those `held` out for validation, and `count` others in windows of up to `window`."""

    def __init__(self, dataset: Dataset, seed: int, window: int | None) -> None:
        self._dataset, self._seed = dataset, seed
        window = WINDOW_BYTES // dataset.solutions[0].nbytes if window is None else window
        window = whole_number("window", window, MIN_SAMPLES, 10**9)
        shuffled = np.random.default_rng(seed).permutation(dataset.solved)
        self.held, fitted = np.split(shuffled, [min(int(HELD_OUT * len(shuffled)), MAX_HELD_OUT)])
        self.count, measured = len(fitted), shuffled[: min(MEASURED_SAMPLES, len(self.held) + window)]
        self.domain = Domain(*_box(dataset), _reach(dataset, dataset.requests[measured]))
        some = dataset.grid.unpack(dataset.solutions[measured].astype(float))
        self.scales = measure_scales(dataset.problem.formulation, dataset.scales, *some)
        self._first, *self._later = np.array_split(fitted, ceil(len(fitted) / window))
        self.features, self.outputs, windings = self._read(self._first)
        self._projection = principal_projection(self.outputs)
        self._coordinates = self._clustered_by(self.outputs, windings)

    def stream(self, clusters: int) -> Stream:
        labels, centers = cluster(self._coordinates, clusters, self._seed)
        members = self._first[np.unique(labels, return_index=True)[1]]

        def read(numbers: Array) -> Window:
            # In the order of the disk. One known member of each cluster keeps a rare one from being empty.
            features, outputs, windings = self._read(np.append(members, np.sort(numbers)))
            nearest = pairwise_distances_argmin(self._clustered_by(outputs, windings), centers)
            nearest[: len(members)] = range(len(members))
            return Window(features, outputs, nearest)

        return Stream(Window(self.features, self.outputs, labels), [partial(read, each) for each in self._later])

    def _read(self, numbers: Array) -> tuple[Array, Array, Array]:
        """The samples' features, their outputs, and how often each of their angles winds."""
        formulation, grid = self._dataset.problem.formulation, self._dataset.grid
        _, requests, solutions, _ = self._dataset.shard(numbers)
        wraps = [index for index, state in enumerate(formulation.states) if state.wraps]
        goals, wanted = (requests[:, formulation.request[part]] for part in ("goal", "wanted"))
        windings = whole_turns((grid.unpack(solutions)[1][:, -1] - goals) * wanted)[:, wraps]
        return self.domain.features(requests), encode(solutions, grid, self.scales), windings

    def _clustered_by(self, outputs: Array, windings: Array) -> Array:
        return np.hstack([outputs @ self._projection, WINDING_WEIGHT * windings])


def _box(dataset: Dataset) -> tuple[Array, Array]:
    """The least and the greatest of each entry of the solved requests."""
    parts = (dataset.requests[numbers] for numbers in chunks(dataset.solved))
    corners = np.vstack([(part.min(axis=0), part.max(axis=0)) for part in parts])
    return corners.min(axis=0), corners.max(axis=0)


def _reach(dataset: Dataset, requests: Array) -> float:
    """How far from the straight line the obstacles of a dataset get; at least as far as touching it."""
    formulation, reach, sample = dataset.problem.formulation, 0.0, requests.T
    for slot in np.split(sample[formulation.request["obstacles"]], formulation.slots) if formulation.slots else ():
        distances = line_clearance(formulation)(sample, slot).full()
        reach = float(distances.max(where=np.isfinite(distances), initial=reach))
    return reach

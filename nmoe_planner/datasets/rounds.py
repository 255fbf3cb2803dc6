"""A run's rounds of new samples and its passes of repair, as batches for the workers and shards for the store."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import loky
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.mapped import chunks
from nmoe_planner.datasets.neighbours import Neighbours
from nmoe_planner.datasets.sampling import Source
from nmoe_planner.datasets.solving import Batch, pack_setting, prepared, solve_batch
from nmoe_planner.datasets.store import Shard, Store
from nmoe_planner.datasets.workers import Workers

SEED_BATCH, MAX_BATCH = 8, 1000
BATCHES = 16  # in a step, at least
PIECES_PER_WORKER = 4  # in a step, at least, so that few workers idle at its end

Work = tuple[Array, Array, Array | None, Array]  # numbers, requests, costs to beat, and the samples to start from


class Rounds:
    """Steps of batches. A batch sees only earlier steps, so neither a crash nor the number of workers changes it."""

    def __init__(self, dataset: Dataset, store: Store | None, workers: Workers, report: Callable[..., None]) -> None:
        self._dataset, self._store, self._workers, self._report = dataset, store, workers, report
        self._setting = pack_setting(dataset.problem.formulation, dataset.grid.knots, dataset.scales)
        prepared(self._setting)  # compiled here once, rather than by every worker that shares the cache
        self._steps, self._fresh = 0, np.zeros(len(dataset), bool)  # solved or improved since the last repair
        self.shards: list[str] = []

    def adopt(self, base: Dataset) -> int:
        for numbers in chunks(np.arange(len(base))):
            self.shards.append(f"base-{numbers[0]:07}")
            self._dataset.absorb(shard := base.shard(numbers))
            if self._store:
                self._store.write(self.shards[-1], shard)
        return len(base)

    def extend(self, source: Source, begin: int, end: int) -> None:
        neighbours = self._neighbours()

        def work(numbers: Array) -> Work:
            requests = source.draw(int(numbers[0]), len(numbers))
            return numbers, requests, None, neighbours.starts(requests)

        self._report(description="solving")
        for shard in self._step(begin, end, work):
            self._absorb(shard)
            self._report(advance=len(shard.numbers))

    def repair(self, end: int) -> None:
        """Solve each sample again from those fresh neighbours whose solutions are unlike its own."""
        dataset, fresh = self._dataset, self._fresh
        if not fresh.any():
            return
        neighbours, self._fresh = self._neighbours(), np.zeros_like(fresh)

        def work(numbers: Array) -> Work:
            own = np.where(np.isfinite(dataset.costs[numbers]), numbers, -1)
            starts = neighbours.starts(dataset.requests[numbers], own, fresh)
            tried = (starts >= 0).any(axis=1)
            return numbers[tried], dataset.requests[numbers[tried]], dataset.costs[numbers[tried]], starts[tried]

        self._report(description="repairing")
        # The few improvements wait for the pass to end, since its batches start from the solutions that they replace.
        for shard in list(self._step(0, end, work)):
            self._absorb(shard)

    def _neighbours(self) -> Neighbours:
        # A late pass of repair is nearly all looking up, which would leave this machine's other cores idle.
        return Neighbours(self._dataset, threads=min(self._workers.count(), loky.cpu_count()))

    def _absorb(self, shard: Shard) -> None:
        self._dataset.absorb(shard)
        self._fresh[shard.numbers] = True

    def _step(self, begin: int, end: int, work: Callable[[Array], Work]) -> Iterator[Shard]:
        """Each batch's shard: those that an earlier run stored, and then the others as they finish."""
        size, missing = int(np.clip((end - begin) // BATCHES, SEED_BATCH, MAX_BATCH)), {}
        for first in range(begin, end, size):
            self.shards.append(name := f"{self._steps:03}-{first:07}")
            if self._store and (shard := self._store.read(name)):
                yield shard
            else:
                missing[name] = first
        self._steps += 1
        # Requests are drawn by the batch, so batches stay as they are, and a large cluster shares out their pieces.
        count = min(ceil(PIECES_PER_WORKER * self._workers.count() / max(len(missing), 1)), size)
        jobs = (
            ((name, index), partial(solve_batch, self._setting, piece))
            for name, first in missing.items()
            for index, piece in enumerate(self._pieces(*work(np.arange(first, min(first + size, end))), count))
        )
        arrived: dict[str, dict[int, Shard]] = {}
        for (name, index), piece in self._workers.as_finished(jobs):
            arrived.setdefault(name, {})[index] = piece
            if len(arrived[name]) == count:
                pieces = arrived.pop(name)
                shard = Shard(*map(np.concatenate, zip(*map(pieces.get, range(count)), strict=True)))
                if self._store:
                    self._store.write(name, shard)
                yield shard

    def _pieces(
        self, numbers: Array, requests: Array, costs: Array | None, starts: Array, count: int
    ) -> Iterator[Batch]:
        for rows in np.array_split(np.arange(len(numbers)), count):
            used, places = np.unique(starts[rows], return_inverse=True)
            places = np.where(starts[rows] < 0, -1, places.reshape(starts[rows].shape))
            to_beat = None if costs is None else costs[rows]
            yield Batch(numbers[rows], requests[rows], to_beat, places, self._dataset.solutions[used])

"""Solving a problem many times: restarts for a seed set, then rounds of warm starts, each followed by repair."""

import hashlib
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import loky
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from nmoe_planner import catalog
from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.neighbours import Neighbours
from nmoe_planner.datasets.sampling import GivenRequests, RequestSource, Source
from nmoe_planner.datasets.solving import PILOTS, Batch, Setting, calibrate, prepared, solve_batch
from nmoe_planner.datasets.store import Shard, Store
from nmoe_planner.datasets.workers import as_finished, worker_pool
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint, take_fingerprint

MAX_SAMPLES = 5_000_000
SEEDS = 192  # samples solved by restarts alone
SEED_BATCH, MAX_BATCH = 8, 1000
BATCHES = 16  # in a round, at least
FINAL_REPAIRS = 2  # more passes after the last round's own


def generate(
    problem: Problem | str,
    samples: int = 2000,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    base: Dataset | None = None,
    near: Sequence[Mapping[str, Any]] = (),
    requests: Sequence[Mapping[str, Any]] = (),
    progress: bool = True,
) -> Dataset:
    """Draw `samples` requests and solve each as well as restarts and its neighbours' solutions allow.

    With `out`, each batch is saved to that folder as it finishes, and the same call resumes. The result depends
    on the seed, and not on `workers` (all cores by default). With `base`, the samples are added to that
    dataset's; with `near`, keywords of `plan` such as an evaluation's misses, they are drawn close to those.
    With `requests`, those are solved in place of any draws, and are kept in the caller's frame.
    """
    problem, samples = catalog.load_problem(problem), len(requests) or samples
    if requests and (base or near):
        raise ValueError("requests are solved as given, so they cannot be combined with base or near")
    samples, seed = whole_number("samples", samples, 1, MAX_SAMPLES), whole_number("seed", seed, 0, 2**63)
    workers = loky.cpu_count() if workers is None else whole_number("workers", workers, 1, 1024)
    if not isinstance(base, Dataset | None):
        raise ValueError(f"base must be a Dataset, from generate or Dataset.load, not {base!r:.80}")
    source = GivenRequests(problem, requests) if requests else RequestSource(problem, seed, near)
    store = None if out is None else Store(out)
    manifest = _manifest(problem, samples, seed, source, base, store)
    dataset = Dataset.unsolved(problem, manifest)
    setting = Setting(uuid.uuid4().hex, problem.formulation, manifest["knots"], dataset.scales)
    prepared(setting)  # compiled here once, rather than by every worker

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with worker_pool(workers) as pool, Progress(*columns, console=console, disable=not progress) as bar:
        task = bar.add_task("solving", total=samples)
        run = _Run(dataset, setting, store, pool, workers, partial(bar.update, task))
        done = run.adopt(base) if base else 0
        while done < len(dataset):
            end = min(max(2 * done, SEEDS), len(dataset))
            run.extend(source, done, end)
            run.repair(done := end)
        for _ in range(FINAL_REPAIRS):
            run.repair(done)
        bar.update(task, description="solved")
    if store:
        store.write_manifest({**manifest, "shards": run.shards})
    return dataset


def _manifest(
    problem: Problem, samples: int, seed: int, source: Source, base: Dataset | None, store: Store | None
) -> dict[str, Any]:
    """The folder's manifest if it is of this very run, or else a new one."""
    formulation, pilots = problem.formulation, source.draw(0, PILOTS)
    if base:
        check_fingerprint(formulation, take_fingerprint(base.problem.formulation, base.scales), "the base dataset")
    inputs = hashlib.sha256(b"".join(each.tobytes() for each in ([base.costs] if base else []))).hexdigest()
    run = {"samples": samples + len(base or ()), "seed": seed, "base": inputs, "declared knots": formulation.knots}
    if isinstance(source, GivenRequests):
        run["requests"] = hashlib.sha256(source.draw(0, samples).tobytes()).hexdigest()
    if store and not store.is_empty():
        manifest = store.read_manifest()
        check_fingerprint(formulation, manifest["fingerprint"], f"the dataset in {store.folder}")
        differing = [name for name, value in run.items() if manifest.get(name) != value]
        if differing or not np.allclose(manifest["first requests"], pilots[:2]):
            cause = " and ".join(differing) or "ranges, sampler or aims"
            raise ValueError(f"{store.folder} holds a run with other {cause}: repeat those, or choose a new folder")
        return manifest
    knots, scales = (base.grid.knots, base.scales) if base else calibrate(formulation, pilots)
    manifest = {**run, "knots": knots, "scales": scales.stored(), "first requests": pilots[:2].tolist()}
    manifest["fingerprint"] = take_fingerprint(formulation, scales)
    if store:
        store.write_manifest(manifest)
    return manifest


class _Run:
    """Steps of batches. A batch sees only earlier steps, so neither a crash nor the number of workers changes it."""

    def __init__(
        self,
        dataset: Dataset,
        setting: Setting,
        store: Store | None,
        pool: Executor,
        workers: int,
        report: Callable[..., None],
    ) -> None:
        self._dataset, self._setting, self._store = dataset, setting, store
        self._pool, self._at_once, self._report = pool, 2 * workers, report
        self._steps, self._fresh = 0, np.zeros(len(dataset), bool)  # solved or improved since the last repair
        self.shards: list[str] = []

    def adopt(self, base: Dataset) -> int:
        shard = Shard(np.arange(len(base)), base.requests, base.solutions, base.costs)
        if self._store:
            self._store.write("base", shard)
        self.shards.append("base")
        self._dataset.absorb(shard)
        return len(base)

    def extend(self, source: Source, begin: int, end: int) -> None:
        neighbours = Neighbours(self._dataset)

        def batch(numbers: Array) -> Batch:
            requests = source.draw(int(numbers[0]), len(numbers))
            return self._batch(numbers, requests, None, neighbours.starts(requests))

        self._report(description="solving")
        self._step(begin, end, batch, counts=True)

    def repair(self, end: int) -> None:
        """Solve each sample again from those fresh neighbours whose solutions are unlike its own."""
        dataset, fresh = self._dataset, self._fresh
        neighbours, self._fresh = Neighbours(dataset), np.zeros_like(fresh)

        def batch(numbers: Array) -> Batch:
            own = np.where(np.isfinite(dataset.costs[numbers]), numbers, -1)
            starts = neighbours.starts(dataset.requests[numbers], own, fresh)
            tried = (starts >= 0).any(axis=1)
            return self._batch(
                numbers[tried], dataset.requests[numbers[tried]], dataset.costs[numbers[tried]], starts[tried]
            )

        if fresh.any():
            self._report(description="repairing")
            self._step(0, end, batch, counts=False)

    def _batch(self, numbers: Array, requests: Array, costs: Array | None, starts: Array) -> Batch:
        used, rows = np.unique(starts, return_inverse=True)
        return Batch(
            numbers,
            requests,
            costs,
            np.where(starts < 0, -1, rows.reshape(starts.shape)),
            self._dataset.solutions[used],
        )

    def _step(self, begin: int, end: int, batch: Callable[[Array], Batch], counts: bool) -> None:
        size = int(np.clip((end - begin) // BATCHES, SEED_BATCH, MAX_BATCH))
        parts = {
            f"{self._steps:03}-{first:07}": np.arange(first, min(first + size, end))
            for first in range(begin, end, size)
        }
        self._steps, finished = self._steps + 1, []
        self.shards += parts

        def finish(shard: Shard) -> None:
            finished.append(shard)
            self._report(advance=len(shard.numbers) * counts)

        def jobs() -> Iterator[tuple[str, Callable[[], Shard]]]:
            for name, numbers in parts.items():
                if self._store and (shard := self._store.read(name)):
                    finish(shard)
                else:
                    yield name, partial(solve_batch, self._setting, batch(numbers))

        for name, shard in as_finished(self._pool, jobs(), self._at_once):
            if self._store:
                self._store.write(name, shard)
            finish(shard)
        while finished:
            self._dataset.absorb(shard := finished.pop())
            self._fresh[shard.numbers] = True

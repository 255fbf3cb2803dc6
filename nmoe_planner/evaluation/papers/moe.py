"""Tang and Hauser's comparison of ways to learn optimal trajectories, with the shipped planner beside them."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.control import Tracker
from nmoe_planner.evaluation.papers import moe_benchmarks as paper
from nmoe_planner.evaluation.papers.moe_benchmarks import Benchmark
from nmoe_planner.evaluation.papers.moe_data import Samples, solve_samples
from nmoe_planner.evaluation.papers.moe_rows import Row, kept_row, track
from nmoe_planner.planning import Planner
from nmoe_planner.training.rivals import Contest, Rival, expected_loss, gaussian_loss
from nmoe_planner.trajectory import Trajectory

TABLE_I = ("samples", "validation", "hidden")  # the sizes that the paper gives


@dataclass(frozen=True, eq=False)
class Comparison:
    benchmark: Benchmark
    samples: Samples
    rows: dict[str, Row]

    def numbers(self) -> dict[str, Any]:
        """What JSON can hold: the sizes and each row's measures, beside the paper's."""
        benchmark, dataset = self.benchmark, self.samples.dataset
        rows = {
            name: row.summary
            | {f"paper_{measure}": values[name] for measure, values in benchmark.published.items() if name in values}
            for name, row in self.rows.items()
        }
        sizes = {name: getattr(benchmark, name) for name in (*TABLE_I, "gate", "steps", "rate")}
        sizes |= {"trajectory": dataset.grid.layout.size, "unsolved": len(dataset) - len(dataset.solved)}
        published = paper.PAPER[benchmark.problem]
        papers = {name: getattr(published, name) for name in TABLE_I}
        return {"sizes": sizes, "paper_sizes": papers, "rows": rows}


def compare(
    benchmark: Benchmark,
    folder: Path,
    *,
    seed: int = 0,
    workers: int | None = None,
    announce: Callable[[str], None] | None = None,
) -> Comparison:
    """Generate, train and roll out. The dataset and each finished row are kept under `folder`, to resume from.

    A row is made again once its data, its sizes or the shipped model change. `announce` is told each step, and
    without it nothing is shown.
    """
    folder, say = folder / benchmark.problem, announce or (lambda _: None)
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    say(f"{benchmark.problem}: dataset")
    samples = solve_samples(benchmark, folder, seed, workers, progress=announce is not None)
    data = _digest(samples.dataset.requests.tobytes(), samples.dataset.costs.tobytes())

    def timed(name: str, compute: Callable[[], Row]) -> Row:
        say(f"{benchmark.problem}: {name}")
        began, row = process_time(), compute()
        return Row({**row.summary, "cpu_seconds": round(process_time() - began, 1)}, row.arrays)

    rows = {}
    for name, inputs, compute in _Methods(benchmark, samples, seed).all():
        # Named by its inputs, so that a run at other sizes neither reads nor replaces it.
        stem = f"{re.sub('[ ,]+', '-', name)}-{_digest(f'{data} {inputs}'.encode())}"
        rows[name] = kept_row(folder / "rows" / f"{stem}.safetensors", partial(timed, name, compute))
    return Comparison(benchmark, samples, rows)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


class _Methods:
    """How each row is made. Nothing is trained, compiled or loaded until a row needs it."""

    def __init__(self, benchmark: Benchmark, samples: Samples, seed: int) -> None:
        self._benchmark, self._samples, self._seed, self._dataset = benchmark, samples, seed, samples.dataset
        requests = self._dataset.requests
        self._features = requests[:, np.ptp(requests[samples.training], axis=0) > 0]

    def all(self) -> Iterator[tuple[str, str, Callable[[], Row]]]:
        """Each row's name, what it depends on besides the data, and the function that makes it."""
        benchmark, joint = self._benchmark, paper.JOINT_EXPERTS
        sizes = f"{benchmark.hidden} {benchmark.gate} {benchmark.steps} {benchmark.rate} {self._seed}"
        clustered = lru_cache(maxsize=1)(lambda experts: self._contest.clustered(experts))
        yield paper.ONE_NETWORK, sizes, lambda: self._learned(self._contest.one_network())
        yield paper.MOE_I, sizes, lambda: self._learned(self._contest.joint(joint, expected_loss), blend=True)
        yield paper.MOE_II, sizes, lambda: self._learned(self._contest.joint(joint, gaussian_loss), blend=True)
        for count in benchmark.clusters:
            yield paper.k_means(count), sizes, partial(lambda experts: self._learned(clustered(experts)), count)
            if count == benchmark.chosen:
                yield paper.blended(count), sizes, lambda: self._learned(clustered(benchmark.chosen), blend=True)

        requests = self._samples.requests
        yield paper.OPTIMAL, "", lambda: self._tracked(map(self._dataset.trajectory, self._samples.validation))
        model = _digest(catalog.model_path(benchmark.problem).read_bytes())
        planner = cache(lambda: Planner.load(benchmark.problem))
        yield paper.SHIPPED, model, lambda: self._tracked(planner().predict(**each) for each in requests)
        yield paper.REFINED, model, lambda: self._tracked(planner().plan(**each).trajectory for each in requests)

    @cached_property
    def _contest(self) -> Contest:
        benchmark, training = self._benchmark, self._samples.training
        sizes = benchmark.hidden, benchmark.gate, benchmark.steps, benchmark.rate
        return Contest(self._features[training], self._dataset.solutions[training], *sizes, self._seed)

    @cached_property
    def _tracker(self) -> Tracker:
        return Tracker(self._dataset.problem)

    def _tracked(self, trajectories: Iterator[Trajectory | None]) -> Row:
        return Row(track(self._tracker, trajectories, self._samples.requests), {})

    def _learned(self, rival: Rival, blend: bool = False) -> Row:
        samples, contest, dataset = self._samples, self._contest, self._dataset

        def predict(numbers: Array) -> tuple[Array, Array]:
            return contest.predict(rival, self._features[numbers], blend)

        def loss(numbers: Array) -> float:
            return contest.loss(predict(numbers)[0], dataset.solutions[numbers])

        solutions, experts = predict(np.concatenate([samples.validation, samples.sweep]))
        tracked = self._tracked(map(samples.trajectory, solutions[: len(samples.validation)]))
        losses = {"loss": loss(np.intersect1d(samples.validation, dataset.solved)), "test_loss": loss(samples.test)}
        summary = {**tracked.summary, **losses, "parameters": rival.parameters}
        return Row(summary, {"solutions": solutions, "experts": experts})

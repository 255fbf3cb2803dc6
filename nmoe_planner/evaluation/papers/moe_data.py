"""A benchmark's solved samples, as the paper has them: in no symmetry's frame, and with every obstacle present."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array
from nmoe_planner.datasets import Dataset, generate
from nmoe_planner.evaluation.papers.moe_benchmarks import TRAINING_SHARE, Benchmark
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.requests import draw_requests
from nmoe_planner.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Samples:
    """A dataset, and the numbers of its samples by what they are for."""

    dataset: Dataset
    training: Array  # all solved
    test: Array  # all solved
    validation: Array  # solved or not, since a rollout needs no optimum
    sweep: Array
    requests: list[Mapping[str, Any]]  # keywords of `plan`, for the validation samples

    def trajectory(self, solution: Array) -> Trajectory | None:
        """A predicted solution's; None if it takes no time. No benchmark has parameters."""
        usable = solution[0] > 0 and np.isfinite(solution).all()
        return self.dataset.grid.trajectory(solution.astype(float), np.zeros(0)) if usable else None


def solve_samples(benchmark: Benchmark, folder: Path, seed: int, workers: int | None, progress: bool) -> Samples:
    """One dataset holds all the parts, so that each is solved with the help of the others. It resumes from `folder`."""
    problem, rng = catalog.load_problem(benchmark.problem), np.random.default_rng(seed)
    validation = draw_requests(problem, benchmark.validation, rng)
    learned = _grid(problem, benchmark.grid, rng) if benchmark.grid else draw_requests(problem, benchmark.samples, rng)
    requests = [*learned, *validation, *benchmark.sweep]
    out = folder / f"dataset-{len(learned)}-{len(validation)}-seed-{seed}"
    dataset = generate(problem, requests=requests, out=out, seed=seed, workers=workers, progress=progress)
    _, validated, swept = np.split(np.arange(len(dataset)), np.cumsum([len(learned), len(validation)]))
    solved = dataset.solved[dataset.solved < len(learned)]
    training, test = np.split(solved, [round(TRAINING_SHARE * len(solved))])
    return Samples(dataset, training, test, validated, swept, list(validation))


def _grid(problem: Problem, counts: tuple[int, ...], rng: np.random.Generator) -> list[dict[str, Any]]:
    """Shuffled, since the first samples seed the others and the last are the test set."""
    spans = [state.start or (0, 0) for state in problem.formulation.states]
    axes = [np.linspace(low, high, count) for (low, high), count in zip(spans, counts, strict=True)]
    return [{"start": start} for start in rng.permutation(list(product(*axes))).tolist()]

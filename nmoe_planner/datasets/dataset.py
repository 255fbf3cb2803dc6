"""Requests, and the best solution found for each."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array
from nmoe_planner.datasets.mapped import mapped_zeros
from nmoe_planner.datasets.store import Shard, Store
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.trajectory import Trajectory


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One row a sample, in the frame that the problem's symmetries choose. An unsolved one costs infinity.

    Large requests and solutions are mapped from the disk, so they need not fit in memory.
    """

    problem: Problem
    grid: Grid
    scales: Scales
    requests: Array
    solutions: Array  # as `grid` lays them out, in single precision
    costs: Array
    folder: Path | None = None  # where it is stored

    @classmethod
    def unsolved(cls, problem: Problem, manifest: dict[str, Any], folder: Path | None) -> Dataset:
        """Room for the samples that a manifest describes."""
        check_fingerprint(problem.formulation, manifest["fingerprint"], "the dataset")
        grid, count = Grid(problem.formulation, manifest["knots"]), manifest["samples"]
        requests = mapped_zeros((count, problem.formulation.request.size), float, folder)
        solutions = mapped_zeros((count, grid.layout.size), np.float32, folder)
        scales = Scales.restored(manifest["scales"])
        return cls(problem, grid, scales, requests, solutions, np.full(count, np.inf), folder)

    @classmethod
    def load(cls, folder: str | Path, problem: Problem | str | None = None) -> Dataset:
        """The dataset that `generate(out=folder)` wrote. A problem that is not shipped must be given."""
        store = Store(folder)
        manifest = store.read_manifest()
        if "shards" not in manifest:
            raise ValueError(f"the dataset {folder} is unfinished: generate it again with the same arguments to resume")
        dataset = cls.unsolved(catalog.problem_of(manifest["fingerprint"]["name"], problem), manifest, store.folder)
        for name in manifest["shards"]:
            if (shard := store.read(name)) is None:
                raise ValueError(f"shard {name} of {folder} is missing or cut off: generate it again to mend it")
            dataset.absorb(shard)
        return dataset

    def absorb(self, shard: Shard) -> None:
        """Take a shard's samples, in place of any earlier ones of the same numbers."""
        for own, new in zip((self.requests, self.solutions, self.costs), shard[1:], strict=True):
            own[shard.numbers] = new

    def shard(self, numbers: Array) -> Shard:
        return Shard(numbers, self.requests[numbers], self.solutions[numbers], self.costs[numbers])

    @property
    def solved(self) -> Array:
        """The numbers of the samples that have a solution."""
        return np.flatnonzero(np.isfinite(self.costs))

    def trajectory(self, number: int) -> Trajectory | None:
        if not np.isfinite(self.costs[number]):
            return None
        parameters = self.requests[number, self.problem.formulation.request["parameters"]]
        return self.grid.trajectory(self.solutions[number].astype(float), parameters)

    def __len__(self) -> int:
        return len(self.costs)

    def __repr__(self) -> str:
        return f"<Dataset of {self.problem.name}: {len(self.solved)} of {len(self)} samples solved>"

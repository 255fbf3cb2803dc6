"""Solving a problem many times: restarts for a seed set, then rounds of warm starts, each followed by repair."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from nmoe_planner import catalog
from nmoe_planner.arrays import whole_number
from nmoe_planner.datasets.calibration import PILOTS, calibrate
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.rounds import Rounds
from nmoe_planner.datasets.sampling import GivenRequests, RequestSource, Source
from nmoe_planner.datasets.store import Store
from nmoe_planner.datasets.workers import Workers, open_workers
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint, take_fingerprint
from nmoe_planner.ocp.requests import RequestReader

MAX_SAMPLES = 5_000_000
SEEDS = 192  # samples solved by restarts alone
FINAL_REPAIRS = 2  # more passes after the last round's own


def generate(
    problem: Problem | str,
    samples: int = 2000,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    base: Dataset | None = None,
    near: Sequence[Mapping[str, Any]] = (),
    requests: Sequence[Mapping[str, Any]] = (),
    progress: bool = True,
) -> Dataset:
    """Draw `samples` requests and solve each as well as restarts and its neighbours' solutions allow.

    With `out`, each batch is saved to that folder as it finishes, and the same call resumes. The result depends
    on the seed, and not on who solves: `workers` processes here (one a core by default), or the Dask cluster at the
    address `scheduler`. With `base`, the samples are added to that dataset's; with `near`, keywords of `plan` such as
    an evaluation's misses, they are drawn close to those.
    With `requests`, those are solved in place of any draws, and are kept in the caller's frame.
    """
    problem = catalog.load_problem(problem)
    reader = RequestReader(problem.formulation)
    requests, near = reader.listed("requests", requests), reader.listed("near", near or ())
    samples = len(requests) or samples
    if requests and (base or near):
        raise ValueError("requests are solved as given, so they cannot be combined with base or near")
    samples, seed = whole_number("samples", samples, 1, MAX_SAMPLES), whole_number("seed", seed, 0, 2**63)
    if not isinstance(base, Dataset | None):
        raise ValueError(f"base must be a Dataset, from generate or Dataset.load, not {base!r:.80}")
    source = GivenRequests(problem, requests) if requests else RequestSource(problem, seed, near)
    store = None if out is None else Store(out)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress)
    with open_workers(workers, scheduler) as solvers, bar:
        task = bar.add_task("calibrating", total=samples)
        manifest = _manifest(problem, samples, seed, source, base, store, solvers)
        dataset = Dataset.unsolved(problem, manifest, store.folder if store else None)
        run = Rounds(dataset, store, solvers, partial(bar.update, task))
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
    problem: Problem,
    samples: int,
    seed: int,
    source: Source,
    base: Dataset | None,
    store: Store | None,
    workers: Workers,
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
    knots, scales = (base.grid.knots, base.scales) if base else calibrate(formulation, pilots, workers)
    manifest = {**run, "knots": knots, "scales": scales.stored(), "first requests": pilots[:2].tolist()}
    manifest["fingerprint"] = take_fingerprint(formulation, scales)
    if store:
        store.write_manifest(manifest)
    return manifest

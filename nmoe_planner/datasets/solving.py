"""What a worker does: solve one batch of requests from the starts that it is given."""

import pickle
import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.datasets.store import Shard
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.screening import rest_is_best
from nmoe_planner.planning.search import Search
from nmoe_planner.solvers.newton import Effort

NEARBY = Effort(iterations=40, mu=1e-5, tolerance=1e-5)  # from a neighbour's solution
SEED_RESTARTS, RESCUE_RESTARTS = 32, 6
LENIENCE = 8  # times the certificate's allowances: past that, a solution lives off the grid's error
IMPROVEMENT = 1e-3  # relative: a cost must fall by this to replace a sample's solution

ALONE = threading.Lock()  # a cluster's worker may have several threads, and CasADi's objects bear only one


@dataclass(frozen=True)
class Batch:
    numbers: Array
    requests: Array
    costs: Array | None  # to beat, in a repair pass; None for new samples
    starts: Array  # for each request, rows of `guesses`, padded with -1
    guesses: Array


def pack_setting(formulation: Formulation, knots: int, scales: Scales) -> bytes:
    """What all batches of a run share. It is graphs and numbers, so a worker needs no file of the user's."""
    return pickle.dumps((formulation, knots, scales))


@lru_cache(maxsize=1)
def prepared(setting: bytes) -> tuple[Engine, Scales, Array, bool]:
    """Built once in each process, and compiled for its own processor."""
    formulation, knots, scales = pickle.loads(setting)
    return Engine(formulation, knots), scales, size_vector(formulation, scales), rest_is_best(formulation, scales)


def solve_batch(setting: bytes, batch: Batch) -> Shard:
    """Every new sample, solved or not; or, in a repair pass, those that improved. No sample affects another."""
    with ALONE:
        return _solve(batch, *prepared(setting))


def _solve(batch: Batch, engine: Engine, scales: Scales, sizes: Array, rests: bool) -> Shard:
    grid, count = engine.grid, len(batch.numbers)
    solutions, costs = np.zeros((count, grid.layout.size), np.float32), np.full(count, np.inf)
    for row, (request, starts) in enumerate(zip(batch.requests, batch.starts.tolist(), strict=True)):
        in_bounds, arrived, _ = engine.screen(request, sizes)
        if (arrived and rests) or not in_bounds:
            continue
        search = Search(engine, request, scales, sizes)
        for start in starts:
            if start >= 0:
                search.refine("neighbour", grid, batch.guesses[start], NEARBY)
        if batch.costs is None and not search.optima():
            search.restart(*((RESCUE_RESTARTS, 0) if starts else (SEED_RESTARTS, 1)))
        to_beat = np.inf if batch.costs is None else batch.costs[row]
        for attempt in search.optima():
            if attempt.cost + IMPROVEMENT * abs(attempt.cost) >= to_beat:
                break
            margins, _, allowances = engine.judge(grid, attempt.solution, attempt.cost, request, sizes)[1].reshape(
                3, -1
            )
            if (margins >= -LENIENCE * allowances).all():
                solutions[row], costs[row] = attempt.solution, attempt.cost
                break
    kept = np.arange(count) if batch.costs is None else np.flatnonzero(np.isfinite(costs))
    return Shard(batch.numbers[kept], batch.requests[kept], solutions[kept], costs[kept])

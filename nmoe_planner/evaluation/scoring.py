"""Putting a planner through a set of cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.control import Tracker
from nmoe_planner.evaluation.cases import Case, draw_cases, read_cases
from nmoe_planner.evaluation.results import Evaluation
from nmoe_planner.evaluation.spreadsheet import MAX_ROWS
from nmoe_planner.evaluation.timing import ColdIpopt, time_calls
from nmoe_planner.evaluation.tracking import roll_out, sampled_depth
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning import Planner

Steps = Callable[[Sequence[int], str], Iterable[int]]  # goes through case numbers, showing progress under a title


def evaluate(
    planner: Planner,
    cases: str | Path | Iterable[Case | Mapping[str, Any]] | None = None,
    *,
    draws: int = 300,
    seed: int = 0,
    search: bool = True,
    ipopt: int = 50,
    rollouts: bool = True,
    progress: bool = True,
) -> Evaluation:
    """Measure a planner on `cases`: a CSV file, or keywords for `plan`. Without them, on `draws` fresh requests.

    `search` finds a best known cost for each case that has none, by restarts and with no model. `ipopt` is how many
    cases cold IPOPT solves for comparison, and `rollouts` tracks each plan and prediction in closed loop.
    """
    if not isinstance(planner, Planner):
        raise ValueError(f"planner must be a Planner, such as Planner(problem, model), not {planner!r:.80}")
    ipopt, seed = whole_number("ipopt", ipopt, 0, MAX_ROWS), whole_number("seed", seed, 0, 2**63)
    listed = draw_cases(planner.problem, draws, seed) if cases is None else _listed(planner, cases)
    requests, console = [case.request for case in listed], Console(stderr=True)
    steps = partial(track, console=console, transient=True, disable=not (progress and console.is_terminal))

    # First, so that nothing has warmed a cache for these requests. Plans are made again below rather than kept.
    seconds = time_calls(planner.plan, requests)
    references = _references(planner, listed, search, steps)
    tracker = Tracker(planner.problem) if rollouts else None
    costs, depths, fast = np.zeros(len(listed)), np.zeros(len(listed)), np.zeros(len(listed), bool)
    outcomes: dict[str, Array] = {}
    for number in steps(range(len(listed)), "checking plans"):
        plan = planner.plan(**requests[number])
        costs[number], fast[number], depths[number] = (
            plan.cost,
            plan.fast,
            sampled_depth(planner.formulation, plan),
        )
        if tracker and (plan.ok or references[number] != np.inf):
            for name, outcome in roll_out(planner, tracker, requests[number], plan, seed + number).items():
                if name not in outcomes:
                    outcomes[name] = np.full((2, len(listed)), np.nan)
                outcomes[name][:, number] = outcome
    feasible = np.flatnonzero(np.isfinite(costs) | ~np.isinf(references)).tolist()
    ipopt_seconds, ipopt_costs = _cold_starts(planner, requests, feasible, ipopt, steps)
    return Evaluation(
        problem=planner.problem,
        cases=listed,
        has_model=planner.model is not None,
        costs=costs,
        references=references,
        fast=fast,
        seconds=seconds,
        depths=depths,
        ipopt_costs=ipopt_costs,
        ipopt_seconds=ipopt_seconds,
        arrivals={name: each[0] for name, each in outcomes.items()},
        penetrations={name: each[1] for name, each in outcomes.items()},
    )


def _listed(planner: Planner, cases: str | Path | Iterable[Case | Mapping[str, Any]]) -> list[Case]:
    if isinstance(cases, str | Path):
        return read_cases(cases, planner.problem)
    if not isinstance(cases, Iterable) or isinstance(cases, Mapping):
        raise ValueError(f"cases must be a CSV file's path or a list of requests, not {cases!r:.80}")
    listed = [each if isinstance(each, Case) else Case(each) for each in islice(cases, MAX_ROWS + 1)]
    whole_number("the number of cases", len(listed), 1, MAX_ROWS)
    requests = RequestReader(planner.formulation).listed("cases", (case.request for case in listed))
    return [Case(request, case.best_cost) for request, case in zip(requests, listed, strict=True)]


def _references(planner: Planner, cases: Sequence[Case], search: bool, steps: Steps) -> Array:
    """Without a model the search would be the planner itself, which shows nothing."""
    references = np.array([case.best_cost for case in cases], float)
    unknown = np.flatnonzero(np.isnan(references)).tolist()
    if search and unknown and planner.model:
        searcher = Planner(planner.problem)
        for number in steps(unknown, "searching"):
            references[number] = searcher.plan(**cases[number].request).cost
    return references


def _cold_starts(
    planner: Planner, requests: Sequence[Mapping[str, Any]], feasible: Sequence[int], count: int, steps: Steps
) -> Array:
    """The seconds and the costs of IPOPT, on `count` feasible cases that are spread through the list."""
    results = np.full((2, len(requests)), np.nan)
    if count:
        solver = ColdIpopt(planner)
        usable = [number for number in feasible if solver.takes(requests[number])]
        chosen = [usable[index] for index in np.linspace(0, len(usable) - 1, min(count, len(usable)), dtype=int)]
        for number in steps(chosen, "cold IPOPT"):
            results[:, number] = solver.solve(requests[number])
    return results

"""Scoring a planner of either of MacLin and others' problems against the exact answers."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.papers.transformer_answers import descent_time, quickest_descent, quickest_passage
from nmoe_planner.evaluation.timing import time_calls
from nmoe_planner.networks import Transformer
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.frames import canonical
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ocp.tolerances import near_best
from nmoe_planner.planning import Planner
from nmoe_planner.problems.brachistochrone import cycloid, depths

Request = dict[str, Any]
Scores = dict[str, float]

FRESH = 7919  # joins the seed, so that no training set holds these draws
DEAD_AHEAD = 10  # every so many draws, the disc's centre is moved onto the straight line
ACCEPTABLE = 0.05  # relative excess time, of a prediction that is used as it is
TIMED, TIMED_IN_TORCH = 1000, 100  # requests
COMPARED_POINTS = 50  # of a curve, for its mean squared error


def fresh_requests(problem: Problem, count: int, seed: int) -> list[Request]:
    rng = np.random.default_rng([FRESH, seed, FRESH])
    requests = draw_requests(problem, count, rng)
    for number in range(0, count if problem.formulation.slots else 0, DEAD_AHEAD):
        while not (ahead := _dead_ahead(requests[number])):
            (requests[number],) = draw_requests(problem, 1, rng)
        requests[number]["obstacles"] = ahead
    return requests


def _dead_ahead(request: Request) -> Obstacles | None:
    """The request's disc, centred on the nearest point of the line; None unless that lies well between the ends."""
    (start, goal), disc = np.array([request["start"], request["goal"]]), request["obstacles"]
    length = np.hypot(*(goal - start))
    along = (disc.centers[0] - start) @ (goal - start) / length
    fits = disc.radii[0] < along < length - disc.radii[0]
    return Obstacles([start + along * (goal - start) / length], disc.radii) if fits else None


def score_descents(planner: Planner, requests: Sequence[Request]) -> Scores:
    x, y = np.array([[request["goal"][name] for name in "xy"] for request in requests]).T
    exact, places = quickest_descent(x, y), np.outer(x, np.linspace(0, 1, COMPARED_POINTS))
    curves, plans = [planner.predict(**each) for each in requests], [planner.plan(**each) for each in requests]
    errors = np.array([curve.state(at)[:, 0] for curve, at in zip(curves, places, strict=True)])
    errors -= depths(cycloid(x, y)[0][:, None], places)
    predicted = np.array([descent_time(curve) for curve in curves]) / exact - 1
    planned = np.array([descent_time(plan.trajectory) if plan.trajectory else np.inf for plan in plans]) / exact - 1
    return {
        "mean squared error": float(np.mean(errors**2)),
        "predict mean excess": float(predicted.mean()),
        "predict worst excess": float(predicted.max()),
        "plan mean excess": float(planned.mean()),
        "plan worst excess": float(planned.max()),
        **_both_ways(planner, requests, exact, np.array([plan.cost for plan in plans])),
    }


def score_passages(planner: Planner, requests: Sequence[Request]) -> Scores:
    exact = np.array([quickest_passage(**request) for request in requests])
    costs = np.array([planner.plan(**request).cost for request in requests])
    blocked = exact > 1.000001 * np.array([np.hypot(*np.subtract(each["goal"], each["start"])) for each in requests])
    groups = {"blocked": blocked, "dead ahead": np.arange(len(requests)) % DEAD_AHEAD == 0}
    return {
        "share blocked": float(blocked.mean()),
        "plan mean excess": float(np.mean(costs / exact - 1)),
        **_both_ways(planner, requests, exact, costs, groups),
    }


def _both_ways(
    planner: Planner, requests: Sequence[Request], exact: Array, costs: Array, groups: dict[str, Array] | None = None
) -> Scores:
    """How plans fare with the solver and without, and what each takes."""
    quick = [{**request, "optimal": False} for request in requests]
    plans = (planner.plan(**request) for request in quick)
    unrefined = np.array([np.inf if plan.refined else plan.cost for plan in plans]) / exact - 1
    passes = {"optimal": near_best(costs, exact), "no solver": unrefined <= ACCEPTABLE}
    scores = {name: float(passed.mean()) for name, passed in passes.items()}
    for group, members in (groups or {}).items():
        scores |= {f"{name}, {group}": float(passed[members].mean()) for name, passed in passes.items()}
    usable = unrefined[np.isfinite(unrefined)]
    scores["no solver mean excess"] = float(usable.mean()) if len(usable) else np.nan
    calls = {"predict": (planner.predict, requests), "quick": (planner.plan, quick), "plan": (planner.plan, requests)}
    for name, (call, asked) in calls.items():
        scores[f"{name} seconds"] = float(np.median(time_calls(call, asked[:TIMED])))  # type: ignore[arg-type]
    return scores


def torch_seconds(planner: Planner, requests: Sequence[Request]) -> float:
    """The median time of the planner's Transformer in PyTorch's loop, given its features and its cluster for free."""
    from nmoe_planner.training.transformer import torch_predictor

    model, reader = planner.model, RequestReader(planner.formulation)
    assert model and isinstance(model.network, Transformer)
    vectors = np.array([reader.read(**request) for request in requests[:TIMED_IN_TORCH]])
    moved = canonical(planner.formulation)(vectors.T, model.domain.reach)[0].full().T
    predict, seconds = torch_predictor(model.network), []
    for features in model.domain.features(moved):
        began = perf_counter()
        predict(0, features)
        seconds.append(perf_counter() - began)
    return float(np.median(seconds))

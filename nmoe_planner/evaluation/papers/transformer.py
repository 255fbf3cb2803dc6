"""MacLin and others' experiments, and a comparison of predictors on their two problems."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from nmoe_planner.catalog.recipes import RECIPES
from nmoe_planner.control import Tracker
from nmoe_planner.datasets import from_recipe
from nmoe_planner.evaluation.papers import transformer_scores as scores
from nmoe_planner.files import write_atomically
from nmoe_planner.networks import Model, Transformer
from nmoe_planner.planning import Planner
from nmoe_planner.simulation.fields import draw_field
from nmoe_planner.simulation.journeys import PERIOD, Journey, travel

DESCENT, PASSAGE = "brachistochrone", "point_mass"
SCORERS = {DESCENT: scores.score_descents, PASSAGE: scores.score_passages}
SHIPPED = "shipped Transformer"
PAPER = {"mean squared error": 6.13e-3, "predict mean excess": 0.0135, "predict seconds": 0.0431}  # its Table II
DISCS = (5, 30)  # in a field

# What each rival changes in the shipped recipe: all have its data and its margin, and the first two its steps.
RIVALS: dict[str, dict[str, Any]] = {
    "Transformer": {},
    "mixture of experts": {"predictor": "mixture"},
    "nearest neighbour": {"predictor": "lookup"},
}
# The paper gives no length of training. This is as many sequences as one pass over its dataset.
PAPERS_RIVAL = {"Transformer, paper's settings": {"predictor": "paper-transformer", "steps": 12_500}}


@dataclass(frozen=True)
class Reproduction:
    numbers: dict[str, Any]  # plain data, for JSON
    planners: dict[str, Planner]
    journey: Journey  # the one that is drawn


def reproduce(
    folder: Path, draws: int, fields: int, rivals: bool, seed: int, announce: Callable[[str], None]
) -> Reproduction:
    """With `rivals`, their models are trained into `folder`, and those already there are used again."""
    planners = {name: Planner.load(name) for name in SCORERS}
    numbers: dict[str, Any] = {"seed": seed, "draws": draws}
    for name, planner in planners.items():
        requests = scores.fresh_requests(planner.problem, draws, seed)
        announce(f"{name}: scoring the {SHIPPED}")
        numbers[name] = {SHIPPED: _score(planner, requests)}
        dataset = cache(partial(from_recipe, name, folder / f"{name}-data"))
        for rival, changes in (RIVALS | (PAPERS_RIVAL if name == DESCENT else {})).items() if rivals else ():
            announce(f"{name}: training and scoring the {rival}")
            model, seconds = _trained(folder, dataset, name, RECIPES[name]["train"] | changes)
            numbers[name][rival] = {**_score(Planner(planner.problem, model), requests), "training seconds": seconds}
    announce(f"{PASSAGE}: crossing {fields} fields")
    numbers["fields"], journey = cross_fields(planners[PASSAGE], fields, seed)
    return Reproduction(numbers, planners, journey)


def _score(planner: Planner, requests: list[scores.Request]) -> scores.Scores:
    assert planner.model
    measured = SCORERS[planner.problem.name](planner, requests) | {"weights": len(planner.model.network.weights)}
    if isinstance(planner.model.network, Transformer):
        measured["torch seconds"] = scores.torch_seconds(planner, requests)
    return measured


def _trained(folder: Path, dataset: Callable[[], Any], name: str, keywords: dict[str, Any]) -> tuple[Model, float]:
    """A model, and the processor seconds that its training took."""
    from nmoe_planner.training import train

    path = folder / f"{name}-{keywords['predictor']}.safetensors"
    recipe, note = {**RECIPES[name], "train": keywords}, path.with_suffix(".json")
    if not (path.is_file() and note.is_file() and json.loads(note.read_text())["recipe"] == recipe):
        samples, began = dataset(), process_time()
        train(samples, **keywords).save(path)
        write_atomically(note, json.dumps({"recipe": recipe, "seconds": process_time() - began}).encode())
    return Model.load(path), json.loads(note.read_text())["seconds"]


def cross_fields(planner: Planner, count: int, seed: int) -> tuple[scores.Scores, Journey]:
    """The measures of `count` journeys, and the one that strays furthest from its straight line."""
    rng, tracker = np.random.default_rng([scores.FRESH, seed]), Tracker(planner.problem, period=PERIOD)
    rows, seconds, refined, shown = [], [], [], None
    for _ in range(count):
        journey = travel(planner, tracker, draw_field(planner.problem, int(rng.integers(*DISCS, endpoint=True)), rng))
        straight = np.linalg.norm(journey.positions[-1] - journey.positions[0])
        length = np.linalg.norm(np.diff(journey.positions, axis=0), axis=1).sum()
        rows.append(
            (journey.arrived, journey.clearance, length / straight - 1, len(journey.seconds) - len(journey.plans))
        )
        seconds += journey.seconds.tolist()
        refined += [plan.refined for _, plan in journey.plans]
        shown = journey if rows[-1][2] >= max(row[2] for row in rows) else shown
    arrived, clearances, detours, refusals = np.array(rows).T
    assert shown
    return {
        "fields": count,
        "arrived": int(arrived.sum()),
        "touched": int((clearances <= 0).sum()),
        "least clearance": float(clearances.min()),
        "mean detour": float(detours.mean()),
        "plans": len(refined),
        "refusals": int(refusals.sum()),
        "no solver": 1 - float(np.mean(refined)),
        "median seconds": float(np.median(seconds)),
        "p99 seconds": float(np.quantile(seconds, 0.99)),
        "worst seconds": max(seconds),
    }, shown

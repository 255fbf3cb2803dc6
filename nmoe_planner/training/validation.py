"""Scoring a model by what the planner makes of it, on samples that it was not fitted to."""

from typing import NamedTuple

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.networks import Model
from nmoe_planner.ocp.tolerances import near_best, size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.online import SUMMARY, OnlinePath

MISS_PRICE = 300  # in Newton iterations: about what the restarts cost, or a poor plan is worth


class Validation(NamedTuple):
    near_best: float  # the share that is certified, with no restart, within 1% of the dataset's cost
    iterations: float  # mean, over all the experts refined

    @property
    def price(self) -> float:
        return self.iterations + MISS_PRICE * (1 - self.near_best)


def validate(model: Model, engine: Engine, requests: Array, costs: Array) -> Validation:
    path = OnlinePath(model, engine.grid)
    answer = Binding(path.functions(engine.grid, engine.functions)[0])
    answer(
        requests[0], np.inf, size_vector(engine.formulation, model.scales), path.scaling_vector(), model.network.weights
    )
    answers = np.array([answer(request)[0] for request in requests])
    certified, _, found, _, _ = answers[:, : SUMMARY.size].T
    reports = answers[:, path.answer["attempts"]].reshape(len(requests), path.count, -1)[..., path.attempt["report"]]
    return Validation(
        float(np.mean((certified > 0) & near_best(found, costs))), float(reports[..., 1].sum(axis=1).mean())
    )

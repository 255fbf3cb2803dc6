"""What becomes of a plan: whether a robot can follow it, and whether it really stays clear."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from nmoe_planner.control import Tracker
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.simulation import Disturbances, Rollout, rollout

CONDITIONS = {
    "nominal": Disturbances(),
    "weak": Disturbances(noise=0.01, gain=0.95),
    "strong": Disturbances(noise=0.01, gain=1.05),
}
PREDICTED = "predicted"  # the network's raw trajectory, on the nominal plant
SAMPLES_PER_SEGMENT = 100


def roll_out(
    planner: Planner, tracker: Tracker, request: Mapping[str, Any], plan: Plan, seed: int
) -> dict[str, tuple[bool, float]]:
    """By condition: success by Tang and Hauser's test, and the worst penetration (NaN if there is none to take)."""

    def outcome(result: Rollout | None) -> tuple[bool, float]:
        return bool(result and result.succeeded), result.penetration if result and plan.obstacles else nan

    outcomes = {
        name: outcome(rollout(tracker, plan, disturbances=disturbances, seed=seed) if plan.ok else None)
        for name, disturbances in CONDITIONS.items()
    }
    if planner.model:
        outcomes[PREDICTED] = outcome(_follow_prediction(planner, tracker, request, plan))
    return outcomes


def _follow_prediction(planner: Planner, tracker: Tracker, request: Mapping[str, Any], plan: Plan) -> Rollout | None:
    setting: dict[str, Any] = {"goal": plan.goal, "obstacles": plan.obstacles, "parameters": plan.parameters}
    try:
        return rollout(tracker, planner.predict(**request), start=request.get("start", {}), **setting)
    except ValueError:  # far outside its range, a network may predict what cannot be tracked
        return None


def sampled_depth(formulation: Formulation, plan: Plan) -> float:
    """How far a plan goes into any obstacle, beyond where it starts. It shares no code with the certificate."""
    trajectory, obstacles = plan.trajectory, plan.obstacles
    if trajectory is None or formulation.position is None or not obstacles:
        return nan
    times = np.linspace(trajectory.breaks[:-1], trajectory.breaks[1:], SAMPLES_PER_SEGMENT, axis=1).ravel()
    positions = formulation.position.map(len(times))(trajectory.state(times).T, plan.parameters).full().T
    deepest = 0.0
    for center, velocity, radius in zip(obstacles.centers, obstacles.velocities, obstacles.radii, strict=True):
        depths = radius - np.linalg.norm(positions - center - np.outer(times, velocity), axis=1)
        deepest = max(deepest, float(depths.max() - max(depths[0], 0)))
    return deepest

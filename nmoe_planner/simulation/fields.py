"""Fields of discs to cross, and a sensor that sees only the near ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.requests import RequestReader

MAX_DISCS = 200
SIGHT = 5.0  # metres within which a disc is seen
RADII = (0.5, 2.0)  # metres
GAP = 0.5  # metres, at least, between two discs and between a disc and either end
WIDTH = 6.0  # metres across the band that holds the centres
LENGTH, LENGTH_PER_DISC = 10.0, 1.3  # metres from the start to the goal: this much, and more for each disc


@dataclass(frozen=True, eq=False)
class Field:
    start: Array  # whole states
    goal: dict[str, float]
    obstacles: Obstacles

    @property
    def request(self) -> dict[str, Any]:
        return {"start": self.start, "goal": self.goal, "obstacles": self.obstacles}


def draw_field(problem: Problem, discs: int, rng: np.random.Generator) -> Field:
    """A crossing along the first axis. The states other than the position are in the middle of their ranges."""
    formulation, discs = problem.formulation, whole_number("discs", discs, 1, MAX_DISCS)
    entries, middle = formulation.position_entries, RequestReader(formulation).middle()
    start, goal, wanted = (middle[formulation.request[part]] for part in ("start", "goal", "wanted"))
    length = LENGTH + LENGTH_PER_DISC * discs
    start[entries[0]] = goal[entries[0]] - length
    wanted[entries] = 1
    centers, radii = np.array([start[entries], goal[entries]]), np.zeros(2)  # the ends keep their room as discs do
    while len(radii) < discs + 2:
        center, radius = start[entries], rng.uniform(*RADII)
        center[:2] += rng.uniform(0, length), rng.uniform(-WIDTH / 2, WIDTH / 2)
        if (np.linalg.norm(centers - center, axis=1) >= radii + radius + GAP).all():
            centers, radii = np.vstack([centers, center]), np.append(radii, radius)
    named = {name: float(goal[index]) for index, name in enumerate(formulation.state_names) if wanted[index]}
    return Field(start, named, Obstacles(centers[2:], radii[2:]))


def in_sight(obstacles: Obstacles, position: Array, sight: float) -> Obstacles:
    """Those whose surface is within `sight` of the position."""
    distances = np.linalg.norm(obstacles.centers - position, axis=1)
    seen = distances - obstacles.radii <= sight
    return Obstacles(obstacles.centers[seen], obstacles.radii[seen], obstacles.velocities[seen])

"""A receding horizon: planning to a local goal that lies a fixed distance towards the real one."""

from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles

SHARES = (1.0, 0.5, 0.25)  # of the distance: a nearer local goal is tried where a farther has no plan
ROOM = 0.05  # of the distance: how far a local goal keeps from the obstacles
SEATS = 4  # obstacles that a compiled plan can bend round at once


class Leg(NamedTuple):
    """What to ask the planner for."""

    goal: Any
    obstacles: Obstacles
    final: bool  # whether the goal is the real one


@dataclass(frozen=True)
class Horizon:
    distance: float = 4.0  # metres to the local goal
    period: float = 1.0  # seconds between plans, unless the obstacles change sooner
    margin: float = 0.05  # metres added to each radius, for the tracker's error

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real) or not 0 <= float(value) < inf or not (value or name == "margin"):
                raise ValueError(f"the horizon's {name} must be a positive number, not {value!r}")

    def legs(self, formulation: Formulation, request: Array, obstacles: Obstacles) -> list[Leg]:
        """The requests to try, in order. All but the position is asked of a local goal as it is of the real one."""
        start, goal, wanted = (request[formulation.request[part]] for part in ("start", "goal", "wanted"))
        entries = formulation.position_entries
        here, there = start[entries], np.where(wanted, goal, start)[entries]
        obstacles, length = self._padded(obstacles, here, there), float(np.linalg.norm(there - here))
        legs: list[Leg] = []
        for share in SHARES:
            reach = self._clear_reach(obstacles, here, there, share * self.distance)
            local, final = goal.copy(), reach >= length
            if not final:
                local[entries] = here + (there - here) * reach / length
            named = {name: local[index] for index, name in enumerate(formulation.state_names) if wanted[index]}
            if not legs or named != legs[-1].goal:
                legs.append(Leg(named, obstacles, final))
        return legs

    def _padded(self, obstacles: Obstacles, *ends: Array) -> Obstacles:
        """With the margin, or as much of it as leaves both ends outside, so that a robot inside it can drive out."""
        if not obstacles:
            return obstacles
        nearest = np.linalg.norm(obstacles.centers - np.array(ends)[:, None], axis=2).min(axis=0)
        radii = np.clip(nearest, obstacles.radii, obstacles.radii + self.margin)
        return Obstacles(obstacles.centers, radii, obstacles.velocities)

    def _clear_reach(self, obstacles: Obstacles, here: Array, there: Array, reach: float) -> float:
        """The first distance along the line, from `reach` on, that is in no obstacle."""
        length = np.linalg.norm(there - here)
        if not obstacles or reach >= length:
            return reach
        offsets = obstacles.centers - here
        along = offsets @ (there - here) / length
        squares = (obstacles.radii + ROOM * self.distance) ** 2 - (offsets**2).sum(axis=1) + along**2
        half_chords = np.sqrt(np.maximum(squares, 0))
        for enters, leaves in sorted(zip(along - half_chords, along + half_chords, strict=True)):
            reach = float(leaves) if enters < reach < leaves else reach
        return reach

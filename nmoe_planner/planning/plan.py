"""The planner's answer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from math import inf
from typing import ClassVar, Protocol

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ocp.requests import NO_OBSTACLES
from nmoe_planner.planning.certificate import Certificate
from nmoe_planner.trajectory import Trajectory


class Status(str, Enum):
    """How a request ended. `Plan.message` gives the particulars and the remedy."""

    CERTIFIED = "certified"
    START_IN_OBSTACLE = "start inside an obstacle"
    GOAL_IN_OBSTACLE = "goal inside an obstacle"
    START_OUT_OF_BOUNDS = "start out of bounds"
    GOAL_OUT_OF_BOUNDS = "goal out of bounds"
    INFEASIBLE = "infeasible"  # no solver met the constraints; that is evidence, not proof
    REFUSED = "refused"  # a solver converged, but the certificate did not pass its answer
    TIMEOUT = "deadline passed"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Candidate:
    """One guess, what the solver made of it, and why it won or lost."""

    source: str  # "expert 3", "guess", "restart", ...
    probability: float | None  # the gate's, for an expert
    guess: Trajectory
    trajectory: Trajectory | None  # where the solver converged; not certified unless chosen
    cost: float
    iterations: int
    outcome: str


class Record(Protocol):
    """The raw results behind a plan, which become objects only when they are asked for."""

    fast: ClassVar[bool]

    def trajectory(self) -> Trajectory: ...
    def certificate(self) -> Certificate: ...
    def candidates(self) -> tuple[Candidate, ...]: ...


class Plan:
    """`ok` means certified. Otherwise there is no trajectory, and the cost and duration are infinite."""

    def __init__(
        self,
        formulation: Formulation,
        request: Array,
        obstacles: Obstacles | None,
        record: Record,
        cost: float = inf,
        duration: float = inf,
        status: Status = Status.CERTIFIED,
        message: str = "certified",
    ) -> None:
        self.status, self.message, self.cost, self.duration = status, message, cost, duration
        self.ok = status is Status.CERTIFIED
        self.obstacles = NO_OBSTACLES if obstacles is None else obstacles
        self._formulation, self._request, self._record = formulation, request, record

    @cached_property
    def trajectory(self) -> Trajectory | None:
        return self._record.trajectory() if self.ok else None

    @cached_property
    def certificate(self) -> Certificate:
        """Each margin of the plan or, without one, of the attempt that came closest."""
        return self._record.certificate()

    @cached_property
    def candidates(self) -> tuple[Candidate, ...]:
        return self._record.candidates()

    @property
    def fast(self) -> bool:
        """Whether the compiled path alone gave this plan, with no restart or finer grid."""
        return self._record.fast

    @property
    def refined(self) -> bool:
        """Whether a solver made this plan, or it is the model's prediction, certified as it was."""
        return any(each.iterations for each in self.candidates if each.outcome == "chosen")

    @property
    def goal(self) -> Array:
        """In declared order; NaN where free."""
        layout = self._formulation.request
        return np.where(self._request[layout["wanted"]], self._request[layout["goal"]], np.nan)

    @property
    def parameters(self) -> Array:
        return self._request[self._formulation.request["parameters"]].copy()

    def __repr__(self) -> str:
        detail = f"cost {self.cost:.6g}, {self.duration:.4g} s" if self.ok else self.message
        return f"<Plan for {self._formulation.name}, {self.status}: {detail}>"

"""What the Replanner asks a source of plans, and what it is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, Protocol

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.planning.plan import Plan
from nmoe_planner.trajectory import Trajectory


class Progress(str, Enum):
    """How a drive is going. A `reason` beside it gives the particulars."""

    IDLE = "idle"  # there is no goal
    DRIVING = "driving"
    WAITING = "waiting"  # there is no way on just now, so it is stopping or has stopped
    ARRIVED = "arrived"
    BLOCKED = "blocked"  # no route leads to the goal, or it has long got nowhere; it keeps trying
    EMERGENCY = "emergency"  # not even a stop is certified, so there is no plan and the controller brakes

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, eq=False)
class ScheduledPlan:
    """A certified trajectory, and the moment that is its time zero."""

    id: int
    start: float
    trajectory: Trajectory
    goal: Array  # NaN where free
    parameters: Mapping[str, float]
    cost: float

    @property
    def end(self) -> float:
        return self.start + self.trajectory.duration


class Situation(NamedTuple):
    time: float  # at which a new plan would begin; the state and the obstacles are those of that moment
    state: Array
    obstacles: Obstacles
    origin: Array | None  # from where they were seen
    plan: ScheduledPlan | None  # in force
    final: bool  # whether that ends at the goal
    halt: str  # why the robot is to stop, rather than go to the goal; else empty
    new_goal: bool  # since the last answer
    new_obstacles: bool
    deadline: float | None
    lead: float  # seconds that the actuators take to respond
    authority: float  # the share of a command that they deliver


class Answer(NamedTuple):
    plan: Plan | None  # if it is ok, it comes into force
    keeps: bool  # failing that, whether the plan in force stays
    final: bool  # whether whichever is then in force ends at the goal
    wait: float  # seconds until the next answer is due, unless something changes
    status: Progress
    reason: str = ""


class Source(Protocol):
    formulation: Formulation
    drives: bool  # whether it plans every cycle, and makes certified stops

    def aim(self, goal: Any, parameters: Mapping[str, Any], guide: Array | None) -> None:
        """Take a goal. A ValueError changes nothing."""

    def answer(self, situation: Situation) -> Answer: ...

    def forget(self) -> None:
        """Drop all that has a time."""

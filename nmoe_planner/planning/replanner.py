"""Keeping a certified plan in force as time passes and the goal and the obstacles change."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.ocp.requests import NO_OBSTACLES, RequestReader
from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.planning.legs import Legs
from nmoe_planner.planning.plan import Plan
from nmoe_planner.planning.planner import Planner
from nmoe_planner.planning.reckoning import require_past
from nmoe_planner.planning.situation import Progress, ScheduledPlan, Situation, Source

SAME_PLACE = 1e-6  # metres, and metres per second: obstacles this close to their forecast have not changed
MAX_OBSTACLES, MAX_GUIDE = 1_000_000, 100_000
NO_GOAL = "there is no goal"


class Replanner:
    """`plan` is the one in force, and `status` how things stand. Unless all is well, `reason` says why.

    Given a Planner, it plans when the goal or the obstacles change. With a `horizon` that is to a local goal, and
    again each period until that is the real one; `optimal` is as in `Planner.plan`. Given a Driver, it plans each
    of that driver's cycles.
    """

    def __init__(
        self,
        planner: Planner | Source,
        clock: Callable[[], float],
        deadline: float | None = None,
        horizon: Horizon | None = None,
        optimal: bool = True,
    ) -> None:
        self._source = Legs(planner, clock, horizon, optimal) if isinstance(planner, Planner) else planner
        self._formulation, self._clock, self._deadline = planner.formulation, clock, deadline
        self._reader = RequestReader(self._formulation)
        self.plan: ScheduledPlan | None = None
        self.status, self.reason = Progress.IDLE, NO_GOAL
        self.parameters: dict[str, Any] = {}  # those set so far; the rest take their declared defaults
        self.goal: Any = None
        self.has_goal = False
        self._final = True  # whether the plan in force ends at the real goal
        self._obstacles, self._seen = NO_OBSTACLES, 0.0
        self._origin: Array | None = None
        self._due = inf  # when to plan next
        self._new_goal = self._new_obstacles = self._unplaced = False
        self._pause = ""
        self._count = 0

    def set_goal(
        self, goal: Any = None, parameters: Mapping[str, Any] | None = None, guide: ArrayLike | None = None
    ) -> None:
        """Take a goal, and for a Driver a path to it. Omitted parameters keep their values.

        A ValueError changes nothing.
        """
        merged = {**self.parameters, **(parameters or {})}
        self._source.aim(goal, merged, None if guide is None else self._points("guide", guide, MAX_GUIDE))
        self.goal, self.parameters, self.has_goal = goal, merged, True
        self.status, self.reason = Progress.DRIVING, "" if self.plan else "waiting for a state to plan from"
        self._due, self._new_goal, self._final = -inf, True, False

    def cancel(self) -> None:
        """Drop the goal. A Driver then makes a certified stop."""
        if self.has_goal:
            self.has_goal = False
            self._halt(Progress.IDLE, NO_GOAL)

    def pause(self, reason: str) -> None:
        """Stop as `cancel` does, but keep the goal, until this is called with no reason."""
        if reason != self._pause:
            self._pause, self._due = reason, -inf
            if reason and self.has_goal:
                self._halt(Progress.WAITING, reason)

    def set_obstacles(self, obstacles: Obstacles, stamp: float, origin: ArrayLike | None = None) -> None:
        """Replace the obstacles with these, as they were at `stamp`. A ValueError changes nothing.

        A Driver stays within sight of `origin`, which is by default where the robot is at the next step.
        """
        now = self._clock()
        require_past("obstacles", stamp, now)
        if len(self._reader.table(obstacles)) > MAX_OBSTACLES:
            raise ValueError(f"there are {len(obstacles):,} obstacles, but at most {MAX_OBSTACLES:,} are taken")
        self._origin = None if origin is None else self._points("origin", [origin], 1)[0]
        self._unplaced = origin is None
        if not self._source.drives:
            forecast = self.obstacles(stamp).table
            if forecast.shape == obstacles.table.shape and np.allclose(forecast, obstacles.table, 0, SAME_PLACE):
                return
        self._obstacles, self._seen, self._new_obstacles = obstacles, stamp, True
        if self._source.drives or (self.has_goal and not self.arrived(now)):
            self._due = -inf

    def obstacles(self, time: float) -> Obstacles:
        """The obstacles, each moved on by its velocity to where it is at `time`."""
        return self._obstacles.after(time - self._seen)

    def arrived(self, time: float) -> bool:
        """Whether the plan in force has run to its end, at the real goal."""
        return self.plan is not None and self._final and time >= self.plan.end

    def is_due(self, time: float) -> bool:
        going = self.has_goal and not self._pause
        return time >= self._due and (going or (self._source.drives and self.plan is not None))

    def step(self, time: float, state: Array, lead: float = 0.0, authority: float = 1.0) -> Plan | None:
        """Plan if that is due, and return the planner's answer. `state` is that at `time + lead`, when it begins.

        `lead` and `authority` are a reckoner's: a Driver goes gently with actuators that are slow or weak.
        A refusal withdraws the plan in force, unless that is still certified.
        """
        if not self.is_due(time):
            return None
        if self._unplaced and self._source.drives:
            self._origin, self._unplaced = state[self._formulation.position_entries], False
        begin, halt = time + lead, self._pause if self.has_goal else NO_GOAL
        news = self._new_goal, self._new_obstacles
        scene = self.obstacles(begin), self._origin
        situation = Situation(
            begin, state, *scene, self.plan, self._final, halt, *news, self._deadline, lead, authority
        )
        plan, keeps, self._final, wait, status, self.reason = self._source.answer(situation)
        self._new_goal = self._new_obstacles = False
        self.status = Progress.IDLE if status is Progress.WAITING and not self.has_goal else status
        self._due = time + wait
        if plan is not None and plan.trajectory is not None:
            self._count += 1
            parameters = dict(zip(self._formulation.parameter_names, plan.parameters.tolist(), strict=True))
            self.plan = ScheduledPlan(self._count, begin, plan.trajectory, plan.goal, parameters, plan.cost)
        elif not keeps:
            self.plan = None
        return plan

    def withdraw(self, reason: str) -> None:
        """End the plan in force. A goal that it had not reached is planned for again at the next step."""
        if self.arrived(self._clock()):
            self.has_goal = False
        self.plan, self.reason, self._due = None, reason, -inf
        self.status = Progress.WAITING if self.has_goal else Progress.IDLE

    def rewind(self, before: float, now: float) -> None:
        """The clock has jumped back: drop the goal and the plan, and keep the obstacles where they were."""
        self._obstacles, self._seen, self.has_goal, self._unplaced = self.obstacles(before), now, False, True
        self._source.forget()
        self.withdraw("the clock jumped back; send a new goal")

    def _halt(self, status: Progress, reason: str) -> None:
        self.plan = self.plan if self._source.drives else None
        self.status, self.reason, self._due, self._final = status, reason, -inf, False

    def _points(self, label: str, given: Any, most: int) -> Array:
        points, dimension = finite_array(label, given), self._formulation.dimension
        if points.ndim != 2 or points.shape[1] != dimension or not 1 <= len(points) <= most:
            raise ValueError(f"{label} has shape {points.shape}, but needs up to {most:,} rows of {dimension} numbers")
        return points

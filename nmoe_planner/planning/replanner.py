"""Keeping a certified plan in force as time passes, from states that arrive late."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil, inf
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.ocp.requests import NO_OBSTACLES, RequestReader
from nmoe_planner.planning.horizon import SEATS, Horizon, Leg, position_entries
from nmoe_planner.planning.plan import Plan
from nmoe_planner.planning.planner import Planner
from nmoe_planner.trajectory import Trajectory

MAX_STATE_AGE = 2.0  # seconds: the furthest that a state is rolled forward at once
ROLL_STEP = 0.02  # seconds: the longest integration step when rolling forward
CLOCK_SKEW = 0.25  # seconds by which a stamp may lie in the future
SAME_PLACE = 1e-6  # metres, and metres per second: obstacles this close to their forecast have not changed
MAX_LAG = 0.05  # seconds of planning after which the plan's start is out of date
RETRY_PERIOD = 1.0  # seconds between attempts at a goal that has no plan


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


def require_past(label: str, stamp: float, now: float) -> None:
    if stamp > now + CLOCK_SKEW:
        raise ValueError(f"{label} is stamped {stamp - now:.3g} s in the future: put every node on the same clock")


class DeadReckoning:
    """The state now: the newest measurement, rolled forward from its stamp under the controls applied since."""

    def __init__(self, formulation: Formulation, parameters: Mapping[str, float]) -> None:
        t, x, u, p = formulation.dynamics.sx_in()
        seconds = ca.SX.sym("seconds")
        after = rk4(lambda share, value: formulation.dynamics(t + share * seconds, value, u, p), x, seconds)
        self._advance = Binding(ca.Function("advance", [t, x, u, p, seconds], [ca.densify(after)]))
        self._parameter_names = formulation.parameter_names
        self.parameters = parameters
        self.time_zero = 0.0  # the moment from which time-varying dynamics count
        self.reset()

    def reset(self) -> None:
        """Forget every measurement and control."""
        self.arrival = self._stamp = self._time = -inf  # `arrival` is when the newest measurement came in
        self._state: Array | None = None
        self._switches: list[float] = []
        self._controls: list[Array] = []

    def observe(self, stamp: float, state: Array, now: float) -> None:
        """Take a state that was measured at `stamp`. One that a newer has overtaken is ignored."""
        require_past("state", stamp, now)
        if now - stamp > MAX_STATE_AGE:
            raise ValueError(f"state is {now - stamp:.3g} s old, but may be at most {MAX_STATE_AGE:g} s old")
        if stamp >= self._stamp:
            self.arrival, self._stamp, self._time, self._state = now, stamp, stamp, state

    def apply(self, time: float, control: Array) -> None:
        """Note a control that acts from `time` until the next."""
        index = bisect_right(self._switches, time)
        self._switches.insert(index, time)
        self._controls.insert(index, control)
        expired = max(bisect_right(self._switches, time - MAX_STATE_AGE) - 1, 0)
        del self._switches[:expired], self._controls[:expired]

    def state(self, now: float) -> Array | None:
        """None before the first measurement. Over a time when no control is known, the state is taken to stand."""
        if self._state is None:
            return None
        parameters = [self.parameters[name] for name in self._parameter_names]
        self._time = max(self._time, now - MAX_STATE_AGE)
        while self._time < now:
            index = bisect_right(self._switches, self._time)
            until = min([now, *self._switches[index : index + 1]])
            steps = ceil((until - self._time) / ROLL_STEP) if index else 0
            for step in range(steps):
                seconds = (until - self._time) / steps
                time = self._time + step * seconds - self.time_zero
                (self._state,) = self._advance(time, self._state, self._controls[index - 1], parameters, seconds)
            self._time = until
        return self._state


class Replanner:
    """Plans when the goal or the obstacles change. `plan` is the one in force; without one, `reason` says why.

    With a `horizon` it plans to a local goal, and again each period until that is the real one. `optimal` is as in
    `Planner.plan`.
    """

    def __init__(
        self,
        planner: Planner,
        clock: Callable[[], float],
        deadline: float | None = None,
        horizon: Horizon | None = None,
        optimal: bool = True,
    ) -> None:
        if horizon:
            position_entries(planner.formulation)  # refuses a problem that has no place for a local goal
            planner.reserve(SEATS)
        self._horizon, self._optimal = horizon, optimal
        self._final = True  # whether the plan in force ends at the real goal
        self._planner, self._clock, self._deadline = planner, clock, deadline
        self._reader, self._anywhere = RequestReader(planner.formulation), np.zeros(len(planner.formulation.states))
        self.plan: ScheduledPlan | None = None
        self.reason = "no goal has been given"
        self.parameters: dict[str, Any] = {}  # those set so far; the rest take their declared defaults
        self.goal: Any = None
        self.has_goal = False
        self._obstacles, self._seen = NO_OBSTACLES, 0.0
        self._due = inf  # when to plan next
        self._late: Trajectory | None = None
        self._count = 0

    def set_goal(self, goal: Any = None, parameters: Mapping[str, Any] | None = None) -> None:
        """Take a goal as `Planner.plan` does. Omitted parameters keep their values. A ValueError changes nothing."""
        merged = {**self.parameters, **(parameters or {})}
        self._reader.read(self._anywhere, goal, None, merged)
        self.goal, self.parameters, self.has_goal = goal, merged, True
        self.reason = "" if self.plan else "waiting for a state to plan from"
        self._due, self._late = -inf, None

    def set_obstacles(self, obstacles: Obstacles, stamp: float) -> None:
        """Replace the obstacles with these, as they were at `stamp`. A ValueError changes nothing."""
        now = self._clock()
        require_past("obstacles", stamp, now)
        self._reader.read(self._anywhere, {}, obstacles, dict.fromkeys(self._planner.formulation.parameter_names, 0))
        forecast = self.obstacles(stamp).table
        if forecast.shape == obstacles.table.shape and np.allclose(forecast, obstacles.table, 0, SAME_PLACE):
            return
        self._obstacles, self._seen = obstacles, stamp
        if self.has_goal and not self.arrived(now):
            self._due, self._late = -inf, None

    def obstacles(self, time: float) -> Obstacles:
        """The obstacles, each moved on by its velocity to where it is at `time`."""
        known = self._obstacles
        return Obstacles(known.centers + known.velocities * (time - self._seen), known.radii, known.velocities)

    def arrived(self, time: float) -> bool:
        """Whether the plan in force has run to its end, at the real goal."""
        return self.plan is not None and self._final and time >= self.plan.end

    def is_due(self, time: float) -> bool:
        return self.has_goal and time >= self._due

    def step(self, time: float, state: Array) -> Plan | None:
        """Plan from `state`, the state at `time`, if that is due, and return the planner's answer.

        A refusal withdraws the plan in force, unless nothing has changed since that was certified.
        """
        if not self.is_due(time):
            return None
        late, self._late = self._late, None
        still_good = late is not None or (self._due > -inf and self.plan is not None and time < self.plan.end)
        plan, final = self._ask(time, state, late)
        if plan.trajectory is not None:
            self._count += 1
            parameters = dict(zip(self._planner.formulation.parameter_names, plan.parameters.tolist(), strict=True))
            self.plan = ScheduledPlan(self._count, time, plan.trajectory, plan.goal, parameters, plan.cost)
            self.reason, self._final = "", final
            # The robot has moved on during a long search, so the answer is refined once more from where it is now.
            if late is None and self._clock() - time > MAX_LAG:
                self._due, self._late = -inf, plan.trajectory
                return plan
        elif not still_good:
            self.plan, self.reason, self._due = None, plan.message, self._clock() + RETRY_PERIOD
            return plan
        receding = self._horizon and self.plan and not self._final
        self._due = min(time + self._horizon.period, self.plan.end) if receding else inf  # type: ignore[union-attr]
        return plan

    def _ask(self, time: float, state: Array, late: Trajectory | None) -> tuple[Plan, bool]:
        """The plan of the first leg that has one, and whether that leg is the last. The legs share the deadline."""
        legs = [Leg(self.goal, self.obstacles(time), final=True)]
        if self._horizon:
            request = self._reader.read(state, self.goal, None, self.parameters)
            legs = self._horizon.legs(self._planner.formulation, request, self.obstacles(time))
        deadline = self._deadline if late is None else MAX_LAG
        for leg in legs:
            plan = self._planner.plan(
                start=state,
                goal=leg.goal,
                obstacles=leg.obstacles,
                parameters=self.parameters,
                guess=late,
                deadline=deadline and deadline / len(legs),
                optimal=self._optimal,
            )
            if plan.ok:
                break
        return plan, leg.final

    def withdraw(self, reason: str) -> None:
        """End the plan in force. A goal that it had not reached is planned for again at the next step."""
        if self.arrived(self._clock()) and self._due == inf:
            self.has_goal = False
        self.plan, self.reason, self._due, self._late = None, reason, -inf, None

    def rewind(self, before: float, now: float) -> None:
        """The clock has jumped back: drop the goal and the plan, and keep the obstacles where they were."""
        self._obstacles, self._seen, self.has_goal = self.obstacles(before), now, False
        self.withdraw("the clock jumped back; send a new goal")

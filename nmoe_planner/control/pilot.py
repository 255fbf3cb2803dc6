"""Driving a robot through clutter, in one process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.control.arguments import read_number
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.control.tracker import Tracker
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.requests import NO_OBSTACLES
from nmoe_planner.planning import Plan
from nmoe_planner.planning.driver import Driver
from nmoe_planner.planning.driving import Destination, Driving
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.planning.situation import Progress, ScheduledPlan

CLOCK_JITTER = 0.01  # seconds that the time may step back without it counting as a jump


class Pilot:
    """A Replanner and a Tracker. Call `step` every period. One pilot serves one thread.

    `deadline` is the seconds that a step may take: by default the period, and with infinity the same steps always
    give the same controls. Other keywords are the problem's parameters.
    """

    def __init__(self, driver: Driver, deadline: float | None = None, **parameters: Any) -> None:
        period = driver.options.period
        deadline = period if deadline is None else inf if deadline == inf else read_number("deadline", deadline, 0)
        self.driver, self.problem, self.formulation = driver, driver.problem, driver.formulation
        values = Destination(self.formulation, np.zeros(self.formulation.dimension), parameters).parameters
        self.parameters = dict(zip(self.formulation.parameter_names, values.tolist(), strict=True))
        self._tracker, self._time = Tracker(self.problem, period=period), -inf
        self._replanner = Replanner(driver, lambda: self._time, deadline)
        self._replanner.parameters = dict(self.parameters)
        self._supervisor = Supervisor(self.formulation, self._tracker, self.parameters, inf, inf)
        self._asked: tuple[Any, bytes | None] = None, None
        self.answer: Plan | None = None  # the last step's new plan, with its certificate and its candidates

    @classmethod
    def load(
        cls, name: str | Path, problem: Problem | str | None = None, *, deadline: float | None = None, **keywords: Any
    ) -> Pilot:
        """A shipped robot by name, or a model file's. Keywords are those of `Driving`, and the problem's parameters."""
        options = {each.name: keywords.pop(each.name) for each in fields(Driving) if each.name in keywords}
        return cls(Driver.load(name, problem, Driving(**options)), deadline, **keywords)

    @property
    def status(self) -> Progress:
        return self._replanner.status

    @property
    def reason(self) -> str:
        return self._replanner.reason

    @property
    def plan(self) -> ScheduledPlan | None:
        """The certified plan in force, which ends at rest."""
        return self._replanner.plan

    def step(
        self,
        time: float,
        state: ArrayLike,
        goal: Any,
        obstacles: Obstacles | None = None,
        *,
        guide: ArrayLike | None = None,
        stamp: float | None = None,
    ) -> Array:
        """The control to apply from `time` on: finite, and within limits. A malformed argument raises ValueError.

        `goal` is a position, with or without a final yaw, or None to stop. `obstacles` are those in sight, at their
        true size, as they are at `time`. `guide` is a path to follow. `stamp` is when the state was measured.
        """
        time, state = read_number("time", time), self._tracker.arguments.requests.vector("state", state)
        stamp = time if stamp is None else read_number("stamp", stamp)
        replanner, supervisor, reckoning = self._replanner, self._supervisor, self._supervisor.reckoning
        if time < self._time - CLOCK_JITTER:
            self.reset()
        self._time = time
        reckoning.observe(stamp, state, time)
        origin = state[self.formulation.position_entries]
        replanner.set_obstacles(NO_OBSTACLES if obstacles is None else obstacles, time, origin)
        self._aim(goal, None if guide is None else finite_array("guide", guide))
        ahead = reckoning.ahead(time)
        assert ahead is not None
        self.answer = replanner.step(time, ahead, reckoning.lead, reckoning.authority)
        if replanner.plan:
            supervisor.offer(replanner.plan, time)
        else:
            supervisor.withdraw(replanner.reason, time)
        control = supervisor.control(time)
        assert control is not None
        return control

    def reference(self, time: float) -> Array:
        """The state that the robot should have at this time."""
        return self._supervisor.reference(read_number("time", time))

    def reset(self) -> None:
        """Forget the goal, the plan, the obstacles and the robot's state. A time that jumps back does so too."""
        self._replanner.rewind(self._time, self._time)
        self._supervisor.rewind()
        self._time, self._asked = -inf, (None, None)

    def _aim(self, goal: Any, guide: Array | None) -> None:
        if goal is None:
            self._replanner.cancel()
            return
        if isinstance(goal, Mapping):
            goal = {name: finite_array("goal", value).tolist() for name, value in goal.items()}
        else:
            goal = finite_array("goal", goal).tolist()
        asked = goal, None if guide is None else guide.tobytes()
        if not self._replanner.has_goal or asked != self._asked:
            self._replanner.set_goal(goal, guide=guide)
            self._asked = asked

"""Keeping a mechanical system at a goal with a feedback law alone, and stopping it when states cease."""

from collections.abc import Mapping
from math import isclose
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.control.feedback import Feedback
from nmoe_planner.planning.reckoning import DeadReckoning
from nmoe_planner.planning.replanner import NO_GOAL


class Keeper:
    """The Supervisor's counterpart where there are no plans. Unless it is `following` a goal, `reason` says why."""

    def __init__(self, feedback: Feedback, state_timeout: float) -> None:
        self._feedback, self._state_timeout = feedback, state_timeout
        names, values = feedback.formulation.parameter_names, feedback.mechanics.parameters.tolist()
        self.reckoning = DeadReckoning(feedback.formulation, dict(zip(names, values, strict=True)))
        self.goals = 0  # how many have been taken
        self.following, self.reason, self.fault = False, "no state has arrived yet", False
        self._goal: Array | None = None
        self._stop: Array | None = None

    def set_goal(self, goal: Any, parameters: Mapping[str, float]) -> None:
        """After an error, the earlier goal stays in force."""
        for name, value in parameters.items():
            if not isclose(value, self.reckoning.parameters.get(name, np.nan)):
                raise ValueError(f"a goal cannot change {name:.80}: this controller reads its parameters at start-up")
        self._goal = self._feedback.goal_state(goal)
        self.goals += 1

    def rewind(self) -> None:
        """The clock has jumped back. The goal has no stamp, so it stays."""
        self.reckoning.reset()
        self._stop = None

    def control(self, now: float) -> Array | None:
        """The control to apply from now on. None until a state has arrived. Without states it brakes by the model."""
        state = self.reckoning.state(now)
        if state is None:
            return None
        self.fault = self.reckoning.arrival < now - self._state_timeout
        self.following = self._goal is not None and not self.fault
        if self.following:
            self._stop, self.reason = None, ""
        else:
            self._stop = self._here(state) if self._stop is None else self._stop
            silence = f"no state has arrived for over {self._state_timeout:g} s"
            self.reason = silence if self.fault else NO_GOAL
        control = self._feedback(state, self._goal if self.following else self._stop)
        self.reckoning.apply(now, control)
        return control

    def _here(self, state: Array) -> Array:
        mechanics = self._feedback.mechanics
        wraps = [each.wraps for each in mechanics.coordinates]
        return np.where(wraps, state[mechanics.q], state.clip(*mechanics.limits[:, : len(state)])[mechanics.q])

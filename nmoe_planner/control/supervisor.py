"""Following plans that arrive from elsewhere, and stopping the robot when plans or states cease."""

from collections.abc import Mapping
from math import inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.observer import DELAYS, reckoner
from nmoe_planner.control.tracker import Tracker
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.reckoning import require_past
from nmoe_planner.planning.situation import ScheduledPlan
from nmoe_planner.solvers.homing import homing_law

BRAKING = 2.0  # stopping times for which a driven robot brakes by its homing law, before it holds its place


class Supervisor:
    """Gives the tracker a plan to follow or a place to hold. While it holds, `reason` says why.

    A plan that has once been given up is never resumed, since the robot has left it. A robot that is driven has
    plans that end at rest in clear space, so when plans or states cease it runs out the one that it has.
    """

    def __init__(
        self,
        formulation: Formulation,
        tracker: Tracker,
        parameters: Mapping[str, float],
        state_timeout: float,
        plan_timeout: float,
    ) -> None:
        self.reckoning = reckoner(formulation, parameters)
        self.plan: ScheduledPlan | None = None  # the newest received, whether or not it is followed
        self.following = False
        self.reason = "no state has arrived yet"
        self.fault = False  # whether the reason is a failure, rather than the lack of a plan
        self._tracker, self._state_timeout, self._plan_timeout = tracker, state_timeout, plan_timeout
        self._heard = -inf
        self._idle = "the planner has sent nothing yet", False
        self._holding = self._finishing = False
        self._since = 0.0  # when the tracker's present task began
        self._formulation, self._brake = formulation, formulation.homing and Binding(homing_law(formulation))
        self._braking_until: float | None = None
        self._halted: Array | None = None  # where the braking ended

    def offer(self, plan: ScheduledPlan, now: float) -> None:
        """Take the plan in force, or a repeat of it."""
        require_past("trajectory", plan.start - (DELAYS[-1] if self._brake else 0), now)
        if self.plan is None or (plan.id, plan.start) != (self.plan.id, self.plan.start):
            if now - plan.start > self._plan_timeout:
                self._stop(f"plan {plan.id} arrived {now - plan.start:.3g} s after its start", fault=True)
            elif not (self._finishing and self.reckoning.arrival < now - self._state_timeout):
                if not (self._brake and self._tracker.keep_up(plan.trajectory, self._vector(plan.parameters))):
                    self._tracker.follow(plan.trajectory, plan.parameters, plan.goal)
                self.reckoning.parameters, self.reckoning.time_zero = plan.parameters, plan.start
                self.following, self._holding, self._since = True, False, plan.start
                self._finishing, self._braking_until = False, None
            self.plan = plan
        self._heard = now

    def withdraw(self, reason: str, now: float) -> None:
        """The planner says that there is no plan."""
        self._heard = now
        self._stop(f"no plan: {reason}", fault=False)

    def rewind(self) -> None:
        """The clock has jumped back, so nothing that was stamped before still holds."""
        self.reckoning.reset()
        self._heard, self._holding, self._braking_until = -inf, False, None
        self._stop("the clock jumped back", fault=True)

    def control(self, now: float) -> Array | None:
        """The control to apply from now on. None until a state has arrived. Without states it brakes by the model."""
        state = self.reckoning.ahead(now)
        if state is None:
            return None
        if -inf < self._heard < now - self._plan_timeout:
            self._stop(f"the planner has been silent for over {self._plan_timeout:g} s", fault=True, finish=True)
        if self.reckoning.arrival < now - self._state_timeout:
            self._stop(f"no state has arrived for over {self._state_timeout:g} s", fault=True, finish=True)
        self.reason, self.fault = ("", False) if self.following else self._idle
        control = None if self.following or self._finishing or self._holding else self._braking(now, state)
        if control is None and not (self.following or self._finishing or self._holding):
            self.reckoning.time_zero = self.plan.start if self.plan else now
            self._tracker.hold(state, self.reckoning.parameters, now - self.reckoning.time_zero)
            self._holding, self._since = True, now
        if control is None:
            control = self._tracker.control(now + self.reckoning.lead - self._since, state)
        if (command := self.reckoning.command(control)) is not control:
            control = command.clip(*self._tracker.limits(self._vector(self.reckoning.parameters)))
        self.reckoning.apply(now, control)
        return control

    def is_under_way(self, now: float) -> bool:
        """Whether it is following a plan, or running one out, that has not yet ended."""
        return (self.following or self._finishing) and self.plan is not None and now < self.plan.end

    def reference(self, time: float) -> Array:
        """The state aimed for at a time. While it brakes with no plan, that is the state it expects."""
        if self.following or self._finishing or self._holding:
            return self._tracker.reference(time - self._since)
        if (state := self.reckoning.state(time)) is None:
            raise RuntimeError("there is no reference yet: no state has arrived")
        return state

    def _braking(self, now: float, state: Array) -> Array | None:
        if not self._brake:
            return None
        parameters = self._vector(self.reckoning.parameters)
        if self._braking_until is None:
            self._braking_until = now + BRAKING * float(self._formulation.pace(parameters)[1]) + self.reckoning.lead  # type: ignore[misc]
        entries = self._formulation.position_entries
        if now < self._braking_until or self._halted is None:
            self._halted = state[entries]
        elif (self._halted.clip(*self._formulation.limits(parameters)[:, entries]) == self._halted).all():
            return None
        # The tracker holds only a place within the limits, and would lift a drone to its floor with no plan.
        return self._brake(state, self._halted, parameters)[0]

    def _vector(self, parameters: Mapping[str, float]) -> Array:
        if tuple(parameters) != self._formulation.parameter_names:
            return self._tracker.arguments.parameters(parameters)
        return np.array(list(parameters.values()))

    def _stop(self, reason: str, fault: bool, finish: bool = False) -> None:
        self._finishing = finish and bool(self._brake) and (self.following or self._finishing)
        self.following, self._idle = False, (reason, fault)

"""Following plans that arrive from elsewhere, and stopping the robot when plans or states cease."""

from collections.abc import Mapping
from math import inf

from nmoe_planner.arrays import Array
from nmoe_planner.control.tracker import Tracker
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning.replanner import DeadReckoning, ScheduledPlan, require_past


class Supervisor:
    """Gives the tracker a plan to follow or a place to hold. While it holds, `reason` says why.

    A plan that has once been given up is never resumed, since the robot has left it.
    """

    def __init__(
        self,
        formulation: Formulation,
        tracker: Tracker,
        parameters: Mapping[str, float],
        state_timeout: float,
        plan_timeout: float,
    ) -> None:
        self.reckoning = DeadReckoning(formulation, parameters)
        self.plan: ScheduledPlan | None = None  # the newest received, whether or not it is followed
        self.following = False
        self.reason = "no state has arrived yet"
        self.fault = False  # whether the reason is a failure, rather than the lack of a plan
        self._tracker, self._state_timeout, self._plan_timeout = tracker, state_timeout, plan_timeout
        self._heard = -inf
        self._idle = "the planner has sent nothing yet", False
        self._holding = False
        self._since = 0.0  # when the tracker's present task began

    def offer(self, plan: ScheduledPlan, now: float) -> None:
        """Take the plan in force, or a repeat of it."""
        require_past("trajectory", plan.start, now)
        if self.plan is None or (plan.id, plan.start) != (self.plan.id, self.plan.start):
            if now - plan.start > self._plan_timeout:
                self._stop(f"plan {plan.id} arrived {now - plan.start:.3g} s after its start", fault=True)
            else:
                self._tracker.follow(plan.trajectory, plan.parameters, plan.goal)
                self.reckoning.parameters, self.reckoning.time_zero = plan.parameters, plan.start
                self.following, self._holding, self._since = True, False, plan.start
            self.plan = plan
        self._heard = now

    def withdraw(self, reason: str, now: float) -> None:
        """The planner says that there is no plan."""
        self._heard = now
        self._stop(f"no plan: {reason}", fault=False)

    def rewind(self) -> None:
        """The clock has jumped back, so nothing that was stamped before still holds."""
        self.reckoning.reset()
        self._heard, self._holding = -inf, False
        self._stop("the clock jumped back", fault=True)

    def control(self, now: float) -> Array | None:
        """The control to apply from now on. None until a state has arrived. Without states it brakes by the model."""
        state = self.reckoning.state(now)
        if state is None:
            return None
        if -inf < self._heard < now - self._plan_timeout:
            self._stop(f"the planner has been silent for over {self._plan_timeout:g} s", fault=True)
        if self.reckoning.arrival < now - self._state_timeout:
            self._stop(f"no state has arrived for over {self._state_timeout:g} s", fault=True)
        self.reason, self.fault = ("", False) if self.following else self._idle
        if not (self.following or self._holding):
            self.reckoning.time_zero = self.plan.start if self.plan else now
            self._tracker.hold(state, self.reckoning.parameters, now - self.reckoning.time_zero)
            self._holding, self._since = True, now
        control = self._tracker.control(now - self._since, state)
        self.reckoning.apply(now, control)
        return control

    def _stop(self, reason: str, fault: bool) -> None:
        self.following, self._idle = False, (reason, fault)

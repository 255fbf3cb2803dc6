"""The controller node: states and trajectories or goals in, controls and commands out."""

from functools import partial
from math import isclose
from typing import Any

from nmoe_msgs import msg
from nmoe_planner.control import MPC, EnergyPolicy, Tracker
from nmoe_planner.control.feedback import Feedback
from nmoe_planner.control.keeper import Keeper
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.ros import conversions
from nmoe_planner.ros.locator import Locator
from nmoe_planner.ros.managed_node import ManagedNode, Pace
from nmoe_planner.ros.outputs import Wheels, Wings
from nmoe_planner.ros.problem_node import ERROR, NEWEST, OK, RELIABLE, WARN, run
from nmoe_planner.ros.settings import ControllerSettings


class ControllerNode(ManagedNode[ControllerSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("controller", ControllerSettings, **options)
        self._output: Wheels | Wings | None = None

    def prepare(self) -> None:
        settings = self.settings
        if settings.command != "none":
            if settings.controller != "tracker":
                raise ValueError(f"command {settings.command} needs the tracker, not {settings.controller}")
            self._output = Wings(self) if settings.command == "position_target" else Wheels(self)
        self._law: Tracker | Feedback
        if settings.controller == "tracker":
            self._law = Tracker(self.problem, settings.state_weights, settings.control_weights, 1 / settings.rate)
        else:
            self._law = self._feedback()
        self._controls = self.create_publisher(msg.Control, "control", RELIABLE)

    def connect(self) -> None:
        settings = self.settings
        self._supervisor: Supervisor | Keeper
        if isinstance(self._law, Tracker):
            self._supervisor = Supervisor(
                self.formulation, self._law, self.nominal_parameters, settings.state_timeout, settings.plan_timeout
            )
            self.listen(msg.Trajectory, "trajectory", partial(self._on_trajectory, self._supervisor), NEWEST)
        else:
            self._supervisor = keeper = Keeper(self._law, settings.state_timeout)
            self.listen(msg.Goal, "goal", lambda goal, *_: keeper.set_goal(*conversions.read_goal(goal)), RELIABLE)
        expected = self._output.expected if self._output else lambda _: None
        self._locator = Locator(self, self._supervisor.reckoning.observe, expected, places=False)
        self._pace = Pace(self, settings.rate, self._cycle)

    def halt(self) -> None:
        if self._output:
            self._output.stop(self.now(), self._locator)

    def _feedback(self) -> Feedback:
        settings = self.settings
        if settings.controller == "mpc":
            weights, span = (settings.state_weights, settings.control_weights), settings.mpc_step
            feedback: Feedback = MPC(
                self.problem, *weights, horizon=settings.mpc_horizon, step=span, parameters=self.nominal_parameters
            )
        else:
            feedback = policy = EnergyPolicy.load(
                settings.model or settings.problem, self.problem, self.given_parameters
            )
            span = policy.model.objective.seconds / policy.model.objective.steps
        if settings.rate * span < 1 and not isclose(settings.rate * span, 1):
            raise ValueError(f"rate is {settings.rate:g} Hz, but this controller was made for {1 / span:g} or more")
        return feedback

    def rewind(self, before: float, now: float) -> None:
        if self.active:
            self._supervisor.rewind()
            self._locator.frames.rewind()
            if self._output:
                self._output.stop(now, self._locator)

    def _on_trajectory(self, supervisor: Supervisor, message: msg.Trajectory, stamp: float, now: float) -> None:
        if plan := conversions.read_plan(message, self.formulation):
            supervisor.offer(plan, now)
        else:
            supervisor.withdraw(message.reason, now)
        if self._output:
            self._pace.hurry(now)

    def _cycle(self, now: float) -> None:
        supervisor = self._supervisor
        self._locator.update()
        try:
            control = supervisor.control(now)
        except ValueError as error:
            self.halt()
            self.report(ERROR, f"sending no control: {error}")
            return
        if control is None:
            self.report(WARN, "sending no control: no state has arrived yet")
            return
        plan = None
        if isinstance(supervisor, Supervisor):
            plan = supervisor.plan
            if self._output and not self._output.send(now, supervisor, control, self._locator):
                supervisor.reckoning.apply(now, control := 0 * control)
        message = msg.Control(header=self.header(now), names=self.formulation.control_names)
        message.values, message.stopping = conversions.flat(control), not supervisor.following
        message.plan_id = supervisor.goals if isinstance(supervisor, Keeper) else plan.id if plan else 0
        self._controls.publish(message)
        if supervisor.fault or not supervisor.following:
            self.report(ERROR if supervisor.fault else OK, f"stopping the robot: {supervisor.reason}")
        elif plan:
            name = "the plan" if self.formulation.homing else f"plan {plan.id}"  # a driver's plans last one cycle each
            self.report(OK, f"following {name}" if now < plan.end else f"at the end of {name}")
        else:
            self.report(OK, f"keeping goal {message.plan_id} by {self.settings.controller}")


def main() -> int:
    return run(ControllerNode)

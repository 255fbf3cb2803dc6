"""The controller node: states and trajectories or goals in, controls out."""

from functools import partial
from math import isclose

from nmoe_msgs import msg
from nmoe_planner.control import MPC, EnergyPolicy, Tracker
from nmoe_planner.control.feedback import Feedback
from nmoe_planner.control.keeper import Keeper
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.ros import conversions
from nmoe_planner.ros.problem_node import ERROR, NEWEST, OK, RELIABLE, WARN, ProblemNode, run
from nmoe_planner.ros.settings import ControllerSettings


class ControllerNode(ProblemNode[ControllerSettings]):
    def __init__(self) -> None:
        super().__init__("controller", ControllerSettings)
        settings = self.settings
        self._supervisor: Supervisor | Keeper
        if settings.controller == "tracker":
            tracker = Tracker(self.problem, settings.state_weights, settings.control_weights, period=1 / settings.rate)
            self._supervisor = Supervisor(
                self.formulation, tracker, self.nominal_parameters, settings.state_timeout, settings.plan_timeout
            )
            self.listen(msg.Trajectory, "trajectory", partial(self._on_trajectory, self._supervisor), NEWEST)
        else:
            self._supervisor = keeper = Keeper(self._feedback(), settings.state_timeout)
            self.listen(msg.Goal, "goal", lambda goal, *_: keeper.set_goal(*conversions.read_goal(goal)), RELIABLE)
        self._controls = self.create_publisher(msg.Control, "control", RELIABLE)
        self.listen(msg.State, "state", self._on_state, NEWEST)
        self.repeat(settings.rate, self._tick)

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
        self._supervisor.rewind()

    def _on_state(self, message: msg.State, stamp: float, now: float) -> None:
        state = conversions.read_vector("state", message.names, message.values, self.formulation.state_names)
        self._supervisor.reckoning.observe(stamp, state, now)

    def _on_trajectory(self, supervisor: Supervisor, message: msg.Trajectory, stamp: float, now: float) -> None:
        if plan := conversions.read_plan(message, self.formulation):
            supervisor.offer(plan, now)
        else:
            supervisor.withdraw(message.reason, now)

    def _tick(self) -> None:
        now, supervisor = self.now(), self._supervisor
        try:
            control = supervisor.control(now)
        except ValueError as error:
            self.report(ERROR, f"sending no control: {error}")
            return
        if control is None:
            self.report(WARN, "sending no control: no state has arrived yet")
            return
        plan = supervisor.plan if isinstance(supervisor, Supervisor) else None
        message = msg.Control(header=self.header(now), names=self.formulation.control_names)
        message.values, message.stopping = conversions.flat(control), not supervisor.following
        message.plan_id = supervisor.goals if isinstance(supervisor, Keeper) else plan.id if plan else 0
        self._controls.publish(message)
        if plan and supervisor.following:
            self.report(OK, f"following plan {plan.id}" if now < plan.end else f"at the end of plan {plan.id}")
        elif supervisor.following:
            self.report(OK, f"keeping goal {message.plan_id} by {self.settings.controller}")
        else:
            self.report(ERROR if supervisor.fault else OK, f"stopping the robot: {supervisor.reason}")


def main() -> int:
    return run(ControllerNode)

"""The controller node: states and trajectories in, controls out."""

from nmoe_msgs import msg
from nmoe_planner.control import Tracker
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.ros import conversions
from nmoe_planner.ros.problem_node import ERROR, NEWEST, OK, RELIABLE, WARN, ProblemNode, run
from nmoe_planner.ros.settings import ControllerSettings


class ControllerNode(ProblemNode[ControllerSettings]):
    def __init__(self) -> None:
        super().__init__("controller", ControllerSettings)
        settings = self.settings
        tracker = Tracker(self.problem, settings.state_weights, settings.control_weights, period=1 / settings.rate)
        self._supervisor = Supervisor(
            self.formulation, tracker, self.nominal_parameters, settings.state_timeout, settings.plan_timeout
        )
        self._controls = self.create_publisher(msg.Control, "control", RELIABLE)
        self.listen(msg.State, "state", self._on_state, NEWEST)
        self.listen(msg.Trajectory, "trajectory", self._on_trajectory, NEWEST)
        self.repeat(settings.rate, self._tick)

    def rewind(self, before: float, now: float) -> None:
        self._supervisor.rewind()

    def _on_state(self, message: msg.State, stamp: float, now: float) -> None:
        state = conversions.read_vector("state", message.names, message.values, self.formulation.state_names)
        self._supervisor.reckoning.observe(stamp, state, now)

    def _on_trajectory(self, message: msg.Trajectory, stamp: float, now: float) -> None:
        if plan := conversions.read_plan(message, self.formulation):
            self._supervisor.offer(plan, now)
        else:
            self._supervisor.withdraw(message.reason, now)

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
        plan = supervisor.plan
        message = msg.Control(header=self.header(now), names=self.formulation.control_names)
        message.values, message.stopping = conversions.flat(control), not supervisor.following
        message.plan_id = plan.id if plan else 0
        self._controls.publish(message)
        if plan and supervisor.following:
            self.report(OK, f"following plan {plan.id}" if now < plan.end else f"at the end of plan {plan.id}")
        else:
            self.report(ERROR if supervisor.fault else OK, f"stopping the robot: {supervisor.reason}")


def main() -> int:
    return run(ControllerNode)

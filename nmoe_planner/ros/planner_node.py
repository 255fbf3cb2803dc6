"""The planner node: states, goals and obstacles in, certified trajectories out."""

from math import inf

from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import MarkerArray

from nmoe_msgs import msg
from nmoe_planner.catalog import PLANNERS
from nmoe_planner.planning import Planner
from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.planning.reckoning import DeadReckoning
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.ros import conversions
from nmoe_planner.ros.markers import Scene
from nmoe_planner.ros.poses import read_pose
from nmoe_planner.ros.problem_node import NEWEST, OK, RELIABLE, STREAM, WARN, ProblemNode, run
from nmoe_planner.ros.settings import PlannerSettings


class PlannerNode(ProblemNode[PlannerSettings]):
    def __init__(self) -> None:
        super().__init__("planner", PlannerSettings)
        self.get_logger().info(f"loading {self.problem.name}; the first time, its C code is compiled")
        settings = self.settings
        horizon = (
            Horizon(settings.horizon, settings.horizon_period, settings.horizon_margin) if settings.horizon else None
        )
        self._replanner = Replanner(self._load(), self.now, settings.deadline, horizon, settings.optimal)
        self._replanner.parameters = dict(self.given_parameters)
        self._reckoning = DeadReckoning(self.formulation, self.nominal_parameters)
        self._scene = Scene(self.formulation)
        self._searched = -inf  # when the last search ended; no state is heard during one
        self._trajectories = self.create_publisher(msg.Trajectory, "trajectory", RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self.listen(msg.Control, "control", self._on_control, STREAM)
        self.listen(msg.Obstacles, "obstacles", self._on_obstacles, NEWEST)
        self.listen(msg.Goal, "goal", self._on_goal, RELIABLE)
        self.listen(PoseStamped, "goal_pose", self._on_goal_pose, RELIABLE)
        self.listen(msg.State, "state", self._on_state, NEWEST)
        self.repeat(self.settings.rate, self._tick)

    def rewind(self, before: float, now: float) -> None:
        self._searched = -inf
        self._reckoning.reset()
        self._replanner.rewind(before, now)

    def _load(self) -> Planner:
        if self.settings.model:
            return Planner.load(self.settings.model, problem=self.problem)
        return Planner.load(self.settings.problem) if self.settings.problem in PLANNERS else Planner(self.problem)

    def _on_control(self, message: msg.Control, stamp: float, now: float) -> None:
        control = conversions.read_vector("control", message.names, message.values, self.formulation.control_names)
        self._reckoning.apply(min(stamp, now), control)
        plan = self._replanner.plan
        if message.stopping and plan is not None and message.plan_id == plan.id and stamp > plan.start:
            self._replanner.withdraw("the controller gave the plan up")

    def _on_obstacles(self, message: msg.Obstacles, stamp: float, now: float) -> None:
        self._replanner.set_obstacles(conversions.read_obstacles(message), stamp)

    def _on_goal(self, message: msg.Goal, stamp: float, now: float) -> None:
        self._replanner.set_goal(*conversions.read_goal(message))
        self._plan(now)

    def _on_goal_pose(self, message: PoseStamped, stamp: float, now: float) -> None:
        state = self._reckoning.state(now)
        if state is None:
            raise ValueError("no state has arrived yet")
        self._replanner.set_goal(read_pose(message.pose, self.formulation, state, self._reckoning.parameters))
        self._plan(now)

    def _on_state(self, message: msg.State, stamp: float, now: float) -> None:
        measured = conversions.read_vector("state", message.names, message.values, self.formulation.state_names)
        self._reckoning.observe(stamp, measured, now)
        self._plan(now)

    def _plan(self, now: float) -> None:
        """Plan if that is due, but only from a recent state that has arrived since the last search."""
        fresh = self._reckoning.arrival >= max(self._searched, now - self.settings.state_timeout)
        if fresh and self._replanner.is_due(now) and (state := self._reckoning.state(now)) is not None:
            self._replanner.step(now, state)
            self._searched = self.now()
            if plan := self._replanner.plan:
                self._reckoning.parameters, self._reckoning.time_zero = plan.parameters, plan.start
            self._publish(self._searched)

    def _tick(self) -> None:
        now, timeout = self.now(), self.settings.state_timeout
        if max(self._reckoning.arrival, self._searched) < now - timeout and self._replanner.has_goal:
            self._replanner.withdraw(f"no state has arrived for over {timeout:g} s")
        self._publish(now)
        if self._markers.get_subscription_count():
            plan, state, obstacles = self._replanner.plan, self._reckoning.state(now), self._replanner.obstacles(now)
            trajectory, parameters = plan.trajectory if plan else None, self._reckoning.parameters
            self._markers.publish(self._scene.draw(self.header(now), state, trajectory, obstacles, parameters))

    def _publish(self, now: float) -> None:
        plan, reason = self._replanner.plan, self._replanner.reason
        message = conversions.write_plan(plan, self.formulation) if plan else msg.Trajectory(reason=reason)
        message.header = self.header(now)
        self._trajectories.publish(message)
        if plan:
            self.report(OK, f"plan {plan.id} is certified: {plan.trajectory.duration:.2f} s, cost {plan.cost:.4g}")
        else:
            self.report(WARN if self._replanner.has_goal else OK, f"no plan: {reason}")


def main() -> int:
    return run(PlannerNode)

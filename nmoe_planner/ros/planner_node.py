"""The planner node: states, sensors and goals in, certified trajectories out."""

from math import dist, inf
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from visualization_msgs.msg import MarkerArray

from nmoe_msgs import msg
from nmoe_msgs.action import GoTo
from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis
from nmoe_planner.control.observer import reckoner
from nmoe_planner.planning.driver import Driver
from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.planning.reckoning import DeadReckoning
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.planning.situation import Progress
from nmoe_planner.ros import conversions
from nmoe_planner.ros.actions import Dialect, FollowPathDialect, GoToDialect, Outcome, Ticket, serve
from nmoe_planner.ros.loading import load_planner
from nmoe_planner.ros.locator import Locator
from nmoe_planner.ros.managed_node import ManagedNode, Pace
from nmoe_planner.ros.markers import Scene, draw_path
from nmoe_planner.ros.mission import Mission
from nmoe_planner.ros.problem_node import ERROR, OK, RELIABLE, STREAM, WARN, run
from nmoe_planner.ros.readings import interface
from nmoe_planner.ros.senses import Senses
from nmoe_planner.ros.settings import PlannerSettings

DRAWING_PERIOD = 0.095  # seconds between markers


class PlannerNode(ManagedNode[PlannerSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("planner", PlannerSettings, **options)
        self._drives = self.formulation.homing is not None
        self._flown = bool(self.settings.odom_topic) and self.formulation.dimension == 3
        # A driver's stop must reach the controller while that still takes plans.
        self._patience = self.settings.state_timeout / (2 if self._drives else 1)

    def prepare(self) -> None:
        self.get_logger().info(f"loading {self.problem.name}; the first time, its C code is compiled")
        dialects: list[Dialect] = [GoToDialect(), *([FollowPathDialect()] if self.settings.nav2 else [])]
        self._planner = load_planner(self.problem, self.settings, self.given_parameters)
        self._reckoning = (DeadReckoning if self._flown else reckoner)(self.formulation, self.nominal_parameters)
        self._chassis = Chassis(self.formulation, self.nominal_parameters) if self.formulation.position else None
        self._scene = Scene(self.formulation)
        self._trajectories = self.create_publisher(msg.Trajectory, "trajectory", RELIABLE)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._paths = self.create_publisher(Path, "path", 1)
        self._servers = [serve(self, dialect, self._on_ticket) for dialect in dialects]
        if self.settings.nav2:  # its behaviour tree does not load without this service of the controller server's
            kind = interface("nav2_msgs/srv/ClearEntireCostmap")
            self.create_service(kind, "local_costmap/clear_entirely_local_costmap", self._on_clear)

    def connect(self) -> None:
        settings = self.settings
        horizon = (
            Horizon(settings.horizon, settings.horizon_period, settings.horizon_margin) if settings.horizon else None
        )
        deadline = settings.deadline or (1 / settings.rate if self._drives else 0.5)
        self._replanner = Replanner(self._planner, self.now, deadline, horizon, settings.optimal)
        self._replanner.parameters = dict(self.given_parameters)
        self._reckoning.reset()
        self._searched = self._drawn = -inf  # when the last search ended; no state is heard during one
        self._fault = ""
        self._pace = Pace(self, settings.rate, self._cycle)
        self._controls = self.collect(msg.Control, "control", self._on_control, STREAM)
        self._locator = Locator(self, self._observe, self._expected, places=True)
        self._senses = Senses(self, self._locator.frames, self._pace.hurry if self._drives else self._cycle)
        driver = self._planner if isinstance(self._planner, Driver) else None
        self._mission = Mission(self._replanner, driver, self._locator.frames, self._chassis, settings)
        self.listen(msg.Goal, "goal", self._on_goal, RELIABLE)
        if not settings.nav2:
            self.listen(PoseStamped, "goal_pose", self._on_goal_pose, RELIABLE, any_frame=True)

    def halt(self) -> None:
        now = self.now()
        self._mission.abandon("the planner is no longer active", now)
        self._cycle(now)

    def rewind(self, before: float, now: float) -> None:
        if self.active:
            self._searched = self._drawn = -inf
            self._reckoning.reset()
            self._locator.frames.rewind()
            self._senses.rewind(before, now)
            self._mission.abandon("the clock jumped back", now)
            self._replanner.rewind(before, now)

    def _on_control(self, message: msg.Control, stamp: float, now: float) -> None:
        control = conversions.read_vector("control", message.names, message.values, self.formulation.control_names)
        self._reckoning.apply(min(stamp, now), control)
        plan = self._replanner.plan
        given_up = message.stopping and plan is not None and message.plan_id == plan.id and stamp > plan.start
        if given_up and self._is_fresh(now):
            self._replanner.withdraw("the controller gave the plan up")

    def _on_goal(self, message: msg.Goal, stamp: float, now: float) -> None:
        self._mission.pursue(*conversions.read_goal(message))
        self._cycle(now)

    def _on_goal_pose(self, message: PoseStamped, stamp: float, now: float) -> None:
        self._locator.update()
        self._mission.visit(*GoToDialect().read(GoTo.Goal(pose=message)), now)
        self._cycle(now)

    def _on_ticket(self, ticket: Ticket) -> None:
        if self.active:
            self._locator.update()
            self._mission.accept(ticket, self.now())
        else:
            ticket.close(Outcome.INTERRUPTED, "the planner is no longer active")

    def _on_clear(self, request: Any, response: Any) -> Any:
        if self.active:
            self._senses.surroundings.forget()
        return response

    def _observe(self, stamp: float, state: Array, now: float) -> None:
        self._reckoning.observe(stamp, state, now)
        if not self._drives and self._replanner.is_due(now):  # a long search leaves the next one waiting for a state
            self._cycle(now)

    def _expected(self, time: float) -> Array | None:
        plan = self._replanner.plan
        return plan.trajectory.state(max(time - plan.start, 0)) if plan and time < plan.end else None

    def _cycle(self, now: float) -> None:
        replanner, reckoning = self._replanner, self._reckoning
        self._controls()
        self._locator.update()
        self._look(now)
        fresh = self._is_fresh(now)
        state = self._start(now) if fresh or self._drives else None
        try:
            self._mission.steer(now, state if fresh else None, self.diagnosis[1])
        except ValueError as error:
            self.drop("goal", error, now)
        silence = f"no state has arrived for over {self._patience:g} s"
        if self._drives and not fresh:  # it makes a certified stop from the state that it reckons
            self._fault = silence if state is not None else "no state has arrived yet"
        replanner.pause(self._fault)
        if state is not None and reckoning.arrival >= self._searched and replanner.is_due(now):
            replanner.step(now, state, reckoning.lead, reckoning.authority)
            self._searched = -inf if self._drives else self.now()
            if plan := replanner.plan:
                reckoning.parameters, reckoning.time_zero = plan.parameters, plan.start
        elif not (fresh or self._drives) and self._searched < now - self._patience and replanner.has_goal:
            replanner.withdraw(silence)
        self._publish(self.now())

    def _is_fresh(self, now: float) -> bool:
        return self._reckoning.arrival >= now - self._patience

    def _start(self, now: float) -> Array | None:
        """The state to plan from. A flight controller removes its own error, for which the margin makes room."""
        state, plan = self._reckoning.ahead(now), self._replanner.plan
        if self._flown and plan and state is not None:
            planned, entries = plan.trajectory.state(now - plan.start), self.formulation.position_entries
            return planned if dist(planned[entries], state[entries]) <= self.settings.margin else state
        return state

    def _look(self, now: float) -> None:
        self._senses.update(now)
        surroundings = self._senses.surroundings
        try:
            self._replanner.set_obstacles(surroundings.obstacles(now), now, surroundings.viewpoint())
            self._fault = surroundings.fault(now)
        except ValueError as error:
            self._fault = str(error)

    def _publish(self, now: float) -> None:
        replanner = self._replanner
        plan, reason, header = replanner.plan, self._fault or replanner.reason, self.header(now)
        message = conversions.write_plan(plan, self.formulation) if plan else msg.Trajectory(reason=reason)
        message.header = header
        self._trajectories.publish(message)
        if self._fault:
            self.report(ERROR if self._mission.has_goal else WARN, f"holding the robot: {reason}")
        elif not plan:
            self.report(WARN if self._mission.has_goal else OK, f"no plan: {reason}")
        elif self._drives:
            troubled = replanner.status in (Progress.BLOCKED, Progress.EMERGENCY)
            self.report(WARN if troubled else OK, ": ".join(filter(None, [replanner.status.name.lower(), reason])))
        else:
            self.report(OK, f"plan {plan.id} is certified: {plan.trajectory.duration:.2f} s, cost {plan.cost:.4g}")
        if now >= self._drawn + DRAWING_PERIOD:
            self._drawn, trajectory, parameters = now, plan.trajectory if plan else None, self._reckoning.parameters
            if self._markers.get_subscription_count():
                state, obstacles = self._reckoning.state(now), replanner.obstacles(now)
                self._markers.publish(self._scene.draw(header, state, trajectory, obstacles, parameters))
            if self._chassis and self._paths.get_subscription_count():
                self._paths.publish(draw_path(header, self._chassis, trajectory))


def main() -> int:
    return run(PlannerNode)

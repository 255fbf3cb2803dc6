"""The simulator node: controls in, states out, in place of a robot and its driver."""

from collections import deque
from math import inf
from typing import Any

import numpy as np

from nmoe_msgs import msg
from nmoe_planner.arrays import Array
from nmoe_planner.control import Tracker
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ros import conversions
from nmoe_planner.ros.problem_node import ERROR, NEWEST, OK, RELIABLE, STREAM, ProblemNode, run
from nmoe_planner.ros.settings import SimulatorSettings
from nmoe_planner.simulation import Disturbances, Plant
from nmoe_planner.simulation.drives import seen_from
from nmoe_planner.simulation.fields import draw_field, in_sight
from nmoe_planner.simulation.plant import UNDISTURBED
from nmoe_planner.simulation.scenario import load_scenario

OBSTACLE_RATE = 10.0  # Hz
NARRATION_RATE = 1.0  # Hz at which the state is logged while it changes


class SimulatorNode(ProblemNode[SimulatorSettings]):
    """The robot is pinned at its start until the first control arrives, so a drone does not fall meanwhile."""

    def __init__(self, **options: Any) -> None:
        super().__init__("simulator", SimulatorSettings, **options)
        settings, formulation = self.settings, self.formulation
        (drawn,) = draw_requests(self.problem, 1, np.random.default_rng(settings.seed))
        if settings.discs:
            if settings.start is not None:
                raise ValueError("a field of discs has its own start: give discs or start, and not both")
            drawn |= draw_field(self.problem, settings.discs, np.random.default_rng(settings.seed)).request
        if settings.start is not None:  # the drawn obstacles suit only the drawn start
            drawn |= {"start": settings.start, "obstacles": None}
        disturbances, self._sight = Disturbances(settings.noise, settings.delay, settings.gain), inf
        defaults = {each.name: each.default for each in formulation.parameters if each.default is not None}
        if settings.scenario:
            if settings.discs or settings.start is not None:
                raise ValueError("a scenario has its own start and obstacles: give no start or discs with it")
            scenario = load_scenario(settings.scenario, self.problem)
            drawn, defaults, self._sight = scenario.request, defaults | scenario.limits, scenario.options.sight
            disturbances = scenario.disturbances if disturbances == UNDISTURBED else disturbances
        drawn["parameters"] = drawn.get("parameters", {}) | defaults | self.given_parameters
        request = RequestReader(formulation).read(**drawn)
        start, parameters = (request[formulation.request[part]] for part in ("start", "parameters"))
        self._plant = Plant(self.problem, start, parameters, disturbances, settings.seed)
        self._failsafe, self._stopped = Tracker(self.problem, period=1 / settings.rate), inf
        self._command: Array | None = None
        self._commanded = self._simulated = 0.0  # when the last control came, and how far the plant has run
        self._measurements: deque[tuple[float, Array]] = deque()
        self._narrated = ""

        self._states = self.create_publisher(msg.State, "state", RELIABLE)
        self.listen(msg.Control, "control", self._on_control, STREAM)
        self.repeat(settings.rate, self._tick)
        self.repeat(NARRATION_RATE, self._narrate)
        self._began: float | None = None
        self._scene = drawn.get("obstacles")
        if self._scene:
            self._obstacles = self.create_publisher(msg.Obstacles, "obstacles", RELIABLE)
            self.repeat(OBSTACLE_RATE, self._publish_obstacles)
        if settings.send_goal:
            self._goal: msg.Goal | None = conversions.write_goal(request, formulation)
            self._goals, self._planner_ready = self.create_publisher(msg.Goal, "goal", RELIABLE), inf
        self.listen(msg.Trajectory, "trajectory", self._on_trajectory, NEWEST)

    def rewind(self, before: float, now: float) -> None:
        self._commanded = self._simulated = now
        self._began = None if self._began is None else self._began + now - before
        self._stopped = self._planner_ready = inf
        self._measurements.clear()

    def _on_control(self, message: msg.Control, stamp: float, now: float) -> None:
        control = conversions.read_vector("control", message.names, message.values, self.formulation.control_names)
        self._run_until(min(stamp, now))
        if self._began is None:
            self._began = self._simulated = now
        self._command, self._commanded, self._stopped = control, now, inf
        if self.settings.send_goal and not self.settings.await_planner:
            self._offer_goal(message.plan_id, now)

    def _on_trajectory(self, message: msg.Trajectory, stamp: float, now: float) -> None:
        if plan := conversions.read_plan(message, self.formulation):  # time-varying dynamics count from its start
            self._plant.time_zero = self._plant.time + plan.start - self._simulated
        if self.settings.send_goal:
            self._offer_goal(message.id, now)

    def _offer_goal(self, taken: int, now: float) -> None:
        """A heartbeat shows that its node is ready for the goal, unless another's has been `taken` first."""
        if taken:
            self._goal = None
        if self._goal is None or self._command is None or not self._goals.get_subscription_count():
            return
        self._planner_ready = min(self._planner_ready, now)
        if now >= self._planner_ready + self.settings.goal_delay:
            self._publish_obstacles()
            self._goals.publish(self._goal)
            self._goal = None

    def _run_until(self, time: float) -> None:
        if self._command is not None and time > self._simulated:
            # A stall or a leap of the clock counts for no longer than a control may last.
            seconds = min(time - self._simulated, self.settings.control_timeout + 1 / self.settings.rate)
            self._plant.step(self._command, seconds)
        self._simulated = max(self._simulated, time)

    def _tick(self) -> None:
        now, timeout = self.now(), self.settings.control_timeout
        self._run_until(now)
        if not np.isfinite(self._plant.state).all():
            self.report(ERROR, "the simulated state has overflowed; restart the simulator")
            return
        self._measurements.append((now, self._plant.measure()))
        while self._measurements and self._measurements[0][0] <= now - self.settings.latency:
            stamp, state = self._measurements.popleft()
            names = self.formulation.state_names
            self._states.publish(msg.State(header=self.header(stamp), names=names, values=conversions.flat(state)))
        if self._command is None:
            self.report(OK, "pinned at the start until a control arrives")
        elif now > self._commanded + timeout:
            if self._stopped == inf:
                self._failsafe.hold(self._plant.state, self._plant.parameters, self._plant.time - self._plant.time_zero)
                self._stopped = now
            self._command = self._failsafe.control(now - self._stopped, self._plant.state)
            self.report(ERROR, f"stopping by itself: no control has arrived for over {timeout:g} s")
        else:
            self.report(OK, "running")

    def _publish_obstacles(self) -> None:
        if self._scene:
            seen = self._scene
            if self.settings.discs:
                seen = in_sight(seen, self._plant.state[self.formulation.position_entries], self.settings.sight)
            stamp = self._began or self.now()
            if self.settings.scenario:
                here, began, stamp = self._plant.state[self.formulation.position_entries], stamp, self.now()
                seen = seen_from(seen.after(max(stamp - began, 0)), here, self._sight, by_centers=False)
            message = conversions.write_obstacles(seen)
            message.header = self.header(stamp)
            self._obstacles.publish(message)

    def _narrate(self) -> None:
        pairs = zip(self.formulation.state_names, self._plant.state.round(1) + 0.0, strict=True)
        if (text := "  ".join(f"{name} {value:.1f}" for name, value in pairs)) != self._narrated:
            self._narrated = text
            self.get_logger().info(text)


def main() -> int:
    return run(SimulatorNode)

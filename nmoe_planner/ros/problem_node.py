"""What the three nodes share: parameters, the clock, dropping bad messages, and diagnostics."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any, Generic, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from nmoe_planner.arrays import finite_array
from nmoe_planner.catalog import load_problem
from nmoe_planner.ros.conversions import read_time, write_time
from nmoe_planner.ros.parameter_files import unused_keys
from nmoe_planner.ros.settings import Settings

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
REPORT_PERIOD = 1.0  # seconds between repeats of one diagnosis, and between complaints about one topic
CLOCK_JITTER = 0.01  # seconds that the clock may step back without it counting as a jump

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
STREAM = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)

S = TypeVar("S", bound=Settings)


class ProblemNode(Node, Generic[S]):
    """A node for one problem. Its parameters are read once, at start-up."""

    def __init__(self, name: str, settings: type[S]) -> None:
        super().__init__(name)
        self.settings = self._read_settings(settings)
        self.problem = load_problem(self.settings.problem)
        self.formulation = self.problem.formulation
        self.given_parameters: dict[str, float] = {}
        for each in self.formulation.parameter_names:
            value = self._declare(f"parameters.{each}", None, f"The value of the problem's parameter {each}")
            if value is not None:
                if finite_array(f"parameters.{each}", value).shape:
                    raise ValueError(f"parameters.{each} must be one number, not {value}")
                self.given_parameters[each] = float(value)
        # Enough to brake and to draw by, until a plan brings its own.
        self.nominal_parameters = {
            each.name: sum(each.start or ()) / 2 if each.default is None else each.default
            for each in self.formulation.parameters
        } | self.given_parameters
        self._diagnostics = self.create_publisher(DiagnosticArray, "diagnostics", RELIABLE)
        self._latest = self._reported = -inf
        self._diagnosis: tuple[bytes, str] | None = None
        self._dropped, self._complaint = 0, ""
        self._complained: dict[str, float] = {}

    def now(self) -> float:
        """The time in seconds. If it has jumped back, `rewind` is called first."""
        before, self._latest = self._latest, self.get_clock().now().nanoseconds / 1e9
        if self._latest < before - CLOCK_JITTER:
            self.get_logger().warning(f"the clock jumped back by {before - self._latest:.3g} s")
            self._reported, self._complained = -inf, {}
            self.rewind(before, self._latest)
        return self._latest

    def rewind(self, before: float, now: float) -> None:
        """Drop what belongs to the time before the clock jumped back."""
        raise NotImplementedError

    def header(self, time: float) -> Header:
        return Header(stamp=write_time(time), frame_id=self.settings.frame_id)

    def repeat(self, rate: float, callback: Callable[[], None]) -> None:
        # A timer on the system's clock would stall for as long as that clock had been set back.
        clock = None if self.get_parameter("use_sim_time").value else Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / rate, callback, clock=clock)

    def listen(self, kind: type, topic: str, callback: Callable[[Any, float, float], None], qos: QoSProfile) -> None:
        """Call back with each message, its stamp and the time. A message that raises ValueError is dropped."""

        def receive(message: Any) -> None:
            now, frame = self.now(), message.header.frame_id
            try:
                if frame not in ("", self.settings.frame_id):
                    raise ValueError(f"its frame is {frame!r:.80}, but frame_id is {self.settings.frame_id!r}")
                callback(message, read_time(message.header.stamp) or now, now)
            except ValueError as error:
                self._drop(topic, error, now)

        self.create_subscription(kind, topic, receive, qos)

    def report(self, level: bytes, text: str) -> None:
        """Publish the node's condition: at once and with a line in the log if it is news, else now and then."""
        news = (level, text) != self._diagnosis
        if news and level == OK:
            self.get_logger().info(text)
        elif news:
            self.get_logger().warning(text)
        if news or self._latest >= self._reported + REPORT_PERIOD:
            self._diagnosis, self._reported = (level, text), self._latest
            details = {"dropped messages": str(self._dropped), "last dropped": self._complaint}
            status = DiagnosticStatus(level=level, name=self.get_name(), message=text, hardware_id=self.problem.name)
            status.values = [KeyValue(key=key, value=value) for key, value in details.items()]
            self._diagnostics.publish(DiagnosticArray(header=self.header(self._latest), status=[status]))

    def _drop(self, topic: str, error: ValueError, now: float) -> None:
        self._dropped, self._complaint = self._dropped + 1, f"{topic}: {error}"
        if topic.startswith("goal") or now >= self._complained.get(topic, -inf) + REPORT_PERIOD:
            self._complained[topic], self._reported = now, -inf
            self.get_logger().error(f"dropped a message on {self._complaint}")

    def _declare(self, name: str, default: Any, description: str) -> Any:
        # Dynamic typing lets an integer stand for a float, and a parameter stay unset.
        descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        return self.declare_parameter(name, default, descriptor).value

    def _read_settings(self, settings: type[S]) -> S:
        values = {
            name: self._declare(name, None if field.is_required() else field.default, field.description or "")
            for name, field in settings.model_fields.items()
        }
        try:
            return settings(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            faults = (f"parameter {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ValueError("; ".join(faults)) from None


def run(make: Callable[[], Node]) -> int:
    """Spin a node until it is interrupted. A mistake in its parameters ends it with one line that says so."""
    try:
        rclpy.init()
    except RuntimeError as error:  # a parameter file that ROS cannot read
        print(f"nmoe_planner: {error}", file=sys.stderr)
        return 1
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        try:
            node = make()
            if unused := unused_keys(node._parameter_overrides, node.get_parameters_by_prefix("")):
                node.get_logger().warning(f"these are no parameters of this node, and do nothing: {', '.join(unused)}")
        except (ValueError, OSError) as error:
            get_logger("nmoe_planner").fatal(str(error))
            return 1
        try:
            rclpy.spin(node)
        except Exception:
            if rclpy.ok():  # a signal shuts the context down at once, under whichever callback is publishing
                raise
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C comes twice: from the terminal, and from launch
    return 0

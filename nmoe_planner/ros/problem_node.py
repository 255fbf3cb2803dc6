"""What all nodes share: parameters, the clock, dropping bad messages, and diagnostics."""

import re
import signal
import sys
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, Generic

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer
from std_msgs.msg import Header

from nmoe_planner.catalog import load_problem
from nmoe_planner.ros.conversions import read_time, write_time
from nmoe_planner.ros.parameter_files import unused_keys
from nmoe_planner.ros.parameters import S, read_problem_parameters, read_settings

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
REPORT_PERIOD = 1.0  # seconds between repeats of one diagnosis, and between complaints about one topic
CLOCK_JITTER = 0.01  # seconds that the clock may step back without it counting as a jump
INTERRUPT_PERIOD = 1.0  # seconds within which a node that has nothing to do notices an interrupt
STOPPING = signal.SIGINT, signal.SIGTERM
FIGURES = re.compile(r"-?\d+\.\d+(e[-+]\d+)?")

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
STREAM = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Callback = Callable[[Any, float, float], None]  # takes a message, its stamp and the time


class Asleep(MutuallyExclusiveCallbackGroup):
    """Keeps its subscriptions from waking the executor, which costs rclpy more than reading a message does."""

    def can_execute(self, entity: Any) -> bool:
        return False


class ProblemNode(Node, Generic[S]):
    """A node for one problem. Its parameters are read once, at start-up. `options` are those of rclpy's Node."""

    def __init__(self, name: str, settings: type[S], **options: Any) -> None:
        super().__init__(name, **options)
        self.settings = read_settings(self, settings)
        self.problem = load_problem(self.settings.problem)
        self.formulation = self.problem.formulation
        self.given_parameters = read_problem_parameters(self, self.formulation)
        if unused := unused_keys(self._parameter_overrides, self.get_parameters_by_prefix("")):
            self.get_logger().warning(f"these are no parameters of this node, and do nothing: {', '.join(unused)}")
        # Enough to brake and to draw by, until a plan brings its own.
        self.nominal_parameters = {
            each.name: sum(each.start or ()) / 2 if each.default is None else each.default
            for each in self.formulation.parameters
        } | self.given_parameters
        self.diagnosis: tuple[bytes, str] = OK, ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "diagnostics", RELIABLE)
        self._latest = self._reported = -inf
        self._dropped, self._complaint = 0, ""
        self._complained: dict[str, float] = {}
        self._undo: list[Callable[[], Any]] = []

    def begin(self) -> None:
        """Start work, once the node has an executor."""

    def end(self) -> None:
        """Leave the robot safe, just before the process ends."""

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

    def header(self, time: float, frame: str = "") -> Header:
        return Header(stamp=write_time(time), frame_id=frame or self.settings.frame_id)

    def repeat(self, rate: float, callback: Callable[[], None]) -> Timer:
        # A timer on the system's clock would stall for as long as that clock had been set back.
        clock = None if self.get_parameter("use_sim_time").value else Clock(clock_type=ClockType.STEADY_TIME)
        timer = self.create_timer(1 / rate, callback, clock=clock)
        self._undo.append(partial(self.destroy_timer, timer))
        return timer

    def listen(self, kind: type, topic: str, callback: Callback, qos: QoSProfile, any_frame: bool = False) -> None:
        """Call back with each message as it arrives. One that raises a ValueError is dropped."""
        subscription = self.create_subscription(kind, topic, partial(self.deliver, topic, callback, any_frame), qos)
        self._undo.append(partial(self.destroy_subscription, subscription))

    def collect(
        self, kind: type, topic: str, callback: Callback, qos: QoSProfile, any_frame: bool = False
    ) -> Callable[[], None]:
        """The same, but messages wait until the function that is returned is called."""
        subscription = self.create_subscription(kind, topic, lambda _: None, qos, callback_group=Asleep())
        self._undo.append(partial(self.destroy_subscription, subscription))

        def drain() -> None:
            for _ in range(qos.depth):
                with subscription.handle:
                    taken = subscription.handle.take_message(kind, False)
                if taken is None:
                    return
                self.deliver(topic, callback, any_frame, taken[0])

        return drain

    def deliver(self, topic: str, callback: Callback, any_frame: bool, message: Any) -> None:
        now, header = self.now(), getattr(message, "header", None)
        try:
            if header and not any_frame and header.frame_id not in ("", self.settings.frame_id):
                raise ValueError(f"its frame is {header.frame_id!r:.80}, but frame_id is {self.settings.frame_id!r}")
            callback(message, (header and read_time(header.stamp)) or now, now)
        except ValueError as error:
            self.drop(topic, error, now)

    def drop(self, topic: str, error: ValueError, now: float) -> None:
        self._dropped, self._complaint = self._dropped + 1, f"{topic}: {error}"
        if topic.startswith("goal") or now >= self._complained.get(topic, -inf) + REPORT_PERIOD:
            self._complained[topic], self._reported = now, -inf
            self.get_logger().error(f"dropped a message on {self._complaint}")

    def disconnect(self) -> None:
        """End every subscription and timer."""
        while self._undo:
            self._undo.pop()()

    def report(self, level: bytes, text: str) -> None:
        """Publish the node's condition: at once and with a line in the log if more than a figure is new, else now and
        then."""
        before, self.diagnosis = self.diagnosis, (level, text)
        news = before != self.diagnosis and (level, FIGURES.sub("", text)) != (before[0], FIGURES.sub("", before[1]))
        if news and level == OK:
            self.get_logger().info(text)
        elif news:
            self.get_logger().warning(text)
        if news or self._latest >= self._reported + REPORT_PERIOD:
            self._reported = self._latest
            details = {"dropped messages": str(self._dropped), "last dropped": self._complaint}
            status = DiagnosticStatus(level=level, name=self.get_name(), message=text, hardware_id=self.problem.name)
            status.values = [KeyValue(key=key, value=value) for key, value in details.items()]
            self._diagnostics.publish(DiagnosticArray(header=self.header(max(self._latest, 0)), status=[status]))


def run(make: Callable[[], ProblemNode]) -> int:
    """Spin a node until it is interrupted. A mistake in its parameters ends it with one line that says so."""
    try:
        # rclpy's own handlers shut the context down at once, and a last command to stop could not be sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a parameter file that ROS cannot read
        print(f"nmoe_planner: {error}", file=sys.stderr)
        return 1
    executor, starting, interrupted = SingleThreadedExecutor(), True, False

    def interrupt(*_: Any) -> None:
        nonlocal interrupted
        first, interrupted = not interrupted, True  # Ctrl-C comes twice: from the terminal, and from launch
        if first and starting:  # this ends a compilation, unless CasADi swallows it or makes another error of it
            raise KeyboardInterrupt

    try:
        for each in STOPPING:
            signal.signal(each, interrupt)
        executor.add_node(node := make())
        node.begin()
        starting = False
        node.create_timer(INTERRUPT_PERIOD, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))
        try:
            while not interrupted:
                executor.spin_once()
        finally:
            node.end()
    except BaseException as error:
        if not starting or not (interrupted or isinstance(error, ValueError | OSError)):
            raise
        if not interrupted:
            get_logger("nmoe_planner").fatal(str(error))
            return 1
    finally:
        for each in STOPPING:  # as Python exits it drops our handler, and a late signal would kill it
            signal.signal(each, signal.SIG_IGN)
    rclpy.try_shutdown()
    return 0

"""A launch file's nodes in one process, on a simulated clock that moves only when all of them have caught up.

They talk through real topics, but the outcome does not depend on how busy the machine is. For tests and benchmarks.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from nmoe_planner.ros.conversions import write_time
from nmoe_planner.ros.graph import Process
from nmoe_planner.ros.problem_node import ProblemNode

EPOCH = 1000  # seconds on the clock at the start


class Lockstep:
    """`probe` is a node for the caller's own topics. Discovery follows the environment's ROS settings."""

    def __init__(self, namespace: str, tick: float) -> None:
        self._context, self._tick, self._ticks = rclpy.Context(), tick, round(EPOCH / tick)
        rclpy.init(args=[], context=self._context)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.probe = rclpy.create_node("probe", namespace=namespace, context=self._context)
        self.executor.add_node(self.probe)
        self._clock = self.probe.create_publisher(Clock, "/clock", 1)
        self.nodes: dict[str, Any] = {}

    @property
    def time(self) -> float:
        return self._ticks * self._tick

    def start(self, graph: Iterable[Process]) -> None:
        for process in graph:
            files = [word for item in process.parameters if isinstance(item, str) for word in ("--params-file", item)]
            values = {
                name: value for item in process.parameters if isinstance(item, dict) for name, value in item.items()
            }
            kind = getattr(import_module(f"nmoe_planner.ros.{process.name}_node"), f"{process.name.title()}Node")
            node: ProblemNode = kind(
                context=self._context,
                namespace=self.probe.get_namespace(),
                cli_args=["--ros-args", *files],
                parameter_overrides=[
                    Parameter(name, value=value) for name, value in (values | {"use_sim_time": True}).items()
                ],
            )
            self.nodes[process.name] = node
            self.executor.add_node(node)
            self.shift(0)
            node.begin()

    def kill(self, name: str) -> None:
        """Remove a node, which gets no last word."""
        node = self.nodes.pop(name)
        self.executor.remove_node(node)
        node.destroy_node()

    def settle(self) -> None:
        """Run callbacks until none is ready. Within a process, a message has arrived by the time it is published."""
        while self._run_ready():
            pass

    def _run_ready(self) -> bool:
        worked = False
        with suppress(TimeoutException):  # which ends each round, whether or not it has found work
            while True:
                task, *_ = self.executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                if error := task.exception():
                    raise error
                worked = worked or task.done()  # an action's task is offered again for as long as it waits
        return worked

    def shift(self, seconds: float) -> None:
        """Move the clock at once, forward or back."""
        self._ticks += round(seconds / self._tick)
        self._clock.publish(Clock(clock=write_time(round(self.time, 9))))
        self.settle()

    def until(self, condition: Callable[[], Any], seconds: float) -> bool:
        """Let time pass until the condition holds, and say whether it did within `seconds`."""
        for _ in range(round(seconds / self._tick)):
            self.shift(self._tick)
            if condition():
                return True
        return False

    def close(self) -> None:
        self.executor.shutdown()
        for node in (*self.nodes.values(), self.probe):
            node.destroy_node()
        self._context.try_shutdown()

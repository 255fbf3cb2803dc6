"""What the bridges to other people's simulators share: they look like a robot's own drivers."""

from importlib import import_module
from types import ModuleType
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped

from nmoe_planner.ros.parameters import S
from nmoe_planner.ros.problem_node import ERROR, OK, RELIABLE, ProblemNode


def simulator(module: str, package: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(f"this simulator is not installed ({error}): pip install {package}") from None


class BridgeNode(ProblemNode[S]):
    """`touched` and `arrived` are the simulator's own verdicts."""

    def __init__(self, name: str, settings: type[S], **options: Any) -> None:
        super().__init__(name, settings, **options)
        self.touched = self.arrived = False
        self._goal: PoseStamped | None = None

    def offer(self, goal: PoseStamped) -> None:
        """Send this goal once, when a planner has spoken."""
        self._goal, self._goals = goal, self.create_publisher(PoseStamped, "goal_pose", RELIABLE)
        self.listen(DiagnosticArray, "diagnostics", self._on_diagnostics, RELIABLE, any_frame=True)

    def judge(self, touched: bool, arrived: bool) -> None:
        self.touched, self.arrived = self.touched or touched, arrived
        if self.touched:
            self.report(ERROR, "the robot has touched an obstacle")
        else:
            self.report(OK, "the robot is at its goal" if arrived else "running")

    def _on_diagnostics(self, message: DiagnosticArray, stamp: float, now: float) -> None:
        if (
            self._goal
            and self._goals.get_subscription_count()
            and any(each.name == "planner" for each in message.status)
        ):
            self._goals.publish(self._goal)
            self._goal = None

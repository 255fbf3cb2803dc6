"""The action servers: our own go_to, and Nav2's follow_path."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_msgs.msg import Header

from nmoe_msgs.action import GoTo
from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ros import readings
from nmoe_planner.ros.managed_node import ManagedNode
from nmoe_planner.world.errands import MAX_POSES

RESULT_LIFETIME = 10  # seconds; Nav2 sends a new path each second, and rclpy keeps each until its result expires


class Outcome(Enum):
    ARRIVED = auto()
    REPLACED = auto()
    CANCELLED = auto()
    MALFORMED = auto()
    UNPLACED = auto()
    STUCK = auto()
    INTERRUPTED = auto()


class Dialect(Protocol):
    """How one action's messages are read and written."""

    kind: Any
    name: str

    def read(self, goal: Any) -> tuple[Header, Array, Array | None]:
        """The frame, the path (k, 3), and the final orientation as a placement if it matters."""

    def feedback(self, distance: float, speed: float, status: str) -> Any: ...

    def result(self, outcome: Outcome, text: str) -> Any: ...


class GoToDialect:
    kind, name = GoTo, "go_to"

    def read(self, goal: GoTo.Goal) -> tuple[Header, Array, Array | None]:
        pose = goal.pose.pose
        position = finite_array("position", [readings.read_xyz(pose.position)])
        return goal.pose.header, position, None if goal.any_heading else readings.read_pose("pose", pose)

    def feedback(self, distance: float, speed: float, status: str) -> GoTo.Feedback:
        return GoTo.Feedback(distance=distance, speed=speed, status=status)

    def result(self, outcome: Outcome, text: str) -> GoTo.Result:
        return GoTo.Result(message=text)


class FollowPathDialect:
    name = "follow_path"

    def __init__(self) -> None:
        self.kind = readings.interface("nav2_msgs/action/FollowPath")
        codes = self.kind.Result
        # Nav2's behaviour tree decides by the code whether to try a recovery.
        self._codes = {
            Outcome.MALFORMED: codes.INVALID_PATH,
            Outcome.UNPLACED: codes.TF_ERROR,
            Outcome.STUCK: codes.FAILED_TO_MAKE_PROGRESS,
            Outcome.INTERRUPTED: codes.UNKNOWN,
        }

    def read(self, goal: Any) -> tuple[Header, Array, Array | None]:
        poses, goal.path.poses = goal.path.poses, []
        if not 1 <= len(poses) <= MAX_POSES:
            raise ValueError(f"the path has {len(poses):,} poses, but needs 1 to {MAX_POSES:,}")
        points = np.array([readings.read_xyz(each.pose.position) for each in poses])
        if not np.isfinite(points).all():
            raise ValueError("the path holds NaN or infinity")
        return goal.path.header, points, readings.read_pose("the last pose", poses[-1].pose)

    def feedback(self, distance: float, speed: float, status: str) -> Any:
        message = self.kind.Feedback()
        if hasattr(message, "speed"):  # after Kilted, the fields are others
            message.distance_to_goal, message.speed = distance, speed
        return message

    def result(self, outcome: Outcome, text: str) -> Any:
        return self.kind.Result(error_code=self._codes.get(outcome, 0), error_msg=text * (outcome in self._codes))


@dataclass
class Ticket:
    """An accepted goal, whose client waits until it is closed."""

    handle: ServerGoalHandle
    dialect: Dialect
    closed: Future

    def close(self, outcome: Outcome, text: str) -> None:
        if outcome is Outcome.ARRIVED:
            self.handle.succeed()
        elif self.handle.is_cancel_requested:
            self.handle.canceled()
        else:
            self.handle.abort()
        self.closed.set_result(self.dialect.result(outcome, text))


def serve(node: ManagedNode, dialect: Dialect, take: Callable[[Ticket], None]) -> ActionServer:
    """Hand each goal to `take`. A node that is not active rejects them."""

    async def execute(handle: ServerGoalHandle) -> Any:
        ticket = Ticket(handle, dialect, Future(executor=node.executor))
        take(ticket)
        return await ticket.closed

    return ActionServer(
        node,
        dialect.kind,
        dialect.name,
        execute,
        goal_callback=lambda _: GoalResponse.ACCEPT if node.active else GoalResponse.REJECT,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
        result_timeout=RESULT_LIFETIME,
    )

"""Commands in the messages that bases and flight controllers take."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Twist, TwistStamped, Vector3

from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis, Kinematics, ahead_and_left
from nmoe_planner.control.commands import Hover, Nose, Throttle
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.ros.conversions import write_xyz
from nmoe_planner.ros.locator import Locator
from nmoe_planner.ros.managed_node import ManagedNode
from nmoe_planner.ros.problem_node import RELIABLE
from nmoe_planner.ros.readings import interface
from nmoe_planner.ros.settings import ControllerSettings
from nmoe_planner.world.transforms import STALE, heading

LONGEST_STOP = 5.0  # seconds of braking after which a base is simply told to stand
# Each command's message, its usual topic, and how many coordinates the robot's position must have.
COMMANDS = {
    "twist": ("geometry_msgs/msg/Twist", "cmd_vel", 2),
    "twist_stamped": ("geometry_msgs/msg/TwistStamped", "cmd_vel", 2),
    "ackermann": ("ackermann_msgs/msg/AckermannDriveStamped", "drive", 2),
    "position_target": ("mavros_msgs/msg/PositionTarget", "mavros/setpoint_raw/local", 3),
}


class Output:
    def __init__(self, node: ManagedNode[ControllerSettings]) -> None:
        settings, formulation = node.settings, node.formulation
        name, topic, dimension = COMMANDS[settings.command]
        if (
            formulation.homing is None
            or formulation.dimension != dimension
            or (dimension == 2) > bool(formulation.heading)
        ):
            raise ValueError(f"command {settings.command} does not suit {formulation.name}")
        self.node, self.kind, self.chassis = node, interface(name), Chassis(formulation, node.nominal_parameters)
        self.publisher = node.create_publisher(self.kind, settings.command_topic or topic, RELIABLE)


class Wheels(Output):
    """Speeds for a base on the ground. Between drives it sends one stop and then nothing."""

    def __init__(self, node: ManagedNode[ControllerSettings]) -> None:
        super().__init__(node)
        settings, names = node.settings, node.formulation.state_names
        if settings.command == "ackermann" and settings.steering not in names:
            raise ValueError(f"steering is {settings.steering!r}, but the states are {', '.join(names)}")
        self._throttle = Throttle(self.chassis, 1 / settings.rate)
        self._stopped, self._driven, self._speed = False, -inf, 0.0

    def send(self, now: float, supervisor: Supervisor, control: Array, locator: Locator) -> bool:
        """Say whether the control is acted on."""
        state = supervisor.reckoning.state(now)
        if driving := supervisor.is_under_way(now):
            self._stopped, self._driven = False, now
        if self._stopped or state is None:
            return False
        self.chassis.parameters = supervisor.reckoning.parameters
        command = self._throttle.push(now, state, control)
        motion = self.chassis.kinematics(command)
        (ahead, left), before = ahead_and_left(motion.velocity, motion.yaw), self._speed
        if not driving and (motion.is_still or ahead * before < 0 or not 0 <= now - self._driven < LONGEST_STOP):
            self.stop(now, locator)
            return False
        message, self._speed = self._message(now, locator), ahead
        if self.node.settings.command == "ackermann":
            steering = self.node.formulation.state_names.index(self.node.settings.steering)
            message.drive.speed, message.drive.steering_angle = ahead, float(command[steering])
        else:
            twist = message.twist if self.kind is TwistStamped else message
            twist.linear.x, twist.linear.y, twist.angular.z = ahead, round(left, 9), motion.turn_rate
        self.publisher.publish(message)
        return True

    def stop(self, now: float, locator: Locator) -> None:
        if not self._stopped:
            self._stopped = True
            self._throttle.release()
            self.publisher.publish(self._message(now, locator))

    def expected(self, time: float) -> Array | None:
        return self._throttle.command

    def _message(self, now: float, locator: Locator) -> Any:
        header = self.node.header(now, locator.frames.base or "base_link")
        return Twist() if self.kind is Twist else self.kind(header=header)


class Wings(Output):
    """Setpoints for a flight controller, which closes the loop itself. MAVROS turns them from ENU into NED."""

    def __init__(self, node: ManagedNode[ControllerSettings]) -> None:
        super().__init__(node)
        if not node.settings.odom_topic:
            raise ValueError("command position_target needs the flight controller's odometry: set odom_topic")
        self._nose, self._hover = Nose(node.settings.yaw_rate), Hover(self.chassis)
        self._setpoint: Array | None = None

    def send(self, now: float, supervisor: Supervisor, control: Array, locator: Locator) -> bool:
        if driving := supervisor.is_under_way(now):
            self._setpoint = supervisor.reference(now)
            motion = self.chassis.kinematics(self._setpoint)
            self._hover.leave(now, motion)
        else:
            assert locator.motion
            is_recent = now - locator.frames.newest < STALE
            self._setpoint, motion = None, self._hover.keep(now, locator.motion.pose[:3, 3], is_recent)
        self._publish(now, motion, locator)
        return driving

    def stop(self, now: float, locator: Locator) -> None:
        """The last word: stay where the last setpoint was."""
        if motion := self._hover.last:
            self._publish(now, replace(motion, velocity=np.zeros(3), acceleration=np.zeros(3)), locator)

    def expected(self, time: float) -> Array | None:
        return self._setpoint

    def _publish(self, now: float, motion: Kinematics, locator: Locator) -> None:
        yaw, rate = self._nose.turn(now, motion.velocity, heading(locator.motion.pose) if locator.motion else 0.0)
        message = self.kind(header=self.node.header(now), coordinate_frame=self.kind.FRAME_LOCAL_NED)
        message.position = write_xyz(Point, motion.position)
        message.velocity = write_xyz(Vector3, motion.velocity)
        message.acceleration_or_force = write_xyz(Vector3, motion.acceleration)
        message.yaw, message.yaw_rate = yaw, rate
        self.publisher.publish(message)

"""ir-sim as a robot's drivers: commands in; odometry, scans and the lidar's mount out."""

from array import array
from math import cos, inf, sin, tan
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from nmoe_planner.arrays import finite_array
from nmoe_planner.ros.bridge_node import BridgeNode, simulator
from nmoe_planner.ros.conversions import write_pose, write_xyz
from nmoe_planner.ros.outputs import COMMANDS
from nmoe_planner.ros.problem_node import LATCHED, NEWEST, RELIABLE, run
from nmoe_planner.ros.readings import interface
from nmoe_planner.ros.settings import IrsimSettings

BASE, LIDAR = "base_link", "laser"
FAN = "angle_min", "angle_max", "angle_increment", "time_increment", "scan_time", "range_min", "range_max"


class IrsimNode(BridgeNode[IrsimSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("irsim", IrsimSettings, **options)
        settings = self.settings
        irsim = simulator("irsim", "ir-sim")
        self.world = irsim.make(settings.world, headless=True, seed=settings.seed, log_level="ERROR")
        self.robot = robot = self.world.robot
        if robot.kinematics not in ("diff", "acker") or robot.lidar is None:
            raise ValueError(f"the first robot in {settings.world} must be diff or acker, with a lidar2d")
        if (robot.kinematics == "acker") != (settings.command == "ackermann"):
            raise ValueError(
                f"command {settings.command} does not suit a robot whose kinematics are {robot.kinematics}"
            )
        self._command, self._commanded = np.zeros(2), -inf
        self.odometry = self.create_publisher(Odometry, settings.odom_topic, RELIABLE)
        self.scans = self.create_publisher(LaserScan, "scan", RELIABLE)
        kind = interface(COMMANDS[settings.command][0])
        self.listen(kind, settings.command_topic, self._on_command, NEWEST, any_frame=True)
        self._publish_mount()
        if settings.send_goal and robot.goal is not None:
            x, y, yaw = robot.goal.ravel()[:3]
            self.offer(PoseStamped(pose=write_pose(np.array([x, y]), yaw)))
        self.repeat(1 / self.world.step_time, self._tick)

    def _publish_mount(self) -> None:
        x, y, yaw = self.robot.lidar.get_offset()
        mount = TransformStamped(header=self.header(0, BASE), child_frame_id=LIDAR)
        mount.transform.translation = write_xyz(Vector3, np.array([x, y], float))
        mount.transform.rotation.z, mount.transform.rotation.w = sin(yaw / 2), cos(yaw / 2)
        kind = interface("tf2_msgs/msg/TFMessage")
        self.create_publisher(kind, f"{self.settings.tf_topic}_static", LATCHED).publish(kind(transforms=[mount]))

    def _on_command(self, message: Any, stamp: float, now: float) -> None:
        if drive := getattr(message, "drive", None):
            command = drive.speed, drive.steering_angle
        else:
            twist = getattr(message, "twist", message)
            command = twist.linear.x, twist.angular.z
        self._command, self._commanded = finite_array("the command", command), stamp

    def _tick(self) -> None:
        now, robot = self.now(), self.robot
        self.world.step(self._command * (0 <= now - self._commanded <= self.settings.control_timeout))
        state, (speed, turn) = robot.state.ravel(), robot.velocity.ravel().tolist()
        odometry = Odometry(header=self.header(now), child_frame_id=BASE)
        odometry.pose.pose, twist = write_pose(state[:2], state[2]), odometry.twist.twist
        twist.linear.x = speed
        twist.angular.z = speed * tan(turn) / robot.wheelbase if robot.kinematics == "acker" else turn
        self.odometry.publish(odometry)
        reading = simulator("irsim.msg", "ir-sim").LaserScan.from_sensor(robot.lidar, use_inf=True)
        scan = LaserScan(header=self.header(now, LIDAR), **{name: getattr(reading, name) for name in FAN})
        scan.ranges = array("f", reading.ranges.tobytes())
        self.scans.publish(scan)
        self.judge(robot.collision, robot.arrive)


def main() -> int:
    return run(IrsimNode)

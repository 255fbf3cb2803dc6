"""rotorpy as PX4 behind MAVROS: setpoints in; odometry and a lidar's cloud out."""

from math import inf
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2

from nmoe_planner.arrays import finite_array
from nmoe_planner.ros.bridge_node import BridgeNode, simulator
from nmoe_planner.ros.conversions import write_cloud, write_pose, write_xyz
from nmoe_planner.ros.problem_node import NEWEST, RELIABLE, run
from nmoe_planner.ros.readings import interface, read_xyz
from nmoe_planner.ros.settings import RotorpySettings
from nmoe_planner.simulation.courses import spheres

ODOMETRY_RATE, CLOUD_RATE = 50.0, 10.0  # Hz
BASE = "base_link"
ARRIVAL = 0.3  # metres from the goal


class RotorpyNode(BridgeNode[RotorpySettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("rotorpy", RotorpySettings, **options)
        settings = self.settings
        course = spheres(np.random.default_rng(settings.seed), settings.spheres)
        start, self.goal, self.spheres = course.start, course.goal, course.obstacles
        self.drone = simulator("nmoe_planner.simulation.multirotor", "rotorpy").Quadrotor(settings.mass, start)
        self._stamp = 0.0
        self.clearance = inf  # the least so far, in metres
        self._odometry = self.create_publisher(Odometry, "mavros/local_position/odom", NEWEST)
        self.clouds = self.create_publisher(PointCloud2, "points", RELIABLE)
        self.listen(interface("mavros_msgs/msg/PositionTarget"), "mavros/setpoint_raw/local", self._on_setpoint, NEWEST)
        if settings.send_goal:
            self.offer(PoseStamped(pose=write_pose(self.goal, 0)))
        self.repeat(ODOMETRY_RATE, self._tick)
        self.repeat(CLOUD_RATE, self._publish_cloud)

    def _on_setpoint(self, message: Any, stamp: float, now: float) -> None:
        if message.coordinate_frame != message.FRAME_LOCAL_NED or message.type_mask:
            raise ValueError("only whole setpoints in the local frame are flown")
        vectors = [read_xyz(each) for each in (message.position, message.velocity, message.acceleration_or_force)]
        self.drone.aim(*finite_array("the setpoint", vectors), *finite_array("yaw", [message.yaw, message.yaw_rate]))

    def _tick(self) -> None:
        self._stamp = now = self.now()
        self.drone.fly(1 / ODOMETRY_RATE)
        state, odometry = self.drone.state, Odometry(header=self.header(now), child_frame_id=BASE)
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position = write_xyz(Point, state["x"])
        pose.orientation = Quaternion(**dict(zip("xyzw", state["q"].tolist(), strict=True)))
        twist.linear, twist.angular = write_xyz(Vector3, self.drone.own_velocity), write_xyz(Vector3, state["w"])
        self._odometry.publish(odometry)
        gaps = np.linalg.norm(self.spheres.centers - state["x"], axis=1) - self.spheres.radii - self.settings.radius
        self.clearance = gaps.min(initial=self.clearance)
        self.judge(min(self.clearance, state["x"][2]) < 0, bool(np.linalg.norm(state["x"] - self.goal) < ARRIVAL))

    def _publish_cloud(self) -> None:
        self.clouds.publish(write_cloud(self.header(self._stamp, BASE), self.drone.look(self.spheres)))


def main() -> int:
    return run(RotorpyNode)

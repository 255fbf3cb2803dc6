"""The delay from a scan to the command that it changes, and the two nodes' share of a core, in real time on Linux.

python benchmarks/ros_timing.py 60

The nodes are processes of their own, with config/ros2_control.yaml. This one is the robot: it sends odometry and tf at
50 Hz and a scan of 1,080 beams at 20 Hz, and shuttles through a lane of 150 posts between walls of as many more.
"""

import os
import subprocess
import sys
import time
from array import array
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from ros_simulators import LOOPBACK, ROOT
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from nmoe_msgs import msg
from nmoe_planner.ros.conversions import read_time, write_pose, write_time
from nmoe_planner.simulation.courses import POST, thicket

ANGLES = np.linspace(-0.75 * np.pi, 0.75 * np.pi, 1080)
WARM_UP = 20  # commands


class Robot(Node):
    def __init__(self):
        super().__init__("robot")
        self.posts = thicket(np.random.default_rng(0)).obstacles.centers @ [1, 1j]
        self.place, self.yaw, self.speed, self.turn, self.time, self.goal = 0j, np.pi / 2, 0.0, 0.0, time.time(), 0j
        self.scans, self.cycles, self.plans, self.stamps, self.commands = [], [], set(), {}, {}
        self.clearance, self.driven = np.inf, 0.0
        kinds = {"diff_drive_controller/odom": Odometry, "/tf": TFMessage, "scan": LaserScan, "goal_pose": PoseStamped}
        self.odometry, self.tf, self.scan, self.goals = (self.create_publisher(kinds[name], name, 10) for name in kinds)
        self.create_subscription(TwistStamped, "diff_drive_controller/cmd_vel", self.on_command, 100)
        self.create_subscription(msg.Trajectory, "trajectory", self.on_plan, 100)
        self.create_subscription(msg.Control, "control", self.on_control, 100)
        self.create_timer(0.02, self.send_odometry)
        self.create_timer(0.05, self.send_scan)

    def move(self):
        seconds, self.time = time.time() - self.time, time.time()
        self.place += self.speed * seconds * np.exp(1j * (self.yaw + self.turn * seconds / 2))
        self.yaw, self.driven = self.yaw + self.turn * seconds, self.driven + self.speed * seconds

    def on_command(self, message, info):
        self.move()
        self.speed, self.turn = message.twist.linear.x, message.twist.angular.z
        self.commands[read_time(message.header.stamp)] = info["received_timestamp"] / 1e9

    def on_plan(self, message):
        new, sent = message.id and message.id not in self.plans, read_time(message.header.stamp)
        self.plans.add(message.id)
        self.cycles.append((min(read_time(message.start), sent), message.id) if new else (sent, 0))
        if abs(self.place - self.goal) < 1 and self.goals.get_subscription_count():
            self.goal = 10j - self.goal
            self.goals.publish(PoseStamped(pose=write_pose(np.array([0, self.goal.imag]), 0)))

    def on_control(self, message):
        self.stamps.setdefault(message.plan_id, read_time(message.header.stamp))

    def send_odometry(self):
        self.move()
        header = Header(stamp=write_time(self.time), frame_id="odom")
        message, link = (kind(header=header, child_frame_id="base_link") for kind in (Odometry, TransformStamped))
        message.pose.pose = pose = write_pose(np.array([self.place.real, self.place.imag]), self.yaw)
        message.twist.twist.linear.x, message.twist.twist.angular.z = self.speed, self.turn
        link.transform.translation.x, link.transform.translation.y = pose.position.x, pose.position.y
        link.transform.rotation = pose.orientation
        self.odometry.publish(message)
        self.tf.publish(TFMessage(transforms=[link]))

    def send_scan(self):
        self.move()
        posts = ((self.posts - self.place) * np.exp(-1j * self.yaw)).astype(np.complex64)
        self.clearance = min(self.clearance, np.abs(posts).min() - POST - 0.267)
        seen = np.exp(-1j * ANGLES).astype(np.complex64)[:, None] * posts
        beams, which = np.nonzero((np.abs(seen.imag) < POST) & (seen.real > 0))
        hits, ranges = seen[beams, which], np.full(len(ANGLES), np.inf, np.float32)
        np.minimum.at(ranges, beams, hits.real - np.sqrt(POST**2 - hits.imag**2))
        scan = LaserScan(header=Header(stamp=write_time(self.time), frame_id="base_link"), range_max=10.0)
        scan.angle_min, scan.angle_increment, scan.ranges = (
            ANGLES[0],
            ANGLES[1] - ANGLES[0],
            array("f", ranges.tobytes()),
        )
        self.scans.append(time.time())
        self.scan.publish(scan)

    def delays(self, since):
        """From each scan to the arrival of the first command from the next cycle's plan, or from a later one.

        A scan after which the planner keeps the plan that it has changes no command, and is left out.
        """
        arrivals = {plan: self.commands[stamp] for plan, stamp in self.stamps.items() if stamp in self.commands}
        for sent in (each for each in self.scans if since < each < self.cycles[-10][0]):
            plan = next(plan for began, plan in self.cycles if began >= sent)
            if plan and plan <= max(arrivals):
                yield arrivals[min(each for each in arrivals if each >= plan)] - sent


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main(seconds, *ros_arguments):
    os.environ.update(LOOPBACK, OMP_NUM_THREADS="1")
    arguments = [
        "--ros-args",
        "--params-file",
        ROOT / "config/ros2_control.yaml",
        "--log-level",
        "error",
        *ros_arguments,
    ]
    nodes = [
        subprocess.Popen([Path(sys.executable).with_name(f"nmoe_{name}"), *arguments])
        for name in ("planner", "controller")
    ]
    try:
        rclpy.init(args=[])
        robot, executor = Robot(), rclpy.get_global_executor()
        executor.add_node(robot)
        while len(robot.commands) < WARM_UP and all(node.poll() is None for node in nodes):
            executor.spin_once()
        began, used = time.time(), np.array([cpu_seconds(node) for node in nodes])
        while time.time() < began + float(seconds):
            executor.spin_once()
        shares = (np.array([cpu_seconds(node) for node in nodes]) - used) / (time.time() - began)
    finally:
        for node in nodes:
            node.terminate()
            node.wait()
    delays = 1000 * np.array(list(robot.delays(began)))
    median, high = np.percentile(delays, [50, 99])
    print(f"from {len(delays)} scans to their commands: median {median:.1f} ms, 99th percentile {high:.1f} ms")
    print(f"share of one core: planner {shares[0]:.1%}, controller {shares[1]:.1%}, together {shares.sum():.1%}")
    print(
        f"drove {robot.driven:.0f} m, at least {robot.clearance:.3f} m from every post; load {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:] or ["60"])

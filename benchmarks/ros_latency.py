"""From a goal message to the trajectory message, beside a bare node that answers with a ready one of the same size.

python benchmarks/ros_latency.py pendulum vehicle drone1

Both run in their own processes, on loopback, and are asked in turn. Times are on the wall, so use an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy

import nmoe_planner as nmoe
from nmoe_msgs import msg
from nmoe_planner.evaluation.timing import time_calls
from nmoe_planner.ocp.requests import draw_requests

REQUESTS, SEED = 100, 103
PATIENCE = 30  # seconds; the planner has been compiled by then
PAUSE = 0.005  # seconds in which a node finishes what it was doing


def echo():
    """Answers each goal with the first trajectory that it was sent."""
    rclpy.init()
    node, ready = rclpy.create_node("echo"), []
    publisher = node.create_publisher(msg.Trajectory, "echo/trajectory", 10)
    node.create_subscription(msg.Trajectory, "echo/ready", ready.append, 10)
    node.create_subscription(msg.Goal, "echo/goal", lambda _: ready and publisher.publish(ready[0]), 10)
    rclpy.spin(node)


class Probe:
    def __init__(self, children):
        self.node, self.children, self.heard = rclpy.create_node("probe"), children, []
        kinds = {"goal": msg.Goal, "state": msg.State, "echo/goal": msg.Goal, "echo/ready": msg.Trajectory}
        self.publishers = {topic: self.node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
        for topic in ("trajectory", "echo/trajectory"):
            self.node.create_subscription(
                msg.Trajectory,
                topic,
                lambda message, at=topic: self.heard.append((at, time.perf_counter(), message)),
                10,
            )
        self.executor = rclpy.executors.SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.wait(lambda: self.heard and all(each.get_subscription_count() for each in self.publishers.values()))
        self.rest(1.0)

    def wait(self, condition):
        end = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > end or any(child.poll() is not None for child in self.children):
                raise SystemExit("a node has died, or does not answer")
            self.executor.spin_once(timeout_sec=PAUSE)
        return result

    def rest(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def ask(self, lead, is_answer):
        self.rest(PAUSE)
        self.heard.clear()
        goal, began = msg.Goal(), time.perf_counter()
        self.publishers[f"{lead}goal"].publish(goal)
        answers = lambda: [each for each in self.heard if each[0] == f"{lead}trajectory" and is_answer(each[2])]  # noqa: E731
        _, arrived, message = self.wait(answers)[0]
        return arrived - began, message


def measure(name):
    planner = nmoe.Planner.load(name)
    requests = [
        {"start": each["start"]} for each in draw_requests(planner.problem, REQUESTS, np.random.default_rng(SEED))
    ]
    node = [Path(sys.executable).with_name("nmoe_planner"), "--ros-args", "-p", f"problem:={name}"]
    children = [
        subprocess.Popen(each, stderr=subprocess.DEVNULL) for each in (node, [sys.executable, __file__, "--echo"])
    ]
    try:
        probe, seconds = Probe(children), []
        for request in requests:
            for _ in range(3):  # the node plans only from a state that is newer than its last search
                probe.publishers["state"].publish(msg.State(values=request["start"]))
                probe.rest(PAUSE)
            last = max([0, *(message.id for _, _, message in probe.heard)])
            planned, message = probe.ask("", lambda message, last=last: message.id > last)
            if not seconds:
                probe.publishers["echo/ready"].publish(message)
                probe.rest(0.2)
            seconds.append((planned, probe.ask("echo/", lambda _: True)[0]))
            probe.heard.append(("trajectory", 0, message))
        probe.node.destroy_node()
    finally:
        for child in children:
            child.kill()
            child.wait()
    (whole, bare), plan = 1e6 * np.median(seconds, axis=0), 1e6 * np.median(time_calls(planner.plan, requests))
    print(f"{name}: median {whole:.0f} µs; bare round trip {bare:.0f} µs; plan {plan:.0f} µs", end="; ")
    print(f"less the plan, {(whole - plan) / bare:.1f} round trips; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs:
        os.environ.pop("ROS_DISCOVERY_SERVER", None)
        os.environ |= {
            "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).resolve().parents[1] / "test/ros/loopback.xml"),
            "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        }
        if sys.argv[1:] == ["--echo"]:
            echo()
        os.environ |= {"ROS_DOMAIN_ID": "101", "ROS_LOG_DIR": logs}  # the tests keep to lower domains
        rclpy.init()
        for problem in sys.argv[1:]:
            measure(problem)

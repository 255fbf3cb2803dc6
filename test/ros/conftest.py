"""Real nodes on loopback, and a probe that talks to them: `graph` starts processes, and `rig` keeps to this one."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from math import cos, sin
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, Twist, Vector3
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from nmoe_msgs import msg
from nmoe_planner.ros.conversions import read_time, write_pose, write_time
from nmoe_planner.ros.graph import processes
from nmoe_planner.ros.lockstep import Lockstep
from nmoe_planner.ros.problem_node import LATCHED

CONFIG = Path(__file__).parents[2] / "config"
PATIENCE = 300  # seconds; a cold compilation on a busy machine fits
TICK = 10_000_000  # nanoseconds: the controller's period
TOPICS = {"state": msg.State, "control": msg.Control, "trajectory": msg.Trajectory, "obstacles": msg.Obstacles}
# For each node, a topic that it publishes steadily, and the seconds by which that may trail a stepped clock.
PULSES = {"controller": ("control", 0.001), "simulator": ("state", 0.021), "planner": ("trajectory", 0.051)}
numbers = itertools.count()


class Graph:
    """With use_sim_time the probe owns the clock, and steps it only when every node has caught up.

    The outcome then does not depend on how busy the machine is.
    """

    def __init__(self, folder, domain):
        self.folder, self.namespace = folder, f"/test_{os.getpid()}"
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, domain_id=domain)
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.children, self.publishers, self.heard, self.diagnostics = {}, {}, {}, {}
        self.clock, self.latency, self.pulses = None, 0.0, {}
        for topic, kind in TOPICS.items():
            self.listen(topic, kind)
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._diagnose, 100)

    def listen(self, topic, kind):
        self.heard[topic] = []
        self.node.create_subscription(kind, topic, lambda message: self._hear(topic, message), 1000)

    def _hear(self, topic, message):
        self.heard[topic].append(message)
        # The probe's own messages, and those from before a jump of the clock, say nothing of a node's progress.
        if self.clock and topic in TOPICS and 0 < (stamp := read_time(message.header.stamp)) <= self.time + 0.001:
            self.pulses[topic] = stamp

    def _diagnose(self, message):
        self.diagnostics.update({status.name: status for status in message.status})

    def start(self, problem, stepped=True, plant="simulator", model="", launch=None, **settings):
        """Start the nodes as the launch files do. Keywords give a node's parameters, as planner={...}."""
        if stepped:  # the deadline is in the machine's time, which a stepped test must not feel
            settings["planner"] = {"deadline": 20, **settings.get("planner", {})}
            self.clock, self.latency = 1000 * 10**9, settings.get("simulator", {}).get("latency", 0)
            self.publishers["clock"] = self.node.create_publisher(Clock, "clock", 1)
        arguments = {"problem": problem, "model": model, "rviz": "false", "use_sim_time": str(stepped)}
        arguments |= {"namespace": self.namespace, **(launch or {})}
        arguments["params_file"] = self._file("own", settings) if settings else ""
        for process in processes(CONFIG, arguments, plant):
            command = [Path(sys.executable).with_name(process.executable), "--ros-args"]
            for rule in (f"__node:={process.name}", f"__ns:={process.namespace}", "/clock:=clock"):
                command += ["-r", rule]
            for item in process.parameters:
                command += [
                    "--params-file",
                    item if type(item) is str else self._file(process.name, {process.name: item}),
                ]
            self.spawn(process.name, command)

    def _file(self, name, settings):
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump({f"/**/{node}": {"ros__parameters": each} for node, each in settings.items()}))
        return str(path)

    def spawn(self, name, command):
        with (self.folder / f"{name}.log").open("w") as log:
            self.children[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self, name):
        child = self.children.pop(name)
        child.kill()
        child.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def send(self, topic, message, listeners=1):
        """Publish once the nodes' subscriptions have been discovered."""
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(type(message), topic, 10)
        publisher = self.publishers[topic]
        self._spin(lambda: publisher.get_subscription_count() >= listeners + (topic in self.heard))
        publisher.publish(message)

    def insist(self, topic, message, condition, listeners=1):
        """Repeat a message, as a sensor does, until it has had its effect. A best-effort subscriber may miss one."""
        self.until(lambda: condition() or self.send(topic, message, listeners))

    def until(self, condition, seconds=60):
        """Let time pass until the condition holds: at most `seconds` of a stepped clock."""
        if self.clock is None:
            return self._spin(condition)
        for _ in range(round(seconds * 1e9 / TICK)):
            self.step()
            if self.heard["state"] and condition():
                return
        self._fail(f"the condition did not hold within {seconds} simulated seconds")

    def run(self, seconds):
        end = self.time + seconds
        self.until(lambda: self.time >= end, seconds + 1)

    def rewind(self, seconds):
        self.clock -= seconds * 10**9
        self.pulses.clear()

    def step(self):
        self.clock += TICK
        self._spin(lambda: all(self.node.count_publishers(PULSES[name][0]) for name in self.children))
        began = time.monotonic()
        while (
            time.monotonic() < began + PATIENCE
        ):  # /clock is best-effort, so it is repeated until it has had its effect
            self.publishers["clock"].publish(Clock(clock=Time(nanoseconds=self.clock).to_msg()))
            again = time.monotonic() + 0.05
            self._spin(lambda: all(map(self._caught_up, self.children)) or time.monotonic() > again)  # noqa: B023
            # A node that has published nothing yet needs time to pass before it will.
            starting = not all(PULSES[name][0] in self.pulses for name in self.children)
            # And ticks that the simulator missed meanwhile leave a gap in its late states, which only time closes.
            gap = self.latency and time.monotonic() > began + 0.2 and self._caught_up("controller")
            if starting or gap or all(map(self._caught_up, self.children)):
                return
        self._fail("a node has stopped publishing")

    def _caught_up(self, name):
        topic, slack = PULSES[name]
        slack += self.latency + 0.02 if name == "simulator" and self.latency else 0
        return self.pulses.get(topic, 0) >= self.time - slack

    def _spin(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            if dead := [name for name, child in self.children.items() if child.poll() is not None]:
                self._fail(f"{dead} died")
            if time.monotonic() > end:
                self._fail("the condition never held")
            self.executor.spin_once(timeout_sec=0.02)

    def _fail(self, text):
        logs = "\n".join(path.read_text()[-3000:] for path in self.folder.glob("*.log"))
        pytest.fail(f"{text}; the state is {self.state}\n{logs}")

    @property
    def time(self):
        return self.clock / 1e9

    @property
    def state(self):
        return np.array(self.heard["state"][-1].values if self.heard["state"] else np.nan)

    @property
    def plan(self):
        return self.heard["trajectory"][-1] if self.heard["trajectory"] else msg.Trajectory()

    def says(self, name, text):
        status = self.diagnostics.get(name)
        return status is not None and text in " ".join([status.message, *(pair.value for pair in status.values)])

    def watch_markers(self):
        if "markers" not in self.heard:
            self.listen("markers", MarkerArray)
        self.until(lambda: self.heard["markers"])
        return {marker.ns: marker for marker in self.heard["markers"][-1].markers}

    def close(self):
        for child in self.children.values():
            child.send_signal(signal.SIGINT)  # which ros2 launch passes on to its nodes
        for name in list(self.children):
            with suppress(subprocess.TimeoutExpired):
                self.children[name].wait(20)
            self.kill(name)
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()


@pytest.fixture
def domain(tmp_path, monkeypatch):
    """A ROS domain on loopback."""
    domain = 1 + (7 * os.getpid() + next(numbers)) % 100
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("loopback.xml")))
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "ros"))
    monkeypatch.delenv("ROS_DISCOVERY_SERVER", raising=False)
    return domain


@pytest.fixture
def graph(tmp_path, domain):
    made = Graph(tmp_path, domain)
    yield made
    made.close()


class Rig(Lockstep):
    """The nodes in this process, and a probe's topics and actions."""

    def __init__(self, folder, tick):
        super().__init__(f"/test_{os.getpid()}", tick)
        self.folder, self.heard, self.diagnostics, self._publishers, self._clients = folder, {}, {}, {}, {}
        self.listen("diagnostics", DiagnosticArray)

    def launch(self, plant="", settings=None, world=None, **arguments):
        """`settings` are parameters for every node, and `world` replaces parts of the shipped ir-sim world."""
        stack = yaml.safe_load((CONFIG / arguments["params_file"]).read_text()) if "params_file" in arguments else {}
        own = stack.setdefault("/**", {"ros__parameters": {}})["ros__parameters"]
        own |= {"deadline": 20, **(settings or {})}  # a deadline is in the machine's time, which must not be felt
        arguments["params_file"] = self._file("own", stack)
        if world:
            shipped = yaml.safe_load((CONFIG / "irsim" / f"{arguments.get('problem', 'rover')}.yaml").read_text())
            shipped["robot"][0] |= world.pop("robot", {})
            arguments["world"] = self._file("world", shipped | world)
        self.start(processes(CONFIG, arguments, plant))
        return self.nodes.get(plant)

    def yard(self, obstacles=(), start=(1, 4, 0), view=4.712, stack=None, **settings):
        """The rover in ir-sim, with a coarse lidar and no goal, among discs (x, y, radius)."""
        lidar = {"name": "lidar2d", "number": 181, "angle_range": view, "range_min": 0.06, "range_max": 10}
        discs = [{"shape": {"name": "circle", "radius": size}, "state": [x, y, 0]} for x, y, size in obstacles]
        world = {"robot": {"state": list(start), "sensors": [lidar]}, "obstacle": discs or None}
        settings |= {"send_goal": False, "command_topic": "cmd_vel", "command": "twist"}
        self.commands = self.listen("cmd_vel", Twist)
        sim = self.launch("irsim", settings, world, **({"params_file": stack} if stack else {}))
        self.run(0.15)
        return sim

    def pose(self, x, y, yaw=0.0, frame="odom"):
        return PoseStamped(header=self.header(frame), pose=write_pose(np.array([x, y], float), yaw))

    def _file(self, name, content):
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
        return str(self.folder / f"{name}.yaml")

    def listen(self, topic, kind):
        heard = self.heard[topic] = []
        self.probe.create_subscription(kind, topic, heard.append, QoSProfile(depth=100, reliability=2))
        return heard

    def send(self, topic, message, latched=False):
        if topic not in self._publishers:
            self._publishers[topic] = self.probe.create_publisher(type(message), topic, LATCHED if latched else 10)
        self._publishers[topic].publish(message)
        self.settle()

    def header(self, frame):
        return Header(stamp=write_time(self.time), frame_id=frame)

    def transform(self, parent, child, x=0.0, y=0.0, z=0.0, yaw=0.0, topic="/tf_static"):
        link = TransformStamped(header=self.header(parent), child_frame_id=child)
        link.transform.translation = Vector3(x=float(x), y=float(y), z=float(z))
        link.transform.rotation = Quaternion(z=sin(yaw / 2), w=cos(yaw / 2))
        self.send(topic, TFMessage(transforms=[link]), latched=True)

    def call(self, kind, name, request):
        future = self.probe.create_client(kind, name).call_async(request)
        self.settle()
        return future.result()

    def order(self, kind, name, goal):
        """Send an action's goal. The handle that is returned collects `feedback`, and has the future `outcome`."""
        if name not in self._clients:
            self._clients[name] = ActionClient(self.probe, kind, name)
        feedback = []
        future = self._clients[name].send_goal_async(goal, lambda message: feedback.append(message.feedback))
        self.settle()
        handle = future.result()
        handle.feedback, handle.outcome = feedback, handle.get_result_async() if handle.accepted else None
        self.settle()
        return handle

    def status(self, name):
        statuses = (status for message in reversed(self.heard["diagnostics"]) for status in message.status)
        return next((status for status in statuses if status.name == name), DiagnosticStatus())

    def says(self, name, text):
        status = self.status(name)
        return text in " ".join([status.message, *(pair.value for pair in status.values)])

    def wait(self, condition, seconds=30):
        assert self.until(condition, seconds), [self.status(name).message for name in self.nodes]

    def run(self, seconds):
        self.until(lambda: False, seconds)


@pytest.fixture
def rig(tmp_path, domain, request):
    made = Rig(tmp_path, getattr(request, "param", 0.05))
    yield made
    made.close()

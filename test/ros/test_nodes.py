"""The three nodes at work."""

import shutil
import signal
from math import cos, pi, sin

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion

from nmoe_msgs import msg

OWN_PROBLEM = """
import nmoe_planner as nmoe

def sled():
    ocp = nmoe.Problem("sled", knots=11)
    ocp.state("x", start=(-2, -1), goal=(1, 2))
    v = ocp.state("v", start=0, goal=0)
    force = ocp.control("force", limits=(-20, 20))
    ocp.dynamics(x=v, v=force / ocp.parameter("mass", range=(1, 3)))
    ocp.minimize(ocp.duration + ocp.integral(force**2))
    return ocp
"""


def near(state, goal, angle, tolerance=0.05):
    """Whether the state is the goal, with the entry `angle` taken modulo 2 pi."""
    error = state - np.array(goal)
    error[angle] = (error[angle] + pi) % (2 * pi) - pi
    return np.abs(error).max() < tolerance


def test_a_goal_brings_the_pendulum_upright_and_an_interrupt_ends_the_nodes_cleanly(graph):
    graph.start("pendulum", stepped=False, simulator={"start": [0, 0], "send_goal": False})
    graph.until(lambda: graph.says("controller", "there is no goal"))
    graph.send("goal", msg.Goal())
    graph.until(lambda: graph.says("controller", "at the end of plan") and near(graph.state, [pi, 0], angle=0))
    assert max(abs(control.values[0]) for control in graph.heard["control"]) <= 1

    for name, child in graph.children.items():
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 0
        assert "Traceback" not in graph.log(name)


def test_the_vehicle_parks_unasked_then_at_a_whole_goal_then_at_a_pose_from_rviz(graph):
    graph.start("vehicle", simulator={"noise": 0.002, "gain": 0.97, "delay": 0.02})
    graph.until(lambda: graph.says("controller", "at the end of plan 1"))
    graph.run(2)
    assert near(graph.state, [0, 0, 0, 0], angle=2)

    graph.send("goal", msg.Goal(values=[3.0, 2.0, 1.0, 0.0]))
    graph.until(lambda: graph.says("controller", "at the end of plan 2"))
    graph.run(2)
    assert near(graph.state, [3, 2, 1, 0], angle=2)

    yaw = 0.3  # anticlockwise from x, where the vehicle's theta is clockwise from y
    pose = Pose(position=Point(x=6.0, y=3.0), orientation=Quaternion(z=sin(yaw / 2), w=cos(yaw / 2)))
    graph.send("goal_pose", PoseStamped(pose=pose))
    graph.until(lambda: graph.says("controller", "at the end of plan 3"))
    graph.run(2)
    assert near(graph.state, [6, 3, pi / 2 - yaw, 0], angle=2)

    markers = graph.watch_markers()
    path, nose = markers["path"].points, markers["robot"].points[0]
    assert [path[0].x, path[0].y, path[-1].x, path[-1].y] == pytest.approx([3, 2, 6, 3], abs=0.05)
    assert [nose.x, nose.y] == pytest.approx([6 + 0.6 * cos(yaw), 3 + 0.6 * sin(yaw)], abs=0.1)


def test_the_vehicle_parks_although_its_state_is_350_ms_late(graph):
    graph.start("vehicle", simulator={"start": [4.0, 7.0, -2.4, 2.0], "latency": 0.35})
    graph.until(lambda: graph.says("controller", "at the end of plan 1"))
    graph.run(0.5)
    assert near(graph.state, [0, 0, 0, 0], angle=2)


def test_the_drone_flies_round_an_obstacle_and_hovers_when_its_goal_is_covered(graph):
    start, center, radius = np.array([6.0, 1, 2]), [3.0, 0.3, 1.0], 1.5
    graph.start("drone1", simulator={"start": [*start.tolist(), *[0.0] * 9], "send_goal": False})
    graph.run(1)
    assert graph.state[:3] == pytest.approx(start, abs=1e-3)

    sphere = msg.Obstacles(centers=center, radii=[radius + 0.03])  # for tracking a plan that comes 50 ms late
    graph.insist("obstacles", sphere, lambda: "obstacles" in graph.watch_markers())
    graph.send("goal", msg.Goal())
    graph.until(lambda: graph.says("controller", "at the end of plan 1"))
    assert graph.state[:3] == pytest.approx([0, 0, 0], abs=0.05)
    distances = np.linalg.norm([np.subtract(state.values[:3], center) for state in graph.heard["state"]], axis=1)
    assert radius <= distances.min() < radius + 0.5

    graph.send("goal", msg.Goal(values=[-8.0, *[0.0] * 11]))
    graph.until(lambda: graph.state[3] < -1)
    graph.insist("obstacles", msg.Obstacles(centers=[-8.0, 0.0, 0.0], radii=[2.0]), lambda: not graph.plan.id)
    assert "obstacle" in graph.plan.reason
    graph.until(lambda: graph.says("controller", "obstacle") and np.abs(graph.state[3:]).max() < 0.02)
    assert graph.state[0] > -6 and abs(graph.state[2]) < 0.5


def test_a_problem_in_a_file_runs_with_its_parameters_and_no_model(graph, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_PROBLEM)
    graph.start(f"{tmp_path}/mine.py:sled", simulator={"parameters": {"mass": 2}})
    graph.until(lambda: graph.says("controller", "at the end of plan 1"))
    assert (graph.plan.parameter_names, list(graph.plan.parameter_values)) == (["mass"], [2])
    assert graph.state == pytest.approx(graph.plan.goal, abs=0.01)

    here = graph.state[0]
    graph.send("goal", msg.Goal(names=["v", "x"], values=[0.0, here + 1]))
    graph.until(lambda: graph.plan.id == 2)
    # From rest to rest over d, the cost is T + 12 m² d² / T³, which is least at T⁴ = 36 m² d².
    assert graph.plan.breaks[-1] == pytest.approx((36 * 2**2) ** 0.25, rel=0.02)


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")
def test_ros2_launch_parks_the_vehicle(graph):
    arguments = ["problem:=vehicle", "rviz:=false", f"namespace:={graph.namespace}"]
    graph.spawn("launch", ["ros2", "launch", "nmoe_planner", "sim.launch.py", *arguments])
    graph.until(lambda: graph.says("controller", "at the end of plan") and abs(graph.state[[0, 1, 3]]).max() < 0.5)

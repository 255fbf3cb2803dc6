from array import array
from math import cos, nan, pi, sin

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from hypothesis import given, settings
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField

from nmoe_msgs import msg
from nmoe_msgs.action import GoTo
from nmoe_planner import Trajectory, problems
from nmoe_planner.control.chassis import Chassis
from nmoe_planner.planning.replanner import ScheduledPlan
from nmoe_planner.ros import conversions, readings
from nmoe_planner.ros.actions import GoToDialect
from nmoe_planner.world.errands import Errand
from nmoe_planner.world.transforms import Frames

VEHICLE, DRONE = problems.vehicle().formulation, problems.drone1().formulation


def goal_of(pose, formulation, state):
    chassis, (_, path, facing) = Chassis(formulation, {}), GoToDialect().read(GoTo.Goal(pose=PoseStamped(pose=pose)))
    errand = Errand(Frames("odom"), "", 0, path, facing, 0)
    errand.start_from(chassis.kinematics(state).position)
    return chassis.goal(errand.path[-1], errand.yaw, state)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(0, 5), st.integers(0, 5), st.floats(0, 2e9))
def test_a_plan_crosses_the_wire_unchanged(segments, state_degree, control_degree, start):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(segments, state_degree + 1, 4)), rng.normal(size=(segments, control_degree + 1, 2))
    sent = ScheduledPlan(7, start, Trajectory(np.arange(segments + 1), *points), np.array([1, 2, nan, 0]), {}, 3.5)
    wire = serialize_message(conversions.write_plan(sent, VEHICLE))
    got = conversions.read_plan(deserialize_message(wire, msg.Trajectory), VEHICLE)
    assert (got.id, got.cost, got.start) == (7, 3.5, pytest.approx(start, abs=1e-6))
    np.testing.assert_array_equal(got.goal, sent.goal)
    np.testing.assert_array_equal(got.trajectory.state_points, points[0])
    np.testing.assert_array_equal(got.trajectory.control_points, points[1])


def test_named_values_are_put_in_declared_order():
    assert conversions.read_vector("state", ["b", "a"], [1, 2], ("a", "b")).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("names", "values", "complaint"),
    [(["a"], [1], "needs exactly: a, b"), (["a", "a"], [1, 2], "twice"), (["a", "b"], [1], "2 names but 1 values")],
)
def test_names_must_cover_the_variables_once_each(names, values, complaint):
    with pytest.raises(ValueError, match=complaint):
        conversions.read_vector("state", names, values, ("a", "b"))


def test_a_goal_is_declared_whole_or_by_name():
    assert conversions.read_goal(msg.Goal()) == (None, {})
    assert conversions.read_goal(msg.Goal(values=[1.0, 2.0])) == ([1, 2], {})
    named = msg.Goal(names=["y"], values=[2.0], parameter_names=["mass"], parameter_values=[3.0])
    assert conversions.read_goal(named) == ({"y": 2}, {"mass": 3})


def test_obstacles_lie_one_after_another():
    message = msg.Obstacles(centers=[1.0, 2.0, 3.0, 4.0], radii=[0.5, 0.6], velocities=[0.0, 1.0, 0.0, 2.0])
    obstacles = conversions.read_obstacles(message)
    assert (obstacles.centers.tolist(), obstacles.velocities.tolist()) == ([[1, 2], [3, 4]], [[0, 1], [0, 2]])
    assert conversions.write_obstacles(obstacles) == message
    assert len(conversions.read_obstacles(msg.Obstacles())) == 0
    with pytest.raises(ValueError, match="centers has 2 values"):
        conversions.read_obstacles(msg.Obstacles(centers=[1.0, 2.0]))
    with pytest.raises(ValueError, match="velocities has 1 values"):
        conversions.read_obstacles(msg.Obstacles(centers=[1.0, 2.0], radii=[1.0], velocities=[1.0]))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(-5e6, 5e6), st.floats(-3.1, 3.1))
def test_a_pose_becomes_a_goal_at_rest_in_the_problems_own_angle(x, yaw):
    pose = Pose(position=Point(x=x, y=2.0), orientation=Quaternion(z=sin(yaw / 2), w=cos(yaw / 2)))
    goal = goal_of(pose, VEHICLE, np.array([0.0, 0, 0, 3]))
    assert goal == pytest.approx({"x": x, "y": 2, "theta": pi / 2 - yaw, "v": 0}, abs=1e-6)


@pytest.mark.parametrize(("asked", "height"), [(0.0, 2.5), (1.0, 1.0)])
def test_a_goal_at_height_zero_keeps_the_drones_height(asked, height):
    goal = goal_of(Pose(position=Point(x=4.0, z=asked)), DRONE, np.array([0, 0, 2.5, *[0.1] * 9]))
    assert goal == pytest.approx(dict.fromkeys(DRONE.state_names, 0) | {"x": 4, "z": height}, abs=1e-6)


def test_a_problem_without_a_pose_refuses_one():
    with pytest.raises(ValueError, match="declares no pose"):
        goal_of(Pose(), problems.pendulum().formulation, np.zeros(2))


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
def test_a_cloud_is_read_whatever_its_byte_order_its_other_fields_and_its_padding(kind):
    layout = np.dtype({"names": ["z", "ring", "x", "y"], "formats": [kind, "u2", kind, kind], "itemsize": 31})
    points, rows = np.arange(18.0).reshape(2, 3, 3), np.zeros((2, 4), layout)
    for axis, name in enumerate("xyz"):
        rows[name][:, :3] = points[..., axis]
    datatype = PointField.FLOAT32 if kind[2] == "4" else PointField.FLOAT64
    fields = [PointField(name=name, offset=layout.fields[name][1], datatype=datatype) for name in "zxy"]
    cloud = PointCloud2(height=2, width=3, fields=fields, is_bigendian=kind[0] == ">", point_step=31, row_step=124)
    cloud.data = array("B", rows.tobytes())
    assert readings.read_cloud(cloud).tolist() == points.reshape(-1, 3).tolist()


@pytest.mark.parametrize("in_world", [False, True])
def test_odometry_gives_the_states_that_it_shows_and_leaves_the_others(in_world):
    odometry, yaw = Odometry(), 2.5
    odometry.pose.pose, twist = conversions.write_pose(np.array([5e6, -2, 3]), yaw), odometry.twist.twist
    twist.linear.x, twist.linear.y = (-1.5 * cos(yaw), -1.5 * sin(yaw)) if in_world else (-1.5, 0.0)
    twist.linear.z, twist.angular.z = 0.2, 0.7
    motion = readings.read_odometry(odometry, in_world)
    expected = {
        problems.rover: [5e6, -2, yaw, -1.5, 0.7],
        problems.car: [5e6, -2, yaw, -1.5, 0.1],
        problems.drone: [5e6, -2, 3, -1.5 * cos(yaw), -1.5 * sin(yaw), 0.2, 0.1, 0.1, 0.1],
    }
    for problem, state in expected.items():
        formulation = problem().formulation
        chassis = Chassis(formulation, {each.name: each.default for each in formulation.parameters})
        assert chassis.state(motion, np.full(len(state), 0.1)) == pytest.approx(state, abs=1e-6)

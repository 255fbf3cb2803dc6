"""The shipped launch files, in simulators that we did not write."""

import numpy as np
import pytest
from ackermann_msgs.msg import AckermannDriveStamped
from geometry_msgs.msg import Twist, TwistStamped
from mavros_msgs.msg import PositionTarget
from nav_msgs.msg import Path
from visualization_msgs.msg import MarkerArray

from nmoe_msgs import msg
from nmoe_planner.ros.conversions import read_time
from nmoe_planner.ros.readings import read_xyz


def test_the_rover_crosses_the_room_by_its_lidar_then_sends_one_stop_and_nothing_more(rig):
    commands = rig.listen("diff_drive_controller/cmd_vel", TwistStamped)
    sim = rig.launch("irsim")
    rig.wait(lambda: rig.says("planner", "it has arrived"), 15)
    rig.run(1)
    assert sim.arrived and not sim.touched and sim.robot.state[:, 0] == pytest.approx([10.5, 4, 0], abs=0.25)
    speeds = np.array([[each.twist.linear.x, each.twist.angular.z] for each in commands])
    assert speeds[:, 0].min() >= 0 and speeds[:, 0].max() > 1.8 and np.abs(speeds).max() <= 2
    assert commands[-1].twist == Twist() != commands[-2].twist and commands[-1].header.frame_id == "base_link"
    assert read_time(commands[-1].header.stamp) < rig.time - 0.5


def test_the_car_crosses_the_hall_within_its_steering_and_its_multiplexers_timeout(rig):
    commands, paths = rig.listen("drive", AckermannDriveStamped), rig.listen("path", Path)
    sim = rig.launch("irsim", problem="car")
    rig.wait(lambda: sim.robot.velocity[0, 0] > 1)
    drawings = rig.listen("markers", MarkerArray)
    rig.wait(lambda: drawings)
    walls = np.array([read_xyz(point) for each in drawings[0].markers if each.ns == "returns" for point in each.points])
    assert np.abs(walls[walls[:, 0] < 4, :2] - [4, 4]).max(axis=1) == pytest.approx(4, abs=0.06)
    assert read_xyz(paths[-1].poses[0].pose.position)[:2] == pytest.approx(sim.robot.state[:2, 0], abs=0.3)
    rig.probe.destroy_subscription(list(rig.probe.subscriptions)[-1])
    rig.wait(lambda: rig.says("planner", "it has arrived"), 15)
    assert sim.arrived and not sim.touched
    first, *_, last = np.flatnonzero([each.drive.speed for each in commands])
    moving = commands[first:last]
    assert 0.1 < max(abs(each.drive.steering_angle) for each in moving) <= 0.26 + 1e-6
    assert np.diff([read_time(each.header.stamp) for each in moving]).max() < 0.2


@pytest.mark.parametrize("rig", [0.02], indirect=True)
def test_the_drone_streams_before_a_goal_crosses_the_spheres_and_keeps_hovering(rig):
    setpoints = rig.listen("mavros/setpoint_raw/local", PositionTarget)
    sim = rig.launch("rotorpy", {"spheres": 20}, seed="1000")
    rig.wait(lambda: rig.says("planner", "it has arrived"), 25)
    rig.run(0.5)
    assert sim.arrived and not sim.touched and sim.clearance < 0.7
    assert read_xyz(setpoints[0].position) == pytest.approx([-8, 0, 2], abs=0.01)
    assert np.diff([*(read_time(each.header.stamp) for each in setpoints), rig.time]).max() < 0.05
    assert read_xyz(setpoints[-1].velocity) == (0, 0, 0) and setpoints[-1].position == setpoints[-10].position
    assert {(each.coordinate_frame, each.type_mask) for each in setpoints} == {(1, 0)}


def test_a_scenario_in_our_own_simulator_gives_the_planner_its_robot_and_its_size(rig):
    rig.launch("simulator", scenario="door", rviz="false")
    rig.wait(lambda: rig.says("planner", "it has arrived"), 20)
    assert rig.nodes["planner"].settings.footprint


def test_a_scenarios_limits_hold_for_any_goal_and_its_weak_actuators_get_gentler_plans(rig):
    lines = "robot: car\nstart: [0, 0]\ngoal: [9, 9]\nsight: 3\nlimits: {max_speed: 0.9}\ndisturbances: {gain: 0.3}"
    (rig.folder / "weak.yaml").write_text(lines)
    states, plans = rig.listen("state", msg.State), rig.listen("trajectory", msg.Trajectory)
    rig.launch("simulator", {"send_goal": False}, scenario=str(rig.folder / "weak.yaml"), problem="rover", rviz="false")
    rig.send("goal_pose", rig.pose(20, 0))
    rig.wait(lambda: states and states[-1].values[0] > 2, 8)
    assert states[-1].names[-1] == "turn_rate" and max(each.values[3] for each in states) < 0.95
    assert rig.nodes["planner"].settings.sight == 3
    efforts = [np.abs(each.control_points).max() for each in plans if each.id]
    assert efforts[-1] < 0.8 * efforts[0]


@pytest.mark.parametrize("rig", [0.02], indirect=True)
def test_a_drone_whose_planner_is_killed_comes_to_a_hover_and_keeps_its_setpoints_coming(rig):
    setpoints = rig.listen("mavros/setpoint_raw/local", PositionTarget)
    sim = rig.launch("rotorpy", {"spheres": 20}, seed="1000")
    rig.wait(lambda: setpoints and setpoints[-1].velocity.x > 1.5, 4)
    rig.kill("planner")
    rig.wait(lambda: len(setpoints) > 10 and setpoints[-1].position == setpoints[-10].position, 5)
    assert rig.says("controller", "the planner has been silent") and not sim.touched
    assert read_time(setpoints[-1].header.stamp) == pytest.approx(rig.time, abs=0.03)

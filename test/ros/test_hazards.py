"""A rover in ir-sim, when sensors lie or fall silent, nodes die, and clocks and maps jump."""

from array import array
from collections import deque
from copy import deepcopy
from math import inf, nan, pi

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from nmoe_msgs import msg
from nmoe_planner.ros.conversions import write_cloud
from nmoe_planner.ros.readings import read_xyz

POST = (4.2, 4, 0.5)  # dead ahead, within braking distance of where the rover reaches full speed


def speed(sim):
    return sim.robot.velocity[0, 0]


def place(sim):
    return sim.robot.state[:2, 0]


def at_full_speed(rig, **settings):
    sim = rig.yard([POST], **settings)
    rig.send("goal_pose", rig.pose(9, 4))
    rig.wait(lambda: speed(sim) > 1.9, 3)
    return sim


def comes_to_rest(rig, sim, node, reason):
    rig.wait(lambda: rig.says(node, reason) and not sim.robot.velocity.any(), 4)
    assert rig.status(node).level == DiagnosticStatus.ERROR
    rig.run(0.5)
    assert not sim.touched and not sim.robot.velocity.any() and place(sim)[0] < 7


def test_a_killed_planner_ends_in_a_stop_and_then_silence(rig):
    sim = at_full_speed(rig)
    rig.kill("planner")
    comes_to_rest(rig, sim, "controller", "the planner has been silent")
    count = len(rig.commands)
    rig.run(0.2)
    assert len(rig.commands) == count and rig.commands[-1] == Twist()


@pytest.mark.parametrize(("topic", "reason"), [("scans", "scan has been silent"), ("odometry", "no state has arrived")])
def test_a_silent_sensor_stops_the_robot_until_it_returns(rig, monkeypatch, topic, reason):
    sim = at_full_speed(rig)
    with monkeypatch.context() as patch:
        patch.setattr(getattr(sim, topic), "publish", lambda _: None)
        comes_to_rest(rig, sim, "planner", reason)
    rig.wait(lambda: place(sim)[0] > 7, 5)
    assert not sim.touched


def test_odometry_that_is_350_ms_late_and_a_base_that_lags_cause_no_contact_and_no_weaving(rig):
    sim, late = rig.yard([POST]), deque()
    publish, step = sim.odometry.publish, sim.world.step
    sim.odometry.publish = lambda message: late.append(message) or (len(late) > 7 and publish(late.popleft()))
    sim.world.step = lambda command: step(0.8 * sim.robot.velocity[:, 0] + 0.2 * command)
    rig.send("goal_pose", rig.pose(7, 4))
    rig.wait(lambda: rig.says("planner", "it has arrived"), 12)
    turns = np.array([each.angular.z for each in rig.commands if abs(each.angular.z) > 0.3])
    assert not sim.touched and place(sim) == pytest.approx([7, 4], abs=0.15) and np.sum(turns[1:] * turns[:-1] < 0) < 8


def test_a_base_that_was_held_back_by_a_deadman_switch_gets_round_a_near_obstacle(rig):
    sim = rig.yard([(2.0, 4, 0.4)])
    rig.send("goal_pose", rig.pose(5, 4))
    sim.robot.static = True
    rig.run(2)
    sim.robot.static = False
    rig.wait(lambda: sim.touched or place(sim)[0] > 2.5, 15)
    assert not sim.touched


def test_a_clock_that_jumps_back_stops_the_robot_and_a_new_goal_still_works(rig):
    sim = at_full_speed(rig)
    rig.shift(-500)
    rig.run(1.5)
    assert not speed(sim) and not sim.touched and rig.says("planner", "the clock jumped back")
    rig.send("goal_pose", rig.pose(9, 4))
    rig.wait(lambda: place(sim)[0] > 6, 6)
    assert not sim.touched


def test_a_jump_of_the_localisation_moves_the_goal_and_leaves_the_motion_smooth_5000_km_from_the_origin(rig):
    sim = rig.yard()
    rig.transform("utm", "odom", x=5e6, topic="/tf")
    rig.send("goal_pose", rig.pose(5e6 + 6, 4, frame="utm"))
    rig.wait(lambda: speed(sim) > 1.5, 3)
    rig.transform("utm", "odom", x=5e6, y=0.8, topic="/tf")
    rig.wait(lambda: rig.says("planner", "it has arrived"), 8)
    changes = np.abs(np.diff([[each.linear.x, each.angular.z] for each in rig.commands], axis=0))
    assert place(sim) == pytest.approx([6, 3.2], abs=0.1) and (changes <= np.array([2, 4]) * 0.05 + 1e-6).all()


def test_an_obstacle_that_has_left_a_narrow_view_is_not_turned_into(rig):
    sim = rig.yard([(2.2, 4.5, 0.15)], view=1.0)
    rig.send("goal_pose", rig.pose(2.2, 3.9))
    rig.wait(lambda: rig.says("planner", "it has arrived"), 5)
    assert not sim.robot.lidar.valid.any()
    rig.send("goal_pose", rig.pose(2.2, 5.6, pi / 2))
    drawings = rig.listen("markers", MarkerArray)
    rig.wait(lambda: drawings, 1)
    (returns,) = (each.points for each in drawings[0].markers if each.ns == "returns")
    assert np.linalg.norm([np.subtract(read_xyz(each), [2.2, 4.5, 0]) for each in returns], axis=1).max() < 0.2
    rig.wait(lambda: place(sim)[1] > 5.2, 8)
    assert not sim.touched


def test_a_door_in_an_inflated_costmap_is_as_wide_as_it_really_is(rig):
    sim = rig.yard(scan_topics=[""], grid_topic="costmap")
    cells = np.zeros((160, 200), np.int8)
    cells[:, 44:58], cells[:, 50:52] = 99, 100  # a wall at x = 2.5, and all that lies within 0.3 m of it
    cells[90:106, 50:52], cells[96:100] = 99, 0  # with a door from y = 4.5 to 5.3
    grid = OccupancyGrid(header=rig.header("map"), data=array("b", cells.tobytes()))
    grid.info.resolution, (grid.info.height, grid.info.width) = 0.05, cells.shape
    rig.send("costmap", grid, latched=True)
    rig.send("goal_pose", rig.pose(4, 4))
    rig.run(0.3)
    assert rig.says("planner", "costmap is unusable: its frame is 'map'") and not speed(sim)
    rig.transform("map", "odom")
    rig.wait(lambda: place(sim)[0] > 2.5, 6)
    assert 4.5 + 0.267 < place(sim)[1] < 5.3 - 0.267


def changed(message, **fields):
    message = deepcopy(message)
    for name, value in fields.items():
        setattr(message.header if name == "frame_id" else message, name, value)
    return message


def test_no_bad_reading_crashes_a_node_or_passes_for_free_space(rig):
    sim = rig.yard(scan_topics=["lidar"], cloud_topics=["camera"])
    scan = LaserScan(angle_min=-1.0, angle_increment=0.02, range_min=0.1, range_max=10.0, ranges=[inf] * 100)
    # The camera sees the floor, and the robot's own bumper. Neither is in the way.
    floor = [[x, y, -0.4] for x in np.arange(0.4, 3, 0.05) for y in np.arange(-1, 1, 0.05)]
    cloud = write_cloud(rig.header("camera"), np.array([*floor, [0.2, 0, -0.2]]))
    cloud.header.stamp.sec, cloud.header.stamp.nanosec, scan.header.frame_id = 0, 0, "laser"
    rig.transform("base_link", "camera", z=0.4)
    good = {"lidar": scan, "camera": cloud, "obstacles": msg.Obstacles()}
    bad = [
        ("lidar", changed(scan, ranges=[nan, -inf] * 50), "100% of its beams are invalid"),
        ("lidar", changed(scan, ranges=[inf] * 30 + [nan] * 40 + [inf] * 30), "46 degrees ahead are invalid"),
        ("lidar", changed(scan, ranges=[]), "ranges has 0 beams"),
        ("lidar", changed(scan, ranges=array("f", bytes(4 * 100_001))), "needs 1 to 100,000"),
        ("lidar", changed(scan, angle_increment=nan), "must be finite"),
        ("lidar", changed(scan, range_max=2.0), "sight must not be 4 m"),
        ("lidar", changed(scan, frame_id="nowhere"), "its frame is 'nowhere'"),
        ("lidar", changed(scan, frame_id=""), "its frame_id is empty"),
        ("lidar", changed(scan, header=Header(stamp=Time(sec=9999), frame_id="laser")), "in the future"),
        ("camera", PointCloud2(header=cloud.header), "it holds no valid point"),
        ("camera", write_cloud(cloud.header, np.full((9, 3), nan)), "it holds no valid point"),
        ("camera", changed(cloud, width=2_000_001), "at most 2,000,000"),
        ("camera", changed(cloud, height=2), "its points need"),
        ("camera", changed(cloud, fields=cloud.fields[:2]), "needs a float field z"),
        ("obstacles", msg.Obstacles(centers=[1.0, 1.0], radii=[-1.0]), "a radius cannot be negative"),
        ("obstacles", msg.Obstacles(centers=[1.0, 1.0, 1.0], radii=[1.0]), "obstacles have 3 coordinates"),
        ("obstacles", msg.Obstacles(centers=[1.0, 1.0], radii=[1e300]), "beyond the limit"),
        ("obstacles", changed(msg.Obstacles(), frame_id="nowhere"), "its frame is 'nowhere'"),
    ]

    def feed(changes, condition, seconds):
        rig.wait(lambda: all(rig.send(*pair) is None for pair in (good | changes).items()) and condition(), seconds)

    def is_held():
        status = rig.status("planner")
        return status.level == DiagnosticStatus.ERROR and complaint in status.message and not speed(sim)

    rig.send("goal_pose", rig.pose(30, 4))
    for topic, message, complaint in bad:  # noqa: B007
        feed({topic: message}, is_held, 2.5)
        assert rig.says("planner", f"{topic} is unusable")
    feed({}, lambda: speed(sim) > 1.5, 2)
    assert place(sim)[1] == pytest.approx(4, abs=0.05)


def test_a_robot_that_is_parked_3_cm_from_a_wall_drives_away_although_its_lidar_is_noisy(rig):
    wall = {"shape": {"name": "rectangle", "length": 0.2, "width": 4}, "state": [3 + 0.267 + 0.03 + 0.1, 4, 0]}
    sim = rig.launch("irsim", {"send_goal": False, "seed": 2}, {"robot": {"state": [3, 4, 1]}, "obstacle": [wall]})
    rig.run(1)
    rig.send("goal_pose", rig.pose(1, 4, pi))
    rig.wait(lambda: sim.touched or place(sim)[0] < 2.8, 6)
    assert not sim.touched


def test_one_corrupt_odometry_is_dropped_and_the_drive_goes_on(rig):
    sim = at_full_speed(rig)
    publish, corrupt = sim.odometry.publish, Odometry(child_frame_id="base_link")
    corrupt.pose.pose.position.x = 1e308
    sim.odometry.publish = lambda _: publish(corrupt)
    rig.run(0.1)
    sim.odometry.publish = publish
    rig.wait(lambda: place(sim)[0] > 5, 3)
    assert not sim.touched and rig.says("planner", "beyond the limit")

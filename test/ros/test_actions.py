"""Goals as actions, our own and Nav2's, and the life cycle."""

from math import nan, pi

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.action import FollowPath
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import Path

from nmoe_msgs.action import GoTo

SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED


def follow(rig, *corners, frame="map", yaw=0.0):
    poses = [rig.pose(x, y, yaw, frame="") for x, y in corners]
    return rig.order(FollowPath, "follow_path", FollowPath.Goal(path=Path(header=rig.header(frame), poses=poses)))


def outcome(rig, handle, seconds=15):
    rig.wait(handle.outcome.done, seconds)
    return handle.outcome.result().status, handle.outcome.result().result


def under_nav2(rig, obstacles=(), **settings):
    sim = rig.yard(obstacles, stack="nav2.yaml", **settings)
    rig.transform("map", "odom", x=10, topic="tf")
    return sim


def test_go_to_gives_feedback_can_be_cancelled_and_leaves_the_base_to_others(rig):
    sim = rig.yard()
    assert rig.commands == [Twist()]
    handle = rig.order(GoTo, "go_to", GoTo.Goal(pose=rig.pose(8, 0, frame="base_link")))
    rig.wait(lambda: sim.robot.state[0, 0] > 2.5, 3)
    last = handle.feedback[-1]
    assert [last.distance, last.speed] == pytest.approx([6.5, 2], abs=0.25) and last.status == "driving"
    handle.cancel_goal_async()
    assert outcome(rig, handle, 2)[0] == CANCELED and sim.robot.velocity[0, 0] < 0.06 and sim.robot.state[0, 0] < 4.2
    rig.run(0.5)
    count, joystick = len(rig.commands), Twist()
    joystick.linear.x, joystick.angular.z = 1.0, 0.5
    rig.until(lambda: rig.send("cmd_vel", joystick), 1.5)
    assert rig.commands[count - 1 :] == [Twist(), *[joystick] * 30]

    handle = rig.order(GoTo, "go_to", GoTo.Goal(pose=rig.pose(6, 6, 3), any_heading=True))
    assert outcome(rig, handle, 5) == (SUCCEEDED, GoTo.Result(message="arrived"))
    assert sim.robot.state[:2, 0] == pytest.approx([6, 6], abs=0.1) and 0 < sim.robot.state[2, 0] < 2
    assert handle.feedback[0].status == "accepted" and handle.feedback[-1].distance < 0.15


def test_nav2s_path_is_followed_the_long_way_round_through_replanning_to_its_final_heading(rig):
    sim = under_nav2(rig, [(2, 3.8, 0.3)])
    assert rig.probe.count_subscribers("goal_pose") == 0
    handles, track = [], []
    while not (handles and handles[-1].outcome.done()) and len(handles) < 20:
        handles.append(follow(rig, (11, 4), (11.3, 3), (12.7, 3), (13, 4), yaw=pi / 2))
        rig.until(lambda: track.append(sim.robot.state[:2, 0]) or handles[-1].outcome.done(), 1)
    results = [(each.outcome.result().status, each.outcome.result().result.error_code) for each in handles]
    assert results == [(ABORTED, 0)] * (len(handles) - 1) + [(SUCCEEDED, 0)] and len(handles) > 5
    assert sim.robot.state[:, 0] == pytest.approx([3, 4, pi / 2], abs=0.25) and not sim.touched
    assert np.min(track, axis=0)[1] < 3.3 and max(each.linear.x for each in rig.commands) == pytest.approx(0.5)
    assert handles[0].feedback[0].distance_to_goal == pytest.approx(3.5, abs=0.5)
    assert handles[1].feedback[-1].speed > 0.2


def test_a_robot_that_is_held_fast_aborts_although_new_paths_keep_coming(rig):
    sim = under_nav2(rig, progress_time=2)
    sim.robot.static = True
    for _ in range(3):
        handle = follow(rig, (11, 4), (15, 4))
        rig.run(0.9)
    status, result = outcome(rig, handle, 1)
    assert (status, result.error_code) == (ABORTED, 105) and "no progress for 2 s" in result.error_msg
    assert rig.call(ClearEntireCostmap, "local_costmap/clear_entirely_local_costmap", ClearEntireCostmap.Request())


def test_a_bad_path_is_aborted_with_nav2s_code_and_stops_the_robot(rig):
    sim = under_nav2(rig)
    for corners, frame, code in [([], "map", 103), ([(nan, 4), (15, 4)], "map", 103), ([(15, 4)], "mars", 102)]:
        good = follow(rig, (11, 4), (19, 4))
        rig.wait(lambda: sim.robot.velocity[0, 0] > 0.3, 1)
        status, result = outcome(rig, follow(rig, *corners, frame=frame), 2)
        assert (status, result.error_code, good.outcome.result().status) == (ABORTED, code, ABORTED)
        assert sim.robot.velocity[0, 0] < 0.06


def test_the_nodes_work_only_while_active_and_stop_the_robot_when_they_cease_to_be(rig):
    sim = rig.yard(autostart=False)

    def change(node, label):
        request = ChangeState.Request(transition=Transition(id=getattr(Transition, f"TRANSITION_{label.upper()}")))
        done = rig.call(ChangeState, f"{node}/change_state", request).success
        return done, rig.call(GetState, f"{node}/get_state", GetState.Request()).current_state.label

    for node in ("planner", "controller"):
        assert change(node, "activate") == (False, "unconfigured") and change(node, "configure") == (True, "inactive")
    goal = GoTo.Goal(pose=rig.pose(30, 4))
    assert not rig.order(GoTo, "go_to", goal).accepted and not rig.commands
    assert change("planner", "activate") == change("controller", "activate") == (True, "active")
    for node in ("controller", "planner"):
        handle = rig.order(GoTo, "go_to", goal)
        rig.wait(lambda: sim.robot.velocity[0, 0] > 1, 2)
        assert change(node, "deactivate") == (True, "inactive")
        rig.wait(lambda: rig.commands[-1] == Twist() and not sim.robot.velocity.any(), 1.2)
        assert [change(node, label)[0] for label in ("cleanup", "configure", "activate")] == [True] * 3
    assert handle.outcome.result().result.message == "the planner is no longer active"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"raduis": 0.5}, "'raduis'; did you mean radius"),
        ({"max_speed": 0.5}, "'max_speed'; did you mean parameters.max_speed"),
        ({"parameters": {"max_speed": -1}}, "max_speed is -1"),
        ({"footprint": [0.1, 0.2, 0.3]}, "footprint needs an x and a y"),
        ({"odom_topic": ""}, "set odom_topic"),
        ({"command": "position_target"}, "position_target does not suit rover"),
        ({"command": "ackermann"}, "steering is 'steer'"),
    ],
)
def test_a_mistake_in_a_robots_file_is_named(rig, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        rig.launch(settings=settings, params_file="ros2_control.yaml")

from math import cos, nan, pi, sin

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from nmoe_planner.world.errands import Errand, Watchdog
from nmoe_planner.world.transforms import Frames, Motion, carry, cross_matrix, heading, placement

STILL = np.zeros(3)


def planar(x, y, yaw):
    return x, y, 0, 0, 0, sin(yaw / 2), cos(yaw / 2)


def robot_at(x, y, yaw, **frames):
    made = Frames("odom", **frames)
    made.link("base_link", "laser", None, planar(0.5, 0, pi))
    made.move("odom", "base_link", 10.0, Motion(placement(planar(x, y, yaw)), STILL, STILL))
    return made


@given(st.integers(0, 10_000))
def test_any_frame_of_a_random_tree_is_placed_as_its_links_were_drawn(seed):
    rng, frames = np.random.default_rng(seed), Frames("5")
    places, turns = rng.normal(size=(8, 3)), Rotation.random(8, rng)  # each frame's own, in one outside them all
    for child in range(1, 8):
        parent = rng.integers(child)
        back = turns[parent].inv()
        sample = *back.apply(places[child] - places[parent]), *(back * turns[child]).as_quat()
        frames.link(f"/{parent}", str(child), None, sample)
    point = rng.normal(size=3)
    for frame in range(8):
        expected = turns[5].inv().apply(turns[frame].apply(point) + places[frame] - places[5])
        assert carry(frames.place(str(frame), 0), point) == pytest.approx(expected)


def test_a_link_is_interpolated_the_short_way_round_whatever_the_order_of_arrival():
    frames = Frames("odom")
    frames.link("odom", "map", 2.0, planar(4, 0, -3))
    frames.link("odom", "map", 1.0, planar(2, 0, 3))
    assert carry(frames.place("map", 1.5), np.array([1, 0, 0])) == pytest.approx([2, 0, 0])
    assert heading(frames.place("map", 99)) == pytest.approx(-3)


@given(st.integers(0, 10_000))
def test_a_motion_carries_on_along_its_screw(seed):
    linear, angular = np.random.default_rng(seed).uniform(-2, 2, (2, 3))
    twist = np.block([[cross_matrix(angular), linear[:, None]], [np.zeros((1, 4))]])
    assert Motion(np.eye(4), linear, angular).after(0.05).pose == pytest.approx(expm(0.05 * twist), abs=3e-4)


def test_a_sensor_is_placed_by_the_odometry_even_where_tf_puts_the_robot_elsewhere():
    frames = robot_at(1, 2, pi / 2)
    frames.link("odom", "base_link", 10.0, planar(50, 50, 0))
    frames.link("map", "odom", 10.0, planar(7, 0, 0))
    assert carry(frames.place("laser", 10.0), np.array([1, 0, 0])) == pytest.approx([1, 1.5, 0])
    assert (frames.rides("laser"), frames.rides("map"), frames.rides("odom")) == (True, False, False)


def test_the_odometry_of_a_camera_becomes_the_bases():
    frames = robot_at(0, 0, 0, base="base_link")
    # The robot spins on the spot, which swings a part that is mounted backwards, half a metre ahead, to its own right.
    swung = Motion(placement(planar(0.5, 0, pi)), np.array([0, -0.5, 0]), np.array([0, 0, 1.0]))
    base = frames.move("odom", "laser", 10.1, swung)
    assert base.pose == pytest.approx(np.eye(4)) and [*base.linear, *base.angular] == pytest.approx([0] * 5 + [1])


def test_what_cannot_be_placed_says_why():
    frames = robot_at(0, 0, 0)
    frames.link("base_link", "head", 9.0, planar(0, 0, 0))
    frames.link("hen", "egg", None, planar(0, 0, 0))
    frames.link("egg", "hen", None, planar(0, 0, 0))
    for frame, time, complaint in [("egg", 10, "does not join"), ("head", 10, "1 s away"), ("laser", 12, "2 s away")]:
        with pytest.raises(ValueError, match=complaint):
            frames.place(frame, time)
    for sample, complaint in [(planar(nan, 0, 0), "NaN"), ((0,) * 7, "unit quaternion")]:
        with pytest.raises(ValueError, match=complaint):
            frames.link("base_link", "laser", None, sample)
    assert frames.place("laser", 10)[0, 3] == 0.5


def test_a_goal_follows_the_map_but_not_the_robot():
    frames = robot_at(1, 0, 0)
    frames.link("map", "odom", 10.0, planar(0, 0, 0))
    ahead, mapped = (
        Errand(frames, frame, 10, np.array([[2.0, 0, 0]]), np.eye(4), 10) for frame in ("base_link", "map")
    )
    frames.move("odom", "base_link", 11.0, Motion(placement(planar(2, 0, 0)), STILL, STILL))
    frames.link("map", "odom", 11.0, planar(0, 0, pi / 2))
    assert (ahead.update(11), mapped.update(11), mapped.update(11)) == (False, True, False)
    assert [*ahead.path[0], *mapped.path[0], mapped.yaw] == pytest.approx([3, 0, 0, 0, -2, 0, -pi / 2])
    assert mapped.misses(np.array([0, -1]), 3 * pi / 2 + 0.1) == pytest.approx((1, 0.1))


def test_progress_is_leaving_a_circle_in_time():
    watchdog = Watchdog(0.5, 10)
    steps = [(0, 0), (9, 0.4), (9.5, 0.6), (19, 0.2), (20, 0.9)]
    assert [watchdog.is_stuck(time, np.array([x])) for time, x in steps] == [False] * 4 + [True]

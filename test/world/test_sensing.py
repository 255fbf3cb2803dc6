"""Scans, clouds and grids into obstacles."""

from dataclasses import replace
from math import inf, nan, pi, radians

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from nmoe_planner import Obstacles
from nmoe_planner.world.grids import Grid
from nmoe_planner.world.memory import Memory, Sensing
from nmoe_planner.world.surroundings import Surroundings
from nmoe_planner.world.sweeps import Cloud, Fan, Scan
from nmoe_planner.world.transforms import Frames, Motion, placement

SENSING, STILL, HERE = Sensing(2, reach=5, radius=0.3), np.zeros(3), np.eye(4)
NARROW, ROUND = Fan(radians(-30), radians(1), 0.1, 10), Fan(0, radians(1), 0.1, 10)


def pose(x=0.0, y=0.0, z=0.0, **angles):
    turn = Rotation.from_euler("ZY", [angles.get("yaw", 0), angles.get("pitch", 0)])
    return placement((x, y, z, *turn.as_quat()))


def standing(**where):
    return Motion(pose(**where), STILL, STILL)


def gaps(obstacles, points):
    """From each point to the nearest obstacle's edge."""
    return (cdist(np.atleast_2d(points), obstacles.centers) - obstacles.radii).min(axis=1)


def post_ahead():
    memory = Memory(SENSING)
    memory.take(Scan(np.where(np.arange(61) == 30, 2.0, inf), NARROW), 0, standing(), HERE)
    assert memory.obstacles.centers == pytest.approx(np.array([[2, 0]]))
    return memory


@given(st.integers(0, 10_000), st.sampled_from([0, 5e6]), st.sampled_from([1, -1]))
def test_every_return_is_covered_by_a_small_disc_wherever_the_map_begins(seed, origin, spin):
    rng, memory = np.random.default_rng(seed), Memory(SENSING)
    ranges, yaw = rng.uniform(0.6, 0.9, 720).astype(np.float32), rng.uniform(-pi, pi)
    fan = Fan(-spin * pi, spin * pi / 360, 0.1, 10)
    memory.take(Scan(ranges, fan), 0, standing(x=origin, y=-origin, yaw=yaw), pose(x=0.2))
    points = origin * (1 - 1j) + np.exp(1j * yaw) * (0.2 + ranges * np.exp(1j * spin * (np.arange(720) / 360 - 1) * pi))
    assert gaps(memory.obstacles, np.column_stack([points.real, points.imag])).max() < 1e-6
    assert memory.obstacles.radii.max() <= 0.05 / 2**0.5 and len(memory.obstacles) < 720


def test_an_obstacle_that_leaves_a_narrow_view_is_remembered_until_it_is_seen_to_be_gone():
    memory, empty = post_ahead(), Scan(np.full(61, inf), NARROW)
    memory.take(empty, 1000, standing(x=2, y=-1), HERE)
    memory.take(Scan(np.full(61, 1.0), NARROW), 1001, standing(), HERE)  # hidden behind something nearer
    assert gaps(memory.obstacles, [2, 0]) == pytest.approx(0)
    memory.take(empty, 1002, standing(), HERE)
    assert len(memory.obstacles) == 0


def test_what_is_far_or_past_a_set_lifetime_is_forgotten():
    memory, empty = post_ahead(), Scan(np.full(61, inf), NARROW)
    memory.take(empty, 1, standing(x=8), HERE)
    assert len(memory.obstacles) == 0
    memory = Memory(replace(SENSING, lifetime=3))
    for time, sweep in [(0, Scan(np.full(61, 2.0), NARROW)), (2, Scan(np.full(61, 2.0), NARROW)), (4, empty)]:
        memory.take(sweep, time, standing(yaw=pi * (sweep is empty)), HERE)
    assert len(memory.obstacles)
    memory.take(empty, 6, standing(yaw=pi), HERE)
    assert len(memory.obstacles) == 0


@pytest.mark.parametrize("failed", [nan, -inf, 0, -1, 0.05])
def test_failed_beams_clear_nothing_and_make_a_scan_blind(failed):
    memory = post_ahead()
    assert "100% of its beams" in memory.take(Scan(np.full(61, failed), NARROW), 1, standing(), HERE)
    assert gaps(memory.obstacles, [2, 0]) == pytest.approx(0)


def test_a_return_too_close_to_measure_is_an_obstacle_at_the_least_range():
    memory = Memory(SENSING)
    memory.take(Scan(np.where(np.arange(61) == 30, -inf, inf), replace(NARROW, range_min=0.5)), 0, standing(), HERE)
    assert memory.obstacles.centers == pytest.approx(np.array([[0.5, 0]]))


@pytest.mark.parametrize(("failed", "yaw", "blind"), [(15, 0, True), (5, 0, False), (60, pi, False)])
def test_a_wide_blind_spot_counts_only_ahead_of_the_robot(failed, yaw, blind):
    ranges = np.where(np.abs((np.arange(360) + 180) % 360 - 180) < failed, nan, 3.0)
    assert bool(Memory(SENSING).take(Scan(ranges, ROUND), 0, standing(), pose(yaw=yaw))) == blind
    assert not Memory(SENSING).take(Scan(ranges, ROUND, no_return_is_free=True), 0, standing(), pose(yaw=yaw))


def test_a_scan_taken_while_turning_is_straightened():
    memory, ranges = Memory(SENSING), np.where(np.arange(360) == 180, 2.0, inf)
    turning = Motion(HERE, STILL, np.array([0, 0, 2.0]))
    memory.take(Scan(ranges, replace(ROUND, time_increment=0.1 / 360)), 0, turning, HERE)
    assert gaps(memory.obstacles, [2 * np.cos(pi + 0.1), 2 * np.sin(pi + 0.1)]) < 0.015


def test_a_camera_that_looks_down_sees_a_box_and_not_the_floor_the_lintel_or_the_robots_own_bumper():
    floor = [[x, y, 0.01] for x in np.arange(0.5, 3, 0.1) for y in np.arange(-1, 1, 0.1)]
    world = np.array([*floor, [0.25, 0, 0.2], [2, 0, 2.2], [1.5, 0.5, 0.1], [1.5, 0.5, 0.9], [nan, nan, nan]])
    mount, memory = pose(z=0.5, pitch=0.4), Memory(SENSING)
    assert memory.take(Cloud((world - mount[:3, 3]) @ mount[:3, :3], STILL), 0, standing(), mount) == ""
    assert memory.obstacles.centers == pytest.approx(np.array([[1.5, 0.5]]))


def test_a_lidar_that_is_mounted_at_height_zero_is_not_taken_to_see_floor():
    assert len(post_ahead().obstacles) == 1 and SENSING.min_height > 0


def test_a_cloud_clears_only_where_it_has_a_return_from_further_away():
    memory, sensing = Memory(replace(SENSING, dimension=3)), (0, standing(), HERE)
    memory.take(Cloud(np.array([[2.0, 0.1, 1], [0.1, 2, -1]]), STILL), *sensing)
    assert "no valid point" in memory.take(Cloud(np.array([[nan, 0, 0], [0, 0, 0], [inf, 0, 0]]), STILL), *sensing)
    assert "no valid point" in memory.take(Cloud(np.empty((0, 3)), STILL), *sensing) and len(memory.obstacles) == 2
    memory.take(Cloud(np.array([[20.0, 1, 10]]), STILL), *sensing)
    assert memory.obstacles.centers == pytest.approx(np.array([[0.1, 2, -1]]))


@given(st.integers(0, 10_000))
def test_the_robots_own_body_is_what_shapely_finds_inside_its_footprint(seed):
    rng = np.random.default_rng(seed)
    angles, points = np.sort(rng.uniform(0, 2 * pi, 7)), rng.uniform(-1, 1, (200, 3))
    corners = rng.uniform(0.2, 1, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    expected = shapely.contains_xy(shapely.Polygon(corners), points[:, :2])
    assert (replace(SENSING, footprint=corners).is_own(points) == expected).all()


def test_an_inflated_and_turned_costmap_gives_only_the_edge_of_its_lethal_cells():
    cells = np.zeros((40, 60), np.int8)
    cells[5:20, 25:45], cells[10:15, 30:40] = 99, 100
    found = Grid(cells, 0.1, pose(x=1, y=-1, yaw=pi / 2), unknown_is_free=True).obstacles(pose(x=1), HERE, SENSING)
    assert len(found) == 5 * 10 - 3 * 8
    assert [*found.centers.min(axis=0), *found.centers.max(axis=0)] == pytest.approx([0.55, 2.05, 0.95, 2.95])
    assert gaps(found, [[0.5, 2], [1, 3]]) == pytest.approx([0, 0], abs=1e-9)


def test_unknown_cells_and_all_beyond_a_grid_are_obstacles_but_for_those_under_the_robot():
    cells = np.zeros((40, 40), np.int8)
    cells[19:21, 19:21] = cells[:, 30:] = -1
    found = Grid(cells, 0.1, pose(x=-2, y=-2)).obstacles(HERE, HERE, SENSING)
    assert (gaps(found, [[1.05, 0.05], [-2.05, 0.05], [0.05, 2.05]]) < 0).all() and gaps(found, [0, 0]) > 0.9
    for lost in (pose(x=1e6), pose(x=1.5)):
        assert gaps(Grid(cells, 0.1, pose(x=-2, y=-2)).obstacles(HERE, lost, SENSING), lost[:2, 3]) < 0.3
    assert (
        gaps(Grid(np.full((400, 400), 100, np.int8), 0.1, pose(x=-20, y=-20)).obstacles(HERE, HERE, SENSING), [0, 0])
        < 1e-9
    )


def test_the_surroundings_are_trusted_only_while_every_source_is_well():
    frames = Frames("odom")
    frames.move("odom", "base_link", 0, standing(x=1, yaw=pi / 2))
    world = Surroundings(frames, SENSING, {"scan": 0.5, "obstacles": None})
    assert world.fault(0) == "nothing has arrived on scan yet"
    world.see("scan", Scan(np.full(61, inf), NARROW), "base_link", 0)
    assert (world.fault(0.4), world.fault(0.6)) == ("", "scan has been silent for over 0.5 s")
    world.refuse("obstacles", "its frame is unknown", 0)
    assert world.fault(0) == "obstacles is unusable: its frame is unknown"
    world.track("obstacles", Obstacles([[2, 0]], [0.5], [[1, 0]]), "base_link", 0)
    assert world.fault(0) == "" and world.obstacles(0.2).table[0] == pytest.approx([1, 2.2, 0, 1, 0.5, 1])


def test_a_grid_counts_only_once_tf_places_it():
    frames = Frames("odom")
    frames.move("odom", "base_link", 0, standing())
    world = Surroundings(frames, SENSING, {"map": inf})
    world.chart("map", Grid(np.full((1, 1), 100, np.int8), 1, HERE, unknown_is_free=True), "map", 0)
    assert len(world.obstacles(0)) == 0 and "does not join" in world.fault(0)
    frames.link("map", "odom", 0, (-2, 0, 0, 0, 0, 0, 1))
    assert world.obstacles(0).centers.tolist() == [[2.5, 0.5]] and world.fault(1e6) == ""


@pytest.mark.parametrize("gap", [0.01, 0.03])
def test_a_noisy_wall_beside_a_round_robot_is_covered_but_does_not_overlap_it(gap):
    rng, memory, angles = np.random.default_rng(0), Memory(SENSING), np.radians(np.arange(-30, 31))
    scans = (SENSING.radius + gap) / np.cos(angles) + rng.normal(0, 0.01, (40, len(angles)))
    for ranges in scans:
        memory.take(Scan(ranges, NARROW), 0, standing(), HERE)
    assert gaps(memory.obstacles, [0, 0]) > SENSING.radius
    assert gaps(memory.obstacles, [SENSING.radius + gap, 0]) < 0
    assert gaps(memory.obstacles, (ranges * [np.cos(angles), np.sin(angles)]).T[ranges > SENSING.radius]).max() < 0.01

from math import pi, sqrt

import numpy as np
import pytest

from nmoe_planner import Obstacles
from nmoe_planner.simulation.courses import WALL, wall
from nmoe_planner.world.router import Router

RADIUS = 0.3


def route(obstacles, goal, start=(0, 0), bounds=(-np.inf, np.inf)):
    router, start = Router(len(goal), RADIUS, room=0.1, sight=4), np.array(start, float)
    router.aim(np.array(goal, float), None)
    router.update(0, start, obstacles, start, np.array(bounds).reshape(2, -1))
    return router


def walls(*lines):
    posts = np.vstack([wall(*corners) for corners in lines])
    return Obstacles(posts, np.full(len(posts), WALL))


def test_the_way_round_a_disc_is_about_two_tangents_and_an_arc():
    router = route(Obstacles([[2, 0]], [1 - RADIUS]), [4, 0])
    assert router.open and router.route.length == pytest.approx(1.02 * (2 * sqrt(3) + pi / 3), rel=0.03)


@pytest.mark.parametrize(("half_width", "passes"), [(0.36, True), (0.2, False)])
def test_a_gap_is_taken_only_if_the_robot_fits(half_width, passes):
    side = half_width + WALL
    router = route(walls([[2, 1 + side], [2, 4]], [[2, 1 - side], [2, -4]]), [4, 0])
    assert router.open and (router.route.length < 5.5) == passes


def test_a_goal_that_is_walled_in_is_not_open_and_is_approached():
    router = route(walls([[3, 1], [5, 1], [5, -1], [3, -1], [3, 1]]), [3.5, 0])
    assert not router.open and router.route.points[-1] == pytest.approx([3 - WALL - RADIUS, 0], abs=0.1)


def test_moving_obstacles_do_not_shape_the_route():
    assert route(Obstacles([[2, 0]], [1], [[0, 1]]), [4, 0]).route.length == 4


def test_a_wall_is_remembered_out_of_sight_and_forgotten_once_it_is_seen_to_be_gone():
    router, nothing = route(walls([[3, -2], [3, 2]]), [6, 0]), Obstacles(np.zeros((0, 2)), [])
    anywhere, far, near = np.array([[-np.inf], [np.inf]]), np.array([-3.0, 0]), np.array([2.0, 0])
    assert router.update(2, far, nothing, far, anywhere).length > 9.5
    assert router.update(4, near, nothing, near, anywhere).length == 4


def test_in_space_the_route_keeps_under_the_ceiling():
    bounds = [[-np.inf, -np.inf, 0], [np.inf, np.inf, 1.5]]
    router = route(Obstacles([[3, 0, 0.6]], [1.2]), [6, 0, 1.2], (0, 0, 1.2), bounds)
    points = router.route.between(0, router.route.length, 0.05)[1]
    assert points[:, 2].max() <= 1.5 and np.linalg.norm(points - [3, 0, 0.6], axis=1).min() > 1.2 + RADIUS - 0.1


def test_the_way_to_a_far_goal_does_not_leave_by_the_floor():
    bounds = [[-np.inf, -np.inf, 0], [np.inf, np.inf, 9]]
    router = route(Obstacles([[2, 0, 0]], [1]), [50, 0, 0], start=[0, 0, 0], bounds=bounds)
    way = router.route.at(np.linspace(0, 6, 100))
    assert router.open and np.linalg.norm(way - [2, 0, 0], axis=1).min() > 1 + RADIUS / 2

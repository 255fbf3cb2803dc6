from math import pi, sqrt

import numpy as np
import pytest

from nmoe_planner import Obstacles, Status

ACROSS = {"start": [-2, 0], "goal": [2, 0]}


def test_a_plan_round_a_disc_dead_ahead_takes_two_tangents_and_an_arc(point_mass, replay):
    plan = replay(point_mass, **ACROSS, obstacles=Obstacles([[0, 0]], [1]))
    assert plan.duration == pytest.approx(2 * sqrt(3) + pi / 3, rel=0.01)


def test_the_shorter_way_round_is_taken(point_mass, replay):
    plan = replay(point_mass, **ACROSS, obstacles=Obstacles([[0, 0.1]], [1]))
    assert plan.trajectory.state(plan.duration / 2) == pytest.approx([0, -0.9], abs=0.02)


@pytest.mark.parametrize("obstacles", [None, Obstacles([], []), Obstacles([[0, 3]], [1]), Obstacles([[0, 0]], [0])])
def test_with_nothing_in_the_way_the_plan_is_straight(point_mass, replay, obstacles):
    assert replay(point_mass, **ACROSS, obstacles=obstacles).duration == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize("radius", [0.02, 0.002])
def test_a_thin_obstacle_between_two_knots_is_avoided(point_mass, replay, radius):
    plan = replay(point_mass, **ACROSS, obstacles=Obstacles([[0.1, 0]], [radius]))
    assert plan.duration == pytest.approx(4, rel=0.01)


def test_an_obstacle_is_avoided_where_it_will_be_and_not_where_it_is(point_mass, replay):
    arriving = replay(point_mass, **ACROSS, obstacles=Obstacles([[0, -2]], [0.5], [[0, 1]]))
    leaving = replay(point_mass, **ACROSS, obstacles=Obstacles([[2, 0]], [0.5], [[0, 1]]))
    assert arriving.duration > 4.05
    assert leaving.duration == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize("ends", [([-1, 0], [2, 0]), ([-2, 0], [1, 0])])
def test_an_end_may_touch_an_obstacle(point_mass, replay, ends):
    plan = replay(point_mass, start=ends[0], goal=ends[1], obstacles=Obstacles([[0, 0]], [1]))
    assert plan.duration == pytest.approx(sqrt(3) + 2 * pi / 3, rel=0.02)


def test_a_plan_round_a_disc_is_the_same_in_utm_coordinates(point_mass, replay):
    origin = np.array([5e5, 5e6])
    plan = replay(point_mass, start=origin - [2, 0], goal=origin + [2, 0], obstacles=Obstacles([origin], [1]))  # noqa: RUF005
    assert plan.duration == pytest.approx(2 * sqrt(3) + pi / 3, rel=0.01)


def test_more_obstacles_than_slots_are_all_avoided_and_certified(point_mass, replay):
    far = np.column_stack([np.linspace(-20, 20, 98), np.full(98, 6)])
    obstacles = Obstacles([*far, [-0.8, 0.1], [0.8, -0.1]], np.full(100, 0.4))
    plan = replay(point_mass, **ACROSS, obstacles=obstacles)
    assert {f"clearance of obstacle {number}" for number in range(100)} <= plan.certificate.margins.keys()
    assert plan.duration < 4.5


def test_a_planner_that_learned_no_obstacles_still_avoids_them(planners, replay):
    replay(planners("vehicle"), start=[0, -8, 0, 0], obstacles=Obstacles([[0, -4]], [1]))


@pytest.mark.parametrize(
    ("center", "status"), [([-2.2, 0], Status.START_IN_OBSTACLE), ([2, 0.2], Status.GOAL_IN_OBSTACLE)]
)
def test_an_end_inside_any_obstacle_is_refused_before_a_solve(point_mass, center, status):
    plan = point_mass.plan(**ACROSS, obstacles=Obstacles([[0, 0], [0, 9], center], [1, 1, 0.5]))
    assert (plan.status, plan.trajectory, plan.candidates) == (status, None, ())
    assert "0.3 inside obstacle 2" in plan.message


def test_a_start_at_the_goal_inside_an_obstacle_is_not_a_plan(point_mass):
    assert (
        point_mass.plan(start=[0, 0], goal=[0, 0], obstacles=Obstacles([[0, 0]], [1])).status
        is Status.START_IN_OBSTACLE
    )


def test_an_obstacle_too_fast_to_escape_gives_no_plan_and_is_named(point_mass):
    before = point_mass.plan(**ACROSS).cost
    plan = point_mass.plan(**ACROSS, obstacles=Obstacles([[-8, 0]], [5], [[10, 0]]))
    assert (plan.status, plan.trajectory) == (Status.INFEASIBLE, None)
    assert "obstacle 0" in plan.message or "top speed" in plan.message
    assert point_mass.plan(**ACROSS).cost == before


def test_a_walled_in_goal_gives_no_plan(point_mass):
    wall = Obstacles([[2 + np.cos(angle), np.sin(angle)] for angle in np.radians([60, 180, 300])], [0.9] * 3)
    plan = point_mass.plan(**ACROSS, obstacles=wall, deadline=3)
    assert (plan.ok, plan.trajectory) == (False, None)
    assert "chosen" not in [candidate.outcome for candidate in plan.candidates]
    assert not plan.certificate.ok

from math import sqrt

import numpy as np
import pytest

from nmoe_planner import Planner, Status


@pytest.mark.parametrize(
    ("start", "goal", "seconds"),
    [
        ([1, 0], [0, 0], 2),
        ([-8, 0], [0, 0], 6),  # 2 s to reach top speed, 2 s at it and 2 s to stop
        ([-8, 2], [0, 0], 5),
        ([-8, 0], [0, 2], 5),
        ([10, 0], [9, 0], 2),
        ([9, 0], [10, 0], 2),
        ([-10, 0], [10, 0], 12),
        ([0, 1], [0, 0], 1 + sqrt(2)),
    ],
)
def test_the_quickest_stop_is_bang_bang_even_with_an_end_on_a_limit(cart, replay, start, goal, seconds):
    assert replay(cart, start=start, goal=goal).duration == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize("excess", [1e-9, 1e-5, 1e-3])
def test_a_start_a_hair_over_a_limit_is_planned_and_gets_no_worse(cart, excess):
    plan = cart.plan(start=[-8, 2 + excess])
    assert plan.duration == pytest.approx(5, rel=0.01)
    assert plan.trajectory.state(np.linspace(0, 5, 2001))[:, 1].max() <= 2 + excess + 1e-6


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"start": [1, 2.5]}, Status.START_OUT_OF_BOUNDS, "v <= 2 by 0.5"),
        ({"start": [1, 0], "goal": [-10.01, 0]}, Status.GOAL_OUT_OF_BOUNDS, "x >= -10 by 0.01"),
        ({"start": [11, 0], "goal": [11, 0]}, Status.START_OUT_OF_BOUNDS, "x <= 10 by 1"),
    ],
)
def test_an_end_past_a_limit_is_refused_before_a_solve(cart, request_, status, cause):
    plan = cart.plan(**request_)
    assert (plan.status, plan.trajectory, plan.candidates) == (status, None, ())
    assert cause in plan.message


def test_a_cart_too_fast_to_stop_names_a_limit_and_then_answers_like_a_fresh_planner(cart):
    plan = cart.plan(start=[9, 2])
    assert (plan.status, plan.trajectory) == (Status.INFEASIBLE, None)
    assert "x <= 10" in plan.message or "u >= " in plan.message
    after, fresh = (planner.plan(start=[3, 1]) for planner in (cart, Planner(cart.problem)))
    assert after.trajectory.state_points.tolist() == fresh.trajectory.state_points.tolist()


@pytest.mark.parametrize("force", [0.05, 4])
def test_a_parameter_sets_the_limits_for_one_request_only(cart, replay, force):
    by_keyword, by_mapping = (
        replay(cart, start=[1, 0], force=force),
        cart.plan(start=[1, 0], parameters={"force": force}),
    )
    assert by_keyword.duration == by_mapping.duration == pytest.approx(2 / sqrt(force), rel=0.01)
    assert cart.plan(start=[1, 0]).parameters == [1]


@pytest.mark.parametrize("force", [0, -1])
def test_a_parameter_that_leaves_no_room_between_limits_gives_no_plan(cart, force):
    assert not cart.plan(start=[1, 0], force=force, deadline=1).ok


def test_a_parameter_given_twice_is_refused(cart):
    with pytest.raises(ValueError, match=r"force.*once"):
        cart.plan(start=[1, 0], force=1, parameters={"force": 2})

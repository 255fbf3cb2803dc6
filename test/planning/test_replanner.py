from types import SimpleNamespace

import numpy as np
import pytest

from nmoe_planner import Obstacles, problems
from nmoe_planner.planning.legs import RETRY_PERIOD
from nmoe_planner.planning.reckoning import DeadReckoning
from nmoe_planner.planning.replanner import Replanner

START = np.array([0.0, -6, 0, 0])


@pytest.fixture
def reckoning():
    return DeadReckoning(problems.vehicle().formulation, {})


@pytest.fixture
def clock():
    return SimpleNamespace(now=100.0)


@pytest.fixture
def replanner(planners, clock):
    """The vehicle, with a plan that drives straight up the y axis."""
    made = Replanner(planners("vehicle"), lambda: clock.now)
    made.set_goal()
    made.step(clock.now, START)
    return made


def test_a_late_state_is_rolled_forward_under_the_controls_applied_since(reckoning):
    reckoning.apply(9.0, np.array([0.0, 2.0]))
    reckoning.apply(10.2, np.array([0.0, -1.0]))
    reckoning.observe(10.0, np.array([0.0, 0, 0, 1]), now=10.35)
    distance = (1 * 0.2 + 2 * 0.2**2 / 2) + (1.4 * 0.15 - 0.15**2 / 2)
    assert reckoning.state(10.35) == pytest.approx([0, distance, 0, 1.25])


def test_a_state_that_was_overtaken_is_ignored_and_a_stale_one_refused(reckoning):
    reckoning.observe(10.0, np.ones(4), now=10.0)
    reckoning.observe(9.9, np.zeros(4), now=10.0)
    with pytest.raises(ValueError, match="60 s old"):
        reckoning.observe(10.0, np.zeros(4), now=70.0)
    assert reckoning.state(10.0).tolist() == [1, 1, 1, 1]


def test_a_malformed_goal_leaves_the_plan_in_force(replanner, clock):
    with pytest.raises(ValueError, match="'z' is unknown"):
        replanner.set_goal({"z": 1})
    replanner.step(clock.now, START)
    assert replanner.plan.id == 1


def test_moving_obstacles_are_advanced_by_their_stamp_and_a_repeat_is_no_news(replanner, clock):
    replanner.set_obstacles(Obstacles([[20, 0]], [1], [[2, 0]]), stamp=98.5)
    assert replanner.obstacles(100.0).centers.tolist() == [[23, 0]]
    replanner.step(clock.now, START)
    replanner.set_obstacles(Obstacles([[23, 0]], [1], [[2, 0]]), stamp=100.0)
    assert not replanner.is_due(clock.now)


def test_an_obstacle_that_has_since_moved_onto_the_robot_withdraws_the_plan_until_it_has_passed(replanner, clock):
    replanner.set_obstacles(Obstacles([[-5, -6]], [1], [[5, 0]]), stamp=99.0)
    replanner.step(clock.now, START)
    assert replanner.plan is None and "obstacle" in replanner.reason
    assert not replanner.is_due(clock.now)
    clock.now += RETRY_PERIOD
    replanner.step(clock.now, START)
    assert replanner.plan.start == clock.now


def test_an_interrupted_goal_is_resumed_but_one_that_was_reached_is_not(replanner, clock):
    replanner.withdraw("interrupted")
    replanner.step(clock.now, START)
    clock.now = replanner.plan.end
    replanner.withdraw("interrupted")
    assert not replanner.is_due(clock.now)


def test_a_slow_plan_is_refined_once_from_the_newer_state(replanner, clock):
    replanner.set_goal()
    for number, start in ((2, START), (3, np.add(START, [0, 0.1, 0, 0]))):
        clock.now += 0.3
        replanner.step(clock.now - 0.3, start)
        assert replanner.plan.id == number and replanner.plan.trajectory.state(0) == pytest.approx(start, abs=1e-3)
    assert not replanner.is_due(clock.now)


@pytest.mark.parametrize(("center", "kept"), [([9, 0], True), ([0, -1.5], False)])
def test_a_failed_replan_keeps_the_plan_in_force_only_if_that_is_still_clear(planners, replanner, clock, center, kept):
    clock.now += 0.5
    replanner.set_obstacles(Obstacles([center, [30, 30]], [0.5, 1]), stamp=clock.now)
    refusal = replanner.step(clock.now, np.array([30.0, 30, 0, 0]))  # a state inside an obstacle has no plan
    assert not refusal.ok and (replanner.plan is not None) == kept

from math import pi

import numpy as np
import pytest

from nmoe_planner import Obstacles, Problem, Trajectory, problems
from nmoe_planner.control import Tracker
from nmoe_planner.ocp.requests import draw_requests
from nmoe_planner.simulation import Disturbances, Plant, rollout

CROSSING = Trajectory([0, 2], [[[-1, 0], [1, 0]]], [[[1, 0]]])


@pytest.fixture(scope="module")
def puck():
    ocp = Problem("puck")
    x, y = ocp.state("x", start=(-1, 1), goal=1), ocp.state("y", start=(-1, 1), goal=0)
    east, north = ocp.control("east", limits=(-2, 2)), ocp.control("north", limits=(-2, 2))
    ocp.dynamics(x=east, y=north + ocp.parameter("wind", default=0))
    ocp.pose([x, y])
    ocp.minimize(ocp.duration)
    return Tracker(ocp)


@pytest.mark.parametrize("delay", [0, 0.004, 0.02, 0.027])
def test_a_rollout_is_the_tracker_and_the_plant_stepped_by_hand(puck, delay):
    disturbances, wind = Disturbances(noise=0.01, delay=delay, gain=0.9), {"wind": 0.2}
    result = rollout(
        puck, CROSSING, start=[-1, 0.3], disturbances=disturbances, plant_parameters=wind, settle=0.505, seed=3
    )
    plant = Plant(puck.problem, [-1, 0.3], wind, disturbances, seed=3)
    for tick, seconds in enumerate(np.diff(result.times)):
        command = puck.control(result.times[tick], plant.measure())
        assert command == pytest.approx(result.controls[tick], abs=1e-9)
        plant.step(command, seconds)
    assert plant.time == pytest.approx(2.505)
    assert plant.state == pytest.approx(result.states[-1], abs=1e-9)


@pytest.mark.parametrize(
    ("obstacles", "depth"),
    [
        (Obstacles([], []), 0),
        (Obstacles([[0, 0.6]], [0.5]), 0),
        (Obstacles([[0, 0.6], [0.5, -0.3]], [0.7, 0.5]), 0.2),
        (Obstacles([[0.005, 0]], [0.002]), 0.002),  # between two ticks
        (Obstacles([[0, 1.2]], [0.5], [[0, -1]]), 0.5 - 0.2 / np.sqrt(2)),
    ],
)
def test_penetration_is_the_depth_of_the_closest_approach(puck, obstacles, depth):
    assert rollout(puck, CROSSING, obstacles=obstacles).penetration == pytest.approx(depth, abs=1e-9)


def test_free_entries_of_the_goal_do_not_count(puck):
    result = rollout(puck, CROSSING, goal={"x": 1}, plant_parameters={"wind": 3})
    assert result.states[-1, 1] > 5
    assert result.succeeded


def test_a_stabilisable_goal_gets_five_more_seconds_and_the_strict_test():
    tracker = Tracker(problems.pendulum())
    near = Trajectory([0, 1], [[[-3 * pi + 0.2, 0]]], [[[0]]])
    result = rollout(tracker, near)
    assert result.stabilized and result.succeeded
    assert result.times == pytest.approx(np.arange(601) / 100)
    weak = rollout(tracker, near, disturbances=Disturbances(gain=0), settle=0.01)
    assert 0.1 < weak.final_error < 0.5 and not weak.succeeded


@pytest.mark.parametrize(("aside", "succeeded"), [(0.45, True), (0.55, False)])
@pytest.mark.parametrize("seconds", [0, 0.123])
def test_a_goal_that_cannot_be_stabilised_is_judged_at_the_end_by_the_loose_test(aside, succeeded, seconds):
    parked = Trajectory([0, seconds], [[[aside, 0, 2 * pi, 0]]], [[[0, 0]]])
    result = rollout(Tracker(problems.vehicle()), parked)
    assert not result.stabilized
    assert result.times[-1] == seconds
    assert result.final_error == pytest.approx(aside)
    assert result.succeeded == succeeded


def test_a_rollout_that_diverges_fails():
    ocp = Problem("runaway")
    x = ocp.state("x", start=(-1, 1), goal=0)
    ocp.dynamics(x=x**3 + ocp.control("u", limits=(-1, 1)))
    ocp.minimize(ocp.duration)
    result = rollout(Tracker(ocp), Trajectory([0, 1], [[[0]]], [[[0]]]), start=[5])
    assert result.final_error == np.inf and not result.succeeded


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": [0]}, "start has 1 values"),
        ({"settle": 1e9}, "steps"),
        ({"disturbances": Disturbances(delay=1e6)}, "delay"),
        ({"obstacles": Obstacles([[0, 0, 0]], [1])}, "obstacles have 3 coordinates"),
        ({"disturbances": {"noise": 0.1}}, "must be a Disturbances"),
        ({"plant_parameters": {"gale": 1}}, "'gale' is unknown"),
    ],
)
def test_bad_input_is_named(puck, keywords, message):
    with pytest.raises(ValueError, match=message):
        rollout(puck, CROSSING, **keywords)


@pytest.mark.parametrize("name", ["pendulum", "vehicle"])
def test_shipped_plans_arrive_despite_noise_and_a_wrong_gain(planners, name):
    planner = planners(name)
    tracker = Tracker(planner.problem)
    for seed, request in enumerate(draw_requests(planner.problem, 40, np.random.default_rng(0))):
        plan = planner.plan(**request)
        assert rollout(tracker, plan).final_error < 0.02
        for gain in (0.95, 1.05):
            assert rollout(tracker, plan, disturbances=Disturbances(noise=0.01, gain=gain), seed=seed).succeeded


def test_a_plan_brings_its_own_goal(planners):
    planner = planners("vehicle")
    plan = planner.plan(start=[4, 7, -2.4, 0], goal={"x": -3, "y": 2, "v": 0})
    result = rollout(Tracker(planner.problem), plan)
    assert result.states[-1, [0, 1, 3]] == pytest.approx([-3, 2, 0], abs=0.02)
    assert result.error[2] == 0 and result.succeeded

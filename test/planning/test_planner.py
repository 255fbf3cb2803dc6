"""Requests that trip planners up, on the pendulum and the vehicle."""

from math import inf, nan, pi, sqrt

import numpy as np
import pytest

from nmoe_planner import Obstacles, Planner, Status, Trajectory, problems

START = np.array([4, 7, -2.4, 0])


@pytest.fixture
def vehicle(planners):
    return planners("vehicle")


def straight_drive_cost(metres):
    """The least of 10 T + 12 d² / T³, from rest to rest."""
    return 40 / 3 * sqrt(sqrt(3.6) * metres)


@pytest.mark.parametrize("metres", [0.002, 0.1, 5, -5, 100, 250])
def test_a_straight_drive_of_any_length_costs_what_calculus_gives(vehicle, replay, metres):
    plan = replay(vehicle, start=[0, -metres, 0, 0])
    assert plan.cost == pytest.approx(straight_drive_cost(abs(metres)), rel=0.01)


@pytest.mark.parametrize("aside", [1e-9, 0.001, 0.002, 0.05, -0.2, 0.5])
def test_a_start_just_beside_the_goal_costs_less_than_one_a_metre_away(vehicle, replay, aside):
    assert replay(vehicle, start=[aside, 0, 0, 0]).cost <= vehicle.plan(start=[1, 0, 0, 0]).cost


@pytest.mark.parametrize("start", [[0, 0, pi, 0], [0, 0, 0, 3], [0, 0, 0.01, 0], [0, 5, pi, 0]])
def test_a_start_on_a_plane_of_symmetry_is_planned(vehicle, replay, start):
    replay(vehicle, start=start)


def test_a_hanging_pendulum_picks_a_side(planners, replay):
    assert replay(planners("pendulum"), start=[0, 0]).duration > pi


@pytest.mark.parametrize("start", [[100, -100, 1, 0], [-60, 90, -3, 31], [3, 2, 1, -31], [150, 200, 2, 0]])
def test_ten_times_the_vehicles_range_is_planned(vehicle, replay, start):
    replay(vehicle, start=start)


@pytest.mark.parametrize("rate", [5, -20])
def test_ten_times_the_pendulums_range_is_planned(planners, replay, rate):
    replay(planners("pendulum"), start=[1, rate])


@pytest.mark.parametrize("start", [[1e12, 0, 1, 0], [1, 2, 3, 1e200]])
def test_an_absurd_start_gets_a_status_that_can_be_read_and_spoils_no_later_answer(vehicle, start):
    far, plan = [30, 2, 1, 0], vehicle.plan(start=start, deadline=1)
    assert (plan.ok, plan.trajectory, plan.cost) == (False, None, inf)
    assert plan.message in repr(plan)
    assert not plan.certificate.ok
    assert "chosen" not in [candidate.outcome for candidate in plan.candidates]
    fresh = Planner.load("vehicle")
    assert [vehicle.plan(start=each).cost for each in (START, far)] == [
        fresh.plan(start=each).cost for each in (START, far)
    ]


@pytest.mark.parametrize(("start_turns", "goal_turns"), [(1, 0), (-1000, 0), (0, 3), (7, -2)])
def test_wound_up_headings_give_the_same_motion(vehicle, start_turns, goal_turns):
    turn, plain = np.array([0, 0, 2 * pi, 0]), vehicle.plan(start=START)
    wound = vehicle.plan(start=START + start_turns * turn, goal=goal_turns * turn)
    assert wound.trajectory.state_points - start_turns * turn == pytest.approx(plain.trajectory.state_points, abs=1e-4)


def test_the_motion_does_not_jump_where_the_heading_crosses_half_a_turn(vehicle):
    below, above = (vehicle.plan(start=[4, 7, heading, 1]).trajectory for heading in (pi - 1e-6, -pi + 1e-6))
    assert below.state_points[..., :2] == pytest.approx(above.state_points[..., :2], abs=0.05)


@pytest.mark.parametrize("pose", [(3, -2, 1), (-40, 15, -pi), (0, 0, pi / 2), (5e5, 5e6, 0), (5e5, 5e6, 2.5)])
def test_any_goal_pose_even_in_utm_coordinates_gives_the_same_motion_as_the_origin(vehicle, replay, pose):
    x, y, theta = pose
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(theta), -np.sin(theta)], [np.sin(theta), np.cos(theta)]]
    goal, plain = np.array([x, y, theta, 0]), vehicle.plan(start=START)
    moved = replay(vehicle, start=START @ turn + goal, goal=goal)
    assert (moved.trajectory.state_points - goal) @ turn.T == pytest.approx(plain.trajectory.state_points, abs=1e-3)


def test_a_goal_by_name_leaves_the_other_entries_free(vehicle, replay):
    plan = replay(vehicle, start=[2, 0, 0, 0], goal={"x": 2, "y": 5})
    assert plan.goal == pytest.approx([2, 5, nan, nan], nan_ok=True)
    assert plan.cost == pytest.approx(40 / 3 * sqrt(sqrt(0.9) * 5), rel=0.01)  # the least of 10 T + 3 d² / T³


def test_a_goal_of_speed_alone_costs_what_calculus_gives(vehicle, replay):
    assert replay(vehicle, start=[1, 2, 3, 3], goal={"v": 0}).cost == pytest.approx(2 * 3 * sqrt(10), rel=0.01)


def test_a_goal_at_speed_is_planned(vehicle, replay):
    replay(vehicle, start=START, goal=[1, 1, 1, 2])


def test_a_poor_guess_is_tried_and_replaced(vehicle):
    looping = vehicle.plan(start=[9, -9, 3, 3]).trajectory
    plan = vehicle.plan(start=START, guess=looping)
    assert plan.cost <= vehicle.plan(start=START).cost * 1.001
    assert "guess" in [candidate.source for candidate in plan.candidates]


def test_a_guess_at_a_poor_local_optimum_is_replaced(planners):
    pendulum, start = planners("pendulum"), [2.5, 0.5]
    best, restarts = pendulum.plan(start=start), Planner(pendulum.problem).plan(start=start)
    poor = next(each for each in restarts.candidates if each.trajectory and each.cost > 1.5 * best.cost)
    assert restarts.cost == pytest.approx(best.cost, rel=0.01)
    assert pendulum.plan(start=start, guess=poor.trajectory).cost == pytest.approx(best.cost, rel=1e-3)


def test_a_wild_guess_or_a_failed_or_resting_plan_as_a_guess_does_no_harm(vehicle):
    wild = Trajectory([0, 1e9], np.full((1, 2, 4), 1e200), np.full((1, 1, 2), -1e200))
    for guess in (wild, vehicle.plan(start=START, deadline=0), vehicle.plan(start=[0] * 4)):
        plan = vehicle.plan(start=START, guess=guess)
        assert plan.cost == pytest.approx(vehicle.plan(start=START).cost, rel=1e-3)
        assert [candidate.outcome for candidate in plan.candidates].count("chosen") == 1


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"start": [1, 2, 3]}, "start has 3 values, but vehicle needs 4: x, y, theta, v"),
        ({"start": [1, 2, nan, 0]}, "start.*NaN"),
        ({"start": None}, "start must give x, y, theta, v"),
        ({"goal": [0, inf, 0, 0]}, "goal.*infinity"),
        ({"goal": {"yaw": 0}}, "'yaw' is unknown in goal.*x, y, theta, v"),
        ({"obstacle": None}, "'obstacle' is unknown.*did you mean obstacles"),
        ({"gaol": [0] * 4}, "'gaol' is unknown.*did you mean goal"),
        ({"Dedline": 1}, "did you mean deadline"),
        ({"mass": 1}, "'mass' is unknown.*use one of start, goal"),
        ({"obstacles": Obstacles([[0, 0, 9]], [1])}, "3 coordinates"),
        ({"deadline": -1}, "deadline"),
        ({"deadline": nan}, "deadline"),
        ({"deadline": "1"}, "deadline"),
        ({"guess": np.zeros((25, 4))}, "guess must be a Trajectory"),
        ({"guess": Trajectory([0, 1], np.zeros((1, 2, 2)), np.zeros((1, 1, 1)))}, "guess.*4 states"),
    ],
)
def test_a_malformed_request_is_named_and_changes_no_later_answer(vehicle, request_, cause):
    before = vehicle.plan(start=START).cost
    with pytest.raises(ValueError, match=cause):
        vehicle.plan(**{"start": START, **request_})
    assert vehicle.plan(start=START).cost == before


def test_a_deadline_with_no_time_to_seat_obstacles_refuses_only_those_in_the_way(vehicle, monkeypatch):
    monkeypatch.setattr(vehicle._engine, "building_seconds", inf)
    monkeypatch.setattr(vehicle._fallback, "_wider", {})
    free = vehicle.plan(start=START)
    aside = vehicle.plan(start=START, obstacles=Obstacles([[50, 50]], [1]), deadline=60)
    assert aside.cost == free.cost and aside.certificate.margins["clearance of obstacle 0"] > 50
    for time in np.linspace(0.2, 0.8, 4) * free.duration:  # on the line between the ends, and off it
        late = vehicle.plan(start=START, obstacles=Obstacles([free.trajectory.state(time)[:2]], [0.1]), deadline=60)
        assert (late.status, late.certificate.ok) == (Status.TIMEOUT, False) and "reserve" in late.message


def test_obstacles_are_never_ignored_by_a_problem_with_no_pose(planners):
    with pytest.raises(ValueError, match="no pose"):
        planners("pendulum").plan(start=[0, 0], obstacles=Obstacles([[0, 0]], [1]))


def test_a_planner_names_what_it_cannot_be_built_from(planners, cart):
    with pytest.raises(ValueError, match=r"Planner\.load"):
        Planner("vehicle")
    with pytest.raises(ValueError, match=r"Planner\.load"):
        Planner(problems.vehicle(), "vehicle.safetensors")
    with pytest.raises(ValueError, match=r"another problem \(pendulum\)"):
        Planner(problems.vehicle(), planners("pendulum").model)
    with pytest.raises(ValueError, match="predict needs a model"):
        cart.predict(start=[1, 0])


def test_without_a_compiler_the_plan_is_the_same(planners, monkeypatch):
    compiled = planners("pendulum").plan(start=[1, -1])
    monkeypatch.setenv("CC", "no-such-compiler")
    interpreted = Planner.load("pendulum").plan(start=[1, -1])
    assert interpreted.cost == pytest.approx(compiled.cost, rel=1e-7)
    assert interpreted.trajectory.state_points == pytest.approx(compiled.trajectory.state_points, abs=1e-6)

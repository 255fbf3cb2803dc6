"""Each way in which local planners fail their users, in closed loop."""

from dataclasses import replace
from functools import cache
from math import inf, pi

import numpy as np
import pytest

from nmoe_planner import Obstacles, Pilot, Progress, Tracker
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.planning import contest, driver
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.simulation import Disturbances, Plant, courses
from nmoe_planner.simulation.courses import Course
from nmoe_planner.simulation.drives import drive
from nmoe_planner.simulation.scenario import load_scenario

RADIUS, MARGIN, PERIOD = 0.267, 0.04, 0.05
NOTHING, DISC, AT_REST = Obstacles([], []), Obstacles([[3, 0.1]], [0.8]), [0.0] * 5
CRUISING = [0, 0, 0, 2.0, 0]


@cache
def rover():
    return Pilot.load("rover", radius=RADIUS, deadline=inf).driver


@pytest.fixture
def pilot():
    made = Pilot(rover(), inf)
    made.reset()
    return made


@pytest.fixture
def uncompiled(monkeypatch):
    """A short drive in CasADi's virtual machine takes less than compiling for it."""
    rover()  # the kernels that all robots on a plane share stay compiled
    monkeypatch.setenv("CC", "no-such-compiler")


def course(obstacles=NOTHING, start=(0, 0, 0), goal=(6, 0), guide=None):
    return Course(np.array(start, float), np.array(goal, float), obstacles, guide)


def walls(*corners):
    posts = courses.wall(*corners)
    return Obstacles(posts, np.full(len(posts), courses.WALL))


def run(pilot, state, goal, obstacles, seconds):
    """The states, one a cycle. `obstacles` is a function of the time."""
    plant, states = Plant(pilot.problem, state, pilot.parameters), []
    while plant.time < seconds:
        plant.step(pilot.step(plant.time, plant.state, goal, obstacles(plant.time)), PERIOD)
        states.append(plant.state)
    return np.array(states)


def test_an_open_run_takes_about_the_bang_bang_time_and_ends_on_the_pose(pilot):
    result = drive(pilot, course(goal=(8, 0, 0)))
    assert result.arrived and result.states[-1] == pytest.approx([8, 0, 0, 0, 0], abs=0.03)
    assert 8 / 2 + 2 / 2 < result.duration < 5.6
    assert result.states[:, 3].max() < 2.01


def test_every_plan_is_clear_at_every_instant_and_ends_at_rest_in_sight(pilot):
    crossing = courses.crossing(np.random.default_rng(1), 30)
    result = drive(pilot, crossing)
    assert result.arrived and result.clearance > 0
    for plan in {plan.id: plan for plan in result.plans}.values():
        times, around = np.linspace(0, plan.trajectory.duration, 300), crossing.obstacles.after(plan.start)
        states = plan.trajectory.state(times)
        gaps = np.linalg.norm(around.centers + around.velocities * times[:, None, None] - states[:, None, :2], axis=2)
        assert (gaps - around.radii)[:, gaps[0] < 3.95].min(initial=inf) >= RADIUS
        assert np.linalg.norm(states[:, :2] - states[0, :2], axis=1).max() < 4 - RADIUS
        assert states[-1, 3:] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_a_thicket_is_passed_with_delay_lag_and_noise_that_it_was_not_told_of(pilot, seed):
    thicket = courses.thicket(np.random.default_rng(seed), 220)
    result = drive(pilot, thicket, Disturbances(noise=0.02, delay=0.1, lag=0.2), arrival=1, seed=seed)
    assert result.arrived and result.clearance > MARGIN / 2


def test_actuators_that_deliver_a_third_make_it_slow_and_not_crash(pilot):
    result = drive(pilot, course(DISC), Disturbances(gain=0.3), arrival=0.3)
    assert result.arrived and result.clearance > MARGIN


@pytest.mark.parametrize("gain", [0.3, 0.5])
def test_weak_brakes_are_allowed_for_at_a_goal_before_a_wall(pilot, gain):
    result = drive(pilot, course(walls([10, -3], [10, 3]), goal=(9.5, 0)), Disturbances(gain=gain), limit=15)
    assert result.arrived and result.clearance > MARGIN and pilot.plan.parameters["max_accel"] == 2


def test_a_start_at_the_goal_has_arrived_without_moving(pilot):
    result = drive(pilot, course(goal=(0, 0)))
    assert result.arrived and result.duration < 0.3 and np.abs(result.states).max() < 1e-3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("time", np.nan),
        ("state", [0, 0, inf, 0, 0]),
        ("state", [0, 0, 0]),
        ("goal", [np.nan, 0]),
        ("goal", [1]),
        ("goal", {"x": 1}),
        ("goal", {"x": 1, "y": 0, "speed": 1}),
        ("obstacles", Obstacles([[1, 2, 3]], [1])),
        ("obstacles", [[1, 2]]),
        ("guide", [[0, 0, 0]]),
        ("stamp", -9),
    ],
)
def test_a_malformed_argument_is_named_and_changes_no_later_control(pilot, name, value):
    good = {"time": 0.0, "state": AT_REST, "goal": [6, 0], "obstacles": DISC}
    expected = pilot.step(**good)
    pilot.reset()
    with pytest.raises(ValueError, match="state" if name == "stamp" else name):
        pilot.step(**{**good, name: value})
    assert pilot.step(**good) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"radius": -1}, "radius"),
        ({"radius": 1, "footprint": [[0, 0], [1, 0], [0, 1]]}, "not both"),
        ({"footprint": [[0, 0], [1, 0]]}, "footprint"),
        ({"sight": 0.4}, "sight is 0.4"),
    ],
)
def test_bad_options_are_refused_before_anything_is_compiled(keywords, message):
    with pytest.raises(ValueError, match=message):
        Pilot.load("rover", **keywords)


@pytest.mark.parametrize("limits", [{"max_speed": 0}, {"max_reverse_speed": -1}, {"max_sped": 1}])
def test_bad_limits_are_named(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        Pilot(rover(), **limits)


def test_other_limits_need_no_retraining_and_reversing_can_be_forbidden():
    pilot = Pilot(rover(), inf, max_speed=0.6, max_reverse_speed=0, max_turn_rate=0.7)
    result = drive(pilot, course(goal=(-1.2, 0)))
    assert result.arrived and -0.005 < result.states[:, 3].min() < result.states[:, 3].max() < 0.605
    assert np.abs(result.states[:, 4]).max() < 0.705


@pytest.mark.parametrize("shift", [(0, 0, -14 * pi), (5e5, 5e6, 0)], ids=["wound up", "UTM"])
def test_the_motion_is_the_same_in_other_coordinates(pilot, shift):
    def westwards(x, y, yaw):
        return drive(pilot, course(Obstacles([[x - 3, y + 0.3]], [0.8]), (x, y, yaw + 3.1), (x - 6, y))).states

    near, far = westwards(0, 0, 0), westwards(*shift)
    assert near[:, 2].min() < pi < near[:, 2].max()
    assert far[:80, :3] - shift == pytest.approx(near[:80, :3], abs=0.03)


def test_a_point_between_two_knots_is_avoided(pilot):
    result = drive(pilot, course(Obstacles([[2.93, 0]], [0])))
    assert result.arrived and result.clearance > MARGIN


@pytest.mark.parametrize("speed", [0, -1])
def test_one_side_of_an_obstacle_dead_ahead_is_chosen_and_kept(pilot, speed):
    disc = Obstacles([[4 - 3 * speed, 0]], [0.6], [[speed, 0]])
    result = drive(pilot, course(disc, goal=(9, 0)), Disturbances(noise=0.005))
    before = result.times[result.states[:, 0] < disc.centers[0, 0] + speed * result.times]
    middles = np.array([plan.trajectory.state(plan.trajectory.duration / 2)[1] for plan in result.plans[: len(before)]])
    assert result.arrived and result.clearance > MARGIN
    assert len(set(np.sign(middles[np.abs(middles) > 0.15]))) == 1


def test_a_clearly_better_way_round_replaces_the_one_taken(pilot):
    closed, opened = walls([3.5, -2.5], [3.5, 3.5]), walls([3.5, -2.5], [3.5, -0.7])
    states = run(pilot, AT_REST, [7, 0], lambda time: closed if time < 0.6 else opened, 4)
    assert states[11, 2] < -0.2 and states[np.abs(states[:, 0] - 3.5).argmin(), 1] > -0.7


def test_the_networks_candidates_are_refined_and_some_are_chosen(pilot):
    crossing, chosen = courses.crossing(np.random.default_rng(1), 30), set()
    plant = Plant(pilot.problem, [-6, 0, 0, 0, 0])
    while plant.time < 6:
        plant.step(pilot.step(plant.time, plant.state, [8, 0], crossing.obstacles.after(plant.time)), PERIOD)
        if pilot.answer:
            assert pilot.answer.certificate.ok
            chosen |= {each.source.split()[0] for each in pilot.answer.candidates if each.outcome == "chosen"}
    assert {"last", "expert"} <= chosen


def test_a_wall_that_appears_is_stopped_for(pilot):
    room = walls([-2, 2], [2.6, 2], [2.6, -2], [-2, -2], [-2, 2])
    states = run(pilot, CRUISING, [9, 0], lambda time: room if time > 0.4 else NOTHING, 4)
    assert states[:, 0].max() < 2.6 - courses.WALL - RADIUS and abs(states[-1, 3]) < 1e-3
    assert (pilot.status, pilot.reason) == (Progress.BLOCKED, "no route leads to the goal")


def test_with_no_clear_stop_there_is_no_plan_it_brakes_in_full_and_later_drives_again(pilot):
    control = pilot.step(0, CRUISING, [9, 0], walls([0.6, -3], [0.6, 3]))
    assert (pilot.status, pilot.plan) == (Progress.EMERGENCY, None) and "no stop is certified" in pilot.reason
    assert control == pytest.approx([-2, 0])
    pilot.step(PERIOD, [0.0975, 0, 0, 1.9, 0], [9, 0], NOTHING)
    assert pilot.status is Progress.DRIVING and pilot.answer.certificate.ok


def test_a_robot_that_touches_an_obstacle_stays_and_says_so(pilot):
    states = run(pilot, AT_REST, [6, 0], lambda _: Obstacles([[9, 9], [0.5, 0]], [1, 0.3]), 0.5)
    assert np.abs(states).max() < 1e-9 and (pilot.status, pilot.reason) == (Progress.EMERGENCY, "it touches obstacle 1")


def test_from_inside_the_margin_it_drives_out_without_coming_closer(pilot):
    result = drive(pilot, course(Obstacles([[RADIUS + 0.3 + 0.015, 0]], [0.3]), goal=(3, 0)))
    assert result.arrived and result.clearance > 0.015 - 0.003


def test_a_dead_end_deeper_than_its_sight_is_left(pilot):
    result = drive(pilot, course(walls([1, 1.5], [7, 1.5], [7, -1.5], [1, -1.5]), goal=(9, 0)), arrival=1)
    assert result.arrived and result.clearance > MARGIN


def test_a_hairpin_whose_end_is_just_behind_a_wall_is_driven_round(pilot):
    result = drive(pilot, course(walls([0.4, -1.4], [0.4, 3.5], [-2, 3.5]), goal=(1.0, 3)), limit=15)
    assert result.arrived and result.clearance > MARGIN


def test_a_robot_that_turns_very_slowly_still_sets_off():
    pilot = Pilot(rover(), inf, max_turn_rate=0.15, max_reverse_speed=0)
    pilot.reset()
    assert abs(run(pilot, AT_REST, [-9, 0.5], lambda _: NOTHING, 7)[-1, 2]) > 0.2


def test_a_guide_is_followed_and_left_only_where_it_is_blocked(pilot):
    guide = np.array([[0, 0], [0, 4], [8, 4], [8, 0.0]])
    result = drive(pilot, course(Obstacles([[4, 4]], [0.6]), goal=(8, 0), guide=guide))
    assert result.arrived and result.clearance > MARGIN
    assert result.states[np.abs(result.states[:, 0] - 4) < 1.5, 1].min() > 2.5


def test_a_goal_inside_an_obstacle_ends_in_a_stop_beside_it(pilot):
    result = drive(pilot, course(DISC, goal=(3, 0)))
    assert not result.arrived and result.statuses[-1] is Progress.BLOCKED and result.clearance > MARGIN
    assert result.states[-1, 3:] == pytest.approx(0, abs=1e-3) and result.duration < 15


def test_when_time_is_up_only_the_last_plan_is_refined_and_it_still_drives():
    pilot = Pilot(rover(), deadline=0)
    pilot.reset()
    states = run(pilot, AT_REST, [9, 0], lambda _: DISC, 2)
    assert [each.source for each in pilot.answer.candidates] == ["last plan"]
    assert pilot.answer.certificate.ok and states[-1, 0] > 1.5


def test_when_the_solver_fails_the_plan_in_force_is_run_to_its_stop(pilot, monkeypatch):
    pilot.step(0, CRUISING, [9, 0], DISC)
    plan = pilot.plan
    monkeypatch.setattr(contest.Contest, "enter", lambda *_: None)
    states = run(pilot, CRUISING, [9, 0], lambda _: DISC, plan.end + 0.5)
    assert pilot.plan is plan and pilot.status is Progress.WAITING
    assert states[-1] == pytest.approx(plan.trajectory.state(plan.end), abs=driver.ASTRAY)


def test_ten_thousand_points_are_all_kept_clear_of(pilot):
    x = np.tile(np.linspace(-0.5, 2, 5000), 2)
    points = np.column_stack([x, np.repeat([-0.5, 0.5], 5000) + 0.2 * np.sin(2 * x)])
    result = drive(pilot, course(Obstacles(points, np.zeros(10_000)), goal=(3, 0)), arrival=1)
    assert result.arrived and result.clearance > MARGIN and np.abs(result.states[:, 1]).max() < 0.3


def test_a_state_that_is_350_ms_late_gives_the_motion_that_a_fresh_one_does(pilot):
    fresh = run(pilot, AT_REST, [6, 0], lambda _: DISC, 5)
    pilot.reset()
    plant, history = Plant(pilot.problem, AT_REST), [AT_REST] * 8
    while plant.time < 5:
        plant.step(pilot.step(plant.time, history[-8], [6, 0], DISC, stamp=plant.time - 7 * PERIOD), PERIOD)
        history.append(plant.state)
    assert np.array(history[8:])[:, :2] == pytest.approx(fresh[:, :2], abs=0.1)


def test_a_far_goal_is_reached_by_plans_like_those_it_learned(pilot):
    assert run(pilot, CRUISING, [5e4, 0], lambda _: NOTHING, 1)[-1] == pytest.approx([2, 0, 0, 2, 0], abs=0.11)


def test_after_a_jump_in_position_it_plans_from_where_it_is(pilot):
    run(pilot, AT_REST, [6, 0], lambda _: NOTHING, 1)
    pilot.step(1.05, [1, 2, 0, 1.5, 0], [6, 0])
    assert pilot.reference(1.05) == pytest.approx([1, 2, 0, 1.5, 0], abs=1e-3)


def test_when_the_clock_jumps_back_old_plans_are_dropped(pilot):
    first = run(pilot, AT_REST, [6, 0], lambda _: DISC, 1)
    assert run(pilot, AT_REST, [6, 0], lambda _: DISC, 1) == pytest.approx(first)


def test_without_a_goal_it_makes_a_certified_stop_at_once(pilot):
    pilot.step(0, CRUISING, [9, 0])
    states = run(pilot, CRUISING, None, lambda _: NOTHING, 1.5)
    assert pilot.status is Progress.IDLE and pilot.plan.end < 1.3
    assert states[-1] == pytest.approx([2**2 / (2 * 0.85 * 2), 0, 0, 0, 0], abs=0.03)


@pytest.mark.parametrize("silent", ["planner", "state", "sensor"])
def test_when_something_falls_silent_at_full_speed_it_stops_in_what_it_has_seen(pilot, silent):
    plant, least = Plant(pilot.problem, CRUISING), inf
    replanner = Replanner(rover(), lambda: plant.time)
    supervisor = Supervisor(pilot.formulation, Tracker(pilot.problem, period=PERIOD), pilot.parameters, 0.2, 0.2)
    replanner.set_goal([20, 0])
    while (now := plant.time) < 4:
        heard = {"planner", "state", "sensor"} - ({silent} if now > 0.3 else set())
        if "sensor" in heard:
            replanner.set_obstacles(DISC, now)
        if "state" in heard:
            supervisor.reckoning.observe(now, plant.state, now)
        if "planner" in heard:
            replanner.step(now, plant.state)
            supervisor.offer(replanner.plan, now)
        plant.step(supervisor.control(now), PERIOD)
        least = min(least, np.linalg.norm(plant.state[:2] - DISC.centers) - DISC.radii[0])
    assert least > RADIUS and plant.state[0] < 0.6 + 4 - RADIUS and abs(plant.state[3]) < 0.01
    assert ("edge of what has been seen" in replanner.reason) if silent == "sensor" else silent in supervisor.reason


def test_a_long_base_passes_a_door_narrower_than_its_length(uncompiled):
    scenario = load_scenario("door")
    pilot = Pilot.load("rover", footprint=scenario.options.footprint, deadline=inf, period=0.1)
    result = drive(
        pilot, replace(scenario.course, start=np.array([-1.2, 0.7, 0]), goal=np.array([1.6, 0])), arrival=0.5
    )
    assert result.arrived and result.clearance > MARGIN


def test_a_long_base_leaves_a_wall_behind_it_that_its_discs_overlap_and_swings_no_corner_closer(uncompiled):
    pilot = Pilot.load("rover", footprint=load_scenario("door").options.footprint, deadline=inf, period=0.1)
    result = drive(pilot, course(walls([-0.52, -1], [-0.52, 1]), goal=(0, -3)), limit=1)
    assert result.states[-1, 0] > 0.15 and result.clearance > 0.03 - 0.003


def test_a_car_drives_round_a_moving_disc_within_its_lock(uncompiled):
    pilot = Pilot.load("car", radius=RADIUS, deadline=inf, period=0.1, max_steer=0.3)
    result = drive(pilot, course(Obstacles([[2.5, -1]], [0.5], [[0, 0.5]]), goal=(5, 0)), arrival=0.5)
    assert result.arrived and result.clearance > MARGIN and 0.1 < np.abs(result.states[:, 4]).max() < 0.305


def test_a_drone_takes_off_and_passes_a_sphere_under_its_ceiling(uncompiled):
    pilot = Pilot.load("drone", radius=RADIUS, deadline=inf, period=0.1, ceiling=1.2)
    result = drive(pilot, course(Obstacles([[2.5, 0, 0.5]], [0.8]), (0, 0, 0), (5, 0, 1)), arrival=0.5)
    assert result.arrived and result.clearance > MARGIN
    assert result.states[:, 2].min() > -0.01 and result.states[:, 2].max() < 1.21


def test_a_drone_under_its_floor_has_no_plan_and_is_not_lifted_without_one(uncompiled):
    pilot = Pilot.load("drone", deadline=inf, floor=0.8, max_speed=1)
    states = run(pilot, [0.0] * 9, None, lambda _: Obstacles([[0, 0, 1]], [0.5]), 3)
    assert pilot.plan is None and np.abs(states).max() < 1e-3

"""One suite over every shipped planner."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nmoe_planner import Obstacles, Status, catalog
from nmoe_planner.ocp.requests import draw_requests

PLANNERS = sorted({*catalog.PLANNERS} - {*catalog.DRIVEN})  # those take long to compile, and have their own tests


@pytest.fixture(params=PLANNERS)
def planner(planners, request):
    return planners(request.param)


@pytest.fixture
def eager_threads():
    """Threads that switch as often as they can, so that a race shows."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def drawn(planner, count):
    return draw_requests(planner.problem, count, np.random.default_rng(2024))


def contents(plan):
    curves = [plan.trajectory, *(candidate.guess for candidate in plan.candidates)]
    points = [array.tolist() for curve in curves for array in vars(curve).values()]
    return plan.cost, points, plan.certificate.margins, plan.goal.tolist()


def test_plans_keep_their_promises_when_replayed(planner, replay):
    for request in drawn(planner, 6):
        replay(planner, **request)


@pytest.mark.parametrize("turns", [1, -40])
def test_a_wound_up_drone_flies_as_the_unwound_one_does(planners, turns):
    plain, wound = (planners("drone1").plan(start={"x": 6, "y": 1, "z": 2, "yaw": 2 * np.pi * n}) for n in (0, turns))
    assert wound.fast and wound.cost == pytest.approx(plain.cost, rel=1e-6)


def test_fresh_requests_are_all_certified_and_nearly_all_by_an_expert(planner):
    plans = [planner.plan(**request) for request in drawn(planner, 60)]
    assert {plan.status for plan in plans} == {Status.CERTIFIED}
    assert np.mean([all(each.source.startswith("expert") for each in plan.candidates) for plan in plans]) >= 0.9


def test_the_chosen_candidate_is_the_plan_and_no_unrefused_one_is_cheaper(planner):
    for request in drawn(planner, 10):
        plan = planner.plan(**request)
        (chosen,) = [candidate for candidate in plan.candidates if candidate.outcome == "chosen"]
        assert chosen.trajectory.state_points == pytest.approx(plan.trajectory.state_points)
        cheapest = min(each.cost for each in plan.candidates if not each.outcome.startswith("refused"))
        assert plan.cost == chosen.cost == pytest.approx(cheapest, rel=1e-3)


def test_the_raw_prediction_is_close_to_the_plan(planner):
    ratios = [planner.predict(**request).duration / planner.plan(**request).duration for request in drawn(planner, 20)]
    assert np.median(np.abs(np.log(ratios))) < 0.05


def test_a_plan_is_unchanged_by_later_calls_and_by_its_callers_array(planner):
    first, *others = drawn(planner, 4)
    expected, start = contents(planner.plan(**first)), np.array(first["start"])
    plan = planner.plan(**{**first, "start": start})  # read only after the others
    start[:] = 0
    plan.goal[:] = 9
    for request in others:
        planner.plan(**request)
        planner.predict(**request)
    assert contents(plan) == expected


def test_threads_that_share_a_planner_get_their_own_answers(planner, eager_threads):
    requests = drawn(planner, 10)
    expected = [planner.plan(**request).cost for request in requests]
    with ThreadPoolExecutor(4) as pool:
        assert [plan.cost for plan in pool.map(lambda request: planner.plan(**request), requests * 10)] == expected * 10


@pytest.mark.parametrize("planner", sorted({*PLANNERS} - {"brachistochrone"}), indirect=True)  # its goal sets that
def test_a_start_at_the_goal_is_a_plan_of_no_duration(planner, replay):
    goal = planner.plan(**drawn(planner, 1)[0]).goal
    plan = replay(planner, start=goal, goal=goal)
    assert (plan.duration, plan.cost) == (0, 0)
    assert np.isfinite(plan.trajectory.control([0, 1])).all()
    assert [candidate.outcome for candidate in plan.candidates] == ["chosen"]


def test_a_deadline_of_zero_is_a_status_and_changes_no_later_answer(planner):
    (request,) = drawn(planner, 1)
    before, late = contents(planner.plan(**request)), planner.plan(**request, deadline=0)
    assert (late.ok, late.status, late.trajectory) == (False, Status.TIMEOUT, None)
    assert "deadline" in late.message
    assert not late.certificate.ok
    assert contents(planner.plan(**request, deadline=3600)) == before


@pytest.mark.parametrize("name", ["drone1", "drone2"])
def test_a_drone_flies_to_any_goal_with_fewer_spheres_or_none(planners, replay, name):
    planner, shift = planners(name), np.array([5e5, -5e6, 300])
    (request,) = drawn(planner, 1)
    start, spheres, goal = np.array(request["start"]), request["obstacles"], np.append(shift, [0] * 9)
    far = replay(planner, start=start + goal, goal=goal, obstacles=Obstacles(spheres.centers + shift, spheres.radii))
    one = replay(planner, start=start, obstacles=Obstacles(spheres.centers[:1], spheres.radii[:1]))
    none = replay(planner, start=start)
    assert far.cost == pytest.approx(planner.plan(**request).cost, rel=1e-3)
    assert none.cost == planner.plan(start=start, obstacles=Obstacles([], [])).cost < one.cost <= far.cost * 1.001


@pytest.mark.parametrize("name", ["drone1", "drone2"])
def test_a_drone_picks_a_side_of_a_sphere_that_lies_exactly_in_its_way(planners, replay, name):
    for start in ([8, 0, 0], [0, 0, 8]):
        replay(planners(name), start=start + [0] * 9, obstacles=Obstacles([np.divide(start, 2)], [2]))

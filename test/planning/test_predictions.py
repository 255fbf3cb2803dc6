"""The two shipped Transformers against closed forms, with the solver and without."""

from dataclasses import replace
from math import pi, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from nmoe_planner import Obstacles, Problem, Status, fit_exact, problems
from nmoe_planner.evaluation.papers import transformer_scores as scores
from nmoe_planner.evaluation.papers.transformer_answers import descent_time, quickest_descent, quickest_passage
from nmoe_planner.ocp.fingerprint import check_fingerprint

ROUND_A_DISC = 2 * sqrt(3) + pi / 3


def test_the_exact_answers_are_the_textbooks():
    assert quickest_descent(pi, 2.0) == pytest.approx(pi / sqrt(9.81))
    assert quickest_passage([-2, 0], [2, 0], Obstacles([[0, 0]], [1])) == pytest.approx(ROUND_A_DISC)
    assert quickest_passage([-2, 0], [2, 0], Obstacles([[4, 0]], [1])) == 4


def test_the_stated_cost_is_the_papers_integral_along_the_curve(planners):
    plan = planners("brachistochrone").plan(goal=[6, 2])
    curve = plan.trajectory

    def slowness(x):
        return sqrt((1 + curve.control(x)[0] ** 2) / (2 * 9.81 * curve.state(x)[0]))

    integral = sum(quad(slowness, *ends)[0] for ends in zip(curve.breaks, curve.breaks[1:], strict=False))
    assert (plan.duration, *curve.state(6)) == pytest.approx((6, 2))
    assert plan.cost == pytest.approx(integral, rel=3e-4) and descent_time(curve) == pytest.approx(integral)


def test_fitted_samples_lie_on_their_cycloids():
    dataset = fit_exact("brachistochrone", 5)
    assert [descent_time(dataset.trajectory(number)) for number in range(5)] == pytest.approx(dataset.costs, rel=1e-3)


def test_descents_meet_their_targets(planners):
    planner = planners("brachistochrone")
    measured = scores.score_descents(planner, scores.fresh_requests(planner.problem, 200, seed=1))
    assert 0 < measured["plan mean excess"] < 0.001 and 0 < measured["predict mean excess"] < 0.003


def test_passages_meet_their_targets(planners):
    planner = planners("point_mass")
    measured = scores.score_passages(planner, scores.fresh_requests(planner.problem, 300, seed=1))
    assert min(measured["optimal"], measured["optimal, dead ahead"]) >= 0.99 and measured["no solver"] >= 0.8


@pytest.mark.parametrize("optimal", [True, False])
@pytest.mark.parametrize("goal", [[40, 3], [3, 60], [80, 90], [0.2, 0.1], [11, 11]])
def test_a_goal_outside_the_trained_range_is_reached_and_not_clipped(planners, goal, optimal):
    plan = planners("brachistochrone").plan(goal=goal, optimal=optimal)
    assert (plan.duration, *plan.trajectory.state(goal[0])) == pytest.approx(goal)
    assert descent_time(plan.trajectory) == pytest.approx(quickest_descent(*goal), rel=0.003 if optimal else 0.05)


def test_a_goal_that_no_bead_reaches_is_a_status_and_a_malformed_one_an_error(planners):
    planner = planners("brachistochrone")
    assert planner.plan(goal=[5, -1]).status is Status.GOAL_OUT_OF_BOUNDS
    for x, optimal in ((-5, True), (0, True), (-2, False)):
        plan = planner.plan(goal={"x": x, "y": 3}, optimal=optimal)
        assert plan.status is Status.GOAL_OUT_OF_BOUNDS and "x must be positive" in plan.message
    for call in (planner.predict, planner.collocate):
        with pytest.raises(ValueError, match="x must be positive"):
            call(goal=[-5, 1])
    with pytest.raises(ValueError, match="needs 2: x, y"):
        planner.plan(goal=[5])


@pytest.mark.parametrize("optimal", [True, False])
def test_a_far_passage_is_solved(planners, replay, optimal):
    request = {"start": [-40, 0], "goal": [40, 0], "obstacles": Obstacles([[0, 0]], [20]), "optimal": optimal}
    assert replay(planners("point_mass"), **request).cost == pytest.approx(20 * ROUND_A_DISC, rel=0.01)


@given(st.floats(-pi, pi))
def test_a_prediction_passes_a_disc_dead_ahead_on_one_side_and_is_pinned_to_both_ends(planners, bearing):
    end = 3 * np.array([np.cos(bearing), np.sin(bearing)])
    curve = planners("point_mass").predict(start=-end, goal=end, obstacles=Obstacles([[0, 0]], [1.5]))
    path = curve.state(np.linspace(0, curve.duration, 200))
    assert path[[0, -1]] == pytest.approx(np.array([-end, end]), abs=1e-9)
    assert np.linalg.norm(path, axis=1).min() > 1.45


def test_plans_made_with_no_solver_keep_every_promise_and_the_rest_are_refined(planners, replay):
    planner = planners("point_mass")
    for request in scores.fresh_requests(planner.problem, 8, seed=2):
        plan = replay(planner, **request, optimal=False)
        predicted = planner.predict(**request).state_points == pytest.approx(plan.trajectory.state_points)
        assert plan.refined != predicted and planner.plan(**request).refined


def test_a_prediction_that_hits_an_obstacle_it_was_not_shown_is_not_the_plan(planners, replay):
    planner, ends = planners("point_mass"), {"start": [-4, 0], "goal": [4, 0], "optimal": False}
    first = replay(planner, **ends, obstacles=Obstacles([[0, 0.3], [0, 9]], [1, 0.5]))
    assert not first.refined
    in_its_way = first.trajectory.state(first.duration / 4)
    assert replay(planner, **ends, obstacles=Obstacles([[0, 0.3], in_its_way], [1, 0.2])).refined


def test_a_wall_of_more_discs_than_slots_is_passed_round_its_end(planners, replay):
    wall = Obstacles([[0, y] for y in (-1.5, -0.5, 0.5, 1.5)], [0.6] * 4)
    plan = replay(planners("point_mass"), start=[-4, 0], goal=[4, 0], obstacles=wall)
    reach = np.hypot(4, 1.5)
    arc = 2 * (np.arctan2(1.5, 4) + np.arcsin(0.6 / reach))
    assert plan.cost == pytest.approx(2 * sqrt(reach**2 - 0.6**2) + 0.6 * arc, rel=0.01)


def test_a_guess_is_refined_again_when_more_obstacles_are_seated(planners):
    planner, ends = planners("point_mass"), {"start": [-4, 0], "goal": [4, 0]}
    guess = planner.plan(**ends, obstacles=Obstacles([[0, 0]], [2.5]))
    plan = planner.plan(**ends, obstacles=Obstacles([[0, -1], [0, 0], [0, 1]], [0.6] * 3), guess=guess)
    assert plan.ok and "guess" in [each.source for each in plan.candidates]


def test_a_prediction_that_breaks_the_dynamics_is_refined(planners, replay):
    assert replay(planners("vehicle"), start=[9, 9, 2, 3], optimal=False).ok


def test_a_model_is_refused_for_another_spacing_of_the_knots(planners):
    with pytest.raises(ValueError, match="graded knots"):
        even = replace(problems.brachistochrone().formulation, grading=1.0)
        check_fingerprint(even, planners("brachistochrone").model.fingerprint, "the model")


def test_mistaken_gradings_and_horizons_are_named():
    with pytest.raises(ValueError, match="grading"):
        Problem("steep", grading=0)
    with pytest.raises(ValueError, match="already has a duration"):
        Problem("timed", duration=1).horizon("x", goal=(1, 2))

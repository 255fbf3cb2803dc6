import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nmoe_planner import Obstacles, Planner, Trajectory, catalog
from nmoe_planner.datasets.sampling import RequestSource
from nmoe_planner.evaluation import Case, Evaluation, evaluate
from nmoe_planner.evaluation.tracking import sampled_depth

QUICK = {"ipopt": 0, "rollouts": False}
NAN, INF = np.nan, np.inf


def test_figures_follow_from_the_measurements():
    result = Evaluation(
        problem=catalog.load_problem("pendulum"),
        cases=[Case({"start": [number, 0]}) for number in range(6)],
        has_model=True,
        # Just near enough, too costly, better than known, no plan, infeasible, and right but slow.
        costs=np.array([100.9, 102, 90, INF, INF, -10]),
        references=np.array([100, 100, 100, 100, INF, -10]),
        fast=np.array([1, 1, 1, 0, 0, 0], bool),
        seconds=np.array([1, 1, 1, 1, 1, 101.0]),
        depths=np.array([0, 1e-7, 0.1, NAN, NAN, NAN]),
        ipopt_costs=np.array([100, INF, 100, NAN, NAN, NAN]),
        ipopt_seconds=np.array([40, 48, 90, NAN, NAN, NAN]),
        arrivals={"nominal": np.array([1, 1, 0, 0, NAN, 1])},
        penetrations={"nominal": np.array([0, 0.1, 0.5, NAN, NAN, NAN])},
    )
    expected = {
        **dict(cases=6, certified=4 / 6, certified_of_feasible=4 / 5, near_best=3 / 5, fast_path=3 / 5, misses=3),
        **dict(gap_median=0.0045, gap_mean=-0.071 / 4, gap_worst=0.02, seconds_median=1, seconds_p99=96),
        **dict(ipopt_seconds_median=48, ipopt_solved=2 / 3, ipopt_near_best=1 / 3, speedup_median=48, speedup_p99=0.5),
        **dict(rollout_nominal=3 / 5, penetration_nominal=0.2, entered=1),
    }
    summary = result.summary()
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    assert result.misses == [{"start": [number, 0]} for number in (1, 3, 5)]
    assert "1 with no plan, 1 too costly, 1 only off the fast path" in str(result)
    hopeless = replace(result, costs=np.full(6, INF), references=np.full(6, INF)).summary()
    assert hopeless["certified"] == 0 and "near_best" not in hopeless
    json.dumps(hopeless, allow_nan=False)


def test_the_search_and_ipopt_agree_with_the_model_on_a_straight_run(planners):
    # From speed v to rest over d in time T, the least effort is 12 d² / T³ - 12 d v / T² + 4 v² / T.
    exact = min(10 * t + 300 / t**3 - 60 / t**2 + 4 / t for t in np.linspace(1, 5, 400))
    result = evaluate(planners("vehicle"), [{"start": [0, -5, 0, 1]}], ipopt=1)
    assert [result.costs[0], result.references[0]] == pytest.approx([exact] * 2, rel=0.01)
    assert result.ipopt_costs[0] == pytest.approx(exact, rel=0.01)
    summary = result.summary()
    assert [summary[f"rollout_{name}"] for name in ("nominal", "weak", "strong", "predicted")] == [1] * 4
    assert summary["fast_path"] == 1 and not result.misses


def test_an_infeasible_request_is_no_miss_and_a_detour_is_off_the_fast_path(planners):
    start = [0, -5, 0, 0]
    requests = [{"start": start, "obstacles": Obstacles([center], [1])} for center in ([0, 0], [0.3, -2.5])]
    result = evaluate(planners("vehicle"), requests, ipopt=2)
    summary = result.summary()
    assert (summary["certified"], summary["certified_of_feasible"], summary["fast_path"]) == (0.5, 1, 0)
    assert result.misses == requests[1:]
    # The network knows of no obstacle, so it drives straight through, 0.3 from the centre.
    assert summary["penetration_predicted"] == pytest.approx(0.7, abs=0.1)
    assert summary["penetration_nominal"] < 0.01 and summary["entered"] == 0
    assert "ipopt_solved" not in summary  # its transcription has no slot for the obstacle


def test_a_lower_known_cost_makes_a_miss_that_generate_can_aim_at(planners):
    planner, request = planners("pendulum"), {"start": [0.5, 1]}
    cost = planner.plan(**request).cost
    result = evaluate(planner, [Case(request, cost / 1.02), Case(request, cost)], **QUICK)
    assert result.missed_cases == [Case(request, cost / 1.02)]
    assert RequestSource(planner.problem, 0, result.misses).aims[0, :2] == pytest.approx([0.5, 1])


def test_parts_that_are_switched_off_report_nothing(planners):
    summary = evaluate(planners("pendulum"), draws=3, search=False, **QUICK).summary()
    assert summary["cases"] == 3
    assert not [key for key in summary if key.startswith(("near", "gap", "ipopt", "speedup", "rollout"))]


def test_a_planner_without_a_model_is_not_its_own_reference(planners):
    summary = evaluate(Planner(planners("vehicle").problem), draws=1, ipopt=0).summary()
    assert summary["certified"] == summary["rollout_nominal"] == 1
    assert not {"near_best", "fast_path", "rollout_predicted"} & summary.keys()


@pytest.mark.parametrize(
    ("velocity", "depth"), [([0, 0], 0.2), ([0, -0.3], 0.5), ([0, 5], 0)], ids=["still", "crossing", "leaving"]
)
def test_dense_sampling_finds_an_obstacle_between_the_knots(velocity, depth):
    line = Trajectory([0, 2], [[[-2, 0, 0, 0], [2, 0, 0, 0]]], [[[0, 0]]])
    plan = SimpleNamespace(trajectory=line, obstacles=Obstacles([[0, 0.3]], [0.5], [velocity]), parameters=np.zeros(0))
    assert sampled_depth(catalog.load_problem("vehicle").formulation, plan) == pytest.approx(depth, abs=0.025)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"cases": []}, "number of cases"),
        ({"cases": {"start": [0, 0]}}, "list of requests"),
        ({"cases": [[0, 0]]}, r"cases\[0\]: a request maps"),
        ({"cases": [{"start": [0, 0]}, {"start": [0]}]}, r"cases\[1\]: start has 1 values"),
        ({"draws": 0}, "draws"),
        ({"ipopt": -1}, "ipopt"),
    ],
)
def test_bad_arguments_are_named(planners, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(planners("pendulum"), **arguments)

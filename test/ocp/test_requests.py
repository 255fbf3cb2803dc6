from math import inf, nan

import casadi as ca
import numpy as np
import pytest
from scipy.stats import kstest

from nmoe_planner import Obstacles, Problem
from nmoe_planner.ocp.requests import RequestReader, draw_requests

GOOD = {"start": [1, 2, 3], "parameters": {"mass": 1.5}}


@pytest.fixture
def puck():
    ocp = Problem("puck")
    place = ocp.state("place", 2, start=[(-1, 1), (2, 4)], goal=[5, 6])
    ocp.state("fuel", start=1)
    push = ocp.control("push", 2)
    ocp.dynamics(place=push / ocp.parameter("mass", range=(1, 2)), fuel=-ocp.parameter("burn", default=7))
    ocp.minimize(ocp.duration + ocp.integral(ca.sumsqr(push)))
    ocp.pose(place)
    return ocp


def read(problem, **request):
    vector = RequestReader(problem.formulation).read(**{**GOOD, **request})
    return {name: vector[part].tolist() for name, part in problem.formulation.request.slices.items()}


def test_what_a_request_omits_is_as_declared(puck):
    parts = read(puck, start={"place": [8, 9]})
    assert [parts[name] for name in ("start", "goal", "wanted", "parameters")] == [
        [8, 9, 1],
        [5, 6, 0],
        [1, 1, 0],
        [1.5, 7],
    ]


def test_what_a_goal_by_name_omits_is_free(puck):
    parts = read(puck, goal={"place[1]": 4, "fuel": 0.5})
    assert (parts["goal"], parts["wanted"]) == ([0, 4, 0.5], [0, 1, 1])


@pytest.mark.parametrize("start", [(1, 2, 3), range(1, 4), np.array([1, 2, 3], np.float32), np.arange(1, 4)])
def test_a_start_may_be_any_sequence_of_numbers(puck, start):
    assert read(puck, start=start)["start"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("argument", "value", "cause"),
    [
        ("start", [1, 2], r"start has 2 values, but puck needs 3: place\[0\], place\[1\], fuel"),
        ("start", 1, "start has 1 values"),
        ("start", np.array(1.0), "start has 1 values"),
        ("start", [[1], [2], [3]], "start has shape"),
        ("start", np.ones((3, 3)), "start has shape"),
        ("start", [1, nan, 3], "start.*NaN"),
        ("start", [inf, -inf, 3], "start.*infinity"),
        ("start", [1, None, 3], "start"),
        ("start", [1, 10**400, 3], "start"),
        ("start", [1, 2j, 3], "start"),
        ("start", "abc", "start"),
        ("start", {1, 2, 3}, "start"),
        ("start", None, r"start must give place\[0\], place\[1\]"),
        ("start", {"place[0]": 0}, r"start must give place\[1\]"),
        ("start", {"plaice": 0}, "'plaice' is unknown in start.*place, fuel; did you mean place"),
        ("goal", [1, 2, 3, 4], "goal has 4 values"),
        ("goal", [1, 2, nan], "goal.*NaN"),
        ("goal", {"fuel": inf}, "fuel in goal.*infinity"),
        ("goal", {"place": 0}, "place in goal has 1 values, but needs 2"),
        ("goal", {"push": 0}, "'push' is unknown in goal"),
        ("parameters", None, "parameters must give mass"),
        ("parameters", [1.5, 7], "parameters must be a mapping"),
        ("parameters", {"mass": nan}, "mass in parameters.*NaN"),
        ("parameters", {"mass": 1, "weight": 1}, "'weight' is unknown.*mass, burn"),
        ("obstacles", [[0, 0, 1]], "obstacles must be an Obstacles"),
        ("obstacles", Obstacles([[0, 0, 0]], [1]), "3 coordinates, but puck needs 2"),
    ],
)
def test_a_malformed_argument_is_named_and_changes_no_later_request(puck, argument, value, cause):
    reader = RequestReader(puck.formulation)
    before = reader.read(**GOOD)
    with pytest.raises(ValueError, match=cause):
        reader.read(**{**GOOD, argument: value})
    assert (reader.read(**GOOD) == before).all()


def test_a_listed_request_may_give_a_parameter_as_a_keyword_as_plan_does(puck):
    reader = RequestReader(puck.formulation)
    assert reader.listed("near", [{"start": [1, 2, 3], "mass": 1.5}, GOOD]) == [GOOD, GOOD]
    with pytest.raises(ValueError, match=r"near\[1\]: 'mas' is unknown.*did you mean mass"):
        reader.listed("near", [GOOD, {"start": [1, 2, 3], "mas": 1.5}])
    with pytest.raises(ValueError, match="near must be a list of requests"):
        reader.listed("near", "misses.csv")


def test_drawn_requests_are_seeded_and_uniform_over_the_declared_ranges(puck):
    requests = draw_requests(puck, 500, np.random.default_rng(0))
    assert requests == draw_requests(puck, 500, np.random.default_rng(0))
    x, y, fuel, mass, burn = np.array(
        [(part := read(puck, **each))["start"] + part["parameters"] for each in requests]
    ).T
    assert (set(fuel), set(burn)) == ({1}, {7})
    assert all(kstest(shares, "uniform").pvalue > 0.001 for shares in ((x + 1) / 2, (y - 2) / 2, mass - 1))


def test_a_sampler_overrides_only_what_it_gives(puck):
    puck.sampler(lambda rng: {"start": {"place": [8, 9]}, "burn": 3})
    (request,) = draw_requests(puck, 1, np.random.default_rng(0))
    parts = read(puck, **request)
    assert (parts["start"], parts["parameters"][1]) == ([8, 9, 1], 3)
    assert 1 <= parts["parameters"][0] <= 2


def test_drawing_needs_a_sampler_for_obstacles_that_returns_keywords(puck):
    puck.avoid(1)
    with pytest.raises(ValueError, match="needs a sampler"):
        draw_requests(puck, 1, np.random.default_rng(0))
    puck.sampler(lambda rng: [0, 0, 1])
    with pytest.raises(ValueError, match="sampler must return a mapping"):
        draw_requests(puck, 1, np.random.default_rng(0))

"""The certificate alone, on curves that no solver made."""

from functools import cache

import casadi as ca
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from nmoe_planner import Obstacles, Problem
from nmoe_planner.codegen import compile_functions
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.certificate import certificate_kernels, certifier, read_certificate

DEGREES, SEGMENTS = (3, 2), 8
BREAKS = np.linspace(0, 4, SEGMENTS + 1)
TIMES = np.linspace(0, 4, 20_001)


@cache
def flyer():
    """A point whose control is its velocity, so that any continuous curve is a motion of it."""
    ocp = Problem("flyer", duration=4)
    position, velocity = ocp.state("position", 3, start=[(-2, 2)] * 3), ocp.control("velocity", 3)
    ocp.dynamics(position=velocity)
    ocp.subject_to(position[2] + ca.sin(3 * position[0]) <= ocp.parameter("height", default=100), name="ceiling")
    ocp.subject_to(ocp.at_end(position[1]) <= ocp.parameter("fence", default=100), name="fence")
    ocp.minimize(ocp.integral(10 + position[0]))
    ocp.pose(position)
    ocp.avoid(obstacles=2)
    formulation = ocp.formulation
    kernels = compile_functions(certificate_kernels(formulation, DEGREES))
    sizes = size_vector(formulation, estimate_scales(formulation))
    return formulation, certifier(formulation, kernels, DEGREES, SEGMENTS), sizes


def random_curve(rng):
    """Control points (segment, point, coordinate) of a continuous curve that wanders a few metres."""
    points = np.cumsum(rng.normal(size=(3 * SEGMENTS + 1, 3)) * 0.3, axis=0)
    return points[3 * np.arange(SEGMENTS)[:, None] + np.arange(4)]


def positions(points, times=TIMES):
    return BPoly(points.swapaxes(0, 1), BREAKS)(times)


def velocities(points, breaks=BREAKS):
    return 3 * np.diff(points, axis=1) / np.diff(breaks)[:, None, None]


def true_cost(points):
    return 40 + BPoly(points[..., 0].T, BREAKS).integrate(0, 4)


def judged(points, controls=None, cost=None, breaks=BREAKS, **request):
    """The certificate of a curve; what is not given is true to it."""
    formulation, certify, sizes = flyer()
    controls = velocities(points, breaks) if controls is None else controls
    vector = RequestReader(formulation).read(**{"start": np.nan_to_num(points[0, 0], posinf=0), **request})
    curve = np.concatenate([breaks, points.ravel(), controls.ravel()])
    certified, checks = certify(curve, true_cost(points) if cost is None else cost, vector, sizes)
    certificate = read_certificate(formulation, checks.full().ravel())
    assert bool(certified) == certificate.ok
    return certificate


def failures(certificate):
    return [check.name for check in certificate.failures]


@pytest.fixture
def curve():
    return random_curve(np.random.default_rng(0))


def grazing(rng, moving):
    """A curve, a sphere that it misses or cuts by 10 µm to 10 cm, and that clearance by dense samples."""
    points, velocity = random_curve(rng), moving * rng.normal(size=3)
    relative = positions(points) - TIMES[:, None] * velocity
    center = rng.permutation(relative[::100])[0] + rng.normal(size=3) * 10 ** rng.uniform(-2, 0)
    nearest = TIMES[np.linalg.norm(relative - center, axis=1).argmin()]
    times = np.clip(nearest + np.linspace(-1, 1, 401) * TIMES[1], 0, 4)
    distance = np.linalg.norm(positions(points, times) - times[:, None] * velocity - center, axis=1).min()
    clearance = rng.choice([-1, 1]) * min(10 ** rng.uniform(-5, -1), distance)
    spheres = Obstacles([[50, 50, 50], center], [1, distance - clearance], [[0, 0, 0], velocity])
    return points, spheres, clearance


@pytest.mark.parametrize("moving", [False, True])
@settings(max_examples=100)
@given(seed=st.integers(0, 2**32))
def test_a_grazed_sphere_is_refused_exactly_if_it_is_entered(moving, seed):
    points, spheres, clearance = grazing(np.random.default_rng(seed), moving)
    certificate = judged(points, obstacles=spheres)
    assert certificate.margins["clearance of obstacle 1"] <= clearance + 1e-9
    assert failures(certificate) == ([] if clearance > 0 else ["clearance of obstacle 1"])


@given(st.integers(0, 2**32), st.floats(0.1, 3.9), st.floats(-5, -2), st.sampled_from([0, 1, 100]))
def test_a_thin_obstacle_between_knots_is_found_with_its_time_and_depth(seed, time, log_radius, speed):
    rng = np.random.default_rng(seed)
    points, velocity, radius = random_curve(rng), speed * rng.normal(size=3), 10**log_radius
    spheres = Obstacles([positions(points, time) - time * velocity], [radius], [velocity])
    (check,) = judged(points, obstacles=spheres).failures
    assert check.name == "clearance of obstacle 0"
    assert (check.margin, check.time) == (pytest.approx(-radius, rel=0.1), pytest.approx(time, abs=BREAKS[1]))


@given(st.integers(0, 2**32), st.sampled_from([-0.1, -1e-3, -1e-5, 1e-4, 0.1]))
def test_a_constraint_that_is_no_polynomial_is_refused_exactly_if_it_is_broken(seed, room):
    points = random_curve(np.random.default_rng(seed))
    x, _, z = positions(points).T
    heights = z + np.sin(3 * x)
    certificate = judged(points, parameters={"height": heights.max() + room})
    assert certificate.margins["ceiling"] <= room + 1e-9
    if heights[0] < heights.max() + room:  # else the start itself is over, which is forgiven up to a point
        assert failures(certificate) == ([] if room > 0 else ["ceiling"])


@pytest.mark.parametrize("spoiled", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("part", ["points", "controls", "breaks"])
def test_a_curve_with_any_one_entry_undefined_is_refused(curve, part, spoiled):
    whole = {"points": curve, "controls": velocities(curve), "breaks": BREAKS}
    cost = true_cost(curve)
    for index in np.ndindex(whole[part].shape):
        array = whole[part].copy()
        array[index] = spoiled
        assert not judged(**{**whole, part: array}, cost=cost, start=curve[0, 0]).ok, index


@pytest.mark.parametrize("factor", [0.989, 1.011, -1, np.nan, np.inf])
def test_a_stated_cost_that_is_off_by_over_a_percent_is_refused(curve, factor):
    assert judged(curve).ok
    assert failures(judged(curve, cost=factor * true_cost(curve))) == ["stated cost"]


@pytest.mark.parametrize("segment", [0, 3, SEGMENTS - 1])
def test_controls_that_do_not_make_the_motion_are_refused_with_the_time_and_the_drift(curve, segment):
    controls = velocities(curve)
    controls[segment, :, 1] += 0.1
    check = judged(curve, controls).failures[0]
    assert (check.name, check.margin) == ("dynamics of position[1]", pytest.approx(-0.05))
    assert check.time == pytest.approx(BREAKS[segment + 1])


def test_a_state_that_jumps_at_a_knot_is_refused(curve):
    curve[4:, :, 2] += 0.05
    assert failures(judged(curve)) == ["dynamics of position[2]"]


@pytest.mark.parametrize(("end", "index"), [("start", 0), ("goal", -1)])
def test_an_end_must_be_met_to_a_millimetre(curve, end, index):
    step = np.array([0, 0, 1e-3])
    assert judged(curve, **{end: curve[index, index] + 0.5 * step}).ok
    assert failures(judged(curve, **{end: curve[index, index] + 1.1 * step})) == [f"{end} of position[2]"]


def test_a_constraint_on_the_end_must_hold_to_a_micrometre(curve):
    assert judged(curve, parameters={"fence": curve[-1, -1, 1]}).ok
    assert failures(judged(curve, parameters={"fence": curve[-1, -1, 1] - 2e-6})) == ["fence"]


def test_a_curve_of_another_duration_than_the_fixed_one_is_refused(curve):
    assert not judged(curve, breaks=2 * BREAKS, cost=2 * true_cost(curve)).ok


def test_a_curve_that_runs_back_in_time_is_refused():
    still, breaks = np.ones((SEGMENTS, 4, 3)), BREAKS[[0, 1, 3, 2, 4, 5, 6, 7, 8]]
    assert judged(still).ok
    assert not judged(still, breaks=breaks).ok

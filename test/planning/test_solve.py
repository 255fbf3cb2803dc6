"""Problems with known optima, solved with defaults and no guess."""

from math import exp, sqrt

import casadi as ca
import numpy as np
import pytest

from nmoe_planner import Planner, Problem, Status, solve


def bryson_denham(unit=1.0):
    ocp = Problem("bryson_denham", duration=1)
    ocp.state("x", start=0, goal=0, limits=(None, unit / 9))
    v, u = ocp.state("v", start=unit, goal=-unit), ocp.control("u")
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.integral((u / unit) ** 2) / 2)
    return ocp


def van_der_pol(limits=None):
    ocp = Problem("van_der_pol", duration=2)
    x, v = ocp.state("x", start=1, limits=limits), ocp.state("v", start=0, limits=limits)
    u = ocp.control("u", limits=limits)
    ocp.dynamics(x=v, v=(1 - x**2) * v - x + u)
    ocp.minimize(ocp.integral(x**2 + v**2 + u**2) / 2)
    return ocp


def goddard():
    ocp = Problem("goddard")
    h, v, m = ocp.state("h", start=1), ocp.state("v", start=0), ocp.state("m", start=1, goal=0.6)
    u = ocp.control("u", limits=(0, 3.5))
    ocp.dynamics(h=v, v=(u - 310 * v**2 * ca.exp(-500 * (h - 1))) / m - 1 / h**2, m=-2 * u)
    ocp.minimize(1 - ocp.at_end(h))
    return ocp


def rayleigh():
    ocp = Problem("rayleigh", duration=2.5)
    x, v, u = ocp.state("x", start=-5), ocp.state("v", start=-5), ocp.control("u")
    ocp.dynamics(x=v, v=-x + v * (1.4 - 0.14 * v**2) + 4 * u)
    ocp.minimize(ocp.integral(x**2 + u**2))
    return ocp


def orbit_raising(scale=None):
    """The largest circular orbit that a rocket reaches in a given time."""
    ocp = Problem("orbit_raising", duration=3.32)
    r, v = ocp.state("r", start=1, scale=scale), ocp.state("v", start=1, scale=scale)
    u = ocp.state("u", start=0, goal=0, scale=scale)
    angle, push = ocp.control("angle"), 0.1405 / (1 - 0.0749 * ocp.time)
    ocp.dynamics(r=u, u=v**2 / r - 1 / r**2 + push * ca.sin(angle), v=-u * v / r + push * ca.cos(angle))
    ocp.subject_to(ocp.at_end(v - 1 / ca.sqrt(r)) == 0)
    ocp.minimize(-ocp.at_end(r))
    return ocp


def wide_limits():
    """Van der Pol, with the huge limits that people write to mean none."""
    return van_der_pol(limits=(-1e9, 1e9))


def growing_gain():
    """By Cauchy and Schwarz, the least effort is the gap squared over the integral of the gain squared."""
    ocp = Problem("growing_gain", duration=1)
    x, u = ocp.state("x", start=0), ocp.control("u")
    ocp.dynamics(x=ca.exp(ocp.time) * u)
    ocp.subject_to(ocp.at_end(x) >= 3)
    ocp.minimize(ocp.integral(u**2))
    return ocp


def free_start():
    """Any start will do, at a price: the two squares share the gap of 2 equally."""
    ocp = Problem("free_start", duration=1)
    x, u = ocp.state("x"), ocp.control("u")
    ocp.dynamics(x=u)
    ocp.subject_to(ocp.at_end(x) == 2)
    ocp.minimize(ocp.at_start(x) ** 2 + ocp.integral(u**2))
    return ocp


def wavy_ceiling():
    """The area under a ceiling that is no polynomial, and which the state can follow exactly."""
    ocp = Problem("wavy_ceiling", duration=np.pi)
    x, u = ocp.state("x", start=0), ocp.control("u", limits=(-2, 2))
    ocp.dynamics(x=u)
    ocp.subject_to(x <= ca.sin(ocp.time))
    ocp.minimize(-ocp.integral(x))
    return ocp


def bounded_time():
    """Unbounded, T + 1 / T would be least at 1."""
    ocp = Problem("bounded_time", duration=(2, 5))
    ocp.state("x", start=0, goal=1)
    ocp.dynamics(x=(u := ocp.control("u")))
    ocp.minimize(ocp.duration + ocp.integral(u**2))
    return ocp


def speed_limit():
    """Nothing but a constraint says how large the control is."""
    ocp = Problem("speed_limit")
    ocp.state("position", 2, start=[0, 0], goal=[3, 4])
    ocp.dynamics(position=(velocity := ocp.control("velocity", 2)))
    ocp.subject_to(ca.sumsqr(velocity) <= 1)
    ocp.minimize(ocp.duration)
    return ocp


OPTIMA = {
    speed_limit: 5,
    bryson_denham: 4,
    van_der_pol: 1.047921,
    goddard: -0.01283,
    rayleigh: 29.376,
    orbit_raising: -1.525,
    wide_limits: 1.047921,
    growing_gain: 18 / (exp(2) - 1),
    free_start: 2,
    wavy_ceiling: -2,
    bounded_time: 2.5,
}


@pytest.mark.parametrize("problem", OPTIMA, ids=lambda problem: problem.__name__)
def test_the_plan_is_certified_and_within_a_percent_of_the_optimum(replay, problem):
    assert replay(Planner(problem())).cost == pytest.approx(OPTIMA[problem], rel=0.01)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_units_a_thousand_times_larger_or_smaller_give_the_same_plan(unit):
    plain, scaled = solve(bryson_denham()), solve(bryson_denham(unit))
    assert scaled.trajectory.state_points / unit == pytest.approx(plain.trajectory.state_points, abs=1e-3)


@pytest.mark.parametrize("speed", [0, 1e-12, -1e-6, -1e-4])
@pytest.mark.parametrize(("goal", "effort"), [({"x": 1, "v": 0}, 12), ({"x": 1}, 3)])
def test_a_start_a_hair_from_rest_gets_the_plan_from_rest(speed, goal, effort):
    ocp = Problem("sled")
    ocp.state("x", start=0, goal=1)
    ocp.dynamics(x=ocp.state("v", start=0, goal=0), v=(u := ocp.control("u")))
    ocp.minimize(ocp.duration + ocp.integral(u**2))
    # The cost is T + effort / T³, which is least at T⁴ = 3 effort.
    assert solve(ocp, start=[0, speed], goal=goal).duration == pytest.approx((3 * effort) ** 0.25, rel=0.01)


def test_scales_that_are_far_too_large_certify_no_false_plan(replay):
    planner = Planner(orbit_raising(scale=1e9))
    if planner.plan().ok:
        replay(planner)


def test_a_fixed_duration_stands_even_if_the_start_is_the_goal(replay):
    plan = replay(Planner(bryson_denham()), start=[0, 0], goal=[0, 0])
    assert (plan.duration, plan.cost) == pytest.approx((1, 0), abs=1e-6)


def test_a_least_duration_stands_even_if_the_start_is_the_goal(replay):
    assert replay(Planner(bounded_time()), start=[1]).duration == pytest.approx(2, rel=1e-3)


def test_a_grid_too_coarse_for_the_dynamics_is_refined(replay):
    ocp = Problem("spring", knots=6, duration=4 * np.pi)
    x, v, u = ocp.state("x", start=1, goal=0), ocp.state("v", start=0, goal=0), ocp.control("u")
    ocp.dynamics(x=v, v=u - x)
    ocp.minimize(ocp.integral(u**2))
    assert replay(Planner(ocp)).cost == pytest.approx(1 / (2 * np.pi), rel=0.05)  # under u = sin(t) / 2 pi


def test_an_infeasible_problem_names_the_constraint_that_it_could_not_meet():
    ocp = Problem("too_far", duration=1)
    ocp.state("x", start=0, goal=sqrt(2))
    ocp.dynamics(x=(u := ocp.control("u")))
    ocp.subject_to(u**2 <= 1, name="motor")
    ocp.minimize(ocp.integral(u**2))
    plan = solve(ocp)
    assert plan.status is Status.INFEASIBLE
    assert "motor" in plan.message or "goal of x" in plan.message

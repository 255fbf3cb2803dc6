from math import pi, sqrt

import casadi as ca
import numpy as np
import pytest

from nmoe_planner import Collocation, Obstacles, Planner, Problem, Status
from nmoe_planner.solvers.collocation import is_variational

DISC = {"start": [-2, 0], "goal": [2, 0], "obstacles": Obstacles([[0, 0]], [1])}


@pytest.fixture(scope="module")
def regulator():
    """x' = u - x from 1, over 3 s, with the cost of x^2 + u^2."""
    ocp = Problem("regulator", knots=5, duration=3.0)
    x, u = ocp.state("x", start=1), ocp.control("u")
    ocp.dynamics(x=u - x)
    ocp.minimize(ocp.integral(x**2 + u**2))
    return Planner(ocp)


def errors(planner, exact, counts, **scheme):
    found = (planner.collocate(Collocation(count, **scheme)).candidates[0].cost for count in counts)
    return np.abs(np.fromiter(found, float) - exact)


RICCATI = 1 / (1 + sqrt(2) / np.tanh(3 * sqrt(2)))


@pytest.mark.parametrize(("rule", "order"), [("control points", 2), ("gauss", 4)])
def test_the_cost_converges_to_riccatis_at_the_rules_order_as_segments_are_added(regulator, rule, order):
    missed = errors(regulator, RICCATI, (8, 16, 32), degree=2, rule=rule)
    assert np.log2(missed[:-1] / missed[1:]) == pytest.approx(order, abs=0.4)


def test_relaxed_dynamics_undercut_the_optimum_and_the_certificate_refuses_that(regulator):
    plan = regulator.collocate(Collocation(relaxation=0.5))
    assert plan.candidates[0].cost < 0.99 * RICCATI
    assert (plan.status, plan.trajectory) == (Status.REFUSED, None) and "dynamics of x" in plan.message


def test_a_variational_problem_converges_to_the_cycloid_with_its_control_as_the_slope(planners, regulator):
    planner = planners("brachistochrone")
    assert is_variational(planner.formulation) and not is_variational(regulator.formulation)
    plans = [planner.collocate(Collocation(count), goal=[pi, 2]) for count in (2, 4, 8)]
    missed = np.abs([plan.cost / (pi / sqrt(9.81)) - 1 for plan in plans])  # half a turn of a unit wheel
    assert (np.diff(missed) < 0).all() and missed[-1] < 1e-4
    curve = plans[-1].trajectory
    assert curve.state(pi / 2 - 1) == pytest.approx([1], abs=1e-3)
    assert curve.control(1.0) == pytest.approx((curve.state(1 + 1e-6) - curve.state(1 - 1e-6)) / 2e-6)


def test_free_knots_move_towards_where_the_tangents_meet_the_arc(planners):
    fixed, free = (planners("point_mass").collocate(Collocation(3, free_knots=flag), **DISC) for flag in (False, True))
    exact = 2 * sqrt(3) + pi / 3
    assert 0 <= free.cost - exact < (fixed.cost - exact) / 3
    assert abs(free.trajectory.breaks[1] - sqrt(3)) < abs(fixed.trajectory.breaks[1] - sqrt(3))
    assert np.linalg.norm(free.trajectory.state(np.linspace(0, free.duration, 2001)), axis=1).min() >= 1 - 1e-6


def test_a_state_limit_holds_between_the_nodes():
    ocp = Problem("bryson_denham", knots=5, duration=1.0)
    ocp.state("x", start=0, goal=0, limits=(None, 1 / 9))
    v, u = ocp.state("v", start=1, goal=-1), ocp.control("u")
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.integral(ca.sumsqr(u) / 2))
    plan = Planner(ocp).collocate(Collocation(6, 3))
    assert plan.cost == pytest.approx(4, rel=1e-4)
    assert plan.trajectory.state(np.linspace(0, 1, 2001))[:, 0].max() <= 1 / 9 + 1e-6


def test_collocation_and_shooting_agree_on_a_wound_up_vehicle(planners):
    planner, start = planners("vehicle"), [4, 7, -2.4 + 4 * pi, 0]
    assert planner.collocate(start=start).cost == pytest.approx(planner.plan(start=start).cost, rel=3e-3)


def test_a_goal_in_any_of_the_obstacles_is_a_status(planners):
    plan = planners("point_mass").collocate(**DISC | {"obstacles": Obstacles([[0, 0], [2, 0]], [1, 0.1])})
    assert plan.status is Status.GOAL_IN_OBSTACLE and "obstacle 1" in plan.message


@pytest.mark.parametrize("mistake", [{"segments": 0}, {"degree": 99}, {"rule": "simpson"}, {"relaxation": -1}])
def test_a_mistaken_scheme_is_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        Collocation(**mistake)

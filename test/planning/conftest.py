from itertools import pairwise

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from nmoe_planner import Planner, Problem


@pytest.fixture(scope="session")
def point_mass():
    """The quickest way through the plane at 1 m/s, with one obstacle slot and no model."""
    ocp = Problem("point_mass", knots=21)
    position = ocp.state("position", 2, start=[(-5, 5)] * 2, goal=[(-5, 5)] * 2)
    velocity = ocp.control("velocity", 2, scale=1)
    ocp.dynamics(position=velocity)
    ocp.subject_to(ca.sumsqr(velocity) <= 1, name="top speed")
    ocp.minimize(ocp.duration)
    ocp.pose(position)
    ocp.avoid(obstacles=1)
    return Planner(ocp)


@pytest.fixture(scope="session")
def cart():
    """The quickest stop on a rail of 20 m, at up to 2 m/s, with no model."""
    ocp = Problem("cart")
    force = ocp.parameter("force", range=(0.5, 2), default=1)
    ocp.state("x", start=(-5, 5), goal=0, limits=(-10, 10))
    v, u = ocp.state("v", start=(-1, 1), goal=0, limits=(-2, 2)), ocp.control("u", limits=(-force, force))
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.duration)
    return Planner(ocp)


@pytest.fixture(scope="session")
def replay():
    """Plans a request, and asserts what "certified" promises with scipy's integrator and dense samples."""

    def replayed(planner, **request):
        plan = planner.plan(**request)
        assert plan.ok, plan.message
        assert plan.certificate.ok
        assert [candidate.outcome for candidate in plan.candidates].count("chosen") == 1
        assert plan.duration == plan.trajectory.duration
        first = plan.trajectory.state(0)
        constants = np.concatenate([[plan.duration], first, np.nan_to_num(plan.goal), plan.parameters])
        if isinstance(request.get("start"), list | np.ndarray):
            assert first == pytest.approx(request["start"], abs=1e-3, rel=0)
        _check_ends(planner.formulation, plan, constants)
        _check_path(planner.formulation, plan, constants, request.get("obstacles"))
        _check_motion(planner.formulation, plan, constants)
        return plan

    return replayed


def _check_ends(formulation, plan, constants):
    last = plan.trajectory.state(plan.duration)
    gaps = np.nan_to_num(last - plan.goal)
    gaps = np.where([state.wraps for state in formulation.states], np.angle(np.exp(1j * gaps)), gaps)
    assert np.abs(np.append(gaps, formulation.end_equalities.function(last, constants).full())).max() <= 1e-3
    assert (formulation.end_inequalities.function(last, constants).full() >= -1e-6).all()


def _check_path(formulation, plan, constants, obstacles):
    times = np.linspace(0, plan.duration, 4001)
    states, controls = plan.trajectory.state(times).T, plan.trajectory.control(times).T
    assert (formulation.path.function(times[None], states, controls, constants).full() >= -1e-6).all()
    if obstacles:
        centers = obstacles.centers + times[:, None, None] * obstacles.velocities
        positions = formulation.position(states, plan.parameters).full().T
        assert (np.linalg.norm(positions[:, None] - centers, axis=2) >= obstacles.radii - 1e-6).all()


def _check_motion(formulation, plan, constants):
    t, x, u, _ = formulation.running_cost.sx_in()
    rates = ca.vertcat(formulation.dynamics(t, x, u, plan.parameters), formulation.running_cost(t, x, u, constants))
    rate, trajectory = ca.Function("rate", [t, x, u], [rates]), plan.trajectory
    cost = float(formulation.end_cost(trajectory.state(plan.duration), constants))
    eighths = np.linspace(0, plan.duration, 9)
    for begin, end in pairwise(eighths):
        value = np.append(trajectory.state(begin), 0)
        times = np.unique(np.clip(trajectory.breaks, begin, end))  # the controls may jump at these
        for low, high in pairwise(times):

            def slope(time, value, latest=high - 1e-9 * (high - low)):
                return rate(time, value[:-1], trajectory.control(min(time, latest))).elements()

            value = solve_ivp(slope, (low, high), value, rtol=1e-6, atol=1e-8, first_step=high - low).y[:, -1]
            assert np.abs(value[:-1] - trajectory.state(high)).max() < 0.05
        cost += value[-1]
    assert plan.cost == pytest.approx(cost, rel=0.01)

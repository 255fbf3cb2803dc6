"""The Newton refiner and IPOPT, each against closed forms and against the other."""

from functools import cache

import numpy as np
import pytest

from nmoe_planner import Problem, Trajectory
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.solvers.guesses import straight_guess
from nmoe_planner.solvers.newton import COLD, CONVERGED


@cache
def double_integrator(quickest):
    """From rest at 1 to rest at 0: in the least time with |u| <= 1, or in one second with the least effort."""
    ocp = Problem("double_integrator", knots=21, duration=None if quickest else 1)
    ocp.state("x", start=1, goal=0)
    v, u = ocp.state("v", start=0, goal=0, scale=1), ocp.control("u", limits=(-1, 1) if quickest else None, scale=3)
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.duration if quickest else ocp.integral(u**2))
    return Engine(ocp.formulation, 21)


def posed(engine):
    """A straight guess, the declared request, and its sizes."""
    formulation = engine.formulation
    request, scales = RequestReader(formulation).read(), estimate_scales(formulation)
    return straight_guess(engine.grid, request, scales), request, size_vector(formulation, scales)


def newton(engine, guess, request, sizes):
    return engine.refine(engine.grid, guess, request, sizes, COLD)


def ipopt(engine, guess, request, sizes):
    return engine.ipopt.solve(guess, request, sizes)


@pytest.mark.parametrize("solver", [newton, ipopt])
def test_the_least_effort_is_that_of_the_best_staircase(solver):
    engine = double_integrator(quickest=False)
    solution, (status, _, cost, _) = solver(engine, *posed(engine))
    middles, gain = (np.arange(20) + 0.5) / 20, 1 / (1 - 1 / 20**2)
    assert (status, cost) == (CONVERGED, pytest.approx(12 * gain, rel=1e-6))
    assert engine.grid.trajectory(solution, []).control(middles).ravel() == pytest.approx(
        gain * (12 * middles - 6), abs=1e-4
    )


@pytest.mark.parametrize("solver", [newton, ipopt])
def test_the_least_time_is_bang_bang(solver):
    engine = double_integrator(quickest=True)
    guess, request, sizes = posed(engine)
    solution, (status, _, cost, _) = solver(engine, guess, request, sizes)
    assert (status, cost) == (CONVERGED, pytest.approx(2, rel=1e-3))
    assert engine.grid.unpack(solution)[2].ravel() == pytest.approx(np.repeat([-1, 1], 10), abs=1e-2)
    assert engine.judge(engine.grid, solution, cost, request, sizes)[0] == 1


def test_the_cost_converges_with_the_square_of_the_grid():
    engine = double_integrator(quickest=False)
    _, request, sizes = posed(engine)
    still, errors = Trajectory([0, 1], np.zeros((1, 1, 2)), np.zeros((1, 1, 1))), []
    for grid in map(engine.grid_of, (11, 21, 41)):
        errors.append(engine.refine(grid, grid.sample(still), request, sizes, COLD)[1][2] - 12)
    assert -np.diff(np.log2(errors)) == pytest.approx([2, 2], abs=0.05)


@pytest.mark.parametrize("solver", [newton, ipopt])
def test_a_guess_of_nan_fails_and_spoils_no_later_solve(solver):
    engine = double_integrator(quickest=True)
    guess, *rest = posed(engine)
    before = solver(engine, guess, *rest)[0]
    assert solver(engine, guess * np.nan, *rest)[1][0] != CONVERGED
    assert solver(engine, guess, *rest)[0].tolist() == before.tolist()


@pytest.mark.parametrize("name", ["pendulum", "vehicle"])
def test_ipopt_finds_nothing_better_near_a_refined_plan(planners, name):
    planner = planners(name)
    engine = Engine(planner.formulation, planner.model.knots, compiled=False)
    reader, sizes = RequestReader(planner.formulation), size_vector(planner.formulation, planner.model.scales)
    ratios = []
    for request in draw_requests(planner.problem, 10, np.random.default_rng(0)):
        plan = planner.plan(**request)
        _, (status, _, cost, _) = ipopt(engine, engine.grid.sample(plan.trajectory), reader.read(**request), sizes)
        assert status == CONVERGED
        ratios.append(plan.cost / cost)
    assert max(ratios) < 1.005
    assert np.median(ratios) == pytest.approx(1, abs=3e-4)

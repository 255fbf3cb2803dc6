from math import radians, tan
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

import nmoe_planner as nmoe
from nmoe_planner.catalog import load_problem
from nmoe_planner.ocp.requests import draw_requests

EXAMPLES = Path(__file__).parents[1] / "examples"


def small_plans(name):
    """Plans for fresh requests from a briefly trained model, with their states and controls at many instants."""
    ocp = load_problem(f"{EXAMPLES}/{name}.py:{name}")
    model = nmoe.train(nmoe.generate(ocp, 60, workers=1, progress=False), 1, steps=400, progress=False)
    planner = nmoe.Planner(ocp, model)
    for request in draw_requests(ocp, 5, np.random.default_rng(7)):
        plan = planner.plan(**request)
        assert plan.ok, plan.message
        times = np.linspace(0, plan.duration, 4001)
        yield request, plan.trajectory.state(times), plan.trajectory.control(times)


def test_the_cranes_load_skims_the_wall_and_arrives_still():
    for request, states, _ in small_plans("crane"):
        x, rope, swing = states.T[:3]
        wall = request["parameters"]["wall"] * np.exp(-(((x + rope * np.sin(swing)) / 0.8) ** 2))
        assert -1e-6 <= (5 - rope * np.cos(swing) - wall).min() < 0.3
        assert states[-1] == pytest.approx([request["goal"]["x"], 4.5, 0, 0, 0, 0], abs=1e-3)


def test_the_rocket_lands_within_its_throttle_and_glide_slope():
    for _, states, controls in small_plans("rocket"):
        thrust = np.linalg.norm(controls, axis=1)
        assert 5000 - 1e-6 <= thrust.min() <= thrust.max() <= 13000 + 1e-6
        assert (states[:, 2] >= tan(radians(20)) * np.hypot(states[:, 0], states[:, 1]) - 1e-6).all()
        assert states[-1, :6] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "optimum", "within"),
    [("bryson_denham", 4, 0.04), ("van_der_pol", 1.047921, 0.0105), ("goddard", -1.01283, 1.283e-4)],
)
def test_a_textbook_problem_reaches_its_published_optimum(name, optimum, within):
    assert nmoe.solve(load_problem(f"{EXAMPLES}/textbook.py:{name}")).cost == pytest.approx(optimum, abs=within)


def test_norms_may_be_zero_at_the_start_and_at_the_tip_of_an_active_cone():
    ocp = nmoe.Problem("cone", knots=41)
    r, v = ocp.state("r", 3, start=[400, 100, 300], goal=0), ocp.state("v", 3, start=0, goal=0)
    u = ocp.control("u", 3)
    ocp.dynamics(r=v, v=u - ca.DM([0, 0, 3.7]) - 0.002 * ca.norm_2(v) * v)
    ocp.subject_to(ca.norm_2(u) <= 8, ca.norm_2(u) >= 2, r[2] >= 0.6 * ca.norm_2(r[:2]), ca.norm_2(v) <= 25)
    ocp.minimize(ocp.integral(ca.norm_2(u)))
    plan = nmoe.solve(ocp)
    states = plan.trajectory.state(np.linspace(0, plan.duration, 4001))
    assert 24.9 < np.linalg.norm(states[:, 3:], axis=1).max() <= 25 + 1e-6
    assert (states[:, 2] >= 0.6 * np.hypot(states[:, 0], states[:, 1]) - 1e-6).all()
    assert not any(candidate.source.startswith("IPOPT") for candidate in plan.candidates)

"""The robots that drive through clutter, as plain planners. They are not compiled, which would take far longer."""

import numpy as np
import pytest

from nmoe_planner import Obstacles, Planner

SPHERE = Obstacles([[1.5, 0.1, 2]], [0.5], [[0, -0.2, 0]])
DISC = Obstacles(SPHERE.centers[:, :2], SPHERE.radii, SPHERE.velocities[:, :2])


def rover(x, u, p):
    return [x[3] * np.cos(x[2]), x[3] * np.sin(x[2]), x[4], *u]


def car(x, u, p):
    return [x[3] * np.cos(x[2]), x[3] * np.sin(x[2]), x[3] * np.tan(x[4]) / p[0], *u]


def drone(x, u, p):
    return [*x[3:], *u]


@pytest.mark.parametrize(
    ("rates", "start", "goal", "obstacles"),
    [
        (rover, [0, 0, 0.3, 0.8, 0], [3, 0, 0, 0, 0], DISC),
        (car, [0, 0, -0.3, 0.8, 0], {"x": 3, "y": 0, "speed": 0}, DISC),
        (drone, [0, 0, 2, 0.8, 0, 0, 0, 0, 0], [3, 0, 2.5, *[0] * 6], SPHERE),
    ],
)
def test_an_expert_plans_from_a_moving_start_round_a_moving_obstacle(monkeypatch, rates, start, goal, obstacles):
    monkeypatch.setenv("CC", "no-such-compiler")
    plan = Planner.load(rates.__name__).plan(start=start, goal=goal, obstacles=obstacles, max_speed=1.2)
    assert plan.ok and plan.fast
    trajectory, size, times = plan.trajectory, obstacles.dimension, np.linspace(0, plan.duration, 2001)
    states = trajectory.state(times)
    slopes = [rates(x, u, plan.parameters) for x, u in zip(states, trajectory.control(times), strict=True)]
    assert start + np.sum(slopes[:-1], axis=0) * times[1] == pytest.approx(states[-1], abs=0.05)
    assert np.linalg.norm(np.array(slopes)[:, :size], axis=1).max() == pytest.approx(1.2, abs=1e-3)
    gaps = np.linalg.norm(states[:, :size] - obstacles.centers - obstacles.velocities * times[:, None], axis=1)
    assert gaps.min() > 0.5 - 1e-6

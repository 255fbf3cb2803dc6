from pathlib import Path

import numpy as np
import pytest

import nmoe_planner as nmoe
from nmoe_planner import catalog, problems
from nmoe_planner.control.feedback import read_mechanics
from nmoe_planner.control.shaping import Shaping
from nmoe_planner.evaluation.regulation import best_pd, mean_excess
from nmoe_planner.networks.energy import Objective
from nmoe_planner.simulation import regulate
from nmoe_planner.simulation.regulation import draw_runs
from nmoe_planner.training.energy import CHUNK, NeuralOde

ARM = catalog.load_problem(f"{Path(__file__).parents[2]}/examples/arm.py:arm")


def test_the_gradient_is_the_finite_difference_and_reaches_the_dampings_zero_last_layer():
    objective, rng = Objective(2.0), np.random.default_rng(0)
    shaping = Shaping(read_mechanics(ARM, None), objective, 8, 1)
    ode, runs = NeuralOde(shaping, objective), draw_runs(ARM, 2 * CHUNK, rng)
    weights = shaping.network.first_weights(rng)
    gradient, step = ode.excess(weights, *runs)[1], 1e-7 * rng.normal(size=len(weights))
    rise = ode.excess(weights + step, *runs)[0] - ode.excess(weights - step, *runs)[0]
    assert rise == pytest.approx(2 * gradient @ step, rel=1e-3)
    assert gradient[shaping.network.layout["k1"]].all()


def test_brief_training_on_the_arm_beats_the_best_pd_controller():
    model = nmoe.train_policy(ARM, epochs=100, batch=32, annealing=0.985, progress=False)
    policy, (starts, goals) = nmoe.EnergyPolicy(ARM, model), draw_runs(ARM, 64, np.random.default_rng(1))
    ours, theirs = (
        mean_excess(regulate(each, starts, 2, goals), model.objective)
        for each in (policy, best_pd(policy.mechanics, model.objective, starts, goals))
    )
    assert ours < theirs / 2


def test_the_seed_fixes_the_weights():
    first, again, other = (nmoe.train_policy(ARM, epochs=2, seed=seed, progress=False).weights for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("mistake", [{"width": 10**6}, {"epochs": -1}, {"variance": 0}, {"annealing": 2}])
def test_a_mistaken_option_is_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        nmoe.train_policy(problems.mirror(), **mistake)

from dataclasses import replace

import numpy as np
import pytest
import torch

from nmoe_planner import Model, Planner, Problem, fit_exact, generate, problems, train
from nmoe_planner.networks import Lookup
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.training.stream import Stream, Window
from nmoe_planner.training.transformer import PAPER, TransformerSettings, fit_transformer, token_table, torch_predictor

SMALL = TransformerSettings(width=16, heads=2, layers=1, feed_forward=32, tokens=2, batch=64, rate=1e-2)


def sled():
    ocp = Problem("sled", knots=5)
    ocp.state("x", start=(-3, -1), goal=0)
    v, u = ocp.state("v", start=0, goal=0), ocp.control("u")
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.duration + ocp.integral(u**2))
    return ocp


GRID = Grid(sled().formulation, 5)


def fitted(settings, features, outputs, labels, steps):
    return fit_transformer(settings, GRID, Stream(Window(features, outputs, labels)), steps, 0, lambda: None)


@pytest.mark.parametrize("settings", [TransformerSettings(tokens=3), PAPER], ids=["default", "paper"])
def test_the_graph_with_its_cache_equals_pytorchs_autoregressive_loop(settings):
    rng = np.random.default_rng(0)
    features, outputs = rng.normal(size=(40, 3)), rng.normal(size=(40, GRID.layout.size))
    network = fitted(replace(settings, rate=0.01), features, outputs, np.arange(40) % 2, steps=10)
    graph, reference = network.graphs()[1], torch_predictor(network)
    for cluster in (0, 1):
        own = graph(cluster, features[0], network.weights).full().ravel()
        assert own == pytest.approx(reference(cluster, features[0]), abs=1e-4)


@pytest.mark.parametrize("tokens", [1, 2, 3, 64])
def test_the_tokens_hold_every_entry_of_a_solution_in_order_of_time(tokens):
    table, (_, states, _) = token_table(GRID, tokens), GRID.unpack(np.arange(GRID.layout.size))
    assert len(table) <= tokens and set(table.ravel()) == set(range(GRID.layout.size))
    assert (np.diff(np.unique(table, return_index=True)[1][states[:, 0]]) > 0).all()


def test_told_the_cluster_it_gives_either_way_round_where_it_would_otherwise_average_them():
    features, sides = np.random.default_rng(0).uniform(-1, 1, (200, 1)), np.arange(200) % 2
    outputs, settings = np.outer(2.0 * sides - 1, np.ones(GRID.layout.size)), replace(SMALL, robust=False, tokens=1)
    told, untold = (fitted(settings, features, outputs, labels, steps=120) for labels in (sides, 0 * sides))
    assert [torch_predictor(told)(side, [0.0]).mean() for side in (0, 1)] == pytest.approx([-1, 1], abs=0.1)
    assert abs(torch_predictor(untold)(0, [0.0]).mean()) < 0.3


def test_a_transformer_learns_any_problem_survives_its_file_and_leaves_torchs_generator_alone(tmp_path):
    dataset, before = generate(sled(), 60, workers=1, progress=False), torch.get_rng_state()
    train(dataset, 1, predictor=SMALL, steps=200, progress=False).save(tmp_path / "sled.safetensors")
    assert torch.equal(before, torch.get_rng_state())
    planner = Planner(sled(), Model.load(tmp_path / "sled.safetensors"))
    plan = planner.plan(start=[-2, 0])
    assert plan.fast and plan.duration == pytest.approx((36 * 2**2) ** 0.25, rel=0.03)
    assert planner.predict(start=[-2, 0]).duration == pytest.approx(plan.duration, rel=0.05)


def test_the_look_up_table_gives_the_nearest_samples_row():
    rng = np.random.default_rng(0)
    table, queries = Lookup(rng.normal(size=(50, 3)) * [1, 10, 0.1], rng.normal(size=(50, 4))), rng.normal(size=(9, 3))
    for query in queries * [1, 10, 0.1]:
        nearest = np.linalg.norm((table.features - query) / table.features.std(axis=0), axis=1).argmin()
        assert table.graphs()[1](0, query, table.weights).full().ravel() == pytest.approx(table.outputs[nearest])


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"predictor": "lstm"}, "predictor must be one of"),
        ({"predictor": "transformer", "width": 30}, "multiple of the 4 heads"),
        ({"predictor": "transformer", "components": 8}, "components"),
        ({"margin": -0.1}, "margin"),
    ],
)
def test_a_mistaken_setting_is_named(mistake, named):
    with pytest.raises(ValueError, match=named):
        train(fit_exact(problems.brachistochrone(), 20), **mistake)


def test_only_a_problem_with_a_closed_form_is_fitted():
    with pytest.raises(ValueError, match="declares no exact solution"):
        fit_exact(sled())

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from nmoe_planner import Dataset, Planner, generate, train
from nmoe_planner.datasets.mapped import mapped_zeros
from nmoe_planner.ocp.requests import draw_requests
from nmoe_planner.training import TransformerSettings

FORMAT_1 = Path(__file__).parents[1] / "format1"
SMALL = {"width": 8, "components": 2, "steps": 200, "progress": False}


@pytest.fixture
def slides():
    return Dataset.load(FORMAT_1 / "dataset", f"{FORMAT_1}/slider.py:slider")


def test_a_pendulum_goes_from_generate_through_a_file_to_plans_as_good_as_the_shipped_ones(planners, tmp_path):
    model = train(generate("pendulum", 400, workers=1, progress=False), width=32, steps=800, progress=False)
    assert model.network.size > 1  # one expert cannot learn the jumps between swing counts
    model.save(tmp_path / "mine.safetensors")
    mine, shipped = Planner.load(tmp_path / "mine.safetensors"), planners("pendulum")
    requests = draw_requests(mine.problem, 100, np.random.default_rng(7))
    plans = [mine.plan(**request) for request in requests]
    assert all(plan.ok for plan in plans)
    assert (
        np.mean([plan.cost < 1.01 * shipped.plan(**each).cost for plan, each in zip(plans, requests, strict=True)])
        > 0.85
    )
    assert np.mean([plan.candidates[-1].source.startswith("expert") for plan in plans]) > 0.85


def test_training_depends_on_its_seed_alone_and_leaves_the_dataset_as_it_was(slides):
    before = slides.solutions.copy()
    first, again, other = (train(slides, 2, seed=seed, **SMALL).network.weights.tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert (slides.solutions == before).all()


@pytest.mark.parametrize(
    "predictor",
    ["mixture", TransformerSettings(heads=1, layers=1, feed_forward=16, tokens=2, batch=32, rate=0.02)],
    ids=["mixture", "transformer"],
)
def test_a_streamed_dataset_is_read_whole_and_learned_without_being_held(slides, predictor, monkeypatch):
    """The slider's solutions are linear in the start, so blends of them are solutions too."""
    count, settings = 200_000, {"predictor": predictor, "width": 16, "steps": 200, "progress": False}
    shares = np.random.default_rng(0).uniform(size=(count, 1))
    pairs = np.random.default_rng(1).integers(len(slides), size=(2, count))
    arrays = {}
    for name, rows in (("requests", slides.requests), ("solutions", slides.solutions)):
        arrays[name] = mapped_zeros((count, rows.shape[1]), rows.dtype, None)
        arrays[name][:] = shares * rows[pairs[0]] + (1 - shares) * rows[pairs[1]]
    x, v = arrays["requests"][:, :2].T
    large = replace(slides, **arrays, costs=1.02 * (12 * x**2 + 12 * x * v + 4 * v**2))
    train(slides, 2, **SMALL)  # whatever is imported on first use is not the dataset's memory
    read, shard = np.zeros(count, bool), Dataset.shard
    monkeypatch.setattr(Dataset, "shard", lambda self, numbers: read.put(numbers, True) or shard(self, numbers))

    tracemalloc.start()
    model = train(large, 2, window=4000, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (large.requests.nbytes + large.solutions.nbytes) / 2
    assert read.sum() == model.training["samples"] == count - 2000
    planner = Planner(slides.problem, model)
    for start in (-1, 1):  # x(t) = (1 - 3 t² + 2 t³) x(0)
        assert planner.predict(start=[start, 0]).state(0.5) == pytest.approx([start / 2, -1.5 * start], abs=0.25)


def test_unsolved_samples_are_left_out(slides):
    slides.costs[::3], slides.solutions[::3] = np.inf, np.nan
    assert train(slides, 1, **SMALL).training["validation"]["near_best"] == 1


def test_clusters_of_one_sample_still_give_finite_weights(slides):
    assert np.isfinite(train(slides, 40, **SMALL).network.weights).all()


@pytest.mark.parametrize(
    "bad",
    [{"experts": 0}, {"experts": 55}, {"width": 0}, {"steps": 1.5}, {"seed": -1}, {"components": 0}, {"window": 5}],
)
def test_a_bad_argument_is_named(slides, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        train(slides, **{**SMALL, **bad})


def test_too_little_data_or_no_dataset_is_explained(slides):
    with pytest.raises(ValueError, match="0 solved samples"):
        train(replace(slides, costs=slides.costs * np.inf))
    with pytest.raises(ValueError, match=r"Dataset\.load"):
        train("a folder")

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from nmoe_planner import Model, Planner
from nmoe_planner.networks.storage import HEADER, read_model, write_model

FORMAT_1 = Path(__file__).parents[1] / "format1"
MODEL, SLIDER = FORMAT_1 / "model.safetensors", f"{FORMAT_1}/slider.py:slider"


def test_a_model_of_format_1_opens_whole_and_predicts_the_closed_form():
    planner = Planner.load(MODEL, problem=SLIDER)
    model, times = planner.model, np.linspace(0, 1, 9)
    assert (model.problem_name, model.knots, model.network.size, model.training["samples"]) == ("slider", 9, 2, 54)
    assert planner.predict(start=[1, 0]).state(times)[:, 0] == pytest.approx(1 - 3 * times**2 + 2 * times**3, abs=0.05)
    plan = planner.plan(start=[1, 0])
    assert plan.cost == pytest.approx(12 / (1 - 1 / 8**2), rel=1e-3)
    assert all(candidate.source.startswith("expert") for candidate in plan.candidates)


def test_a_saved_model_holds_all_that_was_loaded(tmp_path):
    Model.load(MODEL).save(tmp_path / "new folder" / "copy")
    np.testing.assert_equal(read_model(tmp_path / "new folder" / "copy"), read_model(MODEL))


@pytest.mark.parametrize("share", [0, 0.0005, 0.1, 0.9, 0.9999])
def test_a_cut_off_file_is_named_as_such(tmp_path, share):
    whole, path = MODEL.read_bytes(), tmp_path / "cut.safetensors"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match=r"cut\.safetensors is cut off"):
        Planner.load(path, problem=SLIDER)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "not a model of nmoe_planner"),
        ({HEADER: "{"}, "damaged"),
        ({HEADER: "[]"}, "damaged"),
        ({HEADER: "{}"}, "damaged"),
        ({HEADER: json.dumps({"format": 2})}, "format 2.*upgrade"),
        ({HEADER: json.dumps({"format": 1, "kind": "energy"})}, "kind 'energy'"),
    ],
)
def test_another_kind_of_file_is_explained(tmp_path, metadata, cause):
    safetensors.numpy.save_file({"weights": np.ones(3)}, tmp_path / "other", metadata)
    with pytest.raises(ValueError, match=cause):
        Model.load(tmp_path / "other")


@pytest.mark.parametrize("name", ["low", "decoder.0.weights", "gate.0.biases"])
def test_a_missing_or_undefined_tensor_is_damage(tmp_path, name):
    header, tensors = read_model(MODEL)
    for damaged in ({**tensors, name: tensors[name] * np.nan}, {key: tensors[key] for key in tensors.keys() - {name}}):
        write_model(tmp_path / "damaged", header, damaged)
        with pytest.raises(ValueError, match="damaged"):
            Model.load(tmp_path / "damaged")


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (None, "made for slider.*give its problem"),
        ("pendulum", r"another problem \(slider\).*states"),
        (f"{FORMAT_1}/slider.py:heavier", "dynamics differ"),
    ],
)
def test_a_model_is_refused_with_any_problem_but_its_own(problem, cause):
    with pytest.raises(ValueError, match=cause):
        Planner.load(MODEL, problem=problem)

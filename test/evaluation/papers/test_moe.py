import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nmoe_planner import Obstacles, Tracker, catalog, generate
from nmoe_planner.cli import main
from nmoe_planner.datasets import Dataset
from nmoe_planner.datasets.sampling import GivenRequests
from nmoe_planner.evaluation.papers import moe_benchmarks
from nmoe_planner.evaluation.papers.moe import Comparison, compare
from nmoe_planner.evaluation.papers.moe_benchmarks import PAPER
from nmoe_planner.evaluation.papers.moe_data import Samples
from nmoe_planner.evaluation.papers.moe_rows import Row, track
from nmoe_planner.networks import Model
from nmoe_planner.report import moe_figures
from nmoe_planner.solvers.grid import Grid

SMALL = {"validation": 20, "hidden": (40,), "gate": 20, "clusters": (3,), "chosen": 3, "steps": 100, "rate": 1e-2}
TINY = {
    "pendulum": replace(PAPER["pendulum"], samples=105, grid=(15, 7), **SMALL),
    "vehicle": replace(PAPER["vehicle"], samples=60, **SMALL),
}


def nmoe(*words):
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", "moe", *map(str, words)])
    return stop.value.code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("moe")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moe_benchmarks, "WITHIN_AN_HOUR", TINY)
        assert nmoe("--out", out, "--workers", 1) == 0
    return out


def resume(folder, benchmark=TINY["pendulum"]):
    said = []
    comparison = compare(benchmark, folder, workers=1, announce=said.append)
    return SimpleNamespace(comparison=comparison, made=[line.partition(": ")[2] for line in said[1:]])


def test_the_numbers_stand_beside_the_papers(folder):
    problems = json.loads((folder / "results.json").read_text())["problems"]
    rows = problems["pendulum"]["rows"]
    learned = ["one network", "MoE I", "MoE II", "k-means-3", "k-means-3, softmax"]
    assert list(rows) == [*learned, "optimal", "shipped model", "refined planner"]
    assert [rows[name]["paper_success"] for name in learned[:4]] == [0.863, 0.853, 0.839, 0.969]
    assert rows["one network"]["parameters"] == 3 * 40 + 41 * 75
    assert [rows[name]["parameters"] for name in learned] == pytest.approx([3195] * 5, rel=0.05)
    assert rows["k-means-3"]["loss"] != rows["k-means-3, softmax"]["loss"]
    for each in problems.values():
        assert each["rows"]["one network"]["success"] < each["rows"]["refined planner"]["success"] == 1


def test_the_page_has_the_figures_of_its_problems_and_admits_its_smaller_sizes(folder):
    page = (folder / "index.html").read_text(encoding="utf-8").partition("<body>")[2]
    assert all(f"<h2>{title}:" in page for title in ("Table II", *(f"Figure {number}" for number in (1, 3, 4, 5, 7))))
    assert "Figure 6" not in page
    assert "60 (paper: 120,009)" in page and "--full" in page


def test_the_learners_see_the_whole_grid_in_no_symmetrys_frame_and_no_validation_start(folder):
    samples = resume(folder).comparison.samples
    starts = samples.dataset.requests[:, :2]
    assert np.unique(starts[:105, 0]) == pytest.approx(np.linspace(-np.pi, np.pi, 15))
    assert np.unique(starts[:105, 1]) == pytest.approx(np.linspace(-2, 2, 7))
    assert starts[samples.validation].tolist() == [each["start"] for each in samples.requests]
    parts = np.concatenate([samples.training, samples.test, samples.validation])
    assert len(set(parts)) == len(parts)
    assert len(samples.training) == pytest.approx(4 * len(samples.test), abs=3)


def test_a_second_run_makes_only_the_rows_that_were_cut_off(folder):
    whole = resume(folder)
    assert whole.made == []
    (file,) = (folder / "pendulum/rows").glob("MoE-II-*")
    file.write_bytes(file.read_bytes()[:-10])
    mended = resume(folder)
    assert mended.made == ["MoE II"]
    assert mended.comparison.rows["MoE II"].summary["loss"] == whole.comparison.rows["MoE II"].summary["loss"]


def test_a_changed_shipped_model_makes_its_rows_again_and_no_others(folder, tmp_path, monkeypatch):
    replace(Model.load(catalog.model_path("pendulum")), training={}).save(tmp_path / "pendulum.safetensors")
    monkeypatch.setattr(catalog.names, "MODELS", tmp_path)
    assert resume(folder).made == ["shipped model", "refined planner"]


def test_other_sizes_are_trained_afresh_and_replace_nothing(folder):
    other = replace(TINY["pendulum"], steps=30)
    assert resume(folder, other).made == ["one network", "MoE I", "MoE II", "k-means-3", "k-means-3, softmax"]
    assert resume(folder).made == []


def test_a_prediction_that_takes_no_time_counts_as_a_failure(folder):
    samples = resume(folder).comparison.samples
    good = samples.dataset.solutions[samples.validation[0]]
    trajectories = map(samples.trajectory, (good, -good))
    summary = track(Tracker(samples.dataset.problem), trajectories, [samples.requests[0]] * 2)
    assert summary == {"success": 0.5, "penetration": None, "untracked": 1}


def test_given_requests_keep_their_frame_and_all_their_obstacles():
    problem, spheres = catalog.load_problem("drone2"), Obstacles([[9, 9, 9], [-2, -3, 0]], [1, 2])
    rows = GivenRequests(problem, [{"start": [-4, -5, 1, *[0] * 9], "obstacles": spheres}] * 100).draw(0, 100)
    assert (rows[:, :3] == [-4, -5, 1]).all()
    assert (rows[:, problem.formulation.request["obstacles"]] == spheres.table.ravel()).all()
    with pytest.raises(ValueError, match="base or near"):
        generate("pendulum", requests=[{"start": [0, 0]}], near=[{"start": [1, 0]}])


def test_a_dataset_of_given_requests_does_not_resume_with_others(tmp_path):
    requests, options = [{"start": [angle, -1]} for angle in (0, 1, 2)], {"workers": 1, "progress": False}
    assert generate("pendulum", requests=requests, out=tmp_path, **options).requests[2, :2].tolist() == [2, -1]
    with pytest.raises(ValueError, match="other requests"):
        generate("pendulum", requests=[*requests[:2], {"start": [2, 1]}], out=tmp_path, **options)


def test_the_sweep_gives_the_depth_of_straight_lines_through_the_sphere():
    benchmark, problem = PAPER["drone1"], catalog.load_problem("drone1")
    starts, grid = np.array([each["start"] for each in benchmark.sweep]), Grid(problem.formulation, 201)
    lines = np.zeros((len(starts), grid.layout.size))
    lines[:, grid.layout["states"]] = np.linspace(starts, 0, grid.knots, axis=1).reshape(len(starts), -1)
    dataset, none = Dataset(problem, grid, None, None, lines, np.ones(len(starts))), np.arange(0)
    rows = dict.fromkeys(("one network", "k-means-20"), Row({}, {"solutions": lines}))
    samples = Samples(dataset, none, none, none, np.arange(len(starts)), [])
    figure = moe_figures.sweep_figure(Comparison(benchmark, samples, rows))
    depths = [float(trace.hovertext.split()[-2]) for trace in figure.data if trace.hovertext]
    expected = 2500 - 4000 * np.abs(starts[:, 2]) / np.linalg.norm(starts, axis=1)
    assert depths == pytest.approx(np.tile(expected, 3), abs=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--problem", "rocket"], "use one of pendulum, vehicle"),
        (["--seed", 2**32], "seed must be"),
        (["--workers", 0], "workers must be"),
        (["--out", "taken"], "cannot write"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("mine")
    assert nmoe(*words) == 2
    assert cause in capsys.readouterr().err
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("taken", "mine")]

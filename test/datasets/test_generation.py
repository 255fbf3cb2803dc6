import errno
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nmoe_planner import Dataset, Problem, generate
from nmoe_planner.datasets import mapped, rounds
from nmoe_planner.datasets.store import Store

FORMAT_1 = Path(__file__).parents[1] / "format1"
SLIDER = f"{FORMAT_1}/slider.py:slider"
QUIET = {"workers": 1, "progress": False}
SAMPLES = 400  # the seed set and two rounds of warm starts, with their repairs

# Signals itself as a file is about to be put in place, which is the worst moment.
INTERRUPTED = """
import os, signal, sys
from nmoe_planner import generate

folder, number, files = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(event, arguments):
    if event == "os.rename" and len([name for name in os.listdir(folder) if name[0] != "."]) == files:
        os.kill(os.getpid(), number)

sys.addaudithook(interrupt)
generate("pendulum", int(sys.argv[4]), out=folder, workers=1, progress=False)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("whole")


@pytest.fixture(scope="module")
def whole(folder):
    return generate("pendulum", SAMPLES, out=folder, **QUIET)


def assert_same(one, other):
    for name in ("requests", "solutions", "costs"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


def files(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("[!.]*")}


def test_every_sample_is_distinct_and_solved_and_nearly_all_to_the_shipped_planners_cost(whole, planners):
    starts = whole.requests[:, :2]
    assert len(np.unique(starts, axis=0)) == len(whole.solved) == SAMPLES
    assert np.array([whole.trajectory(number).state(0) for number in whole.solved]) == pytest.approx(starts, abs=1e-5)
    ratios = whole.costs / [planners("pendulum").plan(start=start).cost for start in starts]
    assert np.mean(np.abs(ratios - 1) < 0.01) >= 0.98


def test_the_folder_holds_what_was_returned(whole, folder):
    assert_same(Dataset.load(folder), whole)


def test_two_workers_one_of_them_killed_resume_to_the_same_dataset_as_one(whole, tmp_path, monkeypatch):
    write, others = Store.write, set(multiprocessing.active_children())

    def write_and_kill(store, name, shard):
        write(store, name, shard)
        if len(files(tmp_path)) == 20:
            os.kill((set(multiprocessing.active_children()) - others).pop().pid, signal.SIGKILL)

    monkeypatch.setattr(Store, "write", write_and_kill)
    with pytest.raises(ChildProcessError, match="worker was killed"):
        generate("pendulum", SAMPLES, out=tmp_path, workers=2, progress=False)
    kept = files(tmp_path)
    assert_same(generate("pendulum", SAMPLES, out=tmp_path, workers=2, progress=False), whole)
    assert {name for name, _ in kept.items() - files(tmp_path).items()} == {"manifest.json"}


def test_a_full_disk_is_named_and_the_run_resumes_in_smaller_pieces_and_mapped_arrays(
    whole, folder, tmp_path, monkeypatch
):
    def fill_up(_):
        if len(files(tmp_path)) == 40:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    shutil.copy(folder / "manifest.json", tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"No space.*{tmp_path}"):
        patch.setattr(os, "fsync", fill_up)
        generate("pendulum", SAMPLES, out=tmp_path, **QUIET)
    kept = files(tmp_path)
    monkeypatch.setattr(rounds, "PIECES_PER_WORKER", 100)  # as on a large cluster
    monkeypatch.setattr(mapped, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(mapped, "CHUNK_ROWS", 50)
    assert_same(generate("pendulum", SAMPLES, out=tmp_path, **QUIET), whole)
    assert_same(Dataset.load(tmp_path), whole)
    assert {name for name, _ in kept.items() - files(tmp_path).items()} == {"manifest.json"}
    assert {path.name for path in tmp_path.iterdir()} == files(folder).keys()


@pytest.mark.parametrize(("number", "written"), [(signal.SIGKILL, 60), (signal.SIGINT, 10)], ids=["kill", "interrupt"])
def test_a_stopped_run_resumes_with_nothing_lost_or_done_twice(whole, folder, tmp_path, number, written):
    arguments = map(str, (tmp_path, int(number), written, SAMPLES))
    assert subprocess.run([sys.executable, "-c", INTERRUPTED, *arguments], capture_output=True).returncode == -number
    kept = files(tmp_path)
    assert len(kept) >= written
    with pytest.raises(ValueError, match="unfinished"):
        Dataset.load(tmp_path)
    assert_same(generate("pendulum", SAMPLES, out=tmp_path, **QUIET), whole)
    assert_same(Dataset.load(tmp_path), whole)
    assert files(tmp_path).keys() == files(folder).keys()
    assert {name for name, _ in kept.items() - files(tmp_path).items()} == {"manifest.json"}


def test_generating_again_mends_a_cut_off_shard(whole, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    max(copy.glob("*.safetensors"), key=lambda path: path.stat().st_size).write_bytes(b"cut")
    generate("pendulum", SAMPLES, out=copy, **QUIET)
    assert_same(Dataset.load(copy), whole)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "other seed"),
        ({"samples": 10}, "other samples"),
        ({"near": [{"start": [1, 1]}]}, "aims"),
        ({"problem": "vehicle"}, "another problem"),
    ],
)
def test_another_run_is_refused_and_leaves_the_folder_alone(whole, folder, change, cause):
    before = files(folder)
    with pytest.raises(ValueError, match=cause):
        generate(**{"problem": "pendulum", "samples": SAMPLES, "out": folder, **change}, **QUIET)
    assert files(folder) == before


def test_a_users_own_files_are_never_written_among_or_over(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for out, cause in ((tmp_path, "not a dataset"), (notes, "is a file")):
        with pytest.raises(ValueError, match=cause):
            generate(SLIDER, 10, out=out, **QUIET)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_another_seed_draws_other_requests():
    first, second = (generate(SLIDER, 8, seed=seed, **QUIET).requests[:, 0] for seed in (0, 1))
    assert not set(first) & set(second)


def test_samples_near_given_requests_are_added_to_a_base_that_stays_as_it_was(tmp_path):
    base = Dataset.load(FORMAT_1 / "dataset", SLIDER)
    more = generate(SLIDER, 40, base=base, near=[{"start": [1.5, -0.8]}], out=tmp_path, **QUIET)
    assert len(more.solved) == len(np.unique(more.requests, axis=0)) == len(base) + 40
    assert more.solutions[: len(base)].tolist() == base.solutions.tolist()
    assert (np.abs(more.requests[len(base) :, :2] - [1.5, -0.8]) < [0.8, 0.4]).all()
    assert_same(base, Dataset.load(FORMAT_1 / "dataset", SLIDER))
    assert_same(more, Dataset.load(tmp_path, SLIDER))
    with pytest.raises(ValueError, match=r"base dataset.*dynamics differ"):
        generate(f"{FORMAT_1}/slider.py:heavier", 40, base=base, **QUIET)


def test_given_requests_are_solved_in_order(tmp_path):
    requests = [{"start": [x, 0]} for x in np.linspace(0.1, 2, 30)]
    dataset = generate(SLIDER, requests=requests, out=tmp_path, **QUIET)
    assert dataset.costs == pytest.approx(12 * np.linspace(0.1, 2, 30) ** 2, rel=0.02)
    with pytest.raises(ValueError, match="holds a run with other"):
        generate(SLIDER, requests=[*requests[:-1], {"start": [-1, 1]}], out=tmp_path, **QUIET)


def test_a_start_at_the_goal_is_solved_if_the_time_is_fixed():
    dataset = generate(SLIDER, requests=[{"start": [1, 0]}, {"start": [1, 1], "goal": [1, 1]}], **QUIET)
    assert dataset.costs == pytest.approx([12, 12], rel=0.02)


@pytest.mark.parametrize(
    "bad",
    [
        {"samples": 0},
        {"samples": 10**9},
        {"samples": 2.5},
        {"seed": -1},
        {"workers": 0},
        {"base": "a folder"},
        {"scheduler": "", "workers": None},
        {"scheduler": "127.0.0.1:1", "workers": 2},
    ],
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        generate(SLIDER, **{"samples": 10, **QUIET, **bad})


def test_requests_with_no_solution_are_kept_as_unsolved():
    ocp = Problem("short_reach", knots=5, duration=1)
    ocp.state("x", start=(0, 1.2), goal=0)
    ocp.dynamics(x=(u := ocp.control("u", limits=(-1, 1))))
    ocp.minimize(ocp.integral(u**2))
    dataset = generate(ocp, 24, **QUIET)
    starts = dataset.requests[:, 0]
    assert dataset.costs == pytest.approx(np.where(starts <= 1, starts**2, np.inf), abs=1e-4)
    assert dataset.trajectory(starts.argmax()) is None

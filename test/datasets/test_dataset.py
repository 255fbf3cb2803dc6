import json
import shutil
from pathlib import Path

import pytest

from nmoe_planner import Dataset

FORMAT_1 = Path(__file__).parents[1] / "format1"
SLIDER = f"{FORMAT_1}/slider.py:slider"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FORMAT_1 / "dataset", tmp_path / "copy")


def test_a_dataset_of_format_1_opens_whole():
    dataset = Dataset.load(FORMAT_1 / "dataset", SLIDER)
    assert len(dataset) == len(dataset.solved) == 60
    for number, (x, v) in enumerate(dataset.requests[:, :2]):
        assert dataset.trajectory(number).state([0, 1]).ravel() == pytest.approx([x, v, 0, 0], abs=1e-5)
        assert dataset.costs[number] == pytest.approx(12 * x**2 + 12 * x * v + 4 * v**2, rel=0.02)


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: shutil.copy(FORMAT_1 / "model.safetensors", path),
    ],
    ids=["missing", "empty", "cut off", "another file"],
)
def test_a_damaged_shard_is_named(copy, damage):
    shard = max(copy.glob("*.safetensors"), key=lambda path: path.stat().st_size)
    damage(shard)
    with pytest.raises(ValueError, match=f"shard {shard.stem}.*missing or cut off"):
        Dataset.load(copy, SLIDER)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "sam', "damaged"),
        ("3", "damaged"),
        (json.dumps({"format": 1, "shards": []}), "damaged"),
        ('{"format": 2}', "format 2"),
    ],
)
def test_a_damaged_or_newer_manifest_is_named(copy, text, cause):
    (copy / "manifest.json").write_text(text)
    with pytest.raises(ValueError, match=f"manifest.json.*{cause}"):
        Dataset.load(copy, SLIDER)


def test_a_folder_that_is_no_dataset_is_named(tmp_path):
    with pytest.raises(ValueError, match="not a dataset"):
        Dataset.load(tmp_path)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [(None, "give its problem"), ("pendulum", "states"), (f"{FORMAT_1}/slider.py:heavier", "dynamics differ")],
)
def test_a_dataset_is_refused_with_any_problem_but_its_own(problem, cause):
    with pytest.raises(ValueError, match=cause):
        Dataset.load(FORMAT_1 / "dataset", problem)

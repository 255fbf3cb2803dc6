import sys

import pytest

from nmoe_planner import Model, Planner
from nmoe_planner.catalog import PLANNERS, load_problem, model_path

SOURCE = """
from nmoe_planner import Problem
from neighbour_of_a_problem import NAME

ready, number = Problem(NAME), 3

def build():
    return Problem("built")

def forgetful():
    Problem("never returned")

def sized(length):
    return Problem("sized")

if __name__ == "__main__":
    raise SystemExit("the file was run as a script")
"""


@pytest.fixture
def file(tmp_path):
    folder = tmp_path / "my: robots"
    folder.mkdir()
    (folder / "neighbour_of_a_problem.py").write_text("NAME = 'ready'")
    (folder / "mine.py").write_text(SOURCE)
    return folder / "mine.py"


@pytest.mark.parametrize("name", PLANNERS)
def test_a_shipped_name_gives_a_fresh_problem_and_a_model_of_at_most_two_megabytes(name):
    assert load_problem(name).name == Model.load(model_path(name)).problem_name == name
    assert load_problem(name) is not load_problem(name)
    assert model_path(name).stat().st_size <= 2e6


def test_a_file_gives_its_problem_or_what_its_function_returns(file):
    path = list(sys.path)
    assert [load_problem(f"{file}:{name}").name for name in ("ready", "build")] == ["ready", "built"]
    assert sys.path == path


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("vehicel", "unknown problem 'vehicel'.*pendulum.*did you mean vehicle"),
        ("{file}", "my_file.py:my_problem"),
        ("{file}.py:ready", "does not exist"),
        ("{file}:redy", "no 'redy'.*ready, build"),
        ("{file}:number", "must be a Problem.*3"),
        ("{file}:forgetful", "must be a Problem.*None"),
        ("{file}:sized", "sized.*length"),
    ],
)
def test_a_name_that_gives_no_problem_is_explained(file, name, cause):
    with pytest.raises(ValueError, match=cause):
        load_problem(name.format(file=file))


@pytest.mark.parametrize("name", ["vehicel", "", "nowhere/model.safetensors", None])
def test_an_unknown_model_lists_the_shipped_ones(name):
    with pytest.raises(ValueError, match=r"pendulum.*vehicle"):
        Planner.load(name)

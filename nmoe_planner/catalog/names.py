"""Resolving `vehicle` and `my_file.py:my_problem`."""

import inspect
import runpy
import sys
from pathlib import Path

from nmoe_planner import problems
from nmoe_planner.ocp import Problem
from nmoe_planner.spelling import suggestion

SHIPPED = tuple(problems.__all__)
POLICIES = ("mirror",)  # their shipped model is an EnergyPolicy's
PLANNERS = tuple(name for name in SHIPPED if name not in POLICIES)  # theirs is a Planner's
DRIVEN = ("rover", "car", "drone")  # those can be a Pilot's too
MODELS = Path(__file__).parent / "models"


def load_problem(name: str | Problem) -> Problem:
    """A shipped problem, or one in a Python file: a Problem, or a function that returns one."""
    if isinstance(name, Problem):
        return name
    if name in SHIPPED:
        return getattr(problems, name)()
    file, _, attribute = str(name).rpartition(":")
    if not file.endswith(".py"):
        choices = f"use one of {', '.join(SHIPPED)}, or my_file.py:my_problem"
        raise ValueError(f"unknown problem {name!r}: {choices}{suggestion(name, SHIPPED)}")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"the problem's file {path} does not exist")
    sys.path.insert(0, str(path.parent))  # as when the file is run, it may import its neighbours
    try:
        names = runpy.run_path(str(path))
    finally:
        sys.path.remove(str(path.parent))
    if attribute not in names:
        own = [key for key, value in names.items() if isinstance(value, Problem) or _is_own_function(value, path)]
        raise ValueError(f"{file} defines no {attribute!r}; it has: {', '.join(own) or 'no problem or function'}")
    found = names[attribute]
    if callable(found):
        try:
            inspect.signature(found).bind()
        except TypeError as error:
            raise ValueError(f"{name} is called with no arguments ({error}): give them defaults") from None
    problem = found() if callable(found) else found
    if not isinstance(problem, Problem):
        raise ValueError(f"{name} must be a Problem or return one, but gives {problem!r:.80}")
    return problem


def problem_of(recorded: str, given: str | Problem | None) -> Problem:
    """The problem of a model or a dataset: the one given, or else the shipped one whose name it recorded."""
    if given is None and recorded not in SHIPPED:
        raise ValueError(f"the file was made for {recorded}, which is not shipped: give its problem as well")
    return load_problem(recorded if given is None else given)


def _is_own_function(value: object, path: Path) -> bool:
    return getattr(getattr(value, "__code__", None), "co_filename", None) == str(path)


def model_path(name: str) -> Path:
    """Where a shipped problem's model lies."""
    return MODELS / f"{name}.safetensors"


def find_model(name: str | Path) -> Path:
    """A planner's shipped model by its problem's name, or else a model file by its path."""
    if name in POLICIES:
        raise ValueError(f"{name} ships a feedback policy, and no planner: use EnergyPolicy.load, or solve for a plan")
    return _find(name, PLANNERS)


def find_policy(name: str | Path) -> Path:
    """The same for an energy policy's model."""
    return _find(name, POLICIES)


def _find(name: str | Path, shipped: tuple[str, ...]) -> Path:
    if name in shipped:
        return model_path(str(name))
    if not Path(str(name)).expanduser().is_file():
        neither = f"neither a shipped model ({', '.join(shipped)}) nor a model file"
        raise ValueError(f"{str(name)!r} is {neither}{suggestion(name, shipped)}")
    return Path(name)

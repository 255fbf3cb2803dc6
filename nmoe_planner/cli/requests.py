"""A request as it is typed on the command line."""

import re
from collections.abc import Sequence
from math import isfinite
from typing import Annotated, Any

import numpy as np
import typer

from nmoe_planner.ocp import Obstacles, Problem

VECTOR_OPTIONS = ("--start", "--goal", "--obstacle", "--parameter", "--footprint")
ENTRY = re.compile(r"[+\-−]?\.?\d(?!.*\.py:)|[^-:][^:]*=|,")  # how a further word of a vector begins

Start = Annotated[
    str | None, typer.Option(metavar="VALUES", help="In declared order, as 4,7,-2.4,0, or by name, as x=4,y=7.")
]
Goal = Annotated[
    str | None, typer.Option(metavar="VALUES", help="Like the start. By name, the states left out are free.")
]
ObstacleList = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUES", help="Centre and radius, as x,y[,z],r, then any velocity. May be repeated."),
]
ParameterList = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="May be repeated.")]


def join_vectors(words: Sequence[str]) -> list[str]:
    """Make `--start 4 -7` one value, before the parser takes -7 for an option."""
    joined: list[str] = []
    for word in words:
        if len(joined) > 1 and joined[-2] in VECTOR_OPTIONS and ENTRY.match(word):
            joined[-1] += f" {word}"
        else:
            option, _, value = word.partition("=")
            joined += [option, value] if value and option in VECTOR_OPTIONS else [word]
    return joined


def read_request(
    problem: Problem, start: str | None, goal: str | None, obstacles: list[str] | None, parameters: list[str] | None
) -> dict[str, Any]:
    """Keywords for `plan`, of the options that were given."""
    request: dict[str, Any] = {
        name: _by_name(f"--{name}", text) if "=" in text else _numbers(f"--{name}", text)
        for name, text in (("start", start), ("goal", goal))
        if text is not None
    }
    if obstacles:
        request["obstacles"] = _obstacles(problem, obstacles)
    if parameters:
        request["parameters"] = _by_name("--parameter", ",".join(parameters))
    return request


def read_footprint(text: str) -> list[list[float]]:
    numbers = _numbers("--footprint", text)
    if len(numbers) % 2:
        raise ValueError(f"--footprint has {len(numbers)} values, but needs an x and a y for each corner")
    return np.reshape(numbers, (-1, 2)).tolist()


def _numbers(option: str, text: str) -> list[float]:
    numbers = []
    for word in re.split(r"\s*,\s*|\s+", text.replace("−", "-").strip("[]() ,")):
        try:
            numbers.append(float(word))
        except ValueError:
            raise ValueError(f"{option} has {word!r:.40}, which is not a number") from None
        if not isfinite(numbers[-1]):
            raise ValueError(f"{option} has {word}, but must be finite")
    return numbers


def _by_name(option: str, text: str) -> dict[str, list[float]]:
    """A name takes all the numbers up to the next one, as a vector needs."""
    before, *parts = re.split(r"([^\s,=]+)\s*=", text)
    if before.strip():
        raise ValueError(f"{option} has {before.strip(' ,')!r:.40} without a name: write name=value")
    names = parts[::2]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{option} gives {twice[0]} twice")
    return {name: _numbers(f"{name} in {option}", values) for name, values in zip(names, parts[1::2], strict=True)}


def _obstacles(problem: Problem, texts: Sequence[str]) -> Obstacles:
    size = problem.formulation.dimension
    if not size:
        raise ValueError(f"--obstacle was given, but {problem.name} declares no pose, so nothing can avoid it")
    table, axes = np.zeros((len(texts), 2 * size + 1)), "xyz"[:size]
    for row, text in zip(table, texts, strict=True):
        numbers = _numbers("--obstacle", text)
        if len(numbers) not in (size + 1, len(row)):
            needed = f"{','.join(axes)},r and, if it moves, v{',v'.join(axes)}"
            raise ValueError(f"--obstacle {text} has {len(numbers)} values, but {problem.name} needs {needed}")
        row[: len(numbers)] = numbers
    return Obstacles(table[:, :size], table[:, size], table[:, size + 1 :])

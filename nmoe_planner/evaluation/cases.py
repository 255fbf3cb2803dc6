"""Requests to evaluate on: drawn afresh, or kept in a CSV file with one column for each input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nmoe_planner.arrays import whole_number
from nmoe_planner.evaluation.spreadsheet import MAX_ROWS, format_table, read_table, unclaimed
from nmoe_planner.files import write_atomically
from nmoe_planner.ocp import Formulation, Obstacles, Problem
from nmoe_planner.ocp.requests import RequestReader, draw_requests

MAX_OBSTACLES = 100  # in a row of a file


@dataclass(frozen=True)
class Case:
    request: Mapping[str, Any]  # keywords for `plan`
    best_cost: float | None = None


def draw_cases(problem: Problem, count: int, seed: int = 0) -> list[Case]:
    """Requests from the problem's ranges that no dataset holds, whatever its seed."""
    # A spawn key makes the entropy five words long or more, and that of `generate` has at most three.
    stream = np.random.SeedSequence(whole_number("seed", seed, 0, 2**63), spawn_key=(1,))
    count = whole_number("draws", count, 1, MAX_ROWS)
    return [Case(request) for request in draw_requests(problem, count, np.random.default_rng(stream))]


def read_cases(path: str | Path, problem: Problem) -> list[Case]:
    """The rows of a CSV file, each checked as `plan` would check it."""
    columns = Columns(problem.formulation)
    present, rows = read_table(path, columns.names)
    cases = []
    for line, values in rows:
        try:
            cases.append(Case(columns.request(values, present), values.get(columns.best_cost)))
        except ValueError as error:
            raise ValueError(f"{path}: line {line}: {error}") from None
    return cases


def write_cases(path: str | Path, problem: Problem, cases: Sequence[Case]) -> None:
    """A file from which `read_cases` gives the same requests."""
    columns = Columns(problem.formulation)
    rows = [columns.values(case.request) for case in cases]
    for row, case in zip(rows, cases, strict=True):
        row |= {} if case.best_cost is None else {columns.best_cost: float(case.best_cost)}
    used = set().union(*rows) or set(problem.formulation.state_names)
    if not used <= set(columns.names):
        raise ValueError(f"a file of cases holds at most {MAX_OBSTACLES} obstacles in a row")
    header = [name for name in columns.names if name in used]
    write_atomically(path, format_table(header, ([row.get(name) for name in header] for row in rows)))


class Columns:
    """Between the keywords of `plan` and named numbers."""

    def __init__(self, formulation: Formulation) -> None:
        self._formulation, self._reader = formulation, RequestReader(formulation)
        self._declared = {*formulation.state_names, *formulation.parameter_names}
        self.best_cost = unclaimed("best_cost", self._declared)
        self._goals = {unclaimed(f"goal_{name}", self._declared): name for name in formulation.state_names}
        self._owners = {
            name: number for number in range(MAX_OBSTACLES * bool(formulation.dimension)) for name in self._of(number)
        }
        names = [*formulation.state_names, *self._goals, *formulation.parameter_names, *self._owners, self.best_cost]
        self.names = list(dict.fromkeys(names))

    def _of(self, obstacle: int) -> list[str]:
        """The centre's columns, the radius's, and the velocity's."""
        axes = "xyz"[: self._formulation.dimension]
        return [
            unclaimed(f"o{obstacle}_{part}", self._declared) for part in (*axes, "r", *(f"v{axis}" for axis in axes))
        ]

    def request(self, values: Mapping[str, float], present: Sequence[str]) -> dict[str, Any]:
        """`present` are the file's columns, of which `values` lacks those whose cells are empty."""
        formulation = self._formulation
        for each in (*formulation.states, *formulation.parameters):
            if each.start and each.name in present and each.name not in values:
                raise ValueError(f"{each.name} is empty")

        def state(named: dict[str, float]) -> Any:
            return list(named.values()) if len(named) == len(formulation.states) else named

        parts = {
            "start": state({name: values[name] for name in formulation.state_names if name in values}),
            "goal": state({name: values[column] for column, name in self._goals.items() if column in values}),
            "parameters": {name: values[name] for name in formulation.parameter_names if name in values},
            "obstacles": self._obstacles(values),
        }
        if formulation.horizon is not None and isinstance(parts["goal"], list):  # as a list, it would lack that
            parts["goal"] = dict(zip(formulation.state_names, parts["goal"], strict=True))
        request = {name: part for name, part in parts.items() if part}
        self._reader.read(**request)
        return request

    def _obstacles(self, values: Mapping[str, float]) -> Obstacles | None:
        size, rows = self._formulation.dimension, []
        for number in sorted({self._owners[name] for name in values if name in self._owners}):
            names = self._of(number)
            if missing := [name for name in names[: size + 1] if name not in values]:
                raise ValueError(f"obstacle o{number} lacks {', '.join(missing)}")
            if values[names[size]] < 0:
                raise ValueError(f"{names[size]} is {values[names[size]]:g}, but a radius cannot be negative")
            rows.append([values.get(name, 0.0) for name in names])
        table = np.array(rows)
        return Obstacles(table[:, :size], table[:, size], table[:, size + 1 :]) if rows else None

    def values(self, request: Mapping[str, Any]) -> dict[str, float]:
        """A request's numbers by column. A goal that it leaves as declared, and velocities of zero, are left out."""
        formulation = self._formulation
        vector, layout = self._reader.read(**request), formulation.request

        def given(names: Sequence[str], part: str, mask: str) -> dict[str, float]:
            entries = zip(names, vector[layout[part]].tolist(), vector[layout[mask]], strict=True)
            return {name: value for name, value, flag in entries if flag}

        values = given(formulation.state_names, "start", "started")
        values |= {} if request.get("goal") is None else given(list(self._goals), "goal", "wanted")
        values |= zip(formulation.parameter_names, vector[layout["parameters"]].tolist(), strict=True)
        if obstacles := request.get("obstacles"):
            moving = [obstacles.velocities] if obstacles.velocities.any() else []
            for number, row in enumerate(np.column_stack([obstacles.centers, obstacles.radii, *moving]).tolist()):
                values |= zip(self._of(number), row, strict=False)
        return values

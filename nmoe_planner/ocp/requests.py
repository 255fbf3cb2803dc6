"""Reading the arguments of `plan` into the request vector, and drawing requests at random."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, nan
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.obstacles import Obstacles
from nmoe_planner.ocp.problem import REQUEST_KEYWORDS, Problem
from nmoe_planner.ocp.variables import Range, Variable
from nmoe_planner.spelling import advice, suggestion

NO_OBSTACLES = Obstacles([], [])


class RequestReader:
    """Checks a caller's arguments and lays them out as `Formulation.request`. Errors are ValueErrors."""

    def __init__(self, formulation: Formulation) -> None:
        self._formulation, self._layout = formulation, formulation.request
        states, parameters = formulation.states, formulation.parameters
        # NaN marks an entry that is declared as a range, which the caller must give.
        self._defaults = np.zeros(self._layout.size)
        for part, mask in (("start", "started"), ("goal", "wanted")):
            spans = [getattr(state, part) for state in states]
            self._defaults[self._layout[part]] = [_fixed(span) for span in spans]
            self._defaults[self._layout[mask]] = [span is not None for span in spans]
        self._defaults[self._layout["parameters"]] = [
            _fixed(each.start) if each.default is None else each.default for each in parameters
        ]
        self._defaults_but_start = self._defaults.copy()
        self._defaults_but_start[self._layout["started"]] = 1
        self._size = len(states)
        self._parameter_keys = {name for each in parameters for name in (each.name, each.group)}

    def read(
        self,
        start: Any = None,
        goal: Any = None,
        obstacles: Obstacles | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> Array:
        """The request vector. Its slots hold the first of the obstacles, as many as fit."""
        request = self._begin(start)
        if goal is not None:
            goal = goal if self._formulation.horizon is None else self._take_horizon(request, goal)
            self._set_state(request, "goal", "wanted", goal)
        if parameters is not None:
            if not isinstance(parameters, Mapping):
                raise ValueError(f"parameters must be a mapping from names to values, not {parameters!r:.80}")
            for index, value in self._by_name("parameters", parameters, self._formulation.parameters).items():
                request[self._layout["parameters"].start + index] = value
        if obstacles is not None:
            table = self.table(obstacles)[: self._formulation.slots].ravel()
            request[self._layout["obstacles"]][: len(table)] = table
        if not isfinite(sum(request.tolist())):
            self._complain(request, start)
        return request

    def merged(self, parameters: Any, named: Mapping[str, Any], keywords: Sequence[str] = REQUEST_KEYWORDS) -> Any:
        """`parameters`, with those that came as keywords of their own, beside the call's other `keywords`."""
        for name in named:
            if name not in self._parameter_keys:
                known = dict.fromkeys([*keywords, *(each.group for each in self._formulation.parameters)])
                raise ValueError(f"{name!r} is unknown as a keyword: {advice(name, known)}")
        if not isinstance(parameters, Mapping | None):
            return parameters  # for `read` to refuse
        if twice := named.keys() & (parameters or {}).keys():
            raise ValueError(f"{', '.join(sorted(twice))} is given both in parameters and as a keyword: give it once")
        return {**(parameters or {}), **named}

    def listed(self, label: str, requests: Any) -> list[dict[str, Any]]:
        """Mappings of `plan`'s keywords as those of `read`, each checked. An error says which it was."""
        if not isinstance(requests, Iterable) or isinstance(requests, str | Mapping):
            raise ValueError(f"{label} must be a list of requests, not {requests!r:.80}")
        listed = []
        for number, given in enumerate(requests):
            try:
                if not isinstance(given, Mapping):
                    raise ValueError(f"a request maps start, goal, obstacles and parameters, unlike {given!r:.80}")
                request = {key: value for key, value in given.items() if key in REQUEST_KEYWORDS}
                if named := {key: value for key, value in given.items() if key not in request}:
                    request["parameters"] = self.merged(request.get("parameters"), named)
                self.read(**request)
            except ValueError as error:
                raise ValueError(f"{label}[{number}]: {error}") from None
            listed.append(request)
        return listed

    @property
    def declared(self) -> Array:
        """The request with nothing given: NaN where an entry is declared as a range."""
        return self._defaults.copy()

    def middle(self) -> Array:
        """The request at the middle of every declared range, with no obstacles."""
        states = self._formulation.states
        spans = [each.start for each in states], [each.goal for each in states]
        request = self._defaults.copy()
        for part, group in zip(
            ("start", "goal", "parameters"), (*spans, [p.start for p in self._formulation.parameters]), strict=True
        ):
            request[self._layout[part]] = [sum(span or (0,)) / 2 for span in group]
        return request

    def _begin(self, start: Any) -> Array:
        if type(start) in (list, tuple, np.ndarray):  # the usual call: written without a look, checked at the end
            try:
                if len(start) == self._size and getattr(start, "ndim", 1) == 1:
                    request = self._defaults_but_start.copy()
                    request[: self._size] = start
                    return request
            except (TypeError, ValueError, OverflowError):
                pass  # the careful path below names the cause
        request = self._defaults.copy()
        if start is not None:
            self._set_state(request, "start", "started", start)
        return request

    def _take_horizon(self, request: Array, goal: Any) -> Any:
        """Set the parameter that leads a goal, and return the goal's states."""
        formulation, index = self._formulation, self._formulation.horizon or 0
        names = formulation.parameter_names[index], *formulation.state_names
        if not isinstance(goal, Mapping):
            values = finite_array("goal", goal)
            if values.shape != (len(names),):
                raise ValueError(
                    f"goal has {values.size} values, but {formulation.name} needs {len(names)}: {', '.join(names)}"
                )
            request[self._layout["parameters"].start + index] = values[0]
            return values[1:]
        final = {name: value for name, value in goal.items() if name == names[0]}
        for index, value in self._by_name("goal", final, formulation.parameters).items():
            request[self._layout["parameters"].start + index] = value
        return {name: value for name, value in goal.items() if name not in final}

    def _set_state(self, request: Array, part: str, mask: str, given: Any) -> None:
        values, flags = request[self._layout[part]], request[self._layout[mask]]
        if not isinstance(given, Mapping):
            values[:], flags[:] = self.vector(part, given), 1
            return
        if part == "goal":  # a goal's omitted entries are free; a start's are as declared
            values[:] = flags[:] = 0
        for index, value in self._by_name(part, given, self._formulation.states).items():
            values[index], flags[index] = value, 1

    def vector(self, label: str, given: Any) -> Array:
        """A whole state, in declared order."""
        values = np.atleast_1d(finite_array(label, given))
        if values.shape != (self._size,):
            has = f"{len(values)} values" if values.ndim == 1 else f"shape {values.shape}"
            names = ", ".join(self._formulation.state_names)
            raise ValueError(f"{label} has {has}, but {self._formulation.name} needs {self._size}: {names}")
        return values

    def _by_name(self, label: str, given: Mapping[str, Any], variables: Sequence[Variable]) -> dict[int, float]:
        entries: dict[int, float] = {}
        for name, value in given.items():
            indices = [index for index, each in enumerate(variables) if name in (each.name, each.group)]
            if not indices:
                known = dict.fromkeys(each.group for each in variables)
                has = f"{self._formulation.name} has: {', '.join(known) or 'none'}"
                raise ValueError(f"{name!r} is unknown in {label}; {has}{suggestion(name, known)}")
            values = finite_array(f"{name} in {label}", value).ravel()
            if len(values) != len(indices):
                raise ValueError(f"{name} in {label} has {len(values)} values, but needs {len(indices)}")
            entries.update(zip(indices, values.tolist(), strict=True))
        return entries

    def table(self, obstacles: Obstacles) -> Array:
        name, dimension = self._formulation.name, self._formulation.dimension
        if not isinstance(obstacles, Obstacles):
            raise ValueError(f"obstacles must be an Obstacles(centers, radii), not {obstacles!r:.80}")
        if len(obstacles) and not dimension:
            raise ValueError(f"obstacles were given, but {name} declares no pose, so nothing can avoid them")
        if len(obstacles) and obstacles.dimension != dimension:
            raise ValueError(f"obstacles have {obstacles.dimension} coordinates, but {name} needs {dimension}")
        return obstacles.table

    def _complain(self, request: Array, start: Any) -> None:
        if start is not None and not isinstance(start, Mapping):
            self.vector("start", start)
        formulation = self._formulation
        for part in ("start", "goal", "parameters"):
            names = formulation.parameter_names if part == "parameters" else formulation.state_names
            if missing := [n for n, value in zip(names, request[self._layout[part]], strict=True) if np.isnan(value)]:
                raise ValueError(f"{part} must give {', '.join(missing)}, which {formulation.name} declares as a range")


def _fixed(span: Range | None) -> float:
    return 0.0 if span is None else span[0] if span[0] == span[1] else nan


def draw_requests(problem: Problem, count: int, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Keywords for `plan`, uniform in the declared ranges except where the problem's sampler gives them."""
    formulation = problem.formulation
    if formulation.slots and problem.draw is None:
        raise ValueError(f"{problem.name} avoids obstacles, so it needs a sampler that draws them")
    groups = {
        "start": {each.name: each.start for each in formulation.states if each.start},
        "goal": {each.name: each.goal for each in formulation.states if each.goal},
        "parameters": {each.name: each.start for each in formulation.parameters if each.start},
    }
    if formulation.horizon is not None:
        name = formulation.parameter_names[formulation.horizon]
        groups["goal"] = {name: groups["parameters"].pop(name), **groups["goal"]}
    requests: list[dict[str, Any]] = [{} for _ in range(count)]
    for part, spans in groups.items():
        low, high = np.reshape(list(spans.values()), (-1, 2)).T
        whole = part == "start" and len(spans) == len(formulation.states)
        if whole or (low < high).any():
            for request, values in zip(requests, rng.uniform(low, high, (count, len(spans))).tolist(), strict=True):
                request[part] = values if whole else dict(zip(spans, values, strict=True))
    for request in requests if problem.draw else ():
        _overlay(request, problem.draw(rng), formulation)  # type: ignore[misc]
    return requests


def _overlay(request: dict[str, Any], drawn: Mapping[str, Any], formulation: Formulation) -> None:
    if not isinstance(drawn, Mapping):
        raise ValueError(f"the sampler must return a mapping of plan's keywords, such as start, not {drawn!r:.80}")
    for name, value in drawn.items():
        if name == "start" and isinstance(value, Mapping):
            uniform = request.get("start", {})
            named = uniform if isinstance(uniform, dict) else dict(zip(formulation.state_names, uniform, strict=True))
            request["start"] = {**named, **value}
        elif name in ("start", "goal", "obstacles"):
            request[name] = value
        else:
            request.setdefault("parameters", {}).update(value if name == "parameters" else {name: value})

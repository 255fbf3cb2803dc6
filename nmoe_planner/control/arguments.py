"""Reading what the tracker and the simulator are given, with the checks and messages of `plan`."""

from collections.abc import Mapping
from math import isfinite, isnan
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning import Plan
from nmoe_planner.trajectory import Trajectory


def read_number(label: str, given: Any, least: float = -np.inf) -> float:
    if type(given) is not float or not isfinite(given):
        value = finite_array(label, given)
        if value.shape:
            raise ValueError(f"{label} must be one number, not {given!r:.80}")
        given = float(value)
    if given < least:
        raise ValueError(f"{label} is {given:g}, but must be at least {least:g}")
    return given


def read_vector(label: str, given: Any, names: tuple[str, ...]) -> Array:
    values = np.atleast_1d(finite_array(label, given))
    if values.shape != (len(names),):
        raise ValueError(f"{label} has shape {values.shape}, but needs {len(names)} values: {', '.join(names)}")
    return values


class Arguments:
    def __init__(self, formulation: Formulation) -> None:
        self._formulation, self.requests = formulation, RequestReader(formulation)
        self._anywhere = [0.0] * len(formulation.states)

    def parameters(self, given: Any, otherwise: Array | None = None) -> Array:
        """From a vector in declared order, or a mapping whose omitted entries are `otherwise` or else the defaults."""
        names = self._formulation.parameter_names
        if given is None and otherwise is not None:
            return otherwise
        if given is not None and not isinstance(given, Mapping):
            return read_vector("parameters", given, names)
        named = {**({} if otherwise is None else dict(zip(names, otherwise, strict=True))), **(given or {})}
        return self.requests.read(self._anywhere, {}, None, named)[self._formulation.request["parameters"]]

    def ends(self, start: Any, goal: Any, parameters: Array, obstacles: Any = None) -> tuple[Array, Array]:
        """The start and the goal of a checked request, with NaN where they are free, as in `plan.goal`."""
        if isinstance(goal, np.ndarray) and goal.dtype == float and goal.shape == (len(self._anywhere),):
            pairs = zip(self._formulation.state_names, goal.tolist(), strict=True)
            goal = {name: value for name, value in pairs if not isnan(value)} if np.isnan(goal).any() else goal
        named = dict(zip(self._formulation.parameter_names, parameters, strict=True))
        request, layout = self.requests.read(start, goal, obstacles, named), self._formulation.request
        return (
            np.where(request[layout["started"]], request[layout["start"]], np.nan),
            np.where(request[layout["wanted"]], request[layout["goal"]], np.nan),
        )

    def course(self, given: Trajectory | Plan, parameters: Any, goal: Any) -> tuple[Trajectory, Array, Array]:
        """The trajectory, its parameters and its goal. A plan brings its own, which the arguments override."""
        formulation = self._formulation
        if isinstance(given, Trajectory):
            trajectory, planned, target = given, None, np.full(len(formulation.states), np.nan)
        elif not isinstance(given, Plan):
            raise ValueError(f"trajectory must be a Trajectory or a Plan, not {given!r:.80}")
        elif given.trajectory is None:
            raise ValueError(f"a plan that is not ok cannot be followed; hold the state instead. {given.message}")
        else:
            trajectory, planned, target = given.trajectory, given.parameters, given.goal
        sizes = trajectory.state_points.shape[2], trajectory.control_points.shape[2]
        if sizes != (len(formulation.states), len(formulation.controls)):
            raise ValueError(
                f"trajectory has {sizes[0]} states and {sizes[1]} controls, "
                f"but {formulation.name} has {len(formulation.states)} and {len(formulation.controls)}"
            )
        values = self.parameters(parameters, planned)
        return trajectory, values, target if goal is None else self.ends(self._anywhere, goal, values)[1]

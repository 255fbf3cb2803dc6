"""Calling a law that brings a mechanical system to rest at a goal: what EnergyPolicy, MPC and LQR share."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf, isfinite, nan
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.arguments import Arguments
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.mechanics import Mechanics

SEQUENCES = (list, tuple, np.ndarray)


def read_mechanics(problem: Problem, parameters: Any) -> Mechanics:
    if not isinstance(problem, Problem):
        raise ValueError(f"problem must be a Problem, not {problem!r:.80}")
    return Mechanics(problem.formulation, Arguments(problem.formulation).parameters(parameters))


def saturate(mechanics: Mechanics, control: Any) -> Any:
    """Within the limits. A NaN stays one, so that it is noticed and not sent as a limit."""
    lower, upper = map(ca.DM, mechanics.control_limits)
    return ca.if_else(ca.fabs(control) < inf, ca.fmin(ca.fmax(control, lower), upper), nan)


class Feedback:
    """`feedback(state, goal)` is the control, finite and within limits, or else a ValueError. It serves one thread.

    `law` maps (state, goal state, constants, memory) to (control, memory), and gives NaN where it has no control.
    """

    failure = "the law overflows there"

    def __init__(self, mechanics: Mechanics, law: ca.Function, constants: Array) -> None:
        self.mechanics, self.formulation = mechanics, mechanics.formulation
        self._law, self._arguments, self._step = law, Arguments(self.formulation), Binding(law)
        self._state, self._goal, self.constants, self._memory = self._step.inputs
        self.constants[:] = constants
        self._declared = np.array(
            [g[0] if (g := each.goal) and g[0] == g[1] else np.nan for each in mechanics.coordinates]
        )
        self._last_goal: Any = self  # what `_goal` was read from; at first, nothing that a caller passes

    def __call__(self, state: ArrayLike, goal: Any = None) -> Array:
        """`goal` is the coordinates, a whole state at rest, or a mapping by name. By default it is the declared one."""
        self._set(state, goal)
        self._step.run()
        control, memory = self._step.outputs
        if not isfinite(sum(control.tolist())):
            self._memory[:] = 0
            raise ValueError(f"there is no control for the state {self._state.tolist()}: {self.failure}")
        if memory.size:
            self._memory[:] = memory
        return control.copy()

    def batch(self, goals: Array) -> Callable[[Array], Array]:
        """For simulation: a function from states to controls, a row for each goal state. It checks nothing."""
        count = len(goals)
        step = Binding(self._law.map(count, [False, False, True, False], [False, False]))
        step.inputs[1][:], step.inputs[2][:] = goals.ravel(), self.constants

        def control(states: Array) -> Array:
            step.inputs[0][:] = states.ravel()
            step.run()
            step.inputs[3][:] = step.outputs[1]
            return step.outputs[0].reshape(count, -1).copy()

        return control

    def goal_state(self, goal: Any = None) -> Array:
        """The whole state that a `goal` stands for."""
        mechanics, name = self.mechanics, self.formulation.name
        state = mechanics.at_rest(self._declared)
        if isinstance(goal, Mapping):
            given = self._arguments.ends(np.zeros(len(state)), goal, mechanics.parameters)[1]
            state = np.where(np.isnan(given), state, given)
        elif goal is not None and (values := np.atleast_1d(finite_array("goal", goal))).shape == (mechanics.size,):
            state[mechanics.q] = values
        elif goal is not None:
            state = self._arguments.requests.vector("goal", goal)
        for index, (variable, value) in enumerate(zip(self.formulation.states, state, strict=True)):
            lower, upper = mechanics.limits[:, index]
            if np.isnan(value):
                raise ValueError(f"goal must give {variable.name}, for which {name} declares no single goal")
            if index in mechanics.p and value:
                raise ValueError(f"goal has {variable.name} = {value:g}, but must be at rest, with no momentum")
            if not (variable.wraps or lower <= value <= upper):
                raise ValueError(f"goal has {variable.name} = {value:g}, outside its limits ({lower:g}, {upper:g})")
        return state

    def _set(self, state: Any, goal: Any) -> None:
        key = goal.tolist() if type(goal) is np.ndarray else list(goal) if type(goal) in SEQUENCES else goal
        if not _same(key, self._last_goal):
            self._goal[:], self._last_goal = self.goal_state(goal), key
        with suppress(TypeError, ValueError, OverflowError):  # the usual call is checked at a glance
            if type(state) in SEQUENCES and len(state) == len(self._state) and getattr(state, "ndim", 1) == 1:
                self._state[:] = state
                if isfinite(sum(self._state.tolist())):
                    return
        self._state[:] = self._arguments.requests.vector("state", state)


def _same(goal: Any, earlier: Any) -> bool:
    """Only plain numbers are compared: anything else may have been changed in place, and is read again."""
    if goal is None:
        return earlier is None
    return type(goal) is type(earlier) is list and {*map(type, goal + earlier)} <= {float, int} and goal == earlier

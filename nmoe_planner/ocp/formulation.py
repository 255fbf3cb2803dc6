"""A finished problem, as plain data and CasADi functions: what every other package works from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import nan

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout
from nmoe_planner.ocp.constraints import Constraint, limit_constraints
from nmoe_planner.ocp.declaration import ALONG_PATH, CONSTANT, Declaration, stack
from nmoe_planner.ocp.variables import Range, Variable
from nmoe_planner.trajectory.replay import evaluate, replay

DEFAULT_KNOTS = 41
UNDER_ROOTS = 1e-30  # added under every square root: too small to change a value, but a norm then has a slope at zero


@dataclass(frozen=True, eq=False)
class Margins:
    """Constraints of one kind, as a function that gives a column of them."""

    names: tuple[str, ...]
    function: ca.Function

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class Formulation:
    """Functions take t, x, u and p (time, state, control, parameters), and c, the `constants` of one plan."""

    name: str
    knots: int
    settles_grid: bool  # whether the grid is refined until the cost stops falling
    fixed_duration: float | None
    duration_range: Range | None
    drift: float | None  # allowed in every state, in place of a share of its scale
    states: tuple[Variable, ...]
    controls: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    slots: int  # obstacles in a request
    dynamics: ca.Function  # (t, x, u, p) -> dx/dt
    running_cost: ca.Function  # (t, x, u, c) -> cost per second
    end_cost: ca.Function  # (final x, c) -> cost
    state_limits: ca.Function  # (p) -> lower, upper
    control_limits: ca.Function  # (p) -> lower, upper; the actuators' own, reserve included
    path: Margins  # (t, x, u, c) -> at least zero at all times; the limits are among them
    end_inequalities: Margins  # (final x, c) -> at least zero
    end_equalities: Margins  # (final x, c) -> zero; the goal is not among them
    symmetries: tuple[ca.Function, ...]  # (x, u, start, goal, p, obstacles) -> x, u and, if it moves, p anew
    guess: ca.Function | None  # (t, c) -> a first guess of x and u; NaN where there is none
    guessed_duration: float | None
    position: ca.Function | None  # (x, p) -> 2 or 3 coordinates
    heading: ca.Function | None  # (x, p) -> radians anticlockwise from the x axis
    outline: ca.Function | None  # (x, p) -> points to draw, one a column
    mechanical: tuple[list[int], list[int]] | None = None  # which states are coordinates, and which their momenta
    grading: float = 1.0  # knot k of n lies at (k / n) to this power of the duration
    horizon: int | None = None  # the parameter that the duration equals, and that leads a goal
    homing: ca.Function | None = None  # (x, goal, p) -> controls that head for the goal's position and stop there
    pace: ca.Function | None = None  # (p) -> the top speed, and the seconds in which the robot stops from it

    @property
    def state_names(self) -> tuple[str, ...]:
        return tuple(state.name for state in self.states)

    @property
    def control_names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    def limits(self, parameters: Array) -> Array:
        """The lower limits of the states and then the controls, and their upper limits."""
        return np.hstack([ca.horzcat(*each(parameters)).full().T for each in (self.state_limits, self.control_limits)])

    @cached_property
    def dimension(self) -> int:
        """Coordinates of the position; 0 without a pose."""
        return 0 if self.position is None else self.position.numel_out(0)

    @cached_property
    def position_entries(self) -> list[int]:
        """The states that are the position's coordinates."""
        if position := self.position:
            x, p = position.sx_in()
            places = {entry.element_hash(): index for index, entry in enumerate(x.nonzeros())}
            entries = [places.get(entry.element_hash(), -1) for entry in position(x, p).nonzeros()]
            if -1 not in entries:
                return entries
        raise ValueError(f"a receding horizon needs a pose whose coordinates are states, and {self.name} has none")

    @property
    def slot_size(self) -> int:
        return 2 * self.dimension + 2

    @cached_property
    def request(self) -> Layout:
        """A request as one vector. `started` and `wanted` are 1 where an entry of the start or goal is given."""
        n = len(self.states)
        return Layout(
            start=n, started=n, goal=n, wanted=n, parameters=len(self.parameters), obstacles=self.slots * self.slot_size
        )

    @cached_property
    def constants(self) -> Layout:
        return Layout(duration=1, start=len(self.states), goal=len(self.states), parameters=len(self.parameters))


def formulate(declared: Declaration) -> Formulation:
    """Check that a declaration is complete, and turn its expressions into functions."""
    if not declared.states or not declared.controls:
        raise ValueError(f"{declared.name} needs at least one state and one control")
    if missing := [entry.variable.group for entry in declared.states if entry.variable.name not in declared.rates]:
        names = ", ".join(dict.fromkeys(missing))
        raise ValueError(f"{declared.name} has no dynamics for {names}: call dynamics({missing[0]}=...)")
    if declared.cost is None:
        raise ValueError(f"{declared.name} has no cost: call minimize(...)")
    t, x, u = (declared.symbols(kind) for kind in ALONG_PATH)
    p, c, end = declared.symbols("parameters"), declared.symbols(*CONSTANT), declared.symbols("end")

    def function(name: str, inputs: list[ca.SX], *outputs: ca.SX) -> ca.Function:
        return ca.Function(name, inputs, [_with_finite_slopes(inputs, ca.densify(output)) for output in outputs])

    def margins(name: str, inputs: list[ca.SX], constraints: list[Constraint]) -> Margins:
        names = tuple(constraint.name for constraint in constraints)
        return Margins(names, function(name, inputs, stack([constraint.margin for constraint in constraints])))

    def limits(kind: str) -> ca.Function:
        entries = getattr(declared, kind)
        return function("limits", [p], stack([e.lower for e in entries]), stack([e.upper for e in entries]))

    def symmetry(images: dict[str, ca.SX]) -> ca.Function:
        request = [declared.symbols(kind) for kind in ("start", "goal", "parameters", "obstacles")]
        groups = [declared.states, declared.controls]
        if any(entry.variable.name in images for entry in declared.parameters):
            groups.append(declared.parameters)
        moved = (stack([images.get(entry.variable.name, entry.symbol) for entry in group]) for group in groups)
        return function("symmetry", [x, u, *request], *moved)

    def of_state(name: str) -> ca.Function | None:
        expression = getattr(declared, name)
        return None if expression is None else function(name, [x, p], expression)

    variables = declared.states + declared.controls
    bounds = [
        constraint
        for entry in variables
        for constraint in limit_constraints(entry.variable.name, entry.symbol, *entry.planned_limits)
    ]
    span, ends = declared.span, declared.ends
    fixed = span[0] if span and span[0] == span[1] else None
    if span and fixed is None:
        ends = ends + limit_constraints("duration", declared.duration, ca.SX(span[0]), ca.SX(span[1]))
    rates = stack([declared.rates[entry.variable.name] for entry in declared.states])
    guess = stack([declared.guess.get(entry.variable.name, ca.SX(nan)) for entry in variables])
    return Formulation(
        name=declared.name,
        knots=declared.knots or DEFAULT_KNOTS,
        settles_grid=declared.knots is None,
        fixed_duration=fixed,
        duration_range=span,
        drift=declared.drift,
        guess=function("guess", [t, c], guess) if declared.guess else None,
        guessed_duration=declared.guessed_duration,
        states=tuple(entry.variable for entry in declared.states),
        controls=tuple(entry.variable for entry in declared.controls),
        parameters=tuple(entry.variable for entry in declared.parameters),
        slots=declared.slots.size2(),
        dynamics=function("dynamics", [t, x, u, p], rates),
        running_cost=function("running_cost", [t, x, u, c], declared.cost[0]),
        end_cost=function("end_cost", [end, c], declared.cost[1]),
        state_limits=limits("states"),
        control_limits=limits("controls"),
        path=margins("path", [t, x, u, c], bounds + declared.path),
        end_inequalities=margins("end_inequalities", [end, c], [each for each in ends if not each.equality]),
        end_equalities=margins("end_equalities", [end, c], [each for each in ends if each.equality]),
        symmetries=tuple(symmetry(images) for images in declared.symmetries),
        position=of_state("position"),
        heading=of_state("heading"),
        outline=of_state("outline"),
        mechanical=declared.mechanical,
        grading=declared.grading,
        horizon=declared.horizon,
        homing=declared.homing and function("homing", [x, declared.symbols("goal"), p], declared.homing[0]),
        pace=declared.homing and function("pace", [p], declared.homing[1]),
    )


def _with_finite_slopes(inputs: list[ca.SX], expression: ca.SX) -> ca.SX:
    def apply(operation: int, *operands: ca.SX) -> ca.SX:
        if operation == ca.OP_HYPOT:
            return apply(ca.OP_SQRT, ca.sumsqr(ca.vertcat(*operands)))
        return ca.sqrt(operands[0] + UNDER_ROOTS) if operation == ca.OP_SQRT else evaluate(operation, *operands)

    function = ca.Function("plain", inputs, [expression])
    if not {ca.OP_SQRT, ca.OP_HYPOT} & set(map(function.instruction_id, range(function.n_instructions()))):
        return expression
    return ca.reshape(stack(replay(function, [each.nonzeros() for each in inputs], ca.SX, apply)), expression.shape)

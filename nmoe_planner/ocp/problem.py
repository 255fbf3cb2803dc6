"""The declaration of an optimal control problem."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array, whole_number
from nmoe_planner.ocp.constraints import read_constraints
from nmoe_planner.ocp.declaration import CONSTANT, Declaration, Declared
from nmoe_planner.ocp.formulation import Formulation, formulate
from nmoe_planner.ocp.variables import Variable, column, entry_names, read_limits, read_ranges
from nmoe_planner.trajectory import Trajectory

MAX_KNOTS = 2000
MAX_SIZE = 100  # entries of one vector variable
MAX_SLOTS = 16
MAX_GRADING = 4
REQUEST_KEYWORDS = ("start", "goal", "obstacles", "parameters")
PLAN_KEYWORDS = (*REQUEST_KEYWORDS, "guess", "deadline", "optimal")

Sampler = Callable[[np.random.Generator], Mapping[str, Any]]
Solution = Callable[[dict[str, Array], Array], tuple[float, Trajectory]]


class Problem:
    """An optimal control problem, written once for the solvers, the networks, the certificate and the tracker.

    `knots` is the size of the time grid, which grows where the certificate needs it; left out, the grid also grows
    until the cost settles. `duration` fixes the final time,
    or as a pair bounds it; without it the final time is free. `drift` is how far a state may stray from a plan
    whose controls are followed open loop for an eighth of it; by default that is a share of each state's scale.
    Knot k of n lies at (k / n) ** `grading` of the duration, so a grading above 1 crowds the knots at the start.
    """

    def __init__(
        self,
        name: str,
        knots: int | None = None,
        duration: float | tuple[float, float] | None = None,
        *,
        drift: float | None = None,
        grading: float = 1.0,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"name must be some text, not {name!r}")
        (span,) = read_ranges("duration", duration, 1)
        if span and (span[0] < 0 or span[1] <= 0):
            raise ValueError(f"duration must be positive, not {duration!r}")
        knots = None if knots is None else whole_number("knots", knots, 2, MAX_KNOTS)
        if not 1 / MAX_GRADING <= (_positive("grading", grading) or 0) <= MAX_GRADING:
            raise ValueError(f"grading must be a number from {1 / MAX_GRADING} to {MAX_GRADING}, not {grading!r}")
        self.name = name
        self.draw: Sampler | None = None
        self.solution: Solution | None = None
        self._declared = Declaration(name, knots, span, _positive("drift", drift), float(grading))
        self._formulation: Formulation | None = None
        self.time = self._declared.time
        self.duration = self._declared.duration

    @property
    def formulation(self) -> Formulation:
        """The problem as functions. Raises ValueError if the declaration is incomplete."""
        if self._formulation is None:
            self._formulation = formulate(self._declared)
        return self._formulation

    @property
    def _editing(self) -> Declaration:
        self._formulation = None
        return self._declared

    def state(
        self,
        name: str,
        size: int = 1,
        *,
        start: Any = None,
        goal: Any = None,
        limits: Any = None,
        wraps: bool = False,
        scale: float | None = None,
    ) -> ca.SX:
        """Declare a state. For `start` and `goal` a number is fixed, a pair is a range to learn and None is free.

        `wraps` marks an angle whose goal counts modulo 2 pi. `scale` overrides the measured size of its changes.
        """
        names = self._new_names(name, size)
        starts, goals = read_ranges(f"start of {name}", start, size), read_ranges(f"goal of {name}", goal, size)
        scale = _positive(f"scale of {name}", scale)
        variables = [Variable(*entry, wraps, scale) for entry in zip(names, starts, goals, strict=True)]
        return self._add(self._editing.states, variables, limits)

    def control(
        self, name: str, size: int = 1, *, limits: Any = None, reserve: float = 0.0, scale: float | None = None
    ) -> ca.SX:
        """Declare a control. Either side of `limits` may be None, or an expression of parameters.

        Plans leave the share `reserve` of its range unused, half at each end, for the tracker's feedback.
        """
        if not isinstance(reserve, Real) or not 0 <= float(reserve) < 1:
            raise ValueError(f"reserve of {name} must be a share from 0 to under 1, not {reserve!r}")
        scale = _positive(f"scale of {name}", scale)
        variables = [Variable(entry, scale=scale, reserve=float(reserve)) for entry in self._new_names(name, size)]
        return self._add(self._editing.controls, variables, limits)

    def parameter(self, name: str, size: int = 1, *, range: Any = None, default: Any = None) -> ca.SX:
        """Declare a constant that each request sets: learned over `range`, and required unless it has a `default`."""
        if name in ("self", "problem", *PLAN_KEYWORDS):
            raise ValueError(f"a parameter cannot be named {name!r}, like an argument of plan: rename it")
        if range is None and default is None:
            raise ValueError(f"parameter {name} needs a range, a default or both")
        names = self._new_names(name, size)
        defaults = read_ranges(f"default of {name}", list(default) if isinstance(default, tuple) else default, size)
        if any(value and value[0] != value[1] for value in defaults):
            raise ValueError(f"default of {name} must be a value, not a range")
        variables = [
            Variable(entry, start=span or value, default=value[0] if value else None)
            for entry, span, value in zip(names, read_ranges(f"range of {name}", range, size), defaults, strict=True)
        ]
        return self._add(self._editing.parameters, variables, None)

    def horizon(self, name: str, *, goal: Any) -> ca.SX:
        """Run over another quantity than time, such as a distance, up to a final value that leads each goal.

        That value is the plan's duration. It is a parameter too, learned over the range `goal`, and is returned.
        """
        declared = self._declared
        if declared.span or declared.horizon is not None:
            raise ValueError(f"horizon sets the duration, but {self.name} already has a duration or a horizon")
        final = self.parameter(name, range=goal)
        declared.horizon = len(declared.parameters) - 1
        self.subject_to(self.duration == final, name=f"goal of {name}")
        return final

    def dynamics(self, function: ca.Function | None = None, /, **rates: Any) -> None:
        """Give each state's rate of change by name, or all of them as a function.

        The function takes (x, u), (x, u, p) or (t, x, u, p), each stacked in declared order.
        """
        declared = self._editing
        if function is not None:
            declared.rates.update(declared.rates_from(function))
        for entry, rate in declared.by_entry("dynamics", rates, declared.states).items():
            declared.require(f"the dynamics of {entry}", rate, "time", "states", "controls", "parameters")
            declared.rates[entry] = rate

    def integral(self, expression: Any) -> ca.SX:
        """The integral of an expression over the whole plan, for use in the cost."""
        integrand = _scalar("integral", expression)
        self._declared.require_along_path("integral", integrand)
        symbol = ca.SX.sym("integral")
        self._editing.integrals.append((symbol, integrand))
        return symbol

    def at_start(self, expression: Any) -> ca.SX:
        """An expression of states as it is at time zero."""
        return self._declared.at("start", column("at_start", expression))

    def at_end(self, expression: Any) -> ca.SX:
        """An expression of states as it is at the final time."""
        return self._declared.at("end", column("at_end", expression))

    def at_goal(self, expression: Any) -> ca.SX:
        """An expression of states as it is at the requested goal, whose free entries read as zero."""
        return self._declared.at("goal", column("at_goal", expression))

    def minimize(self, cost: Any) -> None:
        """Set the cost: a weighted sum of integrals, plus any expression of the duration and the ends."""
        self._editing.set_cost(_scalar("minimize", cost))

    def subject_to(self, *comparisons: Any, name: str | None = None) -> None:
        """Require comparisons: at all times, or once if they speak only of the ends and the duration."""
        self._editing.add_constraints(read_constraints(column("subject_to", comparisons), name))

    def pose(self, position: Sequence[ca.SX] | ca.SX, heading: ca.SX | None = None) -> None:
        """Say where the robot is, for goals, obstacles and drawing.

        `position` is two or three expressions of states, and `heading` the angle anticlockwise from the x axis.
        """
        point = column("position", position)
        if point.numel() not in (2, 3):
            raise ValueError(f"position has {point.numel()} entries, but needs 2 or 3")
        if self._declared.slots.size1() not in (0, 2 * point.numel() + 2):
            raise ValueError("position cannot change its number of entries once avoid has been called")
        angle = None if heading is None else _scalar("heading", heading)
        self._declared.require("pose", point if angle is None else ca.vertcat(point, angle), "states", "parameters")
        self._declared.require_certifiable("position", point)
        self._editing.position, self._editing.heading = point, angle

    def mechanical(self, q: Sequence[ca.SX] | ca.SX, p: Sequence[ca.SX] | ca.SX) -> None:
        """Say which states are coordinates and which their momenta, in matching order, for energy shaping and MPC."""
        self._editing.set_mechanical(column("q", q), column("p", p))

    def avoid(self, obstacles: int) -> tuple[ca.SX, ca.SX]:
        """Keep the position out of each request's obstacles, and learn with this many.

        Returns their centres, one a column, and their radii, for use in symmetries.
        """
        return self._editing.add_slots(whole_number("obstacles", obstacles, 1, MAX_SLOTS))

    def symmetry(self, **images: Any) -> None:
        """Declare a change of variables that takes solutions to solutions, so that one of each family is learned.

        Each keyword gives a state or control in the new frame. It is linear in the old ones, with an offset and
        coefficients that may depend on `at_start`, `at_goal`, parameters and obstacles. A parameter may be given
        too, as any expression of the ends and parameters. Symmetries apply in the order declared. They shape only
        the prediction, so one that holds roughly is safe.
        """
        self._editing.add_symmetry(images)

    def guess(self, duration: float | None = None, **values: Any) -> None:
        """Give the solvers a first guess: a duration, and any states and controls by name.

        Each is a number or an expression of time, the duration, parameters, `at_start` and `at_goal`.
        """
        declared = self._editing
        declared.guessed_duration = _positive("the guessed duration", duration) or declared.guessed_duration
        for entry, value in declared.by_entry("guess", values, declared.states + declared.controls).items():
            declared.require(f"the guess of {entry}", value, "time", *CONSTANT)
            declared.guess[entry] = value

    def homing(self, top_speed: Any, stopping_time: Any, /, **controls: Any) -> None:
        """Let a Pilot drive this robot: give a rough law that heads for the goal's position and stops there.

        Each control is an expression of states, `at_goal` and parameters, and is clipped to its limits. The law makes
        first guesses, and brakes in an emergency. `stopping_time` is the seconds needed to stop from `top_speed`.
        """
        self._editing.set_homing(ca.vertcat(_scalar("homing", top_speed), _scalar("homing", stopping_time)), controls)

    def sampler(self, draw: Sampler) -> None:
        """Draw requests with `draw(rng)`, which returns keywords of `plan`; what it omits is drawn uniformly."""
        if not callable(draw):
            raise ValueError(f"sampler needs a function of a numpy random generator, not {draw!r}")
        self.draw = draw

    def exact(self, solution: Solution) -> None:
        """Give a closed-form solution, from which `fit_exact` makes a dataset with no solver.

        `solution(request, fractions)` takes the parts of `Formulation.request` by name and the shares of the
        duration at which the knots lie. It returns the least cost, and a trajectory that is right at those knots.
        """
        if not callable(solution):
            raise ValueError(f"exact needs a function of a request and the knots' fractions, not {solution!r}")
        self.solution = solution

    def outline(self, points: Sequence[Sequence[Any]] | ArrayLike) -> None:
        """Say how to draw the robot: a line through points, each two or three expressions of states."""
        corners = [column("outline", point) for point in points]  # type: ignore[union-attr]
        if {corner.numel() for corner in corners} not in ({2}, {3}):
            raise ValueError("outline needs points that all have 2 entries, or all have 3")
        self._declared.require("outline", ca.vertcat(*corners), "states", "parameters")
        self._editing.outline = ca.horzcat(*corners)

    def _new_names(self, name: str, size: int) -> list[str]:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"the name {name!r} must be a Python identifier, since it is used as a keyword")
        declared = self._declared
        if any(name == old.variable.group for old in declared.states + declared.controls + declared.parameters):
            raise ValueError(f"{name} is declared twice in {self.name}")
        return entry_names(name, whole_number(f"size of {name}", size, 1, MAX_SIZE))

    def _add(self, group: list[Declared], variables: list[Variable], limits: Any) -> ca.SX:
        label = f"limits of {variables[0].group}"
        lower, upper = read_limits(label, limits, len(variables))
        self._declared.require(label, ca.vertcat(lower, upper), "parameters")
        entries = [Declared.named(variable, lower[index], upper[index]) for index, variable in enumerate(variables)]
        group.extend(entries)
        return ca.vertcat(*(entry.symbol for entry in entries))


def _positive(label: str, value: float | None) -> float | None:
    if value is None:
        return None
    size = finite_array(label, value)
    if size.shape or size <= 0:
        raise ValueError(f"{label} must be one positive number, not {value!r}")
    return float(size)


def _scalar(label: str, expression: Any) -> ca.SX:
    value = column(label, expression)
    if value.numel() != 1:
        raise ValueError(f"{label} needs one value, not {value.numel()}: sum them, for example with casadi.sumsqr")
    return value

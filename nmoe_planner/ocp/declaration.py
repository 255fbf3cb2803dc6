"""The symbols and expressions that a Problem collects, each checked as it arrives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import casadi as ca

from nmoe_planner.ocp.constraints import Constraint
from nmoe_planner.ocp.variables import Range, Variable, column
from nmoe_planner.spelling import suggestion
from nmoe_planner.trajectory import enclosure
from nmoe_planner.trajectory.replay import instructions

ALONG_PATH = ("time", "states", "controls")
CONSTANT = ("duration", "start", "goal", "parameters")  # in the order in which functions take them


@dataclass(frozen=True)
class Declared:
    variable: Variable
    symbol: ca.SX
    lower: ca.SX
    upper: ca.SX
    copies: Mapping[str, ca.SX]  # its value at the start, the end and the goal

    @classmethod
    def named(cls, variable: Variable, lower: ca.SX, upper: ca.SX) -> Declared:
        for label, span in (("start", variable.start), ("goal", variable.goal)):
            if span and ca.logic_or(upper < span[0], span[1] < lower).is_one() and not variable.wraps:
                raise ValueError(f"{label} of {variable.name} lies outside its limits ({lower}, {upper})")
        if variable.reserve and any(side.is_constant() and not side.is_regular() for side in (lower, upper)):
            raise ValueError(f"reserve of {variable.name} is a share of its range, so it needs both limits")
        copies = {place: ca.SX.sym(f"at_{place}({variable.name})") for place in ("start", "end", "goal")}
        return cls(variable, ca.SX.sym(variable.name), lower, upper, copies)

    @property
    def planned_limits(self) -> tuple[ca.SX, ca.SX]:
        spare = self.variable.reserve / 2 * (self.upper - self.lower) if self.variable.reserve else 0
        return self.lower + spare, self.upper - spare


def stack(parts: Sequence[ca.SX]) -> ca.SX:
    return ca.vertcat(ca.SX(0, 1), *parts)


class Declaration:
    def __init__(self, name: str, knots: int | None, span: Range | None, drift: float | None, grading: float) -> None:
        self.name, self.knots, self.span, self.drift = name, knots, span, drift
        self.grading = grading
        self.horizon: int | None = None
        self.guess: dict[str, ca.SX] = {}
        self.guessed_duration: float | None = None
        self.time, self.duration = ca.SX.sym("time"), ca.SX.sym("duration")
        self.states: list[Declared] = []
        self.controls: list[Declared] = []
        self.parameters: list[Declared] = []
        self.rates: dict[str, ca.SX] = {}
        self.integrals: list[tuple[ca.SX, ca.SX]] = []  # a symbol and its integrand
        self.cost: tuple[ca.SX, ca.SX] | None = None  # per second, and at the end
        self.path: list[Constraint] = []
        self.ends: list[Constraint] = []
        self.symmetries: list[dict[str, ca.SX]] = []
        self.slots = ca.SX(0, 0)  # one obstacle a column, as in Obstacles.table
        self.position: ca.SX | None = None
        self.heading: ca.SX | None = None
        self.outline: ca.SX | None = None
        self.mechanical: tuple[list[int], list[int]] | None = None
        self.homing: tuple[ca.SX, ca.SX] | None = None  # the controls; the top speed and the seconds to stop from it

    def symbols(self, *kinds: str) -> ca.SX:
        """The symbols of these kinds, stacked."""
        known = {
            "time": [self.time],
            "duration": [self.duration],
            "integrals": [symbol for symbol, _ in self.integrals],
            "obstacles": [ca.vec(self.slots)],
            **{kind: [entry.symbol for entry in getattr(self, kind)] for kind in ("states", "controls", "parameters")},
            **{place: [entry.copies[place] for entry in self.states] for place in ("start", "end", "goal")},
        }
        return stack([symbol for kind in kinds for symbol in known[kind]])

    def uses(self, expression: ca.SX, *kinds: str) -> bool:
        return _uses(expression, self.symbols(*kinds))

    def require(self, label: str, expression: ca.SX, *kinds: str, remedy: str = "") -> None:
        """Raise unless the expression is made of numbers and of symbols of these kinds alone."""
        allowed = self.symbols(*kinds)
        if strays := [str(symbol) for symbol in ca.symvar(expression) if not _uses(symbol, allowed)]:
            raise ValueError(
                f"{label} cannot use {', '.join(strays)}: {remedy or 'it takes only the declared ' + ', '.join(kinds)}"
            )
        if _holds_nan(expression):
            raise ValueError(f"{label} holds NaN: if that came from a function of math, such as sin, use casadi's")

    def require_along_path(self, label: str, expression: ca.SX) -> None:
        remedy = "it takes this problem's time, states, controls, parameters, duration, at_start and at_goal"
        self.require(label, expression, *ALONG_PATH, *CONSTANT, remedy=remedy)

    def require_certifiable(self, label: str, expression: ca.SX) -> None:
        varying, constant = self.symbols(*ALONG_PATH), self.symbols(*CONSTANT)
        points = [ca.SX.sym("points", varying.numel(), 2), constant]
        try:
            enclosure.enclose(ca.Function("f", [varying, constant], [expression]), [enclosure.rows(p) for p in points])
        except ValueError as error:
            raise ValueError(f"{label}: {error}; write it with continuous functions") from None

    def by_entry(self, label: str, values: Mapping[str, Any], among: Sequence[Declared]) -> dict[str, ca.SX]:
        """Expressions given by declared name, as one for each scalar entry."""
        entries: dict[str, ca.SX] = {}
        for name, value in values.items():
            members = [entry.variable.name for entry in among if entry.variable.group == name]
            if not members:
                known = dict.fromkeys(entry.variable.group for entry in among)
                has = f"{self.name} has only: {', '.join(known)}"
                raise ValueError(f"{label} names {name}, but {has}{suggestion(name, known)}")
            expression = column(f"{label} of {name}", value)
            if expression.numel() != len(members):
                raise ValueError(f"{label} of {name} has {expression.numel()} entries, but needs {len(members)}")
            entries.update(zip(members, ca.vertsplit(expression), strict=True))
        return entries

    def rates_from(self, function: ca.Function) -> dict[str, ca.SX]:
        signatures = {2: ALONG_PATH[1:], 3: (*ALONG_PATH[1:], "parameters"), 4: (*ALONG_PATH, "parameters")}
        if not isinstance(function, ca.Function) or function.n_in() not in signatures:
            raise ValueError("dynamics takes rates by name, or a casadi.Function of (x, u), (x, u, p) or (t, x, u, p)")
        kinds = signatures[function.n_in()]
        sizes = [function.numel_in(index) for index in range(function.n_in())], function.numel_out(0)
        wanted = [self.symbols(kind).numel() for kind in kinds], len(self.states)
        if sizes != wanted:
            raise ValueError(
                f"dynamics function {function.name()} maps sizes {sizes[0]} to {sizes[1]}, "
                f"but needs to map {wanted[0]} ({', '.join(kinds)}) to {wanted[1]}"
            )
        rates = column("dynamics", function.expand().call([self.symbols(kind) for kind in kinds])[0])
        return {entry.variable.name: rates[index] for index, entry in enumerate(self.states)}

    def at(self, place: str, expression: ca.SX) -> ca.SX:
        remedy = "it takes this problem's states, time and parameters; to constrain a control there, make it a state"
        self.require(f"at_{place}", expression, "time", "states", *CONSTANT, remedy=remedy)
        values = ca.vertcat(0 if place == "start" else self.duration, self.symbols(place))
        return ca.substitute(expression, self.symbols("time", "states"), values)

    def set_cost(self, cost: ca.SX) -> None:
        remedy = "wrap this problem's states and controls in integral(...) or at_end(...)"
        self.require("minimize", cost, "integrals", "end", *CONSTANT, remedy=remedy)
        integrals, running = self.symbols("integrals"), ca.SX(0)
        for symbol, integrand in self.integrals:
            weight = ca.gradient(cost, symbol)
            if self.uses(weight, "integrals", "end"):
                raise ValueError("minimize takes a weighted sum of integrals; for more, make the integral a state")
            running += weight * integrand
        self.cost = running, ca.substitute(cost, integrals, ca.SX.zeros(integrals.shape))

    def add_constraints(self, constraints: Sequence[Constraint]) -> None:
        """Add all of them or, if one is refused, none."""
        groups = [self._group_of(constraint) for constraint in constraints]
        for group, constraint in zip(groups, constraints, strict=True):
            group.append(constraint)

    def _group_of(self, constraint: Constraint) -> list[Constraint]:
        label = f"the constraint {constraint.name}"
        if self.uses(constraint.margin, "integrals"):
            raise ValueError(f"{label} uses an integral: make the integral a state, and constrain its end")
        if not self.uses(constraint.margin, *ALONG_PATH):
            self.require(label, constraint.margin, "end", *CONSTANT)
            return self.ends
        if constraint.equality:
            raise ValueError(
                f"{label} is an equality at all times, which cannot be certified: "
                "eliminate a variable, allow a band, or use at_start or at_end"
            )
        self.require_along_path(label, constraint.margin)
        self.require_certifiable(label, constraint.margin)
        return self.path

    def add_slots(self, count: int) -> tuple[ca.SX, ca.SX]:
        if self.position is None:
            raise ValueError("avoid needs to know what avoids: call pose(position=[...]) first")
        if self.slots.numel():
            raise ValueError("avoid may be called only once: give it the whole number of obstacles")
        dimension = self.position.numel()
        self.slots = ca.SX.sym("obstacle", 2 * dimension + 2, count)
        return self.slots[:dimension, :], self.slots[-2, :].T

    def set_mechanical(self, q: ca.SX, p: ca.SX) -> None:
        places = {entry.symbol.element_hash(): index for index, entry in enumerate(self.states)}
        coordinates, momenta = ([places.get(each.element_hash(), -1) for each in part.nonzeros()] for part in (q, p))
        if len(coordinates) != len(momenta) or len({*coordinates, *momenta} - {-1}) != 2 * len(momenta):
            raise ValueError(f"mechanical takes equally many states as q and as p, each once, not {q} and {p}")
        self.mechanical = coordinates, momenta

    def set_homing(self, pace: ca.SX, controls: Mapping[str, Any]) -> None:
        entries = self.by_entry("homing", controls, self.controls)
        if missing := [entry.variable.name for entry in self.controls if entry.variable.name not in entries]:
            raise ValueError(f"homing must give every control, but lacks {', '.join(missing)}")
        law = stack([entries[entry.variable.name] for entry in self.controls])
        self.require("homing", law, "states", "goal", "parameters")
        self.require("the top speed and stopping time of homing", pace, "parameters")
        self.homing = law, pace

    def add_symmetry(self, images: Mapping[str, Any]) -> None:
        entries = self.by_entry("symmetry", images, self.states + self.controls + self.parameters)
        for name, image in entries.items():
            if any(name == entry.variable.name for entry in self.parameters):
                self.require(f"symmetry of {name}", image, "start", "goal", "parameters")
                continue
            is_state = any(name == entry.variable.name for entry in self.states)
            kind, label = "states" if is_state else "controls", f"symmetry of {name}"
            self.require(label, image, kind, "start", "goal", "parameters", "obstacles")
            if not self.uses(image, kind) or self.uses(ca.jacobian(image, self.symbols(kind)), kind):
                raise ValueError(f"{label} must be linear in the {kind}; use at_start or at_goal for its coefficients")
        self.symmetries.append(entries)


def _holds_nan(expression: ca.SX) -> bool:
    """Python's math module turns a symbol into NaN, with no error."""
    return any(isnan(step.constant) for step in instructions(ca.Function("f", ca.symvar(expression), [expression])))


def _uses(expression: ca.SX, symbols: ca.SX) -> bool:
    """Unlike casadi.depends_on, this counts a use inside a comparison too."""
    wanted = {symbol.element_hash() for symbol in symbols.nonzeros()}
    return any(symbol.element_hash() in wanted for symbol in ca.symvar(expression))

"""Bounding an expression of polynomials over a whole segment.

Each value is enclosed as a Bernstein polynomial plus or minus a radius. Sums and products stay exact, so a
polynomial expression is bounded by the convex hull of its own control points. Any other operation is replaced
by a line, with a radius from interval arithmetic on its slope; that radius shrinks fourfold when the segment
is halved.
"""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from nmoe_planner.trajectory import bernstein
from nmoe_planner.trajectory.intervals import RULES, Interval, spanning
from nmoe_planner.trajectory.replay import evaluate, replay

MAX_DEGREE = 12  # past this, a product's factors are flattened to their chords


class Enclosure(NamedTuple):
    points: ca.SX  # a row of control points
    radius: ca.SX  # the true value is within this of the polynomial, at every instant

    @property
    def degree(self) -> int:
        return self.points.numel() - 1

    @property
    def exact(self) -> bool:
        return self.radius.is_zero()

    @property
    def constant(self) -> bool:
        return self.exact and self.degree == 0

    @property
    def bounds(self) -> Interval:
        low, high = spanning(self.points.T)
        return Interval(low - self.radius, high + self.radius)


def polynomial(points: ca.SX) -> Enclosure:
    return Enclosure(ca.SX(points), ca.SX(0))


def rows(points: ca.SX) -> list[Enclosure]:
    """One polynomial for each row of control points."""
    return [polynomial(points[row, :]) for row in range(points.size1())]


def enclose(function: ca.Function, arguments: Sequence[Sequence[Enclosure]]) -> list[Enclosure]:
    """Enclose each entry of a function's one dense output, given each entry of each argument."""
    return replay(function, arguments, lambda number: polynomial(ca.SX(number)), _apply)


def _apply(operation: int, *terms: Enclosure) -> Enclosure:
    first, last = terms[0], terms[-1]
    if all(term.constant for term in terms):
        return polynomial(evaluate(operation, *(term.points for term in terms)))
    if operation in (ca.OP_ADD, ca.OP_SUB):
        return _sum(first, last if operation == ca.OP_ADD else _scaled(last, -1))
    if operation in (ca.OP_NEG, ca.OP_TWICE):
        return _scaled(first, -1 if operation == ca.OP_NEG else 2)
    if operation in (ca.OP_MUL, ca.OP_SQ):
        return _product(first, last)
    if operation == ca.OP_DIV and last.constant:
        return _scaled(first, 1 / last.points)
    if operation in (ca.OP_FMIN, ca.OP_FMAX):  # (a + b ± |a - b|) / 2
        gap = _apply(ca.OP_FABS, _apply(ca.OP_SUB, first, last))
        return _scaled(_sum(_sum(first, last), _scaled(gap, 1 if operation == ca.OP_FMAX else -1)), 0.5)
    if operation not in RULES or operation == ca.OP_SIGN:
        name = next(name[3:].lower() for name in dir(ca) if name.startswith("OP_") and getattr(ca, name) == operation)
        raise ValueError(f"the operation '{name}' jumps or branches, so it cannot be certified")
    return _linearised(operation, terms)


def _scaled(term: Enclosure, factor: ca.SX | float) -> Enclosure:
    return Enclosure(factor * term.points, ca.fabs(factor) * term.radius)


def _sum(left: Enclosure, right: Enclosure) -> Enclosure:
    degree = max(left.degree, right.degree)
    points = bernstein.elevate(left.points, degree) + bernstein.elevate(right.points, degree)
    return Enclosure(points, left.radius + right.radius)


def chord(term: Enclosure) -> Enclosure:
    ends = ca.horzcat(term.points[0], term.points[-1])
    return Enclosure(ends, term.radius + ca.norm_inf(term.points - bernstein.elevate(ends, max(term.degree, 1))))


def _product(left: Enclosure, right: Enclosure) -> Enclosure:
    if left.degree + right.degree > MAX_DEGREE:
        left, right = chord(left), chord(right)
    radius = left.radius * (ca.norm_inf(right.points) + right.radius) + right.radius * ca.norm_inf(left.points)
    return Enclosure(bernstein.product(left.points, right.points), radius)


def _linearised(operation: int, terms: Sequence[Enclosure]) -> Enclosure:
    """By the mean value theorem f(x) lies in f(c) + f'(bounds) (x - c), where c is the middle of the bounds."""
    bounds = [term.bounds for term in terms]
    middles = [(low + high) / 2 for low, high in bounds]
    symbols = ca.vertsplit(ca.SX.sym("x", len(terms)))
    line = polynomial(evaluate(operation, *middles))
    for term, symbol, middle, (_, top) in zip(terms, symbols, middles, bounds, strict=True):
        if not term.constant:
            slope = ca.Function("slope", symbols, [ca.densify(ca.gradient(evaluate(operation, *symbols), symbol))])
            ((low, high),) = replay(slope, [[b] for b in bounds], _point, lambda rule, *x: RULES[rule](*x))
            tangent = _scaled(_sum(term, polynomial(-middle)), (low + high) / 2)
            line = _sum(line, Enclosure(tangent.points, tangent.radius + (high - low) / 2 * (top - middle)))
    # Where the slope is steep or undefined, as at a root's zero or across atan2's cut, the plain range is used.
    low, high = RULES[operation](*bounds)
    use_line = line.radius < (high - low) / 2
    if operation == ca.OP_ATAN2:
        use_line = ca.logic_and(use_line, high - low < 2 * ca.pi)
    return Enclosure(
        ca.if_else(use_line, line.points, (low + high) / 2), ca.if_else(use_line, line.radius, (high - low) / 2)
    )


def _point(number: float) -> Interval:
    return Interval(ca.SX(number), ca.SX(number))

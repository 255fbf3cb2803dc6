"""Interval arithmetic on CasADi's elementary operations. Outside an operation's domain a bound is NaN."""

from collections.abc import Callable
from math import inf, nan, pi
from typing import NamedTuple

import casadi as ca


class Interval(NamedTuple):
    low: ca.SX
    high: ca.SX


def spanning(*values: ca.SX) -> Interval:
    """The least interval that holds the values; NaN if one of them is not finite, which fmin would hide."""
    stacked = ca.vertcat(*values)
    spoiled = ca.if_else(ca.sum1(ca.fabs(stacked)) < inf, 0, nan)
    return Interval(ca.mmin(stacked) + spoiled, ca.mmax(stacked) + spoiled)


def _holds_phase(x: Interval, phase: float, period: float) -> ca.SX:
    return phase + period * ca.ceil((x.low - phase) / period) <= x.high


def _unless(undefined: ca.SX, x: Interval) -> Interval:
    return Interval(*(ca.if_else(undefined, nan, end) for end in x))


def _monotone(function: Callable[[ca.SX], ca.SX]) -> Callable[[Interval], Interval]:
    return lambda x: spanning(function(x.low), function(x.high))


def _even(function: Callable[[ca.SX], ca.SX]) -> Callable[[Interval], Interval]:
    return lambda x: spanning(function(x.low), function(x.high), function(ca.fmin(ca.fmax(0, x.low), x.high)))


def _corners(function: Callable[[ca.SX, ca.SX], ca.SX]) -> Callable[[Interval, Interval], Interval]:
    """For a function that is monotone in each argument while the other is held."""
    return lambda x, y: spanning(*(function(a, b) for a in x for b in y))


def _wave(function: Callable[[ca.SX], ca.SX], crest: float) -> Callable[[Interval], Interval]:
    def rule(x: Interval) -> Interval:
        low, high = _monotone(function)(x)
        return Interval(
            ca.if_else(_holds_phase(x, crest + pi, 2 * pi), -1, low),
            ca.if_else(_holds_phase(x, crest, 2 * pi), 1, high),
        )

    return rule


def _holds_zero(x: Interval) -> ca.SX:
    return ca.logic_and(x.low <= 0, x.high >= 0)


def _inverse(x: Interval) -> Interval:
    return _unless(_holds_zero(x), spanning(1 / x.low, 1 / x.high))


def _power(x: Interval, y: Interval) -> Interval:
    return _unless(x.low < 0, _corners(ca.power)(x, y))


def _arctangent(y: Interval, x: Interval) -> Interval:
    low, high = _corners(ca.atan2)(y, x)
    crosses_cut = ca.logic_and(_holds_zero(y), x.low <= 0)
    return Interval(ca.if_else(crosses_cut, -pi, low), ca.if_else(crosses_cut, pi, high))


def _root(x: Interval) -> Interval:
    # The bounds of a sum of squares may dip below zero; its values cannot.
    return spanning(ca.sqrt(ca.fmax(x.low, ca.fmin(0, x.high))), ca.sqrt(x.high))


_magnitude = _even(ca.fabs)
_MONOTONE = "exp expm1 log log1p tanh sinh asin acos atan asinh acosh atanh erf"

RULES: dict[int, Callable[..., Interval]] = {
    ca.OP_ADD: lambda x, y: Interval(x.low + y.low, x.high + y.high),
    ca.OP_SUB: lambda x, y: Interval(x.low - y.high, x.high - y.low),
    ca.OP_NEG: lambda x: Interval(-x.high, -x.low),
    ca.OP_TWICE: lambda x: Interval(2 * x.low, 2 * x.high),
    ca.OP_MUL: _corners(ca.times),
    ca.OP_DIV: lambda x, y: _corners(ca.times)(x, _inverse(y)),
    ca.OP_INV: _inverse,
    ca.OP_SQ: _even(lambda x: x**2),
    ca.OP_FABS: _magnitude,
    ca.OP_COSH: _even(ca.cosh),
    ca.OP_SQRT: _root,
    ca.OP_POW: _power,
    ca.OP_CONSTPOW: _power,
    ca.OP_SIN: _wave(ca.sin, pi / 2),
    ca.OP_COS: _wave(ca.cos, 0),
    ca.OP_TAN: lambda x: _unless(_holds_phase(x, pi / 2, pi), _monotone(ca.tan)(x)),
    ca.OP_ATAN2: _arctangent,
    ca.OP_HYPOT: lambda x, y: _corners(ca.hypot)(_magnitude(x), _magnitude(y)),
    ca.OP_SIGN: _monotone(ca.sign),
    **{getattr(ca, f"OP_{name.upper()}"): _monotone(getattr(ca, name)) for name in _MONOTONE.split()},
}

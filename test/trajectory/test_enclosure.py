from functools import cache

import casadi as ca
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from nmoe_planner.trajectory.enclosure import enclose, rows
from nmoe_planner.trajectory.intervals import RULES

X, Y = ca.SX.sym("x"), ca.SX.sym("y")
UNARY = "sin cos tan exp expm1 log log1p tanh sinh cosh asin acos atan asinh acosh atanh erf fabs"
EXPRESSIONS = {
    **{name: getattr(ca, name)(X) for name in UNARY.split()},
    **{name: getattr(ca, name)(X, Y) for name in ["atan2", "hypot", "fmin", "fmax", "power", "constpow"]},
    "polynomial": 2 * X**2 * -Y + X / 3 - 1,
    "twice": ca.SX.unary(ca.OP_TWICE, X),
    "quotient": X / Y,
    "inverse": 1 / X,
    "norm": ca.sqrt(X**2 + Y**2),
    "fractional power": ca.fabs(X) ** 1.5,
    "exponential": 2**X,
    "high degree": X**7 * Y**3,
    "product of waves": ca.sin(3 * X) * ca.cos(Y) * X,
    "nested": ca.exp(-(ca.sin(X * Y) ** 2)) / (2 + ca.cos(X)) + ca.fmax(ca.tanh(Y), X**2),
}
FRACTIONS, CURVES = np.linspace(0, 1, 101), 60


@cache
def enclosure_and_function(name):
    """Of cubics x and y: (control points) -> the enclosure's points and radius, and (x, y) -> the value."""
    function, points = ca.Function("f", [ca.vertcat(X, Y)], [EXPRESSIONS[name]]), ca.SX.sym("points", 2, 4)
    (enclosed,) = enclose(function, [rows(points)])
    return ca.Function("enclosed", [points], [ca.densify(enclosed.points.T), ca.densify(enclosed.radius)]), function


def sampled(points):
    """Shape (degree + 1, ...) to (fractions, ...)."""
    return BPoly(points[:, None], [0, 1])(FRACTIONS)


@pytest.mark.parametrize("name", EXPRESSIONS)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_the_expression_stays_within_the_radius_of_the_polynomial(name, seed):
    rng, (enclosure, function) = np.random.default_rng(seed), enclosure_and_function(name)
    curves = 1.5 * rng.normal(size=(2, CURVES, 1)) + 10 ** rng.uniform(-3, 0.5, (CURVES, 1)) * rng.normal(
        size=(2, CURVES, 4)
    )
    points, radii = (each.full() for each in enclosure(curves.reshape(2, -1)))
    values = function(sampled(curves.T).reshape(-1, 2).T).full().reshape(-1, CURVES)
    bounded = np.isfinite(points.sum(axis=0) + radii[0])
    assert bounded.any()
    errors = np.abs(values[:, bounded] - sampled(points[:, bounded]))
    assert (errors <= radii[:, bounded] + 1e-10 * (1 + np.abs(points[:, bounded]).max(axis=0))).all()


def test_the_expressions_use_every_operation_that_has_a_rule():
    functions = [enclosure_and_function(name)[1] for name in EXPRESSIONS]
    used = {function.instruction_id(k) for function in functions for k in range(function.n_instructions())}
    assert set(RULES) - used == {ca.OP_SIGN}  # which serves only as the slope of a magnitude


def test_a_polynomial_is_enclosed_exactly():
    assert enclosure_and_function("polynomial")[0](np.arange(8).reshape(2, 4))[1] == 0


@pytest.mark.parametrize("name", ["sin", "log", "atan2", "quotient", "norm", "high degree", "product of waves"])
def test_the_radius_shrinks_fourfold_when_the_segment_is_halved(name):
    enclosure, _ = enclosure_and_function(name)
    wide, narrow = (float(enclosure([[0.7], [1.2]] + width * np.outer([1, -2], range(4)))[1]) for width in (2e-3, 1e-3))
    assert wide / narrow == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("name", ["sign", "floor", "ceil"])
def test_an_operation_that_jumps_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        enclose(ca.Function("f", [X], [getattr(ca, name)(X)]), [rows(ca.SX.sym("points", 1, 4))])

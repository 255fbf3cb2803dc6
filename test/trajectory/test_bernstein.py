import casadi as ca
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BPoly, CubicHermiteSpline

from nmoe_planner.trajectory import bernstein

FRACTIONS = np.linspace(0, 1, 23)
polynomials = st.lists(st.floats(-10, 10), min_size=1, max_size=7)


def row(points):
    return ca.SX(ca.DM(points)).T


def values(points, fractions=FRACTIONS):
    return BPoly(ca.evalf(points).full().T, [0, 1])(fractions).ravel()


@given(polynomials, polynomials)
def test_a_product_has_the_product_of_the_values(left, right):
    product = bernstein.product(row(left), row(right))
    assert values(product) == pytest.approx(values(row(left)) * values(row(right)), abs=1e-10)


@given(polynomials, st.integers(0, 5))
def test_elevation_keeps_the_curve(points, more):
    elevated = bernstein.elevate(row(points), len(points) - 1 + more)
    assert elevated.numel() == len(points) + more
    assert values(elevated) == pytest.approx(values(row(points)), abs=1e-11)


@given(polynomials)
def test_the_halves_retrace_the_curve(points):
    for side, half in enumerate(bernstein.halves(len(points) - 1)):
        assert values(row(points) @ half) == pytest.approx(values(row(points), (side + FRACTIONS) / 2), abs=1e-11)


@given(polynomials)
def test_interpolation_recovers_the_control_points(points):
    samples = values(row(points), np.linspace(0, 1, len(points)))
    assert (samples @ bernstein.interpolation(len(points) - 1).full()) == pytest.approx(points, abs=1e-9)


def test_hermite_points_give_scipys_hermite_cubic():
    points = bernstein.hermite_points(ca.SX(1), ca.SX(-2), (ca.SX(3), ca.SX(0.5)), ca.SX(4))
    assert values(points) == pytest.approx(CubicHermiteSpline([0, 4], [1, -2], [3, 0.5])(4 * FRACTIONS))

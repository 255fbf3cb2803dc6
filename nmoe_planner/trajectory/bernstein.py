"""Bernstein polynomials on [0, 1]. A matrix here multiplies control points, one a column, from the right."""

from functools import cache
from math import comb

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array


@cache
def _binomials(degree: int) -> Array:
    return np.array([comb(degree, k) for k in range(degree + 1)], dtype=float)


def basis(degree: int, fractions: Array) -> Array:
    """The weight of each control point at each fraction of the interval: shape (..., degree + 1)."""
    powers, fractions = np.arange(degree + 1), fractions[..., None]
    return _binomials(degree) * fractions**powers * (1 - fractions) ** powers[::-1]


def symbolic_basis(degree: int, fraction: ca.SX) -> ca.SX:
    """`basis` at one symbolic fraction, as a column."""
    return ca.vertcat(*(comb(degree, k) * fraction**k * (1 - fraction) ** (degree - k) for k in range(degree + 1)))


def sampling(degree: int, fractions: Array) -> ca.DM:
    """From control points to the values at `fractions`."""
    return ca.sparsify(ca.DM(basis(degree, fractions).T))


def interpolation(degree: int) -> ca.DM:
    """From the values at degree + 1 evenly spaced fractions to control points."""
    return ca.sparsify(ca.DM(np.linalg.inv(basis(degree, np.linspace(0, 1, degree + 1)).T)), 1e-12)


def halves(degree: int) -> tuple[ca.DM, ca.DM]:
    """From control points to those of the first and of the second half (de Casteljau)."""
    first = np.array([[comb(j, i) / 2**j for j in range(degree + 1)] for i in range(degree + 1)])
    return ca.sparsify(ca.DM(first)), ca.sparsify(ca.DM(first[::-1, ::-1].copy()))


def product(left: ca.SX, right: ca.SX) -> ca.SX:
    """Control points of the product of two polynomials, each given as a row."""
    m, n = left.numel() - 1, right.numel() - 1
    points = ca.SX.zeros(1, m + n + 1)
    for i in range(m + 1):
        for j in range(n + 1):
            points[i + j] += comb(m, i) * comb(n, j) / comb(m + n, i + j) * (left[i] * right[j])
    return points


def elevate(points: ca.SX, degree: int) -> ca.SX:
    """The same polynomial, given as a row, written in a degree at least as high."""
    if points.numel() == 1:
        return ca.repmat(points, 1, degree + 1)
    return product(points, ca.SX.ones(1, degree + 2 - points.numel()))


def hermite_points(start: ca.SX, end: ca.SX, slopes: tuple[ca.SX, ca.SX], seconds: ca.SX) -> ca.SX:
    """Control points, one a column, of the cubic with these end values and end slopes."""
    # A cubic leaves each end towards its neighbouring point, and covers that gap in a third of its time.
    leaving, arriving = slopes
    return ca.horzcat(start, start + leaving * (seconds / 3), end - arriving * (seconds / 3), end)

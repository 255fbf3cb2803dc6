from functools import cache

import casadi as ca
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmoe_planner.trajectory.intervals import RULES, Interval

NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}
BINARY = {"add", "sub", "mul", "div", "pow", "constpow", "atan2", "hypot"}
LANDMARKS = [0, 1, -1, 2, np.pi / 2, -np.pi / 2, np.pi, -np.pi, 2 * np.pi]  # poles, crests and edges of domains
BOXES, SAMPLES = 60, 33


@cache
def rule_and_operation(operation):
    x, y = ca.SX.sym("x", 2), ca.SX.sym("y", 2)
    binary = NAMES[operation] in BINARY
    bounds = RULES[operation](*[Interval(*ca.vertsplit(ends)) for ends in (x, y)[: 1 + binary]])
    value = ca.SX.binary(operation, x[0], y[0]) if binary else ca.SX.unary(operation, x[0])
    return ca.Function("rule", [x, y], [ca.vertcat(*bounds)]), ca.Function("value", [x[0], y[0]], [value])


def draw_intervals(rng):
    first = np.where(rng.random(BOXES) < 0.3, rng.choice(LANDMARKS, BOXES), rng.normal(size=BOXES) * 2)
    widths = rng.choice([-1, 0, 1], BOXES, p=[0.45, 0.1, 0.45]) * 10 ** rng.uniform(-3, 1, BOXES)
    return np.sort([first, first + widths], axis=0)


@pytest.mark.parametrize("operation", RULES, ids=NAMES.get)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_bounds_hold_every_sampled_value(operation, seed):
    rng, (rule, function) = np.random.default_rng(seed), rule_and_operation(operation)
    x, y = draw_intervals(rng), draw_intervals(rng)
    low, high = rule(x, y).full()
    shares = np.hstack([[[0, 0, 1, 1], [0, 1, 0, 1]], rng.random((2, SAMPLES))])
    points = [np.clip(a + np.outer(share, b - a), a, b) for (a, b), share in zip((x, y), shares, strict=True)]
    values = function(*(each.reshape(1, -1) for each in points)).full().reshape(-1, BOXES)
    bounded = np.isfinite(low + high)
    assert bounded.any()
    values, low, high = values[:, bounded], low[bounded], high[bounded]
    slack = 1e-12 * (1 + np.abs(values))
    assert not ((values < low - slack) | (values > high + slack)).any()
    assert operation == ca.OP_SQRT or np.isfinite(values).all()  # a root's argument is taken to be non-negative


@pytest.mark.parametrize(
    ("operation", "x", "y", "bounds"),
    [
        (ca.OP_SIN, (1, 2), (0, 0), (np.sin(1), 1)),
        (ca.OP_COS, (3, 7), (0, 0), (-1, 1)),
        (ca.OP_SQ, (-1, 2), (0, 0), (0, 4)),
        (ca.OP_MUL, (-1, 2), (-3, 1), (-6, 3)),
        (ca.OP_ATAN2, (-1, 1), (1, 2), (-np.pi / 4, np.pi / 4)),
        (ca.OP_ATAN2, (-1, 1), (-2, -1), (-np.pi, np.pi)),
        (ca.OP_HYPOT, (-3, 1), (-4, 2), (0, 5)),
        (ca.OP_INV, (-1, 1), (0, 0), (np.nan, np.nan)),
        (ca.OP_TAN, (1, 4.5), (0, 0), (np.nan, np.nan)),
        (ca.OP_LOG, (-1, 1), (0, 0), (np.nan, np.nan)),
        (ca.OP_SQRT, (-2, -1), (0, 0), (np.nan, np.nan)),
    ],
)
def test_bounds_are_the_exact_range_or_undefined(operation, x, y, bounds):
    assert rule_and_operation(operation)[0](x, y).full().ravel() == pytest.approx(bounds, nan_ok=True)


@pytest.mark.parametrize("operation", RULES, ids=NAMES.get)
def test_no_rule_hides_an_undefined_argument(operation):
    rule, _ = rule_and_operation(operation)
    assert np.isnan(rule([np.nan] * 2, [0.5, 0.7]).full()).all()
    assert NAMES[operation] not in BINARY or np.isnan(rule([0.5, 0.7], [np.nan] * 2).full()).all()

"""The rewritten C against CasADi's virtual machine and numpy."""

import casadi as ca
import numpy as np
import pytest

from nmoe_planner.codegen import compile_functions

UNARY = "sin cos fabs sqrt exp log tan asin acos atan sinh cosh tanh floor ceil erf logic_not"
BINARY = ["plus", "minus", "times", "rdivide", "fmin", "fmax", "lt", "le", "power", "constpow", "atan2", "hypot"]


@pytest.mark.parametrize("columns", [2, 13])
@pytest.mark.parametrize("more", [[], ["asinh"]], ids=["in lanes", "with an operation that lanes lack"])
def test_a_mapped_function_gives_the_virtual_machines_values(columns, more):
    x, rng = ca.SX.sym("x", 3), np.random.default_rng(0)
    values = [getattr(ca, name)(x[0]) for name in UNARY.split() + more] + [
        getattr(ca, name)(x[0], x[2]) for name in BINARY
    ]
    each, table = (
        ca.Function("each", [x], [ca.vertcat(*values, -x[0], x[0] ** 2, 1 / x[2], ca.if_else(x[2], x[0], 0.1))]),
        ca.MX.sym("t", 3, columns),
    )
    mapped = ca.Function("mapped", [table], [each.map(columns)(table)])
    compiled = compile_functions([mapped])["mapped"]
    for _ in range(50):
        points = rng.normal(size=(3, columns)) * 10 ** rng.uniform(-8, 7, columns) * (rng.random((3, columns)) > 0.1)
        np.testing.assert_allclose(compiled(points).full(), mapped(points).full(), rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("pattern", [ca.Sparsity.dense(5, 3), ca.Sparsity.triplet(5, 3, [1, 4, 0], [0, 0, 2])], ids=str)
def test_a_product_of_matrices_is_numpys_for_every_remainder_of_rows(pattern):
    rng, shapes = np.random.default_rng(0), [(rows, 5) for rows in (1, 3, 8, 14, 19, 31, 32, 77)]
    lefts, right = [ca.MX.sym("left", *shape) for shape in shapes], ca.MX.sym("right", pattern)
    function = ca.Function("products", [right, *lefts], [left @ right for left in lefts])
    factor, matrices = rng.normal(size=(5, 3)) * ca.DM.ones(pattern).full(), [rng.normal(size=s) for s in shapes]
    for product, matrix in zip(compile_functions([function])["products"](factor, *matrices), matrices, strict=True):
        assert product.full() == pytest.approx(matrix @ factor, abs=1e-13)

"""What one knot contributes to a primal-dual interior-point Newton step, solved by Riccati recursion.

Inequalities become rows = slack with slack * dual = mu. The end gaps are met by an augmented Lagrangian, whose
multipliers the step updates. The iterate has a column (z, u, costate, slack, dual) for each stage, whose costate
multiplies the defect that follows it, and then one (z, multipliers, slack, dual) for the end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.solvers.shooting import Shooting

GAP_PENALTY = 1e7  # the augmented Lagrangian's weight on the scaled end gaps
MAX_SHRINK = 0.6  # the share of the duration that one step may remove
VECTORISED_FROM = 8  # entries of z: with fewer, the Riccati step is faster as straight scalar code

# The barrier's weight, and the multiple of the scaled identity that is added to the Hessian.
KNOBS = Layout(mu=1, shift=1)
REACH = Layout(move=1, slack=1, dual=1)  # the largest scaled move; the inverses of the steps that reach a boundary
TOTALS = Layout(cost=1, defect=1, breach=1, complementarity=1)


class Expansion(NamedTuple):
    """A knot's quadratic model in w, with its slacks and duals eliminated."""

    hessian: ca.SX  # upper triangle
    gradient: ca.SX
    jacobian: ca.SX  # of the defect, or at the end of the gaps
    defect: ca.SX
    row_slopes: ca.SX
    row_errors: ca.SX  # rows - slack


class Knot:
    """The symbols and expressions of a stage or of the end."""

    def __init__(self, inputs: list[ca.SX], w: ca.SX, weights: ca.SX, terms: Sequence[ca.SX]) -> None:
        self.inputs, self.w, self.weights = inputs, w, weights
        self.cost, self.defect, self.rows = terms
        self.costate = ca.SX.sym("costate", self.defect.numel())
        self.slack, self.dual = ca.SX.sym("slack", self.rows.numel()), ca.SX.sym("dual", self.rows.numel())
        self.column = ca.vertcat(w, self.costate, self.slack, self.dual)
        self.layout = Layout(w=w.numel(), costate=self.defect.numel(), slack=self.rows.numel(), dual=self.rows.numel())
        self.knobs = ca.SX.sym("knobs", KNOBS.size)
        self.mu, self.shift = ca.vertsplit(self.knobs)
        self.exact = self._expand(self.slack, self.dual, curved=True)
        # The expansion as the later kernels receive it: only its nonzeros.
        self.given = Expansion(*(ca.SX.sym("given", matrix.sparsity()) for matrix in self.exact))

    def _expand(self, slack: ca.SX, dual: ca.SX, curved: bool) -> Expansion:
        slopes = ca.jacobian(ca.vertcat(self.cost, self.defect, self.rows), self.w)
        gradient, jacobian, row_slopes = ca.vertsplit(slopes, [0, 1, 1 + self.defect.numel(), slopes.size1()])
        hessian = row_slopes.T @ (ca.diag(dual / slack) @ row_slopes)
        if curved:
            hessian += ca.hessian(self.cost + ca.dot(self.costate, self.defect) - ca.dot(dual, self.rows), self.w)[0]
        errors = self.rows - slack
        gradient = ca.densify(gradient.T - row_slopes.T @ ((self.mu - dual * errors) / slack))
        return Expansion(ca.triu(hessian), gradient, jacobian, self.defect, row_slopes, errors)

    def expand(self, name: str) -> ca.Function:
        return kernel(f"{name}_expand", [self.column, *self.inputs, self.knobs], [pack(self.exact)])

    def open(self, name: str) -> ca.Function:
        """Give a guess its slacks and duals, and expand it without the curvature that needs costates."""
        slack = ca.fmax(self.rows, ca.sqrt(self.mu))  # a guess may touch or break a row, but its slack starts inside
        flat = self._expand(slack, self.mu / slack, curved=False)
        flat = Expansion(*(ca.project(part, like.sparsity()) for part, like in zip(flat, self.exact, strict=True)))
        column = ca.vertcat(self.w, ca.SX.zeros(self.costate.shape), slack, self.mu / slack)
        return kernel(f"{name}_open", [self.w, *self.inputs, self.knobs], [pack(flat), column])

    @property
    def curvature(self) -> ca.SX:
        return ca.triu2symm(self.given.hessian) + ca.diag(self.shift * self.weights**2)

    def step(self, dw: ca.SX, costate: ca.SX, reach: ca.SX) -> tuple[ca.SX, ca.SX]:
        """The whole column's step given that of w and the new costate, and `reach` updated by it."""
        d_slack = self.given.row_slopes @ dw + self.given.row_errors
        inverse = 1 / self.slack
        d_dual = (self.mu - self.dual * d_slack) * inverse - self.dual
        extents = (ca.fabs(dw * self.weights), -d_slack * inverse, -d_dual / self.dual)
        reach = ca.vertcat(*(largest(ca.vertcat(extent, reach[index])) for index, extent in enumerate(extents)))
        return ca.vertcat(dw, costate - self.costate, d_slack, d_dual), reach

    def advance(self, name: str) -> ca.Function:
        """(column, step, lengths) -> the moved column. Duals have a step length of their own."""
        step, lengths = ca.SX.sym("step", self.layout.size), ca.SX.sym("lengths", 2)
        primal = self.layout["dual"].start
        moved = self.column + ca.vertcat(lengths[0] * step[:primal], lengths[1] * step[primal:, :])
        return kernel(f"{name}_advance", [self.column, step, lengths], [moved])

    def measure(self, name: str, defect_weights: ca.SX, spare: ca.SX) -> ca.Function:
        """Its terms of TOTALS. A row that is short by no more than `spare` is no breach."""
        defect, breach = ca.norm_1(self.defect * defect_weights), ca.sum1(ca.fmax(-self.rows - spare, 0))
        totals = TOTALS.join(
            cost=self.cost, defect=defect, breach=breach, complementarity=ca.dot(self.slack, self.dual)
        )
        return kernel(f"{name}_measure", [self.column, *self.inputs], [totals])


def pack(matrices: Sequence[ca.SX]) -> ca.SX:
    return ca.vertcat(ca.SX(0, 1), *(entry for matrix in matrices for entry in matrix.nonzeros()))


def largest(values: ca.SX) -> ca.SX:
    """The maximum, taken in pairs so that the comparisons need not wait for each other."""
    half = values.numel() // 2
    return ca.fmax(largest(values[:half]), largest(values[half:])) if half else values


def newton_kernels(shooting: Shooting) -> list[ca.Function]:
    """The scalar functions from which `newton.refiner` builds the solver for any grid."""
    z, u, span, data = shooting.stage.sx_in()
    size, z_next = z.numel(), ca.SX.sym("z_next", z.numel())
    state_weights, control_weights = shooting.weights(data)
    after, cost, rows = shooting.stage(z, u, span, data)
    weights = ca.vertcat(state_weights, control_weights)
    stage = Knot([z_next, span, data], ca.vertcat(z, u), weights, (cost, after - z_next, rows))
    cost, rows, gaps = shooting.end(z, data)
    end = Knot([data], z, state_weights, (cost, gaps, rows))

    # The cost to go, dz' P dz / 2 + p' dz, travels with a count of the pivots that were not positive.
    upper, p, faults = ca.SX.sym("P", ca.Sparsity.upper(size)), ca.SX.sym("p", size), ca.SX.sym("faults")
    value, P = pack([upper, p, faults]), ca.triu2symm(upper)

    def cost_to_go(matrix: ca.SX, slope: ca.SX, count: ca.SX) -> ca.SX:
        return pack([ca.project(matrix, upper.sparsity()), ca.densify(slope), count])

    J, gap = end.given.jacobian, end.given.defect
    final = end.curvature + GAP_PENALTY * J.T @ J, end.given.gradient + J.T @ (end.costate + GAP_PENALTY * gap)
    end_backward = kernel(
        "end_backward", [pack(end.given), end.column, data, end.knobs], [cost_to_go(*final, ca.SX(0))]
    )

    J, defect = stage.given.jacobian, stage.given.defect
    J = ca.vertcat(J[: shooting.states, :], ca.SX.eye(J.size2())[shooting.states : size, :])  # the carried stay put
    inputs = [value, pack(stage.given), data, stage.knobs]
    terms = (
        ca.blockcat([[J, defect], [ca.SX(1, J.size2()), ca.SX(1)]]),
        ca.vertcat(ca.triu(stage.curvature), stage.given.gradient.T),
    )
    backward = _backward(inputs, size, *terms)

    # At time zero only the carried unknowns can move, and of those only the ones that the request leaves free.
    carried = ca.SX.sym("carried", shooting.carried)
    E = ca.jacobian(shooting.first(carried, data), carried)
    held = ca.diag(1 - ca.diag(E[shooting.states :, :]))
    move, count = _minimise(E.T @ P @ E + held, E.T @ p)
    shrink = -move[0] / (MAX_SHRINK * shooting.duration(z)) if shooting.timed else 0
    begin = kernel("begin", [value, z, data], [ca.vertcat(E @ move, 0, ca.fmax(shrink, 0), 0), faults + count])

    dz, reach, gain = ca.SX.sym("dz", size), ca.SX.sym("reach", REACH.size), ca.SX.sym("gain", u.numel(), size + 1)
    dw, carry = ca.vertcat(dz, gain @ ca.vertcat(dz, 1)), ca.vertcat(dz, reach)
    dz_next = J @ dw + defect
    step, reached = stage.step(dw, P @ dz_next + p, reach)  # the new costate is the slope of the next cost to go
    inputs = [carry, value, ca.vec(gain), pack(stage.given), stage.column, data, stage.knobs]
    forward = kernel("stage_forward", inputs, [ca.vertcat(dz_next, reached), step])
    step, reached = end.step(dz, end.costate + GAP_PENALTY * (gap + end.given.jacobian @ dz), reach)
    end_forward = kernel("end_forward", [carry, pack(end.given), end.column, data, end.knobs], [reached, step])

    kernels = [backward, forward, end_backward, end_forward, begin]
    spare = shooting.margin(span, data) / 2
    for name, knot, *measured in (("stage", stage, state_weights, spare), ("end", end, ca.SX(1), ca.SX(0))):
        kernels += [knot.open(name), knot.expand(name), knot.advance(name), knot.measure(name, *measured)]
    return kernels


def _backward(inputs: list[ca.SX], size: int, moves: ca.SX, model: ca.SX) -> ca.Function:
    """One step of the Riccati recursion: the inputs, led by the next cost to go -> this stage's, and its gain.

    With a 1 appended to each step, `moves` takes dw to the next dz, and P holds p as its last row and column. `model`
    is the Hessian's upper triangle over the gradient. Each product has a dense matrix on its left, whose columns the
    compiled code takes a vector at a time.
    """
    value, *rest = arguments = [ca.MX.sym("input", each.shape) for each in inputs]
    moves, Q = ca.Function("stage_terms", inputs[1:], [moves, ca.densify(model)], {"cse": True})(*rest)
    width, (columns, rows) = Q.size2(), np.tril_indices(size + 1)  # in the order of a packed cost to go
    places = np.zeros((size + 1, size + 1), int)
    places[rows, columns] = places[columns, rows] = range(len(rows))
    P = ca.reshape(value[places.ravel()], places.shape)  # its corner, the count of faults, meets only zeros below
    Q = ca.mac((P @ moves).T, ca.horzsplit(moves, [0, width, width + 1])[0], Q)
    of_states, of_controls = ca.horzsplit(Q, [0, size, width])

    block = ca.SX.sym("block", of_controls.shape)
    gain, count = _minimise(block[size:width, :], ca.vertcat(block[:size, :], block[width, :]).T)
    gain, count = kernel("stage_gain", [block], [gain, count])(of_controls)
    earlier = ca.mac(of_controls, ca.horzsplit(gain, [0, size, size + 1])[0], of_states)
    kept = np.where(columns < size, rows + columns * (width + 1), width + rows * (width + 1))[:-1]
    backward = ca.Function("stage_backward", arguments, [ca.vertcat(earlier.nz[kept], value[-1] + count), ca.vec(gain)])
    return backward if size >= VECTORISED_FROM else kernel("stage_backward", inputs, backward.call(inputs))


def _minimise(hessian: ca.SX, slopes: ca.SX) -> tuple[ca.SX, ca.SX]:
    """-hessian⁻¹ slopes, and how many pivots are not positive: with none, that is a minimum."""
    if not hessian.numel():
        return ca.SX(0, slopes.size2()), ca.SX(0)
    pivots, factor, _ = ca.ldl(ca.densify(ca.triu2symm(ca.triu(hessian))), False)
    unit, inverse = factor + ca.SX.eye(pivots.numel()), ca.diag(1 / pivots)  # one division a pivot, not one an entry
    return -ca.densify(ca.solve(unit, inverse @ ca.solve(unit.T, slopes))), ca.sum1(ca.logic_not(pivots > 0))

"""The planner's own shooting problem, as the peers take it: scaled, with its ends and control limits as bounds."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from nmoe_planner.codegen import kernel
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.ipopt import LEAST_DURATION
from nmoe_planner.solvers.shooting import MARGIN, Shooting

TOLERANCE = 1e-4  # of each residual, scaled. The refiner asks this of the sum of its defects, which is stricter


@dataclass
class Task:
    """One solve. Tables have a row for each knot, with z and then u; the last knot's u is not used."""

    data: np.ndarray
    guess: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    costates: np.ndarray  # of each stage's z after - z next
    duals: np.ndarray  # of each stage's rows >= 0
    bound_duals: np.ndarray  # a table: positive at an upper bound


class Statement:
    def __init__(self, formulation, knots):
        self.shooting, self.grid = shooting, grid = Shooting(formulation), Grid(formulation, knots)
        z, u, span, data = shooting.stage.sx_in()
        if shooting.end.numel_out(1) or len(formulation.end_equalities) or shooting.carried != shooting.timed:
            raise ValueError("the peers are given only problems with a whole start, and a goal as their only end")
        self.nz, self.nu, self.spans = z.numel(), u.numel(), shooting.spans(grid).full().T
        w, weights = ca.vertcat(z, u), ca.vertcat(*shooting.weights(data))
        after, cost, rows = shooting.stage(*ca.vertsplit(w / weights, [0, self.nz, w.numel()]), span, data)
        after = ca.vertcat((after * weights[: self.nz])[: shooting.states], z[shooting.states :, :])

        slopes, lower, self._kept = ca.jacobian(rows, w), ca.SX(w.numel(), 1) - ca.inf, []
        upper, offsets, pulls = -lower, ca.substitute(rows, w, 0 * w), ca.SX(w.numel(), rows.numel())
        for row in range(rows.numel()):
            slope = slopes[row, :].T
            if slope.nnz() == 1 and slope.row()[0] >= self.nz and not ca.depends_on(slope, w):
                (index,), gain = slope.row(), slope.nz[0]
                lower[index] = ca.fmax(lower[index], ca.if_else(gain > 0, -offsets[row] / gain, -ca.inf))
                upper[index] = ca.fmin(upper[index], ca.if_else(gain < 0, -offsets[row] / gain, ca.inf))
                pulls[index, row] = -gain
            else:
                self._kept.append(row)
        self.rows = len(self._kept)
        self.limited = [i for i in range(self.nu) if pulls[self.nz + i, :].nnz()]
        self.stage = kernel("stage", [w, span, data], [after, cost, rows[self._kept, :]])
        self.end_cost = kernel("end_cost", [z, data], [shooting.end(z / weights[: self.nz], data)[0]])
        self._limits = kernel("limits", [span, data], [lower, upper])
        self._scaling, self._pose = kernel("scaling", [span, data], [weights, pulls]), shooting.pose(grid)

    def task(self, guess, request, sizes, opening=None):
        """With the refiner's `opening`, it has the multipliers that the refiner itself would start from."""
        shooting, nz, n = self.shooting, self.nz, self.shooting.states
        posed, data = (each.full().ravel() for each in self._pose(guess, request, sizes, MARGIN))
        weights, pulls = (each.full() for each in self._scaling(self.spans[0], data))
        duration, states, controls = self.grid.unpack(posed)
        carried = np.full((self.grid.knots, shooting.carried), duration)
        table = np.hstack([states, carried, np.vstack([controls, controls[-1]])]) * weights.T
        lower, upper = (
            np.vstack([each.full().T, np.full(table.shape[1], none)])
            for each, none in zip(self._limits(self.spans.T, data), (-np.inf, np.inf), strict=True)
        )
        wanted = np.flatnonzero(request[shooting.formulation.request["wanted"]])
        lower[0, :n] = upper[0, :n] = table[0, :n]
        lower[-1, wanted] = upper[-1, wanted] = table[-1, wanted]
        lower[0, n:nz] = LEAST_DURATION * table[0, n:nz]
        costates, duals = np.zeros((self.grid.stages, nz)), np.zeros((self.grid.stages, pulls.shape[1]))
        bound_duals = np.zeros_like(table)
        if opening:
            columns, end = opening(posed, data)
            costates, duals = (
                columns[:, nz + self.nu :][:, :nz] / weights[:nz].T,
                columns[:, columns.shape[1] - pulls.shape[1] :],
            )
            bound_duals[:-1], bound_duals[-1, :n] = duals @ pulls.T, end[nz : nz + n]
        return Task(data, table, lower, upper, costates, duals[:, self._kept], bound_duals)

    def solution(self, table, data):
        """A peer's table as the planner's solution vector."""
        table, n = table / self._scaling(self.spans[0], data)[0].full().T, self.shooting.states
        return np.concatenate([[self.shooting.duration(table[0])], table[:, :n].ravel(), table[:-1, self.nz :].ravel()])

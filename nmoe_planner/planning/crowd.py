"""A request's obstacles, of which the solver seats as many as it has slots and the certificate checks all."""

from collections.abc import Iterator, Sequence

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.planning.attempts import Attempt
from nmoe_planner.planning.certificate import Check, read_certificate
from nmoe_planner.planning.engine import Engine

MAX_SEATS = 32  # obstacles that one solve may have to bend round


class Crowd:
    def __init__(self, engine: Engine, request: Array, obstacles: Obstacles) -> None:
        self._table, self._ends = obstacles.table, request[: engine.formulation.request["obstacles"].start]
        slots, order = engine.formulation.slots, np.arange(len(obstacles))
        if len(obstacles) > slots:  # the most in the way first
            order = np.argsort(engine.line_clearance(request, self._table.T).full().ravel(), kind="stable")
        self.seated, self.standing = order[:slots], order[slots:]

    def request(self, formulation: Formulation, numbers: Array | None = None) -> Array:
        """The request with these obstacles in its slots; by default the seated ones."""
        rows = self._table[self.seated if numbers is None else numbers].ravel()
        return np.concatenate([self._ends, rows, np.zeros(formulation.request.size - len(self._ends) - len(rows))])

    def batches(self, numbers: Array, engine: Engine) -> Iterator[tuple[Array, Array]]:
        """These obstacles, as many at a time as fit, with the request that holds them."""
        size = max(engine.formulation.slots, 1)
        for begin in range(0, max(len(numbers), 1), size):
            yield numbers[begin : begin + size], self.request(engine.formulation, numbers[begin : begin + size])

    def check(self, engine: Engine, attempt: Attempt, sizes: Array, batch: tuple[Array, Array]) -> list[Check]:
        """The clearance of one batch of obstacles from an attempt."""
        numbers, request = batch
        grid = engine.grid_of(attempt.grid.knots)
        _, checks, _ = engine.judge(grid, attempt.solution, attempt.cost, request, sizes)
        return [
            check for check in read_certificate(engine.formulation, checks, numbers).checks if check.kind == "obstacles"
        ]

    def admit(self, clearances: Sequence[Check]) -> bool:
        """Seat the standing obstacles that were hit hardest. False if there is no room."""
        hit = [index for index in np.argsort([check.margin for check in clearances]) if not clearances[index].passed]
        hit = hit[: min(max(len(self.seated), 2), MAX_SEATS - len(self.seated))]
        self.seated, self.standing = np.append(self.seated, self.standing[hit]), np.delete(self.standing, hit)
        return bool(hit)

"""A request's obstacles, of which the solver seats as many as it has slots and the certificate checks all."""

from collections.abc import Iterator

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ocp.tolerances import LIMIT_TOLERANCE
from nmoe_planner.planning.attempts import Attempt
from nmoe_planner.planning.certificate import Check, read_certificate
from nmoe_planner.planning.engine import Engine

MAX_SEATS = 32  # obstacles that one solve may have to bend round
MAX_LISTED = 100  # in a certificate, of the obstacles that are plainly clear


class Crowd:
    def __init__(self, engine: Engine, request: Array, obstacles: Obstacles) -> None:
        self._table, self._ends = obstacles.table, request[: engine.formulation.request["obstacles"].start]
        slots, order = engine.formulation.slots, np.arange(len(obstacles))
        self._from_line = np.zeros(len(obstacles))
        if len(obstacles) > slots:  # the most in the way first
            self._from_line = engine.bulk.from_line(request, self._table)
            order = np.argsort(self._from_line, kind="stable")
        self.seated, self.standing = order[:slots], order[slots:]
        self._hit: list[tuple[float, int]] = []  # margins and numbers

    @property
    def at_the_ends(self) -> Array:
        """Those that may hold the start or the goal: the seated, and those that reach the line between the two."""
        return np.append(self.seated, self.standing[self._from_line[self.standing] <= 0])

    def request(self, formulation: Formulation, numbers: Array | None = None) -> Array:
        """The request with these obstacles in its slots; by default the seated ones."""
        return self._holding(formulation, self._table[self.seated if numbers is None else numbers].ravel())

    def merged(self, formulation: Formulation) -> Array:
        """The request with one obstacle, which at first holds all the seated ones."""
        rows, dimension = self._table[self.seated], formulation.dimension
        mean = rows.mean(axis=0)
        mean[-2] = (np.linalg.norm((rows - mean)[:, :dimension], axis=1) + rows[:, -2]).max()
        return self._holding(formulation, mean)

    def _holding(self, formulation: Formulation, rows: Array) -> Array:
        return np.concatenate([self._ends, rows, np.zeros(formulation.request.size - len(self._ends) - len(rows))])

    def batches(self, numbers: Array, engine: Engine) -> Iterator[tuple[Array, Array]]:
        """These obstacles, as many at a time as fit, with the request that holds them."""
        size = max(engine.formulation.slots, 1)
        for begin in range(0, max(len(numbers), 1), size):
            yield numbers[begin : begin + size], self.request(engine.formulation, numbers[begin : begin + size])

    def bound(self, engine: Engine, attempt: Attempt) -> tuple[list[Check], Array]:
        """The nearest of the standing obstacles that one bound proves clear, and the rest's numbers, worst first."""
        assert attempt.curve is not None
        trajectory, parameters = attempt.grid.from_curve(attempt.curve), engine.formulation.request["parameters"]
        bounds, times = engine.bulk.along(trajectory, self._ends[parameters], self._table[self.standing])
        order = np.argsort(bounds, kind="stable")
        clear = bounds[order] >= 0
        checks = [
            Check(
                f"clearance of obstacle {self.standing[each]}", bounds[each], times[each], LIMIT_TOLERANCE, "obstacles"
            )
            for each in order[clear][:MAX_LISTED]
        ]
        self._hit = []
        return checks, self.standing[order[~clear]]

    def prove(self, checker: Engine, attempt: Attempt, doubtful: Array, sizes: Array) -> Iterator[list[Check]]:
        """The clearance of the obstacles that the bound left in doubt, in batches."""
        for numbers, request in self.batches(doubtful, checker):
            grid = checker.grid_of(attempt.grid.knots)
            _, checks, _ = checker.judge(grid, attempt.solution, attempt.cost, request, sizes)
            own = read_certificate(checker.formulation, checks, numbers).checks
            found = [check for check in own if check.kind == "obstacles"]
            self._hit += [(check.margin, n) for check, n in zip(found, numbers, strict=True) if not check.passed]
            yield found
            if len(self._hit) >= MAX_SEATS:
                return

    def admit(self) -> bool:
        """Seat the standing obstacles that the last check found hit hardest. False if there is no room."""
        hit = [number for _, number in sorted(self._hit)][: min(max(len(self.seated), 2), MAX_SEATS - len(self.seated))]
        self.seated, self.standing = (
            np.append(self.seated, hit).astype(int),
            self.standing[~np.isin(self.standing, hit)],
        )
        return bool(hit)

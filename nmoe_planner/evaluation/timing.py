"""How long the planner takes, and how long IPOPT takes from a straight line."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning import Planner
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.guesses import straight_guess
from nmoe_planner.solvers.ipopt import Ipopt
from nmoe_planner.solvers.newton import CONVERGED
from nmoe_planner.solvers.shooting import Shooting


def time_calls(call: Callable[..., object], requests: Sequence[Mapping[str, Any]]) -> Array:
    """Seconds for each request, asked once, with nothing else done in between."""
    seconds = []
    for request in requests:
        began = perf_counter()
        call(**request)
        seconds.append(perf_counter() - began)
    return np.array(seconds)


class ColdIpopt:
    """IPOPT on a planner's own transcription, grid and scales. Setting it up and making its guess are not timed."""

    def __init__(self, planner: Planner) -> None:
        formulation = planner.formulation
        self._grid = Grid(formulation, planner.model.knots if planner.model else formulation.knots)
        self._solver = Ipopt(Shooting(formulation), self._grid, interruptible=False)
        self._reader, self._scales = RequestReader(formulation), planner.scales
        self._sizes = size_vector(formulation, planner.scales)

    def takes(self, request: Mapping[str, Any]) -> bool:
        """Whether the transcription has a slot for each of the request's obstacles."""
        return len(request.get("obstacles") or ()) <= self._grid.formulation.slots

    def solve(self, request: Mapping[str, Any]) -> tuple[float, float]:
        """The seconds taken, and the cost: infinite unless IPOPT converged."""
        vector = self._reader.read(**request)
        guess = straight_guess(self._grid, vector, self._scales)
        began = perf_counter()
        _, (status, _, cost, _) = self._solver.solve(guess, vector, self._sizes)
        return perf_counter() - began, float(cost) if status == CONVERGED else inf

"""Between a problem's quantities and a network's, which are all of size about 1. For arrays and symbols alike."""

from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.solvers.grid import Grid

SAME = 1e-9  # relative: an entry that varies by less than this over a dataset is a constant


@dataclass(frozen=True, eq=False)
class Domain:
    """The canonical requests that a model has seen: their box, and how far from the line an obstacle has been."""

    low: Array
    high: Array
    reach: float

    @property
    def varying(self) -> list[int]:
        """The entries of a request that are the network's inputs; at least one."""
        size = max(np.abs(self.low).max(), np.abs(self.high).max())
        return np.flatnonzero(self.high - self.low > SAME * min(size, 1e3)).tolist() or [0]

    def feature_map(self) -> tuple[Array, Array]:
        """The varying entries, less the first array and times the second, lie in [-1, 1]."""
        low, high = self.low[self.varying], self.high[self.varying]
        return (low + high) / 2, 2 / np.where(high > low, high - low, 1)

    def features(self, requests: Array) -> Array:
        middle, gain = self.feature_map()
        return (requests[:, self.varying] - middle) * gain


def output_map(grid: Grid, scales: Scales) -> tuple[Array, Array]:
    """A solution, with the logarithm of its duration first, is the first array plus the second times the output."""
    n = len(grid.formulation.states)

    def spread_out(duration: float, values: Array) -> Array:
        return np.concatenate([[duration], np.tile(values[:n], grid.knots), np.tile(values[n:], grid.stages)])

    # An error in the duration spoils every stage at once, so it weighs as much as a whole state.
    return spread_out(np.log(scales.duration), scales.center), spread_out(grid.knots**-0.5, scales.spread)


def encode(solutions: Array, grid: Grid, scales: Scales) -> Array:
    """Turn rows of solutions into a network's outputs, in place, since a dataset may fill much of the memory."""
    offset, gain = output_map(grid, scales)
    solutions[:, 0] = np.log(solutions[:, 0])
    solutions -= offset
    solutions /= gain
    return solutions


def decode(outputs: Any, offset: Any, gain: Any) -> Any:
    """Solutions from a network's outputs, one a column, in CasADi's types."""
    values = offset + gain * outputs
    return ca.vertcat(ca.exp(values[:1, :]), values[1:, :])

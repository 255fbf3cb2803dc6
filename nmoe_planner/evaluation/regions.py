"""Where in the range of each input the misses lie."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from nmoe_planner.arrays import Array

WINDOW = 0.25  # the share of the cases that a region spans
PLACES = 12  # about how many independent windows an input has, since they overlap
FALSE_ALARM = 0.05  # the chance of naming any region when the misses are spread evenly
MAX_REGIONS = 3


class Region(NamedTuple):
    """A range of one input. If `low` is above `high`, it is both ends of that input's range."""

    column: str
    low: float
    high: float
    misses: int
    share_of_cases: float
    chance: float  # of its holding so many, were misses spread evenly

    def __str__(self) -> str:
        low, high = f"{self.low:.3g}", f"{self.high:.3g}"
        span = f"from {low} to {high}" if self.low <= self.high else f"up to {high} or from {low}"
        return f"{self.misses} have {self.column} {span}, as {self.share_of_cases:.0%} of the cases do"


def crowded_regions(inputs: Sequence[Mapping[str, float]], missed: Array) -> list[Region]:
    """The ranges that hold more misses than chance explains, the most striking first, one an input."""
    regions = []
    for column in dict.fromkeys(name for row in inputs for name in row):
        values = np.array([row.get(column, np.nan) for row in inputs])
        given = ~np.isnan(values)
        if missed[given].any() and np.ptp(values[given]):
            regions.append(_fullest_window(column, values[given], missed[given]))
    striking = [region for region in regions if region.chance * PLACES * len(regions) < FALSE_ALARM]
    return sorted(striking, key=lambda region: region.chance)[:MAX_REGIONS]


def _fullest_window(column: str, values: Array, missed: Array) -> Region:
    order, width = np.argsort(values), max(1, round(WINDOW * len(values)))
    # Twice over, so that a window may join the two ends: symmetric problems fail at both.
    ranked, flags = np.tile(values[order], 2), np.tile(missed[order], 2)
    running = np.append(0, np.cumsum(flags))
    first = int(np.argmax(running[width : width + len(values)] - running[: len(values)]))
    held = ranked[first : first + width][flags[first : first + width]]
    low, high = float(held[0]), float(held[-1])
    inside = (values >= low) & (values <= high) if low <= high else (values >= low) | (values <= high)
    count, share = int(missed[inside].sum()), float(inside.mean())
    return Region(column, low, high, count, share, float(bdtrc(count - 1, int(missed.sum()), max(share, WINDOW))))

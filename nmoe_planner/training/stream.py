"""Training samples in windows, so that only a window at a time need fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np

from nmoe_planner.arrays import Array

Prepared = TypeVar("Prepared")


class Window(NamedTuple):
    """A random share of the samples, with at least one of every cluster."""

    features: Array
    outputs: Array
    labels: Array


class Stream(NamedTuple):
    """Means, ranges and axes are measured on the first window, which stays in memory. The later are read in turn."""

    first: Window
    later: Sequence[Callable[[], Window]] = ()

    def each_step(self, steps: int, prepare: Callable[[Window], Prepared]) -> Iterator[Prepared]:
        """For each step of a fit, the window to draw its batch from. The windows share the steps equally."""
        readers = [lambda: self.first, *self.later][:steps]
        for read, share in zip(readers, np.array_split(np.arange(steps), len(readers)), strict=True):
            yield from repeat(prepare(read()), len(share))

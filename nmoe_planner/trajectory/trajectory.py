"""States and controls over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.trajectory.bernstein import basis


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A composite Bernstein polynomial of states and one of controls, on the same breakpoints.

    Controls may jump at a breakpoint, and take the later segment's value there. Before time zero and after
    the end, both hold their end values.
    """

    breaks: Array  # (segments + 1,) seconds, from 0, never decreasing
    state_points: Array  # (segments, degree + 1, states)
    control_points: Array  # (segments, degree + 1, controls), in a degree of their own

    def __post_init__(self) -> None:
        for name in ("breaks", "state_points", "control_points"):
            array = finite_array(name, getattr(self, name))
            array.flags.writeable = False  # a certified trajectory stays the one that was certified
            object.__setattr__(self, name, array)
        breaks = self.breaks
        if breaks.ndim != 1 or len(breaks) < 2 or breaks[0] != 0 or (breaks[1:] < breaks[:-1]).any():
            raise ValueError("breaks must be two or more times that start at 0 and never decrease")
        for name, points in (("state_points", self.state_points), ("control_points", self.control_points)):
            if points.ndim != 3 or len(points) != len(breaks) - 1 or not points.shape[1]:
                raise ValueError(f"{name} has shape {points.shape}, but needs ({len(breaks) - 1}, degree + 1, size)")

    @property
    def duration(self) -> float:
        return float(self.breaks[-1])

    def state(self, time: ArrayLike) -> Array:
        """The state at a time, or one row for each of an array of times."""
        return self._evaluate(self.state_points, time)

    def control(self, time: ArrayLike) -> Array:
        """The control at a time, or one row for each of an array of times."""
        return self._evaluate(self.control_points, time)

    def _evaluate(self, points: Array, time: ArrayLike) -> Array:
        times = np.minimum(np.maximum(finite_array("time", time), 0), self.duration)
        segment = self.breaks[1:-1].searchsorted(times, side="right")
        begin = self.breaks[segment]
        length = self.breaks[segment + 1] - begin
        weights = basis(points.shape[1] - 1, np.asarray((times - begin) / (length + (length == 0))))
        return (weights[..., None, :] @ points[segment])[..., 0, :]

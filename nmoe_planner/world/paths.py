"""A path through points, measured along its length."""

import numpy as np

from nmoe_planner.arrays import Array


class Path:
    def __init__(self, points: Array) -> None:
        """`points` has two or more rows."""
        self.points, self._steps = points, points[1:] - points[:-1]
        self._lengths = np.sqrt((self._steps**2).sum(axis=1))
        self.marks = np.concatenate([[0], self._lengths.cumsum()])  # metres along it, of each point
        self.length = float(self.marks[-1])

    def at(self, marks: Array) -> Array:
        """The points this far along, one a row. Marks past an end give that end."""
        return np.array([np.interp(marks, self.marks, axis) for axis in self.points.T]).T

    def between(self, begin: float, end: float, spacing: float) -> tuple[Array, Array]:
        """Evenly spaced marks from one to another, no further apart than `spacing`, and their points."""
        marks = np.linspace(begin, end, int((end - begin) / spacing) + 2)
        return marks, self.at(marks)

    def locate(self, point: Array, begin: float, end: float) -> tuple[float, float]:
        """The mark between two that is nearest to a point, and its distance."""
        along = ((point - self.points[:-1]) * self._steps).sum(axis=1) / (self._lengths + 1e-300)
        marks = np.minimum(np.maximum(self.marks[:-1] + np.minimum(np.maximum(along, 0), self._lengths), begin), end)
        squares = ((self.at(marks) - point) ** 2).sum(axis=1)
        best = squares.argmin()
        return float(marks[best]), float(squares[best] ** 0.5)

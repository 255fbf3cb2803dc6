"""Running a recurrence of any length without returning to Python at each step."""

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding


class Scan:
    """Applies `step(carried, *items) -> (carried, *results)` down the rows of arrays, `chunk` rows a call."""

    def __init__(self, step: ca.Function, chunk: int) -> None:
        self._binding, self._chunk = Binding(step.mapaccum(chunk)), chunk
        self._items = [array.reshape(chunk, len(array) // chunk) for array in self._binding.inputs[1:]]
        self._results = [array.reshape(chunk, len(array) // chunk) for array in self._binding.outputs]

    def __call__(self, carried: Array, constant: Array, *items: Array) -> list[Array]:
        """Each output after each row. `constant` is the step's second argument throughout."""
        count, chunk = len(items[0]), self._chunk
        results = [np.empty((count, result.shape[1])) for result in self._results]
        self._binding.inputs[0][:] = carried
        self._items[0][:] = constant
        for begin in range(0, count, chunk):
            rows = min(chunk, count - begin)  # past these the last chunk holds leftovers, whose results are dropped
            for buffer, item in zip(self._items[1:], items, strict=True):
                buffer[:rows] = item[begin : begin + rows]
            self._binding.run()
            for result, buffer in zip(results, self._results, strict=True):
                result[begin : begin + rows] = buffer[:rows]
            self._binding.inputs[0][:] = self._results[0][-1]
        return results

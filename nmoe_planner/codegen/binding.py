"""Calling a CasADi function on arrays that are bound once, so that a call converts and allocates nothing."""

from collections.abc import Callable

import casadi as ca
import numpy as np


class Binding:
    """Fill `inputs` in place, call `run`, and read `outputs`. All are flat. Not thread-safe."""

    def __init__(self, function: ca.Function) -> None:
        self.inputs = [np.zeros(function.nnz_in(index)) for index in range(function.n_in())]
        self.outputs = [np.zeros(function.nnz_out(index)) for index in range(function.n_out())]
        self._function = function
        self._buffer, run = function.buffer()
        self.run: Callable[[], None] = run
        for index, array in enumerate(self.inputs):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self.outputs):
            self._buffer.set_res(index, array.data)

    def __call__(self, *arguments: object) -> list[np.ndarray]:
        """Copies of the outputs for these flat arguments. Inputs past the last one given keep their values."""
        for array, argument in zip(self.inputs, arguments, strict=False):
            array[:] = argument
        self.run()
        return [array.copy() for array in self.outputs]

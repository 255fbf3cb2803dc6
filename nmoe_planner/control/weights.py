"""The tracker's weights: unit-free defaults, and reading a caller's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp.variables import Variable

TOLERATED_ERROR = 0.05  # of a state's scale: by default it costs as much as a whole scale of control
ROUNDING = 1e-9  # of a matrix with a unit diagonal: asymmetry and eigenvalues below this count as none


def read_weights(label: str, given: Any, variables: Sequence[Variable], default: Array, definite: bool) -> Array:
    """A symmetric matrix from a vector, a matrix or a mapping by name. What is omitted takes the `default` diagonal."""
    if given is None or isinstance(given, Mapping):
        given = _by_name(label, given or {}, variables, default)
    weights, size = finite_array(label, given), len(variables)
    if weights.shape == (size,):
        weights = np.diag(weights)
    if weights.shape != (size, size):
        names = ", ".join(variable.name for variable in variables)
        raise ValueError(f"{label} has shape {weights.shape}, but needs ({size},) or ({size}, {size}), for: {names}")
    diagonal = weights.diagonal()
    if diagonal.min() < 0 or (definite and diagonal.min() == 0):
        name, bound = variables[int(diagonal.argmin())].name, "positive" if definite else "zero or more"
        raise ValueError(f"{label} of {name} is {diagonal.min():g}, but must be {bound}")
    sizes = np.sqrt(np.where(diagonal > 0, diagonal, default))
    balanced = weights / np.outer(sizes, sizes)
    if np.abs(balanced - balanced.T).max() > ROUNDING:
        raise ValueError(f"{label} must be a symmetric matrix")
    if np.linalg.eigvalsh(balanced)[0] < (ROUNDING if definite else -ROUNDING):
        raise ValueError(f"{label} must be positive {'definite' if definite else 'semidefinite'}")
    weights = (weights + weights.T) / 2
    weights.flags.writeable = False
    return weights


def _by_name(label: str, given: Mapping[str, Any], variables: Sequence[Variable], default: Array) -> Array:
    diagonal = default.copy()
    for name, value in given.items():
        indices = [index for index, each in enumerate(variables) if name in (each.name, each.group)]
        if not indices:
            known = ", ".join(dict.fromkeys(each.group for each in variables))
            raise ValueError(f"{name!r} is unknown in {label}, which takes: {known}")
        values = finite_array(f"{name} in {label}", value).ravel()
        if len(values) not in (1, len(indices)):
            raise ValueError(f"{name} in {label} has {len(values)} values, but needs {len(indices)}")
        diagonal[indices] = values
    return diagonal

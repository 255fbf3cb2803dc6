"""Turning what a caller passes into arrays and numbers, with errors that name the argument."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def finite_array(name: str, values: Any) -> Array:
    """A copy of `values` as floats, none of them NaN or infinite."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be numbers in a regular shape, not {values!r:.80}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity, but must be finite: {values!r:.80}")
    return array


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return int(value)

"""Arrays that may be larger than memory."""

import os
import tempfile
from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from nmoe_planner.arrays import Array

IN_MEMORY_BYTES = 4_000_000
CHUNK_ROWS = 4096


def mapped_zeros(shape: tuple[int, ...], dtype: DTypeLike, folder: Path | None) -> Array:
    """Unless small, they lie in a nameless file, of which the system keeps in memory only what there is room for.

    The file is in `folder` if that can take it, since the temporary folder may itself be memory.
    """
    size = prod(shape) * np.dtype(dtype).itemsize
    if size <= IN_MEMORY_BYTES:
        return np.zeros(shape, dtype)
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            # Without the space in hand, a full disk would kill the process at some later assignment.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
    except OSError as error:
        if folder:
            return mapped_zeros(shape, dtype, None)
        cause = f"{error.strerror}; the dataset needs {size / 1e6:,.0f} MB more there, or set TMPDIR"
        raise OSError(error.errno, cause, tempfile.gettempdir()) from None


def chunks(numbers: Array) -> Iterator[Array]:
    """Row numbers, few enough at a time that those rows of any array fit in memory."""
    return (numbers[first : first + CHUNK_ROWS] for first in range(0, len(numbers), CHUNK_ROWS))

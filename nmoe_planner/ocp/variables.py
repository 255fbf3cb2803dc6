"""The scalar states, controls and parameters of a problem, and reading their declared values."""

from dataclasses import dataclass
from math import inf
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import finite_array

Range = tuple[float, float]


@dataclass(frozen=True)
class Variable:
    """One scalar. A fixed value is a range with equal ends."""

    name: str  # "speed", or "position[1]" for an entry of a vector
    start: Range | None = None  # for a parameter, the range to learn
    goal: Range | None = None
    wraps: bool = False
    scale: float | None = None
    default: float | None = None
    reserve: float = 0.0

    @property
    def group(self) -> str:
        """The name under which it was declared."""
        return self.name.partition("[")[0]


def entry_names(name: str, size: int) -> list[str]:
    return [name] if size == 1 else [f"{name}[{index}]" for index in range(size)]


def read_ranges(label: str, declared: Any, size: int) -> list[Range | None]:
    """One range for each entry: a number is fixed, a pair is a range, and a vector's list has one item an entry."""
    if size == 1 or not isinstance(declared, list | tuple | np.ndarray):
        return [_read_range(label, declared)] * size
    if isinstance(declared, tuple) and len(declared) == 2 and all(np.ndim(end) == 0 for end in declared):
        if size == 2 and declared[0] != declared[1]:
            raise ValueError(f"{label} is ambiguous: write {list(declared)} for values, or [{declared}] * 2 for ranges")
        return [_read_range(label, declared)] * size
    if len(declared) != size:
        raise ValueError(f"{label} has {len(declared)} entries, but needs {size}")
    return [_read_range(label, entry) for entry in declared]


def _read_range(label: str, declared: Any) -> Range | None:
    if declared is None:
        return None
    values = finite_array(label, declared)
    if values.shape not in ((), (2,)):
        raise ValueError(f"{label} must be a number or a (low, high) pair, not {declared!r}")
    low, high = np.broadcast_to(values, 2).tolist()
    if low > high:
        raise ValueError(f"{label} is the empty range ({low:g}, {high:g}): write the lower end first")
    return low, high


def read_limits(label: str, declared: Any, size: int) -> tuple[ca.SX, ca.SX]:
    """Columns of lower and upper limits. Each side is None, a number, an expression, or a list of those."""
    if declared is None:
        declared = (None, None)
    if not isinstance(declared, tuple | list) or len(declared) != 2:
        raise ValueError(f"{label} must be a (lower, upper) pair, not {declared!r}")
    lower, upper = _read_side(label, declared[0], size, -inf), _read_side(label, declared[1], size, inf)
    for width in ca.vertsplit(upper - lower):
        if width.is_constant() and not float(width) > 0:
            raise ValueError(f"{label} leave no room: the lower, {lower}, must be below the upper, {upper}")
    return lower, upper


def _read_side(label: str, declared: Any, size: int, absent: float) -> ca.SX:
    entries = declared if isinstance(declared, list | tuple) else [declared]
    side = column(label, [absent if entry is None else entry for entry in entries])
    if side.numel() not in (1, size):
        raise ValueError(f"{label} have {side.numel()} entries on a side, but need 1 or {size}")
    return ca.repmat(side, size // side.numel(), 1)


def column(label: str, expression: Any) -> ca.SX:
    """A number, an expression or a list of them, as one dense column."""
    parts = expression if isinstance(expression, list | tuple) else [expression]
    try:
        return ca.densify(ca.vertcat(ca.SX(0, 1), *(ca.vec(ca.SX(part)) for part in parts)))
    except (NotImplementedError, TypeError):
        raise ValueError(f"{label} must be numbers or expressions of this problem's symbols: {expression!r}") from None

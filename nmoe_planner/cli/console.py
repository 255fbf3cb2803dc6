"""Printing. Nothing here reads markup, so that a user's names stay text."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from rich.console import Console
from rich.text import Text


def note(message: str) -> None:
    """On the standard error, which leaves the standard output to the result."""
    print(message, file=sys.stderr)


def working(message: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(Text(message))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are shown to five digits. No cell is cut short, even on a narrow terminal."""
    # rich's table takes ten times as long over a row as the planner takes over its request.
    cells = [headings, *([f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    header, *lines = ("   ".join(map(str.ljust, row, widths)) for row in cells)
    print("\n".join(line.rstrip() for line in (header, "-" * len(header), *lines)), end="\n\n")

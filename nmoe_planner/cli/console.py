"""Printing. Nothing here reads markup, so that a user's names stay text."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def note(message: str) -> None:
    """On the standard error, which leaves the standard output to the result."""
    print(message, file=sys.stderr)


def working(message: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(Text(message))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are shown to five digits. No cell is cut short, even on a narrow terminal."""
    table = Table(
        *(Column(Text(heading)) for heading in headings), box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False
    )
    for row in rows:
        table.add_row(*(Text(f"{cell:.5g}" if isinstance(cell, float) else str(cell)) for cell in row))
    Console(width=10_000).print(table, "")

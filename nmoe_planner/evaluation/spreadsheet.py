"""Tables of numbers in CSV files, as programs, spreadsheets and people write them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from nmoe_planner.spelling import meant

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_TITLE_ROWS = 50
MAX_CELLS = 2000  # in a row
LISTED = 32  # names in a message
DELIMITERS = ",;\t|"
NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Line = tuple[int, list[str]]  # its number in the file, and its cells


class Row(NamedTuple):
    line: int
    values: dict[str, float]  # by column, without the empty cells


def read_table(path: str | Path, known: Sequence[str]) -> tuple[list[str], list[Row]]:
    """The columns that a file has, all of them among `known`, and its rows."""
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is over the limit of {MAX_BYTES // 10**6} MB: split it")
        return _parse(content.decode(json.detect_encoding(content), errors="replace"), _Names(known))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """CSV in which None is an empty cell, and no text can run as a spreadsheet's formula."""

    def inert(cell: str) -> str:
        return f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_STARTS) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows)
    )
    return text.getvalue().encode()


def unclaimed(column: str, declared: Collection[str]) -> str:
    """One of our columns' names, with a final underscore where the problem has declared that name itself."""
    return unclaimed(f"{column}_", declared) if column in declared else column


class _Names:
    """Column names, whatever their letter case and spacing, unless that would confuse two of them."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known, self._exact = known, set(known)
        self._plain: dict[str, str | None] = {}
        for name in known:
            self._plain[_plain(name)] = None if _plain(name) in self._plain else name

    def find(self, cell: str) -> str | None:
        return cell if cell in self._exact else self._plain.get(_plain(cell))

    def closest(self, cell: str) -> list[str]:
        close = meant(_plain(cell), self._plain)
        return [name for name in self.known if _plain(name) == close]

    def advice(self, cell: str) -> str:
        if close := self.closest(cell):
            return f"did you mean {' or '.join(close)}?"
        return f"the columns are {', '.join(self.known[:LISTED])}{' and so on' * (len(self.known) > LISTED)}."


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold()).lstrip("'")


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    """The rows that hold anything."""
    reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(row[MAX_CELLS:]):
                raise ValueError(f"line {line} is over the limit of {MAX_CELLS:,} cells")
            if any(cells := [cell.strip() for cell in row[:MAX_CELLS]]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not CSV ({error}): is a quotation mark left open?") from None


def _find_header(text: str, names: _Names) -> tuple[str, Line]:
    """The delimiter and the early row that give the most known names."""
    if "\0" in text:
        raise ValueError("this is not a text file: save it as CSV")
    early = [(each, line) for each in DELIMITERS for line in islice(_lines(text, each), MAX_TITLE_ROWS + 1)]
    if not early:
        raise ValueError("the file is empty")
    counts = [sum(names.find(cell) is not None for cell in cells) for _, (_, cells) in early]
    if not any(counts):
        line, (first, *_) = early[0][1]
        raise ValueError(f"line {line} begins {first!r:.40}, and no row names a column; {names.advice(first)}")
    return early[counts.index(max(counts))]


class _Header:
    """Which cell of a row is which column. An unknown column is passed over only while it holds no number."""

    def __init__(self, header: Line, names: _Names, delimiter: str) -> None:
        (self.line, self.cells), self._names, self._delimiter = header, names, delimiter
        self.columns: dict[int, str] = {}
        for position, cell in enumerate(self.cells):
            if name := names.find(cell):
                if name in self.columns.values():
                    raise ValueError(f"line {self.line} has the column {name} twice")
                self.columns[position] = name
            elif not cell.startswith("#") and names.closest(cell):
                raise self._unknown(cell)

    def named(self, line: int, cells: list[str]) -> dict[str, str]:
        if len(cells) <= max(self.columns):
            lacking = next(name for position, name in self.columns.items() if position >= len(cells))
            raise ValueError(
                f"line {line} ends before the column {lacking}: it needs a cell there, if only an empty one"
            )
        for position, cell in enumerate(cells):
            if position not in self.columns and NUMBER.fullmatch(cell):
                self._check_stray(line, position, cell)
        return {name: cells[position] for position, name in self.columns.items() if cells[position]}

    def _check_stray(self, line: int, position: int, cell: str) -> None:
        heading = self.cells[position] if position < len(self.cells) else ""
        if heading and not heading.startswith("#"):
            raise self._unknown(heading)
        if position and not heading:  # pandas and R number the rows in a nameless first column
            hint = "; decimal commas need semicolons between the cells" * (self._delimiter == ",")
            raise ValueError(f"line {line} has {cell!r:.40} in cell {position + 1}, under no column{hint}")

    def _unknown(self, heading: str) -> ValueError:
        advice = f"{self._names.advice(heading)} To pass over a column, begin its name with #"
        return ValueError(f"line {self.line} has the unknown column {heading!r:.40}; {advice}")


def _parse(text: str, names: _Names) -> tuple[list[str], list[Row]]:
    delimiter, first = _find_header(text, names)
    header, marks = _Header(first, names, delimiter), _DecimalMarks()
    rows: list[Row] = []
    for line, cells in _lines(text, delimiter):
        # A comment needs its space, since a spreadsheet's errors also begin with #.
        if line <= header.line or cells == header.cells or f"{cells[0]} ".startswith("# "):
            continue
        if len(rows) == MAX_ROWS:
            raise ValueError(f"line {line} is over the limit of {MAX_ROWS:,} rows: split the file")
        named = header.named(line, cells)
        rows.append(Row(line, {name: marks.read(cell, line, name) for name, cell in named.items()}))
    if not rows:
        raise ValueError(f"there are no rows below the header on line {header.line}")
    marks.check(usual="," if delimiter == ";" else ".")
    return list(header.columns.values()), rows


class _DecimalMarks:
    """Reads numbers with either mark, and then checks that none of those can have separated thousands."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._proven = False

    def read(self, cell: str, line: int, column: str) -> float:
        place, cell = f"line {line} has {cell!r:.40} for {column}", cell.replace("−", "-")
        if not NUMBER.fullmatch(cell) or not isfinite(value := float(cell.replace(",", "."))):
            raise ValueError(f"{place}, which is not a finite number; write no units or thousands separators")
        for mark in ".,":
            if mark in cell:
                self._first.setdefault(mark, place)
                self._proven = self._proven or not MAYBE_THOUSANDS.fullmatch(cell)
        return value

    def check(self, usual: str) -> None:
        places = list(self._first.values())
        if len(places) == 2:
            raise ValueError(f"{places[1]}, but {places[0]}: use one decimal mark, and no thousands separators")
        if places and usual not in self._first and not self._proven:
            raise ValueError(f"{places[0]}, which may be thousands: drop the mark, or for decimals add a final 0")

"""Tables of numbers in CSV files, as programs, spreadsheets and people write them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_TITLE_ROWS = 50
DELIMITERS = ",;\t|"
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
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

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in (header, *rows))
    return text.getvalue().encode()


class _Names:
    """Column names, whatever their letter case and spacing, unless that would confuse two of them."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known, self._exact = known, set(known)
        self._plain: dict[str, str | None] = {}
        for name in known:
            self._plain[_plain(name)] = None if _plain(name) in self._plain else name

    def find(self, cell: str) -> str | None:
        return cell if cell in self._exact else self._plain.get(_plain(cell))

    def advice(self, cell: str) -> str:
        if close := get_close_matches(_plain(cell), self._plain, n=1):
            return f"did you mean {' or '.join(name for name in self.known if _plain(name) == close[0])}?"
        return f"the columns are {', '.join(self.known[:40])}{', ...' * (len(self.known) > 40)}."


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold()).lstrip("'")


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    """The rows that hold anything."""
    reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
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


def _columns(header: Line, names: _Names) -> dict[int, str | None]:
    """By position; None for one to pass over."""
    line, cells = header
    columns: dict[int, str | None] = {}
    for position, cell in enumerate(cells):
        if name := names.find(cell):
            if name in columns.values():
                raise ValueError(f"line {line} has the column {name} twice")
            columns[position] = name
        elif cell.startswith("#") or not (cell or position):  # pandas and R number the rows in a nameless first one
            columns[position] = None
        elif cell:
            advice = f"{names.advice(cell)} To pass over a column, begin its name with #"
            raise ValueError(f"line {line} has the unknown column {cell!r:.40}; {advice}")
    return columns


def _parse(text: str, names: _Names) -> tuple[list[str], list[Row]]:
    delimiter, header = _find_header(text, names)
    columns, rows, marks = _columns(header, names), [], _DecimalMarks()
    for line, cells in _lines(text, delimiter):
        if line <= header[0] or cells == header[1] or (cells[0].startswith("#") and columns.get(0)):
            continue
        if len(rows) == MAX_ROWS:
            raise ValueError(f"line {line} is over the limit of {MAX_ROWS:,} rows: split the file")
        values = {}
        for position, cell in enumerate(cells):
            if cell and position not in columns:
                hint = "; decimal commas need semicolons between the cells" * (delimiter == ",")
                raise ValueError(f"line {line} has {cell!r:.40} in cell {position + 1}, under no column{hint}")
            if cell and (name := columns[position]):
                values[name] = marks.read(cell, f"line {line} has {cell!r:.40} for {name}")
        rows.append(Row(line, values))
    if not rows:
        raise ValueError(f"there are no rows below the header on line {header[0]}")
    marks.check(usual="," if delimiter == ";" else ".")
    return [name for name in columns.values() if name], rows


class _DecimalMarks:
    """Reads numbers with either mark, and then checks that none of those can have separated thousands."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._proven = False

    def read(self, cell: str, place: str) -> float:
        cell = cell.replace("−", "-")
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

"""Delimited text as spreadsheets save it, for lists of clips and for tables of annotations."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from actionrec.datasets.media import has_video_suffix
from actionrec.errors import ActionrecError
from actionrec.text import unguarded

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",;\t|"
# Each column's possible headings, the likeliest first
type Vocabulary = Mapping[str, Sequence[str]]

_MOST_LINES_ABOVE_HEADER = 1000
_MOST_TITLE_LINES = 20  # above a table that has no header
_MOST_HEADER_CHARACTERS = 10_000
_SURE_COLUMNS = 3  # a line with this many known headings is the header, whatever follows
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m:ss", "mm:ss", "h:mm:ss", "hh:mm:ss"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
}


class ContentError(Exception):
    """Something in a file is wrong or ambiguous. `located` adds where that is."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def located(path: Path) -> Iterator[None]:
    """Turn a `ContentError` into the user's error, with the file's name and the line."""
    try:
        yield
    except ContentError as error:
        where = f"{path}, line {error.line}" if error.line else path
        raise ActionrecError(f"{where}: {error}") from None


@dataclass(frozen=True)
class Row:
    """One line of a table, whose cells are found by the meaning of their columns."""

    line: int  # from 1
    cells: list[str]  # as many as the table has headings
    named: dict[str, str]  # the cells of the known columns

    def __getitem__(self, column: str) -> str:
        return self.named.get(column, "")

    def unguarded(self) -> Row:
        """Return the row without the apostrophes that kept its cells from being formulas."""
        return replace(self, named={name: unguarded(cell) for name, cell in self.named.items()})


@dataclass(frozen=True)
class Table:
    """A table's text, with the meaning of each column that was recognised."""

    lines: list[str]  # of the whole file
    skipped: int  # the number of lines above the first row, with the header
    delimiter: str
    headings: list[str]  # as typed
    columns: dict[str, int]  # the position of each known column

    def unit(self, column: str) -> float:
        """Return the seconds in one unit of a column of times, which its heading may give."""
        return parse_heading(self.headings[self.columns[column]])[1]

    def rows(self) -> Iterator[Row]:
        """Yield the rows that have something in a known column, except repeats of the header."""
        names = [parse_heading(heading) for heading in self.headings]
        for column, position in self.columns.items():
            if names.count(names[position]) > 1:
                raise ContentError(f"there are two '{column}' columns", self.skipped)
        header = [heading.lower() for heading in self.headings]
        for line, cells in split_lines(self.lines, self.delimiter, self.skipped):
            if any(cells[len(header) :]):
                problem = f"more cells than columns; quote a cell that has '{self.delimiter}'"
                raise ContentError(problem, line)
            cells = (cells + [""] * len(header))[: len(header)]
            named = {column: cells[position] for column, position in self.columns.items()}
            if any("\n" in cell for cell in named.values()) or self._swallows_rows(cells):
                raise ContentError("a quotation mark is not closed on this line", line)
            if any(named.values()) and [cell.lower() for cell in cells] != header:
                yield Row(line, cells, named)

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a note of several lines holds what looks like later rows."""
        delimiter = re.escape(self.delimiter)
        # A row has a cell that ends in a file's suffix, or a delimiter between two digits.
        row_like = rf"\n[^\n]*(?:\.\w{{2,4}}(?:{delimiter}|$)|\d{delimiter}\d)"
        return any(re.search(row_like, cell, re.MULTILINE) for cell in cells if "\n" in cell)


def find_table(text: str, vocabulary: Vocabulary, *, needs: Sequence[str]) -> Table | None:
    """Find a table by its header, below any title: the line with the most known headings.

    The header must have at least one of the columns in `needs`. Without one, return None.
    """
    lines = text.split("\n")
    words = {heading.split()[0] for column in needs for heading in vocabulary[column]}
    best = None
    for number, line in enumerate(lines[:_MOST_LINES_ABOVE_HEADER], 1):
        line = line[:_MOST_HEADER_CHARACTERS]
        if not any(word in line.lower() for word in words):
            continue
        for delimiter in DELIMITERS:
            _, cells = next(split_lines([line], delimiter), (0, []))
            columns = _known_columns(cells, vocabulary)
            if columns.keys().isdisjoint(needs) or any(map(has_video_suffix, cells)):
                continue
            if best is None or len(columns) > len(best.columns):
                best = Table(lines, number, delimiter, cells, columns)
        if best and len(best.columns) >= _SURE_COLUMNS:
            break
    return best


def split_lines(
    lines: list[str], delimiter: str, skipped: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the trimmed cells of each row that is not blank."""
    body = io.StringIO("\n".join(lines[skipped:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield line, trimmed
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ContentError(f"not valid CSV ({error})", line) from None


def first_row(lines: list[str], delimiter: str, least: int) -> tuple[int, list[str]]:
    """Find the first row that fills `least` cells, in a table with perhaps a title and no header.

    Return the number of lines above it and its cells, of which there are none if it is not found.
    """
    for number, line in enumerate(lines[:_MOST_TITLE_LINES]):
        _, cells = next(split_lines([line[:_MOST_HEADER_CHARACTERS]], delimiter), (0, []))
        if sum(map(bool, cells)) >= least:
            return number, cells
    return 0, []


@lru_cache(maxsize=1024)
def parse_heading(cell: str) -> tuple[str, float]:
    """Return a heading's words in lower case, and its unit in seconds.

    `Start time (ms)`, `start_time_ms` and `startTimeMs` all give ("start time", 0.001).
    """
    words = re.findall(r"[^\W_][\w:]*", re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    if len(words) > 1 and words[-1] in _UNITS:
        return " ".join(words[:-1]).removesuffix(" in"), _UNITS[words[-1]]
    return " ".join(words), 1.0


def _known_columns(cells: list[str], vocabulary: Vocabulary) -> dict[str, int]:
    names = [parse_heading(cell)[0] for cell in cells]
    columns = {}
    for column, headings in vocabulary.items():
        if present := [heading for heading in headings if heading in names]:
            columns[column] = names.index(present[0])
    return columns

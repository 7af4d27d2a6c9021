"""Clips from a CSV list, as spreadsheets save it."""

import csv
import io
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from actionrec.datasets.clips import ROLE_WORDS, TEST, TRAIN, Clip, tidy
from actionrec.errors import ActionrecError
from actionrec.text import read_text

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_COLUMNS = ("path", "label", "subject", "split", "start", "end")
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d\d?)?"
_GROUPED = re.compile(r"\d{1,3}([,.\s])\d{3}(?!\1)[.,]\d+")  # 1,250.5, where 1,250 alone is 1.25
_TIME = re.compile(rf"(?:(?:(\d+):)?(\d+):(?=[0-5]?\d(?!\d)))?({_NUMBER}) ?s?", re.ASCII)


def read_list(path: Path) -> list[Clip]:
    folder = Path(os.path.abspath(path)).parent
    clips, line = {}, 0
    try:
        for line, row in _rows(read_text(path)):
            clips[line] = _clip(row, folder)
    except _RowError as error:
        raise ActionrecError(f"{path}, line {error.line or line}: {error}") from None
    if problem := _conflict(clips):
        raise ActionrecError(f"{path}, {problem}")
    return list(clips.values())


class _RowError(Exception):
    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = text.split("\n")
    skipped, delimiter, header = _find_header(lines)
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise _RowError(f"there are two '{name}' columns", skipped)
    body = io.StringIO("\n".join(lines[skipped:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            row = {n: cell.strip() for n, cell in zip(header, cells, strict=False) if n in _COLUMNS}
            if any(cell.strip() for cell in cells[len(header) :]):
                raise _RowError(
                    f"more cells than columns; quote a cell that has '{delimiter}'", line
                )
            if any("\n" in cell for cell in row.values()) or _swallows_rows(cells, delimiter):
                raise _RowError("a quotation mark is not closed on this line", line)
            if any(row.values()) and list(map(_heading, cells)) != header:
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise _RowError(f"not valid CSV ({error})", line) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a note of several lines holds what looks like later rows."""
    row_like = rf"\n[^\n]*\.\w{{2,4}}(?:{re.escape(delimiter)}|$)"
    return any(re.search(row_like, cell, re.MULTILINE) for cell in cells)


def _heading(cell: str) -> str:
    return re.sub(r"\s*[(\[](s|sec|seconds|m+:ss)[)\]]$", "", cell.strip().lower())


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line with a `path` cell: its number, the delimiter that shows it, and its cells."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|" if "path" in line.lower() else "":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if "path" in (header := list(map(_heading, cells))):
                return number, delimiter, header
    raise _RowError(f"no header with a 'path' column (the others are {', '.join(_COLUMNS[1:])})", 1)


def _clip(row: dict[str, str], folder: Path) -> Clip:
    name, split = row.get("path", ""), row.get("split", "")
    if not name or "\0" in name:
        raise _RowError("the row has no usable path")
    if split and split.lower() not in ROLE_WORDS:
        raise _RowError(f"the split is '{split}'; write train or test")
    start, end = _seconds(row.get("start", ""), 0.0), _seconds(row.get("end", ""), math.inf)
    if end <= start:
        raise _RowError(f"the range ends ({row.get('end')}) no later than it starts")
    source = Path(os.path.normpath(folder / name.replace("\\", "/")))
    inside = source.relative_to(folder if source.is_relative_to(folder) else source.anchor)
    if not inside.name:
        raise _RowError(f"'{name}' is not a clip")
    return Clip(
        inside.as_posix(),
        str(source),
        label=tidy(row.get("label", "")),
        subject=tidy(row.get("subject", "")),
        roles=ROLE_WORDS.get(split.lower(), ""),
        start=start,
        end=end,
    )


def _seconds(text: str, default: float) -> float:
    if not text:
        return default
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not (match := _TIME.fullmatch(text)):
        raise _RowError(f"'{text}' is not a time; write seconds (12.5) or m:ss (1:05)")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(hours * 3600 + minutes * 60 + seconds, 6)


def _conflict(clips: dict[int, Clip]) -> str | None:
    by_source = defaultdict(list)
    for line, clip in clips.items():
        by_source[os.path.realpath(clip.source)].append((line, clip))
    for rows in by_source.values():
        for (line, clip), (other_line, other) in combinations(rows, 2):
            where = f"lines {line} and {other_line}: {clip.id}"
            overlap = clip.start < other.end and other.start < clip.end
            if overlap and {clip.roles, other.roles} == {TRAIN, TEST}:
                return f"{where} is in both train and test"
            if (clip.start, clip.end) == (other.start, other.end):
                return f"{where} is listed twice"
    if any(clip.roles for clip in clips.values()):
        for line, clip in clips.items():
            if not clip.roles:
                return (
                    f"line {line}: the split is blank while others are given; write train or test"
                )
    return None

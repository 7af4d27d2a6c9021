"""What the columns of a user's own table mean: by their headings or, with none, by their cells."""

import os
import re
from functools import partial
from itertools import islice
from pathlib import Path

from actionrec.datasets.clips import role_named
from actionrec.datasets.media import names_a_video
from actionrec.datasets.tables import (
    DELIMITERS,
    ContentError,
    Row,
    Table,
    first_row,
    parse_heading,
    split_lines,
)
from actionrec.datasets.times import is_time, seconds

_START_WORDS = ("start", "begin", "onset", "from")
_END_WORDS = ("end", "stop", "finish", "offset", "to", "until")
_INSTANT_HEADINGS = ("time", "timestamp", "timecode", "frame", "range", "segment", "interval")
_SAMPLE_ROWS = 50  # this many are read to see what kind of cell a column holds


def _time_headings(words: tuple[str, ...]) -> tuple[str, ...]:
    forms = ("{}", "{} time", "time {}", "{}time", "t {}", "{} timestamp", "segment {}")
    return tuple(form.format(word) for word in words for form in forms)


# fmt: off
COLUMNS = {
    "path": (
        "path", "file path", "filepath", "video path", "clip path", "file name", "filename", "file",
        "video file", "video name", "video", "clip name", "clip", "recording", "media", "video id",
        "youtube id",
    ),
    "label": (
        "label", "class", "class name", "action", "behavior", "behaviour", "activity", "gesture",
        "category", "event", "annotation",
    ),
    "subject": ("subject", "subject id"),
    "split": ("split", "subset"),
    "start": _time_headings(_START_WORDS),
    "end": _time_headings(_END_WORDS),
    "duration": ("duration", "length"),
}
# fmt: on


def role_of(row: Row) -> str:
    """Return the role that a row's split gives, which may be blank."""
    role = role_named(row["split"])
    if row["split"] and not role:
        raise ContentError(f"the split is '{row['split']}'; write train, val or test", row.line)
    return role


def times_of(row: Row, table: Table) -> tuple[float | None, float | None]:
    """Return a row's start and end in seconds, each None if it is not given."""

    def read(column: str) -> float | None:
        return seconds(row[column], row.line, table.unit(column)) if row[column] else None

    start, end = read("start"), read("end")
    if start is not None and "end" not in table.columns:
        duration = read("duration")
        end = None if duration is None else round(start + duration, 6)
    return start, end


def refuse_unread_times(table: Table) -> None:
    """Refuse a column that seems to hold the start or the end that the table otherwise lacks."""
    has_start = "start" in table.columns
    has_end = "end" in table.columns or (has_start and "duration" in table.columns)
    for position, heading in enumerate(table.headings):
        name = parse_heading(heading)[0]
        words = set(name.split())
        suspect = (
            (not has_start and not words.isdisjoint([*_START_WORDS, "first", "in", "t0"]))
            or (not has_end and not words.isdisjoint([*_END_WORDS, "last", "out", "t1"]))
            or (not has_start and not has_end and name in _INSTANT_HEADINGS)
        )
        is_known = position in table.columns.values()
        lone_offset = "offset" in words and not has_start  # it is the end only after an onset
        if not lone_offset and (is_known or not suspect):
            continue
        cells = [row.cells[position] for row in islice(table.rows(), _SAMPLE_ROWS)]
        if any(all(map(is_time, re.split(r"\s*[-–]\s*", cell, maxsplit=1))) for cell in cells):
            raise ContentError(
                f"the column '{heading}' looks like a time or a frame number. Give seconds in "
                "columns called start and end, or rename it if it is neither",
                table.skipped,
            )


def headerless_table(text: str, folder: Path) -> Table | None:
    """Read lines that each hold a path, with delimiters or only spaces between their cells."""
    lines, is_clip = text.split("\n"), partial(names_a_video, folder=folder)
    first = next((line for line in lines if line.strip(DELIMITERS + " ")), "").strip()
    has_title = not any(map(is_clip, _beginnings(first.strip(DELIMITERS + '"'))))
    for delimiter in DELIMITERS:
        title, cells = first_row(lines, delimiter, 2 if has_title else 1)
        has_delimiters = len(cells) > 1 or first.startswith('"')
        if has_delimiters and cells and is_clip(cells[0]):
            return _with_guessed_columns(lines, title, delimiter)
        if len(cells) == 2 and is_clip(cells[1]) and not os.path.exists(folder / first):
            return Table(lines, title, delimiter, ["label", "path"], {"label": 0, "path": 1})
    if has_title:
        return None
    return _with_guessed_columns(_spaces_to_tabs(lines, folder), 0, "\t")


def _spaces_to_tabs(lines: list[str], folder: Path) -> list[str]:
    """Rewrite lines such as `my clip.mp4 brush hair` with tabs between their quoted cells."""
    tabbed, is_clip = [], partial(names_a_video, folder=folder)
    for line in map(str.strip, lines):
        name = next(filter(is_clip, _beginnings(line)), None) or line.rsplit(" ", 1)[0]
        rest = line[len(name) :].split()
        if len(rest) == 2 and all(map(str.isdigit, rest)) and os.path.isdir(folder / name):
            rest = rest[1:]  # a folder of pictures, their number, and the label
        cells = [name, *rest] if any(map(is_time, rest[:-1])) else [name, " ".join(rest)]
        tabbed.append("\t".join('"' + cell.replace('"', '""') + '"' for cell in cells))
    return tabbed


def _beginnings(line: str) -> list[str]:
    """List what the path may be in a line whose spaces also separate cells, the longest first."""
    ends = [space.start() for space in re.finditer(r"\s+", line)]
    return [line, *(line[:end] for end in reversed(ends))]


def _with_guessed_columns(lines: list[str], title: int, delimiter: str) -> Table:
    """Name the columns: a path, a label with perhaps a range before or after it, and a split."""
    rows = [cells for _, cells in split_lines(lines, delimiter, title)]
    width = max(n + 1 for cells in rows for n, cell in enumerate(cells) if cell)
    values = [[cells[n] for cells in rows if n < len(cells) and cells[n]] for n in range(1, width)]
    split = ["split"] if values and values[-1] and all(map(role_named, values[-1])) else []
    # The headings of the columns after the path, by whether each holds only times.
    layouts: dict[tuple[bool, ...], list[str]] = {
        (): [],
        (False,): ["label"],
        (True,): ["label"],
        (True, True, False): ["start", "end", "label"],
        (False, True, True): ["label", "start", "end"],
    }
    are_times = tuple(all(map(is_time, column)) for column in values[: len(values) - len(split)])
    if are_times not in layouts:
        raise ContentError(
            "there is no header, and it is not clear what the columns hold; "
            "add a first line such as path,label,start,end",
            1,
        )
    headings = ["path", *layouts[are_times], *split]
    return Table(lines, title, delimiter, headings, {name: n for n, name in enumerate(headings)})

"""ELAN's "tab-delimited text": a row for each annotation, or a column for each tier."""

import re
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

from actionrec.datasets.annotations.elan import video_named_by
from actionrec.datasets.annotations.elan_tiers import Tier, bouts_of_tiers
from actionrec.datasets.annotations.records import Bout, Sheet, from_milliseconds
from actionrec.datasets.media import names_a_video
from actionrec.datasets.tables import ContentError, first_row, split_lines
from actionrec.datasets.times import is_time, seconds

_MEDIA_LINE = re.compile(r'"?#(.*?) -- offset: (-?\d+)')
_TIME_HEADING = re.compile(r"(Begin Time|End Time|Duration) - (.+)", re.IGNORECASE)
_FILE_HEADINGS = ("File", "File Path")
_FEWEST_CELLS = 3  # a tier and two times
_MOST_TIME_FORMATS = 4  # a time is given in each format that the user ticked
_DURATION_SLACK = 0.0015  # the rounding error allowed in a duration, in its column's unit

type _Rows = list[tuple[int, list[str]]]  # each with its line number


class _Layout(NamedTuple):
    begin: int  # positions of columns
    end: int
    unit: float  # seconds
    value: int = 0  # where there is a row for each annotation
    tiers: tuple[tuple[int, str], ...] = ()  # where there is a column for each tier


class ElanExport(NamedTuple):
    """A table that ELAN exported, with what is known of its columns."""

    media: list[re.Match[str]]
    rows: _Rows
    layout: _Layout


def find_elan_export(text: str, folder: Path) -> ElanExport | None:
    """Recognise an export by ELAN's headings or, as it usually has none, by its cells."""
    lines = text.split("\n")
    media = [match for line in lines if (match := _MEDIA_LINE.match(line))]
    lines = ["" if _MEDIA_LINE.match(line) else line for line in lines]
    for delimiter in "\t;,":
        title, cells = first_row(lines, delimiter, _FEWEST_CELLS)
        if layout := _layout_by_headings(cells):
            return ElanExport(media, list(split_lines(lines, delimiter, title))[1:], layout)
        if len(cells) > 3 and not names_a_video(cells[0], folder) and _layout_by_cells([cells]):
            rows = list(split_lines(lines, delimiter, title))
            layout = _layout_by_cells([cells for _, cells in rows]) or _layout_by_cells([cells])
            return ElanExport(media, rows, layout) if layout else None
    return None


def read_elan_export(export: ElanExport) -> list[Sheet]:
    """Read a sheet for the video in the first lines, or for each .eaf file that the rows name."""
    layout, names = export.layout, _video(export.media)
    files: dict[str, dict[tuple[str, str], Tier]] = defaultdict(dict)
    for line, cells in export.rows:
        width = max(layout.end, layout.value, *(position for position, _ in layout.tiers)) + 1
        cells = cells + [""] * (width - len(cells))
        times = (1000 * seconds(cells[n], line, layout.unit) for n in (layout.begin, layout.end))
        start, end = from_milliseconds(*times)
        if end < start:
            raise ContentError("it ends before it begins; export begin and end times", line)
        if layout.value:
            participant = cells[1] if layout.begin > 1 else ""
            values = {(cells[0], participant): cells[layout.value]}
        else:
            values = {(tier, ""): cells[n] for n, tier in layout.tiers if cells[n]}
        file = next((cell for cell in reversed(cells) if cell.lower().endswith(".eaf")), "")
        for key, value in values.items():
            files[file].setdefault(key, Tier(*key)).annotations.append(Bout(start, end, value))
    sheets = []
    for file, tiers in (files or {"": {}}).items():
        own = (file[: -len(".eaf")],) if file and (len(files) > 1 or not names) else names
        sheets.append(Sheet(own, bouts_of_tiers(list(tiers.values()))))
    return sheets


def _video(media: list[re.Match[str]]) -> tuple[str, ...]:
    if not media:
        return ()
    position, name = video_named_by([match[1] for match in media])
    if media[position][2] != "0":
        raise ContentError(
            f"{name} has an offset, which the times may or may not include; give the .eaf file"
        )
    return (name,)


def _layout_by_headings(cells: list[str]) -> _Layout | None:
    times = {
        (match[1].lower(), match[2].lower()): n
        for n, cell in enumerate(cells)
        if (match := _TIME_HEADING.fullmatch(cell))
    }
    if not times:
        return None
    others = [(n, cell) for n, cell in enumerate(cells) if n not in times.values()]
    tiers = tuple((n, cell) for n, cell in others if cell and cell not in _FILE_HEADINGS)
    value = max(times.values()) + 1 if cells[0].lower() == "tier" else 0
    for form, unit in (("hh:mm:ss.ms", 1.0), ("ss.msec", 1.0), ("msec", 0.001)):
        if ("begin time", form) in times and ("end time", form) in times:
            return _Layout(times["begin time", form], times["end time", form], unit, value, tiers)
    raise ContentError("export begin and end times, as hh:mm:ss.ms, ss.msec or msec", 1)


def _layout_by_cells(rows: list[list[str]]) -> _Layout | None:
    """Rows hold the tier, perhaps a participant, begin, end, perhaps a duration, and the value."""
    # A second column of whole numbers may name participants, so the third is tried first.
    may_be_participants = all(len(cells) > 1 and cells[1].isdigit() for cells in rows)
    begins = (2, 1) if may_be_participants else (1, 2)
    formats = range(1, _MOST_TIME_FORMATS + 1)
    for has_duration, begin, step in product((True, False), begins, formats):
        columns = range(begin, begin + step * (3 if has_duration else 2), step)
        has_value = any(len(cells) > columns.stop for cells in rows)
        if has_value and all(_are_times(cells[begin : columns.stop], step) for cells in rows):
            whole = all(cells[n].isdigit() for cells in rows for n in columns)
            return _Layout(begin, begin + step, 0.001 if whole else 1.0, columns.stop)
    return None


def _are_times(cells: list[str], step: int) -> bool:
    """Whether every `step`th cell gives a begin, an end and perhaps the time between, alike."""
    texts = cells[::step]
    if len(texts) < 2 or not all(cell[:1].isdigit() for cell in cells):
        return False
    if not all(map(is_time, texts)) or len({":" in text for text in texts}) > 1:
        return False
    begin, end, *duration = map(seconds, texts)
    return begin <= end and all(abs(end - begin - each) < _DURATION_SLACK for each in duration)

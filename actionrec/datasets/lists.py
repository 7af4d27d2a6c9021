"""Clips from a list, as spreadsheets save it and as other tools lay it out."""

import math
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from actionrec.datasets.clips import TEST, TRAIN, Clip, tidy, with_validation_settled
from actionrec.datasets.columns import (
    COLUMNS,
    headerless_table,
    refuse_unread_times,
    role_of,
    times_of,
)
from actionrec.datasets.media import VideoFinder, name_key
from actionrec.datasets.tables import (
    TABLE_SUFFIXES,
    ContentError,
    Row,
    Table,
    find_table,
    located,
    parse_heading,
)
from actionrec.errors import ActionrecError, some_of
from actionrec.text import read_text

LIST_SUFFIXES = TABLE_SUFFIXES
_OTHER_SIDE = {TRAIN: TEST, TEST: TRAIN}
_ID_HEADINGS = ("video id", "youtube id")  # these name a video without its folder or its suffix


def read_list(path: Path) -> list[Clip]:
    """Return a clip for each row. One that is named by an id and is absent has no source."""
    finder = VideoFinder(path.parent)
    with located(path):
        table = _table(read_text(path), path.parent)
        rows = list(table.rows())
        refuse_unread_times(table)
        headings = [parse_heading(heading)[0] for heading in table.headings]
        if "score" in headings:  # actionrec wrote it, with apostrophes before any formulas
            rows = [row.unguarded() for row in rows]
        by_id = headings[table.columns["path"]] in _ID_HEADINGS
        clips = with_validation_settled([_clip(row, table, finder, by_id) for row in rows])
    if clips and not any(clip.source for clip in clips):
        names = some_of((row["path"] for row in rows), 3)
        raise ActionrecError(f"{path}: none of its videos ({names}) is in or below its folder")
    by_line = {row.line: clip for row, clip in zip(rows, clips, strict=True) if clip.source}
    if problem := _conflict(by_line):
        raise ActionrecError(f"{path}, {problem}")
    return clips


def _table(text: str, folder: Path) -> Table:
    if table := find_table(text, COLUMNS, needs=["path"]) or headerless_table(text, folder):
        return table
    raise ContentError(
        "no header with a 'path' column (the others are label, subject, split, start, end)", 1
    )


def _clip(row: Row, table: Table, finder: VideoFinder, by_id: bool) -> Clip:
    name = row["path"]
    if not name or "\0" in name:
        raise ContentError("the row has no usable path", row.line)
    given_start, given_end = times_of(row, table)
    start, end = given_start or 0.0, math.inf if given_end is None else given_end
    if end <= start:
        hint = "; point events need --timeline" if end == start else ""
        raise ContentError(f"the range ends ({end:g} s) no later than it starts{hint}", row.line)
    clip = Clip("", "", tidy(row["label"]), tidy(row["subject"]), role_of(row), start, end)
    if not by_id:
        source = finder.at(name)
    elif source := _only(finder.named(f"{name}_{start:06.0f}_{end:06.0f}"), row):
        clip = replace(clip, start=0.0, end=math.inf)  # the download was already cut to the range
    elif not (source := _only(finder.named(name), row)):
        return clip
    inside = source.removeprefix(finder.folder + os.sep).lstrip(os.sep)
    if source == finder.folder or not name_key(inside):
        raise ContentError(f"'{name}' is not a clip", row.line)
    return replace(clip, id=inside, source=source)


def _only(sources: list[str], row: Row) -> str:
    """Return the one video that fits a row, or "" if none does. Several are refused."""
    if len(sources) > 1:
        raise ContentError(f"{row['path']} could be any of {some_of(sources)}; keep one", row.line)
    return sources[0] if sources else ""


def _conflict(clips: dict[int, Clip]) -> str | None:
    """Describe the first contradiction among the clips, which are keyed by their lines."""
    real = {source: os.path.realpath(source) for source in {clip.source for clip in clips.values()}}
    lines_by_video = defaultdict(list)
    for line, clip in clips.items():
        lines_by_video[real[clip.source]].append(line)
    for lines in lines_by_video.values():
        if problem := _conflict_in_video({line: clips[line] for line in lines}):
            return problem
    blank = [line for line, clip in clips.items() if not clip.roles]
    if 0 < len(blank) < len(clips):
        return f"line {blank[0]}: the split is blank while others are given; write train or test"
    return None


def _conflict_in_video(clips: dict[int, Clip]) -> str | None:
    """Go through the ranges by their starts, remembering the one of each role that ends last."""
    longest: dict[str, int] = {}
    previous = None
    for line, clip in sorted(clips.items(), key=lambda item: (item[1].start, item[1].end)):
        rival = longest.get(_OTHER_SIDE[clip.roles]) if clip.roles in _OTHER_SIDE else None
        if rival and clips[rival].end > clip.start:
            first, second = sorted((rival, line))
            return f"lines {first} and {second}: {clip.id} is in both train and test"
        if previous and clips[previous].span == clip.span:
            return f"lines {previous} and {line}: {clip.id} is listed twice"
        if clip.roles not in longest or clip.end > clips[longest[clip.roles]].end:
            longest[clip.roles] = line
        previous = line
    return None

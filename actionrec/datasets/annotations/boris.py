"""BORIS: projects, and tabular and aggregated exports of events.

An observation's clock runs through the media of its first player, one after another, and starts
at the observation's time offset. Other players show the same events, and are passed over.
"""

import logging
import re
from collections import defaultdict
from typing import Any, NamedTuple

import msgspec

from actionrec.datasets.annotations.fields import shaped
from actionrec.datasets.annotations.records import Bout, Sheet, checked
from actionrec.datasets.media import has_video_suffix
from actionrec.datasets.tables import DELIMITERS, ContentError, Row, Table, find_table, split_lines
from actionrec.datasets.times import is_time, seconds
from actionrec.errors import some_of

log = logging.getLogger(__name__)

_NOBODY = "No focal subject"
_NO_MEDIA = ("", "LIVE", "NA")
_COLUMNS = {
    "observation": ("observation id",),
    "source": ("source",),
    "media": ("media file name", "media file path", "media file"),
    "lengths": ("media duration",),
    "total": ("total length",),
    "offset": ("time offset",),
    "subject": ("subject",),
    "behavior": ("behavior",),
    "kind": ("behavior type", "status"),
    "start": ("start", "time"),
    "stop": ("stop",),
}


class _Event(NamedTuple):
    time: float  # on the observation's clock
    kind: str  # START, STOP or POINT
    subject: str
    behavior: str
    pair: object = None  # pairs a START with its STOP, where subject and behaviour alone cannot
    line: int = 0


class _Behavior(msgspec.Struct):
    code: str
    type: str


class _MediaInfo(msgspec.Struct):
    length: dict[str, float] = {}


class _Observation(msgspec.Struct):
    type: str = "MEDIA"
    file: dict[str, list[str]] | list[str] = {}
    events: list[list[Any]] = []
    offset: float = msgspec.field(name="time offset", default=0.0)
    media_info: _MediaInfo = msgspec.field(default_factory=_MediaInfo)


class _Project(msgspec.Struct):
    behaviors_conf: dict[str, _Behavior]
    observations: dict[str, _Observation]


def is_boris_project(content: object) -> bool:
    """Whether parsed JSON is a BORIS project."""
    return isinstance(content, dict) and "behaviors_conf" in content


def read_boris_project(content: object) -> list[Sheet]:
    """Read a sheet for each observation of media files."""
    project = shaped(content, _Project)
    is_state = {b.code: "state" in b.type.lower() for b in project.behaviors_conf.values()}
    sheets, live = [], []
    for name, observation in project.observations.items():
        files = observation.file
        media = files.get("1", []) if isinstance(files, dict) else files
        if observation.type != "MEDIA" or not media:
            live.append(name)
            continue
        bouts = _paired(_project_events(name, observation, is_state), observation.offset, name)
        lengths = observation.media_info.length
        known = tuple(lengths[file] for file in media) if lengths.keys() >= set(media) else ()
        sheets.append(Sheet(tuple(media), bouts, lengths=known))
    _warn_of_live(live)
    return sheets


def _project_events(
    name: str, observation: _Observation, is_state: dict[str, bool]
) -> list[_Event]:
    """Read an observation's events. A state's starts and stops are unmarked, but alternate."""
    rows = [shaped(event[:4], tuple[float, str, str, str]) for event in observation.events]
    events, going_on = [], set[tuple[str, str, str]]()
    for time, subject, behavior, modifiers in sorted(rows, key=lambda row: row[0]):
        if behavior not in is_state:
            raise ContentError(
                f"'{behavior}' of observation '{name}' is not in the ethogram; add it"
            )
        kind = "POINT"
        if is_state[behavior]:
            kind = "STOP" if (subject, behavior, modifiers) in going_on else "START"
            going_on ^= {(subject, behavior, modifiers)}  # add it at a start, remove it at a stop
        events.append(_Event(time, kind, subject, behavior, modifiers))
    return events


def find_boris_table(text: str) -> Table | None:
    """Find a tabular or an aggregated export, of any version."""
    if table := find_table(text, _COLUMNS, needs=["behavior"]):
        columns = table.columns.keys()
        is_export = columns >= {"kind", "start"} and columns & {"observation", "media"}
        return table if is_export else None
    return _aggregated_without_header(text.split("\n"))


def _aggregated_without_header(lines: list[str]) -> Table | None:
    """Place the columns by the media and by STATE or POINT. The user's variables lie between."""
    for delimiter in DELIMITERS:
        _, cells = next(split_lines(lines[:1], delimiter), (0, []))
        kind = next((n for n, cell in enumerate(cells) if cell in ("STATE", "POINT")), 0)
        media = next((n for n, c in enumerate(cells) if has_video_suffix(c) or c == "LIVE"), 0)
        if 0 < media < kind - 4 and kind + 2 < len(cells):
            columns = {"observation": 0, "media": media, "total": media + 1, "subject": kind - 4}
            columns |= {"behavior": kind - 3, "kind": kind, "start": kind + 1, "stop": kind + 2}
            return Table(lines, 0, delimiter, list(map(str, range(len(cells)))), columns)
    return None


def read_boris_table(table: Table) -> list[Sheet]:
    """Read a sheet for each observation of media files."""
    preamble: dict[str, list[str]] = defaultdict(list)
    for _, cells in split_lines(table.lines[: max(table.skipped - 1, 0)], table.delimiter):
        preamble[cells[0].lower()] += cells[1:2]
    observations = defaultdict(list)
    for row in table.rows():
        observations[row["observation"] or "".join(preamble["observation id"])].append(row)
    if not observations and preamble["player #1"]:
        return [Sheet((name,)) for name in preamble["player #1"]]
    sheets, live = [], []
    for name, rows in observations.items():
        offset = _signed(rows[0]["offset"] or "".join(preamble["time offset (s)"]), rows[0].line)
        sheet = _media(rows, preamble["player #1"])
        if sheet.names:
            events = [event for row in rows for event in _row_events(row)]
            sheet.bouts.extend(_paired(events, offset, name))
            sheets.append(sheet)
        else:
            live.append(name)
    _warn_of_live(live)
    return sheets


def _media(rows: list[Row], listed_above: list[str]) -> Sheet:
    """Return a sheet with no bouts yet. Older exports name only the media that have events."""
    first = rows[0]
    if player := re.match(r"player #1:(.*?)[;|, ]*(?:player #\d+:|$)", first["source"]):
        # A name may hold the separator too, so only one that follows a suffix counts.
        names = re.split(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))[;|] ?", player[1])
        lengths = re.split(r"[;|] ?", first["lengths"])[: len(names)]
        known = len(lengths) == len(names) and all(map(is_time, lengths))
        return Sheet(tuple(names), lengths=tuple(map(seconds, lengths)) if known else ())
    if listed_above:
        return Sheet(tuple(listed_above))
    rows = [row for row in rows if row["media"] not in _NO_MEDIA]
    rows.sort(key=lambda row: _signed(row["start"], row.line))
    total = seconds(first["total"]) if is_time(first["total"]) else 0.0
    return Sheet(tuple(dict.fromkeys(row["media"] for row in rows)), total_length=total)


def _row_events(row: Row) -> list[_Event]:
    kind = row["kind"].upper()
    if not row["start"] or (kind == "STATE" and not row["stop"]):
        raise ContentError("the event lacks a time", row.line)
    event = _Event(
        _signed(row["start"], row.line), kind, row["subject"], row["behavior"], line=row.line
    )
    if kind == "STATE":
        start = event._replace(kind="START", pair=row.line)
        return [start, start._replace(kind="STOP", time=_signed(row["stop"], row.line))]
    if kind not in ("START", "STOP", "POINT"):
        raise ContentError(f"'{row['kind']}' is none of START, STOP, STATE and POINT", row.line)
    return [event]


def _signed(text: str, line: int) -> float:
    """Read a time, which an offset can make negative. A blank is zero."""
    size = seconds(text.removeprefix("-") or "0", line)
    return -size if text.startswith("-") else size


def _paired(events: list[_Event], offset: float, observation: str) -> list[Bout]:
    """Join each START to its STOP, in whatever order a spreadsheet has left the rows."""
    waiting: dict[object, dict[str, list[_Event]]] = defaultdict(lambda: defaultdict(list))
    for event in sorted(events, key=lambda event: event.time):
        waiting[event.subject, event.behavior, event.pair][event.kind].append(event)
    bouts = []
    for kinds in waiting.values():
        starts, stops = kinds["START"], kinds["STOP"]
        if len(starts) != len(stops):
            last = max(starts, stops, key=len)[-1]
            raise ContentError(
                f"'{last.behavior}' has {len(starts)} starts and {len(stops)} stops in observation "
                f"'{observation}'; in BORIS, use Fix unpaired state events",
                last.line,
            )
        for start, stop in [*zip(starts, stops, strict=True), *((p, p) for p in kinds["POINT"])]:
            who = "" if start.subject == _NOBODY else start.subject
            bout = Bout(start.time - offset, stop.time - offset, start.behavior, who)
            bouts.append(checked(bout, stop.line))
    return bouts


def _warn_of_live(live: list[str]) -> None:
    if live:
        log.warning("observations with no video are left out: %s", some_of(live))

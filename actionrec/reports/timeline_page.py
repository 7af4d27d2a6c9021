"""The report on timelines: each recording above its annotations, predictions and probabilities."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.annotations import Bout
from actionrec.datasets.media import REPORT_MEDIA
from actionrec.errors import ClipError
from actionrec.evaluation.clips import Metrics
from actionrec.evaluation.comparison import short_names
from actionrec.evaluation.segments import disagreements, recording_accuracy
from actionrec.labels import is_none
from actionrec.reports import plots
from actionrec.reports.folder import ReportRequest, csv_bytes
from actionrec.reports.media import Media, recording_media, source_of
from actionrec.reports.tables import comparison_table, counted, timeline_summary, timeline_tables
from actionrec.reports.timeline_exports import bout_csv_rows, bout_rows
from actionrec.settings.schema import Gaps
from actionrec.store.artifact import fingerprint
from actionrec.store.atomic import publishing
from actionrec.store.timelines import Timeline
from actionrec.text import legible
from actionrec.timelines import intervals
from actionrec.video.decode import decode_path

_BOX_STEP = 0.05  # of a box's longer side


def write_timeline_report(
    request: ReportRequest,
    timelines: Sequence[Timeline],
    metrics: Metrics | None = None,
    *,
    picture_rate: float,
) -> None:
    """Write the page, its videos, a picture of the timelines and their bout table as CSV.

    Each recording's data is a script of its own, which the page loads when it is chosen. So the
    page opens as quickly with many recordings as with one, and needs no server.

    Parameters
    ----------
    metrics
        Those of `TimelineResult.metrics`, if the timelines have annotations.
    picture_rate
        Frames a second of recordings that are folders of pictures.
    """
    timelines = sorted(timelines, key=lambda timeline: timeline.video)
    files = {
        "timelines.png": plots.render(plots.timelines(timelines), "png"),
        "bouts.csv": csv_bytes(bout_csv_rows(timelines, None)),
    }
    request.check(files)
    videos = [timeline.video for timeline in timelines]
    media = [Media(problem="it was left out of this report")] * len(videos)
    if request.video != "none":
        media = recording_media(request, videos, picture_rate)

    colours = plots.timeline_colours(timelines)
    gaps: Gaps = metrics["gaps"] if metrics else "background"
    recordings = []
    for timeline, name, own in zip(timelines, short_names(videos), media, strict=True):
        data = _recording_data(timeline, list(colours), gaps if metrics else None)
        if own.video and any(bout.box for bout in timeline.segments):
            data["size"] = _picture_size(source_of(request, timeline.video), picture_rate)
        accuracy = None
        if metrics:
            truth = timeline.truth or ()
            accuracy = recording_accuracy(truth, timeline.segments, timeline.seconds, gaps=gaps)
        script = _write_script(request.folder, data)
        recordings.append(
            {"name": legible(name), "accuracy": accuracy, "script": script, **vars(own)}
        )

    headline, *lines = timeline_summary(metrics) if metrics else _summary(timelines)
    compared = metrics.get("results") if metrics else None
    context = {
        "headline": headline,
        "lines": lines,
        "has_truth": metrics is not None,
        "comparison": comparison_table(compared) if compared else None,
        "tables": list(timeline_tables(metrics)) if metrics else [],
        "colours": {label: colour for label, colour in colours.items() if not is_none(label)},
        "data": {
            "labels": [legible(label) for label in colours],
            "colours": list(colours.values()),
            "recordings": recordings,
        },
    }
    used = [str(each[key]) for each in recordings for key in ("script", "video")]
    request.publish("timelines.html", context, files, used)


def _summary(timelines: Sequence[Timeline]) -> list[str]:
    bouts = sum(not is_none(bout.label) for each in timelines for bout in each.segments)
    count, seconds = len(timelines), sum(each.seconds for each in timelines)
    return [
        f"{counted(bouts, 'bout')} in {counted(count, 'recording')}",
        f"{seconds:.0f} seconds of video"
        if seconds < 60
        else f"{seconds / 60:,.1f} minutes of video",
    ]


def _write_script(folder: Path, data: dict[str, Any]) -> str:
    """Store a recording's data under its fingerprint, and give its path from the page."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    name = f"{REPORT_MEDIA}/{fingerprint(text)}.js"
    if not (folder / name).exists():
        with publishing(folder / name) as path:
            path.write_text(f"document.currentScript.recording = {text};\n", encoding="ascii")
    return name


def _picture_size(video: Path | None, picture_rate: float) -> tuple[int, int] | None:
    """Give the width and height that boxes are measured in, which a preview may not have."""
    with suppress(ClipError):
        return next(decode_path(video, picture_rate)).size if video else None
    return None


def _recording_data(timeline: Timeline, labels: list[str], gaps: Gaps | None) -> dict[str, Any]:
    """Give all that the page draws of one recording. Without `gaps`, it is not scored."""
    found = [bout for bout in timeline.segments if not is_none(bout.label)]
    true = [bout for bout in timeline.truth or () if not is_none(bout.label)] if gaps else []
    found_names = {bout.who for bout in timeline.segments} | set(timeline.who.tolist())
    if len(timeline.times) and not len(timeline.who):
        found_names.add("")
    true_names = {bout.who for bout in timeline.truth or ()} if gaps else set()
    # When only one side tells people apart, an empty row on the other would look like a miss.
    share_names = bool(found_names & true_names) or not (found_names and true_names)

    people = []
    for who in sorted(found_names | true_names, key=lambda name: (len(name), name)) or [""]:
        person: dict[str, Any] = {"who": legible(who), "cells": _cell_data(timeline, who)}
        if gaps and (share_names or who in true_names):
            person["truth"] = _bout_data(true, who, labels, timeline.seconds)
        if share_names or who in found_names:
            person["predicted"] = _bout_data(found, who, labels, timeline.seconds)
        people.append(person | {"track": _track_data(timeline, who)})
    wrong = intervals.NO_INTERVALS
    if gaps:
        wrong = disagreements(timeline.truth or (), timeline.segments, timeline.seconds, gaps=gaps)
    return {
        "seconds": timeline.seconds,
        "classes": [labels.index(label) for label in timeline.classes],
        "people": people,
        "disagreements": wrong.round(3).tolist(),
        "totals": _totals(timeline, true),
    }


def _bout_data(
    bouts: Sequence[Bout], who: str, labels: list[str], seconds: float
) -> list[dict[str, Any]]:
    """Give one person's bouts in order, with a lane for each so that overlapping ones both show."""
    own = sorted((bout for bout in bouts if bout.who == who), key=lambda bout: bout.start)
    limits = intervals.of_bouts(own, seconds).round(3).tolist()
    return [
        {"start": start, "end": end, "label": labels.index(bout.label), "lane": lane}
        | {"score": round(float(np.nan_to_num(bout.score)), 3)}
        | ({"box": [round(float(value), 1) for value in bout.box]} if bout.box else {})
        for bout, (start, end), lane in zip(own, limits, plots.lanes_of(own), strict=True)
    ]


def _track_data(timeline: Timeline, who: str) -> list[list[float]]:
    """Give rows of a time and a box, each time that one person's box has moved noticeably."""
    if not timeline.boxes or timeline.boxes.time is None:
        return []
    own = timeline.boxes.who == who
    track: list[list[float]] = []
    for time, box in zip(timeline.boxes.time[own].tolist(), timeline.boxes.box[own], strict=True):
        if not track or np.abs(box - track[-1][1:]).max() > _BOX_STEP * box[2:].max():
            track.append([round(time, 2), *box.round().tolist()])
    return track


def _cell_data(timeline: Timeline, who: str) -> dict[str, str] | None:
    """Pack one person's cells: limits in milliseconds, and probabilities in 255ths."""
    names = timeline.who if len(timeline.who) else np.full(len(timeline.times), "")
    rows = np.flatnonzero(names == who)
    if not (len(rows) and timeline.probabilities.size):
        return None
    rows = rows[np.argsort(timeline.times[rows, 0], kind="stable")]
    shares = np.nan_to_num(timeline.probabilities[rows]).clip(0, 1)
    return {
        "limits": _packed(np.rint(1000 * timeline.times[rows]).astype("<u4")),
        "probabilities": _packed(np.rint(255 * shares).astype(np.uint8)),
    }


def _packed(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _totals(timeline: Timeline, true: Sequence[Bout]) -> list[dict[str, Any]]:
    """Give the bout table, with the annotated and the predicted figures side by side."""
    sides = {"predicted": timeline, "truth": Timeline(timeline.video, true, timeline.seconds)}
    totals: dict[tuple[str, str], dict[str, Any]] = {}
    for side, own in sides.items():
        for row in bout_rows(own, set()):
            names = {"who": legible(row.who), "label": legible(row.label)}
            figures = {"count": row.count, "total": row.total, "mean": row.mean, "first": row.first}
            totals.setdefault((row.who, row.label), names)[side] = figures
    return [totals[key] for key in sorted(totals)]

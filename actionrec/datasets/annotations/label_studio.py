"""Label Studio's JSON and JSON-MIN exports of video timelines."""

import logging
import re
from typing import Any
from urllib.parse import unquote

import msgspec

from actionrec.datasets.annotations.fields import shaped
from actionrec.datasets.annotations.records import Bout, Sheet, checked
from actionrec.datasets.media import has_video_suffix
from actionrec.datasets.tables import ContentError
from actionrec.errors import some_of

log = logging.getLogger(__name__)

_RATE_KEYS = ("fps", "framerate", "frame_rate")  # keys of a task's data, in lower case


class _Range(msgspec.Struct):
    start: float  # frames from 1
    end: float  # included


class _Region(msgspec.Struct):
    ranges: list[_Range] = []
    timelinelabels: list[str] = []
    start: float | None = None  # seconds, in a region drawn on the video's sound
    end: float | None = None
    labels: list[str] = []


class _Result(msgspec.Struct):
    value: dict[str, Any] = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def is_label_studio(content: object) -> bool:
    """Whether parsed JSON is an exported task, or a list of them."""
    first = content[0] if isinstance(content, list) and content else content
    keys = first.keys() if isinstance(first, dict) else set()
    return {"data", "annotations"} <= keys or {"annotation_id", "annotator"} <= keys


def read_label_studio(content: object) -> list[Sheet]:
    """Read each task's ground truth, or else its latest annotation. Skip tasks with neither."""
    rows = shaped(content if isinstance(content, list) else [content], list[dict[str, Any]])
    tasks = shaped(rows, list[_Task]) if "data" in rows[0] else _tasks_of_short_form(rows)
    sheets, not_done, has_results = [], [], False
    for task in tasks:
        if annotations := [each for each in task.annotations if not each.was_cancelled]:
            chosen = max(annotations, key=lambda a: (a.ground_truth, a.updated_at or ""))
            sheets.append(_sheet(task.data, [shaped(r.value, _Region) for r in chosen.result]))
            has_results = has_results or bool(chosen.result)
        else:
            not_done.append(_video_name(task.data))
    if has_results and not any(sheet.bouts for sheet in sheets):
        raise ContentError("it has no labelled stretches of time; annotate with TimelineLabels")
    if not_done:
        log.warning("tasks with no annotation are left out: %s", some_of(not_done))
    return sheets


def _tasks_of_short_form(rows: list[dict[str, Any]]) -> list[_Task]:
    """JSON-MIN has a row for each annotation, with the task's data and the regions mixed in."""
    tasks: dict[tuple[str, str], _Task] = {}
    for row in rows:
        task = tasks.setdefault((str(row.get("id")), _video_name(row)), _Task(row))
        lists = [value for value in row.values() if isinstance(value, list)]
        results = [_Result(each) for value in lists for each in value if isinstance(each, dict)]
        if row.get("annotation_id"):
            task.annotations.append(_Annotation(results, updated_at=str(row.get("updated_at"))))
    return list(tasks.values())


def _sheet(data: dict[str, Any], regions: list[_Region]) -> Sheet:
    name = _video_name(data)
    rates = [shaped(value, float) for key, value in data.items() if key.lower() in _RATE_KEYS]
    rate = rates[0] if rates and rates[0] > 0 else None
    divisor = rate or 1  # with no rate, the bouts count frames until the video is found
    by_frame = [
        Bout((frames.start - 1) / divisor, frames.end / divisor, label)
        for region in regions
        for frames in region.ranges
        for label in region.timelinelabels
    ]
    by_time = [
        Bout(region.start, region.end, label)
        for region in regions
        for label in region.labels
        if region.start is not None and region.end is not None
    ]
    in_frames = bool(by_frame) and rate is None
    if in_frames and by_time:
        raise ContentError(f"{name} has both frames and seconds; add its fps to the task's data")
    return Sheet(
        (name,), list(map(checked, by_frame + by_time)), in_frames=in_frames, naming="upload"
    )


def _video_name(data: dict[str, Any]) -> str:
    """Take the path from a URL such as /data/upload/3/1a369ca6-a.mp4 or /local-files/?d=a.mp4."""
    for url in [data.get("video"), *data.values()]:
        if isinstance(url, str):
            local = re.search(r"[?&]d=([^&]*)", url)
            name = unquote(local[1] if local else url.partition("?")[0])
            if has_video_suffix(name):
                return name
    raise ContentError(f"a task names no video file among its data ({some_of(data)})")

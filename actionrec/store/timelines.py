"""A timeline as it is stored: one video's at the top of a file, or several under `videos/<n>/`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from actionrec.arrays import Array, Arrays, grouped, under
from actionrec.datasets.annotations import Bout
from actionrec.datasets.boxes import BoxTable
from actionrec.store import kinds
from actionrec.store.artifact import Reader, Writer, reading


@dataclass(frozen=True)
class Timeline:
    """One video's segments and, if they are known, the scores and boxes behind them."""

    video: str  # an absolute path, or a live source's name
    segments: Sequence[Bout]
    seconds: float  # where it ends
    classes: Sequence[str] = ()
    times: Array = field(default_factory=lambda: np.zeros((0, 2)))  # (cells, 2) starts and ends
    probabilities: Array = field(default_factory=lambda: np.zeros((0, 0)))  # (cells, classes)
    truth: Sequence[Bout] | None = None  # the annotations, if it is a held-out prediction
    # (cells,) the person or region that each row of `times` and `probabilities` is about.
    # It is empty when the rows are about the whole picture.
    who: Array = field(default_factory=lambda: np.zeros(0, str))
    boxes: BoxTable | None = None  # every actor's, in each frame that was looked at
    ranges: Array | None = None  # (n, 2) starts and ends, if only these were looked at


def write_timelines(file: Writer, timelines: Sequence[Timeline]) -> None:
    """Put the timelines of one or more videos into an artifact."""
    if len(timelines) == 1:
        file.put(_arrays(timelines[0]))
    else:
        file.put(grouped({f"videos/{n}": _arrays(each) for n, each in enumerate(timelines)}))


def read_timelines(path: Path, expected: str = "") -> list[Timeline]:
    """Read all the timelines in a file, checking its fingerprint if one is `expected`."""
    with reading(path, kinds.TIMELINE, expected) as file:
        groups = [name.removesuffix("video") for name in file.layout() if name.endswith("video")]
        groups.sort(key=lambda group: (len(group), group))  # videos/2/ comes before videos/10/
        return [_timeline(file, group) for group in groups]


def _arrays(timeline: Timeline) -> Arrays:
    bouts = {"segments": timeline.segments, "truth": timeline.truth}
    arrays = grouped({name: _columns(own) for name, own in bouts.items() if own is not None})
    if len(timeline.who):
        arrays["windows/who"] = np.array(timeline.who, str)
    if timeline.ranges is not None:
        arrays["ranges"] = timeline.ranges
    if timeline.boxes:
        arrays |= grouped({"boxes": timeline.boxes.columns()})
    return arrays | {
        "video": np.array([timeline.video]),
        "seconds": np.array([timeline.seconds]),
        "classes": np.array(timeline.classes, str),
        "windows/time": timeline.times,
        "windows/scores": timeline.probabilities.astype(np.float32),
    }


def _columns(bouts: Sequence[Bout]) -> Arrays:
    types = {"start": float, "end": float, "label": str, "score": float}
    if any(bout.who for bout in bouts):
        types["who"] = str
    columns: Arrays = {
        name: np.array([getattr(bout, name) for bout in bouts], dtype)
        for name, dtype in types.items()
    }
    if any(bout.box for bout in bouts):
        columns["box"] = np.array([bout.box or (np.nan,) * 4 for bout in bouts], float)
    return columns


def _bouts(columns: Arrays) -> list[Bout]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    fields = [dict(zip(columns, row, strict=True)) for row in rows]
    for each in fields:
        box = each.get("box", [np.nan])
        each["box"] = None if np.isnan(box[0]) else tuple(box)
    return [Bout(**each) for each in fields]


def _timeline(file: Reader, group: str) -> Timeline:
    names = [name for name in file.layout(group or "/") if not name.startswith("features/")]
    arrays = {name: file[group + name] for name in names}
    segments, truth = _bouts(under("segments", arrays)), under("truth", arrays)
    # Format version 1 stored no length, so there a timeline ends with its last segment.
    last = max((segment.end for segment in segments), default=0.0)
    return Timeline(
        str(arrays["video"][0]),
        segments,
        float(arrays.get("seconds", [last])[0]),
        arrays["classes"].tolist(),
        arrays.get("windows/time", np.zeros((0, 2))),
        arrays.get("windows/scores", np.zeros((0, 0))),
        _bouts(truth) if truth else None,
        arrays.get("windows/who", np.zeros(0, str)),
        BoxTable(**under("boxes", arrays)) if "boxes/box" in arrays else None,
        arrays.get("ranges"),
    )

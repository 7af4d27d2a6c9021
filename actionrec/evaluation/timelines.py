"""Timelines beside their annotations: finding which belong together, and scoring them."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.datasets.annotations import Bout, Recording, read_annotations
from actionrec.datasets.annotations.formats import SUFFIXES
from actionrec.datasets.boxes import BoxTable
from actionrec.datasets.media import VideoFinder, name_key
from actionrec.errors import ActionrecError, ClipError, UsageError, some_of
from actionrec.evaluation.segments import recording_accuracy, score_timelines
from actionrec.settings.schema import Data, Gaps, Video
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, reading, writing
from actionrec.store.atomic import sweep
from actionrec.store.index import INDEX_NAME, read_index
from actionrec.store.timelines import Timeline, read_timelines, write_timelines
from actionrec.timelines import intervals
from actionrec.video.decode import duration


@dataclass(frozen=True)
class TimelineResult:
    """Timelines that all have their `truth`, and how they came about."""

    timelines: Sequence[Timeline]
    gaps: Gaps
    protocol: str = ""
    grouping: str = ""
    choices: dict[str, str] = field(default_factory=dict)  # by fold, what validation chose
    failures: dict[str, str] = field(default_factory=dict)  # by recording
    unpredicted: Sequence[str] = ()  # annotated videos with no timeline
    unannotated: Sequence[str] = ()  # videos with a timeline and no annotations
    picture_rate: float = Video().picture_rate  # of recordings that are folders of pictures

    def metrics(self) -> dict[str, Any]:
        """Score the timelines, and give the result as `--json` prints it."""
        truth, found, seconds = zip(*map(_examined, self.timelines), strict=True)
        scores = score_timelines(truth, found, seconds, gaps=self.gaps)
        counts = {"folds": len(self.choices), "failed": len(self.failures)}
        return scores.as_json() | counts | self.notes()

    def accuracies(self) -> list[float | None]:
        """Give each timeline's frame accuracy, or None if none of its time is scored."""
        return [recording_accuracy(*_examined(each), gaps=self.gaps) for each in self.timelines]

    def notes(self) -> dict[str, Any]:
        """Give the fields that say how the timelines came about, for storing and printing."""
        unnoted = ("timelines", "picture_rate")
        return {name: value for name, value in vars(self).items() if name not in unnoted}


def _examined(timeline: Timeline) -> tuple[Sequence[Bout], Sequence[Bout], float]:
    """Give a timeline's truth, segments and length, with the time outside its ranges cut out."""
    if timeline.ranges is None:
        return timeline.truth or (), timeline.segments, timeline.seconds
    kept = intervals.union(timeline.ranges)

    def within(bouts: Sequence[Bout]) -> list[Bout]:
        limits = intervals.time_within(kept, intervals.of_bouts(bouts, np.inf)).tolist()
        moved = (
            replace(b, start=start, end=end) for b, (start, end) in zip(bouts, limits, strict=True)
        )
        return [bout for bout in moved if bout.start < bout.end]

    seconds = float(intervals.lengths(kept).sum())
    return within(timeline.truth or ()), within(timeline.segments), seconds


def write_result(path: Path, header: Header, result: TimelineResult) -> None:
    """Store held-out timelines together with their annotations."""
    with writing(path, header) as file:
        file.note(result=json.dumps(result.notes()))
        write_timelines(file, result.timelines)
    sweep([path])


def read_result(path: Path, expected: str = "") -> TimelineResult:
    """Read the held-out timelines that `run --timeline` stored with their annotations."""
    with reading(path, kinds.TIMELINE, expected) as file:
        if "result" not in file.notes:
            raise UsageError(f"{path} is a timeline: give its annotations with --truth")
        notes, rate = json.loads(file.notes["result"]), file.settings.video.picture_rate
        return TimelineResult(read_timelines(path, expected), **notes, picture_rate=rate)


def write_timeline_metrics(path: Path, metrics: dict[str, Any]) -> None:
    """Store the metrics of timelines as an artifact."""
    text = json.dumps(metrics)
    with writing(path, Header(kinds.METRICS, fingerprint(text))) as file:
        file.note(accuracy=metrics["accuracy"], edit=metrics["edit"], json=text)
        rows = metrics["per_class"]
        file.put({f"per_class/{name}": [row[name] for row in rows] for name in rows[0]})


def results_of(
    paths: Sequence[Path], truth: Sequence[Path], gaps: Gaps | None, videos: Path | None
) -> list[TimelineResult]:
    """Pair timelines with the annotations in `truth`, or else with those stored beside them.

    Returns
    -------
    list of TimelineResult
        One for each path. But with `truth`, paths that have no video in common are the parts of a
        single result.
    """
    if not truth:
        return [_stored_result(path, gaps, videos) for path in paths]
    recordings = read_annotations(truth, Data(), videos=videos, need_videos=False)
    results = [load_timelines([path], videos) for path in paths]
    videos_by_path = [{timeline.video for timeline in each} for each in results]
    if len(paths) > 1 and not set.intersection(*videos_by_path):
        results = [load_timelines(paths, videos)]
    return [with_truth(timelines, recordings, gaps or "background") for timelines in results]


def _stored_result(path: Path, gaps: Gaps | None, videos: Path | None) -> TimelineResult:
    if path.suffix.lower() != ".h5":
        raise UsageError(f"{path}: give the annotations of these timelines with --truth")
    result = read_result(path)
    timelines = _with_videos_under(videos, result.timelines)
    return replace(result, timelines=timelines, gaps=gaps or result.gaps)


def holds_timelines(path: Path) -> bool:
    """Whether a path is one of our timelines, or else text, which can only be annotations."""
    if (path / INDEX_NAME).is_file():
        return read_index(path).kind == kinds.TIMELINE
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.is_dir():
        return False
    with reading(path) as file:
        return file.notes["kind"] == kinds.TIMELINE


def load_timelines(paths: Sequence[Path], videos: Path | None = None) -> list[Timeline]:
    """Read timelines from any file or folder that `detect` wrote, or from annotations."""
    timelines, texts = [], []
    for path in paths:
        if (path / INDEX_NAME).is_file():
            index = read_index(path)
            failed = index.failures()
            done = (n for n in range(len(index.clips)) if n not in failed)
            timelines += [each for n in done for each in read_timelines(index.path(n))]
        elif path.suffix.lower() in (".h5", ".hdf5"):
            timelines += read_timelines(path)
        elif path.is_dir() and (files := sorted(path.glob("[!.]*.h5"))):
            timelines += load_timelines(files)
        else:
            texts.append(path)
    recordings = read_annotations(texts, Data(), videos=videos, need_videos=False) if texts else []
    read = [Timeline(each.clip.source, each.bouts, _length(each)) for each in recordings]
    if videos and len(read) == 1:  # as after a live source, which has no name to find it by
        read = _with_videos_under(videos, read)
    return _with_videos_under(videos, _by_video(timelines)) + read


def _by_video(timelines: Sequence[Timeline]) -> list[Timeline]:
    """Join the timelines that are about ranges of one video."""
    whole: list[Timeline] = []
    parts: dict[str, list[Timeline]] = defaultdict(list)
    for timeline in timelines:
        if timeline.ranges is None:
            whole.append(timeline)
        else:
            parts[timeline.video].append(timeline)
    return whole + [_joined(own) for own in parts.values()]


def _joined(parts: list[Timeline]) -> Timeline:
    parts = sorted(parts, key=lambda part: part.seconds)
    arrays: dict[str, Any] = {}
    for name in ("times", "probabilities", "who", "ranges"):
        pieces = [getattr(part, name) for part in parts]
        filled = [piece for piece in pieces if len(piece)]  # an empty one may have another width
        arrays[name] = np.concatenate(filled) if filled else pieces[0]
    tables = [part.boxes for part in parts if part.boxes]
    boxes = BoxTable.joined(tables) if tables else None
    segments = [segment for part in parts for segment in part.segments]
    return replace(parts[-1], segments=segments, boxes=boxes, **arrays)


def _with_videos_under(videos: Path | None, timelines: Sequence[Timeline]) -> list[Timeline]:
    if not videos:
        return list(timelines)
    return [replace(each, video=found_under(videos, each.video)) for each in timelines]


def found_under(videos: Path, video: str) -> str:
    """Find a video by name in the folder `videos`, or take `videos` itself if it is a file.

    If no file fits, or several do, `video` is returned as it is.
    """
    found = [str(videos.absolute())] if videos.is_file() else _finder(videos).named(video)
    return found[0] if len(found) == 1 else video


_finder = lru_cache(1)(VideoFinder)


def _length(recording: Recording) -> float:
    """Give the video's length in seconds or, if it cannot be read, the end of the last bout."""
    with suppress(ClipError):
        return duration(Path(recording.clip.source), Video().picture_rate)
    return max((bout.end for bout in recording.bouts), default=0.0)


def with_truth(
    timelines: Sequence[Timeline], truth: Sequence[Recording], gaps: Gaps
) -> TimelineResult:
    """Pair timelines with annotations by their videos' paths or, failing that, names."""
    by_path = {os.path.realpath(each.clip.source): each for each in truth}
    by_name = defaultdict(list)
    for each in truth:
        by_name[name_key(each.clip.source)].append(each)

    def annotations_of(video: str) -> Recording | None:
        if found := by_path.get(os.path.realpath(video)):
            return found
        # Two files that are both here are two videos, whatever they are called.
        is_here = os.path.isfile(video)
        namesakes = by_name[name_key(video)]
        possible = [each for each in namesakes if not (is_here and _differ(video, each))]
        if len(possible) > 1:
            names = some_of(each.clip.source for each in possible)
            raise ActionrecError(f"{video} may be any of the annotated {names}; give --videos")
        if len(timelines) == len(truth) == 1 and not is_here:  # as after a live source
            return truth[0]
        return possible[0] if possible else None

    pairs = [(timeline, annotations_of(timeline.video)) for timeline in timelines]
    paired = [_annotated(timeline, found) for timeline, found in pairs if found]
    if not paired:
        raise ActionrecError(
            f"none of the timelines' videos ({some_of((each.video for each in timelines), 3)}) "
            f"is among the annotated ones ({some_of((each.clip.id for each in truth), 3)}). "
            "For a timeline of a live source, give its video with --videos"
        )
    used = {found.clip.id for _, found in pairs if found}
    return TimelineResult(
        paired,
        gaps,
        unpredicted=[each.clip.id for each in truth if each.clip.id not in used],
        unannotated=[timeline.video for timeline, found in pairs if not found],
    )


def _differ(video: str, recording: Recording) -> bool:
    source = recording.clip.source
    return os.path.isfile(source) and os.path.getsize(source) != os.path.getsize(video)


def _annotated(timeline: Timeline, recording: Recording) -> Timeline:
    """Add its truth to a timeline. One that stops early is scored as missing the rest."""
    video = timeline.video if os.path.exists(timeline.video) else recording.clip.source
    seconds = max(timeline.seconds, _length(recording))
    return replace(timeline, video=video, truth=recording.bouts, seconds=seconds)

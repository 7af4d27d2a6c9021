"""export, for timelines: as annotations, as a table of bouts, or as clips cut from the videos."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path

from actionrec.datasets.annotations import ONE_VIDEO_SUFFIXES
from actionrec.datasets.boxes import BoxTable
from actionrec.datasets.clips import Clip, folded, with_ids
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.evaluation.bouts import BoutRow, bout_table
from actionrec.labels import is_none
from actionrec.reports.many_files import Export, export_files
from actionrec.settings.schema import Video
from actionrec.stages.runner import Failures
from actionrec.stages.timeline_output import check_output, write_output
from actionrec.store.atomic import new_file
from actionrec.store.timelines import Timeline
from actionrec.text import write_rows
from actionrec.timelines import intervals
from actionrec.video.frames import Span, read_frames
from actionrec.video.write import write_video

FORMS = ("bouts", "clips", "mot", "vtt", "eaf", "json", "jsonl")  # that only timelines have

_NOT_IN_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$')  # on some file system
_LONGEST_NAME = 60  # characters, which may take four bytes each


def export_timelines(
    timelines: Sequence[Timeline], out: Path, form: str, *, bin_seconds: float | None, force: bool
) -> Failures:
    """Export timelines in this form, and give the causes of any files that failed.

    `out` is a folder for clips, and for annotations unless it has their suffix.
    """
    if form == "clips":
        return export_files(dict(_clips(timelines)), out, force=force)
    if form == "bouts":
        with (
            new_file(out, force=force) as path,
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            write_rows(file, bout_csv_rows(timelines, bin_seconds))
        return {}
    if form == "mot":
        return export_tracks({each.video: _boxes(each) for each in timelines}, out, force=force)
    suffix = f".{form}"
    if out.is_dir() or (not out.suffix and len(timelines) > 1):
        files = {
            Path(name + suffix): Export(ascii(each.segments), partial(_write, suffix, [each]))
            for name, each in zip(_names(timelines), timelines, strict=True)
        }
        return export_files(files, out, force=force)
    if suffix in ONE_VIDEO_SUFFIXES:
        check_output(out.with_suffix(suffix), [each.video for each in timelines], force=True)
    with new_file(out, force=force) as path:
        _write(suffix, timelines, path)
    return {}


def _boxes(timeline: Timeline) -> BoxTable:
    if timeline.boxes is None and timeline.segments:
        raise UsageError(
            f"the timeline of {timeline.video} has no boxes: run `detect --people`, "
            "with -o a .h5 file or a folder"
        )
    return timeline.boxes or BoxTable.of([])


def export_tracks(tables: Mapping[str, BoxTable], out: Path, *, force: bool) -> Failures:
    """Write MOTChallenge text for each video, by names that `--boxes` finds."""
    if len(tables) == 1 and out.suffix and not out.is_dir():
        with new_file(out, force=force) as path:
            _write_tracks(next(iter(tables.values())), path)
        return {}
    stems = Counter(Path(video).stem for video in tables)
    files = {}
    for video, table in tables.items():
        name = Path(f"{Path(video).stem}.txt")
        name = name if stems[name.stem] == 1 else Path(video).parent.name / name
        if name in files:
            raise ActionrecError(f"two videos would have the boxes {name}; export them one by one")
        files[name] = Export(ascii(table.box.sum()), partial(_write_tracks, table))
    return export_files(files, out, force=force)


def _write_tracks(table: BoxTable, path: Path) -> None:
    path.write_text("".join(table.mot_lines()))


def _write(suffix: str, timelines: Sequence[Timeline], path: Path) -> None:
    write_output(path, suffix, timelines)


def bout_rows(
    timeline: Timeline, labels: set[str], bin_seconds: float | None = None
) -> list[BoutRow]:
    """Give a timeline's bout table, with rows for all these labels but not the background."""
    bouts = [segment for segment in timeline.segments if not is_none(segment.label)]
    named = {label for label in labels if not is_none(label)}
    return bout_table(bouts, timeline.seconds, bin_seconds, labels=named)


def bout_csv_rows(
    timelines: Sequence[Timeline], bin_seconds: float | None
) -> Iterator[list[object]]:
    """Give a header, and then the bout table of every timeline."""
    labels = {segment.label for each in timelines for segment in each.segments}
    labels.update(*(each.classes for each in timelines))
    yield ["video", *(column.name for column in fields(BoutRow))]
    for timeline in timelines:
        for row in bout_rows(timeline, labels, bin_seconds):
            cells = (round(c, 3) if isinstance(c, float) else c for c in astuple(row))
            yield [timeline.video, *cells]


def _names(timelines: Sequence[Timeline]) -> list[str]:
    """Give each timeline's video a different relative path, with no suffix."""
    videos = [os.path.abspath(each.video or "live") for each in timelines]
    root = os.path.commonpath([os.path.dirname(video) for video in videos])
    # `with_ids` sorts the clips, so `size` carries each one's position through it.
    clips = [Clip(os.path.relpath(video, root), video, size=n) for n, video in enumerate(videos)]
    return [clip.id for clip in sorted(with_ids(clips), key=lambda clip: clip.size)]


def file_name(text: str) -> str:
    """Make a user's text safe as the name of one file or folder, on any system."""
    return _NOT_IN_NAMES.sub("_", text[-_LONGEST_NAME:])


def _clips(timelines: Sequence[Timeline]) -> Iterator[tuple[Path, Export]]:
    if missing := [each.video for each in timelines if not os.path.exists(each.video)]:
        raise ActionrecError(f"{some_of(missing, 3)} not found; give the folder with --videos")
    folders: dict[str, str] = {}  # by label. Labels that differ only in case stay apart
    for label in sorted({segment.label for each in timelines for segment in each.segments}):
        folder = file_name(label)
        while folded(folder) in map(folded, folders.values()):
            folder += "~"
        folders[label] = folder
    for name, timeline in zip(_names(timelines), timelines, strict=True):
        limits = intervals.of_bouts(timeline.segments, timeline.seconds).round(3).tolist()
        for segment, (start, end) in zip(timeline.segments, limits, strict=True):
            if start < end and not is_none(segment.label):
                stem = "_".join(filter(None, map(file_name, (name, segment.who))))
                path = Path(folders[segment.label], f"{stem}@{start:.10g}-{end:.10g}.mp4")
                write = partial(cut_clip, timeline.video, start, end)
                yield path, Export(ascii(timeline.video), write)


def cut_clip(video: str, start: float, end: float, path: Path) -> None:
    """Write some seconds of a video as an MP4, at its full size and rate."""
    frames = read_frames(Path(video), Video(max_size=0, rate=0), Span(start, end), colour=True)
    write_video(path, ((frame.time, frame.image) for frame in frames))

"""inspect: what a file, a stage folder or a data set holds, and what is wrong with it."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from actionrec.datasets.annotations import Recording
from actionrec.datasets.annotations.records import late_bouts
from actionrec.datasets.clips import Clip, Dataset
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ActionrecError, ClipError
from actionrec.progress import progress
from actionrec.settings.resolve import SettingOverrides, flatten
from actionrec.settings.schema import Settings, Video
from actionrec.stages.clip_files import SIGNATURE
from actionrec.stages.feature_folders import FeatureFolder, stage_indexes
from actionrec.stages.sources import has_changed
from actionrec.stages.train import recordings_of, settings_for
from actionrec.stages.workers import WORKER_DIED, ExecutionOptions, in_workers
from actionrec.store.artifact import reading, status
from actionrec.store.index import INDEX_NAME, index_above, made_by, read_index
from actionrec.text import printable
from actionrec.video.decode import decode_path, duration
from actionrec.video.frames import working_frames

type Findings = dict[str, Any]  # as `--json` prints them; "problems" gives a cause by clip

_MOST_ENTRIES = 70  # of a table, on a terminal


def inspect(
    path: Path, overrides: SettingOverrides, execution: ExecutionOptions, videos: Path | None = None
) -> Findings:
    """Examine a path, whatever it holds. `videos` is where annotations' videos are."""
    if not path.exists():
        raise ActionrecError(f"{path}: no such file or folder")
    if (path / INDEX_NAME).is_file():
        first, *others = (index.folder for index in stage_indexes(path))
        return _work_folder(path, [first, *others]) if others else _stage_folder(first)
    if path.is_file() and path.suffix.lower() in (".h5", ".hdf5"):
        return _artifact(path)
    settings = settings_for([path], overrides, videos)
    if settings.task == "timeline":
        return _annotations(
            recordings_of([path], settings, videos, need_videos=False), settings, execution
        )
    try:
        dataset = load_dataset([path], settings.data)
    except ActionrecError:  # a folder with no videos may be a work folder
        stages = [*path.glob(f"*/{INDEX_NAME}"), *path.glob(f"*/*/{INDEX_NAME}")]
        if not stages:
            raise
        folders = {index.folder for stage in stages for index in stage_indexes(stage.parent)}
        return _work_folder(path, sorted(folders))
    return _videos(dataset, settings.video, execution)


def as_text(findings: Findings) -> str:
    """Lay out findings for a terminal, cutting long tables short."""

    def lines(tree: Findings, indent: str) -> Iterator[str]:
        width = max(
            (len(key) for key, value in tree.items() if not isinstance(value, dict)), default=0
        )
        is_cut_short = bool(indent) and len(tree) > _MOST_ENTRIES
        entries = list(tree.items())
        for key, value in entries[:_MOST_ENTRIES] if is_cut_short else entries:
            if not isinstance(value, dict):
                yield printable(f"{indent}{key:{width}}  {value}")
            elif value and key != "problems":
                yield printable(f"{indent}{key}")
                yield from lines(value, indent + "  ")
        if is_cut_short:
            yield f"{indent}and {len(tree) - _MOST_ENTRIES} more (see --json)"

    return "\n".join(lines(findings, ""))


def _artifact(path: Path) -> Findings:
    try:
        with reading(path) as file:
            notes, layout = dict(file.notes), file.layout()
            for name in layout:  # reading checks the checksums
                for _ in file.pieces([name]):
                    pass
    except ClipError as error:
        return {"kind": "record of a failed clip", "problems": {path.stem: str(error)}}
    for too_long_to_print in (SIGNATURE, "metrics", "result", "json"):
        notes.pop(too_long_to_print, None)
    settings = flatten(notes.pop("settings"))
    findings = {"kind": notes.pop("kind"), **notes, "problems": {}}
    if (found := index_above(path)) and found[0].kind == findings["kind"]:
        index, n = found
        findings |= {"source": index.clips[n].source, "label": index.clips[n].label}
        findings["state"] = (
            "stale" if has_changed(index.clips[n]) else status(path, index.header(n)).state
        )
    arrays = {
        name: f"{' x '.join(map(str, shape))} {kind}" for name, (shape, kind) in layout.items()
    }
    return findings | {"arrays": arrays, "settings": settings}


def _clip_counts(dataset: Dataset) -> Findings:
    clips = dataset.clips
    return {
        "clips": len(clips),
        "absent": dataset.absent,
        "unlabelled": sum(not clip.label for clip in clips),
        "subjects": len({clip.subject for clip in clips} - {""}),
        "labels": dict(sorted(Counter(clip.label for clip in clips if clip.label).items())),
    }


def _stage_folder(folder: Path) -> Findings:
    root, problems = read_index(folder), {}
    states = dict.fromkeys(("done", "failed", "missing", "stale", "damaged"), 0)
    for index, positions in FeatureFolder(root).clip_folders:
        for n in positions:
            found, clip = status(index.path(n), index.header(n)), index.clips[n]
            changed = found.state == "done" and has_changed(clip)
            states["stale" if changed else found.state] += 1
            if changed or found.state != "done":
                problems[clip.id] = (
                    "stale: its video has changed" if changed else found.error or found.state
                )
    settings = flatten({"preset": root.settings.preset} | made_by(root.kind, root.settings))
    return {
        "kind": root.kind,
        **_clip_counts(root.dataset),
        "files": states,
        "settings": settings,
        "problems": problems,
    }


def _work_folder(folder: Path, stages: list[Path]) -> Findings:
    found = {os.path.relpath(stage, folder): _stage_folder(stage) for stage in stages}
    return {
        "kind": "work folder",
        "stages": {
            name: f"{each['kind']}: "
            + ", ".join(f"{n} {state}" for state, n in each["files"].items() if n)
            for name, each in found.items()
        },
        "problems": {
            f"{name}/{clip}": why
            for name, each in found.items()
            for clip, why in each["problems"].items()
        },
    }


def _videos(dataset: Dataset, settings: Video, execution: ExecutionOptions) -> Findings:
    items = [(clip, settings) for clip in dataset.clips]
    results = in_workers(_probe, items, execution, lambda _: WORKER_DIED)
    found = dict(sorted(progress(results, "inspect", len(items))))
    good = [result for result in found.values() if not isinstance(result, str)]
    return {
        "kind": "videos",
        **_clip_counts(dataset),
        "readable": len(good),
        "frames": sum(frames for frames, _, _ in good),
        "seconds": round(sum(seconds for _, seconds, _ in good), 2),
        "sizes": dict(Counter(size for _, _, size in good).most_common()),
        "problems": {dataset.clips[n].id: why for n, why in found.items() if isinstance(why, str)},
    }


def _annotations(
    recordings: Sequence[Recording], settings: Settings, execution: ExecutionOptions
) -> Findings:
    found = _videos(Dataset([each.clip for each in recordings]), settings.video, execution)
    for each in recordings:
        if each.clip.id not in found["problems"]:
            seconds_long = duration(Path(each.clip.source), settings.video.picture_rate)
            if late := late_bouts(each, seconds_long):
                found["problems"][each.clip.id] = late.text
    bouts = [bout for each in recordings for bout in each.bouts]
    seconds: Counter[str] = Counter()
    for bout in bouts:
        seconds.update({bout.label: bout.end - bout.start if bout.end < math.inf else 0})
    return {
        "kind": "annotations",
        "recordings": len(recordings),
        "subjects": found["subjects"],
        "bouts": len(bouts),
        "point_events": sum(bout.start == bout.end for bout in bouts),
        "labels": dict(sorted(Counter(bout.label for bout in bouts).items())),
        "seconds_by_label": {label: round(seconds[label], 2) for label in sorted(seconds)},
        "who": dict(sorted(Counter(bout.who for bout in bouts if bout.who).items())),
        **{key: found[key] for key in ("readable", "frames", "seconds", "sizes", "problems")},
    }


def _probe(item: tuple[Clip, Video]) -> tuple[int, float, str] | str:
    """Decode a whole clip as it is stored: its frames, seconds and upright size, or its fault."""
    clip, settings = item
    stored = Video(max_size=0, rate=0, crop=settings.crop)
    pictures = decode_path(Path(clip.source), settings.picture_rate, clip.start)
    try:
        frames = working_frames(pictures, stored, clip.span)
        first = next(frames)
        times = [first.time, *(frame.time for frame in frames)]
    except ClipError as error:
        return str(error)
    seconds = (times[-1] - times[0]) * len(times) / max(len(times) - 1, 1)
    return len(times), seconds, "{}x{}".format(*first.size)

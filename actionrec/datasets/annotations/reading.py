"""From files and folders of annotations, in any format, to recordings."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from actionrec.datasets.annotations.clocks import bouts_by_video
from actionrec.datasets.annotations.formats import SUFFIXES, format_of
from actionrec.datasets.annotations.matching import Matcher
from actionrec.datasets.annotations.records import Bout, Recording, Sheet, in_order
from actionrec.datasets.clips import (
    Clip,
    folded,
    spelt_alike,
    with_ids,
    with_patterns,
    with_validation_settled,
)
from actionrec.datasets.media import is_clutter
from actionrec.datasets.official import apply_official, read_official
from actionrec.datasets.tables import ContentError, located
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.settings.schema import Data, Video

log = logging.getLogger(__name__)

_EXPECTED = (
    "give a table with the columns video, start, end and label, a file from BORIS, ELAN or "
    "Label Studio, ActivityNet JSON, WebVTT or JSON Lines"
)


def read_annotations(
    paths: Sequence[Path],
    data: Data,
    *,
    videos: Path | None = None,
    need_videos: bool = True,
    video: Video | None = None,
) -> list[Recording]:
    """Read annotations, and find the videos that they are about.

    Parameters
    ----------
    paths
        Files of annotations, or folders that hold them at any depth. What several say about one
        video is joined.
    data
        Its `subject` pattern and official `splits` apply to the recordings, as to a list's clips.
    videos
        A folder in which to look for the videos by name, before looking beside each file.
    need_videos
        If false, a name that fits no video, or several, is kept as the source of its recording.
    video
        Its `picture_rate` gives the times in a folder of pictures.

    Returns
    -------
    list of Recording
        One for each video, sorted by id.
    """
    matcher = Matcher(videos)
    sheets = [(file, sheet) for path in paths for file, sheet in _sheets(path)]
    if not sheets:
        raise ActionrecError(f"{some_of(paths)}: there are no annotations of any video")
    sources = [matcher.sources(file, sheet) for file, sheet in sheets]
    if need_videos:
        matcher.check()
    bouts: dict[str, list[Bout]] = defaultdict(list)
    about: dict[str, list[tuple[Path, Sheet]]] = defaultdict(list)
    first_names: dict[str, str] = {}  # a video that is reached by two links is one recording
    for (file, sheet), own in zip(sheets, sources, strict=True):
        with located(file):
            by_video = bouts_by_video(sheet, own, video or Video())
            for source, found in zip(own, by_video, strict=True):
                source = first_names.setdefault(os.path.realpath(source), source)
                bouts[source] += found
                about[source].append((file, sheet))
    bouts = _with_names_spelt_alike(bouts)
    labels = sorted({bout.label for own in bouts.values() for bout in own})
    if alike := sorted(set(labels) - set(spelt_alike(labels))):
        log.warning("labels that differ from another only in case stay apart: %s", some_of(alike))
    root = os.path.commonpath([os.path.dirname(source) for source in about])
    clips = _with_subjects([_clip(source, root, own) for source, own in about.items()], bouts)
    clips = with_patterns(_with_roles(clips, data), Data(subject=data.subject))
    return [Recording(clip, in_order(bouts[clip.source])) for clip in with_ids(clips)]


def _sheets(path: Path) -> Iterator[tuple[Path, Sheet]]:
    """Read a file, or those of a folder that hold annotations."""
    if not path.exists():
        raise ActionrecError(f"{path}: no such file or folder")
    others = []
    for file in _files_in(path) if path.is_dir() else [path]:
        with located(file):
            found = format_of(file)
            if found and (found.has_times or file == path):
                yield from ((file, sheet) for sheet in found.read())
            elif file == path:
                raise ContentError(f"it holds no annotations in a known format; {_EXPECTED}")
            else:
                others.append(file)
    if others:
        log.warning(
            "files with no timed annotations in a known format are left out: %s", some_of(others)
        )


def _files_in(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.suffix.lower() in SUFFIXES)
    visible = (file for file in files if not any(map(is_clutter, file.relative_to(folder).parts)))
    return sorted(filter(Path.is_file, visible))


def _with_names_spelt_alike(bouts: dict[str, list[Bout]]) -> dict[str, list[Bout]]:
    spellings = iter(spelt_alike([bout.who for own in bouts.values() for bout in own]))
    return {video: [replace(b, who=next(spellings)) for b in own] for video, own in bouts.items()}


def _clip(source: str, root: str, sheets: list[tuple[Path, Sheet]]) -> Clip:
    name = os.path.relpath(source, root)
    roles = {sheet.role for _, sheet in sheets if sheet.role}
    subjects = {folded(sheet.subject): sheet.subject for _, sheet in sheets if sheet.subject}
    if len(roles) > 1 or len(subjects) > 1:
        files = some_of(dict.fromkeys(file for file, _ in sheets))
        what = "sides of the split" if len(roles) > 1 else f"subjects ({some_of(subjects)})"
        raise ActionrecError(f"{files}: {name} is given two {what}; a recording has one")
    return Clip(name, source, subject="".join(subjects.values()), roles="".join(roles))


def _with_subjects(clips: list[Clip], bouts: dict[str, list[Bout]]) -> list[Clip]:
    """Where each recording follows one individual, and not always the same, that is its subject."""
    people = [{bout.who for bout in bouts[clip.source]} - {""} for clip in clips]
    one_each = all(len(own) == 1 for own in people) and len(set().union(*people)) > 1
    if not one_each or any(clip.subject for clip in clips):
        return clips
    return [replace(clip, subject=own.pop()) for clip, own in zip(clips, people, strict=True)]


def _with_roles(clips: list[Clip], data: Data) -> list[Clip]:
    if data.splits:
        listed = apply_official(clips, read_official(Path(data.splits))).clips
        if any(clip.last >= 0 for clip in listed):
            raise UsageError(f"{data.splits} cuts videos into ranges, and a recording stays whole")
        return list({clip.source: replace(clip, label="") for clip in listed}.values())
    blank = [clip.id for clip in clips if not clip.roles]
    if 0 < len(blank) < len(clips):
        raise ActionrecError(f"{some_of(blank, 3)}: no split is given, while others have one")
    return with_validation_settled(clips)

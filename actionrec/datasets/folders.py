"""Clips found in folders of `<label>/<clip>`, or named one by one."""

import mimetypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from actionrec.datasets.clips import TRAIN, UNUSED, Clip, role_named, tidy, with_validation_settled
from actionrec.datasets.media import has_video_suffix, is_clutter
from actionrec.video.decode import holds_video, pictures_in

_OTHER_SUFFIXES = frozenset(
    [".bb", ".boris", ".db", ".eaf", ".h5", ".ini", ".mat", ".md", ".npy", ".npz", ".pfsx", ".toml"]
)
_PROXY_SUFFIXES = (".lrv", ".lrf")  # a camera's small copy of the video beside it
_THUMBNAIL_SUFFIXES = (".thm", ".scr")


def clips_named(paths: Sequence[Path]) -> list[Clip]:
    """Find the clips in folders, video files and picture folders, as a shell lists them.

    The first level of folders gives the labels, or the level under `train/`, `val/` and `test/`.
    Several folders are data sets if they hold folders of clips, and otherwise labels or splits.
    """
    given = _without_sidecars(list(dict.fromkeys(map(os.path.abspath, paths))))
    found = {path: _sources(path, frozenset()) if os.path.isdir(path) else [path] for path in given}
    sources = list(dict.fromkeys(source for group in found.values() for source in group))
    if not sources:
        return []
    if len(given) == 1 and sources != given:
        return _labelled(given[0], given[0], sources)
    root = os.path.commonpath({os.path.dirname(source) for source in sources})
    if not all(_is_dataset(path, group) for path, group in found.items() if group):
        return _labelled(root, root, sources)
    root = os.path.commonpath(given)
    clips = {c.source: c for path, group in found.items() for c in _labelled(root, path, group)}
    if len({clip.label for clip in clips.values()} - {""}) < 2:  # as in walk/videos and run/videos
        return _labelled(root, root, sources)
    default_role = TRAIN if any(clip.roles for clip in clips.values()) else ""
    return [Clip(c.id, c.source, c.label, roles=c.roles or default_role) for c in clips.values()]


def _is_dataset(path: str, sources: list[str]) -> bool:
    """Whether most clips lie in folders of this one, which is not itself a side of a split."""
    nested = sum(path not in (source, os.path.dirname(source)) for source in sources)
    return 2 * nested > len(sources) and not role_named(os.path.basename(path))


class _Place(NamedTuple):
    """What the folders above a clip are called, as far as they can give a role or a label."""

    first: str = ""  # the outermost folder's name
    role: str = ""  # the role of the first folder that is named for one, such as `train`
    above_role: str = ""  # the name of that folder's parent
    below_role: str = ""  # the name of the next folder down


def _place(folder: str, top: str) -> _Place:
    names = ["", *(tidy(name) for name in Path(folder).relative_to(top).parts), ""]
    for n, name in enumerate(names):
        if role := role_named(name):
            return _Place(names[1], role, names[n - 1], names[n + 1])
    return _Place(names[1])


def _labelled(root: str, top: str, sources: list[str]) -> list[Clip]:
    """Make clips with ids relative to `root`, and labels and roles from the folders below `top`."""
    folders = [os.path.dirname(source) for source in sources]
    places = {folder: _place(folder, top) for folder in set(folders)}
    meanings = _labels_and_roles(set(places.values()))
    clips = []
    for source, folder in zip(sources, folders, strict=True):
        label, role = meanings[places[folder]]
        clips.append(Clip(source.removeprefix(root).lstrip(os.sep), source, label, roles=role))
    return with_validation_settled(clips)


def _labels_and_roles(places: set[_Place]) -> dict[_Place, tuple[str, str]]:
    """Tell `train/<label>/` and `<label>/train/` from a class that happens to be called train."""
    has_sides = len({place.role for place in places} - {""}) > 1
    labels_are_below = any(place.below_role for place in places)
    has_other_folders = any(place.first and not place.role for place in places)
    if has_other_folders and not (has_sides and labels_are_below):
        return {place: (place.first, "") for place in places}
    return {
        place: (
            place.below_role if labels_are_below else place.above_role,
            (place.role or UNUSED) if has_sides else "",
        )
        for place in places
    }


def _sources(folder: str, above: frozenset[str]) -> list[str]:
    """List the videos and the picture folders in a folder and below it."""
    if (real := os.path.realpath(folder)) in above:  # a link back to a folder that holds it
        return []
    with os.scandir(folder) as listing:
        entries = sorted((e for e in listing if not is_clutter(e.name)), key=lambda e: e.name)
    files = [entry.path for entry in entries if not entry.is_dir()]
    found = _without_sidecars(list(filter(_is_video, files))) + _stacks(files)
    for entry in entries:
        if entry.is_dir():
            found += _sources(entry.path, above | {real})
    return found or ([folder] if len(pictures_in(Path(folder))) > 1 else [])


def _stacks(files: list[str]) -> list[str]:
    """List the TIFF files of several pages. If the first has one, they are a clip's pictures."""
    tiffs = [path for path in files if path.lower().endswith((".tif", ".tiff"))]
    if not tiffs or not holds_video(Path(tiffs[0])):
        return []
    return [path for path in tiffs if holds_video(Path(path))]


def _without_sidecars(paths: list[str]) -> list[str]:
    """Drop a camera's thumbnails, and its proxies unless they are all that was kept."""
    videos = [path for path in paths if not path.lower().endswith(_THUMBNAIL_SUFFIXES)]
    return [path for path in videos if not path.lower().endswith(_PROXY_SUFFIXES)] or videos


def _is_video(path: str) -> bool:
    """Judge by the suffix if it is known, so that a broken video is reported; else by content."""
    if has_video_suffix(path):
        return True
    suffix = os.path.splitext(path)[1].lower()
    kind = mimetypes.types_map.get(suffix, "")
    unknown = suffix not in _OTHER_SUFFIXES and kind in ("", "application/octet-stream")
    return unknown and os.path.isfile(path) and holds_video(Path(path))

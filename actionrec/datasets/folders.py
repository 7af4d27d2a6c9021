"""Clips found in a folder of `<label>/<clip>`, or named one by one."""

import mimetypes
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from actionrec.datasets.clips import ROLE_WORDS, Clip, tidy
from actionrec.video.decode import holds_video, pictures_in

_VIDEO_SUFFIXES = frozenset(
    [
        ".3gp",
        ".asf",
        ".avi",
        ".divx",
        ".dv",
        ".flv",
        ".gif",
        ".h264",
        ".m2ts",
        ".m4v",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".mxf",
        ".ogv",
        ".ts",
        ".vob",
        ".webm",
        ".wmv",
        ".y4m",
    ]
)
_OTHER_SUFFIXES = frozenset([".bb", ".db", ".h5", ".ini", ".mat", ".md", ".npy", ".npz", ".toml"])
_CLUTTER = ("__MACOSX", "@eaDir")  # folders that archivers and file servers add


def clips_in(folder: Path) -> list[Clip]:
    """The first level of folders gives the labels, or the second under `train/` and `test/`."""
    root = Path(os.path.abspath(folder))
    sources = list(_sources(root, frozenset()))
    return _relative_to(root.parent if sources == [root] else root, sources)


def clips_named(paths: Sequence[Path]) -> list[Clip]:
    """Videos as a shell lists them. Those from several folders are labelled as in `clips_in`."""
    sources: list[Path] = []
    for path in map(Path, map(os.path.abspath, paths)):
        sources += _sources(path, frozenset()) if path.is_dir() else [path]
    if not sources:
        return []
    root = Path(os.path.commonpath([source.parent for source in sources]))
    return _relative_to(root, list(dict.fromkeys(sources)))


def _relative_to(root: Path, sources: list[Path]) -> list[Clip]:
    names = [source.relative_to(root) for source in sources]
    roles = [ROLE_WORDS.get(name.parts[0].lower(), "") for name in names]
    depth = int(all(roles) and len(set(roles)) == 2 and all(len(name.parts) > 2 for name in names))
    return [
        Clip(
            name.as_posix(),
            str(source),
            label=tidy(name.parts[depth]) if len(name.parts) > 1 else "",
            roles=role if depth else "",
        )
        for source, name, role in zip(sources, names, roles, strict=True)
    ]


def _sources(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back to a folder that holds it
        return
    entries = sorted(e for e in folder.iterdir() if not e.name.startswith((".", *_CLUTTER)))
    found: list[Path] = []
    for entry in entries:
        if entry.is_dir():
            found += _sources(entry, above | {real})
        elif _is_video(entry):
            found.append(entry)
    yield from found or ([folder] if len(pictures_in(folder)) > 1 else [])


def _is_video(path: Path) -> bool:
    """By suffix where that is known, so that a broken video is reported; otherwise by content."""
    suffix = path.suffix.lower()
    kind = mimetypes.types_map.get(suffix, "")
    if suffix in _VIDEO_SUFFIXES or kind.startswith("video/"):
        return True
    unknown = suffix not in _OTHER_SUFFIXES and kind in ("", "application/octet-stream")
    return unknown and path.is_file() and holds_video(path)

"""Which files are videos, and where a video is that a list or an annotation file names."""

import mimetypes
import operator
import os
import re
from collections import defaultdict
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from actionrec.datasets.clips import folded

# fmt: off
_VIDEO_SUFFIXES = frozenset([
    ".3gp", ".asf", ".avi", ".divx", ".dv", ".flv", ".gif", ".h264", ".m2ts", ".m4v", ".mkv",
    ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
    *(suffix for suffix, kind in mimetypes.types_map.items() if kind.startswith("video/")),
])
# fmt: on
REPORT_MEDIA = "actionrec-media"  # the folder in which a report keeps its videos and posters
# Hidden names, and what archivers, file servers and our own reports add
_CLUTTER = (".", "__MACOSX", "@eaDir", REPORT_MEDIA)


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name was put there by a program, and is passed over."""
    return name.startswith(_CLUTTER)


def has_video_suffix(name: str) -> bool:
    """Whether a name ends as a video file's usually does."""
    return name[name.rfind(".") :].lower() in _VIDEO_SUFFIXES


def path_parts(name: str) -> list[str]:
    """Split a path, which may be from any operating system, into its folders and its name."""
    return [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]


def base_name(name: str) -> str:
    """Return the last part of a path from any operating system, or "" if it has none."""
    parts = path_parts(name)
    return parts[-1] if parts else ""


def name_key(name: str) -> str:
    """Return a key that is equal for one video under any folder, video suffix, case or encoding."""
    last = folded(base_name(name))
    return last.rpartition(".")[0] if has_video_suffix(last) else last


class VideoFinder:
    """Finds videos in and below one folder. No folder is listed more than once."""

    def __init__(self, folder: Path) -> None:
        self.folder = os.path.abspath(folder)
        self._listings: dict[str, dict[str, list[str]]] = {}

    def at(self, name: str) -> str:
        """Return the absolute path that `name` means from the folder, whether or not it exists.

        A part that differs only in case or encoding from one on disk is spelt as it is there.
        """
        path = os.path.normpath(os.path.join(self.folder, name.replace("\\", "/")))
        if os.path.exists(path):
            return path
        respelt = os.sep
        for part in path_parts(path):
            spellings = self._listing(respelt).get(folded(part), [])
            respelt = os.path.join(respelt, spellings[0] if len(spellings) == 1 else part)
        return respelt if os.path.exists(respelt) else path

    def named(self, name: str) -> list[str]:
        """Return the videos, at any depth, that best fit a path from another computer.

        The same file name fits better than the same stem, and then more of the same folders.
        """
        wanted = [folded(part) for part in reversed(path_parts(name))]

        def fit(path: str) -> tuple[bool, int, bool]:
            own = [folded(part) for part in reversed(path_parts(path))]
            folders_agree = map(operator.eq, own[1:], wanted[1:], strict=False)  # innermost first
            same_folders = sum(takewhile(bool, folders_agree))
            return own[0] == wanted[0], same_folders, os.path.isfile(path)

        candidates = self._by_key.get(name_key(name), [])
        best = max(map(fit, candidates), default=None)
        return [path for path in candidates if fit(path) == best]

    def name_keys(self) -> list[str]:
        """Return the `name_key` of everything in and below the folder that may be a video."""
        return list(self._by_key)

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            readable = os.path.isdir(folder) and os.access(folder, os.R_OK)
            for entry in os.listdir(folder) if readable else ():
                self._listings[folder][folded(entry)].append(entry)
        return self._listings[folder]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        """Every file and every folder of pictures, by `name_key`. No file is opened."""
        found, seen = defaultdict(list), set()
        for folder, folders, files in os.walk(self.folder, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:  # a link to a folder already listed
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not is_clutter(name))
            for name in sorted(files):
                found[name_key(name)].append(os.path.join(folder, name))
            if _are_frames(files):
                found[name_key(folder)].append(folder)
        return dict(found)


def names_a_video(name: str, folder: Path) -> bool:
    """Whether a cell of a table in `folder` seems to be a video's path."""
    return has_video_suffix(name) or (bool(name) and is_video_at(os.path.join(folder, name)))


def is_video_at(path: str) -> bool:
    """Whether there is a file at this path, or a folder of pictures."""
    return _are_frames(os.listdir(path)) if os.path.isdir(path) else os.path.isfile(path)


def _are_frames(names: list[str]) -> bool:
    kinds = (mimetypes.types_map.get(os.path.splitext(name)[1].lower(), "") for name in names)
    pictures = sum(kind.startswith("image/") for kind in kinds)
    return pictures > 1 and not any(map(has_video_suffix, names))

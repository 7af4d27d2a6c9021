"""From the names that annotation files give their videos to the videos on this computer."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from actionrec.datasets.annotations.records import Sheet
from actionrec.datasets.clips import folded
from actionrec.datasets.media import VideoFinder, base_name, is_video_at, name_key, path_parts
from actionrec.errors import ActionrecError, UsageError, some_of

_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")


class Matcher:
    """Matches names to videos, and remembers those that it could not match.

    `videos` is a folder that is searched first, or the one video that the files are about.
    """

    def __init__(self, videos: Path | None) -> None:
        if videos and not videos.exists():
            raise UsageError(f"{videos}: there is no such folder of videos")
        self._videos = videos
        self._finders: dict[Path, VideoFinder] = {}
        self._missing: dict[Path, dict[str, None]] = defaultdict(dict)
        self._ambiguous: list[str] = []
        self._claims: dict[tuple[Path, str], str] = {}  # by file and video, the first name for it

    def sources(self, file: Path, sheet: Sheet) -> list[str]:
        """Return an absolute path for each of a sheet's videos, even for one that is not there."""
        if not sheet.names and self._videos and self._videos.is_file():
            return [os.path.abspath(self._videos)]
        names = sheet.names or (file.stem.removesuffix(".eaf"),)
        return [self._source(file, name, sheet.naming) for name in names]

    def check(self) -> None:
        """Refuse to go on if any name fitted no video, or several."""
        if self._ambiguous:
            raise ActionrecError(
                f"{'; '.join(self._ambiguous[:3])}. Correct the paths, or give --videos a folder "
                "in which each name fits one video"
            )
        if self._missing:
            names = [name for own in self._missing.values() for name in own]
            where = f"under {self._videos}" if self._videos else "beside it"
            raise ActionrecError(
                f"{some_of(self._missing, 3)}: no video called {some_of(names)} is {where}. "
                "Give their folder as --videos, or remove the annotations of any that are gone"
            )

    def _source(self, file: Path, name: str, naming: str) -> str:
        found = next(filter(None, self._candidates(file, name, naming)), [])
        if len(found) > 1:
            self._ambiguous.append(f"{file}: {name} could be any of {some_of(found)}")
        elif not found:
            self._missing[file][name] = None
        elif _are_apart(rival := self._claims.setdefault((file, found[0]), name), name):
            self._ambiguous.append(f"{file}: {rival} and {name} would both be {found[0]}")
        else:
            return found[0]
        if naming == "upload":
            name = os.path.join(os.path.dirname(name), _without_prefix(name))
        return self._finder(file.parent).at(name)

    def _candidates(self, file: Path, name: str, naming: str) -> Iterator[list[str]]:
        """Yield what fits in each place, from the most telling place to the least."""
        spellings = list(dict.fromkeys([name, unquote(name)]))
        if naming == "id":
            spellings.append(f"v_{name}")  # as ActivityNet's own downloads are called
        elif naming == "upload":
            spellings.append(_without_prefix(name))
        folders = [file.parent]
        if self._videos and self._videos.is_file():
            fits = name_key(self._videos.name) in map(name_key, spellings)
            yield [os.path.abspath(self._videos)] if fits else []
        elif self._videos:
            folders.insert(0, self._videos)
        for folder in folders:
            finder = self._finder(folder)
            as_written = finder.at(name)
            if is_video_at(as_written) and (folder == file.parent or not os.path.isabs(name)):
                yield [as_written]
            yield from map(finder.named, spellings)
            if naming == "upload":
                wanted = name_key(_without_prefix(name))
                keys = [key for key in finder.name_keys() if _as_uploaded(key) == wanted]
                yield [path for key in keys for path in finder.named(key)]

    def _finder(self, folder: Path) -> VideoFinder:
        return self._finders.setdefault(folder, VideoFinder(folder))


def _without_prefix(name: str) -> str:
    """Return a file's name without the random prefix that Label Studio gives an upload."""
    last = base_name(name)
    return last[prefix.end() :] if (prefix := _UPLOAD_PREFIX.match(last)) else last


def _as_uploaded(name: str) -> str:
    """A server built on Django turns spaces into underscores and drops most punctuation."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def _are_apart(first: str, second: str) -> bool:
    """Whether two names are in folders of different names, as day1/a.mp4 and day2/a.mp4 are."""
    paths = path_parts(first), path_parts(second)
    folders = [folded(parts[-2]) if len(parts) > 1 else "" for parts in paths]
    return all(folders) and folders[0] != folders[1]

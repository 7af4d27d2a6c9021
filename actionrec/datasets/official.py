"""The official lists of KTH, HMDB51, J-HMDB and UCF101, as distributed, matched to videos."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from actionrec.datasets.clips import TEST, TRAIN, UNUSED, Clip, Dataset, folded, tidy
from actionrec.datasets.media import name_key
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.text import read_text

log = logging.getLogger(__name__)

_HMDB_FILE = re.compile(r"(?!\.)(.+)_test_split(\d+)\.txt", re.IGNORECASE)
_UCF_FILE = re.compile(r"(train|test)list(\d+)\.txt", re.IGNORECASE)
_KTH_FILE = "00sequences.txt"
_ROLES = {"train": TRAIN, "training": TRAIN, "validation": TRAIN, "test": TEST}


@dataclass(frozen=True)
class Entry:
    """One clip as an official list names it."""

    name: str  # the video's name
    label: str
    roles: str
    subject: str = ""
    frames: tuple[int, int] = (0, -1)  # the first and the last, from 0


def read_official(path: Path) -> list[Entry]:
    """Read KTH's file, or a folder with any of the data sets' lists."""
    if not path.exists():
        raise UsageError(f"{path}: there are no such split lists")
    if path.is_file():
        if _HMDB_FILE.fullmatch(path.name) or _UCF_FILE.fullmatch(path.name):
            raise UsageError(f"{path} is one list of a set; give the folder that holds them all")
        return _read_kth(path)
    files = sorted(path.rglob("*.[tT][xX][tT]"))
    for pattern, read in ((_HMDB_FILE, _hmdb_rows), (_UCF_FILE, _ucf_rows)):
        lists = [(file, match) for file in files if (match := pattern.fullmatch(file.name))]
        if len(folders := sorted({file.parent for file, _ in lists})) > 1:
            raise UsageError(f"{path} holds several sets of lists; give one of {some_of(folders)}")
        if lists:
            return _join([row for file, match in lists for row in read(file, match)])
    if kth := [file for file in files if file.name.lower() == _KTH_FILE]:
        return _read_kth(kth[0])
    raise UsageError(
        f"{path} holds no split lists (<class>_test_split1.txt, trainlist01.txt or {_KTH_FILE})"
    )


def apply_official(clips: list[Clip], entries: list[Entry]) -> Dataset:
    """Return the listed clips that are present, with the lists' labels, roles and ranges.

    Clips that no split uses are kept, so that their features exist if the lists are edited.
    """
    on_disk, listings = defaultdict(list), defaultdict(set)
    for entry in entries:
        listings[_key(entry.name)].add(entry.label)
    for clip in clips:
        name = os.path.basename(clip.source)
        if _key(name) not in listings and not os.path.isdir(clip.source):
            name = os.path.splitext(name)[0]  # a suffix that is not a usual one for video
        on_disk[_key(name)].append(clip)
    found, absent = [], 0
    for entry in entries:
        candidates = on_disk[_key(entry.name)]
        candidates = [c for c in candidates if c.last < 0 or (c.first, c.last) == entry.frames]
        if len(candidates) > 1 or len(listings[_key(entry.name)]) > 1:
            label = folded(entry.label)
            candidates = [c for c in candidates if folded(Path(c.source).parent.name) == label]
        if len(candidates) > 1:
            sources = some_of(clip.source for clip in candidates)
            raise ActionrecError(f"the lists' {entry.name} could be any of {sources}; keep one")
        is_used = any(role != UNUSED for role in entry.roles)
        if is_used and not candidates:
            absent += 1
        found += [
            replace(
                clip,
                label=entry.label,
                subject=entry.subject or clip.subject,
                roles=entry.roles,
                first=entry.frames[0],
                last=entry.frames[1],
            )
            for clip in candidates
        ]
    if not found:
        raise ActionrecError(
            f"none of the videos is in the lists, which name {some_of(listings, 2)}"
        )
    if unlisted := [c.id for key, group in on_disk.items() if key not in listings for c in group]:
        log.warning(
            "%d videos are in no list and are left out: %s", len(unlisted), some_of(unlisted)
        )
    return Dataset(found, absent)


def _key(name: str) -> str:
    """Match a list's name to a file's. KTH's files end in `_uncomp`, unlike its list's names."""
    return name_key(name).removesuffix("_uncomp")


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the place, for a message, and the text of each line that is not blank."""
    if not (text := read_text(path)).strip():
        raise ActionrecError(f"{path} is empty")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", line.strip()


type _Row = tuple[str, int, str, str, str]  # where it stands, split, label, name, role


def _hmdb_rows(path: Path, file: re.Match[str]) -> Iterator[_Row]:
    for where, line in _lines(path):
        if not (match := re.fullmatch(r"(.*\S)\s+([012])", line)):
            raise ActionrecError(f"{where}: expected a video's name and then 0, 1 or 2")
        yield where, int(file[2]), tidy(file[1]), match[1], match[2]


def _ucf_rows(path: Path, file: re.Match[str]) -> Iterator[_Row]:
    for where, line in _lines(path):
        video = PurePosixPath(re.sub(r"\s+\d+$", "", line).replace("\\", "/"))
        if len(video.parts) != 2:
            raise ActionrecError(f"{where}: expected <class>/<video>")
        yield where, int(file[2]), tidy(video.parts[0]), video.name, _ROLES[file[1].lower()]


def _join(rows: list[_Row]) -> list[Entry]:
    splits = sorted({row[1] for row in rows})
    roles: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for where, split, label, name, role in rows:
        if (other := roles[label, name].setdefault(split, role)) != role:
            both = "in both train and test" if {role, other} == {TRAIN, TEST} else "listed twice"
            raise ActionrecError(f"{where}: {name} is {both}")
    return [
        Entry(name, label, "".join(by_split.get(split, UNUSED) for split in splits))
        for (label, name), by_split in roles.items()
    ]


def _read_kth(path: Path) -> list[Entry]:
    """Read KTH's list. Its header gives each person's role; validation counts as training."""
    roles: dict[int, str] = {}
    entries = []
    for where, line in _lines(path):
        if match := re.match(r"(training|validation|test):\s*person(.*)", line, re.IGNORECASE):
            people = map(int, re.findall(r"\d+", match[2]))
            roles |= dict.fromkeys(people, _ROLES[match[1].lower()])
        elif match := re.match(r"(person(\d+)_([a-z]+)_d\d+)\s+(.*)", line, re.IGNORECASE):
            name, person, label, rest = match.groups()
            if "missing" in rest.lower():
                continue
            if not re.fullmatch(r"frames(\s*\d+\s*-\s*\d+\s*,?)+", rest, re.IGNORECASE):
                raise ActionrecError(f"{where}: expected ranges, as in 'frames 1-95, 96-185'")
            if int(person) not in roles:
                raise ActionrecError(f"{where}: the header gives person{person} no role")
            for first, last in re.findall(r"(\d+)\s*-\s*(\d+)", rest):
                if not 1 <= int(first) <= int(last):
                    raise ActionrecError(f"{where}: {first}-{last} is not a range of frames")
                role = roles[int(person)]
                entries.append(Entry(name, label, role, person, (int(first) - 1, int(last) - 1)))
        elif entries or re.search(r"\d\s*-\s*\d|_d\d", line):  # not prose
            raise ActionrecError(f"{where}: expected a line like 'person01_boxing_d1 frames 1-95'")
    if not entries:
        raise UsageError(f"{path} is not KTH's {_KTH_FILE}; for other data sets give a folder")
    return entries

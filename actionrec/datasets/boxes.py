"""Boxes round people or animals: MOTChallenge tracks, and the files that DenseTrackStab reads."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actionrec.arrays import Array, Rows
from actionrec.errors import ClipError
from actionrec.text import read_text

_LONGEST_GAP = 20  # frames: a gap in a track up to this long is interpolated on writing
_MOT_NAMES = ("{label}/{name}.txt", "{name}.txt", "{name}/gt/gt.txt", "{name}.csv")
_MOT_FORM = "expected frame, id, left, top, width and height, as in MOTChallenge"


@dataclass(frozen=True)
class BoxTable(Rows):
    """A row for each actor in each frame that has its box."""

    number: Array  # (n,) the frame's number among the decoded ones, from 0
    who: Array  # (n,) the actor's name
    box: Array  # (n, 4) left, top, width and height, in the upright video's pixels
    time: Array | None = None  # seconds, where they are known

    @classmethod
    def of(cls, rows: Sequence[tuple[int, str, Sequence[float]]]) -> BoxTable:
        """Make a table from (frame number, actor, box) rows."""
        numbers, names, boxes = zip(*rows, strict=True) if rows else ((), (), ())
        return cls(np.array(numbers, int), np.array(names, str), np.reshape(boxes, (-1, 4)))

    def mot_lines(self) -> Iterator[str]:
        """Write it as MOTChallenge text, whose ids are numbers: other names are numbered."""
        names = sorted(set(self.who.tolist()))
        are_numbers = all(name.isdecimal() for name in names)
        ids = {name: name if are_numbers else n for n, name in enumerate(names, 1)}
        boxes = {(number, who): box for number, who, box in self.filled(_LONGEST_GAP)}
        for number, who in sorted(boxes):
            box = ",".join(f"{value:.6g}" for value in boxes[number, who])
            yield f"{number + 1},{ids[who]},{box},1,-1,-1,-1\n"

    def filled(self, longest_gap: int) -> Iterator[tuple[int, str, Array]]:
        """Give each row, and rows in between where a track lacks only a few frames."""
        last: dict[str, tuple[int, Array]] = {}
        for row in np.argsort(self.number, kind="stable").tolist():
            number, who, box = int(self.number[row]), str(self.who[row]), self.box[row]
            before, old = last.get(who, (number, box))
            if number - before <= longest_gap:
                for between in range(before + 1, number):
                    yield between, who, old + (box - old) * (between - before) / (number - before)
            last[who] = number, box
            yield number, who, box


class _MotRow(NamedTuple):
    frame: int
    identity: int  # negative if the file tells no actors apart
    box: tuple[float, ...]
    is_ignored: bool


def are_bb_files(path: Path) -> bool:
    """Whether a file or folder holds DenseTrackStab's `.bb` boxes, and not tracks."""
    return any(path.rglob("*.bb")) if path.is_dir() else path.suffix.lower() == ".bb"


def tracks_path(place: str, video: Path) -> Path:
    """Find a video's MOTChallenge file: `place` itself, or the one of its name in that folder."""
    if Path(place).is_file():
        return Path(place)
    # MOTChallenge keeps a sequence's pictures in `<name>/img1/`.
    name = video.parent.name if video.name == "img1" else video.stem
    paths = [Path(place, each.format(label=video.parent.name, name=name)) for each in _MOT_NAMES]
    return next(filter(Path.is_file, paths), Path(place, f"{name}.txt"))


def _cells(line: str) -> list[str]:
    """Split a line. Semicolons and tabs leave the comma free to be a decimal mark."""
    delimiter = next((mark for mark in ";\t," if mark in line), " ")
    cells = next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() if delimiter == "," else cell.strip().replace(",", ".") for cell in cells]


def read_tracks(path: Path) -> BoxTable:
    """Read MOTChallenge text. Frames count from 1, unless the file has a frame 0."""
    if not path.is_file():
        raise ClipError(f"its box file {path} is missing")
    rows: list[_MotRow] = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        cells = _cells(line)
        if not any(cells):
            continue
        if not rows and not re.match(r"[-+]?\d", cells[0]):  # a header
            continue
        try:
            frame, identity, left, top, width, height, *rest = map(float, cells[:7])
            if not np.isfinite([frame, identity, left, top, width, height]).all() or frame < 0:
                raise ValueError
        except ValueError:
            raise ClipError(f"{path}, line {line_number}: {_MOT_FORM}") from None
        if width > 0 and height > 0:
            box = left, top, width, height
            rows.append(_MotRow(int(frame), int(identity), box, is_ignored=rest == [0]))
    # Ground truth marks with a 0 the boxes to pass over. Some programs write 0 for every box.
    rows = [row for row in rows if not row.is_ignored] or rows
    uses = Counter((row.frame, row.identity) for row in rows)
    for (frame, identity), count in uses.most_common(1):
        if count > 1:
            raise ClipError(
                f"{path}: frame {frame} has {count} boxes with the id {identity}. "
                "Give a tracker's output, not a detector's"
            )
    first = min([1, *(row.frame for row in rows)])
    return BoxTable.of([(n - first, str(1 if who < 0 else who), box) for n, who, box, _ in rows])


def boxes_path(folder: str, video: Path) -> Path:
    """Find a video's `.bb` file: `folder` if a file, else `<label>/<name>.bb` or `<name>.bb`."""
    if Path(folder).is_file():
        return Path(folder)
    nested = Path(folder, video.parent.name, f"{video.stem}.bb")
    return nested if nested.is_file() else Path(folder, nested.name)


def read_boxes(path: Path) -> list[Array]:
    """Read a `.bb` file into an (n, 4) array a frame: left, top, right and bottom, in pixels.

    A line is a frame number and then five numbers for each box. As in DenseTrackStab, the frame
    number and the fifth value (a confidence) are not used, and other lines are skipped.
    """
    if not path.is_file():
        raise ClipError(f"its box file {path} is missing")
    frames = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not re.match(r"\s*[-+]?\d", line):
            continue
        try:
            boxes = np.asarray_chkfinite(line.split()[1:], float).reshape(-1, 5)
            int(line.split()[0])  # only to check it
        except ValueError:
            raise ClipError(
                f"{path}, line {number}: expected a frame number, then five numbers for each box"
            ) from None
        frames.append(boxes[:, :4])
    return frames

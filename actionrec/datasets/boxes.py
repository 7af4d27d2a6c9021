"""Person boxes, in the files that DenseTrackStab's -H option reads."""

import re
from pathlib import Path

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.text import read_text


def boxes_path(folder: str, video: Path) -> Path:
    """`<folder>/<label>/<name>.bb` where there is one, else `<folder>/<name>.bb`."""
    nested = Path(folder, video.parent.name, f"{video.stem}.bb")
    return nested if nested.is_file() else Path(folder, nested.name)


def read_boxes(path: Path) -> list[Array]:
    """For each frame in turn, (n, 4) of left, top, right and bottom.

    A line is a frame number and then five numbers for each box. As in the original, the frame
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
            int(line.split()[0])
        except ValueError:
            raise ClipError(
                f"{path}, line {number}: expected a frame number, then five numbers for each box"
            ) from None
        frames.append(boxes[:, :4])
    return frames

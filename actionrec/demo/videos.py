"""The demo's files: trimmed clips, and recordings with a table of what happens in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from actionrec.arrays import Array
from actionrec.demo.figures import ACTIONS, RATE, perform
from actionrec.store.atomic import new_file
from actionrec.text import write_rows
from actionrec.video.write import write_video

_PEOPLE, _RECORDINGS = 5, 4
_ANNOTATED, _UNANNOTATED = ("wave", "walk", "jump", "box"), "bend"

type _Part = tuple[str, int, int]  # an action, its frames, and those of the pause after it


def draw_clips(folder: Path) -> None:
    """Write `videos/<action>/p<person>_<action>.mp4`, and `several.mp4` to try `detect` on."""
    for number, action in enumerate(ACTIONS):
        for person in range(1, _PEOPLE + 1):
            path = folder / "videos" / action / f"p{person}_{action}.mp4"
            _write_unless_there(path, perform(action, seed=100 * person + number))
    several = [(action, 2 * RATE, RATE) for action in _ANNOTATED]
    _write_unless_there(folder / "several.mp4", _in_turn(several, seed=7))


def draw_recordings(folder: Path) -> Path:
    """Write `recordings/day<n>.mp4` and their annotations, whose path is returned."""
    rows: list[Sequence[object]] = [("video", "start", "end", "label")]
    for day in range(1, _RECORDINGS + 1):
        random, name, frame = np.random.default_rng(day), f"recordings/day{day}.mp4", 0
        parts = [
            (action, int(random.integers(45, 70)), int(random.choice([0, RATE])))
            for action in random.permutation([*_ANNOTATED, _UNANNOTATED]).tolist()
        ]
        _write_unless_there(folder / name, _in_turn(parts, seed=1000 + day))
        for action, frames, pause in parts:
            if action != _UNANNOTATED:
                rows.append((name, frame / RATE, (frame + frames) / RATE, action))
            frame += frames + pause
    if not (table := folder / "annotations.csv").exists():
        with new_file(table, force=False) as path, path.open("w", newline="") as file:
            write_rows(file, rows)
    return table


def _in_turn(parts: Sequence[_Part], seed: int) -> Iterator[Array]:
    """Yield the frames of one figure, which none of the clips shows, doing each part in turn."""
    for action, frames, pause in parts:
        images = list(perform(action, seed, frames))
        yield from images + images[-1:] * pause


def _write_unless_there(path: Path, frames: Iterator[Array]) -> None:
    if not path.exists():
        with new_file(path, force=False) as temporary:
            write_video(temporary, ((n / RATE, frame) for n, frame in enumerate(frames)))

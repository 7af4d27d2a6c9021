"""The functions that `import actionrec` offers."""

import csv
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from actionrec.arrays import Arrays
from actionrec.errors import UsageError
from actionrec.recognizer import training
from actionrec.recognizer.detection import DetectOptions, Detector, Segment
from actionrec.recognizer.model import Recognizer, StrPath, VideoLike
from actionrec.settings.resolve import Changes
from actionrec.stages.runner import report_failures
from actionrec.stages.workers import Work, single_threaded
from actionrec.store.artifact import reading
from actionrec.video.decode import decode_arrays
from actionrec.video.write import write_lossless


@dataclass(frozen=True)
class Artifact:
    kind: str
    settings: dict[str, Any]
    attributes: dict[str, Any]
    arrays: Arrays


def read(path: StrPath) -> Artifact:
    """Read any file that actionrec wrote, whole."""
    with reading(Path(path)) as file:
        notes = file.notes
        return Artifact(notes.pop("kind"), notes.pop("settings"), notes, file.group())


def train(
    videos: StrPath | Sequence[VideoLike],
    labels: Sequence[str] | None = None,
    *,
    method: str = "fisher",
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    rate: float = 25.0,
    work: StrPath | None = None,
    jobs: int = 0,
) -> Recognizer:
    """Learn from a folder of `<label>/<clip>`, a CSV list, or clips and their `labels`.

    `settings` are by `section.key`, and `rate` is the frames a second of clips given as arrays.
    A `work` folder keeps what was extracted for the next call. Clips that fail are logged.
    """
    chosen = Changes.gather(
        options={"method": method, "preset": preset, **(settings or {})}
    ).apply()
    with tempfile.TemporaryDirectory(prefix="actionrec-") as scratch:
        if isinstance(videos, str | PathLike):
            if labels is not None:
                raise UsageError(
                    "labels go with a sequence of clips; a folder or a list has its own"
                )
            paths = [Path(videos)]
        elif labels is not None:
            paths = [_as_list(videos, labels, rate, Path(scratch))]
        elif all(isinstance(video, str | PathLike) for video in videos):
            paths = [Path(str(video)) for video in videos]
        else:
            raise UsageError("clips given as arrays need labels")
        recognizer, failures = training.train(
            paths, Path(work or scratch) / chosen.method, chosen, Work(jobs)
        )
    report_failures(failures)
    return recognizer


def detect(
    recognizer: Recognizer,
    video: VideoLike,
    options: DetectOptions | None = None,
    *,
    rate: float | None = None,
) -> Iterable[Segment]:
    """Yield a long video's segments as they end. Frames may come from an endless generator."""
    with single_threaded():
        yield from Detector(
            recognizer, recognizer.pictures(video, rate), options or DetectOptions()
        )


def _as_list(videos: Sequence[VideoLike], labels: Sequence[str], rate: float, folder: Path) -> Path:
    """Arrays become lossless files, so that they pass through the same stages as any clip."""
    if len(videos) != len(labels):
        raise UsageError(f"there are {len(videos)} clips and {len(labels)} labels")
    with (folder / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(("path", "label"))
        for number, (video, label) in enumerate(zip(videos, labels, strict=True)):
            path = folder / f"{number:06}.avi"
            if isinstance(video, str | PathLike):
                path = Path(video).absolute()
            else:
                write_lossless(
                    path, (picture.frame for picture in decode_arrays(video, rate)), rate
                )
            rows.writerow((path, label))
    return folder / "clips.csv"

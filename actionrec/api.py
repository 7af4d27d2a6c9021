"""The functions that `import actionrec` offers."""

import csv
import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.clips import Clip
from actionrec.errors import UsageError
from actionrec.pipeline.blocks import blocks_of
from actionrec.pipeline.detection import Detector, observe
from actionrec.pipeline.inputs import StrPath, VideoLike, frames_of, with_picture_rate
from actionrec.pipeline.recognizer import Recognizer
from actionrec.pipeline.rows import VideoRows
from actionrec.pipeline.samples import describe, joined, ready_features
from actionrec.pipeline.scorers import DetectOptions
from actionrec.pipeline.search import Hit
from actionrec.pipeline.watching import Watching
from actionrec.pipeline.windows import Window, slide
from actionrec.pipeline.words import recognizer_from_words
from actionrec.settings.resolve import SettingOverrides
from actionrec.stages import search as searching
from actionrec.stages import train as training
from actionrec.stages.embed import refuse_actors
from actionrec.stages.runner import report_failures
from actionrec.stages.workers import ExecutionOptions
from actionrec.store.artifact import reading
from actionrec.threads import single_threaded, single_threaded_steps
from actionrec.timelines.segmenter import Segment
from actionrec.video.decode import decode_arrays
from actionrec.video.frames import Span
from actionrec.video.write import write_lossless


@dataclass(frozen=True)
class Artifact:
    """All that one of actionrec's files holds, with its arrays by their paths in the file."""

    kind: str
    settings: dict[str, Any]
    attributes: dict[str, Any]
    arrays: Arrays


def read(path: StrPath) -> Artifact:
    """Read any file that actionrec wrote, whole."""
    with reading(Path(path)) as file:
        notes = dict(file.notes)
        return Artifact(notes.pop("kind"), notes.pop("settings"), notes, file.group())


def train(
    videos: StrPath | Sequence[VideoLike] = (),
    labels: Sequence[str] | None = None,
    *,
    words: Sequence[str] = (),
    method: str = "fisher",
    preset: str = "default",
    appearance: bool = False,
    timeline: bool = False,
    gaps: str | None = None,
    video_folder: StrPath | None = None,
    regions: Mapping[str, Sequence[float]] | None = None,
    boxes: StrPath | None = None,
    people: bool = False,
    detector: str = "",
    settings: Mapping[str, Any] | None = None,
    rate: float = 25.0,
    work: StrPath | None = None,
    jobs: int = 0,
) -> Recognizer:
    """Learn from labelled clips or from annotated recordings. Those that fail are logged.

    Parameters
    ----------
    videos, labels
        A folder of `<label>/<clip>`, a CSV list, annotations, or clips and their labels.
    words, method, preset, appearance, timeline, gaps
        As the command's options of these names.
    video_folder
        Where the annotations' videos are, if not beside them.
    regions, boxes, people, detector
        Whom to watch, as for `Recognizer.watching`.
    settings
        Any other settings, by `section.key`.
    rate
        The frames a second of clips that are given as arrays.
    work
        A folder that keeps what was extracted, for the next call.
    jobs
        How many cores to use; 0 takes all that are allowed.
    """
    task = {"task": "timeline" if timeline else None, "timeline.gaps": gaps}
    task |= Watching.of(regions, boxes, people, detector).overrides()
    overrides = _overrides(method, preset, task | dict(settings or {}), appearance)
    if words:
        if videos or isinstance(words, str):
            raise UsageError("give either videos, or words as a list of descriptions")
        return recognizer_from_words(words, overrides.apply())
    folder = Path(video_folder) if video_folder else None
    with tempfile.TemporaryDirectory(prefix="actionrec-") as scratch:
        if isinstance(videos, str | PathLike):
            if labels is not None:
                raise UsageError(
                    "labels go with a sequence of clips; a folder or a list has its own"
                )
            paths = [Path(videos)]
        elif labels is not None:
            paths = [_as_list(videos, labels, rate, Path(scratch))]
        elif len(videos) and all(isinstance(video, str | PathLike) for video in videos):
            paths = [Path(str(video)) for video in videos]
        else:
            raise UsageError("give one or more paths, or clips as arrays with their labels")
        recognizer, failures = training.train(
            paths,
            Path(work) if work else None,
            training.settings_for(paths, overrides, folder),
            ExecutionOptions(jobs),
            videos=folder,
        )
    report_failures(failures)
    return recognizer


def detect(
    recognizer: Recognizer,
    video: VideoLike,
    options: DetectOptions | None = None,
    *,
    rate: float | None = None,
) -> Iterator[Segment]:
    """Yield a long video's segments, each as soon as it has ended and is certain.

    A file, a list or an array of frames is decoded as a whole. Any other iterable, such as an
    endless generator, is taken to be live, and its segments come after a bounded delay.

    Parameters
    ----------
    video
        A file, a folder of pictures, or uint8 frames that are grey or RGB.
    options
        What to change of the recognizer's own way of making segments.
    rate
        The frames a second of pictures or arrays.
    """
    if not isinstance(recognizer, Recognizer) or not isinstance(options, DetectOptions | None):
        raise UsageError("give a recognizer from `load` or `train`, a video, and any DetectOptions")
    recognizer = recognizer.ready()
    live = not isinstance(video, str | PathLike | Sized)
    scorer = recognizer.scorer(options or DetectOptions(), live=live)
    if isinstance(video, str | PathLike):
        settings = with_picture_rate(recognizer.settings, rate)
        blocks = blocks_of(Clip("", os.path.abspath(video)), scorer.shape, settings)
        windows: Iterator[Window] = chain.from_iterable(
            block.windows(recognizer.features, scorer.shape, settings) for block in blocks
        )
    else:
        windows = slide(recognizer.rows(video, rate), recognizer.features, scorer.shape)
    return single_threaded_steps(Detector(scorer, live=live).segments(observe(windows, scorer)))


def embed(
    video: VideoLike,
    *,
    preset: str = "default",
    appearance: bool = False,
    settings: Mapping[str, Any] | None = None,
    rate: float | None = None,
    start: float = 0,
    end: float = math.inf,
) -> Array:
    """Describe a clip by one vector, with no training.

    Parameters
    ----------
    video
        A file, a folder of pictures, or uint8 frames that are grey or RGB.
    preset, appearance, settings
        As for `train`. The descriptor settings must be ones that a codebook is built in for.
    rate
        The frames a second of pictures or arrays.
    start, end
        The part to describe, in seconds.

    Returns
    -------
    Array
        (length,) float32: the channels in the order of `fisher.channels`, and then appearance.
        Each has unit length, or is zero if nothing moves. `actionrec embed` stores the same values.
    """
    chosen = _overrides("fisher", preset, settings, appearance).apply()
    refuse_actors(chosen)
    features, frames = ready_features(chosen), frames_of(video, chosen, rate, Span(start, end))
    with single_threaded():
        channels = joined(describe(VideoRows(frames, chosen).pieces(features), features))
    return np.concatenate(list(channels.values()), axis=None, dtype=np.float32)


def search(
    vectors: StrPath,
    *,
    like: VideoLike | None = None,
    text: str | None = None,
    top: int = 10,
    motion_only: bool = False,
    rate: float | None = None,
    start: float = 0,
    end: float = math.inf,
) -> list[Hit]:
    """Find the clips or moments, in a folder that `embed` made, most like an example or a phrase.

    `rate`, `start` and `end` are those of the example, as for `embed`. The best hit comes first.
    """
    return searching.search(
        Path(vectors),
        like=like,
        span=Span(start, end),
        rate=rate,
        text=text,
        top=top,
        motion_only=motion_only,
    )


def _overrides(
    method: str, preset: str, settings: Mapping[str, Any] | None, appearance: bool
) -> SettingOverrides:
    options = {"method": method, "preset": preset, "features": ["appearance"] if appearance else []}
    return SettingOverrides.gather(options=options | dict(settings or {}))


def _as_list(videos: Sequence[VideoLike], labels: Sequence[str], rate: float, folder: Path) -> Path:
    """Write a CSV list of the clips in `folder`, and give its path.

    Arrays become lossless files, so that they pass through the same stages as any clip.
    """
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
                frames = (picture.frame for picture in decode_arrays(video, rate))
                write_lossless(path, frames, rate)
            rows.writerow((path, label))
    return folder / "clips.csv"

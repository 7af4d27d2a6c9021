"""predict on many videos at once."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from actionrec.datasets.clips import Clip
from actionrec.datasets.lists import LIST_SUFFIXES
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ClipError
from actionrec.pipeline.recognizer import NOBODY_IN_VIEW, Prediction
from actionrec.pipeline.recognizer_files import StoredRecognizer
from actionrec.pipeline.watching import check_boxes
from actionrec.progress import progress
from actionrec.settings.schema import Data
from actionrec.stages.workers import WORKER_DIED, ExecutionOptions, in_workers


def predict_all(
    recognizer: StoredRecognizer,
    videos: Sequence[Path],
    execution: ExecutionOptions,
    *,
    keep: float,
) -> list[tuple[str, list[Prediction] | str]]:
    """Give each clip's name with its predictions or the cause of its failure, in order."""
    names, clips = zip(*named_clips(videos), strict=True)
    check_boxes(recognizer.load().settings, [clip.source for clip in clips])
    predict = partial(_predict, recognizer, keep)
    results = in_workers(predict, list(clips), execution, lambda _: WORKER_DIED)
    return [(names[n], result) for n, result in sorted(progress(results, "predict", len(clips)))]


def named_clips(videos: Sequence[Path]) -> Iterator[tuple[str, Clip]]:
    """Give the clips of files, folders and lists, each with its name for the user and no id yet."""
    for video in videos:
        if not (video.is_dir() or (video.is_file() and video.suffix.lower() in LIST_SUFFIXES)):
            yield str(video), Clip(video.name, os.path.abspath(video))
            continue
        for clip in load_dataset([video], Data()).clips:
            inside = os.path.normpath(video / os.path.relpath(clip.source, video))
            name = inside if video.is_dir() else clip.id
            with_suffix = os.path.join(os.path.dirname(clip.id), os.path.basename(clip.source))
            yield name, replace(clip, id=with_suffix)


def _predict(recognizer: StoredRecognizer, keep: float, clip: Clip) -> list[Prediction] | str:
    try:
        found = recognizer.load().predict_each(
            clip.source, start=clip.start, end=clip.end, keep=keep
        )
    except ClipError as error:
        return str(error)
    return found or [NOBODY_IN_VIEW]

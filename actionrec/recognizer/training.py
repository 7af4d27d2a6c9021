"""train: cross-validation, which also calibrates, and then one fold with no test clips."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from actionrec.datasets.clips import TRAIN, Dataset
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ActionrecError, some_of
from actionrec.recognizer.calibration import calibrate
from actionrec.recognizer.model import Recognizer, Training
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.classify import open_experiment
from actionrec.stages.methods import method_named
from actionrec.stages.run import run
from actionrec.stages.runner import Failures
from actionrec.stages.workers import Work
from actionrec.store.artifact import fingerprint
from actionrec.store.index import Index, read_index

log = logging.getLogger(__name__)


def train(
    videos: Sequence[Path], folder: Path, settings: Settings, work: Work
) -> tuple[Recognizer, Failures]:
    """`folder` is the method's work folder, which `run` shares."""
    dataset, settings = _without_test_side(load_dataset(videos, settings.data), settings)
    held_out = run(dataset, folder, settings, work)
    method, flow = method_named(settings.method), read_index(folder / "flow")
    everything = Changes({"data.protocol": "all"})
    features = method.build(flow, folder / "recognizer", everything, work).index
    experiment = open_experiment(features.folder, None, everything)

    usable = [n for n, clip in enumerate(flow.clips) if clip.label and n not in experiment.failed]
    sizes, rates, seconds, activity = np.transpose([_measure(flow, n) for n in usable])
    moving = Counter(flow.clips[n].label for n, rows in zip(usable, activity, strict=True) if rows)
    if scarce := [
        f"'{label}'"
        for label in experiment.classes
        if not moving[label] and label.lower() != "none"
    ]:
        raise ActionrecError(
            f"no clip of {some_of(scarce)} is readable and has motion, so it cannot be learnt"
        )
    if not np.isfinite(held_out.scores[np.arange(len(held_out.clip)), held_out.truth]).any():
        raise ActionrecError(
            "there are too few clips to validate on; give three or more of each class"
        )

    video = msgspec.structs.replace(
        settings.video,
        min_size=int(sizes.min()),
        max_size=int(sizes.max()),
        rate=float(min(rates.max(), settings.video.rate or 1000)),
        first_frame=0,
        last_frame=-1,
    )
    dense = msgspec.structs.replace(settings.dense, boxes="")
    recognizer = Recognizer(
        experiment.classes.tolist(),
        msgspec.structs.replace(settings, video=video, dense=dense, data=Settings().data),
        Training(
            clips=moving.total(),
            accuracy=round(float(held_out.weights @ held_out.right), 12),
            seconds=float(np.median(seconds)),
            activity=float(np.quantile(activity[activity > 0], 0.1)),
        ),
        calibrate(held_out.scores, held_out.truth),
        method.fit(experiment, work),
        fingerprint(held_out.header.fingerprint, experiment.index.fingerprint(("label",))),
    )
    return recognizer, {flow.clips[n].id: cause for n, cause in sorted(experiment.failed.items())}


def _without_test_side(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """Clips that the data set's one split keeps for testing stay unseen, even by calibration."""
    if len(dataset.clips[0].roles) != 1:
        return dataset, settings
    clips = [replace(clip, roles="") for clip in dataset.clips if clip.roles == TRAIN]
    if tested := len(dataset.clips) - len(clips):
        log.warning("%d clips are marked as test clips, and are not learnt from", tested)
    if settings.data.protocol == "official":
        settings = Changes({"data.protocol": "kfold"}).apply(settings)
    return replace(dataset, clips=clips), settings


def _measure(flow: Index, n: int) -> tuple[float, float, float, float]:
    """A clip's shorter side, frames a second, seconds, and rows a frame."""
    with flow.source(n).open() as file:
        times, rows, size = file["times"], file.count("frame"), file.notes["size"]
    if len(times) < 2:
        return min(size), 0, 0, 0
    period = np.median(np.diff(times))
    return min(size), round(1 / period, 3), times[-1] - times[0] + period, rows / len(times)

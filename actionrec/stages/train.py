"""What `run`, `train` and the Python API share: which task the inputs mean, and training for it."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from actionrec.datasets.annotations import Recording, is_annotation_file, read_annotations
from actionrec.datasets.loading import load_dataset
from actionrec.errors import UsageError
from actionrec.pipeline.recognizer import Recognizer
from actionrec.pipeline.watching import with_detector_pinned
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings
from actionrec.stages.run import train_on_clips
from actionrec.stages.runner import Failures
from actionrec.stages.timeline_run import train_timeline
from actionrec.stages.workers import ExecutionOptions

log = logging.getLogger(__name__)


def settings_for(
    inputs: Sequence[Path],
    overrides: SettingOverrides,
    videos: Path | None = None,
    *,
    keep_tracks: bool = False,
) -> Settings:
    """Settle the settings for these inputs, and refuse the options of the other task.

    An annotation tool's own file implies timelines.
    """
    if "task" not in overrides.values and inputs and is_annotation_file(inputs[0]):
        overrides = SettingOverrides({**overrides.values, "task": "timeline"})
    settings = overrides.apply()
    if settings.task == "timeline" and keep_tracks:
        raise UsageError("--timeline stores no tracks; `extract-flow` stores a recording's")
    if settings.task == "clips" and (videos or settings.timeline != Settings().timeline):
        raise UsageError("--gaps, --videos and the timeline settings need --timeline")
    if inputs and settings.appearance != Settings().appearance and not settings.features:
        log.warning("the appearance settings have no effect without --appearance")
    return with_detector_pinned(settings)


def recordings_of(
    inputs: Sequence[Path], settings: Settings, videos: Path | None, *, need_videos: bool = True
) -> list[Recording]:
    """Read annotations with the patterns and splits of these settings."""
    return read_annotations(
        inputs, settings.data, videos=videos, need_videos=need_videos, video=settings.video
    )


def train(
    inputs: Sequence[Path],
    work: Path | None,
    settings: Settings,
    execution: ExecutionOptions,
    *,
    videos: Path | None = None,
    keep_tracks: bool = False,
) -> tuple[Recognizer, Failures]:
    """Learn from clips or from annotations, whose videos may be under `videos`."""
    with tempfile.TemporaryDirectory(prefix="actionrec-") as scratch:
        folder = (work or Path(scratch)) / settings.method
        if settings.task == "timeline":
            recordings = recordings_of(inputs, settings, videos)
            return train_timeline(recordings, folder, settings, execution)
        dataset = load_dataset(inputs, settings.data)
        return train_on_clips(dataset, folder, settings, execution, keep_tracks=keep_tracks)

"""embed and embed-frames: describe videos in one pass, with no need for labels."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from actionrec.datasets.clips import Dataset
from actionrec.errors import ActionrecError, UsageError
from actionrec.features import pinned
from actionrec.features.appearance import Appearance
from actionrec.pipeline.rows import all_channels
from actionrec.pipeline.samples import ready_features
from actionrec.pipeline.search import MOMENT
from actionrec.settings.schema import Settings
from actionrec.stages.one_pass import OnePass, plan_pass
from actionrec.stages.runner import Failures
from actionrec.stages.sources import written_index
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import fingerprint
from actionrec.store.index import Index, earlier_index

MOMENTS_FOLDER = "moments"


def embed(dataset: Dataset, out: Path, settings: Settings, execution: ExecutionOptions) -> Failures:
    """Make a folder under `out` for each feature, and an index that names them."""
    refuse_actors(settings)
    settings = pinned(settings)
    features = ready_features(settings)
    if (earlier := earlier_index(out, kinds.EMBEDDED)) and not execution.force:
        _refuse_another_batch(earlier, dataset)
    folders = {out / feature.folder: feature for feature in features}
    planned = plan_pass(dataset, settings, folders, force=execution.force)
    plan = {"folders": np.array([feature.folder for feature in features])}
    described = planned.folders[0].index.fingerprints
    Index(out, kinds.EMBEDDED, settings, planned.dataset, described, plan).write()
    if all(channel.form != "mixtures" for channel in all_channels(features)):
        planned = replace(planned, moments=_plan_moments(planned, out / MOMENTS_FOLDER))
    return planned.run("embed", execution)


def refuse_actors(settings: Settings) -> None:
    """Refuse settings that watch people or regions, since a clip gets only one vector."""
    if settings.people.is_on:
        raise UsageError("embed describes whole pictures; `video.crop` cuts out one region")


def _refuse_another_batch(earlier: Index, dataset: Dataset) -> None:
    """A folder lists only the videos that it was last given, so others would drop out of it."""
    before = {clip.source for clip in earlier.clips}
    is_another_batch = before.isdisjoint(clip.source for clip in dataset.clips)
    if is_another_batch and all(map(os.path.exists, before)):
        raise ActionrecError(
            f"{earlier.folder} holds other videos, such as {min(before)}. To add to it, give those "
            "too, which are not read again. Otherwise choose another folder, or give --force"
        )


def _plan_moments(planned: OnePass, out: Path) -> Index:
    """Plan to sketch the moments of long videos as well, for `search`."""
    described = zip(*(each.clip_index.fingerprints for each in planned.folders), strict=True)
    made = [fingerprint(kinds.MOMENTS, MOMENT, own) for own in described]
    return written_index(out, kinds.MOMENTS, planned.settings, planned.dataset, made)


def embed_frames(
    dataset: Dataset, out: Path, settings: Settings, execution: ExecutionOptions
) -> Failures:
    """Describe each clip by its appearance alone, and give the causes of any failures."""
    feature = Appearance.create(settings)
    planned = plan_pass(dataset, feature.settings, {out: feature}, force=execution.force)
    return planned.run("embed-frames", execution)

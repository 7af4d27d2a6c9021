"""run and train: from videos to predictions or to a recognizer, under one work folder."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from actionrec.classifiers import classifier_for
from actionrec.datasets.clips import TEST, TRAIN, Dataset
from actionrec.errors import UsageError
from actionrec.evaluation.folds import make_folds
from actionrec.features import feature_types, pinned
from actionrec.pipeline.recognizer import Recognizer
from actionrec.pipeline.rows import all_channels
from actionrec.pipeline.training import fit_recognizer
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings
from actionrec.stages.build_kinematic import build_kinematic
from actionrec.stages.classify import classify, open_experiment
from actionrec.stages.encode_fisher import TrackFolders, encode_fisher
from actionrec.stages.feature_folders import FeatureFolder
from actionrec.stages.one_pass import plan_pass, with_boxes_kept
from actionrec.stages.runner import Failures
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.predictions import Predictions

log = logging.getLogger(__name__)

_RANGES_OF_A_RECORDING = 3  # clips from each video, on average, that suggest annotations
_EVERY_CLIP = SettingOverrides({"data.protocol": "all"})


@dataclass(frozen=True)
class _Described:
    folders: list[FeatureFolder]
    fitted_to: TrackFolders | None  # if the first folder's codebooks had to be fitted


def run(
    dataset: Dataset,
    folder: Path,
    settings: Settings,
    execution: ExecutionOptions,
    *,
    keep_tracks: bool = False,
    results: Path | None = None,
) -> Predictions:
    """Describe the clips under the method's own `folder`, and cross-validate on them.

    The predictions are written there too, or in `results` if that is given.
    """
    described = _describe(dataset, folder, settings, execution, keep_tracks)
    return classify(described.folders, (results or folder) / "predictions.h5", execution)


def train_on_clips(
    dataset: Dataset,
    folder: Path,
    settings: Settings,
    execution: ExecutionOptions,
    *,
    keep_tracks: bool = False,
) -> tuple[Recognizer, Failures]:
    """Cross-validate, which also calibrates, and then learn from every clip.

    Only what this call has planned is read back, and by its fingerprints. So another command in
    the same folder can make it fail, but cannot change its result.
    """
    dataset, settings = without_test_side(dataset, pinned(settings))
    described = _describe(dataset, folder, settings, execution, keep_tracks)
    held_out = classify(described.folders, folder / "predictions.h5", execution)
    first, *others = described.folders
    everything = _EVERY_CLIP.apply(settings)
    if tracks := described.fitted_to:
        tracks = replace(tracks, flow=replace(tracks.flow, settings=everything))
        first, _ = encode_fisher(tracks, folder / "recognizer" / first.index.folder.name, execution)
    else:
        first = FeatureFolder(replace(first.index, settings=everything))
    experiment = open_experiment([first, *others], execution, folder)
    features = [each.feature().load() for each in (first, *others)]
    failures = {first.index.clips[n].id: why for n, why in sorted(experiment.failed.items())}
    return fit_recognizer(experiment, features, held_out), failures


def _describe(
    dataset: Dataset, folder: Path, settings: Settings, execution: ExecutionOptions, keep: bool
) -> _Described:
    """Decode each clip once. Its rows are stored if asked for, or if a codebook needs them."""
    settings = pinned(settings)
    if len({clip.source for clip in dataset.clips}) * _RANGES_OF_A_RECORDING <= len(dataset.clips):
        log.info("Each range is taken as a clip. To find them in the recordings, give --timeline")
    method = feature_types(settings)[0]
    created = [kind.create(settings) for kind in feature_types(settings)]
    ready = {folder / feature.folder: feature for feature in created if feature}
    must_fit = created[0] is None
    if not must_fit:  # refuse an impossible combination early
        classifier_for(all_channels(ready.values()), settings)
    planned = plan_pass(
        dataset,
        settings,
        ready,
        folder / "flow",
        store_flow=keep or must_fit,
        force=execution.force,
    )
    if settings.people.detect:
        planned = with_boxes_kept(planned, folder / "boxes")
    make_folds(planned.dataset.clips, settings.data, None)  # refuses an impossible split early
    planned.run("extract-flow" if must_fit else "embed", execution)
    flow, kinematic = planned.flow, None
    if flow and flow.kind == kinds.DENSE and "kinematic" in settings.fisher.channels:
        kinematic, _ = build_kinematic(flow, folder / "kinematic", SettingOverrides(), execution)
    if not (flow and must_fit):
        return _Described(planned.folders, None)
    tracks = TrackFolders(flow, kinematic)
    fitted, _ = encode_fisher(tracks, folder / method.folder, execution)
    return _Described([fitted, *planned.folders], tracks)


def without_test_side(dataset: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
    """Drop the test clips of a data set with one split, so that not even calibration sees them."""
    if len(dataset.clips[0].roles) != 1:
        return dataset, settings
    clips = [replace(clip, roles="") for clip in dataset.clips if clip.roles == TRAIN]
    if tested := sum(clip.roles == TEST for clip in dataset.clips):
        log.warning("%d clips are marked as test clips, and are not learnt from", tested)
    if not clips:
        raise UsageError("every clip is marked as a test clip, so there is nothing to learn from")
    if settings.data.protocol == "official":
        settings = SettingOverrides({"data.protocol": "kfold"}).apply(settings)
    # The lists have done their part, and must not be applied to these clips again.
    data = msgspec.structs.replace(settings.data, splits="")
    return replace(dataset, clips=clips), msgspec.structs.replace(settings, data=data)

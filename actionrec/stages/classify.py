"""classify: the only stage that learns from labels."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from actionrec.arrays import Array
from actionrec.classifiers import classifier_for
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.evaluation.folds import make_folds
from actionrec.features import feature_stored_as
from actionrec.features.base import Channel, Features
from actionrec.pipeline.experiment import Encoding, Experiment, cross_validate
from actionrec.pipeline.samples import Facts
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings
from actionrec.stages.clip_files import read_facts, read_features, signature_table
from actionrec.stages.feature_folders import FeatureFolder
from actionrec.stages.inheritance import inherit
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, is_intact
from actionrec.store.atomic import sweep
from actionrec.store.index import Index, made_by
from actionrec.store.predictions import Origins, Predictions, read_predictions, write_predictions

log = logging.getLogger(__name__)

_VERSION = 2  # raised when the predictions file comes to hold more


def classify(
    folders: Sequence[FeatureFolder], out: Path, execution: ExecutionOptions
) -> Predictions:
    """Cross-validate and write the predictions to `out`, unless those there are up to date.

    The folders list the same clips, and the method's own comes first.
    """
    first, settings = folders[0].index, _settings(folders)
    if settings.data.protocol == "all":
        raise UsageError("the 'all' protocol has no test clips to classify")
    classifier = classifier_for(channels_of(folders), settings)
    made_from = fingerprint(
        first.fingerprint(("id", "label", "subject", "roles")),
        [folder.index.fingerprints for folder in folders[1:]],
        sorted(_failures(folders).items()),
        (classifier.name, classifier.version),
        _VERSION,
    )
    header = Header(kinds.PREDICTIONS, made_from, settings)
    if is_intact(out, header) and not execution.force:
        predictions = read_predictions(out, made_from)
        if (stored := predictions.origins) and _have_moved(stored, folders, out):
            predictions = replace(predictions, origins=_origins(folders, stored.train, out))
            write_predictions(out, predictions)
        log.info("classify: up to date")
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        experiment = open_experiment(folders, execution, out.parent)
        predictions = replace(
            cross_validate(experiment, header),
            header=replace(header, settings=msgspec.to_builtins(settings)),
            origins=_origins(folders, experiment.folds.train, out),
        )
        write_predictions(out, predictions)
        log.info("classify: computed")
    sweep([out])
    return predictions


def _origins(folders: Sequence[FeatureFolder], train: Array, out: Path) -> Origins:
    index = folders[0].index
    return Origins(index.clips, train, _seen_from(out, folders), index.fingerprints)


def _seen_from(out: Path, folders: Sequence[FeatureFolder]) -> list[str]:
    """Give the folders' paths from `out`, which stay right when a whole work folder is moved."""
    start = out.parent.resolve()
    return [os.path.relpath(folder.index.folder.resolve(), start) for folder in folders]


def _have_moved(stored: Origins, folders: Sequence[FeatureFolder], out: Path) -> bool:
    """Tell whether the same videos or features are now somewhere else."""
    sources = [clip.source for clip in folders[0].index.clips]
    same_videos = sources == [clip.source for clip in stored.clips]
    return not same_videos or stored.folders != _seen_from(out, folders)


def aligned_folders(indexes: Sequence[Index], overrides: SettingOverrides) -> list[FeatureFolder]:
    """Apply the user's changes to the first folder, and find its clips in the others."""
    first = inherit(indexes[0], overrides)
    own = feature_stored_as(first.kind)
    if own is None or own.name != first.settings.method:
        raise UsageError(f"{first.folder} holds {first.kind}; classify needs the method's first")
    return [FeatureFolder(index) for index in (first, *(_aligned(i, first) for i in indexes[1:]))]


def open_experiment(
    folders: Sequence[FeatureFolder], execution: ExecutionOptions, scratch: Path
) -> Experiment:
    """Gather the folds and each clip's facts. The features stay on disk."""
    first, settings, failed = folders[0], _settings(folders), _failures(folders)
    others = [folder.clip_index for folder in folders[1:]]
    facts: dict[int, list[Facts]] = {}
    signatures = {}
    for index, used in first.clip_folders:
        for n in set(used) - failed.keys() - facts.keys():
            own, signatures[n] = read_facts(index.source(n))
            facts[n] = [own, *(read_facts(other.source(n))[0] for other in others)]
    clips = first.index.clips
    folds = first.folds or make_folds(clips, settings.data, signature_table(signatures, len(clips)))
    encodings = encodings_of(folders, len(folds.names))
    return Experiment(
        first.index.dataset, settings, folds, channels_of(folders), encodings, facts, failed,
        execution.cores, scratch,
    )  # fmt: skip


def encodings_of(folders: Sequence[FeatureFolder], folds: int) -> list[Encoding]:
    """Give the clips' features under each codebook, with the folds that the codebook serves."""
    first, others = folders[0], [folder.clip_index for folder in folders[1:]]
    served = first.folds.sharing() if first.folds else [list(range(folds))]
    return [
        Encoding(own_folds, partial(_load, [index, *others]))
        for own_folds, (index, _) in zip(served, first.clip_folders, strict=True)
    ]


def _load(indexes: Sequence[Index], n: int, actor: int) -> Features:
    return {k: a for index in indexes for k, a in read_features(index.source(n), actor).items()}


def channels_of(folders: Sequence[FeatureFolder]) -> list[Channel]:
    """Give the channels of all the folders' features."""
    return [channel for folder in folders for channel in folder.feature().load().channels]


def _failures(folders: Sequence[FeatureFolder]) -> dict[int, str]:
    """Give each failed clip's cause, from the first folder in which it failed."""
    return {n: why for folder in reversed(folders) for n, why in folder.failures().items()}


def _settings(folders: Sequence[FeatureFolder]) -> Settings:
    """Give the first folder's settings, with the names and sections of the others' features."""
    settings = folders[0].index.settings
    shared = made_by(folders[0].index.kind, settings)
    sections = {
        name: section
        for folder in folders[1:]
        if folder.index.kind in kinds.KINDS
        for name, section in made_by(folder.index.kind, folder.index.settings).items()
        if name not in shared
    }
    names = tuple(folder.feature().load().name for folder in folders[1:])
    return msgspec.structs.replace(settings, **sections, features=names)


def _aligned(other: Index, first: Index) -> Index:
    """Reorder another feature's index, so that it lists the first one's clips in their order."""
    if feature_stored_as(other.kind) is None or other.kind == first.kind or "train" in other.plan:
        raise UsageError(
            f"{other.folder} holds {other.kind}, which cannot be joined to {first.kind}"
        )
    place = {clip.content: n for n, clip in enumerate(other.clips)}
    if lacking := [clip.id for clip in first.clips if clip.content not in place]:
        raise ActionrecError(
            f"{other.folder} lacks clips of {first.folder}: {some_of(lacking, 3)}. "
            "Make it from the same videos, with the same --splits"
        )
    order = [place[clip.content] for clip in first.clips]
    dataset = replace(other.dataset, clips=[other.clips[n] for n in order])
    return replace(other, dataset=dataset, fingerprints=[other.fingerprints[n] for n in order])

"""classify: the only stage that learns from labels."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from actionrec.arrays import Arrays
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.settings.resolve import Changes
from actionrec.stages.inheritance import inherit, read_input
from actionrec.stages.methods import Experiment, Verdict, method_for
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, is_intact
from actionrec.store.atomic import sweep
from actionrec.store.index import Index, read_index
from actionrec.store.predictions import NO_MOTION, Predictions, read_predictions, write_predictions

log = logging.getLogger(__name__)


def classify(
    features: Path, frames: Path | None, out: Path, changes: Changes, work: Work
) -> Predictions:
    """`frames` is a folder of appearance to fuse with the features."""
    experiment = open_experiment(features, frames, changes)
    if not experiment.folds.test.any():
        raise UsageError(
            f"the '{experiment.folds.protocol}' protocol has no test clips to classify"
        )
    settings, appearance = experiment.index.settings, experiment.appearance
    if appearance:
        settings = msgspec.structs.replace(settings, appearance=appearance.settings.appearance)
    mark = fingerprint(
        experiment.index.fingerprint(("id", "label", "subject", "roles")),
        appearance and appearance.fingerprints,
        sorted(experiment.failed.items()),
    )
    header = Header(kinds.PREDICTIONS, mark, settings)
    if not is_intact(out, header) or work.force:
        verdicts = list(method_for(experiment.index).verdicts(experiment, work))
        _name_untrained(experiment, verdicts)
        write_predictions(out, _tabulate(header, experiment, verdicts))
        log.info("classify: computed")
    else:
        log.info("classify: up to date")
    sweep([out])
    return read_predictions(out)


def open_experiment(folder: Path, frames: Path | None, changes: Changes) -> Experiment:
    features = read_index(folder)
    method = method_for(features)
    features = inherit(features, changes)
    appearance = _aligned(read_input(frames, kinds.APPEARANCE), features) if frames else None
    return method.experiment(features, appearance)


def _aligned(appearance: Index, features: Index) -> Index:
    """The appearance of the features' clips, in their order."""
    place = {clip.content: n for n, clip in enumerate(appearance.clips)}
    if lacking := [clip.id for clip in features.clips if clip.content not in place]:
        raise ActionrecError(
            f"{appearance.folder} lacks clips of {features.folder}: {some_of(lacking, 3)}. "
            "Run embed-frames on the same videos, with the same --splits"
        )
    order = [place[clip.content] for clip in features.clips]
    dataset = replace(appearance.dataset, clips=[appearance.clips[n] for n in order])
    return replace(
        appearance, dataset=dataset, fingerprints=[appearance.fingerprints[n] for n in order]
    )


def _name_untrained(experiment: Experiment, verdicts: list[Verdict]) -> None:
    untrained: dict[str, str] = {}
    for verdict in verdicts:
        labels = experiment.labels[verdict.clips]
        unscored = labels[np.isinf(verdict.scores[np.arange(len(labels)), labels])]
        name = experiment.folds.names[verdict.fold]
        untrained |= dict.fromkeys(experiment.classes[unscored], name)
    for label, name in untrained.items():
        log.warning("class '%s' has no training clip in %s, so it is missed there", label, name)


def _tabulate(header: Header, experiment: Experiment, verdicts: list[Verdict]) -> Predictions:
    """A row for every test clip, including those that failed or do not move."""
    clips, folds, classes = experiment.index.clips, experiment.folds, experiment.classes
    fold, tested = np.nonzero(folds.test)
    scores = np.full((len(fold), len(classes)), -np.inf)
    choices = [""] * len(folds.names)
    details: Arrays = {}
    for verdict in verdicts:
        rows = np.flatnonzero((fold == verdict.fold) & np.isin(tested, verdict.clips))
        scores[rows], choices[verdict.fold] = verdict.scores, verdict.choice
        for name, values in verdict.details.items():
            blank = "" if values.dtype.kind == "U" else np.nan
            if name not in details:
                details[name] = np.full((len(fold), *values.shape[1:]), blank, values.dtype)
            details[name][rows] = values
    judged, failed = np.isfinite(scores).any(axis=1), sorted(experiment.failed)
    problems = [experiment.failed.get(n, NO_MOTION) for n in tested.tolist()]
    labelled = sum(bool(clip.label) for clip in clips)
    return Predictions(
        header,
        classes,
        clip=np.array([clips[n].id for n in tested]),
        label=classes[experiment.labels[tested]],
        fold=fold,
        predicted=np.where(judged, classes[scores.argmax(axis=1)], ""),
        scores=scores,
        problem=np.where(judged, "", problems),
        fold_names=np.array(folds.names),
        fold_choices=np.array(choices),
        failed_clips=np.array([clips[n].id for n in failed], str),
        failed_causes=np.array([experiment.failed[n] for n in failed], str),
        counts={
            "protocol": folds.protocol,
            "clips": labelled,
            "absent": experiment.index.dataset.absent,
            "unlabelled": len(clips) - labelled,
        },
        details=details,
    )

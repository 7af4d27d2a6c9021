"""An experiment on described clips: train on each fold, and predict the clips that it tests."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.classifiers import classifier_for
from actionrec.classifiers.base import Classifier, Examples, FoldScores
from actionrec.classifiers.linear import LinearSvm
from actionrec.classifiers.names import ClassNames
from actionrec.datasets.clips import Dataset
from actionrec.errors import ActionrecError, some_of
from actionrec.evaluation.folds import Folds
from actionrec.features.base import Channel, Features
from actionrec.labels import is_none
from actionrec.pipeline.bystanders import ActorBags
from actionrec.pipeline.samples import Facts
from actionrec.settings.schema import Settings
from actionrec.store.artifact import Header
from actionrec.store.predictions import NO_MOTION, Predictions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoding:
    """The clips' features as some of the folds see them. A fitted codebook serves only a few."""

    folds: list[int]
    load: Callable[[int, int], Features]  # by a clip's position in the data set, and its actor's


@dataclass(frozen=True)
class Experiment:
    """A data set with its folds, and the means to load each clip's features."""

    dataset: Dataset
    settings: Settings
    folds: Folds
    channels: Sequence[Channel]
    encodings: Sequence[Encoding]
    facts: Mapping[int, Sequence[Facts]]  # by clip and then by feature, the method's own first
    failed: Mapping[int, str]  # the cause, by clip
    cores: int = 1
    scratch: Path | None = None

    @cached_property
    def classes(self) -> Array:
        return np.array(sorted({clip.label for clip in self.dataset.clips} - {""}))

    @cached_property
    def labels(self) -> Array:
        return np.searchsorted(self.classes, [clip.label for clip in self.dataset.clips])

    @cached_property
    def described(self) -> Array:
        """Tell, as a (clips,) mask, whether any feature found anything in each clip."""
        described = np.zeros(len(self.labels), bool)
        described[[n for n, each in self.facts.items() if any(f.rows for f in each)]] = True
        return described

    @cached_property
    def background(self) -> Array:
        """Mark the clips that were read and are labelled "none", which may rightly be still."""
        clips = self.dataset.clips
        return np.array([n in self.facts and is_none(c.label) for n, c in enumerate(clips)])

    @property
    def classifier(self) -> Classifier:
        return classifier_for(self.channels, self.settings)

    def bags(self, encoding: Encoding) -> ActorBags:
        """Gather the actors of the clips that an encoding's folds can use. Most clips have one."""
        used = (self.folds.train | self.folds.test)[encoding.folds].any(axis=0)
        usable = np.flatnonzero(used & (self.described | self.background))
        for fold in encoding.folds:
            self._check_trainable(fold, usable[self.folds.train[fold, usable]])
        rows = [
            (n, actor, prominence)
            for n in usable.tolist()
            for actor, prominence in enumerate(self.facts[n][0].prominence or [1.0])
        ]
        positions, actors, prominences = zip(*rows, strict=True)
        clips = np.array(positions)
        examples = Examples(
            lambda row: encoding.load(positions[row], actors[row]),
            self.channels,
            np.array([self.dataset.clips[n].id for n in clips]),
            self.labels[clips],
            self.folds.groups.numbers[clips],
            len(self.classes),
            self.cores,
            self.scratch,
        )
        names = [(self.facts[n][0].who or [""])[actor] for n, actor, _ in rows]
        return ActorBags(examples, clips, np.array(prominences), np.array(names))

    def names(self, examples: Examples) -> ClassNames | None:
        """Score these examples by the classes' names, if the classifier can use such scores."""
        if self.settings.classify.names and isinstance(self.classifier, LinearSvm):
            return ClassNames.of(examples, self.classes.tolist())
        return None

    def _check_trainable(self, fold: int, train: Array) -> None:
        present = set(self.classes[np.unique(self.labels[train])])
        if len(present) < 2 or not self.described[train].any():
            causes = [f". {self.dataset.clips[n].id}: {why}" for n, why in self.failed.items()]
            lacking = sorted(set(self.classes) - present) or self.classes
            causes = causes or [". Still clips can be told apart only with --appearance"]
            raise ActionrecError(
                f"{self.folds.names[fold]} has no readable, moving training clip of "
                f"{some_of(lacking)}, and needs two classes{''.join(causes[:3])}"
            )


def cross_validate(experiment: Experiment, header: Header) -> Predictions:
    """Give a row for every test of a clip, including those that failed or do not move."""
    clips, folds, classes = experiment.dataset.clips, experiment.folds, experiment.classes
    fold, tested = np.nonzero(folds.test)
    scores = np.full((len(fold), len(classes)), -np.inf)
    choices = [""] * len(folds.names)
    details: Arrays = {}
    for scored in _fold_scores(experiment):
        rows = np.flatnonzero((fold == scored.fold) & np.isin(tested, scored.rows))
        scores[rows], choices[scored.fold] = scored.scores, scored.choice
        for name, values in scored.details.items():
            blank = "" if values.dtype.kind == "U" else np.nan
            if name not in details:
                details[name] = np.full((len(fold), *values.shape[1:]), blank, values.dtype)
            details[name][rows] = values
    scores[~experiment.described[tested]] = -np.inf
    judged = np.isfinite(scores).any(axis=1)
    _warn_of_untrained_classes(experiment, scores[judged], tested[judged], fold[judged])

    label = classes[experiment.labels[tested]]
    predicted = np.where(judged, classes[scores.argmax(axis=1)], "")
    # To find nothing in a clip of nothing is right, and is what `detect` does.
    predicted = np.where(experiment.background[tested] & ~judged, label, predicted)
    problems = [experiment.failed.get(n, NO_MOTION) for n in tested.tolist()]
    failed = sorted(experiment.failed)
    used = (folds.train | folds.test).any(axis=0)
    return Predictions(
        header,
        classes,
        clip=np.array([clips[n].id for n in tested]),
        label=label,
        fold=fold,
        predicted=predicted,
        scores=scores,
        problem=np.where(predicted != "", "", problems),
        fold_names=np.array(folds.names),
        fold_choices=np.array(choices),
        failed_clips=np.array([clips[n].id for n in failed], str),
        failed_causes=np.array([experiment.failed[n] for n in failed], str),
        counts={
            "protocol": folds.protocol,
            "grouping": folds.groups.how,
            "clips": int(used.sum()),
            "absent": experiment.dataset.absent,
            "unlabelled": sum(not clip.label for clip in clips),
        },
        details=details,
    )


def _fold_scores(experiment: Experiment) -> Iterator[FoldScores]:
    """Yield each fold's scores, with its rows as positions in the data set."""
    for encoding in experiment.encodings:
        bags = experiment.bags(encoding)
        sides = np.ix_(np.array(encoding.folds), bags.clips)
        train = np.array([bags.actors(own) for own in experiment.folds.train[sides]])
        test = experiment.folds.test[sides]
        scored_folds = experiment.classifier.cross_validate(bags.examples, train, test)
        if names := experiment.names(bags.examples):
            scored_folds = names.added_to_folds(scored_folds, train)
        for scored in bags.by_clip(scored_folds, train):
            yield replace(scored, fold=encoding.folds[scored.fold])


def _warn_of_untrained_classes(
    experiment: Experiment, scores: Array, clips: Array, folds: Array
) -> None:
    labels = experiment.labels[clips]
    unscored = np.isinf(scores[np.arange(len(labels)), labels])
    for label, fold in dict(zip(labels[unscored], folds[unscored], strict=True)).items():
        log.warning(
            "class '%s' has no training clip in %s, so it is missed there",
            experiment.classes[label],
            experiment.folds.names[fold],
        )

"""The mirror, the channel weights and C, chosen by validation inside the training samples.

A candidate is tried by kernel ridge regression, whose held-out scores for all inner folds follow
from one matrix inverse. It replaces the default only if it is clearly better.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.base import Examples
from actionrec.classifiers.kernels import Comparisons, KernelWeights
from actionrec.classifiers.splitting import inner_folds
from actionrec.features.base import Channel
from actionrec.settings.schema import Classify

MOST_SAMPLES = 2000  # that take part in a choice, since the inverse is cubic in them
_MOST_CHOICES = 5  # with more folds than this, several share a choice
_INNER_FOLDS = 5
_DEFAULT_C, _OTHER_C = 100.0, (3.0,)
_SHARES = (0.0, 0.1, 0.2, 0.5, 0.7, 0.9)  # tried for an embedding
_SOFTNESS = 0.05  # a margin of this size counts as about three quarters right
_STANDARD_ERRORS = 1.5  # by which a candidate must win
_CHANNEL_STANDARD_ERRORS = 3.0  # for a histogram's weight: of so many, some would win by chance
_LEAST_GAIN = 0.003  # in accuracy, by which a candidate must also win


def class_targets(labels: Array, classes: int) -> Array:
    """Make (samples, classes) targets for regression: zero, except at each sample's own class.

    A class's scores grow with its number of samples, so that a rare one would never win. Its
    target therefore falls with the root of that number, from 1 for a class of the mean size.
    """
    sizes = np.bincount(labels, minlength=classes)
    heights = np.sqrt(sizes[sizes > 0].mean() / np.maximum(sizes, 1))
    return np.diag(heights)[labels]


def validation_rows(train: Array) -> list[tuple[Array, list[int]]]:
    """List the samples on which each choice is made, and the folds that it serves.

    Many folds share a choice in sets, each made on the samples that all of that set train on.
    `train` is (folds, samples). At most `MOST_SAMPLES` are taken, evenly.
    """
    sets = min(len(train), _MOST_CHOICES)
    choices = []
    for first in range(sets):
        folds = list(range(first, len(train), sets))
        choices.append((subsample(np.flatnonzero(train[folds].all(axis=0))), folds))
    return choices


def subsample(rows: Array) -> Array:
    """Take at most `MOST_SAMPLES` of these rows, evenly."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_SAMPLES)).astype(int)]


def choose_weights(
    comparisons: Comparisons, examples: Examples, rows: Array, settings: Classify
) -> KernelWeights:
    """Decide what the settings leave open. `comparisons` are among these rows of the examples."""
    mirrored = any(len(pairs) == 2 for pairs in comparisons.values())
    best = _default_weights(comparisons, examples.channels, settings, mirrored)
    labels = examples.labels[rows]
    folds = _held_out_sets(labels, examples.groups[rows])
    if not folds:
        return best
    targets = class_targets(labels, examples.classes)[:, np.unique(labels)]
    accuracy = None
    for key, values in _open_choices(best, settings, mirrored):
        if accuracy is None:
            accuracy = _soft_accuracy(best, comparisons, targets, folds)
        candidates = [_changed(best, key, value) for value in values]
        results = [_soft_accuracy(each, comparisons, targets, folds) for each in candidates]
        winner = int(np.argmax(np.mean(results, axis=1)))
        gain = results[winner] - accuracy
        errors = _CHANNEL_STANDARD_ERRORS if key in best.weights else _STANDARD_ERRORS
        if gain.mean() > max(errors * gain.std() / len(gain) ** 0.5, _LEAST_GAIN):
            best, accuracy = candidates[winner], results[winner]
    return best


def _default_weights(
    comparisons: Comparisons, channels: Sequence[Channel], settings: Classify, mirrored: bool
) -> KernelWeights:
    equal = settings.weights == "equal"
    weights = {c.name: 1.0 if equal else c.weight for c in channels if c.form == "histogram"}
    shares = {c.name: c.weight for c in channels if c.form == "embedding"}
    scales = {}
    if settings.kernel == "chi2":
        for name in weights:
            _, count, _ = comparisons[name].shape
            scales[name] = max(float(comparisons[name].sum()) / max(count * (count - 1), 1), 1e-9)
    mirror = float(mirrored and settings.mirror != "off")
    return KernelWeights(settings.kernel, weights, shares, mirror, settings.c or _DEFAULT_C, scales)


def _held_out_sets(labels: Array, groups: Array) -> list[Array]:
    """List each inner fold's rows, without those whose class would have nothing left to learn."""
    if len(np.unique(labels)) < 2:
        return []
    numbers = inner_folds(labels, groups, _INNER_FOLDS)
    sets = [
        np.flatnonzero((numbers == fold) & np.isin(labels, labels[numbers != fold]))
        for fold in np.unique(numbers)
    ]
    return [rows for rows in sets if len(rows)]


def _open_choices(
    start: KernelWeights, settings: Classify, mirrored: bool
) -> Iterator[tuple[str, Sequence[float]]]:
    """Give each choice that the settings leave open, with the values to try."""
    if mirrored and settings.mirror == "auto":
        yield "mirror", (0.0, 0.5)
    for name in start.shares:
        yield name, _SHARES
    if settings.weights == "auto" and len(start.weights) > 1:
        for name, weight in start.weights.items():
            yield name, (weight / 4, weight * 2)
    if not settings.c:
        yield "c", _OTHER_C


def _changed(old: KernelWeights, key: str, value: float) -> KernelWeights:
    if key in old.weights:
        return replace(old, weights=old.weights | {key: value})
    if key in old.shares:
        return replace(old, shares=old.shares | {key: value})
    return replace(old, mirror=value) if key == "mirror" else replace(old, c=value)


def _soft_accuracy(
    weights: KernelWeights, comparisons: Comparisons, targets: Array, folds: list[Array]
) -> Array:
    """Give each held-out sample a value near 1 if its own class wins, and near 0 if it loses."""
    # Adding 1 to the kernel gives the regression an intercept.
    inverse = np.linalg.inv(weights.matrix(comparisons) + 1 + np.eye(len(targets)) / weights.c)
    dual, margins = inverse @ targets, []
    for fold in folds:
        scores = targets[fold] - np.linalg.solve(inverse[np.ix_(fold, fold)], dual[fold])
        own = targets[fold] > 0
        margins.append(scores[own] - np.where(own, -np.inf, scores).max(axis=1))
    return 0.5 + 0.5 * np.tanh(np.concatenate(margins) / (2 * _SOFTNESS))

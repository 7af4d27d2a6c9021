"""The mirror, the channel weights and C, chosen by validation inside the training clips.

A candidate is tried as a least-squares SVM, whose held-out scores for all inner folds follow
from one matrix inverse. It replaces the default only if it is clearly better.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from actionrec.arrays import Array
from actionrec.fisher.svm import APPEARANCE, Comparisons, Recipe, kernel_of
from actionrec.settings.schema import Classify

_INNER_FOLDS = 5
_MOST_CLIPS = 2000  # that take part, since the inverse is cubic in them
_DEFAULT_WEIGHTS = {"kinematic": 0.5, "shape": 0.25, APPEARANCE: 0.3}
_DEFAULT_C, _OTHER_C = 100.0, (3.0,)
_APPEARANCE_SHARES = (0.0, 0.1, 0.2, 0.5, 0.7, 0.9)
_SOFTNESS = 0.05  # a margin of this size counts as about three quarters right
_STANDARD_ERRORS = 1.5  # by which a candidate must win
_LEAST_GAIN = 0.003  # of the clips, for the same


def choose_recipe(
    comparisons: Comparisons, labels: Array, subjects: Array, settings: Classify
) -> Recipe:
    """`comparisons` are among the training clips, in the order of their names."""
    weights = {
        name: _DEFAULT_WEIGHTS.get(name, 1)
        if settings.weights == "auto" or name == APPEARANCE
        else 1
        for name in comparisons
    }
    scales = {
        name: max(float(matrix.sum()) / max(matrix.size - len(labels), 1), 1e-9)
        for name, matrix in comparisons.items()
        if kernel_of(name, settings.kernel) == "chi2"
    }
    mirrored = any(len(matrix) == 2 for matrix in comparisons.values())
    mirror = float(mirrored and settings.mirror != "off")
    best = Recipe(settings.kernel, weights, mirror, settings.c or _DEFAULT_C, scales)

    if len(labels) > _MOST_CLIPS:
        some = np.linspace(0, len(labels) - 1, _MOST_CLIPS).astype(int)
        comparisons = {name: m[:, some[:, None], some] for name, m in comparisons.items()}
        labels, subjects = labels[some], subjects[some]
    if not (folds := inner_folds(labels, subjects)):
        return best
    rightness = None
    for question in _questions(best, settings, mirrored):
        if rightness is None:
            rightness = _held_out_rightness(best, comparisons, labels, folds)
        candidates = [_changed(best, *answer) for answer in question]
        results = [_held_out_rightness(each, comparisons, labels, folds) for each in candidates]
        winner = int(np.argmax(np.mean(results, axis=1)))
        gain = results[winner] - rightness
        if gain.mean() > max(_STANDARD_ERRORS * gain.std() / len(gain) ** 0.5, _LEAST_GAIN):
            best, rightness = candidates[winner], results[winner]
    return best


def inner_folds(labels: Array, subjects: Array) -> list[Array]:
    """Held-out clips, by subject or else in runs of neighbouring names, which often share a source.

    There are no more folds than the smallest class has clips. A lone clip is never held out.
    """
    from sklearn.model_selection import GroupKFold, StratifiedKFold

    sizes = np.bincount(labels)
    usable = np.flatnonzero(sizes[labels] > 1)
    if not len(usable):
        return []
    count = min(_INNER_FOLDS, sizes[labels[usable]].min())
    people = len(set(subjects[usable]))
    if people > 1 and "" not in subjects:
        splits = GroupKFold(min(count, people)).split(usable, groups=subjects[usable])
    else:
        splits = StratifiedKFold(count).split(usable, labels[usable])
    return [usable[held_out] for _, held_out in splits]


def _questions(
    start: Recipe, settings: Classify, mirrored: bool
) -> Iterator[list[tuple[str, float]]]:
    """Each open choice in turn, as the values to try."""
    if mirrored and settings.mirror == "auto":
        yield [("mirror", 0.0), ("mirror", 0.5)]
    if APPEARANCE in start.weights:
        yield [(APPEARANCE, share) for share in _APPEARANCE_SHARES]
    motion = [name for name in start.weights if name != APPEARANCE]
    if settings.weights == "auto" and len(motion) > 1:
        for name in motion:
            yield [(name, start.weights[name] * factor) for factor in (0.25, 2)]
    if not settings.c:
        yield [("c", c) for c in _OTHER_C]


def _changed(recipe: Recipe, key: str, value: float) -> Recipe:
    if key in recipe.weights:
        return replace(recipe, weights=recipe.weights | {key: value})
    return replace(recipe, mirror=value) if key == "mirror" else replace(recipe, c=value)


def _held_out_rightness(
    recipe: Recipe, comparisons: Comparisons, labels: Array, folds: list[Array]
) -> Array:
    """For each held-out clip, near 1 if its own class wins and near 0 if it loses."""
    targets = (labels[:, None] == np.unique(labels)).astype(float)
    inverse = np.linalg.inv(recipe.matrix(comparisons) + 1 + np.eye(len(labels)) / recipe.c)
    dual, margins = inverse @ targets, []
    for fold in folds:
        scores = targets[fold] - np.linalg.solve(inverse[np.ix_(fold, fold)], dual[fold])
        own = targets[fold] > 0
        margins.append(scores[own] - np.where(own, -np.inf, scores).max(axis=1))
    return 0.5 + 0.5 * np.tanh(np.concatenate(margins) / (2 * _SOFTNESS))

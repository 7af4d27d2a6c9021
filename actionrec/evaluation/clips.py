"""Figures from the predictions for clips. A clip that failed or does not move counts as a miss."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import NormalDist
from typing import Any

import msgspec
import numpy as np

from actionrec.arrays import Array
from actionrec.errors import UsageError
from actionrec.evaluation.estimates import sign_test
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, is_intact, writing
from actionrec.store.atomic import sweep
from actionrec.store.predictions import NO_MOTION, Predictions

type Metrics = dict[str, Any]  # as `--json` prints them

MOST_SUBSET_CLASSES = 12  # which make 4,083 subsets
_TOP_K = (1, 2, 3, 5)


def evaluate(
    predictions: Predictions, other: Predictions | None = None, *, subsets: bool = False
) -> Metrics:
    """Score predictions, and give the result as `evaluate --json` prints it."""
    p, classes = predictions, predictions.classes.tolist()
    judged, confusion = p.predicted != "", np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (p.truth[judged], np.searchsorted(p.classes, p.predicted[judged])), 1)
    hits, predicted = np.diag(confusion), confusion.sum(axis=0)
    support = np.bincount(p.truth, minlength=len(classes))
    precision = hits / np.maximum(predicted, 1)
    recall = hits / np.maximum(support, 1)
    f1 = 2 * hits / np.maximum(predicted + support, 1)
    metrics = {
        "accuracy": p.accuracy,
        "interval": list(accuracy_interval(p)),
        "mean_class_accuracy": float(recall[support > 0].mean()),
        "top_k": {str(k): _accuracy(p, _ranks(p) < k) for k in _TOP_K if k < max(len(classes), 2)},
        **p.counts,
        "tested": len(p.clip),
        "failed": len(p.failed_clips),
        "no_motion": len(set(p.clip[p.problem == NO_MOTION])),
        "folds": len(p.fold_names),
        "per_fold": list(_fold_accuracies(p)),
        "per_class": [
            {
                "label": label,
                "precision": float(precision[n]),
                "recall": float(recall[n]),
                "f1": float(f1[n]),
                "tested": int(support[n]),
            }
            for n, label in enumerate(classes)
        ],
        "classes": classes,
        "confusion": confusion.tolist(),
        "failures": [{"clip": clip, "cause": cause} for clip, cause in p.failures.items()],
    }
    if other is not None:
        metrics["comparison"] = compare(p, other)
    if subsets:
        metrics["subsets"] = list(subset_accuracies(p))
    return metrics


def _fold_accuracies(p: Predictions) -> Iterator[Metrics]:
    folds = zip(p.fold_names.tolist(), p.fold_choices.tolist(), strict=True)
    for number, (name, choice) in enumerate(folds):
        right = p.right[p.fold == number]
        if len(right):
            accuracy = float(right.mean())
            yield {"fold": name, "tested": len(right), "accuracy": accuracy, "choice": choice}


def accuracy_interval(predictions: Predictions) -> tuple[float, float]:
    """Give Wilson's (1927) 95% interval, over the distinct clips that were tested."""
    count, z = len(set(predictions.clip.tolist())), NormalDist().inv_cdf(0.975)
    right = round(predictions.accuracy * count)
    centre, total = right + z * z / 2, count + z * z
    margin = z * (right * (count - right) / count + z * z / 4) ** 0.5
    return max(centre - margin, 0) / total, min((centre + margin) / total, 1.0)


def _accuracy(predictions: Predictions, right: Array) -> float:
    return round(float(predictions.weights @ right), 12)


def _ranks(p: Predictions) -> Array:
    """Give the rank of each row's true class, from 0, or infinity if that class has no score."""
    order = np.argsort(-p.scores, axis=1, kind="stable")
    scored = np.isfinite(p.scores[np.arange(len(order)), p.truth])
    ranks = np.where(scored, (order == p.truth[:, None]).argmax(axis=1), np.inf)
    return np.where(p.right, 0, ranks)  # a still clip of "none" is right without a score


def are_paired(first: Predictions, second: Predictions) -> bool:
    """Tell whether two results test the same clips, with the same labels, in the same folds."""
    columns = ("clip", "fold", "label")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in columns)


def compare(first: Predictions, second: Predictions) -> Metrics:
    """Compare two results by a sign test over clips: McNemar's exact test, if each has one row."""
    from scipy.stats import norm

    if not are_paired(first, second):
        raise UsageError("a paired test needs predictions for the same clips, labels and folds")
    _, clip = np.unique(first.clip, return_inverse=True)
    gain = first.right.astype(int) - second.right
    difference, net = _accuracy(first, gain), np.bincount(clip, gain)
    error = np.linalg.norm(np.bincount(clip, first.weights * (gain - difference)))
    margin = float(norm.ppf(0.975) * error)
    wins, losses = int((net > 0).sum()), int((net < 0).sum())
    return {
        "other_accuracy": _accuracy(second, second.right),
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "only_first_right": wins,
        "only_other_right": losses,
        "p_value": sign_test(wins, losses),
    }


def subset_accuracies(p: Predictions) -> Iterator[Metrics]:
    """Score each subset of the classes as if there were no others (Benabbas et al., 4.3)."""
    if (count := len(p.classes)) > MOST_SUBSET_CLASSES:
        raise UsageError(
            f"{count} classes have {2**count - count - 1:,} subsets; "
            f"--subsets takes at most {MOST_SUBSET_CLASSES} classes"
        )
    truth, weights = p.truth, p.weights
    for size in range(2, count + 1):
        for subset in map(np.array, combinations(range(count), size)):
            if (rows := np.isin(truth, subset)).any():
                scores = p.scores[np.ix_(rows, subset)]
                is_scored = np.isfinite(scores).any(axis=1)
                right = is_scored & (subset[scores.argmax(axis=1)] == truth[rows])
                accuracy = round(float(np.average(right, weights=weights[rows])), 12)
                yield {"classes": p.classes[subset].tolist(), "accuracy": accuracy}


def write_metrics(path: Path, metrics: Metrics, predictions: Predictions) -> None:
    """Store metrics as an artifact: numbers become attributes, and tables groups of columns."""
    header = Header(
        kinds.METRICS, fingerprint(predictions.header, ascii(metrics)), predictions.header.settings
    )
    if not is_intact(path, header):
        with writing(path, header) as file:
            for name, value in metrics.items():
                if isinstance(value, dict):
                    file.put({f"{name}/{key}": inner for key, inner in value.items()})
                elif not isinstance(value, list):
                    file.note(**{name: value})
                elif value and isinstance(value[0], dict):
                    file.put(
                        {f"{name}/{key}": [_cell(row[key]) for row in value] for key in value[0]}
                    )
                elif value:
                    file.put({name: value})
    sweep([path])


def _cell(value: object) -> object:
    return msgspec.json.encode(value).decode() if isinstance(value, list) else value

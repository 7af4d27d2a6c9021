"""Clips whose labels are probably wrong, found from their held-out predictions."""

from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.calibration import UNCALIBRATED, calibrate
from actionrec.store.predictions import Predictions

# A label is suspect if another class is this probable, and this many times as probable as it.
_LEAST_PROBABILITY = 0.5
_LEAST_ODDS = 4


@dataclass(frozen=True)
class SuspectLabel:
    """A clip that looks much more like another class than like its own."""

    row: int  # the row of the predictions in which the other class was most probable
    suggested: int  # the other class, as a position among the classes
    probability: float  # of the other class
    own_probability: float  # of its label


def held_out_probabilities(predictions: Predictions) -> Array:
    """Turn scores into (tests, classes) probabilities. A clip that was not judged gets zeros."""
    scores, truth = predictions.scores, predictions.truth
    scored = np.isfinite(scores)
    can_calibrate = np.any(scored[np.arange(len(truth)), truth] & (scored.sum(axis=1) > 1))
    calibration = calibrate(scores, truth) if can_calibrate else UNCALIBRATED
    probabilities = np.zeros_like(scores)
    for row in np.flatnonzero(scored.any(axis=1)):
        probabilities[row] = calibration.probabilities(scores[row])
    return probabilities


def doubtful_labels(predictions: Predictions, probabilities: Array) -> list[SuspectLabel]:
    """List the clips that models which never saw them put firmly in another class.

    The most doubtful come first, by the margin between the two classes' probabilities. A clip
    that several splits test is judged by its mean probabilities. A test says nothing of a label
    whose class had no training clip.

    Parameters
    ----------
    probabilities
        (tests, classes) results of `held_out_probabilities`.
    """
    truth, rows_by_clip = predictions.truth, dict[str, list[int]]()
    for row in np.flatnonzero(np.isfinite(predictions.scores[np.arange(len(truth)), truth])):
        rows_by_clip.setdefault(predictions.clip[row], []).append(int(row))
    doubts = []
    for rows in rows_by_clip.values():
        mean = probabilities[rows].mean(axis=0)
        best, own = int(mean.argmax()), float(mean[truth[rows[0]]])
        if mean[best] >= max(_LEAST_PROBABILITY, _LEAST_ODDS * own):
            surest = rows[probabilities[rows, best].argmax()]
            doubts.append(SuspectLabel(surest, best, float(mean[best]), own))
    return sorted(doubts, key=lambda doubt: doubt.own_probability - doubt.probability)

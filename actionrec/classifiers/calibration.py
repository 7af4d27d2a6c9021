"""Scores as probabilities, fitted on held-out predictions."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from actionrec.arrays import Array

# The sharpness is sought from 1 / _BLUNTEST to _SHARPEST logits for a standard deviation of score.
_BLUNTEST, _SHARPEST = 100, 1e4
_MOST_QUANTILES = 200
_SMOOTHING = 1.0  # the logistic kernel's scale, in standard errors of the mean
_LEAST_SPREAD = 0.3  # of the way from an unknown action's best score to a known one's

type _Score = Annotated[float, Meta(ge=-1e30, le=1e30)]


@dataclass(frozen=True)
class Calibration:
    """Turns scores into probabilities, by temperature scaling."""

    sharpness: Annotated[float, Meta(gt=0, le=1e30)]  # one over the softmax's temperature
    # The best score that a clip of an unknown action typically gets
    unknown_score: _Score
    # Evenly spaced quantiles of the held-out clips' best scores, less their doubts
    best_scores: tuple[_Score, ...] = ()

    def probabilities(self, scores: Array) -> Array:
        """Turn (classes,) scores into probabilities, given that the sample shows one of them."""
        odds = np.exp(self.sharpness * (scores - scores.max()))
        return odds / odds.sum()

    def known(self, scores: Array, doubt: float = 0.0) -> float:
        """Say how like the training classes a sample is, from 0 to 1.

        It is the share of held-out clips whose best score, less its doubt, was lower. This is
        smoothed so that it keeps falling below the lowest of them. Without such clips it is the
        probability that the sample shows any of the classes.
        """
        if not self.best_scores:
            return float(self.probabilities(np.append(scores, self.unknown_score))[:-1].sum())
        held_out = np.array(self.best_scores)
        # A few faultless clips can score almost the same, which says little about the next one.
        spread = max(held_out.std(), _LEAST_SPREAD * (np.median(held_out) - self.unknown_score))
        width = max(spread * _SMOOTHING / len(held_out) ** 0.5, 1e-9)
        shortfalls = (held_out - scores.max() + doubt) / width
        is_lower = np.exp(-np.logaddexp(0, shortfalls))  # a logistic step that cannot overflow
        return float(np.mean(is_lower))

    def is_known(self, known: float, keep: float) -> bool:
        """Say whether a sample gets a label, if the share `keep` of known samples should."""
        return not self.best_scores or known >= 1 - keep


UNCALIBRATED = Calibration(1.0, 0.0)


def calibrate(scores: Array, truth: Array, doubt: Array | float = 0.0) -> Calibration:
    """Fit a softmax's temperature to held-out scores, and note how high their best ones are.

    As in Platt's method the targets are softened, so that a few faultless clips do not claim
    certainty. To the other classes a clip is an unknown action, so their best score shows what
    one gets.

    Parameters
    ----------
    scores
        (clips, classes), with -inf for a class that had nothing to learn from.
    truth
        (clips,) positions among the classes.
    doubt
        (clips,) `Model.doubt` for each clip's best class.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    own = truth[:, None] == np.arange(scores.shape[1])
    rows = np.isfinite(scores[own]) & (np.isfinite(scores).sum(axis=1) > 1)
    best_scores = (scores.max(axis=1) - doubt)[rows]
    scores, own = scores[rows], own[rows]
    finite = np.isfinite(scores)
    softening = 1 / (len(scores) + 2)
    targets = np.where(own, 1 - softening, softening / (finite.sum(axis=1, keepdims=True) - 1))

    def loss(log_sharpness: float) -> float:
        log_probabilities = log_softmax(scores * np.exp(log_sharpness), axis=1)
        return -float(targets[finite] @ log_probabilities[finite])

    unit = -np.log(scores[finite].std() + 1e-9)
    best = minimize_scalar(
        loss, bounds=(unit - np.log(_BLUNTEST), unit + np.log(_SHARPEST)), method="bounded"
    )
    count = min(len(scores), _MOST_QUANTILES)
    quantiles = np.quantile(best_scores, (np.arange(count) + 0.5) / count, method="hazen")
    unknown_score = float(np.median(np.where(own, -np.inf, scores).max(axis=1)))
    return Calibration(float(np.exp(best.x)), unknown_score, tuple(quantiles.tolist()))

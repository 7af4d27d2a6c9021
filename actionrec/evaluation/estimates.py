"""A share measured over several recordings, with its 95% interval, and a paired test."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, and the limits of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> list[float]:
        """The limits, as JSON holds them."""
        return [self.low, self.high]


def pooled_share(parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """Divide the sum of the recordings' parts by the sum of their wholes.

    The interval is Student's, from the usual standard error of a ratio. Fewer than two recordings
    tell nothing of the spread, and give the interval from 0 to 1.
    """
    from scipy.special import stdtrit  # here, so that commands without timelines start sooner

    parts, wholes = np.asarray(parts, float), np.asarray(wholes, float)
    count = np.count_nonzero(wholes)
    value = round(float(parts.sum() / wholes.sum()), 12) if count else 0.0
    if count < 2:
        return Estimate(value, 0.0, 1.0)
    error = np.linalg.norm(parts - value * wholes) / wholes.sum() * np.sqrt(count / (count - 1))
    margin = float(stdtrit(count - 1, 0.975) * error)
    return Estimate(value, max(value - margin, 0.0), min(value + margin, 1.0))


def mean_share(shares: ArrayLike) -> Estimate:
    """Average the recordings' shares, each with the same weight."""
    return pooled_share(shares, np.ones_like(shares))


def sign_test(wins: int, losses: int) -> float:
    """Give the two-sided p-value of so many wins and losses, if each is as likely as the other."""
    from scipy.stats import binomtest

    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0

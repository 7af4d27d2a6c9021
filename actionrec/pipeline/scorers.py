"""How each kind of recognizer scores the cells of a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.base import Model
from actionrec.classifiers.calibration import Calibration
from actionrec.errors import UsageError
from actionrec.features.base import Features
from actionrec.labels import NONE, is_none
from actionrec.pipeline.rows import AnyFeature, all_channels
from actionrec.pipeline.windows import Window, WindowShape
from actionrec.settings.schema import Settings
from actionrec.timelines.intervals import run_lengths
from actionrec.timelines.model import TimelineModel
from actionrec.timelines.reduction import ACTIVITY
from actionrec.timelines.segmenter import Decoding, Scores
from actionrec.timelines.tiers import Tiers
from actionrec.timelines.viterbi import Grammar

KEEP = 0.95  # by default, the share of clips of known actions that get a label

_LONGEST_OPTION = 600  # seconds
_FILE_PATIENCE = 3600  # seconds. Paths agree long before this, so a file's decisions are exact

# For recognizers that were trained on trimmed clips
_CELL_SECONDS = 0.2
_PAST_WEIGHT = 0.15  # the weight from which the older part of a window fades to nothing
_STILL_SHARE = 0.03  # of the activity in the quieter training clips
_LEAST_PROBABILITY = 0.01  # so that no single cell can veto a label
_LONG_UNKNOWN = 2.0  # seconds of unknown cells, from which they are "none"
_LAST_CELLS = 3  # up to one at the end of a stream, whose greatest activity stands for its own
_SWITCH_COST = 1.0  # in log-probability
_CLIP_THRESHOLD = 0.3  # a probability
_CLIP_MIN_LENGTH = 0.4  # seconds
_CLIP_LOOKAHEAD, _LIVE_CLIP_LOOKAHEAD = 0.8, 0.4  # seconds

# For those that were trained on recordings, on a live source
_TIMELINE_LOOKAHEAD = 3.0  # seconds
_DECODER_SHARE = 1 / 3  # of the lookahead; the rest is the model's


@dataclass(frozen=True)
class DetectOptions:
    """How `detect` turns scores into segments. An option that is None is left to the recognizer."""

    window: float | None = None  # seconds that judge a cell; only after training on clips
    threshold: float | None = None  # a label that is less probable than this is "none"
    min_length: float | None = None  # seconds
    lookahead: float | None = None  # seconds
    keep: float = KEEP  # the share of known actions that get a label; only after training on clips

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = 1 if name in ("threshold", "keep") else _LONGEST_OPTION
            if value is not None and not 0 <= value <= most:
                raise UsageError(f"{name} must be from 0 to {most}, not {value}")


class Scorer(Protocol):
    """Cells are observed on their own, perhaps by many workers, and then scored in order."""

    @property
    def shape(self) -> WindowShape: ...

    @property
    def decoding(self) -> Decoding: ...

    @property
    def context(self) -> tuple[int, int]:
        """Give how many cells before and after a cell its scores need."""

    def observe(self, window: Window) -> tuple[Array, Features]:
        """Give a short vector with all that `scores` needs of a cell, and the cell's features."""

    def is_unknown(self, observed: Array) -> bool:
        """Whether the vector that `observe` gave shows motion that is like none of the classes."""

    def scores(self, times: Array, observed: Array, *, ended: bool) -> Scores:
        """Score consecutive cells.

        Parameters
        ----------
        times
            (cells, 2) starts and ends in seconds.
        observed
            (cells, length), the vectors from `observe`.
        ended
            Whether the last of these cells is the last of the stream.
        """


def _or_default(option: float | None, default: float) -> float:
    return default if option is None else option


@dataclass(frozen=True)
class ClipScorer:
    """Labels the window around each cell as if it were a clip."""

    classes: Sequence[str]
    features: Sequence[AnyFeature]
    model: Model
    calibration: Calibration
    rate: float  # working frames a second
    seconds: float  # of a typical training clip
    activity: float  # rows a frame, in the quieter training clips
    options: DetectOptions
    live: bool

    @property
    def context(self) -> tuple[int, int]:
        after = 0 if self.live else self._long_unknown_cells
        return self._long_unknown_cells, after

    @property
    def _long_unknown_cells(self) -> int:
        """Count the unknown cells in a row that are "none" even beside a known stretch."""
        return max(2 * len(self.shape.weights), _cells(_LONG_UNKNOWN, self.shape.cell_seconds))

    @cached_property
    def shape(self) -> WindowShape:
        """The window reaches a little ahead of its cell, and back to the full length.

        The past beyond the lookahead's mirror image fades, so that the window's weight stays
        centred on the cell and a change of action is not seen late.
        """
        cell = max(round(_CELL_SECONDS * self.rate), 1) / self.rate
        length = max(round((self.options.window or self.seconds) / cell), 1)
        default = _LIVE_CLIP_LOOKAHEAD if self.live else _CLIP_LOOKAHEAD
        ahead = round(_or_default(self.options.lookahead, default) / cell)
        ahead = min(ahead, (length - 1) // 2)
        fading = length - 2 * ahead - 1
        past = [_PAST_WEIGHT * (n + 1) / fading for n in range(fading)]
        return WindowShape(cell, past + [1.0] * (length - fading), ahead)

    @cached_property
    def _actions(self) -> Array:
        return np.array([not is_none(label) for label in self.classes])

    @cached_property
    def decoding(self) -> Decoding:
        labels = [label for label in self.classes if not is_none(label)] + [NONE]
        cell = self.shape.cell_seconds
        shortest = _cells(_or_default(self.options.min_length, _CLIP_MIN_LENGTH), cell)
        patience = shortest if self.live else _cells(_FILE_PATIENCE, cell)
        grammar = Grammar.uniform(len(labels), _SWITCH_COST, shortest)
        return Decoding(Tiers.of([labels]), [grammar], patience)

    def observe(self, window: Window) -> tuple[Array, Features]:
        """Give each class's probability, and then 1 if the window is like the training classes.

        All are 0 where little moves, unless the recognizer also judges by appearance.
        """
        activity = window.cell.activity
        later = sum(cell.start > window.cell.start for cell, _ in window.cells)
        if window.is_last or later < self.shape.ahead:  # too near the end for tracks to begin
            activity = max(cell.activity for cell, _ in window.cells[-_LAST_CELLS - later :])
        has_appearance = any(c.form == "embedding" for c in all_channels(self.features))
        least = 0 if has_appearance else _STILL_SHARE * self.activity * len(window.cell.times)
        if not window.has_rows or activity < least:
            return np.zeros(len(self.classes) + 1), {}
        described = window.levelled().describe(self.features)
        scores, calibration = self.model.scores(described), self.calibration
        known = calibration.known(scores, self.model.doubt(described)[scores.argmax()])
        probabilities = calibration.probabilities(scores)
        if not calibration.best_scores:
            # With no held-out clips to compare with, `known` is a probability of its own.
            probabilities = probabilities * known
        return np.r_[probabilities, calibration.is_known(known, self.options.keep)], described

    def is_unknown(self, observed: Array) -> bool:
        return bool(_unknown_motion(observed))

    def scores(self, times: Array, observed: Array, *, ended: bool) -> Scores:
        is_known, threshold = observed[:, -1] > 0, self.options.threshold
        is_unknown = run_lengths(_unknown_motion(observed)) >= self._long_unknown_cells
        actions = observed[:, :-1][:, self._actions] * ~is_unknown[:, None]
        none = np.maximum(1 - actions.sum(axis=1), _or_default(threshold, _CLIP_THRESHOLD))
        evidence = np.log(np.column_stack([actions, none]) + _LEAST_PROBABILITY)
        probabilities = np.column_stack([actions, 1 - actions.max(axis=1)])
        return Scores(times, evidence, probabilities, is_known=is_known)


def _unknown_motion(observed: Array) -> Array:
    """Mark the vectors of `ClipScorer.observe`, along the last axis, that are like no class."""
    return observed.any(axis=-1) & (observed[..., -1] == 0)


def _cells(seconds: float, cell_seconds: float) -> int:
    """Round seconds up to one or more cells, unless they are only just over a whole number."""
    return max(int(np.ceil(seconds / cell_seconds - 0.02)), 1)


def cell_shape(settings: Settings) -> WindowShape:
    """Give the window of a timeline's cell, in which each neighbour has half the cell's weight."""
    return WindowShape(settings.timeline.cell, (0.5, 1.0, 0.5), ahead=1)


def cell_features(window: Window, features: Sequence[AnyFeature]) -> Features:
    """Describe a cell as timelines store it: by a (1, length) float16 array for each channel."""
    cell = window.cell
    activity = np.log1p(cell.activity / max(len(cell.times), 1))
    described = {**window.describe(features), ACTIVITY.name: np.array(activity)}
    return {name: array.reshape(1, -1).astype(np.float16) for name, array in described.items()}


@dataclass(frozen=True)
class TimelineScorer:
    """Labels each cell from its own description and its neighbours'."""

    features: Sequence[AnyFeature]
    model: TimelineModel
    settings: Settings
    options: DetectOptions
    live: bool

    def __post_init__(self) -> None:
        if self.options.window is not None:
            raise UsageError("a recognizer that was trained with --timeline has no window to set")

    @property
    def shape(self) -> WindowShape:
        return cell_shape(self.settings)

    @property
    def _lookahead(self) -> tuple[int, int]:
        """Give the cells that the model sees ahead, and those that the decoder then waits for."""
        cell = self.settings.timeline.cell
        if not self.live:
            return self.model.reach, _cells(_FILE_PATIENCE, cell)
        cells = round(_or_default(self.options.lookahead, _TIMELINE_LOOKAHEAD) / cell)
        seen = min(cells - round(_DECODER_SHARE * cells), self.model.reach)
        return seen, cells - seen

    @property
    def context(self) -> tuple[int, int]:
        seen_ahead, _ = self._lookahead
        return self.model.reach, seen_ahead

    @cached_property
    def decoding(self) -> Decoding:
        grammars, min_length = self.model.grammars, self.options.min_length
        if min_length is not None:
            shortest = _cells(min_length, self.settings.timeline.cell)
            grammars = [
                Grammar(g.transitions, np.full_like(g.shortest, shortest)) for g in grammars
            ]
        threshold = self.options.threshold or 0.0
        _, patience = self._lookahead
        return Decoding(
            self.model.tiers, grammars, patience, refine=not min_length, threshold=threshold
        )

    def observe(self, window: Window) -> tuple[Array, Features]:
        described = cell_features(window, self.features)
        return self.model.reduce(described)[0], described

    def is_unknown(self, observed: Array) -> bool:
        return False

    def scores(self, times: Array, observed: Array, *, ended: bool) -> Scores:
        return self.model.scores(times, observed, ended=ended)

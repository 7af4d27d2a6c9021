"""How much each of a clip's tracks speaks for a label, found by leaving tracks out."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ClipError, UsageError, some_of
from actionrec.features.trajectories import FisherVectors
from actionrec.motion.trajectories import Tracks
from actionrec.pipeline.recognizer import Recognizer
from actionrec.pipeline.rows import VideoRows
from actionrec.pipeline.samples import describe, joined
from actionrec.timelines.model import TimelineModel
from actionrec.video.frames import Frame

_MOST_GROUPS = 100  # each costs one more classification
_TRACKS_IN_A_GROUP = 8  # the least that a group has on average


@dataclass(frozen=True)
class Evidence:
    """A clip's tracks, and what each does for one label."""

    label: str
    probability: float  # that the recognizer gives the label
    tracks: Tracks
    support: Array  # (tracks,) in units of score: above 0 for the label, and below 0 against it


def track_evidence(recognizer: Recognizer, frames: Iterable[Frame], label: str = "") -> Evidence:
    """Weigh a clip's tracks by occlusion, which asks nothing of the classifier but its scores.

    Tracks that are near in place and time, and that move alike, form a group. A group's support is
    how far the label's lead over the other classes falls when the clip is encoded without it, and
    its tracks share that equally.

    Parameters
    ----------
    frames
        The clip's working frames.
    label
        One of the recognizer's classes, or empty for the one that it predicts.

    Raises
    ------
    UsageError
        If the recognizer does not judge clips by their tracks, or lacks the label.
    ClipError
        If the clip has no tracks.
    """
    model, features = recognizer.model, recognizer.features
    fisher = next((each for each in features if isinstance(each, FisherVectors)), None)
    if isinstance(model, TimelineModel):
        raise UsageError(
            "a recognizer that was trained with --timeline judges a moment by those around it, "
            "not by its own tracks. `detect --report` shows its probabilities over a video"
        )
    if fisher is None:
        raise UsageError(
            "this recognizer follows no tracks, so none can be coloured. "
            "Train one on clips with --method fisher"
        )
    if label and label not in recognizer.classes:
        raise UsageError(f"'{label}' is not among the classes: {some_of(recognizer.classes)}")

    pieces = list(VideoRows(frames, features[0].settings).pieces(features))
    found: list[Any] = [piece.rows[fisher.name] for piece in pieces if fisher.name in piece.rows]
    tracks = Tracks.joined(found)
    if not len(tracks):
        raise ClipError("there is no motion to judge")
    whole = joined(describe(pieces, features))
    scores = model.scores(whole)
    chosen = recognizer.classes.index(label) if label else int(scores.argmax())

    groups = _groups(tracks)
    summaries = [fisher.summarise(tracks[rows]) for rows in groups]
    support = np.zeros(len(tracks))
    for left_out, rows in enumerate(groups):
        pool = fisher.pool(pieces[0].size)
        for summary in summaries[:left_out] + summaries[left_out + 1 :]:
            pool.add(summary)
        without = model.scores({**whole, **pool.features()})
        support[rows] = (_lead(scores, chosen) - _lead(without, chosen)) / len(rows)
    probability = float(recognizer.calibration.probabilities(scores)[chosen])
    return Evidence(recognizer.classes[chosen], probability, tracks, support)


def _lead(scores: Array, label: int) -> float:
    """Give how far a class's score is above the mean of all."""
    return float(scores[label] - scores[np.isfinite(scores)].mean())


def _groups(tracks: Tracks) -> Sequence[Array]:
    """Cluster tracks by where they are, when, and how they move, and give each cluster's rows."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    points = tracks.points.astype(float)
    middles, displacements = points.mean(axis=1), points[:, -1] - points[:, 0]
    aspects = middles, tracks.moments[:, None], displacements
    centred = [aspect - aspect.mean(axis=0) for aspect in aspects]
    scaled = np.hstack([aspect / (aspect.std() or 1) for aspect in centred])
    count = min(max(len(tracks) // _TRACKS_IN_A_GROUP, 1), _MOST_GROUPS)
    # Equal tracks may give fewer clusters than were asked for, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, n_init=1, max_iter=20, random_state=0).fit_predict(scaled)
    return [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]

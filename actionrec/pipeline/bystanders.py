"""Which of a clip's several actors its one label is about (multiple-instance learning)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from actionrec.arrays import Array, under, unit
from actionrec.classifiers.base import Examples, FoldScores
from actionrec.features.base import Channel, Features
from actionrec.pipeline.search import sketch
from actionrec.templates.hellinger import sample_roots
from actionrec.templates.mixtures import BlockMixtures

# Among the details of predictions: the scores of the actor who best fits each clip's label.
LIKELY_ACTOR_SCORES = "scores_of_the_likely_actor"

_MOST_CLIPS = 1000  # that every actor is compared with
_BYSTANDER_PENALTY = 8.0  # deviations of the scores, for a unit of cosine towards a known bystander
_LIKENESS_WEIGHT = 3.0  # log odds, for a likeness to the class that is one deviation greater
_PROMINENCE_WEIGHT = 1.0  # deviations of the scores, for an actor that is e times as prominent


@dataclass(frozen=True)
class ActorBags:
    """Examples with a row for each actor of each clip. A clip's rows are together."""

    examples: Examples
    clips: Array  # (rows,) positions in the data set
    prominence: Array  # (rows,) how much each moves, and how large it is
    who: Array  # (rows,) its name, which is empty for a whole picture

    @cached_property
    def _first_rows(self) -> Array:
        return np.flatnonzero(np.diff(self.clips, prepend=-1))

    @property
    def has_bystanders(self) -> bool:
        return len(self._first_rows) < len(self.clips)

    def actors(self, train: Array) -> Array:
        """Choose the one actor of each training clip who is taken to do its action.

        It is the one who has a close match in the other clips of its class, and none in those of
        other classes. What a bystander does in every class therefore cancels.

        Parameters
        ----------
        train
            (rows,) bool, true for every actor of the training clips.

        Returns
        -------
        Array
            (rows,) bool, true for the chosen actors.
        """
        if not self.has_bystanders:
            return train
        known = self._subsample(train)
        firsts = np.flatnonzero(np.diff(self.clips[known], prepend=-1))
        # (rows, known clips): the cosine with the most similar actor of each
        matches = np.maximum.reduceat(self._vectors @ self._vectors[known].T, firsts, axis=1)
        labels, clips = self.examples.labels, self.clips
        is_other_class = labels[:, None] != labels[known[firsts]]
        is_classmate = ~is_other_class & (clips[:, None] != clips[known[firsts]])
        likeness = _mean_where(matches, is_classmate) - _mean_where(matches, is_other_class)
        likeness *= is_classmate.any(axis=1)
        deviation = likeness[train].std() + 1e-9
        odds = np.log(self.prominence + 1e-9) + _LIKENESS_WEIGHT * likeness / deviation
        return train & self._is_best(odds)

    def only(self, rows: Array) -> Examples:
        """Give the examples for which the (rows,) mask is true."""
        kept, whole = np.flatnonzero(rows), self.examples
        return replace(
            whole,
            load=lambda row: whole.load(int(kept[row])),
            names=whole.names[kept],
            labels=whole.labels[kept],
            groups=whole.groups[kept],
        )

    def by_clip(self, scored_folds: Iterator[FoldScores], actors: Array) -> Iterator[FoldScores]:
        """Judge a clip by the actor who most surely does something, without seeing its label.

        `actors` is a (folds, rows) mask of those whom each fold learnt from.
        """
        for scored in scored_folds:
            merit = np.full(len(self.clips), -np.inf)
            if self.has_bystanders and len(scored.rows):
                best = scored.scores.max(axis=1)
                odds = _PROMINENCE_WEIGHT * np.log(self.prominence[scored.rows] + 1e-9)
                odds -= _BYSTANDER_PENALTY * self._like_a_bystander(
                    scored.rows, actors[scored.fold]
                )
                merit[scored.rows] = best + best.std() * odds
            kept = self._is_best(merit)[scored.rows]
            details = {name: column[kept] for name, column in scored.details.items()}
            if self.who[0]:
                details["who"] = self.who[scored.rows[kept]]
            if self.has_bystanders:
                details[LIKELY_ACTOR_SCORES] = self._likely_actor_scores(scored)
            rows = self.clips[scored.rows[kept]]
            yield replace(scored, rows=rows, scores=scored.scores[kept], details=details)

    def _likely_actor_scores(self, scored: FoldScores) -> Array:
        """Give each clip the scores of the actor who best fits its label, to calibrate on."""
        own = scored.scores[np.arange(len(scored.rows)), self.examples.labels[scored.rows]]
        fit = np.full(len(self.clips), -np.inf)
        fit[scored.rows] = own
        return scored.scores[self._is_best(fit)[scored.rows]]

    def _like_a_bystander(self, rows: Array, actors: Array) -> Array:
        """Measure how much closer each row is to a bystander in training than to an actor."""
        bystanders = np.isin(self.clips, self.clips[actors]) & ~actors
        to_bystander, to_actor = (
            (self._vectors[rows] @ self._vectors[self._subsample(side)].T).max(axis=1, initial=0)
            for side in (bystanders, actors)
        )
        return np.maximum(to_bystander - to_actor, 0)

    def _subsample(self, rows: Array) -> Array:
        """Give the positions of these rows, keeping only evenly spaced clips if there are many."""
        clips = np.unique(self.clips[rows])
        step = 1 + len(clips) // _MOST_CLIPS
        return np.flatnonzero(rows & np.isin(self.clips, clips[::step]))

    @cached_property
    def _vectors(self) -> Array:
        """Sketch each actor at unit length. No mean is subtracted, since it would be fitted."""
        examples = self.examples
        sketches = [_sketch(examples.load(n), examples.channels) for n in range(len(examples))]
        return unit(np.array(sketches, np.float32))

    def _reduce_by_clip(self, operation: np.ufunc, values: Array) -> Array:
        """Reduce each clip's rows, and give every row its clip's result."""
        sizes = np.diff(self._first_rows, append=len(self.clips))
        return np.repeat(operation.reduceat(values, self._first_rows), sizes, axis=0)

    def _is_best(self, merit: Array) -> Array:
        """Mark the row of each clip that has the highest merit, or the first of any that tie."""
        rows = np.arange(len(merit))
        leaders = np.where(merit == self._reduce_by_clip(np.maximum, merit), rows, len(rows))
        return rows == self._reduce_by_clip(np.minimum, leaders)


def _mean_where(values: Array, chosen: Array) -> Array:
    return np.sum(values * chosen, axis=1) / np.maximum(chosen.sum(axis=1), 1)


def _sketch(features: Features, channels: Sequence[Channel]) -> Array:
    if channels[-1].form == "mixtures":  # the last grid is the one that follows the motion
        name = channels[-1].name
        features = {name: sample_roots([BlockMixtures(**under(name, features))], 1).roots}
        channels = [Channel(name, "histogram")]
    return np.concatenate(list(sketch(features, channels).values()))

"""What the classes' names say, added to a linear model's scores. It helps most with few samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.base import Examples, FoldScores
from actionrec.classifiers.calibration import calibrate
from actionrec.classifiers.linear import LinearModel
from actionrec.features.base import embed_words

_SIGNIFICANCE = 0.05  # names count only if they label the training samples better than chance
_SHARPEST = 100.0  # logits for a unit of cosine, as CLIP has them
_LOGITS_A_SCORE = 30  # so many of the names' logits count as a unit of the linear model's score


def as_phrase(label: str) -> str:
    """Spell `brush_hair` or `BrushHair` as words."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", label).split())


@dataclass(frozen=True)
class ClassNames:
    """The classes' names as vectors, and how like each name each sample is."""

    channel: str
    vectors: Array  # (classes, length), less their mean
    cosines: Array  # (samples, classes)
    labels: Array  # (samples,)

    @classmethod
    def of(cls, examples: Examples, classes: Sequence[str]) -> ClassNames | None:
        """Embed the names, if a channel of these examples has a space of words."""
        if not (found := embed_words(examples.channels, list(map(as_phrase, classes)))):
            return None
        channel, vectors = found
        vectors = vectors - vectors.mean(axis=0)
        cosines = [vectors @ examples.load(row)[channel][0] for row in range(len(examples))]
        return cls(channel, vectors, np.array(cosines), examples.labels)

    def _fitted(self, train: Array) -> tuple[float, Array]:
        """Give the names' weight, by how well they alone label these samples, and mean cosines."""
        from scipy.special import bdtrc

        cosines, labels = self.cosines[train].astype(float), self.labels[train]
        mean = cosines.mean(axis=0)
        right = np.count_nonzero((cosines - mean).argmax(axis=1) == labels)
        p_value = bdtrc(right - 1, len(labels), 1 / len(self.vectors))  # of a binomial test
        if p_value > _SIGNIFICANCE:
            return 0.0, mean
        sharpness = min(calibrate(cosines - mean, labels).sharpness, _SHARPEST)
        return sharpness / _LOGITS_A_SCORE, mean

    def added_to_folds(
        self, scored_folds: Iterator[FoldScores], train: Array
    ) -> Iterator[FoldScores]:
        """Add the names' scores to each fold's, with a weight fitted to its training samples."""
        for scored in scored_folds:
            weight, mean = self._fitted(train[scored.fold])
            scores = scored.scores + weight * (self.cosines[scored.rows] - mean)
            yield replace(scored, scores=scores, choice=f"{scored.choice}, names {weight:.2g}")

    def added_to_model(self, model: LinearModel) -> LinearModel:
        """Fold the names' scores into a model's weights and intercepts."""
        weight, mean = self._fitted(np.ones(len(self.labels), bool))
        own = model.weights[self.channel] + np.float32(weight) * self.vectors.T
        weights = {**model.weights, self.channel: own}
        return replace(model, weights=weights, intercepts=model.intercepts - weight * mean)

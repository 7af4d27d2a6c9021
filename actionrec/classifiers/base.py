"""What every classifier takes and gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from actionrec.arrays import Array, Arrays
from actionrec.features.base import Channel, Features, Shapes
from actionrec.settings.schema import Settings

DOUBT = "doubt"  # the column of a fold's details that holds `Model.doubt` for the best class


@dataclass(frozen=True)
class Examples:
    """Labelled samples. Their features stay on disk until a classifier asks for them."""

    load: Callable[[int], Features]  # the features of the sample in a row
    channels: Sequence[Channel]
    names: Array  # (samples,) text
    labels: Array  # (samples,) positions among the classes
    groups: Array  # (samples,) equal for samples that validation must keep together
    classes: int
    cores: int = 1  # that a classifier may use
    scratch: Path | None = None  # a folder for what does not fit in memory

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class FoldScores:
    """One fold's scores for its test samples."""

    fold: int
    rows: Array  # (tests,) among the examples, ascending
    scores: Array  # (tests, classes); -inf for a class that had nothing to learn from
    choice: str  # what validation chose, in words
    details: Arrays = field(default_factory=dict)  # more columns, with a row for each test


class Model(Protocol):
    """A fitted classifier."""

    @property
    def name(self) -> str:
        """The name of the classifier that can restore it."""

    def scores(self, features: Features) -> Array:
        """Give one sample's (classes,) scores. The highest wins."""

    def doubt(self, features: Features) -> Array:
        """Give (classes,) penalties, to take off the scores before asking if a sample is known.

        The linear model's grow as its channels disagree. The other models' are zero.
        """

    def arrays(self) -> Arrays:
        """Give all that `Classifier.restore` needs."""


class Classifier(Protocol):
    """A way of learning scores from described samples. `classifier_for` chooses one."""

    name: ClassVar[str]
    version: ClassVar[int]  # raised when the same examples would give other scores

    def __init__(self, settings: Settings) -> None: ...

    def cross_validate(self, examples: Examples, train: Array, test: Array) -> Iterator[FoldScores]:
        """Fit and test each fold, sharing what work they can.

        `train` and `test` are (folds, samples) masks.
        """

    def fit(self, examples: Examples) -> Model:
        """Learn from all the examples."""

    def restore(self, arrays: Arrays, shapes: Shapes, classes: int) -> Model:
        """Rebuild the model as it was stored. Arrays that do not fit raise `InvalidArrays`."""

"""The two methods. Each is a module with the members of `Method`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.protocols import Folds
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.motion.extractors import Extractor
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.runner import Outcome
from actionrec.stages.workers import Work
from actionrec.store.index import Index


@dataclass(frozen=True)
class Experiment:
    """Finished features, ready to be classified."""

    index: Index
    folds: Folds
    failed: dict[int, str]
    appearance: Index | None = None

    @cached_property
    def classes(self) -> Array:
        return np.array(sorted({clip.label for clip in self.index.clips} - {""}))

    @cached_property
    def labels(self) -> Array:
        return np.searchsorted(self.classes, [clip.label for clip in self.index.clips])

    @cached_property
    def subjects(self) -> Array:
        return np.array([clip.subject for clip in self.index.clips])

    def check_trainable(self, fold: int, train: Array) -> None:
        if len(present := set(self.classes[self.labels[train]])) < 2:
            clips = self.index.clips
            raise ActionrecError(
                f"{self.folds.names[fold]} has no readable, moving training clip of "
                f"{some_of(sorted(set(self.classes) - present))}, and needs two classes"
                + "".join(f". {clips[n].id}: {why}" for n, why in list(self.failed.items())[:3])
            )


@dataclass(frozen=True)
class Verdict:
    """One fold's result, for the test clips that have motion."""

    fold: int
    clips: Array
    scores: Array  # (clips, classes)
    choice: str
    details: Arrays = field(default_factory=dict)


class Scorer(Protocol):
    """A fitted method, for motion that comes straight from its extractor."""

    def summarise(self, motion: Arrays) -> Any:
        """The work on a piece of motion that every window holding it can share."""

    def features(self, parts: Iterable[tuple[Any, float]], size: tuple[int, int]) -> Arrays:
        """Of one or more summaries, each with a weight up to 1, from frames of this size."""

    def scores(self, features: Arrays) -> Array:
        """One for each class."""


class Method(Protocol):
    FLOW: str  # the kind of flow that it needs
    FEATURES: str  # the kind of folder that it classifies

    def extractor(self, shape: tuple[int, ...], settings: Settings) -> Extractor: ...

    def build(self, flow: Index, own: Path, changes: Changes, work: Work) -> Outcome:
        """Run the stages after the flow, beside it; what depends on the folds goes under `own`."""

    def experiment(self, index: Index, appearance: Index | None) -> Experiment: ...

    def verdicts(self, experiment: Experiment, work: Work) -> Iterator[Verdict]: ...

    def fit(self, experiment: Experiment, work: Work) -> Arrays:
        """The fitted state of the first fold."""

    def scorer(self, state: Arrays, settings: Settings) -> Scorer: ...


METHODS = ("fisher", "templates")


def method_named(name: str) -> Method:
    return cast(Method, import_module(f"{__name__}.{name}"))


def method_for(features: Index) -> Method:
    method = method_named(features.settings.method)
    if features.kind != method.FEATURES:
        raise UsageError(
            f"{features.folder} holds {features.kind}; classify needs {method.FEATURES}"
        )
    return method

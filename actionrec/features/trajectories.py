"""Saleh et al.: dense trajectories and their kinematics, encoded as Fisher vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import cv2
import msgspec
import numpy as np

from actionrec.arrays import Array
from actionrec.errors import InvalidArrays
from actionrec.features.base import Channel, Codebooks, Extractor, Features, Pool, Shapes
from actionrec.features.builtin import builtin_codebooks
from actionrec.features.grey import OnGrey
from actionrec.fisher import channels
from actionrec.fisher.codebook import Codebook
from actionrec.motion.kinematics import kinematics
from actionrec.motion.trajectories import DenseExtractor, Tracks, moving_steps
from actionrec.settings.schema import Kinematic, Settings
from actionrec.store import kinds
from actionrec.video.frames import Frame

_EXTRACTOR_VERSION, _ENCODER_VERSION = 2, 1
_WEIGHTS = {"kinematic": 0.5, "shape": 0.25}  # the other channels weigh 1

type Statistics = Mapping[str, Array]  # each channel's sums under its mixture; see `fisher.mixture`


def stored_kinematics(steps: Array, settings: Kinematic) -> Array:
    """Compute the kinematic descriptor, rounded to the precision at which it is stored."""
    return kinematics(steps, settings).astype(np.float16)


@dataclass(frozen=True)
class FisherVectors:
    """Describes a sample by a Fisher vector for each of its tracks' descriptors."""

    name: ClassVar[str] = "fisher"
    kind: ClassVar[str] = kinds.FISHER
    folder: ClassVar[str] = "fisher"
    measures_motion: ClassVar[bool] = True

    settings: Settings
    fitted: Mapping[str, Codebook]  # by channel; with none, it can only extract

    @classmethod
    def pinned(cls, settings: Settings) -> Settings:
        return settings

    @classmethod
    def create(cls, settings: Settings) -> Self | None:
        codebooks = builtin_codebooks(settings)
        return cls.restore(settings, codebooks) if codebooks else None

    @classmethod
    def restore(cls, settings: Settings, codebooks: Codebooks) -> Self:
        if unknown := set(codebooks) - set(settings.fisher.channels):
            raise InvalidArrays(f"it has a codebook for '{unknown.pop()}', which is not a channel")
        fitted: dict[str, Codebook] = {
            name: Codebook.from_arrays(codebooks[name], channels.length(name, settings.dense))
            for name in settings.fisher.channels
            if name in codebooks
        }
        return cls(settings, fitted)

    @property
    def codebooks(self) -> Codebooks:
        return {name: codebook.arrays() for name, codebook in self.fitted.items()}

    @property
    def channels(self) -> list[Channel]:
        return [Channel(name, "histogram", _WEIGHTS.get(name, 1.0)) for name in self.fitted]

    @property
    def shapes(self) -> Shapes:
        return {name: codebook.shape for name, codebook in self.fitted.items()}

    @property
    def extractor_parameters(self) -> object:
        # Box files count by their content, as videos do, and not by where they are.
        return _EXTRACTOR_VERSION, msgspec.structs.replace(self.settings.dense, boxes="")

    @property
    def encoder_parameters(self) -> object:
        return _ENCODER_VERSION, self.settings.kinematic

    def extractor(self, first: Frame) -> Extractor[Tracks]:
        return OnGrey(DenseExtractor(first.image.shape, self.settings.dense))

    def moments(self, rows: Tracks) -> Array:
        return rows.moments

    def activity(self, rows: Tracks) -> tuple[Array, float]:
        dense = self.settings.dense
        return moving_steps(rows, dense.stillness), 1 / dense.track_length

    def summarise(self, rows: Tracks) -> Statistics:
        """Sum each channel's mixture statistics over these tracks. The sums of pieces add up."""
        if rows.kinematic is None and "kinematic" in self.fitted:
            rows = replace(rows, kinematic=stored_kinematics(rows.steps, self.settings.kinematic))
        return {
            name: codebook.statistics(
                channels.descriptors(name, getattr(rows, channels.stored_as(name))), rows.place
            )
            for name, codebook in self.fitted.items()
        }

    def pool(self, size: tuple[int, int]) -> Pool[Statistics]:
        return _StatisticsPool(self.fitted)


class _StatisticsPool:
    def __init__(self, codebooks: Mapping[str, Codebook]) -> None:
        self._codebooks = codebooks
        self._totals = {name: book.mixture.no_statistics() for name, book in codebooks.items()}

    def add(self, summary: Statistics, weight: float = 1.0) -> None:
        for name, total in self._totals.items():
            cv2.scaleAdd(summary[name], weight, total, total)  # in one pass over the memory

    def features(self) -> Features:
        return {
            name: self._codebooks[name].vector(total).astype(np.float16)
            for name, total in self._totals.items()
        }

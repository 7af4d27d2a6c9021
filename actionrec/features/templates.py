"""Benabbas et al.: sparse flow, modelled by mixtures of direction and magnitude in each block."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from actionrec.arrays import Array
from actionrec.features.base import Channel, Codebooks, Extractor, Features, Pool, Shapes
from actionrec.features.grey import OnGrey
from actionrec.motion.sparse import SparseExtractor, Vectors
from actionrec.settings.schema import Settings
from actionrec.store import kinds
from actionrec.templates.mixtures import ModelBuilder, grid_names
from actionrec.video.frames import Frame

_EXTRACTOR_VERSION, _ENCODER_VERSION = 2, 1


@dataclass(frozen=True)
class BlockModels:
    """Describes a sample by the mixtures of its flow vectors in each block of a grid."""

    name: ClassVar[str] = "templates"
    kind: ClassVar[str] = kinds.MODELS
    folder: ClassVar[str] = "models"
    measures_motion: ClassVar[bool] = True

    settings: Settings

    @classmethod
    def pinned(cls, settings: Settings) -> Settings:
        return settings

    @classmethod
    def create(cls, settings: Settings) -> Self:
        return cls(settings)

    @classmethod
    def restore(cls, settings: Settings, codebooks: Codebooks) -> Self:
        return cls(settings)

    @property
    def codebooks(self) -> Codebooks:
        return {}

    @property
    def channels(self) -> list[Channel]:
        return [Channel(name, "mixtures") for name in grid_names(self.settings.model)]

    @property
    def shapes(self) -> Shapes:
        return {}

    @property
    def extractor_parameters(self) -> object:
        return _EXTRACTOR_VERSION, self.settings.sparse

    @property
    def encoder_parameters(self) -> object:
        return _ENCODER_VERSION, self.settings.model

    def extractor(self, first: Frame) -> Extractor[Vectors]:
        return OnGrey(SparseExtractor(self.settings.sparse))

    def moments(self, rows: Vectors) -> Array:
        return rows.frame

    def activity(self, rows: Vectors) -> tuple[Array, float]:
        return rows.frame, 1.0

    def summarise(self, rows: Vectors) -> Vectors:
        """The mixtures learn online, so that no work on the vectors can be shared."""
        return rows

    def pool(self, size: tuple[int, int]) -> Pool[Vectors]:
        return _VectorPool(ModelBuilder(size, self.settings.model))


@dataclass(frozen=True)
class _VectorPool:
    builder: ModelBuilder

    def add(self, summary: Vectors, weight: float = 1.0) -> None:
        """A weight under 1 thins the vectors evenly."""
        if weight < 1:
            kept_so_far = np.ceil(np.arange(len(summary) + 1) * weight)
            summary = summary[np.diff(kept_so_far) > 0]
        self.builder.feed(summary)

    def features(self) -> Features:
        return self.builder.arrays()

"""What frames look like, by a pretrained image or video model (the appearance extra)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import msgspec
import numpy as np

from actionrec.arrays import Array, Rows, unit
from actionrec.features.base import Channel, Codebooks, Features, Shapes
from actionrec.networks import embedders
from actionrec.networks.hub import pin, require_extra
from actionrec.settings.schema import USUAL_RATE, Settings
from actionrec.store import kinds
from actionrec.video.frames import Frame

_VERSION = 3
_SHARE = 0.2  # appearance's share of the kernel, unless validation finds a better one
_PLACES = (0.5, 0.0, 1.0)  # where successive crops lie along a frame's longer side


@dataclass(frozen=True)
class Embeddings(Rows):
    """A row for each working frame that was embedded."""

    frame: Array
    vector: Array  # (n, length), each of unit length


@dataclass(frozen=True)
class Appearance:
    """Describes a sample by the mean direction of its frames' embeddings."""

    name: ClassVar[str] = "appearance"
    kind: ClassVar[str] = kinds.APPEARANCE
    folder: ClassVar[str] = "appearance"
    measures_motion: ClassVar[bool] = False

    settings: Settings

    @classmethod
    def pinned(cls, settings: Settings) -> Settings:
        require_extra("appearance")
        revision = pin(settings.appearance.model, settings.appearance.revision).revision
        appearance = msgspec.structs.replace(settings.appearance, revision=revision)
        return msgspec.structs.replace(settings, appearance=appearance)

    @classmethod
    def create(cls, settings: Settings) -> Self:
        feature = cls(cls.pinned(settings))
        embedders.frame_embedder(feature.settings.appearance)  # refuses an unfit model early
        return feature

    @classmethod
    def restore(cls, settings: Settings, codebooks: Codebooks) -> Self:
        return cls(settings)

    @property
    def codebooks(self) -> Codebooks:
        return {}

    @property
    def channels(self) -> list[Channel]:
        return [Channel(self.name, "embedding", _SHARE, self._meanings)]

    def _meanings(self, phrases: Sequence[str]) -> Array | None:
        settings = self.settings.appearance
        # Format version 1 recorded no revision, and its vectors are in no space of words.
        if settings.revision and embedders.frame_embedder(settings).has_words:
            return embedders.embed_phrases(settings, phrases)
        return None

    @property
    def shapes(self) -> Shapes:
        return {self.name: (1, None)}

    @property
    def extractor_parameters(self) -> object:
        # A model counts by its revision, and not by its name or by what runs it.
        return _VERSION, msgspec.structs.replace(self.settings.appearance, model="", gpu=True)

    @property
    def encoder_parameters(self) -> object:
        return _VERSION

    def extractor(self, first: Frame) -> _Sampler:
        appearance, rate = self.settings.appearance, self.settings.video.rate or USUAL_RATE
        stretch = max(round(appearance.seconds * rate), 1)
        return _Sampler(embedders.frame_embedder(appearance), stretch)

    def moments(self, rows: Embeddings) -> Array:
        return rows.frame

    def activity(self, rows: Embeddings) -> tuple[Array, float]:
        return rows.frame[:0], 0.0

    def summarise(self, rows: Embeddings) -> Array:
        return rows.vector.sum(axis=0)

    def pool(self, size: tuple[int, int]) -> _MeanDirection:
        appearance = self.settings.appearance
        return _MeanDirection(embedders.frame_embedder(appearance).length)


class _Sampler:
    """Embeds evenly spaced frames of each stretch together. The last stretch takes what is left."""

    def __init__(self, embedder: embedders.FrameEmbedder, stretch: int) -> None:
        self._embedder, self._stretch = embedder, stretch
        self.lag = stretch + stretch // 2
        self._held: list[Frame] = []
        self._first = 0  # the number of the first frame held
        # This empty first record stays, so that there is always one to join.
        self._done = [Embeddings(np.zeros(0, int), np.zeros((0, embedder.length), np.float32))]

    @property
    def ready(self) -> int:
        return sum(map(len, self._done))

    def feed(self, frame: Frame, boxes: Array | None) -> None:
        self._held.append(frame)
        if len(self._held) > self.lag:
            self._embed(self._stretch)

    def finish(self) -> None:
        if self._held:
            self._embed(len(self._held))

    def take(self) -> Embeddings:
        done, self._done = self._done, self._done[:1]
        return Embeddings.joined(done)

    def _embed(self, length: int) -> None:
        count = self._embedder.frames
        chosen = ((np.arange(count) + 0.5) * length / count).astype(int)
        images = [self._view(self._held[number], turn) for turn, number in enumerate(chosen)]
        vectors = unit(self._embedder.run(np.array(images)))
        self._done.append(Embeddings(self._first + chosen, vectors))
        self._held, self._first = self._held[length:], self._first + length

    def _view(self, frame: Frame, turn: int) -> Array:
        """Crop a frame at its middle or either end, by turns, so that nothing goes unseen."""
        corner, size = np.array([frame.corner, frame.size]) / frame.zoom
        crop = size
        if self._embedder.frames >= len(_PLACES) and not self._embedder.in_motion:
            crop = np.maximum(size.min(), size / len(_PLACES))
        left, top = corner + (size - crop) * _PLACES[turn % len(_PLACES)]
        width, height = self._embedder.size
        return frame.picture.render((left, top, *crop), (width, height), colour=True)


class _MeanDirection:
    def __init__(self, length: int) -> None:
        self._total: Array = np.zeros(length, np.float32)

    def add(self, summary: Array, weight: float = 1.0) -> None:
        self._total += weight * summary

    def features(self) -> Features:
        return {Appearance.name: unit(self._total)[None]}

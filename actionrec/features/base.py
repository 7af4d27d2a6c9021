"""What every feature provides. Nothing outside this package knows a feature by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, Self

from actionrec.arrays import Array, Arrays, Rows
from actionrec.settings.schema import Settings
from actionrec.video.frames import Frame

type Features = Mapping[str, Array]  # the description of one sample: an array for each channel
type Shapes = Mapping[str, tuple[int, int | None]]  # (parts, length); None until frames are read
type Codebooks = Mapping[str, Arrays]  # what a feature has fitted, as stored, for each channel


@dataclass(frozen=True)
class Channel:
    """One part of a sample's description, and how a classifier should treat it.

    A `histogram` or an `embedding` is a (parts, length) vector of unit length, or all zero if
    there was nothing to describe. If it has two parts, a mirror image negates the second.
    Histograms may be compared by χ², and their weights are relative to each other. An
    embedding's weight is its share of the whole. `mixtures` are the fields of `BlockMixtures`,
    in arrays named `<channel>/<field>`. Timelines take channels named `<view>/<name>` together,
    and choose between the views `frame` and `actor`.
    """

    name: str
    form: Literal["histogram", "embedding", "mixtures"]
    weight: float = 1.0
    # For an embedding: gives (phrases, length) vectors in its space, or None if it knows no words
    meanings: Callable[[Sequence[str]], Array | None] | None = None


def embed_words(channels: Sequence[Channel], phrases: Sequence[str]) -> tuple[str, Array] | None:
    """Give the name of the first channel that knows words, and the phrases' vectors in it."""
    for channel in channels:
        if channel.meanings and (vectors := channel.meanings(phrases)) is not None:
            return channel.name, vectors
    return None


class Extractor[Found: Rows](Protocol):
    """Takes rows, such as tracks, from the frames of one stream."""

    @property
    def lag(self) -> int:
        """The most frames that pass between the moment of a row and its being ready."""

    @property
    def ready(self) -> int:
        """How many rows are waiting to be taken."""

    def feed(self, frame: Frame, boxes: Array | None) -> None:
        """Take in the next frame, with the (n, 4) boxes of the people in it if they are known."""

    def finish(self) -> None:
        """Release the rows that were held back, because the stream has ended."""

    def take(self) -> Found:
        """Give the rows found since the last call."""


class Pool[Summary](Protocol):
    """Gathers the summaries that make up one sample, such as a clip or a window."""

    def add(self, summary: Summary, weight: float = 1.0) -> None:
        """Include a summary, with a weight up to 1."""

    def features(self) -> Features:
        """Describe all that was added, which may be nothing."""


class Feature[Found: Rows, Summary](Protocol):
    """An extractor together with its encoder."""

    name: ClassVar[str]  # in the settings `method` and `features`
    kind: ClassVar[str]  # of the artifacts that hold its descriptions
    folder: ClassVar[str]  # the subfolder of a work folder that holds them
    measures_motion: ClassVar[bool]  # if so, it sees an actor through a window that holds still

    @property
    def settings(self) -> Settings: ...

    @classmethod
    def pinned(cls, settings: Settings) -> Settings:
        """Fix all that could change under the settings, such as a model's revision."""

    @classmethod
    def create(cls, settings: Settings) -> Self | None:
        """Make the feature, or give None if it must first be fitted to training clips."""

    @classmethod
    def restore(cls, settings: Settings, codebooks: Codebooks) -> Self:
        """Rebuild the feature as it was stored. Arrays that do not fit raise `InvalidArrays`."""

    @property
    def codebooks(self) -> Codebooks:
        """All that `restore` needs besides the settings."""

    @property
    def channels(self) -> list[Channel]: ...

    @property
    def shapes(self) -> Shapes:
        """The shape of each channel that is a vector."""

    @property
    def extractor_parameters(self) -> object:
        """All that its rows depend on besides the frames, with the version of the algorithm."""

    @property
    def encoder_parameters(self) -> object:
        """All that the step from rows to features depends on, apart from the codebooks."""

    def extractor(self, first: Frame) -> Extractor[Found]:
        """Make an extractor for a stream that begins with this frame."""

    def moments(self, rows: Found) -> Array:
        """Give the number of the working frame that each row belongs to."""

    def activity(self, rows: Found) -> tuple[Array, float]:
        """List a frame for each movement in the rows, and give the share of a row that one is."""

    def summarise(self, rows: Found) -> Summary:
        """Do the work on some rows that every sample holding them can share."""

    def pool(self, size: tuple[int, int]) -> Pool[Summary]:
        """Make an empty pool, for a sample whose frames have this width and height."""

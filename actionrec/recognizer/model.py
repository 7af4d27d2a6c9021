"""The recognizer: one fold's fitted state, with all that prediction needs, in one file."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.errors import ActionrecError
from actionrec.motion.extractors import in_pieces
from actionrec.recognizer.calibration import Calibration
from actionrec.settings.schema import Settings
from actionrec.stages.methods import Scorer, method_named
from actionrec.stages.workers import single_threaded
from actionrec.store import kinds
from actionrec.store.artifact import Header, is_intact, reading, status, writing
from actionrec.store.atomic import sweep
from actionrec.video.decode import Picture, decode_arrays, decode_path
from actionrec.video.frames import Span, working_frames

StrPath = str | os.PathLike[str]
VideoLike = StrPath | Iterable[Array]  # a file, a picture folder, or uint8 frames (grey or RGB)


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None if there is no motion to judge
    score: float | None
    scores: dict[str, float]  # calibrated, summing to 1


@dataclass(frozen=True)
class Training:
    """What is known of the training clips."""

    clips: int
    accuracy: float  # cross-validated
    seconds: float  # their median length
    activity: float  # tracks or vectors a frame, in the quieter ones


@dataclass(frozen=True)
class Recognizer:
    classes: list[str]
    settings: Settings  # whose video section holds the size and rate that it was trained at
    training: Training
    calibration: Calibration
    state: Arrays
    fingerprint: str

    def __repr__(self) -> str:
        return f"Recognizer({self.settings.method!r}, classes={self.classes})"

    @cached_property
    def scorer(self) -> Scorer:
        return method_named(self.settings.method).scorer(self.state, self.settings)

    def pictures(
        self, video: VideoLike, rate: float | None = None, seek: float = 0
    ) -> Iterator[Picture]:
        rate = rate or self.settings.video.picture_rate
        if isinstance(video, str | os.PathLike):
            return decode_path(Path(video), rate, seek)
        return decode_arrays(video, rate)

    def predict(
        self,
        video: VideoLike,
        *,
        rate: float | None = None,
        start: float = 0,
        end: float = math.inf,
    ) -> Prediction:
        """Label a clip, or seconds of it. `rate` is the frames a second of arrays or pictures."""
        frames = working_frames(
            self.pictures(video, rate, start), self.settings.video, Span(start, end)
        )
        first, rows = next(frames), 0
        extractor = method_named(self.settings.method).extractor(first.image.shape, self.settings)

        def parts() -> Iterator[tuple[object, float]]:
            nonlocal rows
            for motion in in_pieces(
                extractor, ((frame.image, None) for frame in chain([first], frames))
            ):
                rows += len(motion["frame"])
                yield self.scorer.summarise(motion), 1.0

        with single_threaded():
            features = self.scorer.features(parts(), first.size)
            if not rows:
                return Prediction(None, None, {})
            scores = self.scorer.scores(features)
        probabilities, best = self.calibration.probabilities(scores).tolist(), int(scores.argmax())
        return Prediction(
            self.classes[best],
            probabilities[best],
            dict(zip(self.classes, probabilities, strict=True)),
        )

    def save(self, path: StrPath) -> None:
        header = Header(kinds.RECOGNIZER, self.fingerprint, self.settings)
        if not is_intact(Path(path), header):
            with writing(Path(path), header) as file:
                file.note(**asdict(self.training), **asdict(self.calibration))
                file.put({"classes": np.array(self.classes)})
                file.put({f"state/{name}": array for name, array in self.state.items()})
        sweep([Path(path)])


def check_target(path: Path) -> None:
    """Refuse, before the long work of training, a path that `save` would refuse."""
    path.parent.mkdir(parents=True, exist_ok=True)
    status(path, Header(kinds.RECOGNIZER, ""))


def load(path: StrPath) -> Recognizer:
    """Read a recognizer file. It holds arrays and text only, so reading it runs no code."""
    with reading(Path(path), kinds.RECOGNIZER) as file:
        notes = file.notes
        try:
            settings = msgspec.convert(notes["settings"], Settings)
            training = msgspec.convert(notes, Training)
            calibration = msgspec.convert(notes, Calibration)
        except msgspec.ValidationError as error:
            raise ActionrecError(f"{path} is not a valid recognizer: {error}") from None
        classes, state = file["classes"].tolist(), file.group("state")
    return Recognizer(classes, settings, training, calibration, state, notes["fingerprint"])

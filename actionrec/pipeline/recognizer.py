"""The recognizer: all that is needed to label new video."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from actionrec.arrays import Arrays, grouped
from actionrec.classifiers.base import Model
from actionrec.classifiers.calibration import UNCALIBRATED, Calibration
from actionrec.datasets.annotations.records import Box
from actionrec.labels import NONE
from actionrec.pipeline.detection import Detector, observe
from actionrec.pipeline.inputs import StrPath, VideoLike, frames_of
from actionrec.pipeline.rows import AnyFeature, VideoRows
from actionrec.pipeline.samples import Actor, as_box, describe_each, joined
from actionrec.pipeline.scorers import KEEP, ClipScorer, DetectOptions, Scorer, TimelineScorer
from actionrec.pipeline.watching import Watching
from actionrec.pipeline.windows import slide
from actionrec.settings.schema import Settings
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, writing
from actionrec.store.atomic import sweep
from actionrec.store.predictions import NO_MOTION
from actionrec.threads import single_threaded
from actionrec.timelines.model import TimelineModel
from actionrec.video.frames import WHOLE, Span

type _Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
type _Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


@dataclass(frozen=True)
class Prediction:
    """What a recognizer says of a clip, or of one actor in it."""

    label: str | None  # None if there is no motion to judge, or it is like none of the classes
    score: float | None  # the label's probability
    scores: dict[str, float]  # of each class, given that it is one of them; they sum to 1
    best: str | None = None  # the most probable class, even if `label` is None
    known: float | None = None  # from 0 to 1: how like the training classes the clip is
    note: str = ""  # why there is no label
    who: str | None = None  # the actor or region, if the picture was not taken whole
    box: Box | None = None  # its left, top, width and height, in the middle of its time in view


NOBODY_IN_VIEW = Prediction(None, None, {}, note="nobody is in view")


@dataclass(frozen=True)
class Training:
    """What is known of the training clips or recordings."""

    clips: int
    seconds: _Amount  # their median length, or that of the bouts
    activity: _Amount  # tracks or vectors a frame, in the quieter ones
    accuracy: _Share | None = None  # on held-out clips or recordings, if there were any
    interval: tuple[_Share, _Share] = (0.0, 1.0)  # of the accuracy, at 95%
    folds: int = 0  # that the accuracy is from; 0 if that is not known
    grouping: str = ""  # how clips that belong together were kept in one fold
    metrics: str = ""  # all the held-out figures, as JSON


@dataclass(frozen=True)
class Recognizer:
    """Labels new video. `actionrec.train` makes one, and `actionrec.load` reads one from a file."""

    classes: list[str]
    settings: Settings  # whose video section holds the size and rate that it was trained at
    training: Training
    features: Sequence[AnyFeature]
    model: Model | TimelineModel
    calibration: Calibration = UNCALIBRATED  # a timeline model has its own
    # Whether any boxes in its settings are for new video, and not those of the training.
    has_boxes: bool = False

    def __repr__(self) -> str:
        return f"Recognizer({self.settings.method!r}, classes={self.classes})"

    def predict(
        self,
        video: VideoLike,
        *,
        rate: float | None = None,
        start: float = 0,
        end: float = math.inf,
        keep: float = KEEP,
    ) -> Prediction:
        """Label a clip or, if it is `watching` actors, the most prominent of them.

        Parameters
        ----------
        video
            A file, a folder of pictures, or uint8 frames that are grey or RGB.
        rate
            The frames a second of pictures or arrays.
        start, end
            The part to label, in seconds.
        keep
            The share of clips of known actions that should get a label. 1 labels every clip.
        """
        found = self._predict(video, rate, Span(start, end), keep)
        if not found:
            return NOBODY_IN_VIEW
        _, prediction = max(found, key=lambda pair: pair[0])
        return prediction

    def predict_each(
        self,
        video: VideoLike,
        *,
        rate: float | None = None,
        start: float = 0,
        end: float = math.inf,
        keep: float = KEEP,
    ) -> list[Prediction]:
        """Label each actor or region that it is `watching`. With nobody in view, there are none."""
        return [prediction for _, prediction in self._predict(video, rate, Span(start, end), keep)]

    def watching(
        self,
        *,
        regions: Mapping[str, Sequence[float]] | None = None,
        boxes: StrPath | None = None,
        people: bool = False,
        detector: str = "",
    ) -> Recognizer:
        """Give a copy that watches regions, given tracks, or the people that it finds.

        Parameters
        ----------
        regions
            Left, top, width and height in the video's pixels, by name.
        boxes
            A MOTChallenge file, or a folder with one for each video.
        people, detector
            Whether to find people, and the name or folder of another detection model.
        """
        return self.with_watching(Watching.of(regions, boxes, people, detector))

    def with_watching(self, watching: Watching) -> Recognizer:
        """Do the same as `watching`, with its arguments already gathered."""
        return replace(self, settings=watching.applied_to(self.settings), has_boxes=True)

    def rows(self, video: VideoLike, rate: float | None = None, span: Span = WHOLE) -> VideoRows:
        """Set up the frame loop over a path or arrays."""
        path = Path(video) if isinstance(video, str | os.PathLike) else None
        settings = self.ready().settings
        return VideoRows.watching(frames_of(video, settings, rate, span), settings, path)

    def ready(self) -> Recognizer:
        """Give a copy that is set for new video, or refuse if it needs boxes and has none."""
        return self if self.has_boxes else self.with_watching(Watching())

    def _predict(
        self, video: VideoLike, rate: float | None, span: Span, keep: float
    ) -> list[tuple[float, Prediction]]:
        """Give each actor's prominence and prediction."""
        rows, options = self.rows(video, rate, span), DetectOptions(keep=keep)
        with single_threaded():
            if isinstance(self.model, TimelineModel):
                return self._predict_from_cells(rows)
            actors = describe_each(rows.pieces(self.features), self.features)
            found = [self._predict_as_clip(each, self.model, options.keep) for each in actors]
        return [
            (actor.prominence, replace(prediction, who=actor.who or None, box=actor.box))
            for actor, prediction in zip(actors, found, strict=True)
        ]

    def _predict_as_clip(self, actor: Actor, model: Model, keep: float) -> Prediction:
        if not actor.has_rows:
            return _prediction({})
        features = joined(actor.described)
        scores = model.scores(features)
        known = self.calibration.known(scores, model.doubt(features)[scores.argmax()])
        probabilities = self.calibration.probabilities(scores).tolist()
        found = _prediction(dict(zip(self.classes, probabilities, strict=True)))
        found = replace(found, known=known)
        if self.calibration.is_known(known, keep):
            return found
        note = f"it is less like the training classes than {100 * keep:.4g}% of held-out clips were"
        return replace(found, label=None, score=None, note=note)

    def _predict_from_cells(self, rows: VideoRows) -> list[tuple[float, Prediction]]:
        """Give each label its probability over an actor's cells, as a share of them all."""
        scorer = self.scorer(DetectOptions())
        detector = Detector(scorer, remember=True)
        moving: Counter[str] = Counter()
        for window in slide(rows, self.features, scorer.shape):
            moving[window.who] += window.has_rows
            detector.add(*observe([window], scorer))
        detector.close()
        timeline = detector.timeline("")
        found = []
        for who, cells in moving.items():
            own = timeline.probabilities[timeline.who == who] if who else timeline.probabilities
            means = dict(zip(timeline.classes, own.mean(axis=0).tolist(), strict=True))
            if NONE in scorer.decoding.tiers.labels:
                means[NONE] = max(1 - sum(means.values()), 0)
            total = sum(means.values())
            shares = {label: mean / total for label, mean in means.items()} if cells else {}
            boxes = timeline.boxes.box[timeline.boxes.who == who] if timeline.boxes else None
            box = None if boxes is None else as_box(boxes[len(boxes) // 2])
            found.append((float(cells), replace(_prediction(shares), who=who or None, box=box)))
        return found

    def scorer(self, options: DetectOptions, *, live: bool = False) -> Scorer:
        """Make the scorer of a stream's cells. A `live` one looks only a little ahead."""
        if isinstance(self.model, TimelineModel):
            return TimelineScorer(self.features, self.model, self.settings, options, live)
        return ClipScorer(
            self.classes, self.features, self.model, self.calibration, self.settings.video.rate,
            self.training.seconds, self.training.activity, options, live,
        )  # fmt: skip

    def save(self, path: StrPath) -> None:
        """Write the file that `load` reads. It replaces a recognizer, and nothing else."""
        with writing(Path(path), Header(kinds.RECOGNIZER, self.fingerprint, self.settings)) as file:
            known = {k: value for k, value in asdict(self.training).items() if value is not None}
            file.note(**known, **asdict(self.calibration))
            file.note(classifier=self.model.name)
            file.put({"classes": np.array(self.classes), **grouped({"state": self._state()})})
        sweep([Path(path)])

    @cached_property
    def fingerprint(self) -> str:
        """Hash all that the recognizer holds."""
        arrays = {k: hashlib.sha256(a.tobytes()).hexdigest() for k, a in self._state().items()}
        facts = ascii(self.classes), self.settings, self.training, self.calibration
        return fingerprint(facts, sorted(arrays.items()))

    def _state(self) -> Arrays:
        codebooks = {feature.name: grouped(feature.codebooks) for feature in self.features}
        return grouped({"codebooks": grouped(codebooks), "model": self.model.arrays()})


def _prediction(scores: dict[str, float]) -> Prediction:
    if not scores:
        return Prediction(None, None, {}, note=NO_MOTION)
    best = max(scores, key=scores.__getitem__)
    return Prediction(best, scores[best], scores, best)

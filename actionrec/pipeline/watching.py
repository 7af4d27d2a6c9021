"""Whom to watch, as the options of `run`, `train`, `predict` and `detect` give it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from actionrec.datasets.boxes import are_bb_files
from actionrec.errors import UsageError
from actionrec.networks.hub import pin, require_people
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings


@dataclass(frozen=True)
class Watching:
    """At most one way of finding actors. With none, a picture is taken whole."""

    regions: tuple[str, ...] = ()  # each NAME=X,Y,W,H
    boxes: Path | None = None  # MOTChallenge tracks or the original's boxes, in a file or folder
    people: bool = False
    detector: str = ""  # a model's name or folder, which implies `people`

    @classmethod
    def of(
        cls,
        regions: Mapping[str, Sequence[float]] | None,
        boxes: str | PathLike[str] | None,
        people: bool,
        detector: str,
    ) -> Watching:
        """Gather the arguments that the Python functions take."""
        if regions and not isinstance(regions, Mapping):
            raise UsageError("regions is a dict from each name to its left, top, width and height")
        texts = (f"{name}={','.join(map(str, box))}" for name, box in (regions or {}).items())
        return cls(tuple(texts), Path(boxes).absolute() if boxes else None, people, detector)

    def overrides(self) -> dict[str, Any]:
        """Give the settings that these stand for. Any way of finding actors replaces the others."""
        values: dict[str, Any] = {}
        tracks = self.boxes
        if self.boxes and are_bb_files(self.boxes):
            values["dense.boxes"], tracks = self.boxes, None
        detect = self.people or bool(self.detector)
        if self.regions or tracks or detect:
            values |= {"people.regions": self.regions, "people.boxes": tracks or ""}
            values["people.detect"] = detect
        if self.detector:
            values |= {"people.model": self.detector, "people.revision": ""}
        return values

    def applied_to(self, trained: Settings) -> Settings:
        """Give a recognizer's settings for new video. With no options it watches as in training."""
        settings = SettingOverrides.gather(options=self.overrides()).apply(trained)
        given = self.regions or self.boxes or self.people or self.detector
        if not given and (trained.people.boxes or trained.dense.boxes):
            remedy = "--boxes or --people" if trained.people.boxes else "--boxes"
            raise UsageError(f"the recognizer was trained with boxes, so give {remedy} here too")
        if settings.people.is_on and not (self.boxes and are_bb_files(self.boxes)):
            dense = msgspec.structs.replace(settings.dense, boxes="")
            settings = msgspec.structs.replace(settings, dense=dense)
        return with_detector_pinned(settings)


def with_detector_pinned(settings: Settings) -> Settings:
    """Fix the detector's revision in the settings, if one is used."""
    if not settings.people.detect:
        return settings
    require_people()
    revision = pin(settings.people.model, settings.people.revision).revision
    people = msgspec.structs.replace(settings.people, revision=revision)
    return msgspec.structs.replace(settings, people=people)


def check_boxes(settings: Settings, videos: Iterable[str]) -> None:
    """Refuse one video's boxes for several."""
    for place in (settings.people.boxes, settings.dense.boxes):
        if place and Path(place).is_file() and len(set(videos)) > 1:
            raise UsageError(
                f"{place} is about one video; for several, give a folder of such files"
            )

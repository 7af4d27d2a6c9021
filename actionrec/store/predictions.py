"""The predictions file: a row for each test of a clip."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.clips import Clip
from actionrec.store import kinds
from actionrec.store.artifact import Header, Reader, Writer, reading, writing

NO_MOTION = "there is no motion to judge"

_CLIP_COLUMNS = ("id", "source", "label", "start", "end", "first", "last")


@dataclass(frozen=True)
class Origins:
    """Where an experiment's clips and their features are, so that a report can show them."""

    clips: list[Clip]  # all of them, including those that were only trained on
    train: Array  # (folds, clips) whether a fold trained on a clip
    folders: list[str]  # the features' folders, relative to the predictions file's folder
    fingerprints: list[str]  # of each clip's features in the first of those folders


@dataclass(frozen=True)
class Predictions:
    """The results of an experiment on clips. Most arrays have a row for each test of a clip."""

    header: Header
    classes: Array  # (classes,) names, sorted
    clip: Array  # the id of the tested clip
    label: Array  # its true class name
    fold: Array  # a position in `fold_names`
    predicted: Array  # a class name, or "" where there is a problem
    scores: Array  # (rows, classes): the highest wins; -inf where there is none
    problem: Array  # why the clip has no prediction
    fold_names: Array
    fold_choices: Array  # what validation chose in each fold
    failed_clips: Array  # the ids of all clips that failed, whether tested or not
    failed_causes: Array
    counts: dict[str, Any]  # protocol, grouping, clips, absent and unlabelled
    details: Arrays = field(default_factory=dict)  # more columns, such as the nearest templates
    origins: Origins | None = None  # older files have none

    @property
    def right(self) -> Array:
        """(rows,) whether each prediction is correct."""
        return np.asarray(self.predicted == self.label)

    @property
    def accuracy(self) -> float:
        return round(float(self.weights @ self.right), 12)

    @property
    def failures(self) -> dict[str, str]:
        return dict(zip(self.failed_clips.tolist(), self.failed_causes.tolist(), strict=True))

    @property
    def truth(self) -> Array:
        """Each row's label, as a position in `classes`."""
        return np.searchsorted(self.classes, self.label)

    @property
    def weights(self) -> Array:
        """Each row's share of the accuracy: official splits count equally; folds are pooled."""
        if self.counts["protocol"] != "official":
            return np.full(len(self.fold), 1 / len(self.fold))
        sizes = np.bincount(self.fold)
        return 1 / (sizes[self.fold] * np.count_nonzero(sizes))


_NOT_ARRAYS = ("header", "counts", "details", "origins")
_ARRAYS = [f.name for f in fields(Predictions) if f.name not in _NOT_ARRAYS]
_COUNTS = ("protocol", "grouping", "clips", "absent", "unlabelled")


def write_predictions(path: Path, predictions: Predictions) -> None:
    """Store predictions, replacing only an earlier file of them."""
    with writing(path, predictions.header) as file:
        file.note(**predictions.counts)
        file.put({name: getattr(predictions, name) for name in _ARRAYS})
        file.put({f"details/{name}": array for name, array in predictions.details.items()})
        if predictions.origins:
            _write_origins(file, predictions.origins)


def read_predictions(path: Path, expected: str = "") -> Predictions:
    """Read predictions, checking their fingerprint if one is `expected`."""
    with reading(path, kinds.PREDICTIONS, expected) as file:
        notes = file.notes
        return Predictions(
            header=Header(notes["kind"], notes["fingerprint"], notes["settings"]),
            counts={name: notes.get(name, "") for name in _COUNTS},
            details=file.group("details"),
            origins=_read_origins(file) if "feature_folders" in notes else None,
            **{name: file[name] for name in _ARRAYS},
        )


def _write_origins(file: Writer, origins: Origins) -> None:
    file.note(feature_folders=json.dumps(origins.folders))
    for name in _CLIP_COLUMNS:
        file.put({f"origins/{name}": [getattr(clip, name) for clip in origins.clips]})
    file.put({"origins/fingerprint": origins.fingerprints})
    file.put({"origins/train": np.packbits(origins.train, axis=1)})


def _read_origins(file: Reader) -> Origins:
    columns = [file[f"origins/{name}"].tolist() for name in _CLIP_COLUMNS]
    rows = zip(*columns, strict=True)
    clips = [Clip(**dict(zip(_CLIP_COLUMNS, row, strict=True))) for row in rows]
    train = np.unpackbits(file["origins/train"], axis=1, count=len(clips)).astype(bool)
    folders = json.loads(file.notes["feature_folders"])
    return Origins(clips, train, folders, file["origins/fingerprint"].tolist())

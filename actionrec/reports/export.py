"""export: artifacts as CSV, as NPZ, or as the original extractor's text."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.boxes import BoxTable
from actionrec.datasets.clips import TEST, TRAIN, UNUSED
from actionrec.errors import UsageError
from actionrec.features import feature_stored_as
from actionrec.motion import histograms
from actionrec.motion.trajectories import Tracks, shape_descriptor
from actionrec.pipeline.rows import FLOW_RECORDS
from actionrec.progress import progress
from actionrec.reports.many_files import Export, export_files
from actionrec.reports.timeline_exports import export_tracks
from actionrec.stages.clip_files import OTHERS, read_box_table
from actionrec.stages.feature_folders import FeatureFolder, stage_indexes
from actionrec.stages.runner import Failures
from actionrec.store import kinds
from actionrec.store.artifact import Reader, reading
from actionrec.store.atomic import new_file
from actionrec.store.predictions import Predictions, read_predictions
from actionrec.templates.mixtures import models_by_grid
from actionrec.text import write_rows

SUFFIXES = {"csv": ".csv", "npz": ".npz", "idt": ".txt"}
_ROW_ARRAYS = {kind: record.required() for kind, record in FLOW_RECORDS.items()}
_ROW_ARRAYS[kinds.KINEMATIC] = ["kinematic"]
_ROLE_NAMES = {TRAIN: "train", TEST: "test", UNUSED: ""}


def export(source: Path, out: Path, form: str, *, force: bool) -> Failures:
    """Export an artifact or a stage's folder, and give the causes of its failed clips.

    A folder becomes one table if `out` ends in .csv or .npz, and otherwise a file for each clip.
    """
    if not source.is_dir():
        with new_file(out, force=force) as path:
            _export_file(source, form, path)
        return {}
    folders = [FeatureFolder(index) for index in stage_indexes(source)]
    failed = {n: cause for folder in folders for n, cause in folder.failures().items()}
    if form == "mot":
        index, tables = folders[0].index, defaultdict(list)
        for n in sorted(set(range(len(index.clips))) - failed.keys()):
            tables[index.clips[n].source].append(read_box_table(index.source(n)))
        export_tracks(
            {video: BoxTable.joined(own) for video, own in tables.items()}, out, force=force
        )
    elif form != "idt" and out.suffix.lower() == SUFFIXES[form]:
        with new_file(out, force=force) as path:
            _write_table(_joined(folders, failed.keys(), form), path, form)
    else:
        files = {}
        for index, used in (each for folder in folders for each in folder.clip_folders):
            for n in (n for n in used if n not in failed):
                name = index.folder.relative_to(source) / f"{index.clips[n].id}{SUFFIXES[form]}"
                write = partial(_export_file, index.path(n), form)
                files[name] = Export(index.fingerprints[n], write)
        export_files(files, out, force=force)
    return {folders[0].index.clips[n].id: cause for n, cause in failed.items()}


def prediction_columns(p: Predictions) -> Arrays:
    """Give the predictions as a table's columns, with a score column for each class."""
    columns = {
        "clip": p.clip,
        "fold": p.fold_names[p.fold],
        "label": p.label,
        "predicted": p.predicted,
    }
    scores = {f"score {label}": column for label, column in zip(p.classes, p.scores.T, strict=True)}
    return columns | {"problem": p.problem} | scores | p.details


def table_rows(pieces: Iterable[Arrays]) -> Iterator[Sequence[object]]:
    """Yield a header and then rows. An array with many values to a row gets numbered columns."""
    for number, piece in enumerate(pieces):
        flat = {name: a.reshape(len(a), int(np.prod(a.shape[1:]))) for name, a in piece.items()}
        if not number:
            yield [
                name if piece[name].ndim == 1 else f"{name}_{n}"
                for name, a in flat.items()
                for n in range(a.shape[1])
            ]
        for parts in zip(*map(_cells, flat.values()), strict=True):
            yield [cell for part in parts for cell in part]


def _cells(array: Array) -> Any:
    if array.dtype.kind != "f":
        return array.tolist()
    rounded = np.round(array.astype(float), 7).astype(object)
    rounded[~np.isfinite(array)] = None  # a spreadsheet would read "-inf" as a formula
    return rounded.tolist()


def _export_file(source: Path, form: str, path: Path) -> None:
    with reading(source) as file:
        if form == "csv":
            _write_table(_table(file), path, form)
        elif form == "npz":
            _write_table([_in_real_units(file.group())], path, form)
        elif (kind := file.notes["kind"]) != kinds.DENSE:
            raise UsageError(f"the idt format is for dense flow, and {source} holds {kind}")
        else:
            with path.open("w") as text:
                text.writelines(_idt_lines(file))


def _write_table(pieces: Iterable[Arrays], path: Path, form: str) -> None:
    if form == "csv":
        with path.open("w", encoding="utf-8", errors="replace", newline="") as text:
            write_rows(text, table_rows(pieces))
        return
    pieces = list(pieces) or [{}]
    arrays: dict[str, Any] = {name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]}
    with path.open("wb") as binary:
        np.savez(binary, **arrays)


def _in_real_units(arrays: Arrays) -> Arrays:
    stored = (
        name for name in histograms.NAMES if name in arrays and arrays[name].dtype.kind == "u"
    )
    return arrays | {name: histograms.dequantise(arrays[name]) for name in stored}


def _table(file: Reader) -> Iterator[Arrays]:
    """Yield an artifact as pieces of a table, whose rows are tracks, blocks, classes or clips."""
    kind = file.notes["kind"]
    if kind in _ROW_ARRAYS:
        yield from map(_in_real_units, file.pieces(_ROW_ARRAYS[kind], rows=2048))
    elif kind == kinds.METRICS:
        yield file.group("per_class")
    elif kind == kinds.CELLS:
        yield from file.pieces(file.layout(), rows=64)
    elif kind == kinds.PREDICTIONS:
        yield prediction_columns(read_predictions(file.path))
    elif kind == kinds.MODELS:
        for view, model in models_by_grid(file.group()).items():
            row, column = used = np.nonzero(model.count)
            place = {"view": np.full(len(row), view), "row": row, "column": column}
            yield place | {name: array[used] for name, array in vars(model).items()}
    elif kind == kinds.CODEBOOK:
        yield {name: file[name] for name in ("weights", "means", "variances")}
    elif feature_stored_as(kind):
        yield {
            name: array.reshape(1, -1).astype(np.float32)
            for name, array in file.group().items()
            if not name.startswith(OTHERS)
        }
    else:
        raise UsageError(f"{file.path} holds a {kind}, which is no table; export it as npz")


def _joined(
    folders: Sequence[FeatureFolder], failed: Container[int], form: str
) -> Iterator[Arrays]:
    """Yield every clip's rows. With several codebooks, a clip has rows under each that it has."""
    first, others = folders[0].clip_folders, [each.clip_index for each in folders[1:]]
    for codebook, (index, used) in enumerate(first, 1):
        for n in progress([n for n in used if n not in failed], "export", len(used)):
            clip = index.clips[n]
            about: dict[str, object] = {"clip": clip.id, "label": clip.label}
            if form == "npz":
                split = ",".join(_ROLE_NAMES[role] for role in clip.roles)
                about |= {"subject": clip.subject, "split": split}
            if len(first) > 1:
                about["codebook"] = codebook
            with ExitStack() as stack:
                files = [stack.enter_context(each.source(n).open()) for each in (index, *others)]
                for parts in zip(*map(_table, files), strict=True):
                    piece = {name: array for part in parts for name, array in part.items()}
                    count = len(next(iter(piece.values())))
                    yield {name: np.full(count, value) for name, value in about.items()} | piece


def _idt_lines(file: Reader) -> Iterator[str]:
    """Yield DenseTrackStab's line for each track.

    It has ten values about the track, its shape, and then HOG, HOF, MBHx and MBHy. A tab follows
    each value.
    """
    numbers, size = file["numbers"], file.notes["size"]
    for piece in file.pieces(_ROW_ARRAYS[kinds.DENSE], rows=2048):
        tracks = Tracks(**piece)
        points, shape = tracks.points, shape_descriptor(tracks.steps)
        mean = points.mean(axis=1)
        length = np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1)
        relative = np.column_stack([mean / size, (tracks.frame - tracks.span / 2) / len(numbers)])
        summary = [numbers[tracks.frame], mean, points.std(axis=1), length, tracks.scale]
        rows = np.column_stack([*summary, np.clip(relative, 0, 0.999), shape])
        start = "%d\t" + "%.6f\t" * (9 + shape.shape[1])
        stored = np.hstack([piece[name] for name in histograms.NAMES])
        for row, texts in zip(rows.tolist(), _histogram_texts(stored.dtype)[stored], strict=True):
            yield start % tuple(row) + texts.tobytes().decode() + "\n"


@cache
def _histogram_texts(kind: np.dtype) -> Array:
    """Write each value that a histogram can store, once. All are equally long, from 0 to 1."""
    values = histograms.dequantise(np.arange(np.iinfo(kind).max + 1, dtype=kind))
    return np.array([b"%.7f\t" % value for value in values.tolist()])

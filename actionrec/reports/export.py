"""export: artifacts as CSV, as NPZ, or as the original extractor's text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.errors import UsageError
from actionrec.motion import histograms
from actionrec.motion.sparse import Vectors
from actionrec.motion.trajectories import Tracks, shape_descriptor
from actionrec.stages.fisher_plan import clip_folders
from actionrec.stages.progress import progress
from actionrec.stages.runner import Failures
from actionrec.store import kinds
from actionrec.store.artifact import Reader, reading
from actionrec.store.atomic import new_file
from actionrec.store.index import Index, read_index
from actionrec.store.predictions import Predictions, read_predictions
from actionrec.templates.mixtures import model_views
from actionrec.text import write_rows

SUFFIXES = {"csv": ".csv", "npz": ".npz", "idt": ".txt"}
_ROW_ARRAYS = {
    kinds.DENSE: [field.name for field in fields(Tracks)],
    kinds.SPARSE: [field.name for field in fields(Vectors)],
    kinds.KINEMATIC: ["kinematic"],
}
_TABLE_GROUPS = {kinds.METRICS: "per_class", kinds.TIMELINE: "segments"}


def export(source: Path, out: Path, form: str, *, force: bool) -> Failures:
    """A folder becomes one table if `out` ends in .csv or .npz, and else a file for each clip."""
    if not source.is_dir():
        with reading(source) as file:
            _export_file(file, out, form, force)
        return {}
    root = read_index(source)
    failures: Failures = {}
    folders = clip_folders(root)
    for index, positions in folders:
        failed = index.failures(positions)
        failures |= {index.clips[n].id: cause for n, cause in failed.items()}
        good = [n for n in positions if n not in failed]
        if form != "idt" and out.suffix.lower() == SUFFIXES[form]:
            target = out if len(folders) == 1 else out.with_stem(f"{out.stem}-{index.folder.name}")
            _write_table(_joined(index, good), target, form, force)
            continue
        for n in progress(good, "export", len(good)):
            target = (
                out / index.folder.relative_to(root.folder) / f"{index.clips[n].id}{SUFFIXES[form]}"
            )
            with index.source(n).open() as file:
                _export_file(file, target, form, force)
    return failures


def prediction_columns(p: Predictions) -> Arrays:
    columns = {
        "clip": p.clip,
        "fold": p.fold_names[p.fold],
        "label": p.label,
        "predicted": p.predicted,
    }
    scores = {f"score {label}": column for label, column in zip(p.classes, p.scores.T, strict=True)}
    return columns | {"problem": p.problem} | scores | p.details


def table_rows(pieces: Iterable[Arrays]) -> Iterator[Sequence[object]]:
    """A header and then rows. An array with several values to a row gives numbered columns."""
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


def _export_file(file: Reader, out: Path, form: str, force: bool) -> None:
    if form == "csv":
        _write_table(_table(file), out, form, force)
    elif form == "npz":
        _write_table([_in_real_units(file.group())], out, form, force)
    elif file.notes["kind"] != kinds.DENSE:
        raise UsageError(
            f"the idt format is for dense flow, and {file.path} holds {file.notes['kind']}"
        )
    else:
        with new_file(out, force=force) as path, path.open("w") as text:
            text.writelines(_idt_lines(file))


def _write_table(pieces: Iterable[Arrays], out: Path, form: str, force: bool) -> None:
    with new_file(out, force=force) as path:
        if form == "csv":
            with path.open("w", encoding="utf-8", errors="replace", newline="") as text:
                write_rows(text, table_rows(pieces))
        else:
            pieces = list(pieces) or [{}]
            with path.open("wb") as binary:
                arrays: dict[str, Any] = {
                    k: np.concatenate([p[k] for p in pieces]) for k in pieces[0]
                }
                np.savez(binary, **arrays)


def _in_real_units(arrays: Arrays) -> Arrays:
    stored = (
        name for name in histograms.NAMES if name in arrays and arrays[name].dtype.kind == "u"
    )
    return arrays | {name: histograms.dequantise(arrays[name]) for name in stored}


def _table(file: Reader) -> Iterator[Arrays]:
    """An artifact as pieces of one table: a row for each track, vector, block, class or clip."""
    kind = file.notes["kind"]
    if kind in _ROW_ARRAYS:
        yield from map(_in_real_units, file.pieces(_ROW_ARRAYS[kind], rows=2048))
    elif kind in _TABLE_GROUPS:
        yield file.group(_TABLE_GROUPS[kind])
    elif kind == kinds.PREDICTIONS:
        yield prediction_columns(read_predictions(file.path))
    elif kind == kinds.MODELS:
        for view, model in model_views(file.group()).items():
            row, column = used = np.nonzero(model.count)
            place = {"view": np.full(len(row), view), "row": row, "column": column}
            yield place | {name: array[used] for name, array in vars(model).items()}
    elif kind == kinds.CODEBOOK:
        yield {name: file[name] for name in ("weights", "means", "variances")}
    elif kind in (kinds.FISHER, kinds.APPEARANCE):
        yield {
            name: array.reshape(1, -1).astype(np.float32) for name, array in file.group().items()
        }
    else:
        raise UsageError(f"{file.path} holds a {kind}, which is no table; export it as npz")


def _joined(index: Index, positions: list[int]) -> Iterator[Arrays]:
    for n in progress(positions, "export", len(positions)):
        with index.source(n).open() as file:
            for piece in _table(file):
                clip, count = index.clips[n], len(next(iter(piece.values())))
                yield {"clip": np.full(count, clip.id), "label": np.full(count, clip.label)} | piece


def _idt_lines(file: Reader) -> Iterator[str]:
    """Ten values about the track, its shape, then HOG, HOF, MBHx and MBHy, each before a tab."""
    numbers, size = file["numbers"], file.notes["size"]
    for piece in file.pieces(_ROW_ARRAYS[kinds.DENSE], rows=2048):
        tracks = Tracks(**piece)
        points, shape = tracks.points, shape_descriptor(tracks.steps)
        mean = points.mean(axis=1)
        length = np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1)
        relative = np.column_stack([mean / size, (tracks.frame - tracks.span / 2) / len(numbers)])
        summary = [numbers[tracks.frame], mean, points.std(axis=1), length, tracks.scale]
        described = [histograms.dequantise(piece[name]) for name in histograms.NAMES]
        rows = np.column_stack([*summary, np.clip(relative, 0, 0.999), shape, *described])
        line = "%d\t" + "%.6f\t" * (9 + shape.shape[1])
        line += "%.7f\t" * sum(array.shape[1] for array in described) + "\n"
        yield from (line % tuple(row) for row in rows.tolist())

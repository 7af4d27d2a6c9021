"""Each recording read once, into the cells' descriptions that timelines are learnt from."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.datasets.clips import Clip, Dataset
from actionrec.features.base import Features
from actionrec.pipeline.blocks import Block, blocks_of
from actionrec.pipeline.lanes import Lane, lanes_of
from actionrec.pipeline.rows import AnyFeature
from actionrec.pipeline.samples import Facts, ready_features
from actionrec.pipeline.scorers import cell_features, cell_shape
from actionrec.pipeline.watching import check_boxes
from actionrec.pipeline.windows import Window
from actionrec.settings.schema import Settings
from actionrec.stages import fingerprints
from actionrec.stages.feature_folders import codebook_contents
from actionrec.stages.runner import Failures, clip_jobs, own_share, run_jobs
from actionrec.stages.sources import identify, written_index
from actionrec.stages.workers import ExecutionOptions, in_order
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import Index, Source, earlier_index
from actionrec.timelines.reduction import ACTIVITY

_VERSION = 1
_PIECE_CELLS = 1024
_PLACE_ARRAYS = ("time", "box", "who")  # say when and where each cell is; the others are channels


def plan_cells(dataset: Dataset, out: Path, settings: Settings, *, force: bool) -> Index:
    """Write the folder's index. A recording's cells do not depend on its annotations."""
    check_boxes(settings, [clip.source for clip in dataset.clips])
    dataset = identify(dataset, [earlier_index(out, kinds.CELLS)], force=force)
    features = ready_features(settings)
    encoders = [(each.encoder_parameters, codebook_contents(each.codebooks)) for each in features]
    common = fingerprint(_VERSION, settings.timeline.cell, encoders)
    rows = [fingerprints.of_rows(feature, dataset.clips, settings) for feature in features]
    made = [fingerprint(common, own) for own in zip(*rows, strict=True)]
    return written_index(out, kinds.CELLS, settings, dataset, made)


def describe_cells(index: Index, execution: ExecutionOptions) -> Failures:
    """Describe this shard's recordings, which share the cores, as do the blocks of a lone one."""
    share = own_share(index.clips, execution)
    jobs = clip_jobs(
        [index], share, lambda n: partial(_fill, index.clips[n], index.settings, execution)
    )
    return run_jobs("cells", jobs, execution)


def read_lanes(source: Source) -> list[Lane]:
    """Read when and where a recording's cells are, by actor."""
    with source.open() as file:
        if "time" not in (arrays := file.layout()):  # nobody was ever in view
            return []
        times, activity = file["time"], file[ACTIVITY.name][:, 0].astype(float)
        who = file["who"] if "who" in arrays else np.full(len(times), "")
        boxes = file["box"] if "box" in arrays else np.full((len(times), 4), np.nan)
    return lanes_of(who, times, boxes, np.expm1(activity))


def read_cells(source: Source, rows: Array) -> Iterator[Features]:
    """Yield these rows of a recording's cells in pieces: a (cells, length) array by channel."""
    first, count = int(rows[0]), int(rows[-1] - rows[0] + 1)
    wanted = np.isin(np.arange(first, first + count + _PIECE_CELLS), rows)
    with source.open() as file:
        channels = [name for name in file.layout() if name not in _PLACE_ARRAYS]
        pieces = file.pieces(channels, min(count, _PIECE_CELLS), first=first)
        for start, piece in zip(range(0, count, _PIECE_CELLS), pieces, strict=False):
            yield {name: cells[wanted[start : start + len(cells)]] for name, cells in piece.items()}


def _fill(
    clip: Clip, settings: Settings, execution: ExecutionOptions, files: Mapping[str, Writer]
) -> None:
    file = files[kinds.CELLS]
    facts, who = [Facts(rows=0)], []
    blocks = blocks_of(clip, cell_shape(settings), settings)
    for arrays, own in in_order(partial(_describe, settings), blocks, execution):
        who += arrays.pop("who", np.zeros(0)).tolist()
        file.append(arrays)
        facts.append(own)
    if who:
        file.put({"who": who})
    totals = {
        key: sum(getattr(each, key) for each in facts) for key in ("rows", "frames", "seconds")
    }
    typical = max(facts, key=lambda each: each.frames)
    file.note(**totals, side=typical.side, rate=typical.rate)


def _describe(settings: Settings, block: Block) -> Iterator[tuple[Arrays, Facts]]:
    """Yield a block's cells, some at a time, with the facts of their frames."""
    features = ready_features(settings)
    windows = block.windows(features, cell_shape(settings), settings)
    described = ((_row(each, features), each.cell.times, each.cell.size) for each in windows)
    for some in batched(described, _PIECE_CELLS, strict=False):
        rows, times, sizes = zip(*some, strict=True)
        arrays = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        yield arrays, Facts.of(len(rows), np.unique(np.concatenate(times)), sizes[0])


def _row(window: Window, features: Sequence[AnyFeature]) -> Arrays:
    cell = window.cell
    row = {"time": np.array([(cell.start, cell.end)]), **cell_features(window, features)}
    if window.who:
        box = cell.boxes[len(cell.boxes) // 2][1] if cell.boxes else np.zeros(4)
        row |= {"who": np.array([window.who]), "box": box[None].astype(float)}
    return row

"""Fitting one channel's codebook to a sample of stored tracks."""

from collections.abc import Sequence

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ActionrecError
from actionrec.fisher import channels
from actionrec.fisher.codebook import Codebook, fit_codebook
from actionrec.fisher.sampling import quotas
from actionrec.pipeline.rows import PIECE_ROWS, StoredRows
from actionrec.settings.schema import Settings
from actionrec.store.index import Source


def fit_channel(channel: str, clips: Sequence[StoredRows], settings: Settings) -> Codebook:
    """Sample tracks equally from these clips, reading only the columns that are needed."""
    counts = np.zeros(len(clips), int)
    for n, clip in enumerate(clips):
        with clip.flow.open() as flow:
            counts[n] = flow.count("place")
    if counts.sum() < 2:
        raise ActionrecError(
            "the training clips have no tracks to learn from: nothing in them moves"
        )
    random = np.random.default_rng(settings.fisher.seed)
    column = channels.stored_as(channel)
    stored, places = [], []
    clip_quotas = quotas(counts, settings.fisher.samples)
    for clip, count, quota in zip(clips, counts, clip_quotas, strict=True):
        rows = np.sort(random.choice(count, quota, replace=False))
        source = clip.kinematic if column == "kinematic" and clip.kinematic else clip.flow
        stored += _read_rows(source, column, rows)
        places += _read_rows(clip.flow, "place", rows)
    return fit_codebook(
        channels.descriptors(channel, np.concatenate(stored)),
        settings.fisher,
        np.concatenate(places),
        channels.mirror(channel, settings.dense),
    )


def _read_rows(source: Source, column: str, rows: Array) -> list[Array]:
    with source.open() as file:
        return [
            piece[column][rows[rows // PIECE_ROWS == number] % PIECE_ROWS]
            for number, piece in enumerate(file.pieces([column], PIECE_ROWS))
        ]

"""What a clip's artifacts hold besides their arrays, and how they are written and read."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields

import numpy as np

from actionrec.arrays import Array, grouped
from actionrec.datasets.boxes import BoxTable
from actionrec.features.base import Features
from actionrec.people.views import view_size
from actionrec.pipeline.rows import AnyFeature, Piece, StoredRows
from actionrec.pipeline.samples import Facts, describe_each
from actionrec.pipeline.search import MomentSketcher
from actionrec.stages.feature_folders import StoredFeature
from actionrec.store import version1
from actionrec.store.artifact import Writer
from actionrec.store.index import Source

SIGNATURE = "signature"  # the attribute that says what a clip looks like; see `clip_signature`
_MOST_ACTORS = 6  # of a clip, that its label may be about
OTHERS = "others"  # the group that holds the features of all its actors but the first


def storing_rows(pieces: Iterable[Piece], name: str, file: Writer) -> Iterator[Piece]:
    """Pass pieces on, and write one feature's rows as they go by."""
    times, numbers = [], []
    for piece in pieces:
        if name in piece.rows:
            file.append(piece.rows[name].columns())
        times.append(piece.times)
        numbers.append(piece.numbers)
        yield piece
    file.put({"times": np.concatenate(times), "numbers": np.concatenate(numbers)})
    file.note(size=piece.size)


def storing_moments(
    pieces: Iterable[Piece], features: Sequence[AnyFeature], file: Writer
) -> Iterator[Piece]:
    """Pass pieces on, and write the sketches of their moments as they go by."""
    sketcher = MomentSketcher(features)
    for piece in pieces:
        for row in sketcher.add(piece):
            file.append(row)
        yield piece


def write_descriptions(
    pieces: Iterable[Piece], features: Sequence[AnyFeature], files: Mapping[str, Writer]
) -> None:
    """Describe a clip by each feature, in the file for that feature's kind.

    Of several actors, the most prominent stands for the clip, and the next few are kept beside it.
    """
    actors = sorted(describe_each(pieces, features), key=lambda actor: -actor.prominence)
    actors = [actor for actor in actors if actor.has_rows][:_MOST_ACTORS] or actors[:1]
    for feature in features:
        file = files[feature.kind]
        if not actors:  # nobody was in view
            file.put(feature.pool(view_size(feature.settings.actor_length)).features())
            file.note(rows=0)
            continue
        first, *others = (actor.described[feature.name] for actor in actors)
        file.put(first.features)
        file.put(grouped({f"{OTHERS}/{n}": each.features for n, each in enumerate(others, 1)}))
        file.note(**{name: value for name, value in asdict(first.facts).items() if value != ()})
        if actors[0].who:
            file.note(prominence=[actor.prominence for actor in actors])
            file.note(who=json.dumps([actor.who for actor in actors]))


def describe_stored(stored: StoredFeature, rows: StoredRows, files: Mapping[str, Writer]) -> None:
    """Describe a clip from the rows that earlier stages stored."""
    features = [stored.load()]
    write_descriptions(rows.pieces(features), features, files)
    if (signature := read_signature(rows.flow)) is not None:
        files[stored.kind].note(**{SIGNATURE: signature})


def read_features(source: Source, actor: int = 0) -> Features:
    """Read the channels of a clip or, if it has several actors, of one of them."""
    with source.open() as file:
        if actor:
            return file.group(f"{OTHERS}/{actor}")
        return {name: a for name, a in file.group().items() if not name.startswith(OTHERS)}


def read_box_table(source: Source) -> BoxTable:
    """Read the boxes that a detector found in a clip."""
    with source.open() as file:
        return BoxTable(**file.group())


def read_facts(source: Source) -> tuple[Facts, Array | None]:
    """Read a described clip's facts, and its signature if it has one."""
    with source.open() as file:
        notes = file.notes
        if notes["format_version"] == 1:
            notes = version1.clip_notes(file.group)
    known = {each.name: notes[each.name] for each in fields(Facts) if each.name in notes}
    return Facts(**known | {"who": json.loads(notes.get("who", "[]"))}), _signature(notes)


def read_signature(source: Source) -> Array | None:
    """Read what a clip looks like, if its artifact says."""
    with source.open() as file:
        return _signature(file.notes)


def _signature(notes: Mapping[str, object]) -> Array | None:
    return np.array(notes[SIGNATURE], np.float16) if SIGNATURE in notes else None


def signature_table(signatures: Mapping[int, Array | None], clips: int) -> Array | None:
    """Stack signatures as (clips, length), with NaN where one lacks. With none, give None."""
    known = {n: signature for n, signature in signatures.items() if signature is not None}
    if not known:
        return None
    table = np.full((clips, len(next(iter(known.values())))), np.nan, np.float16)
    table[list(known)] = list(known.values())
    return table

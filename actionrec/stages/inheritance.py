"""A stage takes its clips and settings from its input, and may change only what comes later."""

from dataclasses import replace
from pathlib import Path

from actionrec.datasets.loading import revise
from actionrec.errors import UsageError
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.store.artifact import fingerprint
from actionrec.store.index import Index, earlier_index, read_index
from actionrec.store.kinds import KINDS


def read_input(folder: Path, kind: str) -> Index:
    index = read_index(folder)
    if index.kind != kind:
        raise UsageError(
            f"{folder} holds {index.kind}, not {kind}, which `{KINDS[kind].command}` makes"
        )
    return index


def inherit(index: Index, changes: Changes, later: tuple[Settings, str] | None = None) -> Index:
    """The input as this stage sees it, with the user's changes applied.

    `later` gives the settings and the kind of a second input that was made from this one.
    """
    recorded, kind = later or (index.settings, index.kind)
    folds_are_made = ("data",) if "train" in index.plan else ()
    settings = changes.apply(recorded, ("method", *KINDS[kind].sections, *folds_are_made))
    dataset = revise(index.dataset, index.settings.data, settings.data)
    marks = dict(zip((clip.id for clip in index.clips), index.fingerprints, strict=True))
    fingerprints = [marks[clip.id] for clip in dataset.clips]
    return replace(index, settings=settings, dataset=dataset, fingerprints=fingerprints)


def derive(source: Index, out: Path, kind: str, section: object) -> Index:
    """The index of a stage that makes one artifact from each of its input's, by `section`."""
    earlier_index(out, kind)
    marks = [fingerprint(kind, section, mark) for mark in source.fingerprints]
    return Index(out, kind, source.settings, source.dataset, marks)

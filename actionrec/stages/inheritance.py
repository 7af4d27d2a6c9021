"""A stage takes its clips and settings from its input, and may change only what comes later."""

from dataclasses import replace
from pathlib import Path

from actionrec.datasets.loading import revise
from actionrec.errors import UsageError
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings
from actionrec.store.index import Index, made_by, read_index
from actionrec.store.kinds import KINDS


def read_input(folder: Path, kind: str) -> Index:
    """Read the index of a stage's input, which must be of this kind."""
    index = read_index(folder)
    if index.kind != kind:
        raise UsageError(
            f"{folder} holds {index.kind}, not {kind}, which `{KINDS[kind].command}` makes"
        )
    return index


def inherit(
    index: Index, overrides: SettingOverrides, later: tuple[Settings, str] | None = None
) -> Index:
    """Give the input as this stage sees it, with the user's changes applied.

    `later` gives the settings and the kind of a second input that was made from this one.
    """
    recorded, kind = later or (index.settings, index.kind)
    folds_are_made = "train" in index.plan
    fixed: tuple[str, ...] = ("method", *made_by(kind, recorded))
    if folds_are_made:
        fixed += ("data",)
    settings = overrides.apply(recorded, fixed if kind in KINDS else ("method",))
    dataset = revise(index.dataset, index.settings.data, settings.data)
    if folds_are_made and dataset.clips != index.clips:
        raise UsageError(
            f"{settings.data.splits} has changed since the codebooks in {index.folder} were "
            "fitted to its training clips. Run encode-fisher again"
        )
    by_id = dict(zip((clip.id for clip in index.clips), index.fingerprints, strict=True))
    fingerprints = [by_id[clip.id] for clip in dataset.clips]
    return replace(index, settings=settings, dataset=dataset, fingerprints=fingerprints)

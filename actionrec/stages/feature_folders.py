"""A folder of one feature's descriptions: its codebooks, and the clips that each encodes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from actionrec.datasets.clips import Dataset
from actionrec.errors import ActionrecError, InvalidArrays, UsageError
from actionrec.evaluation.folds import Folds
from actionrec.evaluation.grouping import Groups, group_clips
from actionrec.features import feature_stored_as
from actionrec.features.base import Codebooks
from actionrec.pipeline.rows import AnyFeature
from actionrec.settings.schema import Settings
from actionrec.stages import fingerprints
from actionrec.stages.sources import adopt
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, is_intact, writing
from actionrec.store.index import Index, Source, earlier_index, made_by, read_index


@dataclass(frozen=True)
class StoredFeature:
    """A feature by reference, small enough to send to a worker with every clip."""

    kind: str
    settings: Settings
    codebooks: tuple[tuple[str, Source], ...]  # by channel

    def load(self) -> AnyFeature:
        return _load(self)


@lru_cache(maxsize=16)
def _load(stored: StoredFeature) -> AnyFeature:
    feature, codebooks = feature_stored_as(stored.kind), {}
    assert feature is not None
    for channel, source in stored.codebooks:
        with source.open() as file:
            codebooks[channel] = file.group()
    try:
        return feature.restore(stored.settings, codebooks)
    except InvalidArrays as error:
        folder = stored.codebooks[0][1].path.parent
        raise ActionrecError(f"a codebook in {folder} is not valid: {error}") from None


@dataclass(frozen=True)
class FeatureFolder:
    """A stage's folder, in which each set of codebooks gives one encoding of the clips.

    Built-in codebooks encode every clip once. Fitted ones do so for each set of folds.
    """

    index: Index

    @cached_property
    def folds(self) -> Folds | None:
        """Give the folds that its codebooks were fitted for, or None if they were not fitted."""
        plan = self.index.plan
        if "train" not in plan:
            return None
        if "groups" in plan:
            groups = Groups(plan["groups"], str(plan["grouping"][0]))
        else:  # format version 1 made its folds without them, so that they serve inner folds only
            groups = replace(group_clips(self.index.clips, None), how="")
        names = plan["names"].tolist()
        return Folds(str(plan["protocol"][0]), names, plan["train"], plan["test"], groups)

    @property
    def encodings(self) -> range:
        plan = self.index.plan
        return range(len(plan["codebooks"]) if "codebooks" in plan else 1)

    def codebooks(self, encoding: int) -> dict[str, Source]:
        plan, folder = self.index.plan, self.index.folder.absolute() / "codebooks"
        if "codebooks" not in plan:
            return {}
        return {
            channel: Source(folder / f"{encoding + 1}-{channel}.h5", kinds.CODEBOOK, made)
            for channel, made in zip(
                plan["channels"].tolist(), plan["codebooks"][encoding].tolist(), strict=True
            )
        }

    def codebook_header(self, source: Source) -> Header:
        return Header(
            source.kind, source.fingerprint, made_by(self.index.kind, self.index.settings)
        )

    def feature(self, encoding: int = 0) -> StoredFeature:
        codebooks = tuple(self.codebooks(encoding).items())
        return StoredFeature(self.index.kind, self.index.settings, codebooks)

    @cached_property
    def clip_folders(self) -> list[tuple[Index, list[int]]]:
        """Give, for each encoding, the index of the clips' artifacts and which clips it has."""
        everyone = list(range(len(self.index.clips)))
        if "codebooks" not in self.index.plan:
            return [(self.index, everyone)]
        folders = []
        for encoding, codebooks in enumerate(self.index.plan["codebooks"].tolist()):
            index = replace(
                self.index,
                folder=self.index.folder / f"codebook-{encoding + 1}",
                fingerprints=[fingerprint(each, codebooks) for each in self.index.fingerprints],
            )
            if folds := self.folds:
                used = (folds.train | folds.test)[folds.sharing()[encoding]].any(axis=0)
                folders.append((index, np.flatnonzero(used).tolist()))
            else:
                folders.append((index, everyone))
        return folders

    @property
    def clip_index(self) -> Index:
        """Give the index of the first encoding, which is the only one if nothing was fitted."""
        index, _ = self.clip_folders[0]
        return index

    def failures(self) -> dict[int, str]:
        return {
            n: why for index, used in self.clip_folders for n, why in index.failures(used).items()
        }


def prepare_folder(
    feature: AnyFeature, out: Path, settings: Settings, dataset: Dataset, rows: list[str]
) -> FeatureFolder:
    """Write the index and the codebooks of a feature that needs no fitting.

    `rows` are the fingerprints of the clips' rows. Renamed clips keep their finished artifacts.
    """
    earlier, codebooks = earlier_index(out, feature.kind), feature.codebooks
    plan = {}
    if codebooks:
        contents = codebook_contents(codebooks)
        plan = {"channels": np.array(list(codebooks)), "codebooks": np.array([contents])}
    described = fingerprints.of_descriptions(feature, rows)
    folder = FeatureFolder(Index(out, feature.kind, settings, dataset, described, plan))
    for channel, source in folder.codebooks(0).items():
        if not is_intact(source.path, header := folder.codebook_header(source)):
            with writing(source.path, header) as file:
                file.put(codebooks[channel])
    if earlier and (earlier.clips, earlier.fingerprints) != (dataset.clips, described):
        adopt(FeatureFolder(earlier).clip_index, folder.clip_index)
    folder.index.write()
    return folder


def codebook_contents(codebooks: Codebooks) -> list[str]:
    """Hash each channel's arrays."""
    return [
        fingerprint([hashlib.sha256(a.tobytes()).hexdigest() for _, a in sorted(arrays.items())])
        for arrays in codebooks.values()
    ]


def folds_plan(folds: Folds) -> Mapping[str, np.ndarray]:
    """Make the arrays from which `FeatureFolder.folds` gives these folds back."""
    return {
        "protocol": np.array([folds.protocol]),
        "names": np.array(folds.names),
        "train": folds.train,
        "test": folds.test,
        "groups": folds.groups.numbers,
        "grouping": np.array([folds.groups.how]),
    }


def stage_indexes(folder: Path) -> list[Index]:
    """Read the index of a stage's folder, or of each feature in a folder that `embed` made."""
    index = read_index(folder)
    if index.kind != kinds.EMBEDDED:
        return [index]
    return [read_index(folder / name) for name in index.plan["folders"].tolist()]


def feature_indexes(folder: Path) -> list[Index]:
    """Give a folder's indexes as `stage_indexes` does, if it holds descriptions of clips."""
    indexes = stage_indexes(folder)
    if feature_stored_as(indexes[0].kind) is None:
        raise UsageError(
            f"{folder} holds {indexes[0].kind}; give a folder that embed, encode-fisher or "
            "build-model made"
        )
    return indexes

"""What a Fisher folder holds: its folds, the codebooks that serve them, and each one's clips."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.protocols import Folds, make_folds
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.settings.resolve import Changes
from actionrec.stages.inheritance import inherit, read_input
from actionrec.store import kinds
from actionrec.store.artifact import fingerprint
from actionrec.store.index import Index, Source, earlier_index

Inputs = dict[str, Index]  # by channel, the folder that it is read from
PLACE = "place"  # stands with the channels, as the key of the flow folder itself


@dataclass(frozen=True)
class FisherFolder:
    index: Index

    @cached_property
    def folds(self) -> Folds:
        plan = self.index.plan
        return Folds(str(plan["protocol"][0]), plan["names"].tolist(), plan["train"], plan["test"])

    @cached_property
    def groups(self) -> list[list[int]]:
        """For each codebook, the folds that it serves."""
        return self.folds.sharing()

    @property
    def channels(self) -> list[str]:
        return list(self.index.plan["channels"].tolist())

    def codebooks(self, group: int) -> dict[str, Source]:
        folder, marks = self.index.folder.absolute() / "codebooks", self.index.plan["codebooks"]
        return {
            channel: Source(folder / f"{group + 1}-{channel}.h5", kinds.CODEBOOK, str(mark))
            for channel, mark in zip(self.channels, marks[group], strict=True)
        }

    def vectors(self, group: int) -> tuple[Index, list[int]]:
        """One codebook's folder of vectors, and which clips belong there."""
        codebooks = self.index.plan["codebooks"][group].tolist()
        marks = [fingerprint(mark, codebooks) for mark in self.index.fingerprints]
        index = replace(
            self.index, folder=self.index.folder / f"codebook-{group + 1}", fingerprints=marks
        )
        used = (self.folds.train | self.folds.test)[self.groups[group]].any(axis=0)
        return index, np.flatnonzero(used).tolist()

    def fitted_on(self, group: int) -> Array:
        return np.flatnonzero(self.index.plan["fitted_on"][group])


def clip_folders(index: Index) -> list[tuple[Index, list[int]]]:
    """The folders of clips' artifacts that an index stands for, each with its clips' positions."""
    if index.kind != kinds.FISHER:
        return [(index, list(range(len(index.clips))))]
    fisher = FisherFolder(index)
    return [fisher.vectors(group) for group in range(len(fisher.groups))]


def plan_fisher(
    flow_folder: Path, kinematic: Path | None, out: Path, changes: Changes
) -> tuple[FisherFolder, Inputs]:
    """Decide the folds and codebooks from `flow/` and, if it is given, `kinematic/`."""
    inputs = _read_inputs(flow_folder, kinematic, changes)
    flow, channels = inputs[PLACE], [name for name in inputs if name != PLACE]
    earlier_index(out, kinds.FISHER)
    folds = make_folds(flow.clips, flow.settings.data)
    failed: dict[int, str] = {}
    for index in {index.kind: index for index in inputs.values()}.values():
        failed |= index.failures()
    fitted_on = np.array([folds.train[group].all(axis=0) for group in folds.sharing()])
    fitted_on[:, list(failed)] = False
    if not fitted_on.any(axis=1).all():
        causes = some_of((f"{flow.clips[n].id} ({why})" for n, why in failed.items()), 3)
        raise ActionrecError(f"a fold has no readable training clip. Failed: {causes or 'none'}")
    recipe = msgspec.structs.replace(flow.settings.fisher, channels=())
    codebooks = [
        [
            fingerprint(name, recipe, sorted(np.array(inputs[name].fingerprints)[clips].tolist()))
            for name in channels
        ]
        for clips in fitted_on
    ]
    plan = {name: np.atleast_1d(value) for name, value in vars(folds).items()}
    plan |= {
        "channels": np.array(channels),
        "codebooks": np.array(codebooks),
        "fitted_on": fitted_on,
    }
    marks = list(map(fingerprint, *(index.fingerprints for index in inputs.values())))
    return FisherFolder(Index(out, kinds.FISHER, flow.settings, flow.dataset, marks, plan)), inputs


def _read_inputs(flow_folder: Path, kinematic: Path | None, changes: Changes) -> Inputs:
    recorded = read_input(flow_folder, kinds.DENSE)
    if kinematic is None:
        inputs = {PLACE: inherit(recorded, changes)}
    else:
        inputs = _joined(recorded, read_input(kinematic, kinds.KINEMATIC), changes)
    flow = inputs[PLACE]
    wanted = [
        c for c in dict.fromkeys(flow.settings.fisher.channels) if c != "kinematic" or c in inputs
    ]
    if not wanted:
        raise UsageError("fisher.channels holds only kinematic: give the folder of kinematics too")
    return {PLACE: flow} | {channel: inputs.get(channel, flow) for channel in wanted}


def _joined(flow: Index, kinematic: Index, changes: Changes) -> Inputs:
    """The later folder's settings hold, unless the flow's were changed after it was made."""
    settings = kinematic.settings
    if kinematic.plan["inherited"][0] != fingerprint(flow.settings):
        settings = msgspec.structs.replace(flow.settings, kinematic=settings.kinematic)
    flow = inherit(flow, changes, later=(settings, kinds.KINEMATIC))
    marks = [fingerprint(kinds.KINEMATIC, settings.kinematic, mark) for mark in flow.fingerprints]
    made = dict(zip((clip.id for clip in kinematic.clips), kinematic.fingerprints, strict=True))
    if odd := [c.id for c, mark in zip(flow.clips, marks, strict=True) if made.get(c.id) != mark]:
        raise ActionrecError(
            f"{kinematic.folder} was not made from {flow.folder} as it is now (other settings or "
            f"videos: {some_of(odd, 3)}). Run build-kinematic again"
        )
    return {PLACE: flow, "kinematic": replace(kinematic, dataset=flow.dataset, fingerprints=marks)}

"""fit-codebook and encode-fisher: stored tracks to one Fisher vector for each clip and channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.evaluation.folds import make_folds, needs_signatures
from actionrec.features.trajectories import FisherVectors
from actionrec.pipeline.codebooks import fit_channel
from actionrec.pipeline.rows import StoredRows
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Settings
from actionrec.stages import fingerprints
from actionrec.stages.clip_files import describe_stored, read_signature, signature_table
from actionrec.stages.feature_folders import FeatureFolder, folds_plan, prepare_folder
from actionrec.stages.inheritance import inherit, read_input
from actionrec.stages.runner import Failures, Job, Target, clip_jobs, own_share, run_jobs
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import Index, earlier_index


@dataclass(frozen=True)
class TrackFolders:
    """The dense flow and, if it is used, its kinematics. Both list the same clips."""

    flow: Index
    kinematic: Index | None

    @classmethod
    def read(
        cls, flow_folder: Path, kinematic_folder: Path | None, overrides: SettingOverrides
    ) -> TrackFolders:
        """Read the indexes of both folders, and check that one was made from the other.

        The later folder's settings hold, unless the flow's were changed after it was made.
        """
        flow = read_input(flow_folder, kinds.DENSE)
        if kinematic_folder is None:
            return cls(inherit(flow, overrides), None)
        kinematic = read_input(kinematic_folder, kinds.KINEMATIC)
        settings = kinematic.settings
        if kinematic.plan["inherited"][0] != flow.as_stored:
            settings = msgspec.structs.replace(flow.settings, kinematic=settings.kinematic)
        flow = inherit(flow, overrides, later=(settings, kinds.KINEMATIC))
        wanted = fingerprints.of_kinematics(flow.fingerprints, settings.kinematic)
        made = dict(zip((clip.id for clip in kinematic.clips), kinematic.fingerprints, strict=True))
        pairs = zip(flow.clips, wanted, strict=True)
        if stale := [clip.id for clip, own in pairs if made.get(clip.id) != own]:
            raise ActionrecError(
                f"{kinematic.folder} was not made from {flow.folder} as it is now (other settings "
                f"or videos: {some_of(stale, 3)}). Run build-kinematic again"
            )
        return cls(flow, replace(kinematic, dataset=flow.dataset, fingerprints=wanted))

    @property
    def channels(self) -> tuple[str, ...]:
        chosen = dict.fromkeys(self.flow.settings.fisher.channels)
        if channels := tuple(name for name in chosen if name != "kinematic" or self.kinematic):
            return channels
        raise UsageError("fisher.channels holds only kinematic: give the folder of kinematics too")

    def rows(self, n: int) -> StoredRows:
        return StoredRows(self.flow.source(n), self.kinematic.source(n) if self.kinematic else None)

    def failures(self, wanted: Sequence[int] | None = None) -> dict[int, str]:
        later = self.kinematic.failures(wanted) if self.kinematic else {}
        return later | self.flow.failures(wanted)


def fit_codebooks(tracks: TrackFolders, out: Path, execution: ExecutionOptions) -> FeatureFolder:
    """Write the folder's index and codebooks. A shard fits none, and needs them to be there."""
    flow = tracks.flow
    fisher = msgspec.structs.replace(flow.settings.fisher, channels=tracks.channels)
    if builtin := FisherVectors.create(msgspec.structs.replace(flow.settings, fisher=fisher)):
        tracks.failures(own_share(flow.clips, execution))  # refuses missing or stale tracks
        return prepare_folder(builtin, out, flow.settings, flow.dataset, flow.fingerprints)
    folder = _plan_fitted(tracks, out)
    jobs = _fitting_jobs(folder, tracks)
    if execution.shard and not all(job.targets[kinds.CODEBOOK].is_done for job in jobs):
        raise ActionrecError(
            f"{out} has no current codebooks. "
            "Before the shards, run fit-codebook with the same options"
        )
    folder.index.write()
    if not execution.shard and (failures := run_jobs("fit-codebook", jobs, execution)):
        causes = some_of(f"{name} ({cause})" for name, cause in failures.items())
        raise ActionrecError(f"fitting failed for {causes}")
    return folder


def encode_fisher(
    tracks: TrackFolders, out: Path, execution: ExecutionOptions
) -> tuple[FeatureFolder, Failures]:
    """Encode this shard's clips, under codebooks that are fitted first if need be."""
    folder = fit_codebooks(tracks, out, execution)
    share, jobs = own_share(tracks.flow.clips, execution), []
    for encoding, (index, used) in enumerate(folder.clip_folders):
        describe = partial(describe_stored, folder.feature(encoding))
        fills = {n: partial(describe, tracks.rows(n)) for n in set(share).intersection(used)}
        jobs += clip_jobs([index], sorted(fills), fills.__getitem__)
    return folder, run_jobs("encode-fisher", jobs, execution)


def _plan_fitted(tracks: TrackFolders, out: Path) -> FeatureFolder:
    """Decide the folds, and the training clips of the codebooks that serve them."""
    flow, settings = tracks.flow, tracks.flow.settings
    earlier_index(out, kinds.FISHER)  # refuses a folder of another kind
    failed, signatures = tracks.failures(), {}
    if needs_signatures(flow.clips, settings.data):
        good = (n for n in range(len(flow.clips)) if n not in failed)
        signatures = {n: read_signature(flow.source(n)) for n in good}
    folds = make_folds(flow.clips, settings.data, signature_table(signatures, len(flow.clips)))
    fitted_on = np.array([folds.train[served].all(axis=0) for served in folds.sharing()])
    fitted_on[:, list(failed)] = False
    if not fitted_on.any(axis=1).all():
        causes = some_of((f"{flow.clips[n].id} ({why})" for n, why in failed.items()), 3)
        raise ActionrecError(f"a fold has no readable training clip. Failed: {causes or 'none'}")
    fitting = msgspec.structs.replace(settings.fisher, channels=())
    samples = [fingerprint(sorted(np.array(flow.fingerprints)[own].tolist())) for own in fitted_on]

    def of_codebook(channel: str, sample: str) -> str:
        kinematic = settings.kinematic if channel == "kinematic" else False
        return fingerprint(channel, fitting, kinematic, sample)

    codebooks = [[of_codebook(name, sample) for name in tracks.channels] for sample in samples]
    plan = {
        **folds_plan(folds),
        "channels": np.array(tracks.channels),
        "codebooks": np.array(codebooks),
        "fitted_on": fitted_on,
    }
    described = fingerprints.of_descriptions(FisherVectors(settings, {}), flow.fingerprints)
    return FeatureFolder(Index(out, kinds.FISHER, settings, flow.dataset, described, plan))


def _fitting_jobs(folder: FeatureFolder, tracks: TrackFolders) -> list[Job]:
    jobs = []
    for encoding in folder.encodings:
        # In the order of their content, so that renaming clips changes no codebook.
        clips = np.flatnonzero(folder.index.plan["fitted_on"][encoding]).tolist()
        rows = [tracks.rows(n) for n in sorted(clips, key=tracks.flow.fingerprints.__getitem__)]
        for channel, source in folder.codebooks(encoding).items():
            target = Target(source.path, folder.codebook_header(source))
            fit = partial(_fit, channel, rows, folder.index.settings)
            jobs.append(Job(source.path.stem, {kinds.CODEBOOK: target}, fit))
    return jobs


def _fit(
    channel: str, clips: list[StoredRows], settings: Settings, files: Mapping[str, Writer]
) -> None:
    files[kinds.CODEBOOK].put(fit_channel(channel, clips, settings).arrays())

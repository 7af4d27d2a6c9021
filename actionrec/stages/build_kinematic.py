"""build-kinematic: each dense track's moving frame and curvature."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from actionrec.features.trajectories import stored_kinematics
from actionrec.pipeline.rows import PIECE_ROWS
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Kinematic
from actionrec.stages import fingerprints
from actionrec.stages.inheritance import inherit
from actionrec.stages.runner import Failures, clip_jobs, own_share, run_jobs
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import Index, Source, earlier_index


def build_kinematic(
    recorded: Index, out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> tuple[Index, Failures]:
    """Store the kinematics of the dense flow that `recorded` lists, and give their index."""
    flow = inherit(recorded, overrides)
    settings, share = flow.settings.kinematic, own_share(flow.clips, execution)
    earlier_index(out, kinds.KINEMATIC)  # refuses a folder of another kind
    flow.failures(share)  # refuses flow that is unfinished or out of date
    plan = {
        "inherited": np.array([recorded.as_stored or fingerprint(recorded.settings)]),
        "flow": np.array([os.path.relpath(flow.folder, out)]),
    }
    made = fingerprints.of_kinematics(flow.fingerprints, settings)
    index = Index(out, kinds.KINEMATIC, flow.settings, flow.dataset, made, plan)
    index.write()
    jobs = clip_jobs([index], share, lambda n: partial(_build, settings, flow.source(n)))
    return index, run_jobs("build-kinematic", jobs, execution)


def _build(settings: Kinematic, source: Source, files: Mapping[str, Writer]) -> None:
    with source.open() as flow:
        for piece in flow.pieces(["steps"], PIECE_ROWS):
            files[kinds.KINEMATIC].append(
                {"kinematic": stored_kinematics(piece["steps"], settings)}
            )

"""build-kinematic: each dense track's moving frame and curvature."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from actionrec.arrays import Arrays
from actionrec.motion.kinematics import kinematics
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Kinematic
from actionrec.stages.inheritance import derive, inherit, read_input
from actionrec.stages.runner import Outcome, run_per_clip
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import Source


def build_kinematic(flow_folder: Path, out: Path, changes: Changes, work: Work) -> Outcome:
    recorded = read_input(flow_folder, kinds.DENSE)
    flow = inherit(recorded, changes)
    index = derive(flow, out, kinds.KINEMATIC, flow.settings.kinematic)
    plan = {"inherited": fingerprint(recorded.settings), "flow": os.path.relpath(flow_folder, out)}
    index = replace(index, plan={name: np.array([text]) for name, text in plan.items()})
    return run_per_clip(flow, index, partial(_build, flow.settings.kinematic), work)


def kinematic_rows(tracks: Arrays, settings: Kinematic) -> Arrays:
    """The descriptor as it is stored."""
    return {"kinematic": kinematics(tracks["steps"], settings).astype(np.float16)}


def _build(settings: Kinematic, source: Source, file: Writer) -> None:
    with source.open() as flow:
        for piece in flow.pieces(["steps"]):
            file.append(kinematic_rows(piece, settings))

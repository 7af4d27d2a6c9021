"""build-model: sparse flow to direction and magnitude models."""

from dataclasses import fields
from functools import partial
from pathlib import Path

from actionrec.motion.sparse import Vectors
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Model
from actionrec.stages.inheritance import derive, inherit, read_input
from actionrec.stages.runner import Outcome, run_per_clip
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.artifact import Writer
from actionrec.store.index import Source
from actionrec.templates.mixtures import ModelBuilder


def build_model(flow_folder: Path, out: Path, changes: Changes, work: Work) -> Outcome:
    flow = inherit(read_input(flow_folder, kinds.SPARSE), changes)
    index = derive(flow, out, kinds.MODELS, flow.settings.model)
    return run_per_clip(flow, index, partial(_build, flow.settings.model), work)


def _build(settings: Model, source: Source, file: Writer) -> None:
    with source.open() as flow:
        builder = ModelBuilder(tuple(flow.notes["size"]), settings)
        for piece in flow.pieces((field.name for field in fields(Vectors)), rows=1 << 18):
            builder.feed(Vectors(**piece))
    file.put(builder.arrays())

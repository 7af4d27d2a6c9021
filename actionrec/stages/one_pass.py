"""From videos to whichever artifacts are wanted, with one decoding of each clip.

`extract-flow` wants only the rows, `embed` only the descriptions, and `run --keep-tracks` both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import UsageError
from actionrec.evaluation.signatures import SignatureCollector
from actionrec.features import feature_types
from actionrec.people.finders import GivenBoxes, Recorded
from actionrec.pipeline.rows import FLOW_KINDS, AnyFeature, StoredRows, VideoRows
from actionrec.pipeline.search import MOMENT
from actionrec.pipeline.watching import check_boxes
from actionrec.pipeline.windows import in_cells
from actionrec.settings.schema import Settings
from actionrec.stages import fingerprints
from actionrec.stages.clip_files import (
    SIGNATURE,
    describe_stored,
    read_box_table,
    storing_moments,
    storing_rows,
    write_descriptions,
)
from actionrec.stages.feature_folders import FeatureFolder, StoredFeature, prepare_folder
from actionrec.stages.runner import Failures, Target, clip_jobs, own_share, run_jobs
from actionrec.stages.sources import adopt, identify, written_index
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import Header, Writer, fingerprint
from actionrec.store.index import Index, Source, earlier_index


@dataclass(frozen=True)
class OnePass:
    """A planned pass, whose indexes are written."""

    settings: Settings
    flow: Index | None  # where the method's rows are to be stored
    folders: list[FeatureFolder]
    stored_flow: Index | None = None  # rows of an earlier pass, which may spare a decoding
    moments: Index | None = None  # where the sketches of long videos' moments are to be stored
    boxes: Index | None = None  # where the boxes that a detector finds are to be stored

    @property
    def dataset(self) -> Dataset:
        return (self.flow or self.folders[0].index).dataset

    def run(self, title: str, execution: ExecutionOptions) -> Failures:
        """Make this shard's artifacts that are not up to date. `title` names the work in logs."""
        indexes = [folder.clip_index for folder in self.folders]
        stored = [folder.feature() for folder in self.folders]
        clips = self.dataset.clips
        earlier = None if execution.force else self.stored_flow
        jobs = clip_jobs(
            [index for index in (self.flow, *indexes, self.moments, self.boxes) if index],
            own_share(clips, execution),
            lambda n: partial(
                _fill,
                clips[n],
                self.settings,
                stored,
                earlier.source(n) if earlier else None,
                self.boxes.source(n) if self.boxes else None,
            ),
        )
        return run_jobs(title, jobs, execution)


def plan_pass(
    dataset: Dataset,
    settings: Settings,
    features: Mapping[Path, AnyFeature],
    flow: Path | None = None,
    *,
    store_flow: bool = True,
    force: bool = False,
) -> OnePass:
    """Plan to describe the clips by each feature in its folder, and to store the rows in `flow`.

    Without `store_flow`, that folder is only read, and need not exist.
    """
    if settings.people.is_on and flow and store_flow:
        raise UsageError(
            "the tracks of regions and people are not stored. Leave out --keep-tracks, and use a "
            "preset with a built-in codebook"
        )
    check_boxes(settings, [clip.source for clip in dataset.clips])
    flow_kind = FLOW_KINDS[settings.method]
    earlier_flow = earlier_index(flow, flow_kind) if flow else None
    earlier = [earlier_index(out, feature.kind) for out, feature in features.items()]
    dataset = identify(dataset, [earlier_flow, *earlier], force=force)
    flow_index = None
    if flow and (store_flow or earlier_flow):
        rows = fingerprints.of_rows(_method(settings), dataset.clips, settings)
        flow_index = Index(flow, flow_kind, settings, dataset, rows)
    if flow_index and store_flow:
        if earlier_flow:
            adopt(earlier_flow, flow_index)
        flow_index.write()
    folders = [
        prepare_folder(
            feature, out, settings, dataset, fingerprints.of_rows(feature, dataset.clips, settings)
        )
        for out, feature in features.items()
    ]
    return OnePass(settings, flow_index if store_flow else None, folders, flow_index)


def with_boxes_kept(planned: OnePass, out: Path) -> OnePass:
    """Keep what the detector finds in `out`, so that other settings need not run it again."""
    settings = planned.settings
    made = [
        fingerprint(
            kinds.BOXES, settings.video, clip.content, fingerprints.of_actors(clip, settings)
        )
        for clip in planned.dataset.clips
    ]
    return replace(planned, boxes=written_index(out, kinds.BOXES, settings, planned.dataset, made))


def _method(settings: Settings) -> AnyFeature:
    """Make the method's feature with nothing fitted, which is enough to extract its rows."""
    return feature_types(settings)[0].restore(settings, {})


def _fill(
    clip: Clip,
    settings: Settings,
    stored: Sequence[StoredFeature],
    flow: Source | None,
    boxes: Source | None,
    files: Mapping[str, Writer],
) -> None:
    """Fill one clip's due files, from its stored flow if that is enough, or else by decoding."""
    method, flow_file = _method(settings), files.get(FLOW_KINDS[settings.method])
    due = [each for each in stored if each.kind in files]
    if flow and list(files) == [method.kind] and _is_stored(flow):
        describe_stored(due[0], StoredRows(flow), files)
        return
    features = [each.load() for each in due]
    sketched = [each.load() for each in stored] if kinds.MOMENTS in files else []
    rows_to_store = [method] if flow_file else []
    extracted = {each.name: each for each in (*rows_to_store, *features, *sketched)}
    video, collector = VideoRows.of(clip, settings), SignatureCollector()
    video = replace(video, frames=collector.watching(video.frames))
    if video.finder and kinds.BOXES in files:
        video = replace(video, finder=Recorded(video.finder))
    elif boxes:
        video = replace(video, finder=GivenBoxes(read_box_table(boxes), longest_gap=0))
    if sketched:
        video = in_cells(video, MOMENT)
    pieces = video.pieces(list(extracted.values()))
    if sketched:
        pieces = storing_moments(pieces, sketched, files[kinds.MOMENTS])
    if flow_file:
        pieces = storing_rows(pieces, method.name, flow_file)
    if features:
        write_descriptions(pieces, features, files)
    else:
        for _ in pieces:
            pass  # the pieces are stored as they go by
    if isinstance(video.finder, Recorded):
        files[kinds.BOXES].put(video.finder.table.columns())
    signature = collector.signature()
    for file in files.values():
        file.note(**{SIGNATURE: signature})


def _is_stored(flow: Source) -> bool:
    return Target(flow.path, Header(flow.kind, flow.fingerprint)).is_done

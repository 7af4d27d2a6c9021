"""detect on files: one video over all the cores, or many into a folder that can be resumed."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import ActionrecError, some_of
from actionrec.pipeline.blocks import Block, blocks_of
from actionrec.pipeline.detection import Detector, Observation, observe
from actionrec.pipeline.recognizer_files import StoredRecognizer
from actionrec.pipeline.rows import VideoRows
from actionrec.pipeline.scorers import DetectOptions
from actionrec.pipeline.watching import check_boxes
from actionrec.pipeline.windows import slide
from actionrec.stages import fingerprints
from actionrec.stages.runner import Failures, clip_jobs, own_share, run_jobs
from actionrec.stages.sources import identify
from actionrec.stages.timeline_output import check_output, write_output
from actionrec.stages.workers import ExecutionOptions, in_order
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint, status
from actionrec.store.atomic import new_file
from actionrec.store.index import Index, earlier_index
from actionrec.store.timelines import Timeline, read_timelines, write_timelines
from actionrec.video.decode import duration
from actionrec.video.frames import WHOLE, working_frames
from actionrec.video.live import decode_live

_VERSION = 1
_WRITTEN = "written"  # in a parts folder: the hash of each version of the output that we wrote


@dataclass(frozen=True)
class Detection:
    """What to do with each video. It is small enough to send to a worker."""

    recognizer: StoredRecognizer
    options: DetectOptions
    keep_features: bool = False

    def observations(self, clip: Clip, execution: ExecutionOptions) -> Iterator[Observation]:
        """Yield what the scorer sees in each of a clip's cells, sharing its blocks among cores."""
        recognizer = self.recognizer.load()
        blocks = blocks_of(clip, recognizer.scorer(self.options).shape, recognizer.settings)
        return in_order(self._observe, blocks, execution)

    def live_observations(self, source: str) -> Iterator[Observation]:
        """Yield what the scorer sees in each cell of a camera, a stream or standard input."""
        recognizer = self.recognizer.load()
        scorer = recognizer.scorer(self.options, live=True)
        frames = working_frames(decode_live(source), recognizer.settings.video)
        rows = VideoRows.watching(frames, recognizer.settings)
        windows = slide(rows, recognizer.features, scorer.shape)
        return observe(windows, scorer, keep_features=self.keep_features)

    def timeline(self, detector: Detector, clip: Clip) -> Timeline:
        """Give a whole clip's timeline, which lasts to its end even if nobody is in view there."""
        timeline, settings = detector.timeline(clip.source), self.recognizer.load().settings
        if settings.people.is_on:
            end = min(duration(Path(clip.source), settings.video.picture_rate), clip.end)
            timeline = replace(timeline, seconds=round(end, 3))
        if clip.span == WHOLE:
            return timeline
        return replace(timeline, ranges=np.array([[clip.start, timeline.seconds]]))

    def _observe(self, block: Block) -> Iterator[Observation]:
        recognizer = self.recognizer.load()
        scorer = recognizer.scorer(self.options)
        windows = block.windows(recognizer.features, scorer.shape, recognizer.settings)
        return observe(windows, scorer, keep_features=self.keep_features)


def storing_features(observations: Iterable[Observation], file: Writer) -> Iterator[Observation]:
    """Pass observations on, and write any features that they have as they go by."""
    for each in observations:
        if each.features:
            row = {"time": np.array([each.start, each.end]), **each.features}
            file.append({f"features/{name}": array[None] for name, array in row.items()})
        yield each


def detect_into_folder(
    detection: Detection, dataset: Dataset, out: Path, execution: ExecutionOptions
) -> tuple[list[Timeline], Failures]:
    """Store a timeline for each video, and give this shard's."""
    index = _plan(detection, dataset, out, execution, guarded=out)
    failures = _run(detection, index, execution)
    return _finished(index, own_share(index.clips, execution)), failures


def detect_into_file(
    detection: Detection, dataset: Dataset, out: Path, execution: ExecutionOptions
) -> tuple[list[Timeline], Failures]:
    """Write all finished timelines to one file, even if stopped, and give this shard's.

    They are also kept in a hidden folder beside it, for the next run or the other shards. The file
    is replaced only if it is as such a run left it, so that corrections in it are never lost.
    """
    parts = out.with_name(f".{out.name}.parts")
    sources = [clip.source for clip in dataset.clips]
    check_output(out, sources, force=execution.force or _is_as_written(out, parts))
    guarded = out if out.exists() else None
    index = _plan(detection, dataset, parts, execution, guarded)
    written = None
    try:
        failures = _run(detection, index, execution)
    finally:
        # Write again if another shard finished meanwhile, since this may have undone its writing.
        while (done := _done(index, range(len(index.clips)))) and done != written:
            with new_file(out, force=True) as temporary:
                write_output(temporary, out.suffix, _finished(index, done), index.settings)
                with (parts / _WRITTEN).open("a") as hashes:
                    print(_hash(temporary), file=hashes)
            written = done
    return _finished(index, own_share(index.clips, execution)), failures


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_as_written(out: Path, parts: Path) -> bool:
    hashes = parts / _WRITTEN
    return out.is_file() and hashes.exists() and _hash(out) in hashes.read_text().split()


def _plan(
    detection: Detection,
    dataset: Dataset,
    out: Path,
    execution: ExecutionOptions,
    guarded: Path | None,
) -> Index:
    """Write the folder's index, unless results that `guarded` holds would then be lost."""
    earlier = earlier_index(out, kinds.TIMELINE)
    dataset = identify(dataset, [earlier], force=execution.force)
    recognizer = detection.recognizer
    recipe = fingerprint(
        _VERSION,
        recognizer.fingerprint,
        detection.options,
        detection.keep_features,
        ascii(recognizer.watching),
    )
    settings = recognizer.load().settings
    check_boxes(settings, [clip.source for clip in dataset.clips])
    made = [
        fingerprint(
            recipe, clip.content, ascii(clip.source), fingerprints.of_actors(clip, settings)
        )
        for clip in dataset.clips
    ]
    index = Index(out, kinds.TIMELINE, settings, dataset, made, {"recipe": np.array([recipe])})
    if earlier and guarded and not execution.force:
        _refuse_to_lose(earlier, index, guarded)
    index.write()
    return index


def _refuse_to_lose(earlier: Index, index: Index, out: Path) -> None:
    """Refuse a run that would do more than add videos and redo those that have changed."""
    done = [earlier.clips[n] for n in _done(earlier, range(len(earlier.clips)))]
    wanted = {(clip.source, clip.span) for clip in index.clips}
    contents = {clip.content for clip in index.clips}
    lost = [c.id for c in done if (c.source, c.span) not in wanted and c.content not in contents]
    if lost:
        held = f"the timelines of other videos ({some_of(lost, 3)}). Give those videos too"
    elif done and earlier.plan["recipe"] != index.plan["recipe"]:
        held = "timelines from another recognizer or other options. Give the same ones"
    else:
        return
    raise ActionrecError(f"{out} holds {held}, choose another output, or give --force")


def _run(detection: Detection, index: Index, execution: ExecutionOptions) -> Failures:
    share = own_share(index.clips, execution)
    jobs = clip_jobs([index], share, lambda n: partial(_fill, detection, index.clips[n], execution))
    return run_jobs("detect", jobs, execution)


def _fill(
    detection: Detection, clip: Clip, execution: ExecutionOptions, files: Mapping[str, Writer]
) -> None:
    file, scorer = files[kinds.TIMELINE], detection.recognizer.load().scorer(detection.options)
    detector = Detector(scorer, remember=True)
    observations = storing_features(detection.observations(clip, execution), file)
    for _ in detector.segments(observations):
        pass  # the detector keeps the segments for the timeline
    write_timelines(file, [detection.timeline(detector, clip)])


def _done(index: Index, positions: Iterable[int]) -> list[int]:
    return [n for n in positions if status(index.path(n), index.header(n)).state == "done"]


def _finished(index: Index, positions: Sequence[int]) -> list[Timeline]:
    return [
        read_timelines(index.path(n), index.fingerprints[n])[0] for n in _done(index, positions)
    ]

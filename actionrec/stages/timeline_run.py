"""run --timeline and train --timeline: from annotated recordings to timelines or a recognizer."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from actionrec.datasets.annotations import Bout, Recording
from actionrec.datasets.annotations.records import in_order, late_bouts
from actionrec.datasets.clips import Dataset
from actionrec.errors import ActionrecError, some_of
from actionrec.evaluation.folds import Folds, make_folds
from actionrec.evaluation.grouping import group_clips
from actionrec.evaluation.timelines import TimelineResult, read_result, write_result
from actionrec.features import pinned
from actionrec.labels import is_none
from actionrec.pipeline.detection import Detector, Observation
from actionrec.pipeline.lanes import Lane, annotate
from actionrec.pipeline.recognizer import Recognizer, Training
from actionrec.pipeline.rows import all_channels
from actionrec.pipeline.samples import ready_features
from actionrec.pipeline.scorers import DetectOptions, TimelineScorer
from actionrec.pipeline.timeline_learning import Example, learn_timelines
from actionrec.pipeline.training import settings_for_new_video
from actionrec.progress import progress
from actionrec.settings.schema import Settings
from actionrec.stages.cells import describe_cells, plan_cells, read_cells, read_lanes
from actionrec.stages.clip_files import read_facts
from actionrec.stages.run import without_test_side
from actionrec.stages.runner import Failures
from actionrec.stages.workers import ExecutionOptions, in_workers
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, is_intact
from actionrec.store.index import Index, Source
from actionrec.store.timelines import Timeline
from actionrec.threads import single_threaded
from actionrec.timelines.model import TimelineModel
from actionrec.video.decode import duration

log = logging.getLogger(__name__)

_LEARNING_VERSION = 2
_CELLS_IN_MEMORY = 100_000  # summed over the folds that are learnt at the same time
_CELLS_IN_A_BOUT = 4  # with fewer in a typical bout, a shorter cell is suggested
_SHORT_CELL = 0.25  # seconds


@dataclass(frozen=True)
class _Described:
    """A readable recording, small enough to send to a worker."""

    video: str
    source: Source
    seconds: float
    bouts: Sequence[Bout]
    lanes: Sequence[tuple[Lane, Example]]


@dataclass(frozen=True)
class _DescribedSet:
    """The recordings of a folder of cells: those that could be read, and why the others failed."""

    index: Index
    described: dict[int, _Described]  # by position in the index
    failures: Failures


def run_timeline(
    recordings: Sequence[Recording],
    folder: Path,
    settings: Settings,
    execution: ExecutionOptions,
    *,
    results: Path | None = None,
) -> TimelineResult:
    """Give each recording a timeline from a model that has not seen it.

    The timelines are stored in `results` if that is given, and otherwise in `folder`.
    """
    index = _plan(recordings, folder, settings, execution)
    if not _can_hold_out(index):
        raise ActionrecError(
            "there is one recording, so none can be held out to score on. "
            "Add another, or use `train --timeline`, which needs only one"
        )
    folds = make_folds(index.clips, settings.data, None, labelled=False)
    study = _describe(recordings, index, execution)
    return _cross_validate(study, folds, results or folder, execution)


def train_timeline(
    recordings: Sequence[Recording], folder: Path, settings: Settings, execution: ExecutionOptions
) -> tuple[Recognizer, Failures]:
    """Cross-validate, if there are recordings enough, and then learn from them all."""
    dataset, settings = without_test_side(Dataset([each.clip for each in recordings]), settings)
    bouts = {each.clip.id: each.bouts for each in recordings}
    recordings = [Recording(clip, bouts[clip.id]) for clip in dataset.clips]
    index = _plan(recordings, folder, settings, execution)
    settings, folds = index.settings, None
    if _can_hold_out(index):
        folds = make_folds(index.clips, settings.data, None, labelled=False)
    study = _describe(recordings, index, execution)
    result = _cross_validate(study, folds, folder, execution) if folds else None
    described = list(study.described.values())
    with single_threaded():
        model = _learn(described, settings)
    lengths = [b.end - b.start for each in described for b in each.bouts]
    training = Training(len(described), seconds=float(np.median(lengths)), activity=0.0)
    if result:
        metrics = result.metrics()
        facts = {name: metrics[name] for name in ("accuracy", "interval", "folds", "grouping")}
        training = replace(training, **facts, metrics=json.dumps(metrics))
    for_new_video = settings_for_new_video(
        settings, [read_facts(each.source)[0] for each in described if each.lanes]
    )
    recognizer = Recognizer(model.classes, for_new_video, training, ready_features(settings), model)
    return recognizer, study.failures


def _plan(
    recordings: Sequence[Recording], folder: Path, settings: Settings, execution: ExecutionOptions
) -> Index:
    lengths = [bout.end - bout.start for each in recordings for bout in each.bouts]
    if not lengths:
        raise ActionrecError("the annotations hold no bouts to learn from")
    typical = float(np.median(lengths))
    if settings.timeline.cell > _SHORT_CELL and typical < _CELLS_IN_A_BOUT * settings.timeline.cell:
        log.info(
            "Bouts last about %.1f s. --set timeline.cell=%g may find more of them",
            typical, _SHORT_CELL,
        )  # fmt: skip
    dataset = Dataset([each.clip for each in recordings])
    return plan_cells(dataset, folder / "cells", pinned(settings), force=execution.force)


def _can_hold_out(index: Index) -> bool:
    return len({clip.digest or clip.source for clip in index.clips}) > 1


def _describe(
    recordings: Sequence[Recording], index: Index, execution: ExecutionOptions
) -> _DescribedSet:
    describe_cells(index, execution)
    failed, described = index.failures(), {}
    groups = group_clips(index.clips, None, index.settings.data.folds, labelled=False).numbers
    for n, recording in enumerate(recordings):
        if n not in failed:
            described[n] = _with_annotations(
                recording, index.source(n), int(groups[n]), index.settings
            )
    failures = {index.clips[n].id: cause for n, cause in failed.items()}
    if not described:
        causes = some_of((f"{name} ({cause})" for name, cause in failures.items()), 3)
        raise ActionrecError(f"no recording can be read: {causes}")
    return _DescribedSet(index, described, failures)


def _with_annotations(
    recording: Recording, source: Source, group: int, settings: Settings
) -> _Described:
    """Read a recording's lanes, and give each the bouts that are about its actor."""
    video, lanes = recording.clip.source, read_lanes(source)
    if settings.people.is_on:
        seconds = duration(Path(video), settings.video.picture_rate)
    else:
        seconds = float(lanes[0].times[-1, 1])
    if problem := late_bouts(recording, seconds):
        if 2 * problem.number >= len(recording.bouts):
            raise ActionrecError(f"{recording.clip.id}: {problem.text}")
        log.warning("%s: %s They are left out", recording.clip.id, problem.text)
    annotations = annotate(lanes, recording.bouts, recording.clip.id)
    examples = [
        (lane, Example(annotation, lane.activity, group, partial(read_cells, source, lane.rows)))
        for lane, annotation in zip(lanes, annotations, strict=True)
    ]
    # Each bout with the actor that it was given to. One that fits nobody stays, to be missed.
    named = [bout for each in annotations for bout in each.bouts]
    given = {replace(bout, who="") for bout in named}
    unplaced = [bout for bout in recording.bouts if replace(bout, who="") not in given]
    return _Described(video, source, seconds, in_order([*named, *unplaced]), examples)


def _cross_validate(
    study: _DescribedSet, folds: Folds, folder: Path, execution: ExecutionOptions
) -> TimelineResult:
    index, out = study.index, folder / "timelines.h5"
    annotations = {n: ascii(each.bouts) for n, each in study.described.items()}
    made_from = fingerprint(
        _LEARNING_VERSION, index.fingerprint(("source", "subject", "roles")), annotations
    )
    header = Header(kinds.TIMELINE, made_from, index.settings)
    if is_intact(out, header) and not execution.force:
        log.info("learn: up to date")
        return read_result(out, made_from)

    def among(side: np.ndarray) -> list[_Described]:
        return [each for n, each in study.described.items() if side[n]]

    tasks = [
        (among(train), among(test)) for train, test in zip(folds.train, folds.test, strict=True)
    ]
    names = [name for name, (_, test) in zip(folds.names, tasks, strict=True) if test]
    tasks = [(train, test) for train, test in tasks if test]
    if not tasks or not all(train for train, _ in tasks):
        raise ActionrecError(f"too few recordings can be read; failed: {some_of(study.failures)}")
    for name, (train, test) in zip(names, tasks, strict=True):
        if unseen := sorted(_labels(test) - _labels(train)):
            log.warning(
                "%s has no training bout of %s, so it is missed there", name, some_of(unseen)
            )
    cells = 1 + sum(len(lane.rows) for each in study.described.values() for lane, _ in each.lanes)
    execution = replace(execution, jobs=max(min(execution.cores, _CELLS_IN_MEMORY // cells), 1))
    results = in_workers(partial(_test_fold, index.settings), tasks, execution, _out_of_memory)
    tested = [result for _, result in sorted(progress(results, "learn", len(tasks)))]
    result = TimelineResult(
        [timeline for _, timelines in tested for timeline in timelines],
        index.settings.timeline.gaps,
        protocol=folds.protocol,
        grouping=folds.groups.how,
        choices={name: choice for name, (choice, _) in zip(names, tested, strict=True)},
        failures=study.failures,
        picture_rate=index.settings.video.picture_rate,
    )
    write_result(out, header, result)
    log.info("learn: computed")
    return result


def _labels(recordings: Sequence[_Described]) -> set[str]:
    return {bout.label for each in recordings for bout in each.bouts if not is_none(bout.label)}


def _out_of_memory(task: object) -> tuple[str, list[Timeline]]:
    raise ActionrecError("a worker died while learning; it may need more memory. Try -j 1")


def _learn(train: Sequence[_Described], settings: Settings) -> TimelineModel:
    channels = all_channels(ready_features(settings))
    if not (examples := [example for each in train for _, example in each.lanes]):
        raise ActionrecError("nobody is in view in the training recordings")
    return learn_timelines(examples, channels, settings.timeline)


def _test_fold(
    settings: Settings, task: tuple[list[_Described], list[_Described]]
) -> tuple[str, list[Timeline]]:
    """Learn from a fold's training side, and give what was chosen and the test timelines."""
    train, test = task
    model, timelines = _learn(train, settings), []
    scorer = TimelineScorer([], model, settings, DetectOptions(), live=False)
    for each in test:
        detector = Detector(scorer, remember=True)
        for lane, example in each.lanes:
            reduced = (row for piece in example.read() for row in model.reduce(piece))
            cells = zip(lane.times.tolist(), reduced, lane.boxes, strict=True)
            for (start, end), values, box in cells:
                boxes = [(0, box)] if lane.who else []
                detector.add(Observation(start, end, values, {}, lane.who, boxes))
            detector.close()
        found = detector.timeline(each.video)
        timelines.append(replace(found, seconds=each.seconds, truth=each.bouts, boxes=None))
    return model.choice, timelines

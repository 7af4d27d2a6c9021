"""show: any artifact as a picture, or over its video."""

import json
import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from itertools import chain, islice
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from actionrec.arrays import Array
from actionrec.datasets.media import name_key
from actionrec.errors import ActionrecError, ClipError, UsageError
from actionrec.evaluation.clips import Metrics, evaluate
from actionrec.evaluation.timelines import holds_timelines, load_timelines
from actionrec.features import feature_stored_as
from actionrec.pipeline.attribution import track_evidence
from actionrec.pipeline.recognizer import Recognizer
from actionrec.pipeline.recognizer_files import load
from actionrec.reports import class_plots, overlays, plots
from actionrec.reports.tables import training_summary
from actionrec.settings.schema import Video
from actionrec.stages.cells import read_cells, read_lanes
from actionrec.store import kinds
from actionrec.store.artifact import Reader, fingerprint, reading
from actionrec.store.atomic import new_file
from actionrec.store.index import Source, index_above
from actionrec.store.predictions import read_predictions
from actionrec.store.timelines import Timeline
from actionrec.templates.mixtures import models_by_grid
from actionrec.threads import single_threaded
from actionrec.timelines.reduction import ACTIVITY
from actionrec.video.decode import duration
from actionrec.video.frames import WHOLE, Frame, Span, read_frames
from actionrec.video.write import write_video

log = logging.getLogger(__name__)

_MOVING, _STILL = ("mp4", "gif"), ("png", "jpg", "jpeg", "pdf", "svg")
_FLOWS = (kinds.DENSE, kinds.SPARSE, kinds.KINEMATIC)
_OVER_VIDEO = (*_MOVING, "png", "jpg", "jpeg", "pdf")
_FORMS = dict.fromkeys(_FLOWS, _OVER_VIDEO) | {kinds.TIMELINE: _MOVING + _STILL}
_LONGEST_CLIP = 60  # seconds whose tracks are weighed, since they are all kept in memory
_MOST_MOMENTS = 400  # in a picture of a recording's cells


def show(
    path: Path,
    out: Path,
    *,
    video: Path | None,
    timeline: Path | None,
    label: str = "",
    force: bool,
) -> None:
    """Draw an artifact or a timeline in the form that the suffix of `out` names.

    Parameters
    ----------
    video
        The video to draw on. With a recognizer, it is the clip whose tracks are weighed.
    timeline
        Labels to add to a drawing of flow.
    label
        The class that a recognizer weighs tracks for, if not the one that it predicts.
    force
        Whether `out` may be replaced.
    """
    form = out.suffix.lower().removeprefix(".")
    with ExitStack() as stack:
        file = None if holds_timelines(path) else stack.enter_context(reading(path))
        kind = file.notes["kind"] if file else kinds.TIMELINE
        clip = video if kind == kinds.RECOGNIZER else None
        if label and not clip:
            raise UsageError("--label goes with a recognizer and --video")
        forms = _OVER_VIDEO if clip else _FORMS.get(kind, _STILL)
        if form not in forms:
            raise UsageError(f"{path} holds {kind}, which can be drawn as {', '.join(forms)}")
        target = stack.enter_context(new_file(out, force=force))
        try:
            if file is None:
                _draw_timelines(path, target, form, video)
            elif kind in _FLOWS:
                _draw_flow(file, target, form, video, timeline)
            elif clip:
                _draw_evidence(path, target, form, clip, label)
            else:
                target.write_bytes(plots.render(_figure(file), form))
        except ClipError as error:
            raise ActionrecError(f"{video or f'the video of {path}'}: {error}") from error


def _write(target: Path, form: str, drawn: Iterator[tuple[float, Array]], busy: Array) -> None:
    """Write all the frames, or for a still picture the one that `busy` names most often."""
    if form in _MOVING:
        write_video(target, drawn, gif=form == "gif")
    else:
        busiest = int(np.bincount(busy, minlength=1).argmax())
        _, image = next(islice(drawn, busiest, None))
        Image.fromarray(image).save(target, Image.registered_extensions()[f".{form}"])


def _height(form: str) -> int:
    """Give the pixels that a small video is enlarged to. A GIF gets fewer, to keep it small."""
    return 300 if form == "gif" else 480


def _dimmed(frames: Iterable[Frame]) -> Iterator[tuple[float, Array]]:
    return ((frame.time, frame.image - frame.image // 3) for frame in frames)


def _draw_flow(
    file: Reader, target: Path, form: str, video: Path | None, timeline: Path | None
) -> None:
    kinematic = file.notes["kind"] == kinds.KINEMATIC
    with reading(_flow_of(file.path)) if kinematic else nullcontext(file) as flow:
        painters = [_flow_painter(flow, file)]
        keys = [overlays.curvature_key() if kinematic else overlays.direction_key()]
        first, backdrop = _backdrop(flow, video)
        if timeline:
            labels = _one_timeline(timeline, video)
            painters.append(overlays.label_painter(labels, first))
            keys.append(overlays.label_key(labels))
        _write(
            target, form, overlays.painted(backdrop, painters, keys, _height(form)), flow["frame"]
        )


def _draw_evidence(path: Path, target: Path, form: str, clip: Path, label: str) -> None:
    """Draw a clip's tracks, coloured by how much they speak for a label."""
    recognizer, span = load(path), Span(end=_LONGEST_CLIP)
    settings = recognizer.settings.video
    with single_threaded():
        evidence = track_evidence(recognizer, read_frames(clip, settings, span), label)
    if duration(clip, settings.picture_rate) > _LONGEST_CLIP:
        log.warning("only the first %d seconds of %s are drawn", _LONGEST_CLIP, clip)
    lines = overlays.track_lines(evidence.tracks.columns())
    lines["colour"] = overlays.support_colours(evidence.support)
    key = overlays.support_key(evidence.label, evidence.probability)
    backdrop = _dimmed(read_frames(clip, settings, span, colour=True))
    drawn = overlays.painted(backdrop, [overlays.line_painter(iter([lines]))], [key], _height(form))
    _write(target, form, drawn, evidence.tracks.frame)


def _draw_timelines(path: Path, target: Path, form: str, video: Path | None) -> None:
    if form in _STILL:
        target.write_bytes(plots.render(plots.timelines(load_timelines([path])), form))
        return
    timeline = _one_timeline(path, video)
    source = video or Path(timeline.video)
    if not (timeline.video or video) or not source.exists():
        raise ActionrecError(f"the video of {path} was not found; give it with --video")
    frames = read_frames(source, Video(max_size=720, rate=27.5), colour=True)
    first = next(frames)
    timed = ((frame.time, frame.image) for frame in chain([first], frames))
    painter, key = overlays.label_painter(timeline, first), overlays.label_key(timeline)
    write_video(target, overlays.painted(timed, [painter], [key], _height(form)), gif=form == "gif")


def _one_timeline(path: Path, video: Path | None) -> Timeline:
    timelines = load_timelines([path])
    if len(timelines) > 1 and video:
        timelines = [each for each in timelines if name_key(each.video) == name_key(video.name)]
    if len(timelines) != 1:
        raise UsageError(f"{path} is about several videos; give one of them with --video")
    return timelines[0]


def _figure(file: Reader) -> Figure:
    kind = file.notes["kind"]
    if kind == kinds.MODELS:
        return plots.models(models_by_grid(file.group()))
    if kind in (kinds.METRICS, kinds.PREDICTIONS):
        metrics = (
            _stored_metrics(file)
            if kind == kinds.METRICS
            else evaluate(read_predictions(file.path))
        )
        return class_plots.class_figures(metrics, f"Accuracy {metrics['accuracy']:.1%}")
    if kind == kinds.RECOGNIZER:
        return _recognizer_figure(load(file.path))
    if kind == kinds.CELLS:
        return _cells_figure(file)
    if kind == kinds.CODEBOOK:
        arrays = {"means": file["means"].T, "log variances": np.log(file["variances"].T)}
        title = "A codebook: each column is a Gaussian, and each row a dimension"
        return plots.vectors(arrays, title, across="Gaussian")
    if feature_stored_as(kind):
        return plots.vectors(file.group(), f"One clip's {kind}, by channel")
    raise UsageError(f"{file.path} has nothing to draw; show one of the clips' files beside it")


def _stored_metrics(file: Reader) -> Metrics:
    if "json" in file.notes:  # of timelines
        return json.loads(file.notes["json"])
    columns = file.group("per_class")
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    tables = {
        "classes": file["classes"].tolist(),
        "confusion": file["confusion"],
        "per_class": rows,
    }
    return file.notes | tables


def _recognizer_figure(recognizer: Recognizer) -> Figure:
    training = recognizer.training
    title = f"A recognizer of {len(recognizer.classes)} classes"
    if training.metrics:
        title += f": {training_summary(training)}"
        return class_plots.class_figures(json.loads(training.metrics), title)
    if training.accuracy is not None:  # format version 1 kept no more than this
        title += f", with a held-out accuracy of {training.accuracy:.1%}"
    return class_plots.class_list(
        recognizer.classes,
        f"{title}.\nIt holds no held-out figures by class.",
    )


def _cells_figure(file: Reader) -> Figure:
    """Average a long recording's cells into moments, of which a picture can show every one.

    If it has actors or regions, the stay in view with the most motion is drawn.
    """
    source = Source(file.path, kinds.CELLS, file.notes["fingerprint"])
    if not (lanes := read_lanes(source)):
        raise ActionrecError(f"{file.path} has no cells to draw, since nobody was in view")
    lane = max(lanes, key=lambda each: each.activity.sum())
    count = len(lane.rows)
    cells_each = math.ceil(count / _MOST_MOMENTS)
    firsts = np.arange(0, count, cells_each)
    ends = np.r_[firsts[1:], count]
    vectors = (
        vector
        for piece in read_cells(source, lane.rows)
        for vector in np.hstack([cells for name, cells in piece.items() if name != ACTIVITY.name])
    )
    means = [np.mean(list(islice(vectors, cells_each)), axis=0, dtype=np.float32) for _ in firsts]
    activity = np.add.reduceat(lane.activity, firsts) / (ends - firsts)
    limits = np.column_stack([lane.times[firsts, 0], lane.times[ends - 1, 1]])
    figure = plots.cells(limits, activity, np.array(means))
    if lane.who:
        figure.suptitle(f"{plots.plain(lane.who)}, the most active of those watched")
    return figure


def _flow_of(kinematic: Path) -> Path:
    if not (found := index_above(kinematic)):
        raise ActionrecError(f"{kinematic} is in no stage folder, so its tracks cannot be found")
    index, n = found
    flow = index.folder / index.plan["flow"][0] / f"{index.clips[n].id}.h5"
    with reading(flow, kinds.DENSE) as tracks, reading(kinematic) as file:
        made_from = (
            kinds.KINEMATIC,
            file.notes["settings"]["kinematic"],
            tracks.notes["fingerprint"],
        )
        if fingerprint(*made_from) != file.notes["fingerprint"]:
            raise ActionrecError(f"{kinematic} is out of date. Run build-kinematic again")
    return flow


def _flow_painter(flow: Reader, shown: Reader) -> overlays.Painter:
    if flow.notes["kind"] == kinds.SPARSE:
        pieces = flow.pieces(("frame", "x", "y", "angle", "magnitude"))
        return overlays.line_painter(map(overlays.vector_lines, pieces))
    pieces = flow.pieces(("frame", "span", "origin", "path"))
    if shown is not flow:
        pieces = (a | b for a, b in zip(pieces, shown.pieces(["kinematic"]), strict=True))
    return overlays.line_painter(map(overlays.track_lines, pieces))


def _backdrop(
    flow: Reader, video: Path | None
) -> tuple[Frame | None, Iterator[tuple[float, Array]]]:
    """Give the first frame that the flow was taken from, and all of them dimmed.

    If the video is not to be had, there is no first frame, and the images are plain.
    """
    clip = None
    if found := index_above(flow.path):
        index, n = found
        clip = index.clips[n]
    source = video or (Path(clip.source) if clip else None)
    if source is None or not (video or source.exists()):
        log.warning("the video of %s was not found; give it with --video", flow.path)
        blank = np.full((*flow.notes["size"][::-1], 3), 30, np.uint8)
        return None, ((time, blank) for time in flow["times"])
    settings = msgspec.convert(flow.notes["settings"]["video"], Video)
    frames = read_frames(source, settings, clip.span if clip else WHOLE, colour=True)
    first = next(frames)
    return first, _dimmed(chain([first], frames))

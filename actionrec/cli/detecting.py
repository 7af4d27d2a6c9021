"""The command that gives timelines."""

import logging
import os
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from actionrec.cli import options
from actionrec.cli.options import PATH, example
from actionrec.cli.output import finish
from actionrec.cli.reporting import report_options
from actionrec.errors import ActionrecError, ClipError, UsageError

if TYPE_CHECKING:
    from actionrec.datasets.clips import Clip
    from actionrec.pipeline.watching import Watching
    from actionrec.reports.folder import ReportRequest
    from actionrec.stages.detect import Detection
    from actionrec.stages.workers import ExecutionOptions
    from actionrec.store.timelines import Timeline

log = logging.getLogger(__name__)

_SECONDS = click.FloatRange(0, 600)


@click.command(
    epilog=example(
        "detect recognizer.h5 long.mp4 -o timeline.vtt",
        "detect recognizer.h5 recordings/ -o timelines.csv",
        "detect recognizer.h5 - --json < stream.ts",
    )
)
@click.argument("recognizer", type=PATH)
@click.argument("videos", nargs=-1, required=True, type=click.Path(allow_dash=True))
@options.output("Also write .csv, .vtt, .jsonl, .eaf, .json, .h5 or a folder.", required=False)
@click.option("--features", is_flag=True, help="Store each cell's features too, in .h5.")
@click.option("--window", type=_SECONDS, metavar="S", help="Seconds that judge a cell.")
@click.option("--threshold", type=click.FloatRange(0, 1), metavar="P", help='Less is "none".')
@click.option("--min-length", type=_SECONDS, metavar="S", help="The shortest segment.")
@click.option("--lookahead", type=_SECONDS, metavar="S", help="More is steadier, but later.")
@report_options
@options.keep
@options.watching
@options.as_json
@options.execution(shard=True)
def detect(
    recognizer: Path,
    videos: list[str],
    out: Path | None,
    features: bool,
    watching: Watching,
    report: ReportRequest | None,
    as_json: bool,
    execution: ExecutionOptions,
    **tuning: Any,
) -> None:
    """Give a timeline of the actions in long or live video.

    VIDEOS are files, folders or lists, or one live source: "-" for standard input, a camera's
    number or a stream's URL. Ctrl-C keeps what was found, and with -o many videos resume. The
    recognizer's own values serve for the options that are not given.
    """
    from actionrec.datasets.clips import Dataset, with_ids
    from actionrec.pipeline.recognizer_files import StoredRecognizer
    from actionrec.pipeline.scorers import DetectOptions
    from actionrec.reports.tables import segment_line
    from actionrec.stages.detect import Detection, detect_into_file, detect_into_folder
    from actionrec.stages.predict import named_clips
    from actionrec.video.decode import is_live

    detection = Detection(
        StoredRecognizer.at(recognizer, watching), DetectOptions(**tuning), features
    )
    detection.recognizer.load().scorer(detection.options)  # refuses options that do not suit it
    to_folder = out is not None and (out.is_dir() or not out.suffix)
    is_alone = len(videos) == 1 and not (to_folder or execution.shard)
    if report and execution.shard:
        raise UsageError("--report is about all the videos: give it without --shard, once they end")
    if any(map(is_live, videos)):
        if not is_alone:
            raise UsageError("a live source must be the only one, and -o must name a file")
        return _follow(detection, videos[0], None, out, report, as_json, execution)
    clips = [clip for _, clip in named_clips(list(map(Path, videos)))]
    if is_alone and len(clips) == 1:
        return _follow(detection, videos[0], clips[0], out, report, as_json, execution)
    if features and not to_folder:
        raise UsageError("--features with many videos needs -o FOLDER")

    click.get_current_context().meta[options.RESUMABLE] = out is not None
    distinct = {(clip.source, clip.span): clip for clip in clips}
    dataset = Dataset(with_ids(list(distinct.values())))
    # A cluster's workers cannot see this machine's temporary folder.
    parent = os.getcwd() if execution.scheduler else None
    with tempfile.TemporaryDirectory(prefix="actionrec-", dir=parent) as scratch:
        into = detect_into_file if out and not to_folder else detect_into_folder
        timelines, failures = into(detection, dataset, out or Path(scratch), execution)
    for timeline in timelines:
        for segment in timeline.segments:
            click.echo(segment_line(timeline.video, segment, as_json=as_json, named=True))
    _write_report(report, timelines, detection)
    return finish(failures)


def _write_report(
    report: ReportRequest | None, timelines: list[Timeline], detection: Detection
) -> None:
    if report and timelines:
        from actionrec.reports.timeline_page import write_timeline_report

        picture_rate = detection.recognizer.load().settings.video.picture_rate
        write_timeline_report(report, timelines, picture_rate=picture_rate)


def _follow(
    detection: Detection,
    name: str,
    clip: Clip | None,
    out: Path | None,
    report: ReportRequest | None,
    as_json: bool,
    execution: ExecutionOptions,
) -> None:
    """Print and write one video's segments as they come. `clip` is None for a live source."""
    from actionrec.pipeline.detection import Detector
    from actionrec.reports.tables import segment_line
    from actionrec.stages.detect import storing_features
    from actionrec.stages.timeline_output import GrowingOutput, check_output
    from actionrec.threads import single_threaded
    from actionrec.timelines.segmenter import Segment
    from actionrec.video.live import public_name

    model = detection.recognizer.load()
    video = clip.source if clip else public_name(name)
    to_hdf5 = out is not None and out.suffix.lower() == ".h5"
    if detection.keep_features and not to_hdf5:
        raise UsageError("--features needs -o to name a .h5 file or a folder")
    if out:
        check_output(out, [video], force=execution.force)
    click.get_current_context().meta[options.RESUMABLE] = False
    scorer = model.scorer(detection.options, live=clip is None)
    detector = Detector(scorer, live=clip is None, remember=to_hdf5 or bool(report))
    stopped: BaseException | None = None

    with GrowingOutput(out, video, model.settings) if out else nullcontext() as output:

        def emit(segment: Segment) -> None:
            if output:
                output.add(segment)
            try:
                click.echo(segment_line(video, segment, as_json=as_json))
            except OSError as error:  # the reader or the terminal is gone
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                if not (clip and output):  # or else the file is still worth finishing
                    raise KeyboardInterrupt from error

        try:
            with single_threaded():
                if clip:
                    observations = detection.observations(clip, execution)
                else:
                    observations = detection.live_observations(name)
                if output and output.hdf5:
                    observations = storing_features(observations, output.hdf5)
                for segment in detector.segments(observations):
                    emit(segment)
        except (KeyboardInterrupt, ClipError) as error:
            stopped = error
            for segment in detector.close():
                with suppress(KeyboardInterrupt):
                    emit(segment)
        if isinstance(stopped, ClipError) and not detector.cells:
            raise ActionrecError(f"{name if clip else video}: {stopped}")
        if clip and not stopped:
            timeline = detection.timeline(detector, clip)
        else:
            timeline = detector.timeline(video)
        if output and (detector.cells or not stopped):
            output.finish(timeline)
        elif stopped and not (report and detector.cells):
            raise stopped
    if seconds := round(detector.unknown_seconds()):
        log.info(
            "%d s of motion were too unlike the training clips to be named. --keep 1 names them",
            seconds,
        )
    _write_report(report, [timeline], detection)
    if isinstance(stopped, ClipError):
        finish({name if clip else video: str(stopped)})

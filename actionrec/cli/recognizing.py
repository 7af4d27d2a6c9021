"""The commands that make and use a recognizer."""

from __future__ import annotations

import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import PATH, example
from actionrec.cli.output import finish, print_json
from actionrec.errors import ActionrecError, ClipError

if TYPE_CHECKING:
    from actionrec.recognizer.detection import Segment
    from actionrec.settings.resolve import Changes
    from actionrec.stages.workers import Work

_recognizer = click.argument("recognizer", type=PATH)
_SECONDS = click.FloatRange(0, 600)


@click.command(epilog=example("train videos/ -o recognizer.h5 --work work/"))
@options.videos
@options.output("The recognizer file.")
@options.method
@click.option(
    "--work", "folder", type=PATH, help="Keep the stages' files here, to reuse next time."
)
@options.as_json
@options.settings()
@options.work()
def train(
    videos: list[Path], out: Path, folder: Path | None, as_json: bool, changes: Changes, work: Work
) -> None:
    """Learn from labelled videos, and write one self-contained file.

    It prints the cross-validated accuracy, and then learns from all the clips. Clips labelled
    "none" teach `detect` the background.
    """
    from actionrec.recognizer.model import check_target
    from actionrec.recognizer.training import train

    settings = changes.apply()
    check_target(out)
    with tempfile.TemporaryDirectory(prefix="actionrec-") as scratch:
        recognizer, failures = train(
            videos, (folder or Path(scratch)) / settings.method, settings, work
        )
    recognizer.save(out)
    facts = recognizer.training
    if as_json:
        print_json(
            {
                "accuracy": facts.accuracy,
                "clips": facts.clips,
                "failed": len(failures),
                "classes": recognizer.classes,
            }
        )
    else:
        click.echo(
            f"{out}: {len(recognizer.classes)} classes, {facts.clips} clips, "
            f"cross-validated accuracy {facts.accuracy:.1%}"
        )
    finish(failures)


@click.command(epilog=example("predict recognizer.h5 new.mp4 more/ --json"))
@_recognizer
@click.argument("videos", nargs=-1, required=True, type=PATH)
@options.as_json
@options.work(cluster=False, force=False)
def predict(recognizer: Path, videos: list[Path], as_json: bool, work: Work) -> None:
    """Give each video a label and calibrated scores.

    VIDEOS are files, folders of them, picture folders or CSV lists.
    """
    from actionrec.recognizer.batch import predict_all
    from actionrec.reports.tables import Table
    from actionrec.store.predictions import NO_MOTION

    results = predict_all(recognizer, videos, work)
    failures = {name: result for name, result in results if isinstance(result, str)}
    rows = [
        {"video": name, "label": None, "score": None, "scores": {}, "error": result}
        if isinstance(result, str)
        else {"video": name, **asdict(result), **({} if result.label else {"note": NO_MOTION})}
        for name, result in results
    ]
    if as_json:
        print_json(rows)
    else:
        cells = [
            (r["video"], r["label"], f"{r['score']:.1%}")
            if r["label"]
            else (r["video"], "-", r.get("note", "failed"))
            for r in rows
        ]
        click.echo(Table("", ("video", "label", "score"), list(cells)))
    finish(failures)


@click.command(
    epilog=example(
        "detect recognizer.h5 long.mp4 -o timeline.vtt", "detect recognizer.h5 - --json < stream.ts"
    )
)
@_recognizer
@click.argument("video", type=click.Path(allow_dash=True))
@options.output(
    "Also write .csv, .vtt, .jsonl, or .h5 with each window's features.", required=False
)
@click.option(
    "--window", type=_SECONDS, metavar="S", help="Seconds.  [default: the training clips' median]"
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help='Less probable is "none".  [default: 0.3]',
)
@click.option("--min-length", type=_SECONDS, metavar="S", help="Shortest segment.  [default: 0.4]")
@click.option(
    "--lookahead", type=_SECONDS, metavar="S", help="More is steadier, but later.  [default: 0.4]"
)
@options.as_json
@options.replace
@options.quiet
@options.one_core
def detect(
    recognizer: Path,
    video: str,
    out: Path | None,
    as_json: bool,
    force: bool,
    **tuning: float | None,
) -> None:
    """Give a timeline of the actions in long or live video.

    VIDEO is a file, "-" for standard input, a camera's number or a stream's URL. Segments are
    printed as they end, and Ctrl-C keeps what was found.
    """
    from actionrec.recognizer.detection import DetectOptions, Detector
    from actionrec.recognizer.model import load
    from actionrec.recognizer.timelines import json_line, table_line, timeline_file
    from actionrec.stages.workers import single_threaded
    from actionrec.video.decode import decode_live, is_live

    model, live, stopped = load(recognizer), is_live(video), None
    pictures = decode_live(video) if live else model.pictures(video)
    chosen = DetectOptions(**{name: value for name, value in tuning.items() if value is not None})
    with (
        timeline_file(out, model, "" if live else os.path.abspath(video), force=force) as sink,
        single_threaded(),
    ):

        def give(segment: Segment) -> None:
            sink.segment(segment)
            click.echo(json_line(segment) if as_json else table_line(segment))

        detector = Detector(model, pictures, chosen, sink.window)
        try:
            for segment in detector:
                give(segment)
        except (KeyboardInterrupt, ClipError) as error:
            stopped = error
            if not (rest := detector.rest()) and isinstance(error, ClipError):
                raise ActionrecError(f"{video}: {error}") from None
            for segment in rest:
                give(segment)
    if isinstance(stopped, ClipError):
        finish({video: str(stopped)})


COMMANDS = [train, predict, detect]

"""The commands that make and use a recognizer."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from actionrec.cli import options
from actionrec.cli.detecting import detect
from actionrec.cli.options import PATH, example
from actionrec.cli.output import finish, print_json
from actionrec.cli.searching import search
from actionrec.text import printable

if TYPE_CHECKING:
    from actionrec.pipeline.recognizer import Prediction, Recognizer
    from actionrec.pipeline.watching import Watching
    from actionrec.settings.resolve import SettingOverrides
    from actionrec.stages.workers import ExecutionOptions

_recognizer = click.argument("recognizer", type=PATH)


@click.command(
    epilog=example(
        "train videos/ -o recognizer.h5 --work work/",
        "train annotations.csv -o recognizer.h5 --timeline",
        "train --words falling --words walking -o recognizer.h5",
    )
)
@click.argument("videos", nargs=-1, type=options.EXISTING)
@options.output("The recognizer file.")
@options.method
@options.appearance
@options.timeline
@options.actors
@click.option("--words", metavar="[LABEL=]PHRASE", multiple=True, help="A class, with no videos.")
@click.option(
    "--work", "folder", type=PATH, help="Keep the stages' files here, to reuse next time."
)
@options.keep_tracks
@options.as_json
@options.settings()
@options.execution()
def train(
    videos: list[Path],
    out: Path,
    folder: Path | None,
    keep_tracks: bool,
    video_folder: Path | None,
    words: list[str],
    as_json: bool,
    overrides: SettingOverrides,
    execution: ExecutionOptions,
) -> None:
    """Learn from labelled videos, and write one self-contained file.

    It prints the accuracy on held-out clips, and then learns from all the clips. Clips labelled
    "none" teach `detect` the background. With --timeline, VIDEOS are annotations of recordings.
    """
    from actionrec.pipeline.recognizer_files import check_target
    from actionrec.pipeline.words import recognizer_from_words
    from actionrec.stages.train import settings_for, train

    if bool(videos) == bool(words):
        raise click.UsageError("give either VIDEOS or --words")
    settings = settings_for(videos, overrides, video_folder, keep_tracks=keep_tracks)
    if keep_tracks and not folder:
        raise click.UsageError("--keep-tracks needs --work, to keep them in")
    check_target(out)
    click.get_current_context().meta[options.RESUMABLE] = bool(folder)
    failures: dict[str, str] = {}
    if words:
        recognizer = recognizer_from_words(words, settings)
    else:
        recognizer, failures = train(
            videos, folder, settings, execution, videos=video_folder, keep_tracks=keep_tracks
        )
    recognizer.save(out)
    _print_training(recognizer, out, failed=len(failures), from_words=bool(words), as_json=as_json)
    finish(failures)


def _print_training(
    recognizer: Recognizer, out: Path, *, failed: int, from_words: bool, as_json: bool
) -> None:
    """Print what was learnt, and how accurate it was on held-out samples."""
    from actionrec.reports.tables import counted, timeline_text, training_summary

    facts, is_timeline = recognizer.training, recognizer.settings.task == "timeline"
    held_out = json.loads(facts.metrics) if is_timeline and facts.metrics else {}
    if as_json:
        names = ("accuracy", "interval", "folds", "grouping", "clips")
        summary = {name: getattr(facts, name) for name in names}
        print_json(held_out | summary | {"failed": failed, "classes": recognizer.classes})
        return
    if held_out:
        click.echo(timeline_text(held_out))
    samples = counted(facts.clips, "recording" if is_timeline else "clip")
    source = "from words" if from_words else f"{samples}, {training_summary(facts)}"
    click.echo(f"{printable(str(out))}: {len(recognizer.classes)} classes, {source}")


@click.command(epilog=example("predict recognizer.h5 new.mp4 more/ --json"))
@_recognizer
@click.argument("videos", nargs=-1, required=True, type=PATH)
@options.keep
@options.watching
@options.as_json
@options.execution(cluster=False, force=False)
def predict(
    recognizer: Path,
    videos: list[Path],
    keep: float,
    watching: Watching,
    as_json: bool,
    execution: ExecutionOptions,
) -> None:
    """Give each video a label and calibrated scores.

    VIDEOS are files, folders of them, picture folders or CSV lists. A clip that is unlike the
    training classes gets no label.
    """
    from actionrec.pipeline.recognizer_files import StoredRecognizer
    from actionrec.reports.tables import Table
    from actionrec.stages.predict import predict_all

    results = predict_all(StoredRecognizer.at(recognizer, watching), videos, execution, keep=keep)
    failures = {name: result for name, result in results if isinstance(result, str)}
    rows = [row for name, result in results for row in _rows(name, result)]
    if as_json:
        print_json(rows)
    else:
        head = ["video", "who", "label", "score"]
        if not any("who" in row for row in rows):
            head.remove("who")
        cells: list[Sequence[object]] = [[each[n] for n in head] for each in map(_cells, rows)]
        click.echo(Table("", head, cells))
    finish(failures)


def _rows(video: str, result: Sequence[Prediction] | str) -> Iterator[dict[str, Any]]:
    """Yield a clip's rows of JSON: one for each actor, or one that says why there is none."""
    nothing: dict[str, Any] = dict.fromkeys(("label", "score", "best", "known")) | {"scores": {}}
    if isinstance(result, str):
        yield {"video": video, **nothing, "error": result}
        return
    for prediction in result:
        fields = {
            key: value for key, value in asdict(prediction).items() if value or key in nothing
        }
        yield {"video": video, **fields}


def _cells(row: dict[str, Any]) -> dict[str, str]:
    """Write a row of JSON as a table's cells. Without a label, the score's cell says why."""
    cells = {"video": row["video"], "who": row.get("who", "")}
    if row["label"]:
        return cells | {"label": row["label"], "score": f"{row['score']:.1%}"}
    nearest = f"; nearest is {row['best']}" if row["best"] else ""
    return cells | {"label": "-", "score": row.get("note", "failed") + nearest}


COMMANDS = [train, predict, detect, search]

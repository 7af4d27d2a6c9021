"""The commands that end in an accuracy."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import EXISTING, PATH, example
from actionrec.cli.output import finish, print_json
from actionrec.cli.reporting import report_options

if TYPE_CHECKING:
    from actionrec.evaluation.clips import Metrics
    from actionrec.evaluation.timelines import TimelineResult
    from actionrec.reports.folder import ReportRequest
    from actionrec.settings.resolve import SettingOverrides
    from actionrec.settings.schema import Gaps
    from actionrec.stages.workers import ExecutionOptions
    from actionrec.store.predictions import Predictions

_PREDICTIONS, _TIMELINES = "predictions.h5", "timelines.h5"  # as `run` names its results


def _present_clips(
    paths: Sequence[Path],
    results: Sequence[Predictions],
    out: Path | None,
    report: ReportRequest | None,
    *,
    as_json: bool,
    subsets: bool = False,
) -> None:
    """Print the first result, and how the others compare with it."""
    from actionrec.evaluation.clips import evaluate, write_metrics
    from actionrec.reports.tables import as_text

    first = results[0]
    metrics = evaluate(first, results[1] if len(results) == 2 else None, subsets=subsets)
    if out:
        write_metrics(out, metrics, first)
    if len(results) > 1:
        from actionrec.evaluation.comparison import compare_predictions

        metrics["results"] = compare_predictions(paths, results)
    # With three or more, the first one's own tables would only bury the comparison.
    _print(metrics, as_text(metrics) if len(results) < 3 or subsets else "", as_json=as_json)
    if report:
        from actionrec.reports.clip_page import write_clip_report

        write_clip_report(report, metrics, first, paths[0])
    finish(first.failures)


def _present_timelines(
    paths: Sequence[Path],
    results: Sequence[TimelineResult],
    out: Path | None,
    report: ReportRequest | None,
    *,
    as_json: bool,
) -> None:
    """Print one result, or else the table of them all."""
    from actionrec.evaluation.timelines import write_timeline_metrics
    from actionrec.reports.tables import timeline_text

    first = results[0]
    metrics = first.metrics()
    if out:
        write_timeline_metrics(out, metrics)
    if len(results) > 1:
        from actionrec.evaluation.comparison import compare_timelines

        metrics["results"] = compare_timelines(paths, results)
    _print(metrics, timeline_text(metrics) if len(results) == 1 else "", as_json=as_json)
    if report:
        from actionrec.reports.timeline_page import write_timeline_report

        write_timeline_report(report, first.timelines, metrics, picture_rate=first.picture_rate)
    finish(first.failures)


def _print(metrics: Metrics, text: str, *, as_json: bool) -> None:
    from actionrec.reports.tables import comparison_table

    if as_json:
        print_json(metrics)
    else:
        table = str(comparison_table(metrics["results"])) if "results" in metrics else ""
        click.echo("\n\n".join(filter(None, [table, text])))


def _result_file(path: Path) -> Path:
    """Give the file that a path means. A folder in which `run` stored one result means that."""
    stored = [path / name for name in (_PREDICTIONS, _TIMELINES) if (path / name).is_file()]
    if not stored:  # a work folder has one for each method
        stored = [file for name in (_PREDICTIONS, _TIMELINES) for file in path.glob(f"*/{name}")]
    if len(stored) > 1:
        choices = " or ".join(map(str, sorted(stored)))
        raise click.UsageError(f"{path} holds several results; give {choices}")
    return stored[0] if stored else path


def _folder_name(
    context: click.Context, parameter: click.Parameter, name: str | None
) -> str | None:
    if name is not None and (not name.strip(". ") or "/" in name or "\\" in name):
        raise click.BadParameter("give a name that a folder can have, with no slash")
    return name


@click.command(
    epilog=example(
        "evaluate predictions.h5 --report report/",
        "evaluate with.h5 without.h5",
        "evaluate work/fisher/results/*",
        "evaluate timelines.csv --truth annotations.csv",
    )
)
@click.argument("results", nargs=-1, required=True, type=PATH)
@click.option("--truth", type=EXISTING, multiple=True, help="Annotations to score timelines by.")
@options.gaps
@options.video_folder
@options.output("Store the metrics as HDF5.", required=False)
@report_options
@click.option("--subsets", is_flag=True, help="Decide again within every subset of the classes.")
@options.as_json
@options.execution(cluster=False, force=False)
def evaluate(
    results: list[Path],
    truth: list[Path],
    gaps: Gaps | None,
    video_folder: Path | None,
    out: Path | None,
    report: ReportRequest | None,
    subsets: bool,
    as_json: bool,
    execution: ExecutionOptions,
) -> None:
    """Score predictions or timelines, or compare several results in one table.

    RESULTS are files, or the folders in which `run` stored them. Each is compared with the first
    by a paired test. The report and -o are about the first.
    """
    from actionrec.evaluation.timelines import holds_timelines, results_of
    from actionrec.store.predictions import read_predictions

    paths = results if truth else [_result_file(path) for path in results]
    if truth or holds_timelines(paths[0]):
        scored = results_of(paths, truth, gaps, video_folder)
        _present_timelines(paths, scored, out, report, as_json=as_json)
    else:
        predictions = [read_predictions(path) for path in paths]
        _present_clips(paths, predictions, out, report, as_json=as_json, subsets=subsets)


@click.command(
    epilog=example(
        "run videos/ -o work/",
        "run videos/ -o work/ --protocol leave-one-subject-out --subject '^(.+?)_'",
        "run annotations.csv -o work/ --timeline",
    )
)
@options.videos
@options.output("The work folder.")
@options.method
@options.appearance
@options.timeline
@options.actors
@options.keep_tracks
@click.option(
    "--name", metavar="NAME", callback=_folder_name, help="Keep the result in results/NAME/."
)
@report_options
@options.as_json
@options.settings()
@options.execution()
def run(
    videos: list[Path],
    out: Path,
    keep_tracks: bool,
    video_folder: Path | None,
    name: str | None,
    report: ReportRequest | None,
    as_json: bool,
    overrides: SettingOverrides,
    execution: ExecutionOptions,
) -> None:
    """Run a whole experiment: labelled videos in, accuracy out.

    VIDEOS is a folder of <label>/<clip>, a CSV list, or video files. With --timeline, it is
    annotations of recordings. Only what has changed since the last run is computed.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.run import run
    from actionrec.stages.timeline_run import run_timeline
    from actionrec.stages.train import recordings_of, settings_for

    settings = settings_for(videos, overrides, video_folder, keep_tracks=keep_tracks)
    folder = out / settings.method
    results = folder / "results" / name if name else folder
    if settings.task == "timeline":
        recordings = recordings_of(videos, settings, video_folder)
        result = run_timeline(recordings, folder, settings, execution, results=results)
        _present_timelines([results / _TIMELINES], [result], None, report, as_json=as_json)
    else:
        dataset = load_dataset(videos, settings.data)
        predictions = run(
            dataset, folder, settings, execution, keep_tracks=keep_tracks, results=results
        )
        paths, metrics_file = [results / _PREDICTIONS], results / "metrics.h5"
        _present_clips(paths, [predictions], metrics_file, report, as_json=as_json)


@click.command(epilog=example("demo", "demo -o demo/"))
@options.output("Keep the clips and the work in this folder.", required=False)
@options.execution(cluster=False)
def demo(out: Path | None, execution: ExecutionOptions) -> None:
    """Draw some videos, and run both methods and a timeline on them."""
    from actionrec.demo.experiment import run_demo
    from actionrec.reports.tables import summary, timeline_summary

    for option, metrics in run_demo(out, execution):
        lines = timeline_summary(metrics) if "edit" in metrics else summary(metrics)
        click.echo("\n  ".join([option, *lines]))


COMMANDS = [evaluate, run, demo]

"""The commands that look inside files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import EXISTING, PATH, example
from actionrec.cli.output import finish, print_json
from actionrec.text import printable

if TYPE_CHECKING:
    from actionrec.settings.resolve import SettingOverrides
    from actionrec.stages.workers import ExecutionOptions

_path = click.argument("path", type=PATH)


@click.command(epilog=example("inspect videos/", "inspect work/fisher/fisher/ --json"))
@_path
@options.timeline
@options.as_json
@options.settings()
@options.execution(cluster=False, force=False)
def inspect(
    path: Path,
    video_folder: Path | None,
    as_json: bool,
    overrides: SettingOverrides,
    execution: ExecutionOptions,
) -> None:
    """Say what a file, a stage's folder, a data set or annotations hold.

    Videos are decoded to the end, which finds the unreadable ones before a long run.
    """
    from actionrec.reports.inspection import as_text, inspect

    findings = inspect(path, overrides, execution, video_folder)
    if as_json:
        print_json(findings)
    else:
        click.echo(as_text(findings))
    finish(findings["problems"])


@click.command(
    epilog=example(
        "show flow/walk/a.h5 -o tracks.mp4",
        "show recognizer.h5 -o classes.png",
        "show recognizer.h5 --video clip.mp4 -o why.mp4",
    )
)
@_path
@options.output("A .mp4 or .gif, or a .png, .jpg, .pdf or .svg.")
@click.option("--video", type=EXISTING, help="A clip for a recognizer, or a moved video.")
@click.option("--timeline", type=EXISTING, help="Add the labels of a timeline.")
@click.option("--label", default="", metavar="CLASS", help="Weigh a clip's tracks for this class.")
@options.replace
@options.quiet
def show(
    path: Path, out: Path, video: Path | None, timeline: Path | None, label: str, force: bool
) -> None:
    """Draw an artifact.

    Flow is drawn over its video, coloured by direction. Kinematics give the same tracks coloured
    by curvature, from blue (straight) to red. A recognizer gives each class's figures and
    confusions or, with --video, the clip's tracks coloured by how much they speak for its label.
    """
    from actionrec.reports.show import show

    show(path, out, video=video, timeline=timeline, label=label, force=force)


@click.command(
    epilog=example(
        "export flow/ --format idt -o text/",
        "export fisher/ --format npz -o vectors.npz",
        "export timelines.csv --format bouts --bin 600 -o bouts.csv",
    )
)
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option(
    "--format",
    "form",
    type=click.Choice(
        ["csv", "npz", "idt", "bouts", "clips", "mot", "vtt", "eaf", "json", "jsonl"]
    ),
    required=True,
    help="idt is DenseTrackStab's text. Those after it are for timelines.",
)
@options.output("A file, or a folder to get a file for each clip.")
@click.option("--bin", "bin_seconds", type=float, metavar="S", help="Count bouts every S seconds.")
@options.video_folder
@options.replace
@options.quiet
def export(
    paths: list[Path],
    form: str,
    out: Path,
    bin_seconds: float | None,
    video_folder: Path | None,
    force: bool,
) -> None:
    """Write an artifact, a stage's folder or timelines for another program.

    Of timelines or annotations, `bouts` is a table of how often and how long each label occurs,
    and `clips` cuts the segments out into <label>/ folders.
    """
    from actionrec.evaluation.timelines import holds_timelines, load_timelines
    from actionrec.reports.export import export
    from actionrec.reports.timeline_exports import FORMS, export_timelines
    from actionrec.store import kinds
    from actionrec.store.index import INDEX_NAME, read_index

    if bin_seconds is not None and form != "bouts":
        raise click.UsageError("--bin goes with --format bouts")
    is_boxes = (
        form == "mot"
        and (paths[0] / INDEX_NAME).is_file()
        and read_index(paths[0]).kind == kinds.BOXES
    )
    if (form in FORMS and not is_boxes) or (form == "csv" and holds_timelines(paths[0])):
        timelines = load_timelines(paths, video_folder)
        finish(export_timelines(timelines, out, form, bin_seconds=bin_seconds, force=force))
    elif len(paths) > 1:
        raise click.UsageError("give one artifact or folder; only timelines can be several")
    else:
        finish(export(paths[0], out, form, force=force))


@click.command(epilog=example("clean work/", "clean work/ --tracks --delete"))
@click.argument("work", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--tracks", is_flag=True, help="Count stored flow and kinematics too.")
@click.option("--delete", is_flag=True, help="Delete what is listed.")
@options.as_json
@options.quiet
def clean(work: Path, tracks: bool, delete: bool, as_json: bool) -> None:
    """List the leftovers in a work folder, and delete them if told to.

    Leftovers are the artifacts of clips and codebooks that no index lists any longer, and the
    temporary files of killed commands. Do not delete while another command uses the folder.
    """
    from actionrec.stages import clean

    found = clean.leftovers(work, tracks=tracks)
    size = sum(path.stat().st_size for path in found)
    if delete:
        clean.delete(found, work)
    if as_json:
        print_json({"leftovers": list(map(str, found)), "bytes": size, "deleted": delete})
        return
    for path in found:
        click.echo(printable(str(path)))
    advice = ". Give --delete to delete them" if found else ""
    remark = " deleted" if delete else advice
    click.echo(f"{len(found)} leftovers, {size / 1e6:.1f} MB{remark}", err=True)


COMMANDS = [inspect, show, export, clean]

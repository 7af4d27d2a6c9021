"""The commands that look inside files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import EXISTING, PATH, example
from actionrec.cli.output import finish, print_json

if TYPE_CHECKING:
    from actionrec.settings.resolve import Changes
    from actionrec.stages.workers import Work

_path = click.argument("path", type=PATH)


@click.command(epilog=example("inspect videos/", "inspect work/fisher/flow/ --json"))
@_path
@options.as_json
@options.settings()
@options.work(cluster=False, force=False)
def inspect(path: Path, as_json: bool, changes: Changes, work: Work) -> None:
    """Say what a file, a stage's folder or a data set holds.

    Videos are decoded to the end, which finds the unreadable ones before a long run.
    """
    from actionrec.reports.inspection import as_text, inspect

    findings = inspect(path, changes, work)
    if as_json:
        print_json(findings)
    else:
        click.echo(as_text(findings))
    finish(findings["problems"])


@click.command(
    epilog=example("show flow/walk/a.h5 -o tracks.mp4", "show models/walk/a.h5 -o model.png")
)
@_path
@options.output("A .mp4 or .gif, or a .png, .jpg, .pdf or .svg.")
@click.option("--video", type=EXISTING, help="The video to draw on, if it has moved.")
@click.option("--timeline", type=EXISTING, help="Add the labels of a .h5 from `detect`.")
@options.replace
@options.quiet
def show(path: Path, out: Path, video: Path | None, timeline: Path | None, force: bool) -> None:
    """Draw an artifact.

    Flow is drawn over its video, coloured by direction. Kinematics give the same tracks coloured
    by curvature, from blue (straight) to red.
    """
    from actionrec.reports.show import show

    show(path, out, video=video, timeline=timeline, force=force)


@click.command(
    epilog=example(
        "export flow/ --format idt -o text/", "export fisher/ --format npz -o vectors.npz"
    )
)
@_path
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "npz", "idt"]),
    required=True,
    help="idt is DenseTrackStab's text.",
)
@options.output("A file, or a folder to get a file for each clip.")
@options.replace
@options.quiet
def export(path: Path, form: str, out: Path, force: bool) -> None:
    """Write an artifact, or a stage's folder, for another program."""
    from actionrec.reports.export import export

    finish(export(path, out, form, force=force))


COMMANDS = [inspect, show, export]

"""The command that finds clips and moments."""

from dataclasses import asdict
from pathlib import Path

import click

from actionrec.cli import options
from actionrec.cli.options import PATH, example
from actionrec.cli.output import finish, print_json
from actionrec.errors import ActionrecError, ClipError


@click.command(
    epilog=example(
        "search vectors/ --like day1.mp4@1:05-1:09 -o to-label.csv",
        'search vectors/ --text "climbing a ladder" --top 20 -o found/',
    )
)
@click.argument("vectors", type=PATH)
@click.option("--like", metavar="VIDEO[@START-END]", help="An example.")
@click.option("--text", metavar="WORDS", help="A phrase; needs `embed --appearance`.")
@click.option("--motion-only", is_flag=True, help="Leave out what the example looks like.")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@options.output("Also write a .csv list to label, or a folder of cut clips.", required=False)
@options.as_json
@options.replace
@options.quiet
@click.option("-j", "--jobs", type=int, expose_value=False, hidden=True)
def search(
    vectors: Path,
    like: str | None,
    text: str | None,
    motion_only: bool,
    top: int,
    out: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Find the clips or moments most like an example or a phrase.

    VECTORS is a folder that embed made. Videos of over ten seconds are searched moment by moment.
    """
    from actionrec.stages.search import example_named, search
    from actionrec.video.frames import WHOLE

    if out and out.suffix.lower() not in ("", ".csv") and not out.is_dir():
        raise click.UsageError("-o takes a .csv file or a folder")
    video, span = example_named(like) if like else (None, WHOLE)
    try:
        hits = search(vectors, like=video, span=span, text=text, top=top, motion_only=motion_only)
    except ClipError as error:
        raise ActionrecError(f"{like}: {error}") from None
    failures = {}
    if out:
        from actionrec.reports.hits import export_hits

        failures = export_hits(hits, out, force=force)
    if as_json:
        print_json(list(map(asdict, hits)))
    else:
        from actionrec.reports.hits import hits_table

        click.echo(hits_table(hits))
    finish(failures)

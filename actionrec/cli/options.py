"""Options that commands share, each set gathered into one argument."""

import functools
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from actionrec.pipeline.watching import Watching

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]

RESUMABLE = "actionrec.resumable"  # in the context: whether a stopped command keeps its work

PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
replace = click.option("--force", is_flag=True, help="Replace the output if it exists.")
videos = click.argument("videos", nargs=-1, required=True, type=EXISTING)
method = click.option(
    "--method", type=click.Choice(["fisher", "templates"]), help="[default: fisher]"
)


appearance = click.option(
    "--appearance", is_flag=True, help="Fuse with frame embeddings (the appearance extra)."
)
keep_tracks = click.option(
    "--keep-tracks", is_flag=True, help="Store flow/ and kinematic/ too, for show and export."
)


gaps = click.option(
    "--gaps",
    type=click.Choice(["background", "ignore"]),
    help="What unannotated time is.  [default: background]",
)
video_folder = click.option(
    "--videos", "video_folder", type=EXISTING, help="Where the annotations' videos are."
)


keep = click.option(
    "--keep",
    type=click.FloatRange(0, 1),
    default=0.95,
    show_default=True,
    metavar="SHARE",
    help="Of known actions, to give a label; 1 never says unknown.",
)


_ACTOR_OPTIONS: list[Decorator] = [
    click.option(
        "--region", "regions", metavar="NAME=X,Y,W,H", multiple=True, help="A part to watch."
    ),
    click.option("--boxes", type=EXISTING, help="MOTChallenge tracks or .bb: a file or a folder."),
    click.option("--people", is_flag=True, help="Find and follow people (the people extra)."),
    click.option("--detector", metavar="MODEL", default="", help="The same, with another model."),
]


def _watching(given: dict[str, Any]) -> Watching:
    """Take the options that say whom to watch out of a command's arguments."""
    from actionrec.pipeline.watching import Watching

    boxes = given.pop("boxes")
    return Watching(
        regions=given.pop("regions"),
        boxes=boxes.absolute() if boxes else None,
        people=given.pop("people"),
        detector=given.pop("detector"),
    )


def actors(command: Command) -> Command:
    """Add the options that say whom to watch, which `settings` turns into overrides."""
    return _with_options(_ACTOR_OPTIONS, command)


def watching(command: Command) -> Command:
    """Add the same options for a recognizer, and pass them to the command as `watching`."""

    @functools.wraps(command)
    def gathered(**rest: Any) -> Any:
        chosen = _watching(rest)
        return command(watching=chosen, **rest)

    return actors(gathered)


def timeline(command: Command) -> Command:
    """Add the timeline options. The command gets `video_folder`, and `settings` the others."""
    flag = click.option("--timeline", is_flag=True, help="Learn from annotated recordings.")
    return flag(gaps(video_folder(command)))


def example(*lines: str) -> str:
    """Make an epilog of examples that click does not rewrap."""
    return "\b\nExample:\n" + "\n".join(f"  actionrec {line}" for line in lines)


def output(what: str, *, required: bool = True) -> Decorator:
    """Make the option `-o`, with `what` as its help."""
    return click.option("-o", "--out", type=PATH, required=required, help=what)


def _hush(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    logging.getLogger("actionrec").setLevel(logging.WARNING if value else logging.INFO)


quiet = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=_hush, help="Show no progress."
)


def _with_options(options: list[Decorator], command: Command) -> Command:
    for option in reversed(options):  # so that the help lists them in this order
        command = option(command)
    return command


def settings(*, split: bool = True) -> Decorator:
    """Add the options that change settings, and pass them to the command as `overrides`.

    With `split`, they include those that divide the clips into folds.
    """
    protocols = ["kfold", "holdout", "leave-one-out", "leave-one-subject-out"]
    splitting: list[Decorator] = [
        click.option(
            "--protocol",
            type=click.Choice(protocols),
            metavar="NAME",
            help=f"{', '.join(protocols)}.",
        ),
        click.option(
            "--splits", type=EXISTING, help="Official lists: KTH, HMDB51, J-HMDB or UCF101."
        ),
        click.option(
            "--subject",
            metavar="REGEX",
            help="Its first group takes the subject from the file name.",
        ),
        click.option("--label", metavar="REGEX", help="The same, for the label."),
    ]
    general: list[Decorator] = [
        click.option(
            "--preset", type=click.Choice(["default", "fast", "paper"]), help="Starting settings."
        ),
        click.option(
            "-c",
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            multiple=True,
            help="A TOML file of settings.",
        ),
        click.option(
            "--set", "assignments", metavar="SECTION.KEY=VALUE", multiple=True, help="One setting."
        ),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(config: list[Path], assignments: list[str], **rest: Any) -> Any:
            from actionrec.settings.resolve import SettingOverrides

            named = {
                f"data.{key}": rest.pop(key, None)
                for key in ("protocol", "splits", "subject", "label")
            }
            if named["data.protocol"] and named["data.splits"]:
                raise click.UsageError("give --protocol or --splits, not both")
            named |= {key: rest.pop(key, None) for key in ("preset", "method")}
            named["features"] = ["appearance"] if rest.pop("appearance", False) else None
            if "regions" in rest:
                named |= _watching(rest).overrides()
            named["task"] = "timeline" if rest.pop("timeline", False) else None
            named["timeline.gaps"] = rest.pop("gaps", None)
            return command(overrides=SettingOverrides.gather(config, assignments, named), **rest)

        return _with_options(splitting + general if split else general, gathered)

    return decorate


def _parse_shard(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]+)/([0-9]+)", text)) or int(match[1]) >= int(match[2]):
        raise click.BadParameter("write I/N with I from 0 to N-1, such as 0/4")
    return int(match[1]), int(match[2])


_jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Cores.  [default: all allowed]"
)
_shard_option = click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Do part I of N, counted from 0."
)


def execution(*, shard: bool = False, cluster: bool = True, force: bool = True) -> Decorator:
    """Add the options that say how work is done, and pass them to the command as `execution`."""
    options = [
        (True, _jobs_option),
        (shard, _shard_option),
        (cluster, click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")),
        (force, click.option("--force", is_flag=True, help="Recompute even what is up to date.")),
        (True, quiet),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**rest: Any) -> Any:
            from actionrec.stages.workers import ExecutionOptions

            click.get_current_context().meta[RESUMABLE] = force
            given = {key: rest.pop(key, None) for key in ("jobs", "shard", "scheduler", "force")}
            return command(
                execution=ExecutionOptions(**{key: value for key, value in given.items() if value}),
                **rest,
            )

        return _with_options([option for wanted, option in options if wanted], gathered)

    return decorate

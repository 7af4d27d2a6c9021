"""The `actionrec` command: its groups of commands, its messages and its exit statuses."""

import atexit
import gc
import logging
import os
import signal
import threading
from typing import Any

import click

from actionrec import __version__
from actionrec.cli import experiments, looking, recognizing, stages
from actionrec.cli.options import example
from actionrec.errors import ActionrecError, UsageError
from actionrec.text import printable

_SECTIONS = {
    "Experiments": experiments.COMMANDS[::-1],
    "Using what was learnt": recognizing.COMMANDS,
    "Looking inside": looking.COMMANDS,
    "Single stages": stages.COMMANDS,
}
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, as a batch system sends it, stops work the way that Ctrl-C does."""


def _terminate(*_: object) -> None:
    raise _Terminated


class _Messages(logging.Handler):
    """Standard error, with each warning said once although several stages may notice it."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._warned:
            click.echo(printable(message), err=True)
        if record.levelno >= logging.WARNING:
            self._warned.add(message)


class _Main(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:15}", c.get_short_help_str(70)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))  # before NumPy starts its pool
        atexit.register(gc.freeze)  # searching all of Numba for garbage would only delay the exit
        logging.getLogger("actionrec").handlers = [_Messages()]
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, _terminate)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly
            raise
        except ActionrecError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(cause)) from None
        except KeyboardInterrupt as error:
            click.echo("Stopped. Finished work is kept; run the same command to go on.", err=True)
            ctx.exit(128 + (signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT))


@click.group(
    "actionrec",
    cls=_Main,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("demo", "run videos/ -o work/"),
)
@click.version_option(__version__)
def main() -> None:
    """Recognise human actions in video from their motion."""

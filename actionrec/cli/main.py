"""The `actionrec` command: its groups of commands, its messages and its exit statuses."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any

import click

from actionrec import __version__
from actionrec.cli import experiments, looking, recognizing, stages
from actionrec.cli.options import RESUMABLE, example
from actionrec.errors import ActionrecError, UsageError
from actionrec.text import printable

_SECTIONS = {
    "Experiments": experiments.COMMANDS[::-1],
    "Using what was learnt": recognizing.COMMANDS,
    "Looking inside": looking.COMMANDS,
    "Single stages": stages.COMMANDS,
}
# SIGINT too, since Python dies of a plain KeyboardInterrupt that came in an import, even if caught.
_STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _Terminated(KeyboardInterrupt):
    """A batch system's SIGTERM, or a closed terminal, stops work the way that Ctrl-C does."""


def _terminate(number: int, _: object) -> None:
    raise _Terminated(number)


@atexit.register
def _skip_last_collection() -> None:
    """Searching all of Numba for garbage at the exit would make a short command a fifth longer."""
    if "torch" not in sys.modules:  # its extensions print a list of whatever was not freed
        gc.freeze()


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
        logging.getLogger("actionrec").handlers = [_Messages()]
        if threading.current_thread() is threading.main_thread():
            for number in _STOPPING:
                if signal.getsignal(number) is not signal.SIG_IGN:  # as nohup leaves SIGHUP
                    previous = signal.signal(number, _terminate)
                    ctx.call_on_close(partial(signal.signal, number, previous))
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
            kept = " Finished work is kept; run the same command to go on."
            with suppress(OSError):  # the terminal may be gone
                click.echo(f"Stopped.{kept if ctx.meta.get(RESUMABLE) else ''}", err=True)
            number = error.args[0] if isinstance(error, _Terminated) else signal.SIGINT
            ctx.exit(128 + number)  # as a shell reports a command that a signal ended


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

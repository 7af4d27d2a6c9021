"""The failures that actionrec expects, and explains without a traceback."""

from collections.abc import Iterable


class ActionrecError(Exception):
    """Work could not finish. The message gives the file, the cause and the remedy."""


class UsageError(ActionrecError):
    """An option, a setting or a combination of inputs is wrong."""


class ClipError(ActionrecError):
    """One clip cannot be used. The other clips are unaffected."""


class NoFrames(ClipError):
    """The range that was asked for holds no frames."""


class NewerFile(ActionrecError):
    """A later version of actionrec wrote this file, so it must be neither read nor replaced."""


class InvalidArrays(ActionrecError):
    """Arrays read from a file do not fit together. The reader adds the file's name."""


def some_of(names: Iterable[object], most: int = 8) -> str:
    """List names in a message, cutting a long list short."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest

"""Times as people type them."""

import re

from actionrec.datasets.tables import ContentError

_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d\d?)?"
_GROUPED = re.compile(r"\d{1,3}([,.\s])\d{3}(?!\1)[.,]\d+")  # 1,250.5, where 1,250 alone is 1.25
# Its groups are the hours, the minutes and the seconds, which stay under 60 after a colon.
_TIME = re.compile(rf"(?:(?:(\d+):)?(\d+):(?=[0-5]?\d(?!\d)))?({_NUMBER}) ?s?", re.ASCII)
_MOST_CHARACTERS = 40


def is_time(text: str) -> bool:
    """Whether `seconds` can read this."""
    return _match(text) is not None


def seconds(text: str, line: int = 0, unit: float = 1.0) -> float:
    """Read `12.5`, `12,5`, `1:05` or `0:01:05`. A plain number counts units of `unit` seconds."""
    if not (match := _match(text)):
        raise ContentError(f"'{text}' is not a time; write seconds (12.5) or m:ss (1:05)", line)
    hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(hours * 3600 + minutes * 60 + rest * (1 if ":" in text else unit), 6)


def _match(text: str) -> re.Match[str] | None:
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return _TIME.fullmatch(text) if len(text) <= _MOST_CHARACTERS else None

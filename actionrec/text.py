"""Text as users save it, and as terminals and spreadsheets will show it."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO


def read_text(path: Path) -> str:
    """A file in UTF-8, in Windows-1252, or in whatever its byte-order mark says."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Control characters in a name would steer the terminal, and stray bytes would not encode."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which no name or label can be taken for a formula."""
    formula = ("=", "+", "-", "@", "\t", "\r")
    csv.writer(file).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(formula) else cell for cell in row]
        for row in rows
    )

"""Text as users save it, and as terminals and spreadsheets will show it."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

# What a spreadsheet would run. Apostrophes count too, so that adding one can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_text(path: Path) -> str:
    """Read a file in UTF-8, in Windows-1252, or in whatever its byte-order mark says."""
    from bs4 import UnicodeDammit

    content = path.read_bytes() or b"\n"  # an empty file would be reported as undecodable
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Replace control characters, which would steer a terminal, and bytes that cannot encode."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def legible(text: str) -> str:
    """Read as Latin-1 the bytes of a file name that are not UTF-8, so that it can be written."""
    # Python holds such a byte as the surrogate U+DC00 plus its value.
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), text)


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which no name or label can be taken for a formula."""
    csv.writer(file).writerows(
        [_guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _guarded(cell: str) -> str:
    return legible(f"'{cell}" if _FORMULA.match(cell) else cell)


def unguarded(cell: str) -> str:
    """Remove the apostrophe that `write_rows` puts before text that looks like a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell

"""Scores, boxes and JSON, which several formats have in common."""

import json
from typing import Any

import msgspec

from actionrec.datasets.annotations.records import Bout, Box
from actionrec.datasets.tables import ContentError


def parse_json(text: str, line: int = 0) -> Any:
    """Parse a whole file, or the part of one that starts on `line`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ContentError(f"not valid JSON ({error.msg})", line or error.lineno) from None
    except RecursionError, ValueError:
        raise ContentError("its JSON has a number too long or is nested too deep", line) from None


def shaped[T](value: object, shape: type[T], line: int = 0) -> T:
    """Check parsed JSON against a type. Numbers may be written as strings."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ContentError(f"unexpected JSON ({error})", line) from None


def person_fields(bout: Bout) -> dict[str, object]:
    """Return the JSON keys that only a bout of a particular person or region has."""
    fields = {"who": bout.who, "box": bout.box}
    return {key: value for key, value in fields.items() if value}


def box_text(box: Box | None) -> str:
    """Write a box as four numbers with spaces between, for one cell."""
    return " ".join(f"{number:.10g}" for number in box or ())


def parse_box(text: str, line: int = 0) -> Box | None:
    """Undo `box_text`."""
    if not text:
        return None
    try:
        left, top, width, height = map(float, text.replace(",", ".").split())
    except ValueError:
        raise ContentError(f"'{text}' is not a box; write left top width height", line) from None
    return left, top, width, height


def parse_score(text: str, line: int = 0) -> float:
    """Read a score. A bout without one, such as one added by hand, is certain."""
    try:
        return float(text.replace(",", ".") or 1)
    except ValueError:
        raise ContentError(f"the score '{text}' is not a number", line) from None

"""Writing ELAN's .eaf files, in version 3.0 of the format."""

import mimetypes
import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from actionrec.datasets.annotations.elan_tiers import BOX_ENDING, SCORE_ENDING, WRITTEN_TIER
from actionrec.datasets.annotations.fields import box_text
from actionrec.datasets.annotations.records import Bout, milliseconds_of

_DOCUMENT = {
    "AUTHOR": "actionrec",
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_ASSOCIATION = "Symbolic_Association"


def eaf_document(video: str, bouts: Sequence[Bout]) -> str:
    """Return a file with tiers for each `who`, and with scores and boxes on dependent tiers."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _DOCUMENT, DATE=now)
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=f"file://{video}" if os.path.isabs(video) else video,
        MIME_TYPE=mimetypes.types_map.get(os.path.splitext(video)[1].lower(), "video/*"),
    )
    order = SubElement(root, "TIME_ORDER")
    slots: list[tuple[int, Element, str]] = []  # a time, and the attribute that will refer to it
    ids = (f"a{number}" for number in count(1))
    for name, own in _by_tier(bouts).items():
        slots += _add_tiers(root, name, own, ids)
    for number, (time, annotation, attribute) in enumerate(sorted(slots, key=lambda s: s[0]), 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
        annotation.set(attribute, f"ts{number}")
    last_id = int(next(ids).removeprefix("a")) - 1
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(last_id)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true")
    detail = {"LINGUISTIC_TYPE_ID": "detail", "TIME_ALIGNABLE": "false"}
    SubElement(root, "LINGUISTIC_TYPE", detail, CONSTRAINTS=_ASSOCIATION)
    SubElement(root, "CONSTRAINT", STEREOTYPE=_ASSOCIATION, DESCRIPTION="One for each parent")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _by_tier(bouts: Sequence[Bout]) -> dict[str, list[Bout]]:
    """Put each bout on the first tier of its `who` that is free, since none may hold an overlap."""
    tiers: dict[str, list[Bout]] = {}
    for bout in sorted(bouts, key=lambda bout: (bout.who, milliseconds_of(bout))):
        first = f"{bout.who}: {WRITTEN_TIER}" if bout.who else WRITTEN_TIER
        for number in count(1):
            own = tiers.setdefault(first if number == 1 else f"{first} {number}", [])
            if not own or milliseconds_of(own[-1])[1] <= milliseconds_of(bout)[0]:
                own.append(bout)
                break
    return tiers or {WRITTEN_TIER: []}


def _add_tiers(
    root: Element, name: str, own: list[Bout], ids: Iterator[str]
) -> list[tuple[int, Element, str]]:
    """Add a tier and those that depend on it, and return the time slots that it needs."""
    participant = {"PARTICIPANT": own[0].who} if own and own[0].who else {}
    tier = SubElement(root, "TIER", participant, TIER_ID=name, LINGUISTIC_TYPE_REF="action")
    annotations = [_add(tier, "ALIGNABLE_ANNOTATION", next(ids), bout.label) for bout in own]
    details = {
        SCORE_ENDING: ["" if bout.score == 1 else str(bout.score) for bout in own],
        BOX_ENDING: [box_text(bout.box) for bout in own],
    }
    for ending, values in details.items():
        if any(values):
            attributes = {"TIER_ID": name + ending, "PARENT_REF": name, **participant}
            dependent = SubElement(root, "TIER", attributes, LINGUISTIC_TYPE_REF="detail")
            for parent, value in zip(annotations, values, strict=True):
                detail = _add(dependent, "REF_ANNOTATION", next(ids), value)
                detail.set("ANNOTATION_REF", parent.attrib["ANNOTATION_ID"])
    return [
        (time, annotation, f"TIME_SLOT_REF{side}")
        for annotation, bout in zip(annotations, own, strict=True)
        for side, time in enumerate(milliseconds_of(bout), 1)
    ]


def _add(tier: Element, tag: str, key: str, value: str) -> Element:
    annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, ANNOTATION_ID=key)
    SubElement(annotation, "ANNOTATION_VALUE").text = value
    return annotation

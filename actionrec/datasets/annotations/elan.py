"""Reading ELAN's .eaf files."""

import os
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from actionrec.datasets.annotations.elan_tiers import BOX_ENDING, SCORE_ENDING, Tier, bouts_of_tiers
from actionrec.datasets.annotations.fields import parse_box, parse_score
from actionrec.datasets.annotations.records import Bout, Sheet, from_milliseconds
from actionrec.datasets.media import has_video_suffix
from actionrec.datasets.tables import ContentError

type _Span = tuple[float, float]  # milliseconds


def read_eaf(text: str, folder: Path) -> list[Sheet]:
    """Read every tier. An annotation without times of its own shares those of its parent."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ContentError(f"not valid XML ({error})") from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise ContentError(f"not an ELAN file: its XML is a <{root.tag}>")
    names, origin = _media(root, folder)
    slots = {
        slot.get("TIME_SLOT_ID", ""): origin + _milliseconds(value)
        for slot in root.iter("TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    elements = _parents_first(root.findall("TIER"))
    scores, boxes = _details(elements, SCORE_ENDING), _details(elements, BOX_ENDING)
    parents = {element.get("PARENT_REF") for element in elements if len(element)}
    spans: dict[str, _Span] = {}
    tiers: dict[str, Tier] = {}
    for element in elements:
        name, parent = element.get("TIER_ID", ""), tiers.get(element.get("PARENT_REF", ""))
        participant = element.get("PARTICIPANT") or (parent.participant if parent else "")
        tiers[name] = Tier(name, participant, has_dependents=name in parents)
        spans |= _aligned_spans(element, slots) | _referring_spans(element, spans)
        for annotation in element.findall("ANNOTATION/*"):
            key = annotation.get("ANNOTATION_ID", "")
            if key not in spans:
                raise ContentError(f"annotation {key} of tier '{name}' has no times; align it")
            score, box = parse_score(scores.get(key, "")), parse_box(boxes.get(key, ""))
            bout = Bout(*from_milliseconds(*spans[key]), _value(annotation), "", score, box)
            tiers[name].annotations.append(bout)
    return [Sheet(names, bouts_of_tiers(list(tiers.values())))]


def video_named_by(urls: list[str]) -> tuple[int, str]:
    """Return the position and path of the first video, or else the first sound's without suffix."""
    paths = [re.sub("^file:(//)?", "", url) for url in urls]
    videos = ((n, path) for n, path in enumerate(paths) if has_video_suffix(path))
    return next(videos, (0, os.path.splitext(paths[0])[0]))


def _media(root: Element, folder: Path) -> tuple[tuple[str, ...], int]:
    """Return the video's name, if there is one, and the millisecond of it that is time zero."""
    descriptors = [each for each in root.iter("MEDIA_DESCRIPTOR") if each.get("MEDIA_URL")]
    if not descriptors:
        return (), 0
    position, name = video_named_by([each.get("MEDIA_URL", "") for each in descriptors])
    descriptor = descriptors[position]
    relative = descriptor.get("RELATIVE_MEDIA_URL", "").removeprefix("file:/")
    if has_video_suffix(relative) and os.path.exists(folder / relative):
        name = relative
    return (name,), _milliseconds(descriptor.get("TIME_ORIGIN") or "0")


def _milliseconds(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,15}", text):
        raise ContentError(f"'{text}' is not a number of milliseconds")
    return int(text)


def _value(annotation: Element) -> str:
    return annotation.findtext("ANNOTATION_VALUE", "").strip()


def _parents_first(tiers: list[Element]) -> list[Element]:
    names = {tier.get("TIER_ID") for tier in tiers}
    ordered = [tier for tier in tiers if tier.get("PARENT_REF", "") not in names]
    children = defaultdict(list)
    for tier in tiers:
        children[tier.get("PARENT_REF")].append(tier)
    for tier in ordered:  # which grows meanwhile
        ordered += children.pop(tier.get("TIER_ID", ""), [])
    if len(ordered) < len(tiers):
        raise ContentError("some of its tiers are their own parents")
    return ordered


def _details(tiers: list[Element], ending: str) -> dict[str, str]:
    """Return the values on the tiers whose names have this ending, by what they refer to."""
    return {
        annotation.get("ANNOTATION_REF", ""): _value(annotation)
        for tier in tiers
        if tier.get("TIER_ID", "").endswith(ending)
        for annotation in tier.iter("REF_ANNOTATION")
    }


def _aligned_spans(tier: Element, slots: dict[str, int]) -> dict[str, _Span]:
    """Slots without a time are spread evenly between those that have one, and added to `slots`."""
    ends = {
        each.get("ANNOTATION_ID", ""): (
            each.get("TIME_SLOT_REF1", ""),
            each.get("TIME_SLOT_REF2", ""),
        )
        for each in tier.iter("ALIGNABLE_ANNOTATION")
    }
    following = dict(ends.values())
    for first in [slot for slot in following if slot in slots]:
        chain = [following.pop(first)]
        while chain[-1] not in slots and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if chain[-1] in slots:
            step = (slots[chain[-1]] - slots[first]) / len(chain)
            slots |= {slot: round(slots[first] + n * step) for n, slot in enumerate(chain, 1)}
    return {key: (slots[a], slots[b]) for key, (a, b) in ends.items() if a in slots and b in slots}


def _referring_spans(tier: Element, known: dict[str, _Span]) -> dict[str, _Span]:
    """Annotations that refer to one parent divide its time evenly, in their order."""
    after: dict[str, dict[str, str]] = defaultdict(dict)  # by parent, then by the one before
    for each in tier.iter("REF_ANNOTATION"):
        previous = each.get("PREVIOUS_ANNOTATION", "")
        after[each.get("ANNOTATION_REF", "")][previous] = each.get("ANNOTATION_ID", "")
    spans = {}
    for parent in after.keys() & known.keys():
        (start, end), siblings, key = known[parent], after[parent], ""
        step = (end - start) / len(siblings)
        for n in range(len(siblings)):
            key = siblings.get(key, "")
            spans[key] = (start + n * step, start + (n + 1) * step)
    return spans

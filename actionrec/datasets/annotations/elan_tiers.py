"""What ELAN's tiers mean as bouts, for its own files and for its exports alike."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress

from actionrec.datasets.annotations.records import Bout, checked
from actionrec.datasets.clips import tidy

WRITTEN_TIER = "actions"  # further tiers, for bouts that overlap, have a number after this
SCORE_ENDING, BOX_ENDING = " [score]", " [box]"  # these end their dependent tiers' names


@dataclass(frozen=True)
class Tier:
    """One of an ELAN file's rows of annotations."""

    name: str
    participant: str = ""
    has_dependents: bool = False
    annotations: list[Bout] = field(default_factory=list)  # a label is the value, perhaps blank


def bouts_of_tiers(tiers: list[Tier]) -> list[Bout]:
    """Make a bout of each annotation that has a value.

    A tier whose annotations are all blank marks the behaviour that it is named for. `who` is the
    participant or, where several tiers without one use the same labels, the tier's name.
    """
    tiers = [tier for tier in tiers if not tier.name.endswith((SCORE_ENDING, BOX_ENDING))]
    values = [{tidy(each.label) for each in tier.annotations} - {""} for tier in tiers]
    anonymous = [not tier.participant and not _was_written_here(tier) for tier in tiers]
    uses = Counter(value for own in compress(values, anonymous) for value in own)
    bouts = []
    for tier, own, is_anonymous in zip(tiers, values, anonymous, strict=True):
        shares_labels = is_anonymous and any(uses[value] > 1 for value in own)
        who = tier.name if shares_labels else tier.participant
        is_behaviour = not (own or tier.has_dependents or _was_written_here(tier))
        for each in tier.annotations:
            label = tier.name if is_behaviour else tidy(each.label)
            if label:
                bouts.append(checked(replace(each, label=label, who=who)))
    return bouts


def _was_written_here(tier: Tier) -> bool:
    return bool(re.fullmatch(rf"{WRITTEN_TIER}( \d+)?", tier.name))

"""The model of annotated recordings: regression and networks side by side, and a grammar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from actionrec.arrays import Array, Arrays, checked, grouped, under
from actionrec.errors import InvalidArrays
from actionrec.features.base import Features, Shapes
from actionrec.labels import NONE
from actionrec.timelines.intervals import run_lengths
from actionrec.timelines.network import Network
from actionrec.timelines.reduction import ACTIVITY, Reduction
from actionrec.timelines.regression import DISTANCES, Components, Design
from actionrec.timelines.segmenter import Scores
from actionrec.timelines.tiers import Tiers
from actionrec.timelines.viterbi import Grammar

LONG_STILL = max(DISTANCES)  # cells. No more of a run is sure to be in view when a cell is judged

_RULED_OUT = 30.0  # logits
_NETWORK_DIMENSIONS = 64  # of each view
_MOST_LAYERS = 16  # of a stored network, whose padding doubles with each
type _Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


@dataclass(frozen=True)
class Blend:
    """How the two kinds of scores become the decoder's evidence."""

    sharpness: _Weight  # logits for a unit of regression's score
    network_share: _Weight  # of the logits; the rest is regression's
    # A label's probability is divided by its frequency to this power.
    favour: Annotated[float, msgspec.Meta(ge=-1, le=1)]
    gain: _Weight  # of the evidence against the grammar

    def scores(
        self,
        times: Array,
        regressed: Array,
        logits: Array,
        tiers: Tiers,
        frequencies: Array,
        penalties: Array | float = 0.0,
    ) -> Scores:
        """Join the scores of regression and of the networks into the decoder's evidence.

        Parameters
        ----------
        times
            (cells, 2) starts and ends in seconds.
        regressed, logits
            (cells, columns) scores of regression and of the networks.
        frequencies
            (columns,) each label's share of the training cells.
        penalties
            (cells, columns) logits to take away.
        """
        share = self.network_share
        joined = (1 - share) * self.sharpness * regressed + share * logits
        logs = tiers.log_softmax(joined - penalties - self.favour * np.log(frequencies))
        return Scores(times, self.gain * logs, np.exp(logs))


def still_runs(is_still: Array) -> Array:
    """Give each cell the length of the still run that it is in, up to `LONG_STILL`."""
    if is_still.all():  # however few the cells are, nothing is known to end the run
        return np.full(len(is_still), float(LONG_STILL))
    return np.minimum(run_lengths(is_still), LONG_STILL)


def network_inputs(components: Components, scale: float) -> Array:
    """Scale the strongest components of each view, and join them as (cells, inputs)."""
    strongest = [each[:, :_NETWORK_DIMENSIONS] for each in components.values()]
    return np.hstack(strongest) * np.float32(scale)


def network_logits(network: Network, inputs: Array, *, ended: bool = True) -> Array:
    """Run a network over (cells, inputs), and give its (cells, columns) logits.

    Zeros mark the start of a recording, and its end if it has `ended`.
    """
    before = network.reach
    after = network.reach if ended else 0
    padded = np.pad(inputs, ((before, after), (0, 0)))
    logits, _ = network.forward(padded[None])
    return logits[0, before : before + len(inputs)]


@dataclass(frozen=True)
class _Notes:
    labels: list[str]
    limits: list[int]
    views: list[str]
    input_scale: _Weight
    blend: Blend
    choice: str


@dataclass(frozen=True)
class TimelineModel:
    """All that was learnt from annotated recordings. `docs/timelines.md` describes the method."""

    name: ClassVar[str] = "timeline"

    tiers: Tiers
    reductions: Mapping[str, Reduction]  # by view
    weights: Array  # of the regression, (`Design.width`, columns)
    networks: Sequence[Network]  # whose logits are averaged
    input_scale: float
    frequencies: Array  # (columns,) each label's share of the training cells
    blend: Blend
    grammars: Sequence[Grammar]  # by tier
    choice: str  # what validation chose, in words
    # (columns,) cells in a row without any motion, from which each label is ruled out
    too_still: Array

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.tiers.labels) - {NONE})

    @property
    def reach(self) -> int:
        """Give how many cells on each side bear on a cell's scores."""
        return max([*DISTANCES, *(network.reach for network in self.networks)])

    def reduce(self, cells: Features) -> Array:
        """Give all views' components side by side, and then a column that says if nothing moves.

        `cells` has a (cells, length) array for each channel.
        """
        components = [reduction(cells) for reduction in self.reductions.values()]
        return np.hstack([*components, cells[ACTIVITY.name] == 0])

    def scores(self, times: Array, reduced: Array, *, ended: bool = True) -> Scores:
        """Score consecutive cells.

        Parameters
        ----------
        times
            (cells, 2) starts and ends in seconds.
        reduced
            The cells' rows, as `reduce` gives them.
        ended
            Whether the last of these cells is the last of the recording.
        """
        design = _design(self.reductions)
        parts = np.split(reduced[:, :-1], np.cumsum(list(design.widths.values()))[:-1], axis=1)
        components = dict(zip(design.widths, parts, strict=True))
        regressed = design.scores(components, self.weights)
        inputs = network_inputs(components, self.input_scale)
        logits = np.zeros_like(regressed)
        for network in self.networks:
            logits += network_logits(network, inputs, ended=ended) / len(self.networks)
        is_still = reduced[:, -1] > 0
        ruled_out = _RULED_OUT * (still_runs(is_still)[:, None] >= self.too_still)
        return self.blend.scores(times, regressed, logits, self.tiers, self.frequencies, ruled_out)

    def arrays(self) -> Arrays:
        """Give the arrays that `from_arrays` reads."""
        labels, limits, views = [*self.tiers.labels], [*self.tiers.limits], [*self.reductions]
        notes = _Notes(labels, limits, views, self.input_scale, self.blend, self.choice)
        parts = {f"reductions/{view}": each.arrays() for view, each in self.reductions.items()}
        parts |= {f"networks/{n}": vars(each) for n, each in enumerate(self.networks)}
        parts |= {f"grammars/{n}": vars(each) for n, each in enumerate(self.grammars)}
        return grouped(parts) | {
            "notes": np.array([msgspec.json.encode(notes).decode()]),
            "weights": self.weights,
            "frequencies": self.frequencies,
            "too_still": self.too_still,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, shapes: Shapes) -> TimelineModel:
        """Restore a stored model. Arrays that do not fit raise `InvalidArrays`."""
        notes = _read_notes(arrays)
        tiers, columns = Tiers(notes.labels, notes.limits), len(notes.labels)
        shapes = {**shapes, ACTIVITY.name: (1, 1)}
        reductions = {
            view: Reduction.from_arrays(
                under(f"reductions/{view}", arrays),
                {name: shape for name, shape in shapes.items() if name.partition("/")[0] == view},
            )
            for view in notes.views
        }
        if not reductions or not all(each.bases for each in reductions.values()):
            raise InvalidArrays("its views are not those of its channels")
        design = _design(reductions)
        inputs = sum(min(width, _NETWORK_DIMENSIONS) for width in design.widths.values())
        numbers = sorted({name.partition("/")[0] for name in under("networks", arrays)})
        networks = [
            Network.from_arrays(under(f"networks/{n}", arrays), inputs, columns) for n in numbers
        ]
        if any(len(each.layers) > _MOST_LAYERS for each in networks):
            raise InvalidArrays("a network is impossibly deep")
        grammars = [
            _read_grammar(under(f"grammars/{n}", arrays), own.stop - own.start)
            for n, own in enumerate(tiers.columns)
        ]
        return cls(
            tiers,
            reductions,
            checked(arrays, "weights", (design.width, columns)),
            networks,
            notes.input_scale,
            checked(arrays, "frequencies", (columns,), low=1e-12),
            notes.blend,
            grammars,
            notes.choice,
            checked(arrays, "too_still", (columns,), low=1),
        )


def _design(reductions: Mapping[str, Reduction]) -> Design:
    return Design({view: len(reduction.offset) for view, reduction in reductions.items()})


def _read_notes(arrays: Arrays) -> _Notes:
    try:
        notes = msgspec.json.decode(str(arrays["notes"][0]), type=_Notes)
    except (LookupError, msgspec.DecodeError) as error:
        raise InvalidArrays(f"its notes cannot be read: {error}") from None
    limits = notes.limits
    if len(limits) < 2 or limits != sorted({0, *limits}) or limits[-1] != len(notes.labels):
        raise InvalidArrays("its tiers do not fit its labels")
    return notes


def _read_grammar(arrays: Arrays, labels: int) -> Grammar:
    transitions = checked(arrays, "transitions", (labels, labels), low=-1e6, high=0)
    return Grammar(transitions, checked(arrays, "shortest", (labels,), low=1, high=100).astype(int))

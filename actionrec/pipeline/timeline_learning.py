"""Learning a timeline model. Every choice is made by validation inside the training recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.classifiers.calibration import calibrate
from actionrec.classifiers.splitting import inner_folds
from actionrec.errors import ActionrecError
from actionrec.evaluation.segments import score_timelines
from actionrec.features.base import Channel, Features
from actionrec.features.cells import ACTOR, FRAME
from actionrec.labels import NONE
from actionrec.settings.schema import Timeline
from actionrec.timelines.model import (
    LONG_STILL,
    Blend,
    TimelineModel,
    network_inputs,
    network_logits,
    still_runs,
)
from actionrec.timelines.network import Network
from actionrec.timelines.network_training import train_network
from actionrec.timelines.reduction import ACTIVITY, Reduction, fit_reduction, views_of
from actionrec.timelines.regression import Design, NormalEquations
from actionrec.timelines.segmenter import Decoding
from actionrec.timelines.tiers import Annotation, Tiers, find_tiers
from actionrec.timelines.viterbi import Grammar

_SAMPLED_CELLS = 2500  # that the principal components are found from
_INNER_FOLDS = 4
_FEWEST_GROUPS = 3  # with fewer groups, the folds are stretches of time
_SHORTEST_REST = 4  # cells without motion, that may rule a label out
_LEAST_GAIN = 0.003  # by which a candidate must beat the choice so far
_MOST_SHARPNESS = 100.0  # logits for a unit of regression's score

# For each amount of context: regression's weight at each distance in cells, and the networks' depth
_CONTEXTS: dict[str, tuple[dict[int, float], int]] = {
    "long": ({0: 1, 1: 0.1, 2: 0.4, 5: 0.25, 10: 0.15}, 5),
    "medium": ({0: 1, 1: 0.2, 2: 0.2, 5: 0.05}, 3),
    "short": ({0: 1, 1: 0.03}, 2),
}
_PLACES = {"both": (), "frame": (ACTOR,), "actor": (FRAME,)}  # the views that each leaves out
# The values that validation tries, each starting from the first. See `Blend` for the decoder's.
_PENALTIES = (6.0, 1.0, 0.2, 30.0)
_DECODER_OPTIONS = {
    "network_share": (0.7, 1.0, 0.35, 0.0),
    "gain": (1.0, 0.5, 2.0, 4.0, 10.0),
    "pseudocount": (0.1, 3.0),
    "favour": (0.0, -0.25, 0.25, 0.5),
}


@dataclass(frozen=True)
class Example:
    """An annotated recording, whose cells stay on disk until they are asked for."""

    annotation: Annotation
    activity: Array  # (cells,) how much moves in each
    group: int  # equal for recordings that validation must keep together
    read: Callable[[], Iterator[Features]]  # some cells at a time: (cells, length) by channel


@dataclass(frozen=True)
class _Stretch:
    """A recording, or a part of one, in one inner fold."""

    fold: int
    annotation: Annotation
    components: Mapping[str, Array]
    targets: Array


@dataclass(frozen=True)
class _Regression:
    """The regression that validation chose."""

    place: str
    context: str
    weights: Array  # fitted to all the stretches, for the views of `place`
    held_out: list[Array]  # each stretch's scores, from the other inner folds


def learn_timelines(
    examples: Sequence[Example], channels: Sequence[Channel], settings: Timeline
) -> TimelineModel:
    """Fit a model, in time and memory that are linear in the cells.

    The cells are reduced to principal components. A ridge regression and one network for each
    inner fold learn from those, and their held-out scores then decide how the two are blended and
    decoded. `docs/timelines.md` describes the method.
    """
    tiers = find_tiers([example.annotation for example in examples], settings.gaps)
    if len(tiers.labels) == len(tiers.columns):
        raise ActionrecError(
            "the training recordings leave nothing to tell apart: they need bouts of two labels, "
            "or of one label and background"
        )
    targets = [example.annotation.targets(tiers, settings.gaps) for example in examples]
    totals = np.sum([own.sum(axis=0) for own in targets], axis=0) + 1
    frequencies = totals / totals.sum() * len(tiers.columns)
    random = np.random.default_rng(settings.seed)

    reductions = _fit_reductions(examples, targets, frequencies, channels, settings, random)
    stretches = _stretches(examples, targets, frequencies, reductions)
    chosen = _choose_regression(stretches, tiers, frequencies, settings)
    left_out = _PLACES[chosen.place]
    reductions = {view: each for view, each in reductions.items() if view not in left_out}
    stretches = [
        replace(each, components={view: each.components[view] for view in reductions})
        for each in stretches
    ]

    _, depth = _CONTEXTS[chosen.context]
    networks, scale, logits = _fit_networks(stretches, tiers, frequencies, depth, random)
    blend, pseudocount = _choose_decoder(
        stretches, chosen.held_out, logits, tiers, frequencies, settings
    )
    choice = (
        f"place {chosen.place}, {chosen.context} context, network share "
        f"{blend.network_share:g}, gain {blend.gain:g}, favour {blend.favour:g}"
    )
    return TimelineModel(
        tiers,
        reductions,
        chosen.weights,
        networks if blend.network_share else [],
        scale,
        frequencies,
        blend,
        _grammars(stretches, tiers, pseudocount),
        choice,
        _too_still(examples, targets, tiers, channels),
    )


def _fit_networks(
    stretches: Sequence[_Stretch],
    tiers: Tiers,
    frequencies: Array,
    depth: int,
    random: np.random.Generator,
) -> tuple[list[Network], float, list[Array]]:
    """Give a network for each inner fold, the inputs' scale, and each stretch's held-out logits."""
    inputs = [network_inputs(each.components, 1.0) for each in stretches]
    mean_square = sum(np.square(own).sum() for own in inputs) / sum(own.size for own in inputs)
    scale = float(max(mean_square, 1e-8) ** -0.5)
    pairs = list(zip(inputs, stretches, strict=True))
    weights = _label_weights(frequencies)
    networks = {}
    for fold in sorted({each.fold for each in stretches}):
        train = [(own * scale, each.targets * weights) for own, each in pairs if each.fold != fold]
        networks[fold] = train_network(train, tiers, depth, random)
    logits = [network_logits(networks[each.fold], own * scale) for own, each in pairs]
    return list(networks.values()), scale, logits


def _too_still(
    examples: Sequence[Example], targets: Sequence[Array], tiers: Tiers, channels: Sequence[Channel]
) -> Array:
    """Give, for each label, the number of still cells in a row that rules it out.

    That is well over any that the label had in training. A model that never saw a long rest would
    otherwise give it whichever label is nearest.
    """
    longest = np.zeros(len(tiers.labels))
    for example, own in zip(examples, targets, strict=True):
        runs = still_runs(example.activity == 0)
        fills_cell = own > 0.99
        longest = np.maximum(longest, (fills_cell * runs[:, None]).max(axis=0))
    has_appearance = any(channel.form == "embedding" for channel in channels)
    is_exempt = np.array([has_appearance or label == NONE for label in tiers.labels])
    return np.where(is_exempt, LONG_STILL + 1, np.maximum(2 * longest + 1, _SHORTEST_REST))


def _label_weights(frequencies: Array) -> Array:
    """Give a (columns,) weight for each label's cells, 1 on average, that favours rare labels."""
    return (frequencies**-0.5 / np.sqrt(frequencies).sum()).astype(np.float32)


def _fit_reductions(
    examples: Sequence[Example],
    targets: Sequence[Array],
    frequencies: Array,
    channels: Sequence[Channel],
    settings: Timeline,
    random: np.random.Generator,
) -> dict[str, Reduction]:
    """Fit each view to a sample of the cells, in which rare labels have more than their share."""
    chances = np.concatenate(targets) @ _label_weights(frequencies).astype(float)
    count = min(_SAMPLED_CELLS, int(np.count_nonzero(chances)))
    taken = np.zeros(len(chances), bool)
    taken[random.choice(len(chances), count, replace=False, p=chances / chances.sum())] = True
    parts, done = [], 0
    for cells in (cells for example in examples for cells in example.read()):
        rows = taken[done : done + len(cells[ACTIVITY.name])]
        parts.append({name: vectors[rows] for name, vectors in cells.items()})
        done += len(rows)
    sample = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    views = views_of([*channels, ACTIVITY])
    left_out = _PLACES.get(settings.place, ()) if ACTOR in views else ()
    return {
        view: fit_reduction(sample, own, settings.seed)
        for view, own in views.items()
        if view not in left_out
    }


def _stretches(
    examples: Sequence[Example],
    targets: Sequence[Array],
    frequencies: Array,
    reductions: Mapping[str, Reduction],
) -> list[_Stretch]:
    """Reduce every recording that has anything to learn from, and deal them into inner folds."""
    whole, groups = [], []
    for example, own in zip(examples, targets, strict=True):
        if own.any():
            parts = [{v: each(cells) for v, each in reductions.items()} for cells in example.read()]
            components = {v: np.concatenate([part[v] for part in parts]) for v in reductions}
            whole.append(_Stretch(0, example.annotation, components, own))
            groups.append(example.group)
    if len(set(groups)) >= _FEWEST_GROUPS:
        rarest = [
            np.where(each.targets.any(axis=0), frequencies, np.inf).argmin() for each in whole
        ]
        folds = inner_folds(np.array(rarest), np.array(groups), _INNER_FOLDS).tolist()
        return [replace(each, fold=fold) for each, fold in zip(whole, folds, strict=True)]
    parts_in_time = [part for each in whole for part in _cut(each)]
    if len({part.fold for part in parts_in_time}) < 2:
        raise ActionrecError("there is too little annotated time to learn from")
    return parts_in_time


def _cut(whole: _Stretch) -> Iterator[_Stretch]:
    """Cut a recording into parts with equal annotated time, each on a clock of its own."""
    known = np.array_split(np.flatnonzero(whole.targets.any(axis=1)), _INNER_FOLDS)
    for fold, own in enumerate(part for part in known if len(part)):
        cells = slice(own[0], own[-1] + 1)
        times = whole.annotation.times[cells]
        bouts = [
            replace(bout, start=bout.start - times[0, 0], end=bout.end - times[0, 0])
            for bout in whole.annotation.bouts
        ]
        components = {view: each[cells] for view, each in whole.components.items()}
        yield _Stretch(
            fold, Annotation(bouts, times - times[0, 0]), components, whole.targets[cells]
        )


def _coordinate_search(
    options: Mapping[str, Sequence[Any]], objective: Callable[..., float]
) -> dict[str, Any]:
    """Maximise the objective from each option's first value, changing one option at a time."""
    best = {name: values[0] for name, values in options.items()}
    best_result = objective(**best)
    for name, values in options.items():
        for value in values[1:]:
            result = objective(**(best | {name: value}))
            if result > best_result + _LEAST_GAIN:
                best[name], best_result = value, result
    return best


def _choose_regression(
    stretches: Sequence[_Stretch], tiers: Tiers, frequencies: Array, settings: Timeline
) -> _Regression:
    """Choose the place, the context and the penalty, by the share of held-out cells put right."""
    design = Design({view: each.shape[1] for view, each in stretches[0].components.items()})
    equations = {
        fold: NormalEquations.of(
            design,
            ((s.components, s.targets) for s in stretches if s.fold == fold),
            _label_weights(frequencies),
        )
        for fold in {each.fold for each in stretches}
    }
    everything = reduce(add, equations.values())
    others = {fold: everything - own for fold, own in equations.items()}

    def importances(place: str, context: str) -> Array:
        return design.without(_PLACES[place]) * design.importances(_CONTEXTS[context][0])

    def held_out(place: str, context: str, penalty: float) -> list[Array]:
        used = importances(place, context)
        weights = {fold: own.solve(used, penalty) for fold, own in others.items()}
        return [design.scores(each.components, weights[each.fold]) for each in stretches]

    targets = np.concatenate([each.targets for each in stretches]) * _label_weights(frequencies)

    def accuracy(**choice: Any) -> float:
        scores, cells = np.concatenate(held_out(**choice)), np.arange(len(targets))
        right = (targets[:, own][cells, scores[:, own].argmax(axis=1)] for own in tiers.columns)
        return float(sum(map(np.sum, right)) / targets.sum())

    has_both = FRAME in design.widths and ACTOR in design.widths
    options: dict[str, Sequence[Any]] = {
        "context": list(_CONTEXTS) if settings.context == "auto" else [settings.context],
        "place": [FRAME if FRAME in design.widths else ACTOR],
        "penalty": _PENALTIES,
    }
    if has_both:
        options["place"] = list(_PLACES) if settings.place == "auto" else ["both"]
    best = _coordinate_search(options, accuracy)
    weights = everything.solve(importances(best["place"], best["context"]), best["penalty"])
    kept = design.without(_PLACES[best["place"]])
    return _Regression(best["place"], best["context"], weights[kept], held_out(**best))


def _grammars(stretches: Sequence[_Stretch], tiers: Tiers, pseudocount: float) -> list[Grammar]:
    return [
        Grammar.counted(
            (each.targets[:, own] for each in stretches), own.stop - own.start, pseudocount
        )
        for own in tiers.columns
    ]


def _choose_decoder(
    stretches: Sequence[_Stretch],
    regressed: Sequence[Array],
    logits: Sequence[Array],
    tiers: Tiers,
    frequencies: Array,
    settings: Timeline,
) -> tuple[Blend, float]:
    """Choose the blend and the grammar's pseudocount, by the timelines of held-out scores."""
    widest = max(tiers.columns, key=lambda own: own.stop - own.start)
    targets = np.concatenate([each.targets[:, widest] for each in stretches])
    known = targets.any(axis=1)
    scores = np.concatenate(regressed)[known, widest].astype(float)
    sharpness = min(calibrate(scores, targets[known].argmax(axis=1)).sharpness, _MOST_SHARPNESS)

    @cache
    def decoding(fold: int, pseudocount: float) -> Decoding:
        grammars = _grammars([each for each in stretches if each.fold != fold], tiers, pseudocount)
        return Decoding(tiers, grammars, patience=len(targets), refine=True)

    def objective(pseudocount: float, **weights: float) -> float:
        blend = Blend(sharpness, **weights)
        found = [
            decoding(each.fold, pseudocount).segments(
                blend.scores(each.annotation.times, own_regressed, own_logits, tiers, frequencies)
            )
            for each, own_regressed, own_logits in zip(stretches, regressed, logits, strict=True)
        ]
        result = score_timelines(
            [each.annotation.bouts for each in stretches],
            found,
            [each.annotation.times[-1, 1] for each in stretches],
            gaps=settings.gaps,
        )
        # Each label counts equally in the last term, so that a rare one is not given up.
        by_label = [(each.precision.value * each.recall.value) ** 0.5 for each in result.per_class]
        return (result.accuracy.value + result.f1["0.5"].value + float(np.mean(by_label))) / 2

    best = _coordinate_search(_DECODER_OPTIONS, objective)
    pseudocount = best.pop("pseudocount")
    return Blend(sharpness, **best), pseudocount

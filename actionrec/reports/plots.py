"""Figures, drawn without pyplot so that no display is needed."""

import io
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from actionrec.arrays import Array, Arrays
from actionrec.labels import NONE, is_none
from actionrec.store.timelines import Timeline
from actionrec.templates.mixtures import MEAN, WEIGHT, BlockMixtures
from actionrec.text import printable
from actionrec.timelines.intervals import of_bouts, union
from actionrec.timelines.segmenter import Segment
from actionrec.timelines.tiers import group_labels

DIRECTIONS = {"right": 0.0, "down": np.pi / 2, "left": np.pi, "up": -np.pi / 2}  # y points down

_GREY = "#dddddd"
# Distinct from each other, and light enough for black text. Grey is kept for "none".
_PALETTE = (
    "#5b9bd5", "#ff9f40", "#5cbf60", "#f0706a", "#b08fd8", "#c49a6c", "#f29ad0", "#cfd04a",
    "#3cc8d8", "#b5d0f0", "#ffd6a0", "#b4e6a4", "#ffbcb8", "#dccbf0", "#3fae9a", "#ffe14d",
)  # fmt: skip
_MOST_TIMELINES, _MOST_ROWS = 40, 120  # in one picture
_LEAST_ARROW_WEIGHT = 0.15  # of a direction in its block's mixture, for it to be drawn


def render(figure: Figure, kind: str) -> bytes:
    """Give a figure as the content of a file of this kind, such as "png"."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # A label may be in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=130)
    return buffer.getvalue()


def plain(text: str) -> str:
    """Shorten a label to fit an axis, and keep Matplotlib from reading it as mathematics."""
    text = printable(text)
    return (text if len(text) <= 30 else f"{text[:29]}…").replace("$", r"\$")


def direction_colours(angles: Array, strength: Array | float = 1.0) -> Array:
    """Give (..., 3) RGB in 0..1 for angles in radians. `strength` is the saturation."""
    hue = angles / (2 * np.pi) % 1
    return hsv_to_rgb(np.stack(np.broadcast_arrays(hue, strength, 1.0), axis=-1))


def timeline_colours(timelines: Sequence[Timeline]) -> dict[str, str]:
    """Give every label of these timelines a colour of its own, as "#rrggbb"."""
    labels = {NONE}
    for each in timelines:
        labels.update(each.classes, (bout.label for bout in (*each.segments, *(each.truth or ()))))
    actions = sorted(label for label in labels if not is_none(label))
    # Beyond the palette, steps of the golden ratio keep the hues apart.
    more = (to_hex(hsv_to_rgb((0.618 * n % 1, 0.55, 0.85)).tolist()) for n in range(len(actions)))
    colours = dict(zip(actions, (*_PALETTE, *more), strict=False))
    return colours | dict.fromkeys(sorted(labels - set(actions)), _GREY)


def _figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def models(views: dict[str, BlockMixtures]) -> Figure:
    """Draw each block's main directions and mean magnitude (Benabbas et al., Figures 2 and 7)."""
    figure = Figure((10, 3.7 * len(views)), layout="constrained")
    rows = figure.subplots(len(views), 2, squeeze=False)
    for (name, model), (left, right) in zip(views.items(), rows, strict=True):
        weight, angle = model.direction[..., WEIGHT], model.direction[..., MEAN]
        y, x, _ = shown = np.nonzero(weight > _LEAST_ARROW_WEIGHT)
        busyness = model.count[y, x] / max(model.count.max(), 1)
        reach = 1.3 * np.sqrt(weight[shown] * busyness**0.3)  # in blocks
        if len(x):
            left.quiver(
                x,
                y,
                reach * np.cos(angle[shown]),
                reach * np.sin(angle[shown]),
                color=0.85 * direction_colours(angle[shown]),
                angles="xy",
                scale_units="xy",
                scale=1,
                width=0.004,
            )
        speed = np.sum(model.magnitude[..., WEIGHT] * model.magnitude[..., MEAN], axis=-1)
        image = right.imshow(np.ma.masked_where(model.count == 0, speed), cmap="viridis", vmin=0)
        figure.colorbar(image, ax=right, shrink=0.8, label="pixels a frame")
        left.set(xlim=right.get_xlim(), ylim=right.get_ylim(), aspect="equal")
        for axes, title in ((left, "direction"), (right, "magnitude")):
            axes.set(title=f"{title}, {name} grid", xticks=[], yticks=[])
    keys = [
        Patch(color=(0.85 * direction_colours(np.array(angle))).tolist(), label=name)
        for name, angle in DIRECTIONS.items()
    ]
    title = "Direction of motion. A longer arrow is a commoner direction."
    figure.legend(handles=keys, title=title, loc="outside lower left", ncols=4, frameon=False)
    return figure


def lanes_of(segments: Sequence[Segment]) -> list[int]:
    """Number a lane for each segment. A label keeps its lane, and each `who` has its own lanes."""
    rows: dict[str, dict[str, list[Segment]]] = defaultdict(lambda: defaultdict(list))
    for segment in segments:
        rows[segment.who][segment.label].append(segment)
    lanes: dict[tuple[str, str], int] = {}
    for who in sorted(rows):
        first = max(lanes.values(), default=-1) + 1
        unions = {label: union(of_bouts(own, np.inf)) for label, own in rows[who].items()}
        for lane, labels in enumerate(sorted(group_labels([unions]), key=min), first):
            lanes |= {(who, label): lane for label in labels}
    return [lanes[segment.who, segment.label] for segment in segments]


def timelines(shown: Sequence[Timeline]) -> Figure:
    """Draw a row for each video, and above it one for its annotations if it has them."""
    rows: list[tuple[str, Sequence[Segment]]] = []
    for each in shown[:_MOST_TIMELINES]:
        name = os.path.basename(each.video)[-18:] if len(shown) > 1 else ""
        sides = {"": each.segments}
        if each.truth is not None:
            sides = {"truth": each.truth, "predicted": each.segments}
        for side, bouts in sides.items():
            for who in sorted({bout.who for bout in bouts}) or [""]:
                title = " ".join(filter(None, (name, who, side)))
                rows.append((title, [bout for bout in bouts if bout.who == who]))
    is_cut_short = len(shown) > _MOST_TIMELINES or len(rows) > _MOST_ROWS
    rows = rows[:_MOST_ROWS]
    labels = {segment.label for _, segments in rows for segment in segments}
    longest_label = max((len(plain(label)) for label in labels), default=1)
    key_columns = 110 // (longest_label + 8)
    figure, axes = _figure(10, 1.3 + 0.3 * len(rows) + 0.22 * (len(labels) // key_columns))
    colours = timeline_colours(shown)
    longest = max(each.seconds for each in shown[:_MOST_TIMELINES])
    unit, unit_seconds = ("minutes", 60) if longest > 600 else ("seconds", 1)
    for row, (_, segments) in enumerate(rows):
        lanes, spans = lanes_of(segments), defaultdict(list)
        height = 0.85 / (max(lanes, default=0) + 1)
        limits = of_bouts(segments, np.inf) / unit_seconds
        for segment, lane, (start, end) in zip(segments, lanes, limits, strict=True):
            spans[segment.label, lane].append((start, end - start))
        for (label, lane), own in spans.items():
            axes.broken_barh(own, (row - 0.425 + lane * height, height), facecolor=colours[label])
    axes.set_yticks(range(len(rows)), [plain(name.strip()) for name, _ in rows], size=8)
    axes.set(xlabel=unit, xlim=(0, longest / unit_seconds or None), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(left=False)
    if is_cut_short:
        axes.set_title(f"Only the first rows of {len(shown)} videos", size=9)
    keys = [Patch(color=colours[label], label=plain(label)) for label in sorted(labels)]
    figure.legend(handles=keys, loc="outside upper center", ncols=key_columns, frameon=False)
    return figure


def vectors(arrays: Arrays, title: str, *, across: str = "position in the vector") -> Figure:
    """Draw named arrays, each as a strip of its values with its own scale of colours."""
    figure = Figure((10, 0.9 + 1.2 * len(arrays)), layout="constrained")
    figure.suptitle(title, size=11)
    strips = figure.subplots(len(arrays), squeeze=False)[:, 0]
    for axes, (name, array) in zip(strips, arrays.items(), strict=True):
        values = array.astype(np.float32).reshape(-1, array.shape[-1])
        limit = float(np.quantile(np.abs(values), 0.99)) or 1
        image = axes.imshow(
            values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
        )
        figure.colorbar(image, ax=axes, aspect=6, pad=0.01, label="value")
        axes.set(yticks=[], ylabel=name.replace("/", "\n"))
    strips[-1].set_xlabel(across)
    return figure


def cells(times: Array, activity: Array, descriptions: Array) -> Figure:
    """Draw how much moves through a recording, and which of its moments look alike.

    Parameters
    ----------
    times
        (moments, 2) starts and ends in seconds.
    activity
        (moments,) tracks or vectors a frame.
    descriptions
        (moments, length).
    """
    figure = Figure((7.5, 8), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(1, 4))
    edges = np.r_[times[:, 0], times[-1, 1]]
    above.stairs(activity, edges, fill=True, color=_PALETTE[0])
    above.set(title="How much moves", ylabel="tracks or vectors\na frame")
    centred = descriptions - descriptions.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    similarity = centred @ centred.T
    limit = float(np.quantile(np.abs(similarity), 0.97)) or 1
    image = below.pcolormesh(
        edges, edges, similarity, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True
    )
    below.set(title="Which moments are alike", xlabel="seconds", ylabel="seconds")
    below.invert_yaxis()
    figure.colorbar(image, ax=below, shrink=0.6, extend="both", label="cosine of their features")
    return figure

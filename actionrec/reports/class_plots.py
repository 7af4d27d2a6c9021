"""Figures of how well each class is recognised, and of what it is confused with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from actionrec.arrays import Array
from actionrec.evaluation.clips import Metrics
from actionrec.labels import NONE
from actionrec.reports.plots import plain

_BLUE, _ORANGE = "#2b6cb0", "#f0a04b"
_MOST_INCHES = 16  # of a confusion matrix's side
_MOST_COUNTED = 110  # classes. Beyond this, a cell is too small for its number


@dataclass(frozen=True)
class _Confusion:
    labels: Sequence[str]
    amounts: Array  # (true labels, predicted labels)
    shares: Array  # the same, as shares of each true label
    unit: str  # of the amounts

    @classmethod
    def of(cls, metrics: Metrics) -> _Confusion:
        if "confusion" in metrics:
            counts = np.array(metrics["confusion"])
            tests = np.array([row["tested"] for row in metrics["per_class"]])
            return cls(metrics["classes"], counts, counts / np.maximum(tests, 1)[:, None], "clips")
        rows = metrics["confused_seconds"]
        labels = [row["label"] for row in metrics["per_class"]]
        if NONE in rows or any(NONE in row for row in rows.values()):
            labels.append(NONE)
        seconds = np.array(
            [[rows.get(true, {}).get(found, 0) for found in labels] for true in labels]
        )
        shares = seconds / np.maximum(seconds.sum(axis=1, keepdims=True), 1e-9)
        return cls(labels, seconds, shares, "seconds")


def confusion(metrics: Metrics) -> Figure:
    """Draw the confusion matrix of clips or of timelines."""
    matrix = _Confusion.of(metrics)
    side = _side(len(matrix.labels))
    figure = Figure((side + 0.6, side), layout="constrained")
    _draw_confusion(figure.subplots(), matrix)
    return figure


def recall(metrics: Metrics) -> Figure:
    """Draw each class's recall, the best first."""
    rows = sorted(metrics["per_class"], key=lambda row: row["recall"])
    figure = Figure((6.5, min(1 + 0.2 * len(rows), 100)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(rows)), [100 * row["recall"] for row in rows], color=_BLUE)
    axes.set_yticks(range(len(rows)), [plain(row["label"]) for row in rows], size=9)
    axes.set(xlim=(0, 100), ylim=(-0.6, len(rows) - 0.4), xlabel="recall, %")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def class_figures(metrics: Metrics, title: str) -> Figure:
    """Draw each class's recall and precision, beside the confusions if the metrics have them."""
    has_confusion = "confusion" in metrics or "confused_seconds" in metrics
    side = _side(len(metrics["per_class"]))
    widths = [4.5, side + 0.8] if has_confusion else [8]
    figure = Figure((sum(widths), side + 0.5), layout="constrained")
    figure.suptitle(title, size=11, wrap=True)
    axes = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    _draw_bars(axes[0], metrics["per_class"])
    if has_confusion:
        _draw_confusion(axes[1], _Confusion.of(metrics))
    return figure


def class_list(classes: Sequence[str], title: str) -> Figure:
    """Name the classes of a recognizer that has no held-out figures."""
    columns = 3
    rows = math.ceil(len(classes) / columns)
    figure = Figure((8, 1.2 + 0.25 * rows), layout="constrained")
    figure.suptitle(title, size=11, wrap=True)
    axes = figure.subplots()
    axes.set(xlim=(0, columns), ylim=(rows - 0.5, -0.5))
    axes.set_axis_off()
    for number, label in enumerate(classes):
        axes.text(number // rows, number % rows, f"• {plain(label)}", va="center", color=_BLUE)
    return figure


def _side(classes: int) -> float:
    return min(3.6 + 0.2 * classes, _MOST_INCHES)


def _font_size(classes: int) -> float:
    return max(min(10.0, 480 / classes), 1.5)


def _draw_bars(axes: Axes, rows: Sequence[Metrics]) -> None:
    places, font = np.arange(len(rows)), _font_size(len(rows))
    kinds = (
        ("recall", "how much of the class is found", _BLUE, -0.2),
        ("precision", "how much of what is found is right", _ORANGE, 0.2),
    )
    for key, meaning, colour, shift in kinds:
        values = [100 * row[key] for row in rows]
        bars = axes.barh(places + shift, values, 0.4, color=colour, label=f"{key}: {meaning}")
        axes.bar_label(bars, fmt="%.0f", padding=2, size=0.8 * font)
    axes.set_yticks(places, [plain(row["label"]) for row in rows], size=font)
    axes.set(xlim=(0, 110), xticks=range(0, 101, 25), ylim=(len(rows) - 0.5, -0.5), xlabel="%")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=8, borderpad=0)


def _draw_confusion(axes: Axes, matrix: _Confusion) -> None:
    size, names = len(matrix.labels), [plain(label) for label in matrix.labels]
    font = _font_size(size)
    image = axes.imshow(100 * matrix.shares, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor", size=font)
    axes.set_yticks(range(size), names, size=font)
    axes.set(xlabel="predicted", ylabel="true")
    axes.set_title(f"Confusion, in {matrix.unit}", size=10)
    amounts = np.rint(matrix.amounts).astype(int)
    if size <= _MOST_COUNTED:
        for row, column in np.argwhere(amounts):
            colour = "white" if matrix.shares[row, column] > 0.55 else "#222222"
            axes.text(
                column, row, str(amounts[row, column]),
                ha="center", va="center", size=0.8 * font, color=colour, in_layout=False,
            )  # fmt: skip
    axes.figure.colorbar(image, ax=axes, shrink=0.6, aspect=30, label="% of the true class")

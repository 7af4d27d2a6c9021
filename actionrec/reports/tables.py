"""Metrics as sentences and tables, which the terminal and the HTML report both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from actionrec.datasets.annotations import Bout
from actionrec.datasets.annotations.json_lines import json_line
from actionrec.datasets.annotations.webvtt import clock
from actionrec.errors import some_of
from actionrec.evaluation.clips import Metrics
from actionrec.text import printable

if TYPE_CHECKING:
    from actionrec.pipeline.recognizer import Training

_MOST_FOLDS, _MOST_CLASSES = 30, 26  # beyond these, a terminal is spared the table


class Number(str):
    """A figure that is already written out, and that a table still aligns to the right."""


@dataclass(frozen=True)
class Table:
    """Rows under a heading, whose `str` is aligned for a terminal."""

    title: str
    head: Sequence[str]
    rows: list[Sequence[object]]

    def cells(self) -> list[list[str]]:
        """Write every cell as text. A float is a share, and becomes a percentage."""
        return [[f"{c:.1%}" if isinstance(c, float) else str(c) for c in row] for row in self.rows]

    def numeric(self) -> list[bool]:
        """Tell which columns hold figures, and so are aligned to the right."""
        return [isinstance(cell, int | float | Number) for cell in self.rows[0]]

    def __str__(self) -> str:
        lines = [list(self.head), *([printable(cell) for cell in row] for row in self.cells())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = (
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(line, widths, self.numeric(), strict=True)
            ).rstrip()
            for line in lines
        )
        return "\n".join([self.title, *text]).lstrip("\n")


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, such as "1 fold" or "3 folds"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def summary(metrics: Metrics) -> list[str]:
    """Give the main figures of an experiment on clips, a sentence to a line."""
    low, high = metrics["interval"]
    top = "".join(f", top-{k} {share:.1%}" for k, share in metrics["top_k"].items() if k != "1")
    lines = [
        f"Accuracy {metrics['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})",
        f"Mean class accuracy {metrics['mean_class_accuracy']:.1%}{top}",
        f"{metrics['clips']} clips, {len(metrics['classes'])} classes, "
        f"{metrics['tested']} tests in {counted(metrics['folds'], 'fold')} ({metrics['protocol']})",
    ]
    if metrics["grouping"]:
        lines.append(f"Clips grouped {metrics['grouping']}")
    remarks = {
        "failed": "Failed clips, counted as misses where tested",
        "no_motion": "Test clips with no motion, counted as misses",
        "absent": "Listed clips that are absent",
        "unlabelled": "Clips left out for having no label",
    }
    lines += [f"{remark}: {metrics[key]}" for key, remark in remarks.items() if metrics[key]]
    if "comparison" in metrics:
        lines += _second_against_first(metrics["accuracy"], metrics["comparison"])
    return lines


def _second_against_first(first_accuracy: float, comparison: Metrics) -> list[str]:
    """Say which of two results is better, with the same sign as in `comparison_table`.

    `comparison` holds the first's accuracy less the second's, so its figures are turned round.
    """
    points = 0 - 100 * comparison["difference"]  # unlike negation, this never gives -0.0
    high, low = (0 - 100 * end for end in comparison["interval"])
    if abs(points) < 1e-9:
        verdict = "as accurate as"
    else:
        verdict = "better than" if points > 0 else "worse than"
    return [
        f"The second result is {verdict} the first: {comparison['other_accuracy']:.1%} against "
        f"{first_accuracy:.1%}, or {points:+.1f} points (95% interval {low:+.1f} to {high:+.1f})",
        f"The second is better on {counted(comparison['only_other_right'], 'clip')} and worse on "
        f"{comparison['only_first_right']:,}: "
        f"p = {comparison['p_value']:.2g} by a paired sign test",
    ]


def training_summary(training: Training) -> str:
    """Say how accurate a recognizer was on held-out samples, and how that was measured."""
    if training.accuracy is None:
        return "no accuracy, since there is nothing to hold out and test on"
    low, high = training.interval
    how = "accuracy on one held-out split" if training.folds == 1 else "cross-validated accuracy"
    grouped = f", grouped {training.grouping}" if training.grouping else ""
    says_nothing = (low, high) == (0, 1)  # as when one recording was tested
    interval = "" if says_nothing else f" (95% interval {low:.1%} to {high:.1%})"
    return f"{how} {training.accuracy:.1%}{interval}{grouped}"


def tables(metrics: Metrics) -> Iterator[Table]:
    """Give the tables of an experiment on clips: its classes, folds and any subsets."""
    head: Sequence[str] = ("class", "precision", "recall", "F1", "tests")
    yield Table("Classes", head, [list(row.values()) for row in metrics["per_class"]])
    if len(metrics["per_fold"]) <= _MOST_FOLDS:
        head = ("fold", "tests", "accuracy", "chosen on its training clips")
        yield Table("Folds", head, [list(row.values()) for row in metrics["per_fold"]])
    if "subsets" in metrics:
        rows: list[Sequence[object]] = [
            (s["accuracy"], ", ".join(s["classes"])) for s in metrics["subsets"]
        ]
        yield Table("Subsets of the classes", ("accuracy", "classes"), rows)


def comparison_table(results: Sequence[Metrics]) -> Table:
    """Make the table of several results, as `evaluation.comparison` gives them."""
    if "edit" in results[0]:
        own_head = ("edit", "F1@0.5", "mAP@0.5", "recordings")
        own = [(r["edit"], r["f1"]["0.5"], r["map"]["0.5"], r["recordings"]) for r in results]
    else:
        own_head = ("mean class", "tests", "folds", "protocol")
        own = [(r["mean_class_accuracy"], r["tested"], r["folds"], r["protocol"]) for r in results]
    rows: list[Sequence[object]] = []
    for result, figures in zip(results, own, strict=True):
        interval = Number("{:.1%} to {:.1%}".format(*result["interval"]))
        test = ("", "") if result is results[0] else ("not paired", "")
        if paired := result["against_first"]:
            test = f"{100 * paired['difference']:+.1f} points", f"{paired['p_value']:.2g}"
        rows.append((result["name"], result["accuracy"], interval, *figures, *map(Number, test)))
    head = ("result", "accuracy", "95% interval", *own_head, "against the first", "p")
    return Table("Results", head, rows)


def as_text(metrics: Metrics) -> str:
    """Lay out all the metrics of an experiment on clips for a terminal."""
    parts = list(tables(metrics))
    if len(metrics["classes"]) <= _MOST_CLASSES:
        numbers = [str(n + 1) for n in range(len(metrics["classes"]))]
        rows: list[Sequence[object]] = [
            (f"{n:>2} {label}", *row)
            for n, label, row in zip(numbers, metrics["classes"], metrics["confusion"], strict=True)
        ]
        parts.insert(1, Table("Confusion (a row for each true class)", ("", *numbers), rows))
    return "\n\n".join([*map(str, parts), "\n".join(summary(metrics))])


def timeline_summary(metrics: Metrics) -> list[str]:
    """Give the main figures of scored timelines, a sentence to a line."""

    def interval(limits: Sequence[float]) -> str:
        if metrics["recordings"] <= 1:  # one recording says nothing of the spread
            return ""
        return " (95% interval {:.1%} to {:.1%})".format(*limits)

    folds = (
        f" in {counted(metrics['folds'], 'fold')} ({metrics['protocol']})"
        if metrics["folds"]
        else ""
    )
    gaps = "is left out" if metrics["gaps"] == "ignore" else "is background"
    lines = [
        f"Frame accuracy {metrics['accuracy']:.1%}{interval(metrics['interval'])}",
        f"Edit score {metrics['edit']:.1%}{interval(metrics['edit_interval'])}",
        *(
            f"F1 at IoU {k} {v:.1%}{interval(metrics['f1_interval'][k])}"
            for k, v in metrics["f1"].items()
        ),
        "mAP " + ", ".join(f"{value:.1%} at IoU {iou}" for iou, value in metrics["map"].items()),
        f"{counted(metrics['recordings'], 'recording')}{folds}; unannotated time {gaps}",
    ]
    if metrics["grouping"]:
        lines.append(f"Recordings grouped {metrics['grouping']}")
    remarks = {
        "failures": "Failed, and left out",
        "unpredicted": "Annotated, but with no timeline, and left out",
        "unannotated": "Not annotated, and left out",
    }
    named = (
        f"{text} ({len(metrics[key])}): {some_of(metrics[key], 3)}"
        for key, text in remarks.items()
        if metrics[key]
    )
    return lines + list(map(printable, named))


def timeline_tables(metrics: Metrics) -> Iterator[Table]:
    """Give the tables of scored timelines: their labels, and each fold's choices."""
    keys = ("label", "precision", "recall", "true_bouts", "found_bouts")
    head = ("label", "precision", "recall", "true bouts", "found bouts")
    yield Table(
        "Labels, by time", head, [[row[key] for key in keys] for row in metrics["per_class"]]
    )
    if 0 < metrics["folds"] <= _MOST_FOLDS:
        yield Table(
            "Folds", ("fold", "chosen on its training recordings"), list(metrics["choices"].items())
        )


def timeline_text(metrics: Metrics) -> str:
    """Lay out all the metrics of scored timelines for a terminal."""
    return "\n\n".join([*map(str, timeline_tables(metrics)), "\n".join(timeline_summary(metrics))])


def segment_line(video: str, segment: Bout, *, as_json: bool, named: bool = False) -> str:
    """Write a segment as `detect` prints it. JSON always names the video, and text if `named`."""
    if as_json:
        return json_line(video, segment).rstrip("\n")
    times = "  ".join(clock(round(1000 * time)) for time in (segment.start, segment.end))
    words = [times, f"{segment.score:4.0%}", segment.who, segment.label, video if named else ""]
    return printable("  ".join(filter(None, words)))

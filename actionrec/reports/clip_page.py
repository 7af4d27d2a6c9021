"""The report on clips: a confusion matrix that opens them, the mistakes, and doubtful labels."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.clips import Clip
from actionrec.evaluation.clips import Metrics
from actionrec.evaluation.doubts import SuspectLabel, doubtful_labels, held_out_probabilities
from actionrec.reports import class_plots, plots
from actionrec.reports.export import prediction_columns, table_rows
from actionrec.reports.folder import ReportRequest, csv_bytes
from actionrec.reports.media import Media, clip_media
from actionrec.reports.tables import Table, comparison_table, summary, tables
from actionrec.settings.resolve import DEFAULTS, flatten
from actionrec.stages.neighbours import nearest_training_clips
from actionrec.store.predictions import Predictions
from actionrec.text import legible

log = logging.getLogger(__name__)

_NEAREST = 3  # training clips shown beside each mistake
_RIGHT_VIDEOS = 1000  # rightly labelled clips that get a video, unless all are asked for
_LISTED = 100  # rows in a table of clips; the gallery and the CSV files have them all


def write_clip_report(
    request: ReportRequest, metrics: Metrics, predictions: Predictions, path: Path
) -> None:
    """Write the page, its videos, its plots and the predictions as CSV.

    Parameters
    ----------
    path
        The predictions' file, from which the clips' features are found.
    """
    probabilities = held_out_probabilities(predictions)
    doubts = doubtful_labels(predictions, probabilities)
    doubt_table = _doubt_table(predictions, doubts)
    files = _plots(metrics) | {
        "predictions.csv": csv_bytes(table_rows([prediction_columns(predictions)])),
        "doubts.csv": csv_bytes([doubt_table.head, *doubt_table.cells()]),
    }
    request.check(files)

    mistakes = np.flatnonzero(~predictions.right & (predictions.problem == ""))
    nearest = nearest_training_clips(predictions, path, mistakes, _NEAREST)
    clips = _clips(predictions, nearest)
    settings = flatten(predictions.header.settings)
    shown = _shown_clips(request, predictions, probabilities, nearest)
    picture_rate: Any = (DEFAULTS | settings)["video.picture_rate"]
    spans = [(clips[name].source, clips[name].span) for name in shown]
    media = dict(zip(shown, clip_media(request, spans, picture_rate), strict=True))

    headline, *lines = summary(metrics)
    context = {
        "headline": headline,
        "lines": lines,
        "comparison": comparison_table(metrics["results"]) if "results" in metrics else None,
        "matrix": _matrix(predictions),
        "doubts": _shortened(doubt_table),
        "tables": [*tables(metrics), _problem_table(predictions), _changed_settings(settings)],
        "settings": _settings_table("", settings),
        "data": {
            "classes": [legible(label) for label in predictions.classes.tolist()],
            "clips": [_clip_data(clip, media.get(name)) for name, clip in clips.items()],
            "tests": _test_data(predictions, probabilities, nearest, list(clips)),
            "folds": predictions.fold_names.tolist(),
            "doubts": [doubt.row for doubt in doubts],
            "whyNoVideo": _why_no_video(request, predictions),
        },
    }
    videos = [each.video for each in media.values() if each.video]
    posters = [video.replace(".mp4", ".jpg") for video in videos]
    request.publish("clips.html", context, files, videos + posters)


def _plots(metrics: Metrics) -> dict[str, bytes]:
    figures = {"confusion": class_plots.confusion(metrics), "recall": class_plots.recall(metrics)}
    return {
        f"{name}.{kind}": plots.render(figure, kind)
        for name, figure in figures.items()
        for kind in ("png", "pdf")
    }


def _clips(predictions: Predictions, nearest: Mapping[int, list[str]]) -> dict[str, Clip]:
    """Give the clips that the page names, by id. An older file does not know their sources."""
    labels = dict(zip(predictions.clip.tolist(), predictions.label.tolist(), strict=True))
    known = {clip.id: clip for clip in predictions.origins.clips} if predictions.origins else {}
    named = [*labels, *(name for names in nearest.values() for name in names)]
    return {name: known.get(name) or Clip(name, "", labels.get(name, "")) for name in named}


def _shown_clips(
    request: ReportRequest,
    predictions: Predictions,
    probabilities: Array,
    nearest: Mapping[int, list[str]],
) -> list[str]:
    """Choose the clips that get a video: every miss with its neighbours, and some right ones."""
    if request.video == "none":
        return []
    if not predictions.origins:
        log.warning("these predictions do not say where the videos are; classify again to see them")
        return []
    right = np.flatnonzero(predictions.right)
    if request.video == "auto" and len(right) > _RIGHT_VIDEOS:
        least_sure_first = right[np.argsort(probabilities[right].max(axis=1), kind="stable")]
        labels = predictions.label[least_sure_first]
        quota = max(_RIGHT_VIDEOS // len(predictions.classes), 1)
        by_class = [least_sure_first[labels == label][:quota] for label in predictions.classes]
        right = np.concatenate(by_class)
    tested = predictions.clip[np.r_[np.flatnonzero(~predictions.right), right]].tolist()
    return list(dict.fromkeys([*tested, *(name for names in nearest.values() for name in names)]))


def _why_no_video(request: ReportRequest, predictions: Predictions) -> str:
    if not predictions.origins:
        return "These predictions do not say where the videos are."
    return "No video." if request.video == "none" else "--report-video all adds this video."


def _clip_data(clip: Clip, media: Media | None) -> dict[str, str]:
    data = {"id": legible(clip.id), "label": legible(clip.label)}
    if media:
        data |= {"video": media.video} if media.video else {"problem": media.problem}
    return data


def _predicted_columns(predictions: Predictions) -> Array:
    """Give each test's predicted class, or the number of classes if it got no answer."""
    columns = np.searchsorted(predictions.classes, predictions.predicted)
    return np.where(predictions.predicted == "", len(predictions.classes), columns)


def _test_data(
    predictions: Predictions,
    probabilities: Array,
    nearest: Mapping[int, list[str]],
    clip_ids: Sequence[str],
) -> dict[str, list[Any]]:
    """Give a column for each fact, which is smaller and quicker to parse than a list of records."""
    number, rows = {name: n for n, name in enumerate(clip_ids)}, np.arange(len(probabilities))
    return {
        "clip": [number[name] for name in predictions.clip.tolist()],
        "truth": predictions.truth.tolist(),
        "predicted": _predicted_columns(predictions).tolist(),
        "probability": probabilities.max(axis=1).round(3).tolist(),
        "ownProbability": probabilities[rows, predictions.truth].round(3).tolist(),
        "fold": predictions.fold.tolist(),
        "problem": predictions.problem.tolist(),
        "nearest": [[number[name] for name in nearest.get(row, [])] for row in rows.tolist()],
    }


def _matrix(predictions: Predictions) -> dict[str, object]:
    """Give the confusion matrix's names, and its cells that are not empty."""
    classes, truth = predictions.classes.tolist(), predictions.truth.tolist()
    counts = Counter(zip(truth, _predicted_columns(predictions).tolist(), strict=True))
    tests = Counter(truth)
    unanswered = ["(no answer)"] if (predictions.predicted == "").any() else []
    cells = [
        {"row": row, "column": column, "count": count, "share": round(count / tests[row], 2)}
        for (row, column), count in sorted(counts.items())
    ]
    return {"rows": classes, "columns": classes + unanswered, "cells": cells}


def _doubt_table(predictions: Predictions, doubts: Iterable[SuspectLabel]) -> Table:
    rows: list[Sequence[object]] = [
        (
            predictions.clip[doubt.row],
            predictions.label[doubt.row],
            doubt.own_probability,
            predictions.classes[doubt.suggested],
            doubt.probability,
        )
        for doubt in doubts
    ]
    head = ("clip", "labelled", "probability", "looks like", "its probability")
    return Table("Likely wrong labels", head, rows)


def _problem_table(predictions: Predictions) -> Table:
    unjudged = predictions.problem != ""
    problems = dict(zip(predictions.clip[unjudged], predictions.problem[unjudged], strict=True))
    rows: list[Sequence[object]] = list((problems | predictions.failures).items())
    return _shortened(Table("Clips that could not be judged", ("clip", "cause"), rows))


def _shortened(table: Table) -> Table:
    if len(table.rows) <= _LISTED:
        return table
    title = f"{table.title} (the first {_LISTED} of {len(table.rows):,})"
    return replace(table, title=title, rows=table.rows[:_LISTED])


def _changed_settings(settings: Mapping[str, object]) -> Table:
    def differs(key: str, value: object) -> bool:
        return (tuple(value) if isinstance(value, list) else value) != DEFAULTS.get(key)

    changed = {
        key: value
        for key, value in settings.items()
        if key in ("preset", "method") or differs(key, value)
    }
    return _settings_table("The method, the preset and any settings that were changed", changed)


def _settings_table(title: str, flat: Mapping[str, object]) -> Table:
    return Table(title, ("key", "value"), [(key, str(value)) for key, value in flat.items()])

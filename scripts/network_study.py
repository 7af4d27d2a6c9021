"""Measure few labels, words and unknown actions on J-HMDB, and time the network in PyTorch.

    actionrec run JHMDB -o WORK --splits LISTS --appearance
    python scripts/network_study.py WORK

It takes the vectors that `run` left in WORK. Each figure is a mean over the official splits.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import head, row
from sklearn.metrics import roc_auc_score

from actionrec.classifiers.base import DOUBT
from actionrec.classifiers.calibration import calibrate
from actionrec.classifiers.splitting import inner_folds
from actionrec.pipeline.experiment import cross_validate
from actionrec.pipeline.words import recognizer_from_words
from actionrec.stages.classify import open_experiment
from actionrec.stages.feature_folders import FeatureFolder
from actionrec.stages.workers import ExecutionOptions
from actionrec.store.artifact import Header
from actionrec.store.index import read_index

DRAWS = 3  # of the few clips, for each split
BINS = 10  # of the calibration error


def scores_of(experiment, train, test):
    """For each of these folds, (tests, classes + 1): the scores, and then the best one's doubt."""
    folds = replace(
        experiment.folds, names=list(map(str, range(len(train)))), train=train, test=test
    )
    encodings = [replace(experiment.encodings[0], folds=list(range(len(train))))]
    found = cross_validate(replace(experiment, folds=folds, encodings=encodings), Header("", ""))
    scores = np.column_stack([found.scores, found.details[DOUBT]])
    return [scores[found.fold == n] for n in range(len(train))]


def accuracy(experiment, train, test):
    results = zip(scores_of(experiment, train, test), test, strict=True)
    return np.mean(
        [np.mean(s[:, :-1].argmax(axis=1) == experiment.labels[own]) for s, own in results]
    )


def few(experiment, count):
    random, folds, labels = np.random.default_rng(0), experiment.folds, experiment.labels
    train = np.zeros((DRAWS * len(folds.train), len(labels)), bool)
    for drawn, whole in zip(train, np.tile(folds.train, (DRAWS, 1)), strict=True):
        for label in np.unique(labels):
            drawn[random.choice(np.flatnonzero(whole & (labels == label)), count, False)] = True
    return accuracy(experiment, train, np.tile(folds.test, (DRAWS, 1)))


def from_words(experiment):
    model = recognizer_from_words(experiment.classes.tolist(), experiment.settings).model
    load, labels = experiment.encodings[0].load, experiment.labels
    right = np.array([model.scores(load(n, 0)).argmax() == y for n, y in enumerate(labels)])
    return np.mean([right[test].mean() for test in experiment.folds.test])


def calibrated(experiment, train, test):
    """Calibrate as `train` does, on five grouped folds. Also give the test clips' scores."""
    labels, inner = experiment.labels, np.full(len(train), -1)
    inner[train] = inner_folds(labels[train], experiment.folds.groups.numbers[train], 5)
    held = np.arange(5)[:, None] == inner
    *scores, tested = scores_of(experiment, np.r_[train & ~held, [train]], np.r_[held, [test]])
    truth = np.concatenate([labels[own] for own in held])
    held_out = np.concatenate(scores)
    return calibrate(held_out[:, :-1], truth, held_out[:, -1]), tested[:, :-1], tested[:, -1]


def unknown(experiment):
    """AUROC, and the shares of known and of unknown clips that get a label. A third is left out."""
    results, labels = [], experiment.labels
    for third, (train, test) in enumerate(
        zip(experiment.folds.train, experiment.folds.test, strict=True)
    ):
        is_known = labels % 3 != third
        calibration, scores, doubts = calibrated(experiment, train & is_known, test)
        known, truth = (
            np.array(list(map(calibration.known, scores, np.nan_to_num(doubts), strict=True))),
            is_known[test],
        )
        kept = known >= 0.05
        results.append([roc_auc_score(truth, known), kept[truth].mean(), kept[~truth].mean()])
    return np.mean(results, axis=0)


def calibration_error(experiment):
    confidence, right = [], []
    for train, test in zip(experiment.folds.train, experiment.folds.test, strict=True):
        calibration, scores, _ = calibrated(experiment, train, test)
        judged = np.isfinite(scores).any(axis=1)
        confidence += [calibration.probabilities(each).max() for each in scores[judged]]
        right += list((scores.argmax(axis=1) == experiment.labels[test])[judged])
    bins = np.minimum(np.array(confidence) * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, np.array(confidence) - right)).sum() / len(right)


def pytorch_seconds(name):
    """CPU seconds for the network alone on one clip, as its own code runs it."""
    import torch
    import transformers

    torch.set_num_threads(1)
    model, clip = transformers.AutoModel.from_pretrained(name), torch.rand(1, 8, 3, 224, 224)
    times = []
    with torch.inference_mode():
        for _ in range(6):
            start = time.process_time()
            model.get_video_features(clip)
            times.append(time.process_time() - start)
    return np.median(times)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work / "fisher"
    folders = [FeatureFolder(read_index(work / name)) for name in ("fisher", "appearance")]
    head("Features", "Five clips", "One clip", "AUROC", "Known kept", "Unknown kept", "ECE")
    for name, used in (("Motion", folders[:1]), ("With appearance", folders)):
        experiment = open_experiment(used, ExecutionOptions(1), work)
        shares = few(experiment, 5), few(experiment, 1), *unknown(experiment)
        row(name, *(f"{share:.3f}" for share in (*shares, calibration_error(experiment))))
    print(f"From the class names alone: {from_words(experiment):.1%}")
    seconds = pytorch_seconds(experiment.settings.appearance.model)
    print(f"The network alone in PyTorch: {seconds:.2f} CPU s a clip")


if __name__ == "__main__":
    main()

import numpy as np
import pytest

from actionrec.errors import UsageError
from actionrec.evaluation.clips import evaluate
from tests.helpers import predictions

SCORES = [[3, 2, 1], [1, 2, 3], [2, 3, 1], [3, 2, 1], [1, 2, 3], [-np.inf] * 3]
TRUTH = [0, 0, 1, 1, 2, 2]


def test_known_figures():
    metrics = evaluate(predictions(TRUTH, SCORES), subsets=True)
    assert metrics["accuracy"] == metrics["mean_class_accuracy"] == 0.5
    assert metrics["no_motion"] == 1
    assert metrics["interval"] == pytest.approx([0.1876, 0.8124], abs=1e-4)
    assert metrics["top_k"] == pytest.approx({"1": 3 / 6, "2": 4 / 6})
    assert metrics["confusion"] == [[1, 0, 1], [1, 1, 0], [0, 0, 1]]
    assert metrics["per_class"][1] == pytest.approx(
        {"label": "b", "precision": 1, "recall": 0.5, "f1": 2 / 3, "tested": 2}
    )
    subsets = {"".join(subset["classes"]): subset["accuracy"] for subset in metrics["subsets"]}
    assert subsets == {"ab": 0.5, "ac": 0.5, "bc": 0.75, "abc": 0.5}


def test_official_splits_are_averaged_and_other_folds_pooled():
    folds = [0, 1, 1, 1, 1, 1]
    assert evaluate(predictions(TRUTH, SCORES, folds=folds, protocol="official"))["accuracy"] == 0.7
    pooled = evaluate(predictions(TRUTH, SCORES, folds=folds))
    assert pooled["accuracy"] == 0.5
    assert [(row["tested"], row["accuracy"]) for row in pooled["per_fold"]] == [(1, 1), (5, 0.4)]


def test_the_paired_test_is_mcnemars():
    first, second = (
        predictions([0] * 20, np.eye(2)[wrong.astype(int)])
        for wrong in (np.arange(20) < 1, np.arange(20) > 10)
    )
    result = evaluate(first, second)["comparison"]
    assert (result["only_first_right"], result["only_other_right"]) == (9, 1)
    assert result["difference"] == 0.4
    assert evaluate(first, first)["comparison"]["p_value"] == 1
    assert result["p_value"] == pytest.approx(22 / 1024)
    reach = 1.96 * np.sqrt((0.5 - 0.4**2) / 20)
    assert result["interval"] == pytest.approx([0.4 - reach, 0.4 + reach], abs=1e-4)
    with pytest.raises(UsageError, match="same clips"):
        evaluate(first, predictions(TRUTH, SCORES))


def test_too_many_subsets_are_refused():
    with pytest.raises(UsageError, match="8,178 subsets"):
        evaluate(predictions(range(13), np.eye(13)), subsets=True)

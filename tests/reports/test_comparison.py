"""Several results in one table, and the names that keep them apart."""

import numpy as np
import pytest

from actionrec.datasets.annotations import Bout
from actionrec.evaluation.segments import disagreements, score_timelines
from actionrec.store.predictions import write_predictions
from actionrec.store.timelines import Timeline
from tests.helpers import BY_SUBJECT, cli, cli_json, predictions, rewritten, stamps
from tests.reports.drawn import store_result


def test_any_number_of_predictions_are_compared_with_the_first(tmp_path):
    answers = {"base": [1] * 6 + [0] * 2, "better": [0] * 8, "fewer": [0, 1]}
    paths = [tmp_path / name / "predictions.h5" for name in answers]
    for path, own in zip(paths, answers.values(), strict=True):
        write_predictions(path, predictions([0] * len(own), np.eye(2)[own]))
    base, better, fewer = cli_json("evaluate", *paths)["results"]
    assert [(row["name"], row["accuracy"]) for row in (base, better, fewer)] == (
        [("base", 0.25), ("better", 1), ("fewer", 0.5)]
    )
    assert better["against_first"]["p_value"] == pytest.approx(2 / 2**6)
    assert base["against_first"] is fewer["against_first"] is None
    *_, second, third = cli("evaluate", *(path.parent for path in paths)).stdout.splitlines()
    assert (second.split()[-3:], third.endswith("not paired")) == (
        ["+75.0", "points", "0.031"],
        True,
    )

    assert cli_json("evaluate", *paths[:2])["comparison"]["difference"] == -0.75
    assert not {"results", "comparison"} & cli_json("evaluate", paths[0]).keys()


@pytest.mark.parametrize(
    ("order", "points", "verdict", "clips"),
    [
        ("ab", "+75.0", "better than the first: 100.0% against 25.0%", "6 clips and worse on 0"),
        ("ba", "-75.0", "worse than the first: 25.0% against 100.0%", "0 clips and worse on 6"),
        ("aa", "+0.0", "as accurate as the first: 25.0% against 25.0%", "0 clips and worse on 0"),
    ],
)
def test_the_sentences_on_two_results_agree_with_the_table(tmp_path, order, points, verdict, clips):
    for name, answers in {"a": [1] * 6 + [0] * 2, "b": [0] * 8}.items():
        write_predictions(tmp_path / f"{name}.h5", predictions([0] * 8, np.eye(2)[answers]))
    paths = [tmp_path / f"{name}.h5" for name in order]
    _, _, _, row, *_, difference, test = cli("evaluate", *paths).stdout.splitlines()
    assert row.split()[-3] == points
    assert difference.startswith(f"The second result is {verdict}, or {points} points")
    low, _, high = difference.rstrip(")").split()[-3:]
    assert float(low) <= float(points) <= float(high)
    assert test.startswith(f"The second is better on {clips}")


def test_timelines_of_the_same_videos_are_compared_and_others_are_pooled(tmp_path):
    def table(name, *rows):
        (tmp_path / name).write_text("\n".join(["video,start,end,label", *rows]))
        return tmp_path / name

    truth = "--truth", table("truth.csv", "x.mp4,0,10,a", "y.mp4,0,10,a")
    x, y = table("x.csv", "x.mp4,0,5,a"), table("y.csv", "y.mp4,0,9,a")
    pooled = cli_json("evaluate", x, y, *truth)
    assert (pooled["accuracy"], "results" in pooled) == (0.7, False)
    _, rival = cli_json("evaluate", x, table("x2.csv", "x.mp4,0,8,a"), *truth)["results"]
    assert rival["against_first"]["difference"] == pytest.approx(0.3)

    stored = [
        store_result(
            tmp_path / f"{end}.h5",
            [Timeline("x", [Bout(0, end, "a")], 10, truth=[Bout(0, 10, "a")])],
        )
        for end in (2, 4, 6)
    ]
    lines = cli("evaluate", *stored).stdout.splitlines()[2:]
    assert [line.split()[:2] for line in lines] == [[f"{n}.h5", f"{n}0.0%"] for n in (2, 4, 6)]


def test_named_runs_share_features_and_keep_their_own_results(videos, own_work):
    before = stamps(own_work)
    for name, split in (
        ("people", BY_SUBJECT),
        ("mirror", (*BY_SUBJECT, "--set=classify.kernel=chi2")),
    ):
        cli("run", videos, "-o", own_work, "--name", name, *split)
    assert [name for name in rewritten(before, own_work) if not name.endswith("index.h5")] == [
        f"fisher/results/{name}/{file}.h5"
        for name in ("mirror", "people")
        for file in ("metrics", "predictions")
    ]
    assert "no slash" in cli("run", videos, "-o", own_work, "--name", "../flow", status=2).stderr


@pytest.mark.parametrize(
    ("gaps", "wrong", "of_none"),
    [
        ("background", [[0, 1], [3, 5], [7, 8]], {"a": 1, "b": 1, "none": 3}),
        ("ignore", [[3, 4], [7, 8]], None),
    ],
)
def test_disagreements_and_confusions_are_what_accuracy_counts(gaps, wrong, of_none):
    truth, found = (
        [Bout(1, 4, "a"), Bout(6, 8, "b")],
        [Bout(0, 3, "a"), Bout(3, 5, "b"), Bout(6, 7, "b")],
    )
    assert disagreements(truth, found, 10, gaps=gaps).tolist() == wrong
    scores = score_timelines([truth], [found], [10], gaps=gaps)
    assert scores.accuracy.value == pytest.approx(0.6)
    assert scores.confused_seconds.pop("none", None) == of_none
    assert scores.confused_seconds == {"a": {"a": 2, "b": 1}, "b": {"b": 1, "none": 1}}

import shutil

import cv2
import numpy as np
import pytest
from scipy.special import softmax

import actionrec
from actionrec.classifiers.calibration import calibrate
from tests.helpers import (
    BY_SUBJECT,
    DIRECTIONS,
    cli,
    cli_json,
    moving_patch,
    texture,
    write_clip,
)


def test_predict_equals_the_stages_for_the_same_training_clips(recognizer, own_videos, tmp_path):
    model, rows = actionrec.load(recognizer), ["path,label,subject,split"]
    rows += [f"{p},{p.parent.name},{p.name[:2]},train" for p in own_videos.glob("*/*")]
    new = [
        write_clip(tmp_path / f"{label}.avi", moving_patch(label, 99))
        for label in sorted(DIRECTIONS)
    ]
    (tmp_path / "l.csv").write_text("\n".join(rows + [f"{p},{p.stem},p9,test" for p in new]))
    options = "--method", model.settings.method, "--set=video.rate=13.75"
    cli("run", tmp_path / "l.csv", "-o", tmp_path / "w", *options)
    staged = actionrec.read(tmp_path / "w" / model.settings.method / "predictions.h5").arrays[
        "scores"
    ]
    found = cli_json("predict", shutil.copy(recognizer, tmp_path), *new)
    assert [(row["video"], row["label"]) for row in found] == [
        (str(path), path.stem) for path in new
    ]
    expected = softmax(staged * model.calibration.sharpness, axis=1)
    np.testing.assert_allclose([list(row["scores"].values()) for row in found], expected, atol=2e-3)


def test_a_lists_test_clips_are_not_learnt_from(videos, tmp_path):
    rows = [
        f"{p},{p.parent.name},{'test' if 'p2' in p.name else 'train'}" for p in videos.glob("*/*")
    ]
    (tmp_path / "l.csv").write_text("\n".join(["path,label,split", *rows]))
    facts = cli_json("train", tmp_path / "l.csv", "-o", tmp_path / "r.h5", "--method", "templates")
    assert facts["clips"] == 6


def test_input_is_brought_to_the_training_size_and_rate(recognizer):
    model, quick = actionrec.load(recognizer), moving_patch("left", 99, frames=40, speed=0.75)
    expected = model.predict(quick[::2])
    for zoom in (3, 0.75):
        found = model.predict(
            (cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in quick), rate=50
        )
        assert found.label == expected.label == "left"
        assert found.score == pytest.approx(expected.score, abs=0.25)


def test_no_motion_gets_no_label_and_a_bad_file_stops_nothing(recognizer, videos, tmp_path):
    still = write_clip(tmp_path / "still.avi", [texture(96, 112)] * 20, codec="ffv1", pixels="gray")
    rows = cli_json("predict", recognizer, still, tmp_path / "gone.avi", videos / "down", status=3)
    assert [row["label"] for row in rows] == [None, None, "down", "down", "down"]
    assert "no motion" in rows[0]["note"]
    assert "No such file" in rows[1]["error"]


def test_training_again_extracts_only_what_is_new(own_videos, own_work, tmp_path):
    shutil.rmtree(own_videos / "right")
    write_clip(own_videos / "left/p3_left.avi", moving_patch("left", 55))
    result = cli("train", own_videos, "-o", tmp_path / "r.h5", "--work", own_work, *BY_SUBJECT)
    assert "embed: 1 computed, 6 up to date" in result.stderr
    assert "2 classes, 7 clips, cross-validated accuracy 100.0%" in result.stdout


@pytest.mark.parametrize("method", ["fisher", "templates"])
def test_the_python_api_learns_from_three_arrays_a_class(tmp_path, method):
    labels = ["=left", "right"] * 3
    clips = [np.array(moving_patch(label.strip("="), seed)) for seed, label in enumerate(labels)]
    actionrec.train(clips, labels, method=method, jobs=1).save(tmp_path / "r.h5")
    model = actionrec.load(tmp_path / "r.h5")
    colour = np.repeat(np.array(moving_patch("left", 50))[..., None], 3, axis=3)
    assert model.predict(colour).label == "=left"
    assert model.training.accuracy > 0.8
    with pytest.raises(actionrec.ActionrecError, match="give uint8"):
        model.predict(colour / 255)


def test_calibration_recovers_a_known_temperature_and_stays_modest_on_few_clips():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 4))
    truth = (3 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibrate(scores, truth).sharpness == pytest.approx(3, rel=0.07)
    labels = np.array([0, 1] * 3)
    few = calibrate(np.eye(2)[labels], labels)
    assert few.probabilities(np.array([1, 0]))[0] == pytest.approx(7 / 8, abs=1e-3)


def test_known_is_the_share_of_held_out_clips_that_scored_lower():
    scores = np.column_stack([np.random.default_rng(0).normal(5, 1, 2000), np.full(2000, 2.0)])
    calibration = calibrate(scores, np.zeros(2000, int))
    known = [calibration.known(np.array([best, -9])) for best in (-1, 0, 5 - 1.645, 5)]
    assert 0 < known[0] < known[1] < 1e-6
    assert known[2:] == pytest.approx([0.05, 0.5], abs=0.02)


def test_an_unseen_action_gets_no_label_unless_all_are_kept(videos, tmp_path):
    clips = [*videos.glob("left/*"), *videos.glob("right/*")]
    cli("train", *clips, "-o", tmp_path / "r.h5", "--label", "_([a-z]+)", *BY_SUBJECT)
    new = [write_clip(tmp_path / f"{n}.avi", moving_patch(n, 70)) for n in ("down", "left")]
    unseen, seen = cli_json("predict", tmp_path / "r.h5", *new)
    assert (unseen["label"], seen["label"]) == (None, "left")
    assert unseen["known"] < 0.05 < seen["known"]
    assert ("95%" in unseen["note"], sum(unseen["scores"].values())) == (True, pytest.approx(1))
    assert (
        cli_json("predict", tmp_path / "r.h5", new[0], "--keep", "1")[0]["label"] == unseen["best"]
    )

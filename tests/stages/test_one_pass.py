"""From video to vectors with no tracks stored, and what is done with the vectors."""

import shutil
from dataclasses import dataclass

import numpy as np
import pytest

import actionrec
from actionrec import features, read
from actionrec.arrays import Rows
from actionrec.features.base import Channel
from actionrec.pipeline import rows
from tests.helpers import (
    BY_SUBJECT,
    assert_same,
    cli,
    cli_json,
    moving_patch,
    rewritten,
    stamps,
    write_clip,
)

VECTORS = "fisher/fisher/codebook-1"


@pytest.mark.parametrize(("method", "folder"), [("fisher", "fisher"), ("templates", "models")])
def test_run_stores_no_tracks_and_predicts_the_same(videos, work, tmp_path, method, folder):
    cli("run", videos, "-o", tmp_path, "--method", method, *BY_SUBJECT)
    stored = {path.name for path in (tmp_path / method).iterdir()}
    assert stored == {folder, "predictions.h5", "metrics.h5"}
    assert_same(tmp_path / method / "predictions.h5", work / method / "predictions.h5")


def test_a_long_clip_has_the_same_vector_by_every_way(tmp_path):
    frames = [frame for seed in range(8) for frame in moving_patch("left", seed, size=(160, 120))]
    video = write_clip(tmp_path / "v/a.avi", frames)
    dense = "--set", "dense.stride=1"
    cli("extract-flow", video, "-o", tmp_path / "flow", *dense)
    assert len(read(tmp_path / "flow/a.h5").arrays["frame"]) > 2 * rows.PIECE_ROWS
    cli("build-kinematic", tmp_path / "flow", "-o", tmp_path / "kinematic")
    cli("encode-fisher", tmp_path / "flow", tmp_path / "kinematic", "-o", tmp_path / "staged")
    cli("embed", video, "-o", tmp_path / "vectors", *dense)
    assert_same(tmp_path / "staged/codebook-1/a.h5", tmp_path / "vectors/fisher/codebook-1/a.h5")
    stored = read(tmp_path / "staged/codebook-1/a.h5").arrays
    expected = [stored[name].ravel() for name in ("hog", "hof", "mbhx", "mbhy", "kinematic")]
    found = actionrec.embed(video, settings={"dense.stride": 1})
    np.testing.assert_array_equal(found, np.concatenate(expected))


def test_a_new_clip_a_new_name_or_other_folds_recompute_no_other_clip(own_videos, own_work):
    write_clip(own_videos / "left/p3_left.avi", moving_patch("left", 55))
    (own_videos / "down/p0_down.avi").rename(own_videos / "down/p7_down.avi")
    before = stamps(own_work)
    result = cli("run", own_videos, "-o", own_work, "--protocol", "kfold")
    assert "embed: 1 computed, 9 up to date" in result.stderr
    changed = [name for name in rewritten(before, own_work) if name.startswith(VECTORS)]
    assert changed == [f"{VECTORS}/down/p7_down.h5", f"{VECTORS}/left/p3_left.h5"]


def test_stored_tracks_spare_the_decoding(videos, own_work, monkeypatch):
    monkeypatch.setattr(rows, "read_frames", None)
    options = *BY_SUBJECT, "--set", "fisher.channels=hof,shape"
    assert cli_json("run", videos, "-o", own_work, *options)["accuracy"] == 1
    assert read(own_work / VECTORS / "left/p0_left.h5").arrays.keys() == {"hof", "shape"}


def test_other_descriptor_settings_fit_a_codebook_and_cannot_embed(videos, tmp_path):
    options = "--set", "dense.patch=24", "--set", "fisher.samples=1000"
    assert cli_json("run", videos, "-o", tmp_path, *BY_SUBJECT, *options)["accuracy"] == 1
    assert (tmp_path / "fisher/fisher/codebook-3").is_dir()
    assert "encode-fisher" in cli("embed", videos, "-o", tmp_path / "v", *options, status=2).stderr


def test_embed_needs_no_labels_and_its_shards_classify_as_run_does(videos, work, tmp_path):
    flat = tmp_path / "flat"
    flat.mkdir()
    for video in videos.glob("*/*"):
        shutil.copy(video, flat)
    for shard in ("0/2", "1/2"):
        cli("embed", flat, "-o", tmp_path / "v", "--shard", shard)
    assert cli_json("inspect", tmp_path / "v")["files"]["done"] == 9
    cli("classify", tmp_path / "v", "-o", tmp_path / "p.h5", *BY_SUBJECT, "--label", r"_(\w+)")
    found, expected = (read(p).arrays for p in (tmp_path / "p.h5", work / "fisher/predictions.h5"))
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-4)


def test_embed_refuses_regions_in_python_as_on_the_command_line(videos):
    with pytest.raises(actionrec.ActionrecError, match="whole pictures"):
        actionrec.embed(videos / "left/p0_left.avi", settings={"people.regions": ["a=0,0,40,40"]})


def test_the_npz_names_each_clips_label_subject_and_split(videos, tmp_path):
    listed = [f"{videos}/left/p0_left.avi,a,ann,train", f"{videos}/down/p1_down.avi,b,bo,test"]
    (tmp_path / "l.csv").write_text("\n".join(["path,label,subject,split", *listed]))
    cli("embed", tmp_path / "l.csv", "-o", tmp_path / "v")
    cli("export", tmp_path / "v", "--format", "npz", "-o", tmp_path / "v.npz")
    table = np.load(tmp_path / "v.npz")
    about = zip(table["label"], table["subject"], table["split"], table["clip"], strict=True)
    assert sorted((*row[:3], row[3].split("/")[-1]) for row in about) == [
        ("a", "ann", "train", "p0_left"),
        ("b", "bo", "test", "p1_down"),
    ]
    np.testing.assert_allclose(np.linalg.norm(table["hof"], axis=1), 1, atol=1e-3)


@dataclass(frozen=True)
class Levels(Rows):
    frame: np.ndarray
    level: np.ndarray


class Brightness:
    """The example of a new feature: its extractor, encoder and pool in one."""

    name = kind = folder = "brightness"
    codebooks, shapes = {}, {"brightness": (1, 2)}
    channels = (Channel("brightness", "embedding", 0.5),)
    extractor_parameters = encoder_parameters = 1
    lag = ready = 0
    measures_motion = False
    pinned = staticmethod(lambda settings: settings)

    def __init__(self, *_):
        self.levels = []

    create = restore = extractor = pool = classmethod(lambda cls, *_: cls())

    def feed(self, frame, boxes):
        self.levels.append(frame.image.mean() / 255)

    def finish(self):
        pass

    def take(self):
        return Levels(np.arange(len(self.levels)), np.array(self.levels))

    def summarise(self, rows):
        return rows.level.mean()

    def add(self, summary, weight=1):
        self.levels.append(summary)

    def features(self):
        angle = 3 * np.mean(self.levels)
        return {"brightness": np.array([[np.cos(angle), np.sin(angle)]])}


def test_a_new_feature_needs_only_its_class_and_its_registration(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_FEATURES", [*features._FEATURES, Brightness])
    clips = [np.array(moving_patch("left", seed)) // (1 + 2 * (seed % 2)) for seed in range(8)]
    labels, chosen = ["light", "dark"] * 3, {"features": ["brightness"]}
    actionrec.train(clips[:6], labels, settings=chosen, jobs=1).save(tmp_path / "r.h5")
    recognizer = actionrec.load(tmp_path / "r.h5")
    assert [recognizer.predict(clip).label for clip in clips[6:]] == ["light", "dark"]
    assert recognizer.model.weights["brightness"].any()

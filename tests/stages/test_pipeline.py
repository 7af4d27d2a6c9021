"""The stages together: their results, and what is and is not recomputed."""

import shutil

import numpy as np
import pytest

from actionrec import read
from tests.helpers import (
    BY_SUBJECT,
    FITTED,
    assert_same,
    cli,
    cli_json,
    moving_patch,
    rewritten,
    shifted,
    stamps,
    texture,
    write_clip,
)

METHODS = pytest.mark.parametrize("method", ["fisher", "templates"])


def run(videos, work, *options, status=0):
    return cli_json("run", videos, "-o", work, *BY_SUBJECT, *options, status=status)


@METHODS
def test_left_is_told_from_right(work, method):
    metrics = cli_json("evaluate", work / method / "predictions.h5")
    assert (metrics["accuracy"], metrics["clips"], metrics["failed"], metrics["folds"]) == (
        1,
        9,
        0,
        3,
    )


@pytest.mark.parametrize(
    "options",
    [("--preset", "fast"), ("--preset", "paper"), ("--preset", "paper", "--method", "templates")],
)
def test_every_preset_learns(videos, tmp_path, options):
    assert run(videos, tmp_path, *options)["accuracy"] == 1


@pytest.mark.parametrize("codebook", [(), FITTED])
def test_single_stages_in_three_shards_equal_run(videos, work, fitted_work, tmp_path, codebook):
    flow, kinematic, fisher, out = (
        tmp_path / name for name in ("flow", "kinematic", "fisher", "p.h5")
    )
    for shard in ("0/3", "1/3"):
        cli("extract-flow", videos, "-o", flow, "--shard", shard)
    assert len(list(flow.glob("*/*.h5"))) == 6
    message = cli("build-kinematic", flow, "-o", kinematic, status=1).stderr
    assert "lacks 3 of its 9 clips" in message
    lacking = [v for v in videos.glob("*/*") if not any(flow.rglob(f"{v.stem}.h5"))]
    assert [f"{v.parent.name}/{v.stem} " in message for v in lacking] == [True] * 3
    cli("extract-flow", videos, "-o", flow, "--shard", "2/3")
    for shard in ("0/3", "1/3", "2/3"):
        cli("build-kinematic", flow, "-o", kinematic, "--shard", shard)
    encoding = flow, kinematic, "-o", fisher, *BY_SUBJECT, *codebook
    if codebook:
        assert "fit-codebook" in cli("encode-fisher", *encoding, "--shard", "0/3", status=1).stderr
        cli("fit-codebook", *encoding)
    for shard in ("0/3", "1/3", "2/3"):
        cli("encode-fisher", *encoding, "--shard", shard)
    cli("classify", fisher, "-o", out)
    assert_same(out, (fitted_work if codebook else work) / "fisher/predictions.h5")


def test_template_stages_equal_run_and_record_the_nearest(videos, work, tmp_path):
    cli("extract-flow", videos, "-o", tmp_path / "flow", "--flow", "sparse")
    cli("build-model", tmp_path / "flow", "-o", tmp_path / "models")
    cli("classify", tmp_path / "models", "-o", tmp_path / "p.h5", *BY_SUBJECT)
    assert_same(tmp_path / "p.h5", work / "templates/predictions.h5")
    found = read(tmp_path / "p.h5").arrays
    nearest_labels = [name.split("/")[0] for name in found["details/nearest"][:, 0]]
    assert nearest_labels == found["predicted"].tolist()
    np.testing.assert_allclose(
        found["details/nearest_distance"][:, 0], -found["scores"].max(axis=1)
    )


@METHODS
def test_two_workers_change_no_result(videos, work, tmp_path, method):
    run(videos, tmp_path, "--method", method, "-j", 2)
    assert_same(tmp_path / method / "predictions.h5", work / method / "predictions.h5")


@METHODS
def test_a_copied_work_folder_recomputes_nothing(videos, own_work, method):
    before = stamps(own_work)
    run(videos, own_work, "--method", method)
    assert rewritten(before, own_work) == []


def test_an_svm_setting_redoes_only_the_classifier(videos, own_work):
    before = stamps(own_work)
    run(videos, own_work, "--set", "classify.kernel=chi2")
    assert [n for n in rewritten(before, own_work) if "index" not in n] == [
        "fisher/metrics.h5",
        "fisher/predictions.h5",
    ]


def test_a_test_clip_has_no_effect_on_its_folds_codebook(own_videos, fitted_work, tmp_path):
    work, own_work = fitted_work, shutil.copytree(fitted_work, tmp_path / "work")
    write_clip(own_videos / "left/p0_left.avi", moving_patch("down", seed=77))
    before = stamps(own_work)
    run(own_videos, own_work, *FITTED)
    changed = rewritten(before, own_work)
    assert [name for name in changed if name.startswith("fisher/flow/")] == [
        "fisher/flow/index.h5",
        "fisher/flow/left/p0_left.h5",
    ]
    assert {name.split("/")[-1][0] for name in changed if "/codebooks/" in name} == {"2", "3"}
    run(own_videos, own_work, "--force", *FITTED)
    for codebook in work.glob("fisher/fisher/codebooks/1-*"):
        assert_same(codebook, own_work / codebook.relative_to(work))
    old, new = (read(folder / "fisher/predictions.h5").arrays for folder in (work, own_work))
    others = (old["fold"] == 0) & (old["clip"] != "left/p0_left")
    np.testing.assert_allclose(new["scores"][others], old["scores"][others], atol=1e-6)


def test_moving_and_swapping_files_recomputes_no_motion(own_videos, work, own_work):
    (own_videos / "down").rename(own_videos / "falling")
    a = own_videos / "left/p0_left.avi"
    b = own_videos / "left/p1_left.avi"
    spare = own_videos / "spare"
    for old, new in ((a, spare), (b, a), (spare, b)):
        old.rename(new)
    flow = own_work / "fisher/flow"
    assert "0 computed, 9 up to date" in cli("extract-flow", own_videos, "-o", flow).stderr
    assert_same(flow / "left/p0_left.h5", work / "fisher/flow/left/p1_left.h5")
    assert run(own_videos, own_work)["classes"] == ["falling", "left", "right"]


@METHODS
def test_bad_and_still_clips_are_counted_in_the_open(own_videos, own_work, method):
    (own_videos / "left/p1_empty.avi").touch()
    write_clip(
        own_videos / "left/p2_still.avi", [texture(96, 112)] * 20, codec="ffv1", pixels="gray"
    )
    shutil.copy(own_videos / "left/p0_left.avi", own_videos / "p0_stray.avi")
    metrics = run(own_videos, own_work, "--method", method, status=3)
    assert metrics["accuracy"] == pytest.approx(9 / 11)
    assert (metrics["failed"], metrics["no_motion"], metrics["unlabelled"]) == (1, 1, 1)
    assert metrics["failures"] == [{"clip": "left/p1_empty", "cause": "the file is empty"}]
    if method == "templates":
        nearest = read(own_work / method / "predictions.h5").arrays["details/nearest"]
        assert "left/p2_left" in nearest
        assert "left/p2_still" not in nearest


@METHODS
def test_a_class_absent_from_training_is_named(own_videos, own_work, method):
    write_clip(own_videos / "lone/p0_lone.avi", moving_patch("down", speed=3))
    assert (
        "'lone' has no training clip in p0"
        in cli("run", own_videos, "-o", own_work, "--method", method, *BY_SUBJECT).stderr
    )


@METHODS
def test_when_nothing_is_readable_the_cause_is_given(own_videos, tmp_path, method):
    for path in own_videos.glob("*/*"):
        path.write_text(f"the notes on {path.name}")
    result = cli("run", own_videos, "-o", tmp_path / "w", "--method", method, status=1)
    assert "it is text, not a video" in result.stderr


def test_a_list_gives_ranges_and_its_own_split(tmp_path):
    rows = ["path;label;split;start;end"]
    for n, split in enumerate(["train", "train", "test"]):
        write_clip(tmp_path / f"{n}.mp4", moving_patch("left", n, 25) + moving_patch("down", n, 25))
        rows += [f"{n}.mp4;007;{split};;0,96", f"{n}.mp4;NA;{split};0:01;"]
    (tmp_path / "clips.csv").write_text("\n".join([*rows, "gone.mp4;NA;train;;"]))
    metrics = cli_json(
        "run", tmp_path / "clips.csv", "-o", tmp_path / "w", "--keep-tracks", status=3
    )
    assert (metrics["accuracy"], metrics["tested"], metrics["classes"]) == (1, 2, ["007", "NA"])
    np.testing.assert_allclose(
        read(tmp_path / "w/fisher/flow/2@1-.h5").arrays["times"], np.arange(26, 50, 2) / 25
    )


def test_mismatched_inputs_are_refused(videos, own_work, fitted_work, tmp_path):
    fisher, out = own_work / "fisher", tmp_path / "out"
    assert "--flow sparse" in cli("build-model", fisher / "flow", "-o", out, status=2).stderr
    assert (
        "dense.stride"
        in cli(
            "build-kinematic", fisher / "flow", "-o", out, "--set", "dense.stride=4", status=2
        ).stderr
    )
    assert (
        "data.protocol"
        in cli(
            "classify", fitted_work / "fisher/fisher", "-o", out, "--protocol", "kfold", status=2
        ).stderr
    )
    assert (
        "another output"
        in cli("build-kinematic", fisher / "flow", "-o", fisher / "flow", status=1).stderr
    )
    assert "not predictions" in cli("evaluate", fisher / "metrics.h5", status=1).stderr
    cli("extract-flow", videos, "-o", fisher / "flow", "--set", "dense.stride=7")
    assert (
        "build-kinematic again"
        in cli("encode-fisher", fisher / "flow", fisher / "kinematic", "-o", out, status=1).stderr
    )


def test_a_damaged_artifact_is_named_and_rebuilt(videos, work, own_work):
    for name in ("flow/left/p1_left.h5", "kinematic/index.h5"):
        path = own_work / "fisher" / name
        path.write_bytes(path.read_bytes()[:3000])
    flow = own_work / "fisher/flow"
    assert (
        "left/p1_left (damaged)"
        in cli("encode-fisher", flow, "-o", own_work / "x", status=1).stderr
    )
    run(videos, own_work, "--keep-tracks")
    assert_same(flow / "left/p1_left.h5", work / "fisher/flow/left/p1_left.h5")


def test_a_short_or_missing_box_file_fails_only_its_clip(videos, tmp_path):
    (tmp_path / "p0_left.bb").write_text("".join(f"{n} 30 30 80 70 1\n" for n in range(20)))
    (tmp_path / "p1_left.bb").write_text("0\n")
    message = cli(
        "extract-flow",
        videos / "left",
        "-o",
        tmp_path / "f",
        "--set",
        f"dense.boxes={tmp_path}",
        status=3,
    ).stderr
    assert "p1_left: its box file ends after 1 frames" in message
    assert "p2_left.bb is missing" in message
    assert len(read(tmp_path / "f/p0_left.h5").arrays["frame"]) > 30


def test_a_box_keeps_an_actor_out_of_the_cameras_motion_only_where_it_lies(tmp_path):
    """The actor fills most of a picture that is twice the working size, and moves down."""
    scene = texture(480, 640)
    frames = [np.hstack([shifted(scene, 0, 2 * n)[:, :440], scene[:, 440:]]) for n in range(16)]
    video = write_clip(tmp_path / "a.avi", frames)

    def speed(box):
        (tmp_path / "a.bb").write_text("".join(f"{n} {box} 1\n" for n in range(16)))
        cli("extract-flow", video, "-o", tmp_path / "f", "--set", f"dense.boxes={tmp_path}")
        return np.median(read(tmp_path / "f/a.h5").arrays["steps"][..., 1])

    assert speed("0 0 450 480") == pytest.approx(2, abs=0.3)
    # With the box elsewhere, the actor is taken for the scene, and the rest seems to rise.
    assert speed("430 0 640 480") < -0.5

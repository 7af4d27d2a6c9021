import csv
import json
import os
import shutil
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import actionrec
from tests.helpers import cli, cli_json, moving_patch, stamps, start, write_clip

TRUTH = np.repeat(["left", "none", "down", "none"], [50, 50, 50, 75])


@pytest.fixture(scope="module")
def frames():
    left, down = (moving_patch(label, 99, frames=50, speed=1.3) for label in ("left", "down"))
    return left + left[-1:] * 50 + down + down[-1:] * 75


def test_a_timeline_is_right_and_comes_as_it_is_found(recognizer, frames):
    fed, labels = [], np.full(len(frames), "", object)
    for segment in actionrec.detect(
        actionrec.load(recognizer), (fed.append(1) or f for f in frames)
    ):
        labels[round(25 * segment.start) : round(25 * segment.end)] = segment.label
        assert len(fed) / 25 - segment.end < 2.2
    assert np.mean(labels == TRUTH) > 0.9


def test_every_output_holds_the_same_segments_and_labels_stay_text(recognizer, frames, tmp_path):
    replace(actionrec.load(recognizer), classes=["<b>-->", "=left", "right"]).save(
        tmp_path / "r.h5"
    )
    video = write_clip(tmp_path / "long.mp4", frames)
    for suffix in ("csv", "vtt", "h5"):
        printed = cli(
            "detect",
            tmp_path / "r.h5",
            video,
            "--json",
            "-o",
            tmp_path / f"t.{suffix}",
            *["--features"] * (suffix == "h5"),
        ).stdout
    segments = list(map(json.loads, printed.splitlines()))
    assert [segment["label"] for segment in segments] == ["=left", "none", "<b>-->", "none"]
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert (rows[0]["label"], [float(row["end"]) for row in rows]) == (
        "'=left",
        [s["end"] for s in segments],
    )
    assert "--> 00:00:09.000\nnone\n" in (tmp_path / "t.vtt").read_text()
    cli("export", tmp_path / "t.h5", "--format", "csv", "-o", tmp_path / "exported.csv")
    assert (tmp_path / "exported.csv").read_bytes() == (tmp_path / "t.csv").read_bytes()
    cli("show", tmp_path / "t.csv", "-o", tmp_path / "t.png")
    assert "\n&lt;b&gt;--&gt;\n" in (tmp_path / "t.vtt").read_text()
    stored = actionrec.read(tmp_path / "t.h5").arrays
    assert stored["segments/start"].tolist() == [segment["start"] for segment in segments]
    assert len({len(array) for name, array in stored.items() if name.startswith("features/")}) == 1
    assert (
        "--force"
        in cli("detect", tmp_path / "r.h5", video, "-o", tmp_path / "t.csv", status=1).stderr
    )


def test_ctrl_c_on_a_stalled_pipe_keeps_what_was_found(recognizer, frames, tmp_path):
    stream = write_clip(tmp_path / "long.nut", frames).read_bytes()
    process = start(
        "detect", recognizer, "-", "--json", "-o", tmp_path / "t.jsonl", stdin=subprocess.PIPE
    )
    process.stdin.write(stream)
    process.stdin.flush()
    early = [process.stdout.readline() for _ in range(3)]
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert [json.loads(line)["label"] for line in early] == ["left", "none", "down"]
    assert (tmp_path / "t.jsonl").read_bytes() == b"".join(early) + process.stdout.read()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP, "closed pipe"])
def test_what_was_found_is_on_disk_however_it_ends(recognizer, frames, tmp_path, ending):
    stream = write_clip(tmp_path / "long.nut", frames).read_bytes()
    process = start("detect", recognizer, "-", "-o", tmp_path / "t.csv", stdin=subprocess.PIPE)
    if ending == "closed pipe":
        process.stdout.close()
        process.stdin.write(stream)
        process.stdin.flush()
    else:
        process.stdin.write(stream)
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(ending)
    process.wait(60)
    assert next(csv.DictReader((tmp_path / "t.csv").open()))["label"] == "left"


def test_a_latin_1_folder_is_written_and_found_again(recognizer, frames, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    video = shutil.copy(write_clip(tmp_path / "a.mp4", frames[:100]), folder / "b.mp4")
    for name in ("t.h5", "t.csv"):
        cli("detect", recognizer, video, "-o", folder / name)
        cli("export", folder / name, "--format", "clips", "-o", tmp_path / name)
        assert [path.name for path in (tmp_path / name).iterdir()] == ["left"]


def test_a_video_that_cannot_be_read_replaces_nothing(recognizer, tmp_path):
    (tmp_path / "a.mp4").write_text("text")
    (tmp_path / "t.csv").write_text("mine")
    cli("detect", recognizer, tmp_path / "a.mp4", "-o", tmp_path / "t.csv", "--force", status=1)
    assert (tmp_path / "t.csv").read_text() == "mine"


def test_no_features_are_stored_unless_asked(recognizer, frames, tmp_path):
    cli("detect", recognizer, write_clip(tmp_path / "a.mp4", frames), "-o", tmp_path / "t.h5")
    arrays = actionrec.read(tmp_path / "t.h5").arrays
    assert not any(name.startswith("features") for name in arrays)
    assert arrays["windows/scores"].shape == (len(arrays["windows/time"]), 3)


def test_blocks_give_one_timeline_on_any_number_of_cores(recognizer, frames, tmp_path):
    video = write_clip(tmp_path / "long.mp4", frames * 4)
    one, two = (cli("detect", recognizer, video, "--json", "-j", n).stdout for n in (1, 2))
    segments = list(map(json.loads, one.splitlines()))
    assert one == two
    assert [segment["label"] for segment in segments] == ["left", "none", "down", "none"] * 4
    assert [each["start"] for each in segments[1:]] == [each["end"] for each in segments[:-1]]
    in_python = actionrec.detect(actionrec.load(recognizer), video)
    assert [each.start for each in in_python] == [each["start"] for each in segments]


def test_many_videos_resume_and_never_replace_corrections(recognizer, own_videos, tmp_path):
    out = tmp_path / "all.csv"
    command = "detect", recognizer, own_videos, "-o", out
    cli(*command, "--shard", "0/2")
    assert len({row["video"] for row in csv.DictReader(out.open())}) in (4, 5)
    cli(*command, "--shard", "1/2")
    rows = [row for row in csv.DictReader(out.open()) if row["label"] != "none"]
    assert [row["label"] for row in rows] == [row["video"].split("/")[-2] for row in rows]
    assert len(rows) == 9
    (own_videos / "left/empty.avi").touch()
    assert "0 computed, 9 up to date, 1 failed" in cli(*command, status=3).stderr
    other_videos = "detect", recognizer, own_videos / "left", "-o", out
    assert "other videos" in cli(*other_videos, status=1).stderr
    assert "other options" in cli(*command, "--min-length", "1", status=1).stderr
    out.write_text(out.read_text().replace("down", "corrected"))
    assert "--force" in cli(*command, status=1).stderr
    assert "corrected" in out.read_text()


def test_many_videos_go_to_a_folder_or_one_file_and_can_be_scored(recognizer, videos, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text("path,label\n" + "".join(f"{v},{v.parent.name}\n" for v in videos.glob("*/*")))
    for name in ("folder", "all.h5", "all.json"):
        cli("detect", recognizer, videos, "-o", tmp_path / name)
        metrics = cli_json("evaluate", tmp_path / name, "--truth", truth)
        assert (metrics["recordings"], metrics["f1"]["0.5"]) == (9, 1)
    assert "export" in cli("detect", recognizer, videos, "-o", tmp_path / "t.vtt", status=2).stderr
    cli("export", tmp_path / "folder", "--format", "eaf", "-o", tmp_path / "elan")
    assert "left/p0_left.eaf" in stamps(tmp_path / "elan")


def test_ranges_are_scored_only_where_they_were_looked_at(recognizer, frames, tmp_path):
    write_clip(tmp_path / "a.mp4", frames * 2)
    (tmp_path / "ranges.csv").write_text("path,start,end\na.mp4,0,3\na.mp4,12.6,16\n")
    bouts = (0, 2, "left"), (4, 6, "down"), (9, 11, "left"), (13, 15, "down")
    rows = "".join("a.mp4,{},{},{}\n".format(*bout) for bout in bouts)
    (tmp_path / "truth.csv").write_text("video,start,end,label\n" + rows)
    cli("detect", recognizer, tmp_path / "ranges.csv", "-o", tmp_path / "t.h5")
    metrics = cli_json("evaluate", tmp_path / "t.h5", "--truth", tmp_path / "truth.csv")
    assert (metrics["recordings"], metrics["f1"]["0.5"]) == (1, 1)


def test_one_video_does_not_replace_the_timelines_of_others(recognizer, videos, tmp_path):
    first, second, third = sorted(videos.glob("left/*"))[:3]
    out = tmp_path / "t.h5"
    cli("detect", recognizer, first, second, "-o", out)
    kept = out.read_bytes()
    assert "other videos" in cli("detect", recognizer, third, "-o", out, status=1).stderr
    assert out.read_bytes() == kept
    cli("detect", recognizer, third, "-o", out, "--force")
    cli("detect", recognizer, third, "-o", out)  # the same video again
    assert "other videos" in cli("detect", recognizer, first, second, "-o", out, status=1).stderr


def test_detect_says_how_much_motion_it_did_not_know(recognizer, frames, tmp_path):
    video = write_clip(tmp_path / "long.mp4", frames)
    assert "4 s of motion were too unlike" in cli("detect", recognizer, video, "--keep", 0).stderr
    assert "unlike" not in cli("detect", recognizer, video, "--keep", 1).stderr

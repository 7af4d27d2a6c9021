"""What a report's folder holds, and what writing it again does."""

import csv
import json
import re
import shutil

import av
import numpy as np
import pytest

from actionrec.datasets.annotations import Bout
from actionrec.datasets.media import REPORT_MEDIA
from actionrec.evaluation.doubts import doubtful_labels, held_out_probabilities
from actionrec.features.base import Channel
from actionrec.pipeline import neighbours
from actionrec.reports import clip_page, media
from actionrec.reports.folder import ReportRequest
from actionrec.stages.neighbours import nearest_training_clips
from actionrec.store.predictions import read_predictions, write_predictions
from actionrec.store.timelines import Timeline
from actionrec.video.decode import decode_path
from actionrec.video.frames import WHOLE, Span
from tests.helpers import BY_SUBJECT, ROOT, cli, predictions, rewritten, stamps, texture, write_clip
from tests.reports.drawn import LEVELS_A_SECOND, store_result, write_clock

FILES = {"index.html", "predictions.csv", "doubts.csv"}
FILES |= {f"{name}.{kind}" for name in ("confusion", "recall") for kind in ("png", "pdf")}


def page_data(folder):
    return json.loads(re.search('id="data">(.*?)</script>', (folder / "index.html").read_text())[1])


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def shown_times(path):
    """Each frame's time in a clock's video, and the time that its picture shows."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    levels = np.array([frame.to_ndarray(format="rgb24").mean() for frame in frames])
    return np.array([frame.time for frame in frames]), levels / LEVELS_A_SECOND


def test_a_report_replaces_only_a_report(tmp_path):
    report, clips = tmp_path / "r", tmp_path / "p.h5"
    write_predictions(clips, predictions([0, 1], np.eye(2), classes=["=1+1", "走る"]))
    timeline = Timeline("", [], 2, truth=[Bout(0, 1, "a")])
    timelines = store_result(tmp_path / "t.h5", [timeline])
    cli("evaluate", clips, "--report", report)
    assert set(stamps(report)) == FILES
    assert column(report / "predictions.csv", "label") == ["'=1+1", "走る"]

    (report / "bouts.csv").write_text("mine")
    assert (
        "bouts.csv is not part" in cli("evaluate", timelines, "--report", report, status=1).stderr
    )
    (report / "bouts.csv").rename(report / "mine.csv")
    cli("evaluate", timelines, "--report", report)
    assert {path.name for path in report.iterdir()} == (
        {"index.html", "bouts.csv", "timelines.png", "mine.csv", REPORT_MEDIA}
    )
    (report / "index.html").write_text("mine")
    before = stamps(report)
    cli("evaluate", clips, "--report", report, status=1)
    assert stamps(report) == before


def test_format_1_predictions_replace_a_format_1_report_without_video(tmp_path):
    mark = '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
    (tmp_path / "index.html").write_text(mark + '<meta name="generator" content="actionrec">\n')
    (tmp_path / "predictions.csv").write_text("old")
    old = ROOT / "tests/formats/v1/templates/predictions.h5"
    assert "do not say where the videos are" in cli("evaluate", old, "--report", tmp_path).stderr
    assert set(stamps(tmp_path)) == FILES
    assert len(column(tmp_path / "predictions.csv", "clip")) == 2


def test_a_rerun_makes_only_what_is_missing_and_less_video_can_be_asked_for(
    mislabelled, tmp_path, monkeypatch
):
    report = shutil.copytree(mislabelled / "report", tmp_path / "r")
    assert column(report / "doubts.csv", "clip") == ["down/p0_left"]
    lost = sorted(report.glob("*/*.jpg"))[0]
    lost.unlink()
    (report / REPORT_MEDIA / "mine.mp4").touch()
    before = stamps(report / REPORT_MEDIA)
    command = "evaluate", mislabelled / "work/fisher", "--report", report
    monkeypatch.setattr(clip_page, "_RIGHT_VIDEOS", 3)
    monkeypatch.setattr(clip_page, "_plots", lambda metrics: {})
    cli(*command, "--report-video", "all")
    assert [
        name for name in rewritten(before, report / REPORT_MEDIA) if lost.stem not in name
    ] == []
    assert lost.exists()

    cli(*command)
    data = page_data(report)
    with_video = {n for n, clip in enumerate(data["clips"]) if "video" in clip}
    nearest = {n for row in data["tests"]["nearest"] for n in row}
    assert len(nearest) == 3
    assert nearest < with_video
    assert len(list(report.glob("*/*.jpg"))) == len(with_video) < 12
    cli(*command, "--report-video", "none")
    assert list(stamps(report / REPORT_MEDIA)) == ["mine.mp4"]


def test_moved_videos_and_work_are_found(own_videos, tmp_path, monkeypatch):
    monkeypatch.setattr(clip_page, "_plots", lambda metrics: {})
    options = "--method", "templates", *BY_SUBJECT
    cli("run", own_videos, "-o", tmp_path / "work", *options)
    videos = own_videos.rename(tmp_path / "elsewhere")
    command = "evaluate", tmp_path / "work/templates", "--report", tmp_path / "r"
    assert "--videos" in cli(*command).stderr
    cli(*command, "--videos", videos)
    assert len(list(tmp_path.glob("r/*/*.mp4"))) == 9
    assert "classify: up to date" in cli("run", videos, "-o", tmp_path / "work", *options).stderr
    assert "cannot play" not in cli(*command).stderr


@pytest.mark.parametrize("name", ["work/fisher", "work/templates", "fitted_work/fisher"])
def test_neighbours_are_of_the_clip_s_kind_and_from_its_fold_s_training_side(
    request, tmp_path, name
):
    fixture, method = name.split("/")
    path = (
        shutil.copytree(request.getfixturevalue(fixture) / method, tmp_path / "moved")
        / "predictions.h5"
    )
    stored = read_predictions(path)
    nearest = nearest_training_clips(stored, path, np.arange(9), 2)
    for row, clip in enumerate(stored.clip):
        label, person = re.match(r"(\w+)/(p\d)", clip).groups()
        others = {f"{label}/p{n}_{label}" for n in range(3) if f"p{n}" != person}
        assert set(nearest[row]) == others


def test_a_report_goes_on_without_neighbours_when_the_features_are_gone(mislabelled, tmp_path):
    alone = shutil.copy(mislabelled / "work/fisher/predictions.h5", tmp_path)
    messages = cli("evaluate", alone, "--report", tmp_path / "r", "--report-video", "none").stderr
    assert "lacks the nearest training clips" in messages
    assert not any(page_data(tmp_path / "r")["tests"]["nearest"])


def test_shortened_vectors_keep_their_neighbours(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_VALUES", 1)
    random = np.random.default_rng(0)
    vectors = np.repeat(random.normal(size=(20, 9000)), 2, axis=0) + random.normal(size=(40, 9000))
    table = neighbours.unit_vectors(
        lambda n: {"a": vectors[n]}, [Channel("a", "histogram")], range(40)
    )
    even = np.arange(0, 40, 2)
    found = neighbours.nearest_rows(table, even, np.arange(40) % 2 == 1, 1)
    assert (table.shape, found[:, 0].tolist()) == ((40, 1024), (even + 1).tolist())


def test_a_near_miss_casts_no_doubt_on_a_label():
    truth = [0, 1] * 20
    scores = np.eye(2)[truth]
    scores[0], scores[1] = (0.49, 0.51), (1, 0)
    stored = predictions(truth, scores)
    (doubt,) = doubtful_labels(stored, held_out_probabilities(stored))
    assert (doubt.row, doubt.suggested) == (1, 0)


def test_a_clip_s_video_holds_just_its_range(tmp_path):
    video = str(write_clock(tmp_path / "a.mp4", codec="libx264"))
    spans = [Span(2, 4), Span(first=50, last=50), Span(20, 30)]
    seconds, one_frame, beyond = media.clip_media(
        ReportRequest(tmp_path, jobs=1), [(video, span) for span in spans], 25
    )
    times, shown = shown_times(tmp_path / seconds.video)
    np.testing.assert_allclose(times, np.arange(20) / 10, atol=0.002)
    np.testing.assert_allclose(shown, times + 2, atol=0.2)
    np.testing.assert_allclose(shown_times(tmp_path / one_frame.video)[1], [5], atol=0.2)
    assert (beyond.video, "no frames" in beyond.problem) == ("", True)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "is_copied"),
    [
        ("a.mov", "libx264", "yuv420p", True),
        ("a.webm", "libvpx-vp9", "yuv420p", True),
        ("a.mp4", "libx264", "yuv444p", False),
        ("a.avi", "libx264", "yuv420p", False),
        ("a.mkv", "ffv1", "gray", False),
    ],
)
def test_only_what_browsers_play_is_copied(tmp_path, name, codec, pixels, is_copied):
    video = write_clock(tmp_path / name, seconds=2, size=(400, 400), codec=codec, pixels=pixels)
    (made,) = media.recording_media(ReportRequest(tmp_path, jobs=1), [str(video)], 25)
    with av.open(tmp_path / made.video) as container:
        context = container.streams.video[0].codec_context
        assert (context.pix_fmt, context.height) == ("yuv420p", 400 if is_copied else 360)
    times, shown = shown_times(tmp_path / made.video)
    np.testing.assert_allclose(times, np.arange(20) / 10, atol=0.002)
    np.testing.assert_allclose(shown, times, atol=0.2)


def test_a_stopped_recording_goes_on_from_its_finished_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "_PART_SECONDS", 3)
    video, make, starts = str(write_clock(tmp_path / "a.avi")), media._make_part, []

    def stop_once(job):
        starts.append(job.span.start)
        if len(starts) == 3:
            raise KeyboardInterrupt
        return make(job)

    monkeypatch.setattr(media, "_make_part", stop_once)
    request = ReportRequest(tmp_path, jobs=1)
    with pytest.raises(KeyboardInterrupt):
        media.recording_media(request, [video], 25)
    for _ in range(2):
        (made,) = media.recording_media(request, [video], 25)
    assert starts == [0, 3, 6, 6]
    np.testing.assert_allclose(
        shown_times(tmp_path / made.video)[0], np.arange(100) / 10, atol=0.002
    )


@pytest.mark.parametrize("flip", [False, True])
def test_a_phone_s_video_stays_upright(tmp_path, flip):
    def turn(container, stream):
        stream.set_display_rotation(90, hflip=flip)

    video = write_clip(tmp_path / "a.mp4", [texture(64, 96)] * 3, codec="libx264", prepare=turn)
    (made,) = media.clip_media(ReportRequest(tmp_path, jobs=1), [(str(video), WHOLE)], 25)
    source, preview = (
        next(decode_path(path, 25)).render() for path in (video, tmp_path / made.video)
    )
    assert preview.shape == (96, 64)
    assert np.corrcoef(source.ravel(), preview.ravel())[0, 1] > 0.9

"""The pages in a real browser, opened from the disk."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from actionrec.datasets.annotations import Bout
from actionrec.reports import media
from actionrec.store.predictions import write_predictions
from actionrec.store.timelines import Timeline
from tests.helpers import cli, predictions
from tests.reports.drawn import LEVELS_A_SECOND, store_result, write_clock

HOSTILE = ["$\\bad{$", "</script><img src=x onerror=alert(1)>", "=1+1\"'{{7*7}}", "走る"]


def click_row(page, row, share):
    canvas = page.locator(f"{row} canvas").first
    canvas.click(position={"x": share * canvas.bounding_box()["width"], "y": 4})


def assert_video_shows(page, seconds):
    """Judge by the picture itself, so that a video on another clock than the timeline fails."""
    page.wait_for_function(
        "t => { const v = document.querySelector('video');"
        "return !v.seeking && v.readyState >= 2 && Math.abs(v.currentTime - t) < 0.05 }",
        arg=seconds,
    )
    page.evaluate("document.querySelector('video').controls = false")
    level = pixels(page.locator("video"))[40, 40, 1]
    assert level / LEVELS_A_SECOND == pytest.approx(seconds, abs=0.25)


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), int)


def painted_share(page, name):
    """The share of a row's height that is painted, in each tenth of its width."""
    opacity = page.locator(f".track:has(span:text-is('{name}')) canvas").last.evaluate(
        "c => [...Array(10).keys()].map(n => c.getContext('2d')"
        ".getImageData((n + 0.5) * c.width / 10, 0, 1, c.height).data"
        ".filter((_, i) => i % 4 == 3).reduce((a, b) => a + b) / 255 / c.height)"
    )
    return np.round(opacity, 1).tolist()


def test_a_moved_report_plays_a_cell_s_clips_and_their_neighbours(
    mislabelled, open_report, tmp_path
):
    page = open_report(shutil.copytree(mislabelled / "report", tmp_path / "a #1 100% é"))
    page.get_by_title("right → right: 5").click()
    assert sorted(
        page.locator("figcaption").evaluate_all("all => all.map(c => c.lastChild.data)")
    ) == [f"right/p{n}_right" for n in range(5)]
    page.get_by_title("down → left: 1").click()
    mistake, *nearest = page.locator("figcaption").all_inner_texts()
    assert mistake.endswith("down/p0_left")
    assert [caption.split("\n")[0] for caption in nearest] == ["left"] * 3
    page.wait_for_function("[...document.images].every(image => image.naturalWidth == 112)")

    page.get_by_label("Play down/p0_left").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0.2")
    page.click("#play-all")
    page.wait_for_function(
        "[...document.querySelectorAll('video')].filter(v => v.currentTime > 0).length == 4"
    )
    page.click("#show-doubts")
    assert page.locator(".mistake").count() == 1
    assert "down/p0_left" in page.inner_text("#doubts")


def test_labels_stay_text_and_many_clips_come_a_page_at_a_time(open_report, tmp_path):
    truth = np.arange(10_000) % 4
    predicted = np.where(truth == 1, 2, truth)
    write_predictions(tmp_path / "p.h5", predictions(truth, np.eye(4)[predicted], classes=HOSTILE))
    cli("evaluate", tmp_path / "p.h5", "--report", tmp_path / "r")
    page = open_report(tmp_path / "r")
    assert page.locator("#matrix .row").all_text_contents() == HOSTILE
    page.click("#matrix .wrong")
    assert page.inner_text("#gallery-title") == f"{HOSTILE[1]} taken for {HOSTILE[2]} (2,500)"
    page.get_by_text("Next").click()
    assert page.inner_text("figcaption").endswith(f"{HOSTILE[1]}/21")
    assert (page.locator("img").count(), page.locator("*").count() < 2000) == (0, True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("encoded-in-parts.avi", {}),
        ("repackaged.mkv", {"codec": "libx264"}),
        ("starts-late.ts", {"codec": "libx264", "ticks": range(500, 600)}),
    ],
)
def test_seeking_stepping_and_playing_keep_to_the_recording_s_clock(
    open_report, tmp_path, monkeypatch, name, options
):
    monkeypatch.setattr(media, "_PART_SECONDS", 3)
    video = write_clock(tmp_path / name, **options)
    truth = [Bout(1, 4, "walk"), Bout(6, 9, "wave")]
    found = [Bout(0, 1, "none"), Bout(1, 3, "walk"), Bout(6, 8, "wave"), Bout(8, 9, "walk")]
    result = store_result(tmp_path / "t.h5", [Timeline(str(video), found, 10, truth=truth)])
    cli("evaluate", result, "--report", tmp_path / "r")
    video.unlink()
    page = open_report((tmp_path / "r").rename(tmp_path / "moved"))

    click_row(page, ".truth", 0.55)
    assert_video_shows(page, 5.5)
    page.click("#next")
    assert_video_shows(page, 8)
    assert page.inner_text("#now").split() == ["truth", "wave", "predicted", "walk", "100%"]
    assert page.is_disabled("#next")
    page.keyboard.press("p")
    assert_video_shows(page, 3)
    assert page.inner_text("#stop-count") == "1 of 2 disagreements"
    page.evaluate("document.querySelector('video').play()")
    page.wait_for_function("parseFloat(document.getElementById('cursor').style.left) > 32")


def test_each_person_has_rows_and_a_box(open_report, tmp_path):
    video = write_clock(tmp_path / "a.avi", size=(960, 480), rate=2)  # the preview is smaller
    found = [Bout(0, 5, "sit", "ann", box=(480, 120, 240, 240)), Bout(2, 8, HOSTILE[1], "bob")]
    truth = [Bout(0, 4, "sit", "ann"), Bout(2, 8, HOSTILE[1], "bob"), Bout(4, 6, "sit", "bob")]
    times = np.array([[0, 5], [5, 10], [2, 8]])
    cells = [HOSTILE[1], "sit"], times, np.array([[0, 1], [0, 0], [0.5, 0.2]])
    people = Timeline(str(video), found, 10, *cells, truth, np.array(["ann", "ann", "bob"]))
    lost = Timeline(str(tmp_path / "b.avi"), [Bout(2, 3, "sit")], 10, truth=[Bout(2, 4, "sit")])
    result = store_result(tmp_path / "t.h5", [people, lost])
    assert (
        "b.avi (the video was not found)"
        in cli("evaluate", result, "--report", tmp_path / "r").stderr
    )
    page = open_report(tmp_path / "r")

    assert painted_share(page, "ann: predicted") == [1] * 5 + [0] * 5
    assert painted_share(page, "bob: truth") == [0, 0, 0.5, 0.5, 1, 1, 0.5, 0.5, 0, 0]
    assert painted_share(page, "disagreement") == [0] * 4 + [1, 1] + [0] * 4
    assert painted_share(page, "sit") == [0, 0] + [0.2] * 6 + [0, 0]  # bob's probability
    assert HOSTILE[1] in page.inner_text("#totals")
    assert page.locator("#totals tbody tr").first.inner_text().split() == (
        ["ann", "sit", "1", "0:04.0", "4.0", "s", "0:00.0", "1", "0:05.0", "5.0", "s", "0:00.0"]
    )
    assert_video_shows(page, 0)
    screen, box = (page.locator(name).bounding_box() for name in ("video", "#boxes div"))
    assert (box["x"] - screen["x"]) / screen["width"] == pytest.approx(0.5, abs=0.01)
    assert (box["y"] - screen["y"]) / screen["height"] == pytest.approx(0.25, abs=0.01)
    assert box["width"] / screen["width"] == pytest.approx(0.25, abs=0.01)
    assert box["height"] / screen["height"] == pytest.approx(0.5, abs=0.01)

    page.select_option("#recording", index=1)
    page.wait_for_selector("#notice:has-text('not found')")
    page.click("#next")
    assert (page.inner_text("#clock"), page.is_hidden("video")) == ("0:03.0 / 0:10.0", True)


def test_stepping_zooms_into_a_ten_hour_recording(open_report, tmp_path):
    starts = np.arange(0, 36_000, 0.5)
    cells = ["a"], np.column_stack([starts, starts + 0.5]), (starts[:, None] % 20 < 10)
    truth = [Bout(start, start + 10, "a") for start in range(0, 36_000, 20)]
    found = [bout for bout in truth if bout.start != 30_000]
    result = store_result(tmp_path / "t.h5", [Timeline("", found, 36_000, *cells, truth)])
    cli("evaluate", result, "--report", tmp_path / "r")
    page = open_report(tmp_path / "r")
    page.click("#next")
    assert page.inner_text("#clock") == "8:20:00.0 / 10:00:00.0"
    assert page.is_visible("#overview")
    assert page.locator("*").count() < 1000


@pytest.mark.parametrize("recognizer", ["fisher"], indirect=True)
def test_detect_reports_without_annotations(recognizer, videos, open_report, tmp_path):
    for inputs in (["left/p0_left.avi"], ["left/p0_left.avi", "right/p0_right.avi"]):
        cli("detect", recognizer, *(videos / name for name in inputs), "--report", tmp_path / "r")
        assert len(list(tmp_path.glob("r/*/*.mp4"))) == len(inputs)
    page = open_report(tmp_path / "r")
    assert page.locator(".track span").all_inner_texts()[2:] == [
        "predicted",
        "down",
        "left",
        "right",
    ]
    assert max(painted_share(page, "left")) > 0.5 > max(painted_share(page, "right"))
    page.locator("#bouts tbody tr", has_text="left").first.click()
    assert "left" in page.inner_text("#now")

"""What `show` draws: the right things, in the right places, with their names."""

import av
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image, ImageColor

import actionrec
from actionrec.datasets.annotations import Bout
from actionrec.pipeline.attribution import track_evidence
from actionrec.pipeline.inputs import frames_of
from actionrec.reports import overlays, plots
from actionrec.store.predictions import write_predictions
from actionrec.store.timelines import Timeline
from tests.helpers import BY_SUBJECT, ROOT, cli, moving_patch, predictions, write_clip
from tests.reports.drawn import store_result, write_clock

CLIP = "right/p0_right.h5"


@pytest.fixture
def figure_of(tmp_path, monkeypatch):
    """Runs `show`, and gives the figure that it saved."""
    render, figures = plots.render, []
    monkeypatch.setattr(plots, "render", lambda *both: figures.append(both[0]) or render(*both))

    def show(path):
        cli("show", path, "-o", tmp_path / "figure.png", "--force")
        assert Image.open(tmp_path / "figure.png").width > 500
        return figures[-1]

    return show


def words(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def frames_in(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def near(image, colour, tolerance=40):
    return np.abs(image.astype(int) - ImageColor.getrgb(colour)).max(axis=2) < tolerance


@pytest.mark.parametrize("folder", ["fisher/flow", "templates/flow"])
@pytest.mark.parametrize(
    ("direction", "suffix", "height"), [("right", "mp4", 480), ("down", "gif", 300)]
)
def test_motion_is_drawn_where_it_happens_in_the_colour_that_the_key_gives_it(
    work, tmp_path, folder, direction, suffix, height
):
    cli("show", work / folder / f"{direction}/p0_{direction}.h5", "-o", tmp_path / f"a.{suffix}")
    frames = frames_in(tmp_path / f"a.{suffix}")
    count = 20 if "templates" in folder else 10  # of working frames
    picture, band = np.split(frames[count // 2], [height])
    key = overlays.direction_key().colours
    drawn = {name: near(picture, colour, 70) for name, colour in key.items()}
    assert (len(frames), max(drawn, key=lambda name: drawn[name].sum())) == (count, direction)
    centre = np.argwhere(drawn[direction]).mean(axis=0) / picture.shape[:2]
    np.testing.assert_allclose(centre, 0.5, atol=0.1)
    assert all(near(band, colour).sum() > 50 for colour in key.values())


def test_straight_tracks_have_the_key_s_colour_for_straight(work, tmp_path):
    cli("show", work / "fisher/kinematic" / CLIP, "-o", tmp_path / "a.png")
    picture = np.asarray(Image.open(tmp_path / "a.png"))[:480]
    straight, *bent = (near(picture, c) for c in overlays.curvature_key().colours.values())
    assert straight.sum() > 3 * max(30, *(each.sum() for each in bent))
    places = np.argwhere(straight) / picture.shape[:2]
    np.testing.assert_allclose(np.median(places, axis=0), 0.5, atol=0.15)
    assert np.ptp(np.quantile(places[:, 0], [0.1, 0.9])) < 0.6  # on the patch, not all over


def test_predictions_and_their_metrics_give_each_class_s_figures(figure_of, tmp_path):
    stored = predictions([0, 0, 0, 0, 1], np.eye(2)[[0, 0, 0, 1, 1]], classes=["run", "walk"])
    write_predictions(tmp_path / "p.h5", stored)
    cli("evaluate", tmp_path / "p.h5", "-o", tmp_path / "m.h5")
    for name in ("p.h5", "m.h5"):
        bars, matrix, _ = figure_of(tmp_path / name).axes
        assert [bar.get_width() for bar in bars.patches] == [75, 100, 100, 50]
        assert [label.get_text() for label in bars.get_yticklabels()] == ["run", "walk"]
        assert matrix.images[0].get_array().tolist() == [[75, 25], [0, 100]]


def test_timelines_and_their_metrics_are_drawn_with_their_names(figure_of, tmp_path):
    timeline = Timeline("x", [Bout(0, 3, "sit", "ann")], 10, truth=[Bout(0, 4, "sit", "ann")])
    result = store_result(tmp_path / "t.h5", [timeline])
    figure = figure_of(result)
    assert {"ann truth", "ann predicted", "sit"} < words(figure)
    ends = [bar.get_paths()[0].vertices[:, 0].max() for bar in figure.axes[0].collections]
    assert ends == [4, 3]
    cli("evaluate", result, "-o", tmp_path / "m.h5")
    matrix = figure_of(tmp_path / "m.h5").axes[1]
    assert [label.get_text() for label in matrix.get_xticklabels()] == ["sit", "none"]
    assert matrix.images[0].get_array().tolist() == [[75, 25], [0, 100]]


def test_a_recognizer_names_its_classes_with_or_without_figures(recognizer, figure_of):
    assert {"down", "left", "right", "Confusion, in clips"} < words(figure_of(recognizer))
    old = ROOT / "tests/formats/v1" / f"{actionrec.load(recognizer).settings.method}.h5"
    assert {"• down", "• left"} < words(figure_of(old))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"templates/models/{CLIP}", {"right", "up", "pixels a frame"}),
        (f"fisher/fisher/codebook-1/{CLIP}", {"hog", "mbhx", "value"}),
        ("fisher/fisher/codebooks/1-hof.h5", {"means", "Gaussian", "value"}),
    ],
)
def test_other_artifacts_have_keys(work, figure_of, name, expected):
    assert expected < words(figure_of(work / name))


def test_cells_show_when_something_moves_and_one_recording_trains(figure_of, tmp_path):
    moving = moving_patch("left", frames=50, speed=1.2)
    write_clip(tmp_path / "a.avi", moving[:1] * 50 + moving)
    (tmp_path / "a.csv").write_text("video,start,end,label\na.avi,2,4,left")
    trained = tmp_path / "r.h5"
    cli("train", tmp_path / "a.csv", "--timeline", "-o", trained, "--work", tmp_path)
    activity, edges, _ = figure_of(tmp_path / "fisher/cells/a.h5").axes[0].patches[0].get_data()
    assert activity[edges[1:] < 1.5].max() == 0 < activity[edges[:-1] > 2.4].min()
    assert "• left" in words(figure_of(trained))
    refusal = cli(
        "show", trained, "--video", tmp_path / "a.avi", "-o", tmp_path / "a.png", status=2
    )
    assert "detect --report" in refusal.stderr


def test_of_several_regions_the_cells_of_the_most_active_are_drawn(figure_of, tmp_path):
    moving = moving_patch("left", frames=50, speed=1.2)
    write_clip(tmp_path / "a.avi", [np.hstack([moving[0], f]) for f in moving[:1] * 50 + moving])
    (tmp_path / "a.csv").write_text("video,start,end,label\na.avi,2,4,left")
    regions = "--region", "calm=0,0,112,96", "--region", "lively=112,0,112,96"
    options = "--timeline", "-o", tmp_path / "r.h5", "--work", tmp_path
    cli("train", tmp_path / "a.csv", *options, *regions)
    figure = figure_of(tmp_path / "fisher/cells/a.h5")
    activity, edges, _ = figure.axes[0].patches[0].get_data()
    assert figure.get_suptitle().startswith("lively")
    assert edges.tolist() == pytest.approx(np.arange(0, 4.5, 0.5), abs=0.1)
    assert activity[edges[1:] < 1.5].max() == 0 < activity[edges[:-1] > 2.4].min()


def test_a_segment_s_box_is_drawn_in_its_place_and_time(tmp_path):
    video = write_clock(tmp_path / "a.avi", seconds=2, rate=25, size=(160, 120))
    timeline = Timeline(str(video), [Bout(1, 2, "sit", "ann", box=(80, 40, 40, 50))], 2)
    cli("show", store_result(tmp_path / "t.h5", [timeline]), "-o", tmp_path / "a.mp4")
    frames, colour = frames_in(tmp_path / "a.mp4"), plots.timeline_colours([timeline])["sit"]
    before, during = (near(frames[n][170:440], colour) for n in (20, 30))  # below the box's name
    rows, columns = np.nonzero(during)
    assert not before.any()
    np.testing.assert_allclose(
        [columns.min(), columns.max(), 170 + rows.max()], [320, 480, 360], atol=3
    )


def two_actions():
    """The upper patch moves left, and the lower one down."""
    return [
        np.vstack(both)
        for both in zip(moving_patch("left", 50), moving_patch("down", 51), strict=True)
    ]


@pytest.mark.parametrize("kernel", ["linear", "chi2"])
def test_tracks_speak_for_their_own_action_and_against_the_other(
    videos, own_work, tmp_path, kernel
):
    options = "--work", own_work, f"--set=classify.kernel={kernel}", *BY_SUBJECT
    cli("train", videos, "-o", tmp_path / "r.h5", *options)
    model = actionrec.load(tmp_path / "r.h5")
    for label, is_upper in (("left", True), ("down", False)):
        frames = frames_of(two_actions(), model.settings, 25)
        evidence = track_evidence(model, frames, label)
        heights = evidence.tracks.origin[:, 1]
        own = (heights < (heights.min() + heights.max()) / 2) == is_upper
        assert evidence.support[own].mean() > 0 > evidence.support[~own].mean()


def test_show_colours_a_clip_s_tracks_or_says_why_not(recognizer, tmp_path):
    clip = write_clip(tmp_path / "a.avi", two_actions())
    command = "show", recognizer, "--video", clip, "-o", tmp_path / "a.png", "--force"
    if actionrec.load(recognizer).settings.method == "templates":
        assert "--method fisher" in cli(*command, status=2).stderr
        return
    cli(*command, "--label", "down")
    picture = np.asarray(Image.open(tmp_path / "a.png"), int)[:480]
    redness = picture[..., 0] - picture[..., 2]
    assert redness[:240].sum() < 0 < redness[240:].sum()
    assert "down, left, right" in cli(*command, "--label", "up", status=2).stderr
    write_clip(clip, two_actions()[:1] * 20)
    assert "a.avi: there is no motion" in cli(*command, status=1).stderr

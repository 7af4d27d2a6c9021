import numpy as np
import pytest
from scipy.spatial import KDTree

from actionrec.fisher import channels
from actionrec.motion import histograms
from actionrec.motion.centre import MotionCentre
from actionrec.motion.pyramids import Flow, Scale
from actionrec.motion.tracker import Cohort, Tracker
from actionrec.motion.trajectories import DenseExtractor, Tracks, shape_descriptor
from actionrec.settings.schema import Dense
from tests.helpers import cli, moving_patch, shared, shifted, texture


def tracks_of(frames, **settings):
    extractor = DenseExtractor(frames[0].shape, Dense(**settings))
    for frame in frames:
        extractor.feed(frame)
    extractor.finish()
    return extractor.take()


def test_tracks_follow_a_moving_patch():
    tracks = tracks_of(moving_patch("right"))
    centre = np.column_stack(
        [56 + 1.5 * (tracks.frame - tracks.span - 10), np.full(len(tracks), 48)]
    )
    inner = np.abs(tracks.origin - centre).max(axis=1) < 8  # the edges blend with the scene
    assert inner.sum() > 8
    np.testing.assert_allclose(np.median(tracks.steps[inner], axis=(0, 1)), (1.5, 0), atol=0.05)
    np.testing.assert_allclose(
        np.median((tracks.path[:, -1, 0] / tracks.span)[inner]), 1.5, atol=0.05
    )
    np.testing.assert_allclose(np.median(tracks.points, axis=(0, 1)), (56, 48), atol=6)
    lengths = np.linalg.norm(shape_descriptor(tracks.steps).reshape(len(tracks), -1, 2), axis=2)
    np.testing.assert_allclose(lengths.sum(axis=1), 1, atol=1e-5)
    assert tracks.hof.reshape(-1, 9).mean(axis=0)[:8].argmax() == 0
    assert sum(array.nbytes for array in tracks.columns().values()) / len(tracks) <= 600


def test_a_pure_pan_leaves_almost_no_tracks():
    scene = texture(140, 220)
    frames = [shifted(scene, -1.7 * n, -0.6 * n)[:120, :160] for n in range(20)]
    assert len(tracks_of(frames)) < 0.02 * len(tracks_of(frames, stabilise=False))


def test_a_large_actor_before_a_plain_background_is_not_taken_for_the_camera():
    scene = np.full((120, 160), 60, np.uint8)
    scene[20:100, 20:100] = texture(80, 80)
    tracks = tracks_of([shifted(scene, 2 * n, 0) for n in range(20)])
    assert np.median(tracks.steps[..., 0]) == pytest.approx(2, abs=0.05)


def test_short_and_slow_clips_have_tracks_and_still_ones_have_none():
    assert len(tracks_of(moving_patch("left", frames=5))) > 20
    assert len(tracks_of(moving_patch("left", speed=0.8))) > 20
    assert len(tracks_of(moving_patch("left", frames=3))) == 0
    assert tracks_of([texture(64, 64)] * 20).hof.shape == (0, 108)


def test_taking_tracks_early_changes_none():
    frames, pieces = moving_patch("down", frames=40, speed=1), []
    extractor = DenseExtractor(frames[0].shape, Dense())
    for frame in frames:
        extractor.feed(frame)
        pieces.append(extractor.take())
    extractor.finish()
    pieces.append(extractor.take())
    assert sum(len(piece) > 0 for piece in pieces) > 3
    np.testing.assert_equal(Tracks.joined(pieces).columns(), tracks_of(frames).columns())


@pytest.mark.parametrize(
    ("raw", "stabilised", "kept"),
    [
        ([1] * 15, [1] * 15, True),
        ([0.1] * 15, [1] * 15, False),  # static
        ([12] * 15, [12] * 15, False),  # erratic
        ([0] * 7 + [30] + [0] * 7, [1] * 15, False),  # a jump
        ([1] * 15, [0.2] * 15, False),  # the camera's own motion
    ],
)
def test_the_tests_on_a_finished_track(raw, stabilised, kept):
    settings = Dense(track_length=15, min_spread=1)
    tracker, start = Tracker(Scale((300, 40), (1.0, 1.0)), settings), np.zeros((8, 60), bool)
    start[3, 1] = True
    tracker.sample(0, start)
    for frame, steps in enumerate(zip(raw, stabilised, strict=True), 1):
        fields = np.zeros((2, 2, 40, 300), np.float32)
        fields[:, 0] = np.reshape(steps, (2, 1, 1))
        cohort = tracker.step(frame, Flow(*fields))
    assert len(cohort.spans) == kept
    if kept:
        np.testing.assert_allclose(cohort.paths[0, :, :2], [(7 + n, 17) for n in range(16)])


def naive_histogram(xs, ys, left, top, side, stillness=None):
    cells = np.zeros((2, 2, 8 + (stillness is not None)))
    for y, x in np.ndindex(side, side):
        vx = xs[top + y, left + x]
        vy = ys[top + y, left + x]
        cell = cells[2 * x // side, 2 * y // side]
        length, angle = np.hypot(vx, vy), np.arctan2(vy, vx) / (np.pi / 4) % 8
        if stillness is not None and length <= stillness:
            cell[8] += 1
        else:
            cell[int(angle) % 8] += length * (1 - angle % 1)
            cell[(int(angle) + 1) % 8] += length * (angle % 1)
    return np.sqrt((cells.ravel() + 0.05) / (cells + 0.05).sum())


def gradient(image):
    padded = np.pad(image.astype(float), 1, mode="reflect")
    return padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]


def describe(grey, field, point, block):
    settings = Dense(block=block, track_length=2, temporal_cells=1, stillness=0.4)
    describer = histograms.Describer(grey.shape[::-1], settings)
    paths, spans = np.tile(np.float32([*point, 0, 0]), (1, 3, 1)), np.int32([2])
    (patches, region), sums = describer.place_patches(paths, spans), describer.empty_sums(1)
    describer.integrate(np.ascontiguousarray(grey), np.ascontiguousarray(field, np.float32), region)
    for step in range(2):
        describer.add(patches, spans, step, sums)
    levels = histograms.quantise(sums, 16)
    return {name: histograms.dequantise(each)[0] for name, each in levels.items()}, settings


@pytest.mark.parametrize(("block", "thinning"), [(1, 1), (4, 2)])
@pytest.mark.parametrize(
    ("point", "corner"), [((40, 28), (24, 12)), ((3, 62), (0, 32)), ((79, 1), (48, 0))]
)
def test_histograms_equal_their_naive_twin(block, thinning, point, corner):
    grey = texture(64, 80)
    shape = 2, 64 // thinning, 80 // thinning
    field = np.random.default_rng(0).normal(0, 0.6, shape).astype(np.float32)
    found, _ = describe(grey, field, point, block)
    patch = corner[0] // thinning, corner[1] // thinning, 32 // thinning
    expected = {
        "hog": naive_histogram(*gradient(grey), *corner, 32),
        "hof": naive_histogram(*field, *patch, stillness=0.4),
        "mbhx": naive_histogram(*gradient(field[0]), *patch),
        "mbhy": naive_histogram(*gradient(field[1]), *patch),
    }
    for name, histogram in expected.items():
        np.testing.assert_allclose(found[name], histogram, atol=3e-4)


def test_a_temporal_cell_is_the_mean_over_its_steps_of_the_histograms_along_the_track():
    random, settings = np.random.default_rng(0), Dense(block=4, track_length=6, temporal_cells=2)
    greys = [texture(64, 80, seed) for seed in range(6)]
    paths = random.uniform(0, (80, 64, 1, 1), (3, 7, 4)).astype(np.float32)
    spans = np.int32([6, 5, 3])
    describer = histograms.Describer((80, 64), settings)
    patches, region = describer.place_patches(paths, spans)
    sums = describer.empty_sums(3)
    for step, grey in enumerate(greys):
        describer.integrate(grey, np.zeros((2, 32, 40), np.float32), region)
        describer.add(patches, spans, step, sums)
    found = histograms.dequantise(histograms.quantise(sums, 16)["hog"])

    corners = (4 * np.rint(paths[:, :6, :2] / 4).astype(int) - 16).clip(0, (80 - 32, 64 - 32))
    taken = corners[np.arange(6) < spans[:, None]]
    np.testing.assert_array_equal(np.multiply(region, 4), [*taken.min(0), *taken.max(0) + 32])
    for n, span in enumerate(spans):
        steps = range(span // 2 * 2)  # an odd step is left out
        each = [naive_histogram(*gradient(greys[i]), *corners[n, i], 32) for i in steps]
        expected = np.reshape(each, (2, span // 2, -1)).mean(axis=1)
        np.testing.assert_allclose(found[n], expected.ravel(), atol=3e-4)


def test_a_mirrored_frame_gives_the_mirrored_descriptors():
    grey, field = texture(64, 80), np.random.default_rng(1).normal(0.3, 1, (2, 32, 40))
    plain, settings = describe(grey, field, (28, 28), 4)
    mirrored, _ = describe(grey[:, ::-1], field[..., ::-1] * [[[-1]], [[1]]], (52, 28), 4)
    for name, histogram in plain.items():
        np.testing.assert_allclose(
            channels.mirror(name, settings)(histogram), mirrored[name], atol=1e-4
        )


def test_places_are_measured_from_the_weighted_centre():
    paths = np.zeros((2, 4, 4), np.float32)
    paths[:, :, 0], paths[:, :, 1], paths[:, :, 2] = [[10], [50]], 20, [[3], [1]]
    centre, cohort, scale = (
        MotionCentre(3),
        Cohort(5, paths, np.int32([3, 3])),
        Scale((99, 99), (1.0, 1.0)),
    )
    centre.add(cohort, scale)
    spread = np.sqrt(0.75 * 10**2 + 0.25 * 30**2) + 5  # about the centre, which is at x = 20
    np.testing.assert_allclose(
        centre.places(cohort, scale), [(-10 / spread, 0), (30 / spread, 0)], atol=1e-6
    )


def test_the_centre_remembers_earlier_frames():
    centre, scale, memory = MotionCentre(1, 0.8), Scale((99, 99), (1.0, 1.0)), 0.8
    xs = np.random.default_rng(0).uniform(0, 90, 12)
    for frame, x in enumerate(xs):
        cohort = Cohort(frame, np.tile(np.float32([x, 20, 1, 0]), (1, 2, 1)), np.int32([1]))
        centre.begin(frame)
        centre.add(cohort, scale)
        weights = memory ** np.arange(frame, -1, -1)
        middle = np.average(xs[: frame + 1], weights=weights)
        spread = np.sqrt(np.average((xs[: frame + 1] - middle) ** 2, weights=weights)) + 5
        expected = [((x - middle) / spread, 0)]
        np.testing.assert_allclose(centre.places(cohort, scale), expected, atol=1e-4)


def naive_places(cohort, scale, everyone, memory):
    points = []  # the frame, weight, x and y of every point of every track
    for other, (x_factor, y_factor) in everyone:
        for path, span in zip(other.paths, other.spans, strict=True):
            weight = np.linalg.norm(path[:span, 2:], axis=1).mean() * x_factor**3
            for i, (x, y) in enumerate(path[:span, :2]):
                points.append((other.start + i, weight, x * x_factor, y * y_factor))
    frames, weights, positions = np.split(np.array(points), [1, 2], axis=1)

    def place(frame, point):
        faded = np.where(frames <= frame, weights * memory ** np.abs(frame - frames), 0).ravel()
        centre = np.average(positions, axis=0, weights=faded)
        spread = np.sqrt(np.average(np.sum((positions - centre) ** 2, axis=1), weights=faded))
        return (point * scale.factor - centre) / (spread + 5)

    return [
        np.mean([place(cohort.start + i, path[i, :2]) for i in range(span)], axis=0)
        for path, span in zip(cohort.paths, cohort.spans, strict=True)
    ]


@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_places_equal_their_naive_twin(memory):
    random, centre, everyone = np.random.default_rng(0), MotionCentre(3, memory), []
    scales = Scale((99, 99), (1.0, 1.0)), Scale((70, 66), (1.4, 1.5))
    for frame in range(20):  # which takes the ring of sums round more than twice
        centre.begin(frame)
        if frame >= 3:
            paths = random.uniform(0, (60, 60, 3, 3), (4, 4, 4)).astype(np.float32)
            cohort, scale = Cohort(frame - 3, paths, np.int32([3, 2, 3, 1])), scales[frame % 2]
            centre.add(cohort, scale)
            everyone.append((cohort, scale.factor))
            expected = naive_places(cohort, scale, everyone, memory)
            np.testing.assert_allclose(centre.places(cohort, scale), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("program", "stabilise", "paired", "error"),
    [("DenseTrack", "false", 0.99, 0.001), ("DenseTrackStab", "true", 0.95, 0.02)],
)
def test_the_paper_preset_reproduces_the_authors_output(
    tmp_path, program, stabilise, paired, error
):
    theirs = np.loadtxt(shared(f"reference/person01_boxing_d1.{program}.txt.gz"))
    video = shared("kth/boxing/person01_boxing_d1_uncomp.avi")
    options = "--preset", "paper", "--set", f"dense.stabilise={stabilise}"
    cli("extract-flow", video, "-o", tmp_path, *options)
    cli("export", tmp_path / f"{video.stem}.h5", "--format", "idt", "-o", tmp_path / "out.txt")
    ours = np.loadtxt(tmp_path / "out.txt")
    assert ours.shape[1] == 436
    assert len(ours) == pytest.approx(len(theirs), rel=1 - paired)
    key = [1, 1, 1, 1, 1, 0, 10]  # frame, means, deviations and scale
    distance, partner = KDTree(ours[:, :7] * key).query(theirs[:, :7] * key, p=np.inf)
    assert np.mean(distance < 0.5) >= paired
    errors = np.abs(ours[partner] - theirs)[distance < 0.5]
    assert np.median(errors[:, 40:].max(axis=1)) < error
    assert np.median(errors[:, :40].max(axis=1)) < error

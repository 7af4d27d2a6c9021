import numpy as np
import pytest

from actionrec.motion.sparse import SparseExtractor
from actionrec.motion.stillness import StillGate
from actionrec.motion.trajectories import DenseExtractor
from actionrec.pipeline.inputs import frames_of
from actionrec.settings.resolve import SettingOverrides
from actionrec.video.frames import read_frames
from tests.helpers import moving_patch, shared, texture, write_clip


def rows_of(frames, method="fisher", **overrides):
    settings = SettingOverrides(overrides).apply()
    if method == "fisher":
        extractor = DenseExtractor(frames[0].shape, settings.dense)
    else:
        extractor = SparseExtractor(settings.sparse)
    for frame in frames:
        extractor.feed(frame)
    extractor.finish()
    return extractor.take()


def lit(image, gain, offset):
    return np.clip(image * float(gain) + offset, 0, 255).astype(np.uint8)


def stills(frames, tolerance=3):
    gate = StillGate(tolerance)
    return [gate.is_still(frame) for frame in frames]


def test_noise_is_still_and_a_small_slow_thing_is_not():
    scene, random = texture(96, 113), np.random.default_rng(0)
    noisy = [lit(scene, 1, random.normal(0, 1.5, scene.shape)) for _ in range(4)]
    assert stills(noisy) == [False, True, True, True]
    assert stills([scene] * 3, tolerance=0) == [False] * 3
    tool = [np.full((96, 112), 100, np.uint8) for _ in range(8)]
    for n, frame in enumerate(tool):
        frame[41:46, 50 + n : 55 + n] = 130
    assert not any(stills(tool))


def test_motion_is_seen_while_the_light_changes():
    frames = [lit(frame, 1 - 0.04 * n, -3 * n) for n, frame in enumerate(moving_patch("left"))]
    assert not any(stills(frames[:10]))


@pytest.fixture(params=["darker", "dimmer", "brighter", "recorded"])
def changing_light(request, tmp_path):
    if request.param == "recorded":
        return shared("ordinary/still-dimming.mp4")
    scene = texture(96, 112)
    scene[30:70, 20:40], scene[30:70, 70:90] = 20, 235  # these reach black or white first
    gain, offset = {"darker": (0, -5), "dimmer": (-0.05, 0), "brighter": (0.03, 2)}[request.param]
    frames = [lit(scene, 1 + gain * n, offset * n) for n in np.arange(-10, 30).clip(0, 12)]
    options = {
        "codec": "libx264",
        "prepare": lambda _, stream: stream.codec_context.options.update(crf="20"),
    }
    return write_clip(tmp_path / "light.mp4", frames, **options)


@pytest.mark.parametrize("method", ["fisher", "templates"])
@pytest.mark.parametrize("preset", ["default", "fast"])
def test_a_change_of_light_is_no_motion(changing_light, method, preset):
    video = SettingOverrides({"preset": preset}).apply().video
    frames = [frame.image for frame in read_frames(changing_light, video)]
    assert abs(frames[-1].mean() - frames[0].mean()) > 40
    assert len(rows_of(frames, method, preset=preset)) == 0


def test_motion_after_a_long_rest_gives_the_tracks_that_it_gives_alone():
    action = moving_patch("right", speed=3, frames=12)
    first = action + [action[-1]] * 40
    back = action[::-1][1:]  # whose first step is so abrupt that it is taken for a cut
    tracks, alone = rows_of(first + back), rows_of(back)
    later = tracks[tracks.frame >= len(first)]
    assert len(alone) > 20
    expected = alone.columns() | {"frame": alone.frame + len(first)}
    np.testing.assert_equal(later.columns(), expected)


def test_repeated_frames_do_not_end_tracks():
    frames = [frame for frame in moving_patch("right", speed=3, frames=10) for _ in range(2)]
    tracks = rows_of(frames)
    assert np.median(tracks.span) == tracks.steps.shape[1]
    whole = tracks[tracks.span == tracks.steps.shape[1]]
    assert np.mean(whole.steps[..., 0] == 0) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("method", ["fisher", "templates"])
@pytest.mark.parametrize("rest", [40, 41, 42, 43])
def test_glancing_at_a_resting_video_changes_no_row(method, rest):
    action = moving_patch("right", speed=3, frames=12)
    video = [action[0]] * rest + action + [action[-1]] * 30
    settings = SettingOverrides({"method": method, "video.rate": 0}).apply()
    frames = list(frames_of(video, settings))
    assert [frame.number for frame in frames] == list(range(len(video)))
    assert len({id(frame.image) for frame in frames}) < len(video) - 25  # which were not shrunk
    glanced, whole = rows_of([frame.image for frame in frames], method), rows_of(video, method)
    assert len(whole) > 20
    np.testing.assert_equal(glanced.columns(), whole.columns())


def test_no_track_crosses_a_cut():
    first, second = moving_patch("right", 1, frames=12), moving_patch("down", 2, frames=12)
    tracks, alone = rows_of(first + second), rows_of(second)
    assert len(alone) > 20
    expected = alone.columns() | {"frame": alone.frame + len(first)}
    np.testing.assert_equal(tracks[tracks.frame >= len(first)].columns(), expected)
    unaware = rows_of(first + second, **{"dense.cut": 0})
    assert np.any((unaware.frame >= len(first)) & (unaware.frame - unaware.span < len(first)))


def test_cuts_between_frozen_scenes_are_no_motion():
    frames = [texture(96, 112, seed) for seed in range(4) for _ in range(12)]
    assert len(rows_of(frames)) == 0
    assert len(rows_of(frames, **{"dense.cut": 0})) > 20

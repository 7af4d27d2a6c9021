import numpy as np
import pytest

from actionrec.motion.sparse import SparseExtractor, _flow_rows
from actionrec.settings.resolve import SettingOverrides
from tests.helpers import moving_patch, texture


def vectors_of(frames, preset="default"):
    extractor = SparseExtractor(SettingOverrides({"preset": preset}).apply().sparse)
    for frame in frames:
        extractor.feed(frame)
    return extractor.take()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_vectors_have_the_motion_of_the_patch_and_lie_on_it(preset):
    vectors = vectors_of(moving_patch("down", speed=2), preset)
    assert np.median(vectors.angle) == pytest.approx(np.pi / 2, abs=0.05)
    assert np.quantile(vectors.magnitude, 0.9) == pytest.approx(2, abs=0.1)  # edges blend in
    assert np.abs(vectors.x - 56).max() < 26
    assert set(vectors.frame) == set(range(19))


def test_dim_video_still_gives_vectors():
    dim = [frame // 5 for frame in moving_patch("left", speed=2)]
    assert np.median(vectors_of(dim).drift) == pytest.approx(-2, abs=0.5)


@pytest.mark.parametrize("frame", [texture(60, 60), np.zeros((60, 60), np.uint8)])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_still_clip_gives_none(frame, preset):
    assert len(vectors_of([frame] * 3, preset)) == 0


def test_the_rows_of_a_frame_equal_their_naive_twin():
    random = np.random.default_rng(0)
    corners = random.integers(0, 50, (60, 1, 2)).astype(np.float32)
    moved = corners + random.normal(0, 2, corners.shape).astype(np.float32)
    found = (random.random((60, 1)) < 0.8).astype(np.uint8)
    centre, within = np.array([30.0, 10.0, 2.0]), np.array([10.0, 12.0, 50.0, 60.0])
    rows = _flow_rows(7, (5, 9), corners, moved, found, within, 1.0, 4.0, centre)

    places, steps = np.add(corners[:, 0], (5, 9)), (moved - corners)[:, 0]
    length = np.linalg.norm(steps, axis=1)
    kept = (found[:, 0] > 0) & (length >= 1) & (length <= 4)
    kept &= ((within[:2] <= places) & (places <= within[2:])).all(axis=1)
    places, (dx, dy), count = places[kept], steps[kept].T, kept.sum()
    sums = np.add([30, 10, 2], [*places.sum(axis=0), count])
    shared = np.tile([*sums[:2] / sums[2], dx.mean()], (count, 1))
    expected = np.column_stack([[7] * count, places, np.arctan2(dy, dx), length[kept], shared])
    assert 10 < count < 40
    np.testing.assert_allclose(rows, expected, atol=1e-5)
    np.testing.assert_allclose(centre, sums)

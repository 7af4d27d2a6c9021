import numpy as np
import pytest

from actionrec.motion.tracker import _advance, _passing, _seed
from actionrec.motion.trajectories import _stretch


def test_seeds_are_the_centres_of_free_textured_cells():
    textured, occupied = np.random.default_rng(0).random((2, 7, 9)) < 0.5
    paths, spans = _seed(textured, occupied, 5, 4)
    expected = np.zeros((np.sum(textured & ~occupied), 5, 4), np.float32)
    expected[:, 0, :2] = np.argwhere(textured & ~occupied)[:, ::-1] * 5 + 2
    np.testing.assert_array_equal(paths, expected)
    np.testing.assert_array_equal(spans, np.zeros(len(expected)))


def naive_advance(paths, spans, age, raw, stabilised, size, stride):
    paths, spans, size = paths.copy(), spans.copy(), np.array(size)
    flow_size = np.array(raw.shape[:0:-1])
    occupied = np.zeros(size[::-1] // stride, bool)
    for n in np.flatnonzero(spans == age):
        point = paths[n, age, :2]
        column, row = ((point + 0.5) * flow_size / size).astype(int).clip(0, flow_size - 1)
        moved = point + raw[:, row, column] * size / flow_size
        if (moved > 0).all() and (moved < size).all():
            paths[n, age, 2:] = stabilised[:, row, column] * size / flow_size
            paths[n, age + 1, :2] = moved
            spans[n] += 1
            goes_on = spans[n] < paths.shape[1] - 1
            across, down = (moved // stride).astype(int)
            occupied[down : down + 1, across : across + 1] |= goes_on
    return paths, spans, occupied


@pytest.mark.parametrize("flow_shape", [(32, 43), (12, 20), (50, 70)])
@pytest.mark.parametrize("age", [0, 1, 2])
def test_a_step_equals_its_naive_twin(flow_shape, age):
    random, size, stride = np.random.default_rng(age), (43, 32), 5
    raw, stabilised = random.normal(0, 3, (2, 2, *flow_shape)).astype(np.float32)
    paths = np.zeros((60, 4, 4), np.float32)
    paths[:, age, :2] = random.uniform(0, size, (60, 2))
    spans = random.integers(0, age + 1, 60, np.int32)
    expected = naive_advance(paths, spans, age, raw, stabilised, size, stride)
    occupied = np.zeros_like(expected[2])
    _advance(paths, spans, age, raw, stabilised, *size, occupied, stride)
    np.testing.assert_allclose(paths, expected[0], atol=1e-4)
    np.testing.assert_equal((spans, occupied), expected[1:])


def naive_verdict(path, span, factors):
    points, stabilised = path[: span + 1, :2] * factors, path[:span, 2:] * factors
    spread, steps = points.std(axis=0).max(), np.linalg.norm(np.diff(points, axis=0), axis=1)
    failures = {
        "short": span < 3,
        "static": spread < 1,
        "erratic": spread > 50,
        "jump": steps.max() > max(20, 0.7 * steps.sum()),
        "camera": np.linalg.norm(stabilised, axis=1).max() <= 0.7,
    }
    return next((name for name, failed in failures.items() if failed), "kept")


def test_the_tracks_that_pass_are_those_that_the_naive_twin_keeps():
    random, factors = np.random.default_rng(0), (1.4, 2.0)
    steps = random.standard_t(2, (500, 7, 2)) * np.geomspace(0.1, 30, 500)[:, None, None]
    paths = np.dstack([steps.cumsum(axis=1), random.normal(0, 0.3, steps.shape)]).astype(np.float32)
    spans = random.integers(1, 7, 500, np.int32)
    verdicts = [naive_verdict(*track, factors) for track in zip(paths, spans, strict=True)]
    assert set(verdicts) == {"short", "static", "erratic", "jump", "camera", "kept"}
    keep = _passing(paths, spans, *factors, 3, 1.0, 0.7)
    assert keep.tolist() == [verdict == "kept" for verdict in verdicts]


def resampled(values, positions):
    return np.column_stack([np.interp(positions, range(len(values)), v) for v in values.T])


def test_stretching_equals_linear_interpolation():
    random, length = np.random.default_rng(0), 9
    spans = np.arange(2, length + 1, dtype=np.int32)
    paths = random.normal(0, 5, (len(spans), length + 1, 4)).astype(np.float32)
    factors = random.uniform(1, 3, (len(spans), 2)).astype(np.float32)
    for n, (path, steps) in enumerate(zip(*_stretch(paths, spans, factors), strict=True)):
        span = spans[n]
        points = resampled(paths[n, : span + 1, :2], np.linspace(0, span, length + 1))
        expected_steps = resampled(paths[n, :span, 2:], np.linspace(0, span - 1, length))
        np.testing.assert_allclose(path, (points[1:] - points[0]) * factors[n], atol=1e-4)
        np.testing.assert_allclose(steps, expected_steps * factors[n], atol=1e-4)

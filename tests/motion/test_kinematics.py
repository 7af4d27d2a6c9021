import numpy as np
import pytest

from actionrec.motion.kinematics import kinematics, mirror_signs
from actionrec.settings.schema import Kinematic

PAPER = Kinematic(smoothing=0, weighted=False)


def parts(steps, settings=PAPER):
    tangent, normal, binormal, bounded = np.split(
        kinematics(steps[None], settings)[0], [30, 60, 75]
    )
    return tangent.reshape(15, 2), normal.reshape(15, 2), binormal, bounded / (1 - bounded)


@pytest.mark.parametrize("radius", [4, 25])
@pytest.mark.parametrize("turn", [0.1, -0.1])
def test_a_circle_has_curvature_one_over_r_and_an_inward_normal(radius, turn):
    angles = turn * np.arange(16)
    points = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    tangent, normal, binormal, curvature = parts(np.diff(points, axis=0))
    middles = (points[1:] + points[:-1]) / 2
    np.testing.assert_allclose(curvature, 1 / radius, rtol=0.005)
    np.testing.assert_allclose(normal, -middles / radius, atol=0.005)
    np.testing.assert_allclose(np.sum(tangent * normal, axis=1), 0, atol=1e-6)
    np.testing.assert_array_equal(binormal, np.sign(turn))


@pytest.mark.parametrize("settings", [PAPER, Kinematic()])
def test_rest_and_straight_lines_give_zeros(settings):
    assert not kinematics(np.zeros((1, 15, 2)), settings).any()
    tangent, *others = parts(np.tile([0.6, 0.8], (15, 1)), settings)
    np.testing.assert_allclose(tangent, np.tile([0.6, 0.8], (15, 1)), atol=1e-6)
    assert not any(other.any() for other in others)


def naive_kinematics(steps, settings):
    velocity, times = steps, np.arange(len(steps))
    if settings.smoothing:
        windows = (np.exp(-0.5 * ((times - time) / settings.smoothing) ** 2) for time in times)
        velocity = np.array([np.average(steps, axis=0, weights=window) for window in windows])
    acceleration = np.gradient(velocity, axis=0)
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    tangent = velocity / speed
    across = acceleration - tangent * np.sum(acceleration * tangent, axis=1, keepdims=True)
    bend = np.linalg.norm(across, axis=1, keepdims=True)
    normal, curvature = across / bend, bend / speed**2
    binormal = tangent[:, :1] * normal[:, 1:] - tangent[:, 1:] * normal[:, :1]
    if not settings.weighted:
        return np.concatenate([tangent, normal, binormal, curvature / (1 + curvature)], axis=None)
    squared_weights = speed, bend, bend, bend / (speed + 0.5)
    values = zip((tangent, normal, binormal, 1), squared_weights, strict=True)
    return np.concatenate([value * np.sqrt(square) for value, square in values], axis=None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("smoothing", [0, 1.5])
def test_random_tracks_equal_the_naive_twin(smoothing, weighted):
    steps = np.random.default_rng(0).normal(size=(4, 15, 2))
    settings = Kinematic(smoothing=smoothing, weighted=weighted)
    expected = [naive_kinematics(track, settings) for track in steps]
    np.testing.assert_allclose(kinematics(steps, settings), expected, atol=1e-4)


def test_a_mirrored_track_has_the_stated_signs():
    velocity = np.random.default_rng(0).normal(size=(15, 2))
    plain, mirrored = kinematics(np.array([velocity, velocity * [-1, 1]]), Kinematic())
    np.testing.assert_allclose(plain * mirror_signs(15), mirrored, atol=1e-6)

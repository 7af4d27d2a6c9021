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


def test_random_tracks_equal_the_naive_twin_and_mirror_as_stated():
    velocity = np.random.default_rng(0).normal(size=(15, 2))
    acceleration, speed = np.gradient(velocity, axis=0), np.linalg.norm(velocity, axis=1)
    cross = velocity[:, 0] * acceleration[:, 1] - velocity[:, 1] * acceleration[:, 0]
    np.testing.assert_allclose(parts(velocity)[3], np.abs(cross) / speed**3, rtol=1e-3)
    weighted = kinematics(velocity[None], Kinematic(smoothing=0))[0]
    np.testing.assert_allclose(weighted[60:75] ** 2, np.abs(cross) / speed, rtol=1e-3)
    plain, mirrored = kinematics(np.array([velocity, velocity * [-1, 1]]), Kinematic())
    np.testing.assert_allclose(plain * mirror_signs(15), mirrored, atol=1e-6)

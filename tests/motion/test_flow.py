import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate1d, map_coordinates, median_filter, sobel

from actionrec.motion import camera
from actionrec.motion.corners import _grid_strength, textured
from actionrec.motion.flow import expand, pyramid_flow
from actionrec.motion.pyramids import PYRAMIDS
from actionrec.settings.resolve import SettingOverrides
from tests.helpers import shifted, texture


def gaussian(radius, sigma):
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


def separable(image, along_x, along_y):
    return correlate1d(
        correlate1d(image, along_x, axis=-1, mode="nearest"), along_y, axis=-2, mode="nearest"
    )


def naive_expansion(image):
    g, i = gaussian(7, 1.5), np.arange(-7, 8)
    m2, m4 = g @ i**2, g @ i**4
    s = {
        (p, q): separable(image.astype(float), g * i**p, g * i**q)
        for p in range(3)
        for q in range(3)
    }
    squares = [(s[order] - m2 * s[0, 0]) / (m4 - m2**2) for order in ((2, 0), (0, 2))]
    return np.array([s[1, 0] / m2, s[0, 1] / m2, *squares, s[1, 1] / m2**2])


def naive_iteration(p, q, flow):
    (u, v), (height, width) = flow, flow.shape[1:]
    y, x = np.mgrid[:height, :width]
    inside = (x + u >= 0) & (x + u < width - 1) & (y + v >= 0) & (y + v < height - 1)
    q = np.array([map_coordinates(plane, [y + v, x + u], order=1) for plane in q])
    q = np.where(inside, q, p * np.array([0, 0, 1, 1, 1])[:, None, None])
    a, b, c = (p[2] + q[2]) / 2, (p[3] + q[3]) / 2, (p[4] + q[4]) / 4
    ex, ey = (p[0] - q[0]) / 2 + a * u + c * v, (p[1] - q[1]) / 2 + c * u + b * v
    edges = (x, y, width - 1 - x, height - 1 - y)
    weight = np.prod([np.select([d < 2, d < 5], [0.14, 0.4472], 1) for d in edges], axis=0)
    terms = np.array([a * a + c * c, b * b + c * c, (a + b) * c, a * ex + c * ey, c * ex + b * ey])
    gxx, gyy, gxy, hx, hy = separable(terms * weight**2, gaussian(5, 1.5), gaussian(5, 1.5))
    return np.array([gyy * hx - gxy * hy, gxx * hy - gxy * hx]) / (gxx * gyy - gxy**2 + 1e-3)


@pytest.mark.parametrize("shape", [(37, 45), (9, 64), (33, 8)])
def test_flow_equals_its_naive_twin(shape):
    first = texture(*shape)
    second = shifted(first, 0.6, -0.4)
    p, q = (expand(image, radius=7, sigma=1.5) for image in (first, second))
    np.testing.assert_allclose(p[..., :5].transpose(2, 0, 1), naive_expansion(first), atol=1e-3)
    expected = np.zeros((2, *shape))
    for _ in range(2):
        expected = naive_iteration(naive_expansion(first), naive_expansion(second), expected)
    (flow,) = pyramid_flow([p], [q], ratio=2, window=11, iterations=2, median=5)
    np.testing.assert_allclose(flow, median_filter(expected, (1, 5, 5), mode="nearest"), atol=2e-3)


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
@pytest.mark.parametrize("step", [(1.5, -0.75), (-6.0, 4.0)])
def test_a_shifted_texture_gives_that_flow_and_stabilising_removes_it(preset, step):
    settings, image = SettingOverrides({"preset": preset}).apply().dense, texture(120, 160)
    pyramid = PYRAMIDS[settings.pyramid](image.shape, settings)
    assert pyramid.flows(image, None) == []
    flow = pyramid.flows(shifted(image, *step), None)[0]
    zoom = flow.raw.shape[2] / 160
    np.testing.assert_allclose(np.median(flow.raw, axis=(1, 2)) / zoom, step, atol=0.1)
    assert np.median(np.abs(flow.stabilised)) < 0.1


@pytest.mark.parametrize("stride", [1, 4, 5])
def test_grid_corners_agree_with_opencv(stride):
    image = texture(60, 83)
    image[:, 40:] = 90
    rows, columns = 60 // stride, 83 // stride
    centres = np.s_[stride // 2 :: stride, stride // 2 :: stride]
    strength = cv2.cornerMinEigenVal(image, 3)[centres][:rows, :columns]
    expected = strength > 0.001 * strength.max()
    np.testing.assert_array_equal(textured(image, stride)[1:-1, 1:-1], expected[1:-1, 1:-1])
    assert 0.4 < expected.mean() < 0.6


@pytest.mark.parametrize("stride", [1, 4, 5])
def test_corner_strength_equals_its_naive_twin(stride):
    padded = texture(24, 31)
    gradients = np.dstack([sobel(padded.astype(float), axis) for axis in (1, 0)])
    found = np.empty((20 // stride, 27 // stride), np.float32)
    _grid_strength(padded, stride, found)
    for cell in np.ndindex(found.shape):
        y, x = np.multiply(cell, stride) + stride // 2 + 2
        window = gradients[y - 1 : y + 2, x - 1 : x + 2].reshape(9, 2)
        assert found[cell] == pytest.approx(np.linalg.eigvalsh(window.T @ window)[0], rel=1e-4)


def test_subtracting_and_warping_agree_with_opencv():
    homography = np.array([[1.01, 0.02, 1.5], [-0.01, 0.99, -1.0], [1e-5, -2e-5, 1]])
    grid = np.dstack(np.meshgrid(np.arange(80.0), np.arange(60.0)))
    flow = (cv2.perspectiveTransform(grid, homography) - grid).transpose(2, 0, 1)
    actor = np.random.default_rng(0).normal(size=flow.shape)
    residual = camera.subtract_camera(np.ascontiguousarray(flow + actor, np.float32), homography)
    np.testing.assert_allclose(residual, actor, atol=1e-4)
    previous, current = texture(60, 80, 1), texture(60, 80, 2)
    warped = camera.warp_back(previous, current, homography)
    expected = cv2.warpPerspective(
        current, homography, (80, 60), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    assert np.abs(warped.astype(int) - expected)[10:-10, 10:-10].max() <= 2
    np.testing.assert_array_equal(warped[:, -4:], previous[:, -4:])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_boxes_keep_a_large_actor_out_of_the_camera_motion(preset):
    settings, first = SettingOverrides({"preset": preset}).apply().dense, texture(120, 160)
    second = first.copy()
    second[:, :110] = shifted(first, 0, 3)[:, :110]

    def actor_speed(boxes):
        pyramid = PYRAMIDS[settings.pyramid](first.shape, settings)
        pyramid.flows(first, boxes)
        return np.median(pyramid.flows(second, boxes)[0].stabilised[1, 20:100, 20:90])

    assert abs(actor_speed(None)) < 1
    assert actor_speed(np.array([[-5.0, -5, 115, 500]])) == pytest.approx(3, abs=0.4)

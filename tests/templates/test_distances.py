import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import i0e
from scipy.stats import norm, vonmises

from actionrec.native import elementary
from actionrec.templates.bhattacharyya import pair_up
from actionrec.templates.hellinger import ANGLES, MAGNITUDE_EDGES, sample_roots
from actionrec.templates.mixtures import BlockMixtures
from actionrec.templates.nearest import class_scores


def block(angle=0.0, concentration=4.0, mean=2.0, variance=1.0, weight=1):
    direction, magnitude = np.float32(
        [[weight, angle, 1 / concentration], [weight, mean, variance]]
    )
    return BlockMixtures(
        np.full((1, 1), weight), direction.reshape(1, 1, 1, 3), magnitude.reshape(1, 1, 1, 3)
    )


def distances(*models):
    packed = pair_up(models, len(models), 0.25)
    return packed.distances(packed)


def overlap(p, q, low, high):
    return quad(lambda x: np.sqrt(p(x) * q(x)), low, high, limit=200)[0]


@pytest.mark.parametrize(
    ("first", "second"),
    [((0, 1), (1, 2)), ((3, 20), (-3, 9)), ((1, 0.2), (-2, 80)), ((0, 99), (0.1, 99))],
)
def test_the_von_mises_distance_equals_numerical_integration(first, second):
    p, q = (vonmises(concentration, angle).pdf for angle, concentration in (first, second))
    expected = np.sqrt(1 - overlap(p, q, -np.pi, np.pi))
    assert distances(block(*first), block(*second))[0, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("first", "second"), [((1, 0.25), (2, 1)), ((5, 4), (5, 0.1)), ((1, 2), (9, 3))]
)
def test_the_gaussian_distance_equals_numerical_integration(first, second):
    p, q = (norm(mean, variance**0.5).pdf for mean, variance in (first, second))
    found = distances(block(0, 4, *first), block(0, 4, *second))[0, 1]
    assert found == pytest.approx(-np.log(overlap(p, q, -20, 30)), abs=1e-3)


def test_an_empty_block_is_uniform_and_at_rest():
    direction = np.sqrt(1 - overlap(vonmises(4).pdf, lambda _: 1 / (2 * np.pi), -np.pi, np.pi))
    magnitude = -np.log(overlap(norm(2, 1).pdf, norm(0, 0.5).pdf, -10, 10))
    found = distances(block(), block(weight=0))
    np.testing.assert_allclose(found, (direction + magnitude) * (1 - np.eye(2)), atol=1e-3)


def test_huge_concentrations_stay_finite():
    found = distances(block(0, 1e7), block(2, 1e7), block(0, 1e-3))
    np.testing.assert_allclose(found[0], [0, 1, 1], atol=0.02)


def test_a_grid_is_the_weighted_sum_over_ranks_and_the_norm_over_blocks():
    random = np.random.default_rng(0)
    depth = random.integers(0, 4, (2, 9, 20, 1)) * (np.arange(9) > 3)[:, None, None]
    mixtures = random.uniform(0.1, 1, (2, 9, 20, 3, 3)).astype(np.float32)
    mixtures[..., 0] *= np.arange(3) < depth
    direction, magnitude = np.zeros((2, 9, 20))
    for row, column, rank in np.ndindex(9, 20, 3):
        parts = mixtures[:, row, column, rank]
        weight = np.prod(np.where((depth[:, row, column, 0] == 0) & (rank == 0), 1, parts[:, 0]))
        (m, v), (n, w) = ((mean, variance) if used else (0, 0.25) for used, mean, variance in parts)
        a, b = (1 / variance if used else 0 for used, _, variance in parts)
        r = abs(a * np.exp(1j * m) + b * np.exp(1j * n)) / 2
        direction[row, column] += weight * np.sqrt(
            max(1 - np.i0(r) / np.sqrt(np.i0(a) * np.i0(b)), 0)
        )
        magnitude[row, column] += weight * (
            (m - n) ** 2 / (4 * (v + w)) + np.log((v + w) / (2 * np.sqrt(v * w))) / 2
        )
    found = distances(
        *(BlockMixtures(depth[n, ..., 0], mixtures[n], mixtures[n]) for n in range(2))
    )
    assert found[0, 1] == pytest.approx(
        np.linalg.norm(direction) + np.linalg.norm(magnitude), rel=1e-3
    )


def test_the_elementary_functions():
    from numba import njit

    together = njit(
        lambda x: (elementary.exp(-x), elementary.log(x), elementary.i0_times_exp(x, np.float32(0)))
    )
    for x in np.geomspace(1e-3, 35, 60, dtype=np.float32):
        assert together(x) == pytest.approx((np.exp(-x), np.log(x), i0e(x)), rel=5e-6, abs=1e-7)


def test_hellinger_has_its_known_values():
    roots = sample_roots([block(0, 2), block(1, 2), block(0, 50, 0.1, 0.001)], 3)
    found = roots.distances(roots)
    blurred = 1 / (0.5 + 0.03)
    expected = np.sqrt(1 - overlap(vonmises(blurred).pdf, vonmises(blurred, 1).pdf, -np.pi, np.pi))
    assert found[0, 1] == pytest.approx(expected, abs=1e-3)
    assert found[0, 2] > 0.85
    np.testing.assert_allclose(np.diag(found), 0, atol=1e-3)


def test_a_class_scores_its_nearest_templates():
    row, labels = np.array([0.1, 0.9, 0.3, 0.4]), np.array([0, 0, 2, 2])
    np.testing.assert_allclose(class_scores(row, labels, 3, 1), [-0.1, -np.inf, -0.3])
    np.testing.assert_allclose(class_scores(row, labels, 3, 2), [-0.5, -np.inf, -0.35])


def test_root_densities_equal_their_naive_twin():
    random = np.random.default_rng(0)
    direction, magnitude = random.uniform(0.05, 3, (2, 2, 3, 4, 3)).astype(np.float32)
    direction[0, 0, 2:] = magnitude[0, 0, 2:] = 0  # components that are not in use
    count = np.array([[4, 0, 1], [2, 9, 3]])
    weight, mean, variance = np.moveaxis(direction, -1, 0)[..., None]
    density = vonmises.pdf(ANGLES, 1 / (variance + 0.03), mean)
    by_angle = np.sum(weight * density / density.sum(axis=-1, keepdims=True), axis=2)
    weight, mean, variance = np.moveaxis(magnitude, -1, 0)[..., None]
    by_size = np.sum(weight * np.diff(norm.cdf(MAGNITUDE_EDGES, mean, variance**0.5 + 1e-9)), 2)
    expected = np.sqrt(np.einsum("rc,rca,rcm->rcam", count / count.sum(), by_angle, by_size))
    (roots,) = sample_roots([BlockMixtures(count, direction, magnitude)], 1).roots
    np.testing.assert_allclose(roots, expected.ravel(), atol=1e-4)

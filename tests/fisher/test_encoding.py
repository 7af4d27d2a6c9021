import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from skimage.feature import fisher_vector
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from actionrec import FisherEncoder
from actionrec.fisher.codebook import Mirror, fit_codebook
from actionrec.fisher.mixture import Mixture, em_step, fit_mixture, improve
from actionrec.fisher.sampling import quotas
from actionrec.settings.schema import Fisher


def random_mixture(components, dimensions):
    random = np.random.default_rng(components)
    shape = components, dimensions
    model = Mixture(
        random.dirichlet(np.full(components, 5)),
        random.normal(size=shape),
        random.uniform(0.5, 2, shape),
    )
    return model, random.normal(0, 1.3, (700, dimensions)).astype(np.float32)


def log_joint(model, samples):
    return norm.logpdf(samples[:, None], model.means, np.sqrt(model.variances)).sum(
        axis=2
    ) + np.log(model.weights)


@pytest.mark.parametrize(("components", "dimensions"), [(3, 2), (16, 8), (70, 13)])
def test_fisher_vectors_equal_a_naive_float64_version_and_scikit_images(components, dimensions):
    model, samples = random_mixture(components, dimensions)
    joint = log_joint(model, samples)
    posteriors = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))[..., None]
    z = (samples[:, None] - model.means) / np.sqrt(model.variances)
    scale = np.sqrt(model.weights)[:, None]
    naive = np.array(
        [
            (posteriors * z).mean(axis=0) / scale,
            (posteriors * (z**2 - 1)).mean(axis=0) / scale / 2**0.5,
        ]
    )
    ours = model.gradient(model.statistics(samples))
    np.testing.assert_allclose(ours, naive.ravel(), atol=2e-3)

    peer = GaussianMixture(components, covariance_type="diag")
    peer.weights_, peer.means_, peer.covariances_ = model.weights, model.means, model.variances
    peer.precisions_cholesky_ = model.variances**-0.5
    theirs = fisher_vector(samples, peer)[components:].reshape(2, -1) * [[1], [-1]]
    np.testing.assert_allclose(ours, theirs.ravel(), atol=2e-3)


def test_statistics_add_up_and_take_weights():
    model, samples = random_mixture(9, 5)
    parts = model.statistics(samples[:123]) * 2 + model.statistics(samples[123:])
    np.testing.assert_allclose(
        model.statistics(samples, 1.0 + (np.arange(700) < 123)), parts, atol=2e-3
    )
    many = np.tile(samples, (30, 1))
    np.testing.assert_allclose(model.statistics(many) / 30, model.statistics(samples), atol=1e-2)


def test_improving_takes_the_signed_root_and_no_samples_give_zeros():
    np.testing.assert_allclose(improve(np.array([9.0, -16.0])), [0.6, -0.8])
    model, samples = random_mixture(3, 2)
    assert not improve(model.gradient(model.statistics(samples[:0]))).any()


def test_em_recovers_a_known_mixture_and_never_lowers_the_likelihood():
    random = np.random.default_rng(0)
    samples = np.vstack(
        [random.normal((-4, 0), 1, (3000, 2)), random.normal((4, 2), 0.5, (1000, 2))]
    )
    model = fit_mixture(samples.astype(np.float32), 2, iterations=20, seed=0)
    order = np.argsort(model.means[:, 0])
    np.testing.assert_allclose(model.weights[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(model.means[order], [(-4, 0), (4, 2)], atol=0.06)
    np.testing.assert_allclose(model.variances[order], [(1, 1), (0.25, 0.25)], rtol=0.12)
    model, samples = random_mixture(6, 3)
    likelihoods = []
    for _ in range(8):
        likelihoods.append(logsumexp(log_joint(model, samples), axis=1).mean())
        model = em_step(model, samples, np.full(3, 1e-3))
    assert (np.diff(likelihoods) > 0).all()


def test_mirroring_a_clip_negates_only_the_odd_part():
    random = np.random.default_rng(0)
    mirror = Mirror(np.array([1, 0, 2, 3, 5, 4]), np.array([1, 1, -1, 1, 1, 1]))
    samples = random.gamma(2, size=(3000, 6)) * [1, 2, 3, 1, 4, 1]
    place = random.normal(size=(3000, 2))
    codebook = fit_codebook(samples.astype(np.float32), Fisher(keep=1), place, mirror)
    assert len(codebook.mixture.weights) == 3000 // Fisher().tracks_per_gaussian
    plain = codebook.vector(codebook.statistics(samples[:200], place[:200]))
    mirrored = codebook.vector(codebook.statistics(mirror(samples[:200]), place[:200] * [-1, 1]))
    np.testing.assert_allclose(mirrored, plain * [[1], [-1]], atol=1e-3)
    assert np.linalg.norm(plain) == pytest.approx(1)
    assert np.linalg.norm(plain[1]) > 0.3


def test_small_clips_leave_their_share_to_the_others():
    assert quotas(np.array([1000, 5, 0, 1000]), 105).tolist() == [50, 5, 0, 50]
    assert quotas(np.array([3, 4]), 100).tolist() == [3, 4]


def test_the_encoder_follows_scikit_learn():
    random, labels = np.random.default_rng(0), [0, 1] * 8
    clips = [random.normal(label, 1, (random.integers(40, 80), 6)) for label in labels]
    encoder = FisherEncoder(4, random_state=0)
    with pytest.raises(NotFittedError):
        encoder.transform(clips)
    assert (
        make_pipeline(clone(encoder), LinearSVC())
        .fit(clips[:10], labels[:10])
        .score(clips[10:], labels[10:])
        == 1
    )
    vectors = encoder.set_params(n_components=5).fit_transform([*clips, np.empty((0, 6))])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1] * 16 + [0], atol=1e-5)
    assert vectors.shape == (17, 2 * 5 * 3)
    with pytest.raises(ValueError, match="4 features"):
        encoder.transform([np.ones((3, 4))])

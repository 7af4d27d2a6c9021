import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from actionrec.classifiers.base import Examples
from actionrec.classifiers.kernels import KernelWeights, compare
from actionrec.classifiers.selection import _soft_accuracy, choose_weights
from actionrec.classifiers.svm import fit_svms
from actionrec.features.base import Channel
from actionrec.fisher.chi2 import chi2_distances
from actionrec.settings.schema import Classify

LABELS = np.repeat([0, 1, 2], 20)


def unit_vectors(*signals):
    """(parts, clips, 30): each part is noise plus its signal in the class's own dimension."""
    noise = np.random.default_rng(len(signals)).normal(size=(len(signals), 60, 30))
    vectors = noise + np.array([np.reshape(s, (-1, 1)) * np.eye(30)[LABELS] for s in signals])
    return (vectors / np.linalg.norm(vectors, axis=(0, 2), keepdims=True)).astype(np.float32)


def test_chi2_equals_scikit_learns_on_split_vectors():
    vectors = np.random.default_rng(0).normal(size=(7, 2500)) * (np.arange(2500) % 3 > 0)
    split = np.hstack([np.maximum(vectors, 0), np.maximum(-vectors, 0)])
    np.testing.assert_allclose(
        chi2_distances(vectors[:3], vectors), -additive_chi2_kernel(split[:3], split), rtol=1e-4
    )


def test_scores_equal_one_against_all_and_an_unseen_class_never_wins():
    (vectors,) = unit_vectors(2).astype(float)
    coefficients, intercepts = fit_svms(vectors @ vectors.T, LABELS, 4, 10)
    scores = vectors @ vectors.T @ coefficients + intercepts
    expected = (
        OneVsRestClassifier(SVC(kernel="linear", C=10))
        .fit(vectors, LABELS)
        .decision_function(vectors)
    )
    np.testing.assert_allclose(scores[:, :3], expected, atol=5e-3)
    assert np.isneginf(scores[:, 3]).all()


def chosen(vectors, labels=LABELS, kernel="linear"):
    forms = {"hof": "histogram", "appearance": "embedding"}
    channels = [Channel(name, forms[name], 0.3) for name in vectors]
    examples = Examples(None, channels, None, labels, np.arange(60), labels.max() + 1)
    comparisons = {name: compare(each, each, kernel) for name, each in vectors.items()}
    return choose_weights(comparisons, examples, np.arange(60), Classify(kernel=kernel))


def test_a_mirror_image_matches_and_chi2_is_scaled_by_the_mean():
    vectors = unit_vectors(1, 1)
    mirrored = vectors * np.array([1, -1], np.float32)[:, None, None]
    weights = KernelWeights("linear", {"hof": 1}, {}, 1, 1, {})
    np.testing.assert_allclose(
        weights.matrix({"hof": compare(vectors, mirrored, "linear")}),
        vectors[0] @ vectors[0].T,
        atol=1e-6,
    )
    distances = {"hof": compare(vectors, vectors, "chi2")}
    matrix = chosen({"hof": vectors}, kernel="chi2").matrix(distances)
    np.testing.assert_allclose(-np.log(matrix).sum() / (60 * 59), 1, rtol=1e-4)


def test_the_mirror_is_kept_only_where_it_does_no_harm():
    facing = np.tile([8, -8], 30)
    assert chosen({"hof": unit_vectors(3, facing)}).mirror == 1
    assert chosen({"hof": unit_vectors(3, facing)}, LABELS * 2 + np.arange(60) % 2).mirror < 1


def test_appearance_is_weighted_by_its_use():
    def share(motion, appearance):
        looks = np.roll(unit_vectors(appearance).reshape(1, 3, 20, 30), 7, axis=2)
        vectors = {"hof": unit_vectors(motion), "appearance": looks.reshape(1, 60, 30)}
        return chosen(vectors).shares["appearance"]

    assert share(0, 1.5) > 0.3 >= share(3, 0)


def test_held_out_scores_from_one_inverse_equal_those_from_refitting():
    vectors, targets = unit_vectors(2).astype(float), np.eye(3)[LABELS]
    folds = [np.arange(first, 60, 4) for first in range(4)]
    kernel, margins = vectors[0] @ vectors[0].T + 1, []
    for fold in folds:
        rest = np.setdiff1d(np.arange(60), fold)
        dual = np.linalg.solve(kernel[np.ix_(rest, rest)] + np.eye(45) / 10, targets[rest])
        for scores, label in zip(kernel[np.ix_(fold, rest)] @ dual, LABELS[fold], strict=True):
            margins.append(scores[label] - np.delete(scores, label).max())
    weights = KernelWeights("linear", {"hof": 1}, {}, 0, 10, {})
    found = _soft_accuracy(weights, {"hof": compare(vectors, vectors, "linear")}, targets, folds)
    np.testing.assert_allclose(found, 0.5 + 0.5 * np.tanh(np.array(margins) / 0.1), atol=1e-6)

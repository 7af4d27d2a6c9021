import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from actionrec.fisher.chi2 import chi2_distances
from actionrec.fisher.selection import choose_recipe, inner_folds
from actionrec.fisher.svm import Recipe, compare, fit_svms
from actionrec.settings.schema import Classify

LABELS = np.repeat([0, 1, 2], 20)
NOBODY = np.full(60, "")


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


def test_the_mirror_kernel_takes_the_better_fit_and_chi2_is_scaled_by_the_mean():
    vectors = unit_vectors(1, 1)
    even, odd = comparison = compare(vectors, vectors, "linear")
    matrix = Recipe("linear", {"hof": 1}, 1, 1, {}).matrix({"hof": comparison})
    np.testing.assert_allclose(matrix, np.maximum(even + odd, even - odd), atol=1e-6)
    distances = {"hof": compare(vectors, vectors, "chi2")}
    matrix = choose_recipe(distances, LABELS, NOBODY, Classify(kernel="chi2")).matrix(distances)
    np.testing.assert_allclose(-np.log(matrix).sum() / (60 * 59), 1, rtol=1e-4)


def test_the_mirror_is_kept_only_where_it_does_no_harm():
    def chosen(vectors, labels):
        return choose_recipe(
            {"hof": compare(vectors, vectors, "linear")}, labels, NOBODY, Classify()
        ).mirror

    assert chosen(unit_vectors(0, np.tile([8, -8], 30)), LABELS) == 1
    handed = unit_vectors(0, np.tile([8, -8], 30))
    assert chosen(handed, LABELS * 2 + np.arange(60) % 2) < 1


def test_appearance_is_weighted_by_its_use():
    def share(motion, appearance):
        pairs = {"hof": unit_vectors(motion), "appearance": unit_vectors(appearance)}
        pairs["appearance"] = np.roll(pairs["appearance"].reshape(1, 3, 20, 30), 7, axis=2).reshape(
            1, 60, 30
        )
        comparisons = {name: compare(v, v, "linear") for name, v in pairs.items()}
        return choose_recipe(comparisons, LABELS, NOBODY, Classify()).weights["appearance"]

    assert share(0, 3) > 0.3 >= share(3, 0)


def test_inner_folds_respect_subjects_and_the_smallest_class():
    labels = np.array([0, 0, 0, 1, 1, 1, 1, 1, 2])
    folds = inner_folds(labels, np.full(9, ""))
    assert len(folds) == 3
    assert sorted(np.concatenate(folds)) == list(range(8))
    subjects = np.array(list("abcabcabc"))
    assert [len(set(subjects[fold])) for fold in inner_folds(labels, subjects)] == [1, 1, 1]

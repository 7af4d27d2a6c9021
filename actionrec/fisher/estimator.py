"""The Fisher encoder as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from actionrec.arrays import Array
from actionrec.fisher.codebook import fit_codebook
from actionrec.fisher.sampling import quotas
from actionrec.settings.schema import Fisher


class FisherEncoder(TransformerMixin, BaseEstimator):
    """Encodes sets of descriptors as improved Fisher vectors (Perronnin et al., 2010).

    A sample is one clip: an (n, d) array of its descriptors, where n may differ or be 0. They are
    projected by PCA and described by a diagonal Gaussian mixture.

    Parameters
    ----------
    n_components
        The number of Gaussians.
    keep
        The share of the d dimensions that PCA keeps.
    whiten
        Whether the kept dimensions are scaled to the same variance.
    max_samples
        The most descriptors to fit to. They are drawn equally from the clips.
    max_iter
        The number of EM steps.
    random_state
        Seeds the drawing of descriptors and the first means.

    Attributes
    ----------
    codebook_
        The fitted projection and mixture.
    """

    def __init__(
        self,
        n_components: int = 128,
        *,
        keep: float = 0.5,
        whiten: bool = True,
        max_samples: int = 100_000,
        max_iter: int = 10,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.keep = keep
        self.whiten = whiten
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Sequence[Array], y: object = None) -> Self:
        """Fit the PCA and the mixture to a sample of the clips' descriptors. `y` is ignored."""
        clips, random = _checked(X), check_random_state(self.random_state)
        shares = quotas(np.array([len(clip) for clip in clips]), self.max_samples)
        if not 2 <= self.n_components <= shares.sum():
            raise ValueError(
                f"n_components must be from 2 to the {shares.sum()} descriptors sampled"
            )
        if not 0 < self.keep <= 1:
            raise ValueError("keep must be over 0 and at most 1")
        samples = [
            clip[random.permutation(len(clip))[:n]] for clip, n in zip(clips, shares, strict=True)
        ]
        settings = Fisher(
            gaussians=self.n_components,
            tracks_per_gaussian=1,
            iterations=self.max_iter,
            keep=self.keep,
            whiten=self.whiten,
            balance=0,
            seed=random.randint(2**31),
        )
        self.codebook_ = fit_codebook(np.vstack(samples), settings)
        self.n_features_in_ = clips[0].shape[1]
        return self

    def transform(self, X: Sequence[Array]) -> Array:
        """Encode the clips as (clips, 2 × n_components × kept dimensions) vectors.

        Each holds every mean part and then every variance part. It has unit length, or is all
        zero for a clip with no descriptors.
        """
        check_is_fitted(self)
        clips = _checked(X)
        if clips[0].shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {clips[0].shape[1]} features, but fit saw {self.n_features_in_}"
            )
        return np.vstack([self.codebook_.vector(self.codebook_.statistics(clip)) for clip in clips])


def _checked(clips: Sequence[Array]) -> list[Array]:
    arrays = [check_array(clip, dtype=np.float32, ensure_min_samples=0) for clip in clips]
    if len({array.shape[1] for array in arrays}) != 1:
        raise ValueError("X must be one or more (n, d) arrays with the same d")
    return arrays

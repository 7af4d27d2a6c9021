"""Time the mathematics beside its peers on one core, and check that the hot loops vectorise.

    python scripts/benchmark_kernels.py VIDEOS

The descriptors are MBH from the videos, reduced to 48 dimensions. VLFeat is used if it is
installed (Debian: libvlfeat-dev).
"""

import ctypes
import ctypes.util
import os
import re
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

os.environ["NUMBA_CACHE_DIR"] = (_cache := tempfile.TemporaryDirectory()).name  # to read the code

import numpy as np
from measuring import head, row
from scipy.special import i0e
from skimage.feature import fisher_vector
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.mixture import GaussianMixture

from actionrec.datasets.loading import load_dataset
from actionrec.fisher import chi2, mixture
from actionrec.fisher.codebook import fit_codebook
from actionrec.motion import camera, corners, flow, histograms
from actionrec.motion.trajectories import DenseExtractor
from actionrec.settings.schema import Data, Dense, Fisher, Video
from actionrec.templates import bhattacharyya
from actionrec.templates.mixtures import BlockMixtures
from actionrec.threads import in_threads, single_threaded
from actionrec.video.frames import read_frames

SAMPLES, GAUSSIANS, ENCODED = 250_000, 256, 20_000


def cost(function) -> tuple[float, float, float]:
    """The least CPU and wall seconds of three calls, and the peak of NumPy's allocations in MB."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    times = []
    for _ in range(3):
        cpu, wall = time.process_time(), time.perf_counter()
        function()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return *np.min(times, axis=0), peak


def race(work: str, ours, peers: dict) -> None:
    own = cost(ours)
    for name, peer in peers.items():
        theirs = cost(peer)
        both = (
            f"{a:{form}} / {b:{form}}"
            for a, b, form in zip(own, theirs, (".3f", ".3f", ".0f"), strict=True)
        )
        row(work, name, *both, f"{theirs[1] / own[1]:.1f}")


def descriptors(videos: Path) -> np.ndarray:
    found = []
    clips = load_dataset([videos], Data()).clips
    for n in np.random.default_rng(0).permutation(len(clips)):
        frames = [frame.image for frame in read_frames(Path(clips[n].source), Video())]
        extractor = DenseExtractor(frames[0].shape, Dense())
        for frame in frames:
            extractor.feed(frame)
        extractor.finish()
        tracks = extractor.take()
        found += [histograms.dequantise(tracks.mbhx), histograms.dequantise(tracks.mbhy)]
        if sum(map(len, found)) >= SAMPLES:
            break
    return np.resize(np.vstack(found), (SAMPLES, 96))


def vlfeat_encoder(model: mixture.Mixture, samples: np.ndarray) -> dict:
    if not (library := ctypes.util.find_library("vl")):
        return {}
    vl, size = ctypes.CDLL(library), ctypes.c_size_t
    vl.vl_set_num_threads(size(1))
    means, variances, weights = (
        a.astype(np.float32) for a in (model.means, model.variances, model.weights)
    )
    out, single, improved = np.empty(2 * means.size, np.float32), 1, 3

    def encode() -> None:
        vl.vl_fisher_encode(
            out.ctypes, single, means.ctypes, size(means.shape[1]), size(len(means)),
            variances.ctypes, weights.ctypes, samples.ctypes, size(len(samples)), improved,
        )  # fmt: skip

    encode()
    assert out @ mixture.improve(model.gradient(model.statistics(samples))) > 0.99
    return {"VLFeat": encode}


def fisher(videos: Path) -> None:
    raw = descriptors(videos)
    codebook = fit_codebook(raw, Fisher(gaussians=GAUSSIANS, keep=0.5, floor=0.01, mirror=False))
    model, samples = codebook.mixture, codebook.project(raw, None)
    peer, some = GaussianMixture(GAUSSIANS, covariance_type="diag"), samples[:ENCODED]
    peer.weights_, peer.means_, peer.covariances_ = (
        array.astype(np.float32) for array in (model.weights, model.means, model.variances)
    )
    peer.precisions_cholesky_ = peer.covariances_**-0.5
    race(
        f"Fisher encoding of {ENCODED:,} descriptors",
        lambda: mixture.improve(model.gradient(model.statistics(some))),
        vlfeat_encoder(model, some)
        | {"scikit-image": lambda: fisher_vector(some, peer, improved=True)},
    )
    race(
        f"One EM iteration on {SAMPLES:,} samples",
        lambda: mixture.em_step(model, samples, np.zeros(48)),
        {"scikit-learn": lambda: peer._m_step(samples, peer._e_step(samples)[1])},
    )
    vectors = np.vstack(
        [codebook.vector(model.statistics(part)) for part in np.split(samples, 100)]
    )
    split = np.hstack([np.maximum(vectors, 0), np.maximum(-vectors, 0)])
    race(
        f"χ² matrix of {len(vectors)} vectors",
        lambda: [chi2.chi2_distances(rows, vectors) for rows in np.split(vectors, 4)],
        {"scikit-learn": lambda: additive_chi2_kernel(split)},
    )


def broadcast_distances(direction: np.ndarray, magnitude: np.ndarray) -> list[np.ndarray]:
    """The paper's distance as NumPy and SciPy would have it, one query at a time."""
    (psi, phi, variance) = np.moveaxis(direction, -1, 0)
    (omega, mu, square) = np.moveaxis(magnitude, -1, 0)
    gamma, rows = 1 / variance, []
    scaled = i0e(gamma)
    for q in range(len(psi)):
        r = (
            np.sqrt(
                np.maximum(
                    gamma[q] ** 2 + gamma**2 + 2 * gamma[q] * gamma * np.cos(phi[q] - phi), 0
                )
            )
            / 2
        )
        overlap = i0e(r) / np.sqrt(scaled[q] * scaled) * np.exp(r - (gamma[q] + gamma) / 2)
        a = np.sum(psi[q] * psi * np.sqrt(np.maximum(1 - overlap, 0)), axis=-1)
        both = square[q] + square
        apart = (mu[q] - mu) ** 2 / (4 * both) + np.log(
            both / (2 * np.sqrt(square[q] * square))
        ) / 2
        b = np.sum(omega[q] * omega * apart, axis=-1)
        rows.append(np.linalg.norm(a, axis=(1, 2)) + np.linalg.norm(b, axis=(1, 2)))
    return rows


def paper_distance(clips: int = 64) -> None:
    """Every block is full, which is our worst case: real models are mostly empty, and skipped."""
    random, shape = np.random.default_rng(0), (clips, 29, 36, 4)
    weights = random.dirichlet(np.ones(4), shape[:-1])
    direction, magnitude = (
        np.stack(
            [weights, random.uniform(*means, shape), random.uniform(0.02, 1, shape)],
            -1,
            dtype=np.float32,
        )
        for means in ((-np.pi, np.pi), (1, 5))
    )
    models = map(BlockMixtures, np.ones(shape[:-1]), direction, magnitude, strict=True)
    packed = bhattacharyya.pair_up(models, clips, 0.25)

    def on(cores: int, repeats: int = 1):
        blocks = [packed[start : start + 16] for start in range(0, clips, 16)] * repeats
        return lambda: list(in_threads(lambda block: block.distances(packed), blocks, cores))

    work = f"The paper's distance among {clips} full models"
    race(work, on(1), {"NumPy and SciPy": lambda: broadcast_distances(direction, magnitude)})
    race("The same ten times, on two cores", on(2, 10), {"one core": on(1, 10)})


def vectorisation() -> None:
    head("Kernel", "Arithmetic instructions on vectors")
    for kernel in (
        flow._expand, flow._refine, corners._grid_strength, camera._subtract,
        histograms._integrate, histograms._accumulate, mixture._add_posteriors, chi2._chi2,
        bhattacharyya._squared_norms,
    ):  # fmt: skip
        code = kernel.inspect_llvm(kernel.signatures[0])
        count = len(re.findall(r"= f?(?:add|sub|mul|div) [a-z ]*<\d+ x", code))
        row(f"{kernel.__module__}.{kernel.__name__}", count or "none: it is scalar")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).exists():
        sys.exit(__doc__)
    head("Work", "Peer", "CPU s, ours / peer's", "Wall s", "Peak MB", "Times as fast")
    with single_threaded(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fisher(Path(sys.argv[1]))
        paper_distance()
    vectorisation()

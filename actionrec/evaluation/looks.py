"""Pairs of clips that look as if they came from one source.

No distance is fixed in advance. Clips of different classes show how alike unrelated clips can be
in this data set, so a fixed camera, which makes all of them alike, links almost nothing.
"""

from collections.abc import Iterator

import numpy as np

from actionrec.arrays import Array
from actionrec.evaluation.partitions import MOST_OF_A_CLASS, Pair, rows_of
from actionrec.evaluation.signatures import THUMBNAILS

_MOST_COMPARED = 2048  # clips that are compared each with each; larger classes are divided first
_MOST_UNRELATED = 1024  # clips of other classes that each clip is compared with
_CHANCE_NEIGHBOURS = 0.75  # unrelated clips of its class expected within a clip's reach
_SAME_SOURCE = 0.75  # one source's clips are within this share of a class's usual squared distance
_ONE_SCENE = 0.5  # a usual squared distance below this tells of a fixed camera; unrelated is over 1
_MOST_RE_ENCODES = 4  # a clip has no more copies, so its next nearest clip is not one
_SAME_FRAMES = 0.03  # a copy is within this share of the squared distance to that clip
_SAME_FRAMES_AT_MOST = 4e-4  # the squared distance of thumbnails that correlate at 0.998
_SAMPLED_PAIRS = 100_000  # the usual distance is estimated from at most this many
_TINY = 1e-6  # a squared distance that is lost in rounding


def re_encodes(signatures: Array, rows: Array, classes: Array) -> Iterator[Pair]:
    """Pair the clips of a class that open with the same frames, but for compression and size.

    Parameters
    ----------
    signatures
        (clips, length) results of `clip_signature`.
    rows
        The clips to compare, all of which have a signature.
    classes
        (clips,) class numbers.
    """
    for block in _blocks(signatures, rows, classes):
        thumbnails = signatures[block, THUMBNAILS]
        distances = _squared_distances(thumbnails, thumbnails)
        rank = min(_MOST_RE_ENCODES + 1, len(block) - 1)
        to_others = np.partition(distances, rank, axis=1)[:, rank, None]
        same = distances < np.minimum(_SAME_FRAMES * to_others, _SAME_FRAMES_AT_MOST)
        yield from block[np.argwhere(np.triu(same & same.T, 1))].tolist()


def look_alikes(signatures: Array, rows: Array, classes: Array, folds: int) -> Iterator[Pair]:
    """Pair the clips of a class that are more alike than chance allows, the most alike first.

    A clip's reach is the distance within which clips of other classes begin to turn up. Clips are
    clustered by average linkage for as long as they are within each other's reach, and are also
    closer than is usual in their class: all golf is green, but it is not all one source.

    Parameters
    ----------
    signatures
        (clips, length) results of `clip_signature`.
    rows
        The clips to compare, all of which have a signature, in random order.
    classes
        (clips,) class numbers.
    folds
        The number of folds wanted. A class that is all of one scene keeps that many parts.
    """
    from scipy.cluster.hierarchy import linkage  # slow to import, and not needed with subjects
    from scipy.spatial.distance import squareform

    for block in _blocks(signatures, rows, classes):
        unrelated = rows[classes[rows] != classes[block[0]]][:_MOST_UNRELATED]
        if not len(unrelated):
            continue
        own = signatures[block].astype(np.float32)
        rank = min(int(_CHANCE_NEIGHBOURS * len(unrelated) / len(block)), len(unrelated) - 1)
        to_unrelated = _squared_distances(own, signatures[unrelated])
        reach = np.sqrt(np.partition(to_unrelated, rank, axis=1)[:, rank])
        distances = _squared_distances(own, own)
        usual = _usual(distances)
        distances /= np.minimum(np.outer(reach, reach), _SAME_SOURCE * usual)
        most = len(block) / folds if usual < _ONE_SCENE else len(block)
        members = block.tolist()  # a clip of each cluster, as SciPy numbers them
        for first, second, height, size in linkage(squareform(distances, checks=False), "average"):
            members.append(members[int(first)])
            if height < 1 and size <= most:
                yield members[int(first)], members[int(second)]


def _blocks(signatures: Array, rows: Array, classes: Array) -> Iterator[Array]:
    """Give the rows of each class, halving a large one along the line of its greatest spread."""
    pending = [rows[within] for within in rows_of(classes[rows])]
    while pending:
        block = pending.pop()
        if len(block) > _MOST_COMPARED:
            points = signatures[block].astype(np.float32)
            points -= points.mean(axis=0)
            along = points @ points[0]
            for _ in range(3):  # power iteration
                along = points @ (along @ points / max(float(along @ along), _TINY))
            pending += np.array_split(block[np.argsort(along, kind="stable")], 2)
        elif len(block) > 1:
            yield np.sort(block)


def _usual(distances: Array) -> float:
    """Find the distance between clips of different sources, even in a class that has only two."""
    pairs = distances[~np.tri(len(distances), dtype=bool)]
    stride = 1 + len(pairs) // _SAMPLED_PAIRS
    return float(np.quantile(pairs[::stride], MOST_OF_A_CLASS))


def _squared_distances(first: Array, second: Array) -> Array:
    """Give the (m, n) squared Euclidean distances between m rows and n rows, as float32."""
    centre = first.mean(axis=0, dtype=np.float32)  # keeps small differences from being rounded off
    first, second = (np.subtract(each, centre, dtype=np.float32) for each in (first, second))
    distances = first @ second.T
    distances *= -2
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, _TINY, out=distances)

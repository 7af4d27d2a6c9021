"""A short description of what a clip looks like, for finding clips from one source."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.clips import Clip
from actionrec.settings.schema import Video
from actionrec.video.frames import Frame, read_frames

SIGNATURE_VERSION = 3

_SIZE = (96, 72)  # pixels; every frame is brought to this, whatever its shape
_FRAMES, _SECONDS_APART = 2, 0.4  # frames that are described
_EARLY = 0.015  # seconds: a frame this close before its time is on it
_MOST_FRAMES = 6  # at most this many are looked at, when a clip opens on blank ones
_BLANK = 2.0  # grey levels: the standard deviation below which a frame shows nothing
_COLOUR_BINS = (6, 8, 8)  # bins of brightness, and of the two colour differences
_PALE = 12.0  # levels of colour difference; half the bins lie within this of grey
_EDGE_CELLS, _DIRECTIONS = (4, 3), 8
_THUMBNAIL = (16, 12)  # pixels
_THUMBNAIL_WEIGHT = 0.3  # low, since a small move of the camera changes every pixel

_THUMBNAILS_LENGTH = _FRAMES * int(np.prod(_THUMBNAIL))
THUMBNAILS = slice(0, _THUMBNAILS_LENGTH)  # the part of a signature that tells copies apart
SIGNATURE_LENGTH = int(
    _THUMBNAILS_LENGTH + np.prod(_COLOUR_BINS) + _DIRECTIONS * np.prod(_EDGE_CELLS)
)


class SignatureCollector:
    """Takes a clip's signature from frames that are being decoded for something else."""

    def __init__(self) -> None:
        self._shown: list[Array] = []  # the frames to describe, as YCrCb
        self._looks = 0
        self._due = -np.inf  # the time of the next look, in seconds

    @property
    def has_seen_enough(self) -> bool:
        return len(self._shown) == _FRAMES or self._looks == _MOST_FRAMES

    def watching(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Pass a clip's frames on, and look at a few of the first."""
        for frame in frames:
            if frame.time >= self._due and not self.has_seen_enough:
                self._looks += 1
                self._due = frame.time + _SECONDS_APART - _EARLY
                small = frame.picture.render(size=_SIZE, colour=True)
                image = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).astype(np.float32)
                if image[..., 0].std() > _BLANK:
                    self._shown.append(image)
            yield frame

    def signature(self) -> Array:
        """Describe the frames seen, as `clip_signature` does."""
        if not self._shown:
            return np.full(SIGNATURE_LENGTH, np.nan, np.float16)
        images = np.array([self._shown[0], self._shown[-1]])
        greys = images[..., 0]
        parts = [_THUMBNAIL_WEIGHT * _thumbnails(greys), _colours(images), _edges(greys)]
        return np.concatenate(parts).astype(np.float16)


def clip_signature(clip: Clip, picture_rate: float) -> Array:
    """Describe two frames near the start of a clip by their thumbnails, colours and edges.

    Parameters
    ----------
    clip
        A video or picture folder, or a range of one.
    picture_rate
        The frames a second of a picture folder.

    Returns
    -------
    Array
        (SIGNATURE_LENGTH,) float16, to be compared by Euclidean distance. It is all NaN if the
        clip's first two seconds are blank.

    Raises
    ------
    ClipError
        If the clip cannot be read.
    """
    collector, settings = SignatureCollector(), Video(rate=0, picture_rate=picture_rate)
    for _ in collector.watching(read_frames(Path(clip.source), settings, clip.span)):
        if collector.has_seen_enough:
            break
    return collector.signature()


def _unit(values: Array) -> Array:
    return values.ravel() / max(float(np.linalg.norm(values)), 1e-6)


def _thumbnails(greys: Array) -> Array:
    """Shrink the frames, and take out brightness and contrast, which re-encoding can change."""
    small = np.array([cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA) for grey in greys])
    return _unit(small - small.mean())


def _colours(images: Array) -> Array:
    """Take the root of a colour histogram that is finest near grey, where most pixels lie."""
    pixels = images.reshape(-1, 1, 3).copy()
    tint = pixels[..., 1:] - 128
    pixels[..., 1:] = 128 + 127 * tint / (np.abs(tint) + _PALE)
    return _unit(np.sqrt(cv2.calcHist([pixels], [0, 1, 2], None, _COLOUR_BINS, [0, 256] * 3)))


def _edges(greys: Array) -> Array:
    """Take the root of a histogram of gradient directions in each cell of a coarse grid."""
    down, across = np.gradient(greys, axis=(1, 2))
    direction = np.rint(np.arctan2(down, across) * _DIRECTIONS / (2 * np.pi)).astype(int)
    (width, height), (columns, rows) = _SIZE, _EDGE_CELLS
    row, column = np.arange(height) * rows // height, np.arange(width) * columns // width
    bins = (row[:, None] * columns + column) * _DIRECTIONS + direction % _DIRECTIONS
    strength = np.sqrt(down**2 + across**2)
    return _unit(np.sqrt(np.bincount(bins.ravel(), strength.ravel(), rows * columns * _DIRECTIONS)))

"""RGB frames to an MP4 that browsers play, to a GIF, or to a file that loses nothing."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from actionrec.arrays import Array

_TICKS_PER_SECOND = 1000
# Quick to encode and to seek in. Without B-frames, files that follow each other can be joined.
_PREVIEW = {"preset": "veryfast", "crf": "28", "g": "50", "bf": "0"}


def write_video(
    path: Path,
    frames: Iterable[tuple[float, Array]],
    *,
    gif: bool = False,
    preview: bool = False,
    start: float | None = None,
) -> None:
    """Write (seconds, RGB image) pairs, a frame at a time.

    Parameters
    ----------
    gif
        Whether to write a GIF, and not H.264 in MP4.
    preview
        Whether to give up some quality for a small file that is quickly made.
    start
        The time that becomes the file's zero. None takes the first frame's.
    """
    options = {} if gif else {"movflags": "+faststart"}
    with av.open(f"file:{path}", "w", format="gif" if gif else "mp4", options=options) as container:
        stream = container.add_stream("gif" if gif else "libx264", rate=25)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.pix_fmt = "pal8" if gif else "yuv420p"
        codec.time_base, codec.thread_count = Fraction(1, _TICKS_PER_SECOND), 1
        if preview:
            codec.options = dict(_PREVIEW)
        for number, (time, image) in enumerate(frames):
            height, width = (side - side % 2 for side in image.shape[:2])  # as yuv420p needs
            even = np.ascontiguousarray(image[:height, :width])
            if not number:
                codec.height, codec.width = height, width
            start = time if start is None else start
            frame = _with_palette(even) if gif else av.VideoFrame.from_ndarray(even, "rgb24")
            frame.pts = round((time - start) * _TICKS_PER_SECOND)
            frame.time_base = Fraction(1, _TICKS_PER_SECOND)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_lossless(path: Path, frames: Iterable[av.VideoFrame], rate: float) -> None:
    """Write frames as FFV1 in AVI, which gives the same bytes for the same frames."""
    with av.open(f"file:{path}", "w", format="avi") as container:
        stream = container.add_stream("ffv1", rate=Fraction(rate).limit_denominator(1001))
        codec = stream.codec_context
        codec.pix_fmt, codec.thread_count = "bgr0", 1
        for number, frame in enumerate(frames):
            if not number:
                codec.width, codec.height = frame.width, frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _with_palette(image: Array) -> av.VideoFrame:
    indexed = Image.fromarray(image).quantize(method=Image.Quantize.FASTOCTREE)
    colours = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)  # alpha, red, green, blue
    palette[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(indexed), palette), "pal8")

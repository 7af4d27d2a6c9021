"""Any video, or a part of one, as a silent MP4 that browsers play on the video's own clock."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile
from pathlib import Path

import av
from av.container import OutputContainer

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.settings.schema import Video
from actionrec.video.containers import open_file
from actionrec.video.decode import decode_path
from actionrec.video.frames import Span, working_frames
from actionrec.video.picture import Picture
from actionrec.video.reader import Reader
from actionrec.video.seeking import list_frames

_BROWSER_CODECS = ("h264", "vp9")
_BROWSER_PIXELS = ("yuv420p", "yuvj420p")
_RATE_SLACK = 1.1  # so that the rounding of timestamps skips no frame of a video at the limit


def repackage(source: Path, out: Path) -> bool:
    """Copy a video's compressed frames into an MP4 if browsers can play them, and tell if so."""
    if not source.is_file():
        return False
    try:
        with open_file(source) as container:
            reader = Reader(container)
            codec = reader.stream.codec_context
            if codec.name not in _BROWSER_CODECS or codec.pix_fmt not in _BROWSER_PIXELS:
                return False
            listed = list_frames(source, 0)
            reflections = listed.view.flip_x + listed.view.flip_y + listed.view.transposed
            is_mirrored = reflections % 2 == 1  # two reflections make a rotation
            if reader.by_decoding_order or listed.origin is None or is_mirrored:
                return False  # it does not say when to show a frame, or browsers would not flip it
            with _new_mp4(out) as target:
                _copy_packets(reader, target, round(listed.origin))
    except (ClipError, av.FFmpegError) as error:
        if isinstance(error, OSError) and not isinstance(error, ValueError):
            raise  # the disk is at fault, and not the video
        return False
    return True


def small_frames(
    source: Path, span: Span, *, side: int, rate: float, picture_rate: float
) -> Iterator[tuple[float, Array]]:
    """Give the (seconds, RGB image) pairs of a preview. A damaged video gives those it can.

    Parameters
    ----------
    side, rate
        The most pixels on the shorter side, and the most frames a second.
    picture_rate
        Frames a second of a folder of pictures.

    Raises
    ------
    ClipError
        At once, if there is not even one frame.
    """
    pictures = _thinned(decode_path(source, picture_rate, span.start, span.first), span, rate)
    frames = working_frames(pictures, Video(max_size=side, rate=0), span, colour=True)
    timed = ((frame.time, frame.image) for frame in frames)
    return chain([next(timed)], _until_damage(timed))


def join_previews(parts: Sequence[Path], out: Path) -> None:
    """Join files that `write_video` made as previews of one video, all with the same `start`."""
    with _new_mp4(out) as target:
        stream = None
        for part in parts:
            with open_file(part) as container:
                reader = Reader(container)
                stream = stream or target.add_stream_from_template(reader.stream, opaque=True)
                for packet in reader.stored_packets():
                    packet.stream = stream
                    target.mux(packet)


def _new_mp4(path: Path) -> OutputContainer:
    return av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"})


def _copy_packets(reader: Reader, target: OutputContainer, origin: int) -> None:
    """Copy from the first key frame on, with the timestamp `origin` as time zero."""
    stream = target.add_stream_from_template(reader.stream, opaque=True)
    packets = map(reader.restamp, reader.stored_packets())
    for packet in dropwhile(lambda each: not each.is_keyframe, packets):
        if packet.pts is None:
            raise ClipError("a frame has no timestamp")
        packet.pts -= origin
        packet.dts = None if packet.dts is None else packet.dts - origin
        packet.stream = stream
        target.mux(packet)


def _thinned(pictures: Iterable[Picture], span: Span, rate: float) -> Iterator[Picture]:
    """Skip pictures so that about `rate` a second, at most, are left in the span."""
    due = 0.0
    for picture in pictures:
        if picture.time < span.start or picture.number < span.first:
            yield picture  # the span's own first picture must not be skipped for one before it
        elif picture.time >= due:
            due = picture.time + 1 / (_RATE_SLACK * rate)
            yield picture


def _until_damage(frames: Iterator[tuple[float, Array]]) -> Iterator[tuple[float, Array]]:
    with suppress(ClipError):
        yield from frames

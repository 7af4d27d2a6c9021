"""Reading from the middle of a file, with the times and numbers of a read from the start.

A container's own seek lands near a timestamp, which says nothing of how many frames came before,
and may mean several places. So the packets are listed once, without decoding them. The list
tells each frame's time and number, and a seek is believed only when it finds a listed packet.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from actionrec.arrays import Array
from actionrec.errors import ClipError
from actionrec.video.containers import Packet, open_file
from actionrec.video.picture import Picture, View
from actionrec.video.reader import Reader

LEAD_IN_FRAMES = 2  # a read starts this far before its range, to interpolate a slow video from
# A file is listed as far as 64 s, 512 s and so on, so an early range need not list all of it.
_FIRST_REACH_SECONDS, _REACH_GROWTH = 64, 8
_REORDER_FRAMES = 16  # the furthest that H.264 and HEVC may move a frame from its packet
_CHECKED_FRAMES = 12  # decoded at the start, to see that the list foretells them
_REFRESH_KEYS = 2  # more key frames to go back, if a stream renews its picture a strip at a time
_UNCODED_BYTES = 8  # an MPEG-4 packet that is shorter holds only "nothing has changed"


class _Identity(NamedTuple):
    """What tells a stored packet from all others."""

    position: int | None  # bytes into the file
    size: int
    pts: int | None


@dataclass(frozen=True, slots=True)
class _Key:
    """A packet that decoding can start from."""

    count: int  # the number of packets before it
    identity: _Identity
    stored_dts: int | None
    offset: int  # ticks that the `Splicer` adds to this packet's timestamps
    frames_before: int  # correct to within `_REORDER_FRAMES`


@dataclass(frozen=True)
class FrameList:
    """A file's frames in the order shown, as far as they were listed."""

    stamps: Array  # the first frames' timestamps, as far as they are known without decoding
    ticks: Array  # (frames,) each frame's time
    tick: float  # seconds
    period: float  # ticks a frame, as the header has it
    origin: float | None  # the timestamp of time zero
    keys: list[_Key]
    view: View

    @property
    def times(self) -> Array:
        """Each frame's time in seconds."""
        return self.ticks * self.tick

    @property
    def entry_times(self) -> Array:
        """The seconds, just after each key frame, from which a read wastes the least decoding."""
        margin = _REORDER_FRAMES + LEAD_IN_FRAMES
        numbers = np.array([key.frames_before for key in self.keys], int) + margin
        return self.times[numbers[(numbers >= 0) & (numbers < len(self.ticks))]]

    @property
    def usual_step(self) -> float:
        """The seconds from one frame to the next, leaving out gaps."""
        steps = np.diff(self.ticks) if len(self.ticks) > 1 else np.array([self.period])
        # Timestamps are rounded, so that 30 frames a second may come as steps of 33 and 34 ms.
        middle = np.sort(steps)[(len(steps) - 1) // 2]
        return float(steps[np.abs(steps - middle) <= middle / 4].mean()) * self.tick


def list_frames(path: Path, until: float = math.inf) -> FrameList:
    """List a file's frames to at least `until` seconds. Recent lists are remembered."""
    reach = _FIRST_REACH_SECONDS if math.isfinite(until) else math.inf
    while reach < until:
        reach *= _REACH_GROWTH
    status = path.stat()
    return _list_frames(path, (status.st_ino, status.st_size, status.st_mtime_ns), reach)


def pictures_from(path: Path, seconds: float, number: int) -> Iterator[Picture]:
    """Decode from a little before the later of a time and a frame number, or earlier."""
    if seconds > 1 or number > 2 * _REORDER_FRAMES:
        listed = list_frames(path, seconds)
        if len(listed.ticks) <= number:
            listed = list_frames(path)
        reached = max(int(np.searchsorted(listed.times, seconds)), number)
        wanted = min(reached, len(listed.stamps)) - LEAD_IN_FRAMES
        keys = [key for key in listed.keys if key.frames_before + _REORDER_FRAMES <= wanted]
        for keys_back, needs_intra in ((0, True), (_REFRESH_KEYS, False)):
            usable = keys[: max(len(keys) - keys_back, 0)]
            if len(usable) > 1:
                has_resumed = yield from _resume(path, listed, usable, wanted, needs_intra)
                if has_resumed:
                    return
    with open_file(path) as container:
        reader = Reader(container)
        yield from reader.pictures()
        reader.check_whole()


@lru_cache(maxsize=16)
def _list_frames(path: Path, version: tuple[int, ...], reach: float) -> FrameList:
    """List the frames of the first `reach` seconds. `version` only keys the cache."""
    with open_file(path) as container:
        reader = Reader(container)
        decoded, head, view = reader.decode(reader.stored_packets()), [], None
        for stamp, frame in islice(decoded, _CHECKED_FRAMES):
            view = view or View.of(frame, float(reader.stream.sample_aspect_ratio or 1))
            head.append(stamp)
    if view is None:
        raise ClipError("none of its frames can be decoded")
    with open_file(path) as container:
        reader = Reader(container)
        stamps, keys, certain = _list_packets(reader, reach)

    # What comes before the first decoded frame cannot be decoded, or is the decoder's delay.
    lost = stamps.index(head[0]) if head[0] in stamps else 0
    shown = stamps[lost:]
    foretold = stamps[lost:certain] if shown[: len(head)] == head else []
    ticks = [reader.advance(stamp) for stamp in shown]
    if reader.by_decoding_order:  # the frames that the decoder holds at the end have no stamp
        delay = lost - (keys[0].frames_before if keys else 0)
        ticks += [reader.advance(None) for _ in range(delay)]
    keys = [replace(key, frames_before=key.frames_before - lost) for key in keys]
    return FrameList(
        np.array(foretold),
        np.array(ticks),
        reader.tick,
        reader.period,
        reader.clock.origin,
        keys,
        view,
    )


def _list_packets(reader: Reader, reach: float) -> tuple[list[int], list[_Key], int]:
    """Give the pictures' stamps in rising order, the key packets, and how many stamps are sure."""
    stamps: list[int] = []
    keys: list[_Key] = []
    certain = None
    last = math.inf  # the count of packets to stop at
    for packet in reader.stored_packets():
        count, identity, stored_dts = reader.count, _identity(packet), packet.dts
        reader.restamp(packet)
        if packet.is_keyframe:
            keys.append(_Key(count, identity, stored_dts, reader.splicer.offset, len(stamps)))
        if not _holds_a_picture(packet, reader):
            continue
        stamp = packet.dts if reader.by_decoding_order else packet.pts
        if stamp is None:
            stamp = packet.dts or (stamps[-1] if stamps else 0)
            if certain is None:
                certain = max(len(stamps) - _REORDER_FRAMES, 0)
        stamps.append(stamp)
        if (stamp - stamps[0]) * reader.tick > reach:
            last = min(last, count + 4 * _REORDER_FRAMES)
        if count >= last:
            break
    return sorted(stamps), keys, len(stamps) if certain is None else certain


def _holds_a_picture(packet: Packet, reader: Reader) -> bool:
    if packet.is_discard:  # an MP4's edit list leaves it out
        return False
    codec = reader.stream.codec_context
    if codec.name == "vp8":
        return bool(memoryview(packet)[0] & 0x10)  # show_frame, in RFC 6386
    if codec.name == "mpeg4" and not codec.has_b_frames:  # with them, it stands for a packed frame
        return packet.size >= _UNCODED_BYTES
    return True


def _identity(packet: Packet) -> _Identity:
    return _Identity(packet.pos, packet.size, packet.pts)


def _resume(
    path: Path, listed: FrameList, keys: list[_Key], wanted: int, needs_intra: bool
) -> Generator[Picture, None, bool]:
    """Decode from the last key, giving frame `wanted` first. Tell whether that could be done.

    With `needs_intra`, the key must turn out to be a whole picture that depends on no other.
    """
    with ExitStack() as files:
        reader = Reader(files.enter_context(open_file(path)))
        packets = _seek(reader, keys)
        if packets is None:  # pass over the earlier packets, which still spares decoding them
            reader = Reader(files.enter_context(open_file(path)))
            packets = islice(reader.stored_packets(), keys[-1].count, None)
        reader.count, reader.splicer.offset = keys[-1].count, keys[-1].offset

        # Of frames that share a stamp, only the first can be told by it.
        wanted = int(np.searchsorted(listed.stamps, listed.stamps[wanted]))
        decoded, stamp = reader.decode(packets), listed.stamps[wanted]
        opening = list(islice(decoded, 1))
        if needs_intra and not any(d.frame.pict_type == PictureType.I for d in opening):
            return False
        later = chain(opening, decoded)
        first = next((d for d in later if d.stamp is not None and d.stamp >= stamp), None)
        if first is None or first.stamp != stamp:
            return False

        reader.clock.origin, reader.clock.now = listed.origin, float(listed.ticks[wanted])
        view, skipped = replace(listed.view), listed.times[:wanted].tolist()
        yield Picture(reader.clock.now * reader.tick, wanted, first.frame, view, skipped)
        for number, (stamp, frame) in enumerate(decoded, wanted + 1):
            yield reader.picture(stamp, number, frame, view)
        reader.check_whole()
    return True


def _seek(reader: Reader, keys: list[_Key]) -> Iterator[Packet] | None:
    """Give the stored packets from the last key on, or None if a seek does not find it.

    The seek aims at a key before it, since the first packets after a seek may be torn.
    """
    key = keys[-1]
    aim = next((k for k in reversed(keys[:-1]) if k.identity.position is not None), keys[0])
    with suppress(av.FFmpegError):
        if reader.may_jump or reader.is_bare:
            reader.container.seek(aim.identity.position or 0, unsupported_byte_offset=True)
        else:
            reader.container.seek(aim.identity.pts or aim.stored_dts or 0, stream=reader.stream)
        packets = reader.stored_packets()
        for packet in islice(packets, key.count + 1):
            if _identity(packet) == key.identity:
                return chain([packet], packets)
            if (packet.pos or 0) > (key.identity.position or math.inf):
                break
    return None

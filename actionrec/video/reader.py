"""The packets and pictures of one open file or stream. The quirks of containers live here."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.format import Flags

from actionrec.errors import ClipError
from actionrec.video.clock import Clock, Splicer
from actionrec.video.containers import Packet, video_stream
from actionrec.video.picture import Picture, View, check_size, damage

_SLACK_SECONDS, _SLACK_FRAMES = 0.2, 4  # a whole file may end this long before it says it does
_FALLBACK_RATE = 25  # frames a second, for a stream with neither timestamps nor a rate
_POLL_SECONDS = 0.005  # between asking a camera for a picture and asking again


class Decoded(NamedTuple):
    """One frame as it comes from the decoder."""

    stamp: int | None  # in ticks; it rises from frame to frame in a healthy stream
    frame: av.VideoFrame


class Reader:
    """Reads the video stream of an open container, and remembers what went wrong on the way."""

    def __init__(
        self, container: InputContainer, give_up: Callable[[], bool] = lambda: False
    ) -> None:
        """`give_up` says whether to stop waiting for a camera that has no picture."""
        stream = video_stream(container)
        if stream is None:
            raise ClipError(
                "it has sound but no video" if container.streams.audio else "it has no video"
            )
        if stream.codec_context is None:
            raise ClipError("FFmpeg has no decoder for its video")
        if stream.codec_context.width:  # unknown in a recording begun long before a key frame
            check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_count = 1
        self.container, self.stream, self._give_up = container, stream, give_up

        flags: Any = container.format.flags
        self.may_jump = bool(flags & Flags.ts_discont.value)
        self.is_bare = bool(flags & Flags.no_timestamps.value)  # a raw stream with no container
        # Bare H.264 has no timestamps at all, so its packets are numbered in their place.
        self._is_unstamped = self.is_bare and stream.start_time is None
        # AVI and ASF stamp packets in decoding order. A frame takes the stamp that released it.
        self.by_decoding_order = self._is_unstamped or container.format.name in ("avi", "asf")
        self.tick = float(stream.time_base or 1)  # seconds
        self.period = 1 / float(stream.guessed_rate or _FALLBACK_RATE) / self.tick  # ticks
        self.splicer = Splicer(self.tick, self.period, self.may_jump)
        self.clock = Clock(self.period)

        self.count = 0  # video packets read so far
        self.read_error: av.FFmpegError | None = None  # why the data ended, if it broke off
        self.damaged_at: float | None = None  # seconds: where decoding last failed
        self.ends_torn = False  # whether the last packet was only part of one
        self._data_end = 0.0  # seconds, by the container's own timestamps

    def stored_packets(self) -> Iterator[Packet]:
        """Give the video's packets as they are stored, from where the container stands."""
        while not self._give_up():
            try:
                for packet in self.container.demux():
                    stamp = packet.dts if packet.pts is None else packet.pts
                    is_video = packet.stream is self.stream
                    if stamp is not None:
                        tick = self.tick if is_video else float(packet.time_base or 0)
                        end = (stamp + (packet.duration or 0)) * tick
                        self._data_end = max(self._data_end, end)
                    if is_video and packet.size:
                        yield packet
                return
            except av.error.BlockingIOError:  # a macOS camera has no new picture yet
                time.sleep(_POLL_SECONDS)
            except av.FFmpegError as error:
                self.read_error = error
                return

    def restamp(self, packet: Packet) -> Packet:
        """Count the next packet, and give it timestamps that follow on from the last one's."""
        if self._is_unstamped:
            packet.dts = self.count
        else:
            self.splicer.shift(packet)
        self.count += 1
        return packet

    def decode(self, packets: Iterable[Packet]) -> Iterator[Decoded]:
        """Decode stored packets, and then the frames that the decoder still holds."""
        for packet in packets:
            yield from self._decode(self.restamp(packet))
        yield from self._decode(None)

    def advance(self, stamp: int | None) -> float:
        """Move the clock on to the next frame, and give that frame's time in ticks."""
        return self.clock.advance(None if self._is_unstamped else stamp)

    def picture(self, stamp: int | None, number: int, frame: av.VideoFrame, view: View) -> Picture:
        """Move the clock on to the next frame, and give that frame as a picture."""
        seconds = self.advance(stamp) * self.tick
        return Picture(seconds, number, frame, view, damaged_at=self.damaged_at)

    def pictures(self) -> Iterator[Picture]:
        """Decode from the start."""
        view = None
        for number, (stamp, frame) in enumerate(self.decode(self.stored_packets())):
            view = view or View.of(frame, float(self.stream.sample_aspect_ratio or 1))
            yield self.picture(stamp, number, frame, view)

    def check_whole(self) -> None:
        """Once all is read, refuse a file that ends early or is damaged."""
        self.check_length()
        if self.damaged_at is not None:
            raise damage(self.damaged_at)

    def check_length(self) -> None:
        """Refuse a file whose data ends well before its declared length.

        Seconds are compared, not frame counts, since healthy headers often count skipped frames.
        """
        if self.clock.now is None:
            raise ClipError("none of its frames can be decoded")
        container, name = self.container, self.container.format.name
        start = (container.start_time or 0) / av.time_base
        declared = (container.duration or 0) / av.time_base
        if self.may_jump or self.is_bare:  # these declare no length, and FFmpeg only guesses one
            declared = 0
        elif name == "avi":  # FFmpeg shrinks the duration to fit the file's size
            declared = self.stream.frames * self.tick
        elif name.startswith(("matroska", "flv", "nut", "asf")) and 0 < start < declared:
            declared -= start  # these count from zero, or may, and not from their start
        end = max(self._data_end - start, (self.clock.now + self.period) * self.tick)
        if declared - end > max(_SLACK_SECONDS, _SLACK_FRAMES * self.period * self.tick):
            raise ClipError(
                f"it is cut short: the data ends at {end:.1f} s of a declared {declared:.1f} s"
            )

    def _decode(self, packet: Packet | None) -> list[Decoded]:
        if packet is not None:
            self.ends_torn = packet.is_corrupt
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:  # before the first picture, this is a recording begun mid-stream
            if self.clock.now is not None:
                self.damaged_at = self.clock.now * self.tick
            self.ends_torn = True
            return []
        self.ends_torn |= any(frame.is_corrupt for frame in frames)
        return [Decoded(f.dts if self.by_decoding_order else f.pts, f) for f in frames]

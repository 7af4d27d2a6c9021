"""From a container's timestamps to times that start at zero and always increase.

Both classes count in ticks, the unit of the stream's timestamps.
"""

from dataclasses import dataclass

from actionrec.video.containers import Packet

# In a format that allows jumps, a longer step than this is a jump and a shorter one is a pause.
_JUMP_SECONDS_AFTER_A_BREAK = 1  # the data itself is broken off, as where files were joined
_JUMP_SECONDS_AT_A_KEY_FRAME = 10  # FFmpeg's own threshold
_JUMP_SECONDS = 60  # the picture depends on the one before it, so it is the same recording
_JUMP_FRAMES = 4  # a time-lapse takes long steps all the time
_BREAK_PACKETS = 3  # FFmpeg marks a packet as corrupt up to this many packets before a break


@dataclass
class Splicer:
    """Shifts packets' timestamps so that they continue across a jump, backwards or forwards."""

    tick: float  # seconds
    period: float  # ticks a frame
    may_jump: bool  # MPEG-TS and its like; in other formats a step forwards is a true gap
    offset: int = 0
    _last_dts: int | None = None
    _last_shown: int = 0
    _since_break: int = _BREAK_PACKETS

    def shift(self, packet: Packet) -> None:
        """Take the next packet in decoding order, and change its timestamps in place."""
        dts, pts = packet.dts, packet.pts
        if dts is not None:
            shown = dts if pts is None else pts
            if self._last_dts is None:
                self._last_shown = shown + self.offset
            elif self._is_jump(dts - self._last_dts, packet.is_keyframe):
                self.offset = self._last_shown + round(self.period) - shown
            self._last_dts = dts
            self._last_shown = max(self._last_shown, shown + self.offset)
        self._since_break = 0 if packet.is_corrupt else self._since_break + 1
        if self.offset:
            packet.dts = None if dts is None else dts + self.offset
            packet.pts = None if pts is None else pts + self.offset

    def _is_jump(self, step: int, at_key_frame: bool) -> bool:
        if step < 0:
            return at_key_frame or (self.may_jump and -step > _JUMP_FRAMES * self.period)
        if not self.may_jump or step <= _JUMP_FRAMES * self.period:
            return False
        if not at_key_frame:
            return step * self.tick > _JUMP_SECONDS
        if self._since_break < _BREAK_PACKETS:
            return step * self.tick > _JUMP_SECONDS_AFTER_A_BREAK
        return step * self.tick > _JUMP_SECONDS_AT_A_KEY_FRAME


@dataclass
class Clock:
    """Gives each frame its time. A missing or repeated timestamp counts as one period on."""

    period: float  # ticks a frame
    origin: float | None = None  # the timestamp of time zero
    now: float | None = None  # the time of the last frame

    def advance(self, stamp: int | None) -> float:
        """Take the timestamp of the next frame to be shown, and give its time in ticks."""
        expected = 0.0 if self.now is None else self.now + self.period
        if stamp is not None and self.origin is None:
            self.origin = stamp - expected
        stamped = None if stamp is None or self.origin is None else stamp - self.origin
        if stamped is not None and self.now is not None and stamped > self.now:
            self.now = stamped
        else:
            self.now = expected
        return self.now

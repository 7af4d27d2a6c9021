"""Pictures from a pipe, a camera or a network stream, any of which may stall or break."""

import errno
import logging
import os
import re
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from queue import Empty, Full, Queue

import av
from av.container import InputContainer

from actionrec.errors import ClipError
from actionrec.video.containers import open_source
from actionrec.video.depth import following_levels
from actionrec.video.picture import Picture
from actionrec.video.reader import Reader

log = logging.getLogger(__name__)

STALL_SECONDS = 10.0  # without a picture
SLOW_STALL_SECONDS = 30.0  # for a pipe or a playlist, whose pictures may come in large pieces
RETRY_PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)  # seconds before each attempt to connect again
RETRY_SECONDS = 20.0  # no attempt starts later than this after a break
_ATTEMPTS_AFTER_A_CLEAN_CLOSE = 3
# Nothing is decoded while FFmpeg probes a source, so it may do that for only half a second.
_PROBE = {"analyzeduration": "500000"}  # microseconds
# AVFoundation opens a camera only at exactly one of its own rates, and cannot be asked for them.
_MAC_CAMERA_RATES = ("30", "30000/1001", "25", "60", "50", "24", "20", "15", "10")
_ENDLESS_FORMATS = ("rtsp", "sdp", "rtp", "mpjpeg", "video4linux2,v4l2", "avfoundation")


def is_live(name: str) -> bool:
    """Whether a name is standard input ("-"), a pipe, a camera (number or device) or a URL."""
    if os.path.exists(name):
        return not os.path.isfile(name) and not os.path.isdir(name)
    return name == "-" or name.isdigit() or "://" in name


def public_name(name: str) -> str:
    """Name a source in a message. Of a URL, only the scheme, host and port are safe to show."""
    scheme, is_url, rest = name.partition("://")
    if not is_url:
        return name
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    if "@" in rest[len(authority) :]:  # a password may hold a slash, so the host is in doubt
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"


def decode_live(name: str) -> Iterator[Picture]:
    """Decode a live source until it ends, connecting again when it stalls or breaks.

    Numbers continue across a break, and times count the seconds that it lasted.

    Raises
    ------
    ClipError
        If the source cannot be opened, or is lost for good. Every picture has been given by then.
    """
    return following_levels(_across_breaks(name))


def _across_breaks(name: str) -> Iterator[Picture]:
    connection, last = _Connection(name), None
    pictures, start = connection.pictures(), 0.0
    while True:
        for picture in pictures:
            number, view = (last.number + 1, last.view) if last else (0, picture.view)
            last = replace(picture, time=start + picture.time, number=number, view=view)
            yield last
        if last is None:
            raise ClipError(f"cannot be opened as a video stream: {connection.fault}")
        if connection.has_ended:
            return
        if _is_pipe(name):
            raise ClipError(f"the stream broke off at {last.time:.1f} s: {connection.fault}")
        again = _reconnect(connection, last.time)
        if again is None:
            return
        new, pictures = again
        if not new.repeats(connection):
            start = max(start + new.first_at - connection.first_at, last.time + new.period)
        connection = new


def _reconnect(old: _Connection, at: float) -> tuple[_Connection, Iterator[Picture]] | None:
    """Give a new connection and its new pictures, or None if the stream turns out to be over.

    A server that closes a stream of no stated length between two pictures may have finished or
    failed. It has finished if it now gives the same again, or if it closed the stream in good
    order and now gives nothing.
    """
    shown, cause = public_name(old.name), old.fault or "the server closed it"
    pauses = RETRY_PAUSES if old.fault else RETRY_PAUSES[:_ATTEMPTS_AFTER_A_CLEAN_CLOSE]
    log.warning("%s stopped at %.1f s (%s); connecting again", shown, at, cause)
    deadline, latest, is_replay = time.monotonic() + RETRY_SECONDS, cause, False
    for pause in pauses:
        if time.monotonic() + pause > deadline:
            break
        time.sleep(pause)
        new = _Connection(old.name)
        pictures = (p for p in new.pictures() if not new.repeats(old) or p.number >= old.count)
        first = next(pictures, None)
        is_same = new.is_finite or new.opening == old.opening
        is_replay = first is not None and old.closed_whole and is_same
        if is_replay:
            break
        if first:
            return new, chain([first], pictures)
        if new.has_ended:
            return None
        latest = new.fault or cause
    if is_replay or not old.fault:
        log.warning("%s has nothing more, so that was its end", shown)
        return None
    raise ClipError(
        f"the stream broke off at {at:.1f} s ({cause}), and connecting again failed: {latest}"
    )


@dataclass
class _Connection:
    """One opening of a source. A thread reads it, since FFmpeg's waits do not heed Ctrl-C."""

    name: str
    fault: str = ""  # why the pictures stopped, if something went wrong
    is_finite: bool = False  # the source states a length, or is a playlist that marks its end
    closed_whole: bool = False  # the source states no length, and was closed between two pictures
    period: float = 0.0  # seconds a frame
    count: int = 0  # pictures given so far
    opening: tuple[int | None, int] | None = None  # the first picture's timestamp and checksum
    first_at: float = 0.0  # when the first picture came, in seconds of the monotonic clock

    @property
    def has_ended(self) -> bool:
        """Whether the source is known to have reached its end."""
        return not self.fault and (self.is_finite or _is_pipe(self.name))

    def repeats(self, other: _Connection) -> bool:
        """Whether this is the same recording as the other, served again from its start."""
        return self.is_finite and self.opening == other.opening

    def pictures(self) -> Iterator[Picture]:
        """Give pictures until the source ends, breaks or stalls."""
        queue: Queue[Picture | Exception | None] = Queue(maxsize=4)
        unwanted = threading.Event()
        is_slow = _is_pipe(self.name) or re.search(r"\.(m3u8|mpd)\b", self.name)
        stall_seconds = SLOW_STALL_SECONDS if is_slow else STALL_SECONDS
        arguments = queue, unwanted, stall_seconds
        threading.Thread(target=self._read, args=arguments, daemon=True).start()
        try:
            while True:
                awaits_writer = _is_pipe(self.name) and not self.count
                # FFmpeg gives up first where it can, and so lets the decoder's last pictures out.
                item = queue.get(timeout=None if awaits_writer else stall_seconds + 1)
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return
                if not self.count:
                    self.first_at = time.monotonic()
                    self.opening = item.frame.pts, zlib.crc32(item.render().data)
                self.count += 1
                yield item
        except Empty:
            self.fault = f"no picture came for {stall_seconds:g} s"
        finally:
            unwanted.set()

    def _read(
        self,
        queue: Queue[Picture | Exception | None],
        unwanted: threading.Event,
        stall_seconds: float,
    ) -> None:
        def put(item: Picture | Exception | None) -> bool:
            while not unwanted.is_set():
                with suppress(Full):
                    queue.put(item, timeout=0.1)
                    return True
            return False

        try:
            with _open(self.name, stall_seconds) as container:
                self._pass_on_pictures(Reader(container, unwanted.is_set), put)
        except av.FFmpegError as error:  # its own text holds the whole URL
            if isinstance(error, av.ExitError | TimeoutError):
                self.fault = f"no picture came for {stall_seconds:g} s"
            else:
                self.fault = str(error.strerror)
        except (ClipError, ValueError) as error:
            self.fault = str(error)
        except Exception as error:
            put(error)
        put(None)

    def _pass_on_pictures(self, reader: Reader, put: Callable[[Picture], bool]) -> None:
        """Pass on every picture, and raise an error unless they end cleanly."""
        container, picture = reader.container, None
        kind = container.format.name
        self.is_finite = bool((container.size or 0) > 0 or container.duration or kind == "hls")
        self.period = reader.period * reader.tick
        for picture in reader.pictures():
            if not put(picture):
                return
        # FFmpeg reports an HTTP server's hanging up as a failure of input.
        error = reader.read_error
        hung_up = error is not None and error.errno == errno.EIO
        is_endless = kind in _ENDLESS_FORMATS and not self.is_finite and not _is_pipe(self.name)
        if error is None or hung_up:
            self.closed_whole = not (self.is_finite or is_endless or reader.ends_torn)
        if error is not None and not hung_up:
            raise error
        if picture is None:
            raise ClipError("none of its frames can be decoded")
        if reader.ends_torn:
            raise ClipError("the data ends in the middle of a picture")
        if hung_up or is_endless:
            raise ClipError("the source closed it")
        reader.check_length()


def _is_camera(name: str) -> bool:
    return name.isdigit() or name.startswith(("/dev/video", "/dev/v4l/"))


def _is_pipe(name: str) -> bool:
    return "://" not in name and not _is_camera(name)


def _open(name: str, stall_seconds: float) -> InputContainer:
    if _is_pipe(name):
        return open_source("pipe:0" if name == "-" else f"file:{name}", options=_PROBE)
    if not _is_camera(name):
        return open_source(name, options=_PROBE, timeout=stall_seconds)
    if sys.platform != "darwin":
        device = f"/dev/video{name}" if name.isdigit() else name
        return open_source(device, format="v4l2", options=_PROBE)
    *rates, last_rate = _MAC_CAMERA_RATES
    for rate in rates:
        with suppress(av.FFmpegError):
            return open_source(name, format="avfoundation", options=_PROBE | {"framerate": rate})
    return open_source(name, format="avfoundation", options=_PROBE | {"framerate": last_rate})

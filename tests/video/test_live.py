import errno
import io
import os
import socket
import struct
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from itertools import islice

import av
import numpy as np
import pytest

from actionrec.errors import ActionrecError
from actionrec.video import live
from actionrec.video.live import decode_live, public_name
from tests.helpers import texture, write_clip

SCENE = texture(48, 200)
FRAMES = [SCENE[:, n : n + 64] for n in range(80)]
SECRET = "hunter2"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(live, "STALL_SECONDS", 1.0)
    monkeypatch.setattr(live, "SLOW_STALL_SECONDS", 0.5)
    monkeypatch.setattr(live, "RETRY_PAUSES", (0.1, 0.01, 0.01))


@pytest.fixture
def encode(tmp_path):
    def encoded(frames, name="a.ts", codec="mpeg2video"):
        return write_clip(tmp_path / name, frames, codec=codec).read_bytes()

    return encoded


def reply(data, then="close", length=None):
    """One answer of the server: its data, and then "finish", "close", "reset" or "stall"."""
    header = b"" if length is None else b"Content-Length: %d\r\n" % length
    if then == "finish":
        header = b"Transfer-Encoding: chunked\r\n"
        data = b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data)
    return b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + header + b"\r\n" + data, then


@contextmanager
def serving(*replies):
    """Answer a connection with each reply in turn, and refuse all later ones."""
    listener, done = socket.socket(), threading.Event()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    listener.settimeout(0.05)
    stalled = []

    def answer(connection, data, then):
        connection.recv(65536)
        connection.sendall(data)
        if then == "stall":
            stalled.append(connection)
            return
        if then == "reset":
            time.sleep(0.3)  # a reset discards what is still unread
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()

    def serve():
        waiting = list(replies)
        while not done.is_set():
            with suppress(OSError):
                connection, _ = listener.accept()
                answer(
                    connection, *(waiting.pop(0) if waiting else (b"HTTP/1.1 503 No\r\n\r\n", ""))
                )

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield f"http://me:{SECRET}@127.0.0.1:{listener.getsockname()[1]}/{SECRET}?key={SECRET}"
    finally:
        done.set()
        thread.join()
        for each in (listener, *stalled):
            each.close()


def receive(name):
    """The pictures, and the error that ended them as it would be printed."""
    pictures = []
    try:
        pictures.extend(decode_live(name))
    except ActionrecError as error:
        return pictures, "".join(traceback.format_exception(error))
    return pictures, ""


def assert_shows(pictures, frames):
    assert [picture.number for picture in pictures] == list(range(len(frames)))
    assert np.abs(np.array([picture.render() for picture in pictures], int) - frames).mean() < 6


def test_a_finite_stream_ends_in_silence(encode, caplog):
    data = encode(FRAMES)
    with serving(reply(data, length=len(data))) as url:
        pictures, error = receive(url)
    assert_shows(pictures, FRAMES)
    assert not error
    assert not caplog.text


@pytest.mark.parametrize(("then", "servings"), [("finish", 1), ("finish", 3), ("close", 3)])
def test_a_stream_of_no_stated_length_may_end_too_and_is_not_repeated(encode, then, servings):
    with serving(*[reply(encode(FRAMES), then)] * servings) as url:
        pictures, error = receive(url)
    assert_shows(pictures, FRAMES)
    assert not error


@pytest.mark.parametrize("mishap", ["close", "reset", "stall"])
def test_a_stream_is_taken_up_again_and_time_runs_on(encode, mishap, caplog):
    with serving(reply(encode(FRAMES[:20]), mishap), reply(encode(FRAMES[20:]), "finish")) as url:
        pictures, error = receive(url)
    assert_shows(pictures, FRAMES)
    steps = np.diff([picture.time for picture in pictures])
    np.testing.assert_allclose(np.delete(steps, 19), 1 / 25)
    assert steps[19] > (0.2 if mishap == "stall" else 0.039)
    assert not error
    assert "connecting again" in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [("close", "closed it"), ("reset", "reset by peer"), ("stall", "no picture came for 1 s")],
)
def test_a_stream_that_is_lost_is_an_error_after_its_last_picture(encode, mishap, cause):
    with serving(reply(encode(FRAMES), mishap)) as url:
        pictures, error = receive(url)
    assert_shows(pictures, FRAMES)
    assert cause in error
    assert "connecting again failed" in error
    assert SECRET not in error


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
def test_a_stream_closed_in_the_middle_of_a_picture_is_broken(encode, codec):
    data = encode([texture(64, 64, n) for n in range(40)], codec=codec)
    with av.open(io.BytesIO(data)) as container:
        torn = list(container.demux())[20]
    with serving(reply(data[: torn.pos + torn.size // 2], "finish")) as url:
        pictures, error = receive(url)
    assert len(pictures) > 15
    assert "broke off" in error


def test_a_recording_that_is_served_again_goes_on_where_it_broke(encode):
    data = encode(FRAMES, "a.flv", "flv")
    half = reply(data[: len(data) // 2], length=len(data))
    with serving(half, reply(data, length=len(data))) as url:
        pictures, error = receive(url)
    assert_shows(pictures, FRAMES)
    np.testing.assert_allclose([picture.time for picture in pictures], np.arange(80) / 25)
    assert not error
    with serving(*[half] * 20) as url:
        assert "broke off" in receive(url)[1]


@pytest.mark.parametrize("replies", [[], [(b"", "stall")], [reply(b"no video")]])
def test_a_stream_that_never_starts_is_an_error_without_its_password(replies):
    with serving(*replies) as url:
        _, error = receive(url)
    assert "cannot be opened" in error
    assert SECRET not in error


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("rtsp://admin:p@ss@camera:554/user=admin&password=x", "rtsp://camera:554"),
        ("http://camera?token=x", "http://camera"),
        ("rtsp://admin:a/b@camera/1", "rtsp://..."),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_a_public_name_holds_no_credentials(name, shown):
    assert public_name(name) == shown


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("stalls", [False, True])
def test_a_pipe_ends_when_it_is_closed_and_fails_when_it_stalls(tmp_path, encode, stalls):
    data, pipe, done = encode(FRAMES, "a.nut", "mpeg4"), tmp_path / "pipe", threading.Event()
    os.mkfifo(pipe)

    def write():
        with pipe.open("wb", buffering=0) as file:
            file.write(data)
            done.wait(None if stalls else 0)

    threading.Thread(target=write, daemon=True).start()
    pictures, error = receive(str(pipe))
    done.set()
    assert_shows(pictures, FRAMES)
    assert ("no picture came" in error) if stalls else not error


class MacCamera:
    """As FFmpeg's avfoundation behaves: it says "try again" when it has no new picture."""

    def __init__(self, container):
        self._container, self._packets = container, container.demux()
        self.closed = threading.Event()

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()

    def demux(self):
        yield from islice(self._packets, 1)
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


def test_a_mac_camera_is_opened_at_a_rate_of_its_own_and_waited_for(tmp_path, monkeypatch):
    camera = MacCamera(av.open(str(write_clip(tmp_path / "a.nut", FRAMES))))

    def open_camera(name, format, options):
        assert (name, format) == ("0", "avfoundation")
        if options.get("framerate") != "25":
            raise av.error.OSError(errno.EIO, "Input/output error")
        return camera

    monkeypatch.setattr(live.sys, "platform", "darwin")
    monkeypatch.setattr(live, "open_source", open_camera)
    pictures = decode_live("0")
    assert_shows(list(islice(pictures, 80)), FRAMES)
    del pictures
    assert camera.closed.wait(30)

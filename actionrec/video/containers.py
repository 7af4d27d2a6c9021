"""Opening a file or a stream with FFmpeg, and saying why that fails."""

import os
import re
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from actionrec.errors import ClipError

type Packet = av.Packet[Any]


def open_source(source: str, options: dict[str, str], **how: Any) -> InputContainer:
    """Open whatever FFmpeg takes `source` to mean, with FFmpeg's options and `av.open`'s."""
    return av.open(source, "r", container_options=options, **how)


def open_file(path: Path) -> InputContainer:
    """Open a local file. Neither its name nor a playlist in it may reach beyond local files."""
    if path.stat().st_size == 0:
        raise ClipError("the file is empty" if path.is_file() else "it is not a regular file")
    try:
        return open_source(f"file:{os.path.abspath(path)}", options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        with path.open("rb") as file:
            head = file.read(512)
        has_control_bytes = re.search(rb"[\x00-\x08\x0e-\x1f]", head)
        if not has_control_bytes:
            raise ClipError("it is text, not a video") from error
        if head[4:8] == b"ftyp":
            raise ClipError("it is cut short or damaged: its MP4 index is missing") from error
        raise ClipError("it is not a video in any format that FFmpeg knows") from error


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """Find the first stream of pictures that is not cover art."""
    cover = av.stream.Disposition.attached_pic
    return next((s for s in container.streams.video if not s.disposition & cover), None)

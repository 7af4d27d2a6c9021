"""Writing bouts in any format, all at once or as they are found."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TextIO

from actionrec.datasets.annotations.activitynet import activitynet_json
from actionrec.datasets.annotations.elan_writing import eaf_document
from actionrec.datasets.annotations.json_lines import json_line
from actionrec.datasets.annotations.plain import csv_header, csv_row
from actionrec.datasets.annotations.records import Bout, Recording
from actionrec.datasets.annotations.webvtt import WEBVTT_HEADER, webvtt_cue, webvtt_video
from actionrec.errors import UsageError, some_of
from actionrec.text import legible

LINE_SUFFIXES = (".csv", ".jsonl", ".vtt")  # a file is valid after every bout
WRITTEN_SUFFIXES = (*LINE_SUFFIXES, ".eaf", ".json")
ONE_VIDEO_SUFFIXES = (".vtt", ".eaf")  # a file describes one video

_NOT_ON_ONE_LINE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")  # nor allowed in XML


class AnnotationWriter:
    """Writes bouts one at a time. Call `close` at the end, as `contextlib.closing` does.

    The formats of `LINE_SUFFIXES` are flushed after every bout, and the others written on closing.

    Parameters
    ----------
    stream
        Opened with ``encoding="utf-8", newline=""``. It is left open.
    suffix
        One of `WRITTEN_SUFFIXES`; `.json` is ActivityNet's form for results.
    people
        Whether bouts have `who` and `box`, which a CSV file's header must know beforehand.
    """

    def __init__(self, stream: TextIO, suffix: str, *, people: bool = False) -> None:
        self._stream, self._suffix, self._people = stream, _checked(suffix, 1), people
        self._bouts: dict[str, list[Bout]] = {}  # left empty in the formats that need no memory
        headers = {".csv": csv_header(people=people), ".vtt": WEBVTT_HEADER}
        self._write(headers.get(self._suffix, ""))

    def add(self, video: str, bout: Bout | None) -> None:
        """Write a bout of this video. None records a video in which nothing was found."""
        video = _one_line(video)
        bout = _plain(bout) if bout else None
        if video not in self._bouts:
            _checked(self._suffix, len(self._bouts) + 1)
            self._bouts[video] = []
            if self._suffix == ".vtt":
                self._write(webvtt_video(video))
        if self._suffix == ".csv":
            self._write(csv_row(video, bout, people=self._people))
        elif self._suffix == ".jsonl":
            self._write(json_line(video, bout))
        elif bout and self._suffix == ".vtt":
            self._write(webvtt_cue(bout))
        elif bout:
            self._bouts[video].append(bout)

    def close(self) -> None:
        """Write the formats that can only be written whole."""
        if self._suffix == ".json":
            self._write(activitynet_json(self._bouts))
        elif self._suffix == ".eaf":
            video = next(iter(self._bouts), "")  # there is at most one
            self._write(eaf_document(video, self._bouts.get(video, [])))

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


def write_annotations(target: Path | TextIO, suffix: str, recordings: Sequence[Recording]) -> None:
    """Write recordings' bouts, to a file or a stream, so that `read_annotations` reads them back.

    The format is that of `suffix`, whatever the file is called, so the name may be a temporary one.
    """
    _checked(suffix, len(recordings))
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as stream:
            write_annotations(stream, suffix, recordings)
        return
    people = any(bout.who or bout.box for recording in recordings for bout in recording.bouts)
    with closing(AnnotationWriter(target, suffix, people=people)) as writer:
        for recording in recordings:
            for bout in recording.bouts or (None,):
                writer.add(recording.clip.source, bout)


def _checked(suffix: str, videos: int) -> str:
    suffix = suffix.lower()
    if suffix not in WRITTEN_SUFFIXES:
        raise UsageError(f"annotations are written as {some_of(WRITTEN_SUFFIXES)}, not '{suffix}'")
    if videos > 1 and suffix in ONE_VIDEO_SUFFIXES:
        raise UsageError(f"a {suffix} file is about one video; write .csv, .jsonl or .json")
    return suffix


def _one_line(text: str) -> str:
    return _NOT_ON_ONE_LINE.sub(" ", legible(text))


def _plain(bout: Bout) -> Bout:
    """Return a bout with Python's own numbers, not NumPy's, and with text that any format holds."""
    box = None
    if bout.box is not None:
        left, top, width, height = map(float, bout.box)
        box = left, top, width, height
    label, who = _one_line(bout.label), _one_line(bout.who)
    return Bout(float(bout.start), float(bout.end), label, who, float(bout.score), box)

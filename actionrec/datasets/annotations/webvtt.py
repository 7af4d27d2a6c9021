"""WebVTT subtitles: a cue for each bout, with what players do not show in a note before it."""

import html
import json
import re
from collections.abc import Iterator

import msgspec

from actionrec.datasets.annotations.fields import parse_json, shaped
from actionrec.datasets.annotations.records import (
    Bout,
    Box,
    Sheet,
    checked,
    from_milliseconds,
    milliseconds_of,
)
from actionrec.datasets.tables import ContentError
from actionrec.datasets.times import seconds

WEBVTT_HEADER = "WEBVTT\n"
_OWN_NOTE = "NOTE actionrec "
_TIMING = re.compile(r"(\S+?)\s*-->\s*(\S+).*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")


class _Note(msgspec.Struct):
    video: str = ""
    score: float = 1.0
    box: Box | None = None


def read_webvtt(text: str) -> list[Sheet]:
    """Read each cue's text as its label, and its voice as `who`."""
    if not text.lstrip().startswith("WEBVTT"):
        raise ContentError("it does not start with WEBVTT", 1)
    video, note, bouts = "", _Note(), []
    for line, block in _blocks(text):
        timings = [n for n, each in enumerate(block) if "-->" in each]
        if block[0].startswith(_OWN_NOTE):
            note = shaped(parse_json(block[0].removeprefix(_OWN_NOTE), line), _Note, line)
            video = note.video or video
        elif not timings and not block[0].startswith(("WEBVTT", "NOTE", "STYLE", "REGION")):
            raise ContentError("expected a cue's times, as in 00:01.000 --> 00:02.500", line)
        for first, after in zip(timings, [*timings[1:], len(block)], strict=False):
            cue_text = " ".join(block[first + 1 : after])
            bouts.append(_bout(block[first], cue_text, note, line + first))
            note = _Note()
    return [Sheet((video,) if video else (), bouts)]


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of lines that are not blank, with the number of its first."""
    block: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line.strip():
            block.append(line.strip())
        elif block:
            yield number - len(block), block
            block = []


def _bout(timing: str, text: str, note: _Note, line: int) -> Bout:
    if not (match := _TIMING.fullmatch(timing)):
        raise ContentError("expected a cue's times, as in 00:01.000 --> 00:02.500", line)
    start, end = from_milliseconds(*(1000 * seconds(time, line) for time in match.groups()))
    who = html.unescape(voice[1]) if (voice := _VOICE.search(text)) else ""
    label = html.unescape(re.sub("<[^<>]*>", "", text))
    return checked(Bout(start, end, label, who, note.score, note.box), line)


def webvtt_video(video: str) -> str:
    """Return the note that names the video."""
    return _note({"video": video})


def webvtt_cue(bout: Bout) -> str:
    """Return the note and the cue for a bout."""
    start, end = map(clock, milliseconds_of(bout))
    voice = f"<v {html.escape(bout.who, quote=False)}>" if bout.who else ""
    note = _note({"score": bout.score, "box": bout.box} if bout.box else {"score": bout.score})
    return f"{note}\n{start} --> {end}\n{voice}{html.escape(bout.label, quote=False)}\n"


def _note(fields: dict[str, object]) -> str:
    without_arrows = json.dumps(fields).replace(">", "\\u003e")
    return f"\n{_OWN_NOTE}{without_arrows}\n"


def clock(milliseconds: int) -> str:
    """Write a time as `hh:mm:ss.mmm`."""
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"

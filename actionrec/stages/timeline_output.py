"""Timelines written to the file that the user named, all at once or as segments are found."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from actionrec.datasets.annotations import (
    LINE_SUFFIXES,
    ONE_VIDEO_SUFFIXES,
    WRITTEN_SUFFIXES,
    AnnotationWriter,
    Bout,
    Recording,
    write_annotations,
)
from actionrec.datasets.clips import Clip
from actionrec.errors import ActionrecError, UsageError, some_of
from actionrec.settings.schema import Settings
from actionrec.store import kinds
from actionrec.store.artifact import Header, Writer, status, writing
from actionrec.store.atomic import new_file, refuse_existing, sweep
from actionrec.store.timelines import Timeline, read_timelines, write_timelines

SUFFIXES = (*WRITTEN_SUFFIXES, ".h5")


def check_output(out: Path, videos: Sequence[str], *, force: bool) -> None:
    """Refuse, before any work, a file that these videos' timelines cannot or must not replace."""
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{out}: timelines are written to a folder, or as {some_of(SUFFIXES)}")
    if len(videos) > 1 and suffix in ONE_VIDEO_SUFFIXES:
        raise UsageError(
            f"{out}: a {suffix} file is about one video. Give -o a folder, and then run "
            f"`export FOLDER --format {suffix[1:]}`"
        )
    if suffix != ".h5":
        refuse_existing(out, force=force)
    elif status(out, Header(kinds.TIMELINE, "")).state == "stale" and not force:
        held = {timeline.video for timeline in read_timelines(out)}
        if others := sorted(held.difference(videos)):
            raise ActionrecError(
                f"{out} holds the timelines of other videos ({some_of(others, 3)}). "
                "Choose another output, or give --force"
            )
    out.parent.mkdir(parents=True, exist_ok=True)


def write_output(
    path: Path, suffix: str, timelines: Sequence[Timeline], settings: Settings | None = None
) -> None:
    """Write in the format of `suffix`, whatever the path is called."""
    if suffix.lower() == ".h5":
        with _hdf5(path, settings or Settings()) as file:
            write_timelines(file, timelines)
    else:
        recordings = [Recording(Clip("", each.video), tuple(each.segments)) for each in timelines]
        write_annotations(path, suffix, recordings)


@contextmanager
def _hdf5(path: Path, settings: Settings) -> Iterator[Writer]:
    # A stream cannot be fingerprinted, so such a file is never taken to be up to date.
    with writing(path, Header(kinds.TIMELINE, secrets.token_hex(16), settings)) as file:
        yield file
    sweep([path])


class GrowingOutput(ExitStack):
    """One video's timeline. In the formats of lines, each segment is on disk once it is added.

    Nothing is replaced until there is something to write.
    """

    def __init__(self, out: Path, video: str, settings: Settings) -> None:
        super().__init__()
        self._out, self._suffix, self._video = out, out.suffix.lower(), video
        self._people = settings.people.is_on
        self._lines: AnnotationWriter | None = None
        self.hdf5 = self.enter_context(_hdf5(out, settings)) if self._suffix == ".h5" else None

    def add(self, segment: Bout | None) -> None:
        """Write a segment if the format has lines. None records a video that has no segments."""
        if self._suffix not in LINE_SUFFIXES:
            return
        if self._lines is None:
            stream = self.enter_context(self._out.open("w", encoding="utf-8", newline=""))
            writer = AnnotationWriter(stream, self._suffix, people=self._people)
            self._lines = self.enter_context(closing(writer))
        self._lines.add(self._video, segment)

    def finish(self, timeline: Timeline) -> None:
        """Write whatever `add` has not, from the whole timeline."""
        if self.hdf5:
            write_timelines(self.hdf5, [timeline])
        elif self._suffix not in LINE_SUFFIXES:
            with new_file(self._out, force=True) as temporary:
                write_output(temporary, self._suffix, [timeline])
        elif not timeline.segments:
            self.add(None)

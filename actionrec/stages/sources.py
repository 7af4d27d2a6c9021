"""Videos known by their content, so that renaming or relabelling one recomputes nothing."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from stat import S_ISDIR

from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import ActionrecError
from actionrec.settings.schema import Settings
from actionrec.store.artifact import status
from actionrec.store.atomic import publishing
from actionrec.store.index import Index, earlier_index
from actionrec.video.decode import pictures_in


def identify(dataset: Dataset, earlier: Iterable[Index | None], *, force: bool) -> Dataset:
    """Give every clip its source's digest. Earlier indexes spare the reading, unless forced."""
    hashed = (clip for index in earlier if index and not force for clip in index.clips)
    known = {(clip.source, clip.size, clip.modified): clip.digest for clip in hashed}
    return replace(dataset, clips=[_identified(clip, known) for clip in dataset.clips])


def has_changed(clip: Clip) -> bool:
    """Tell whether a source that is still in its place has other content than was recorded."""
    known = {(clip.source, clip.size, clip.modified): clip.digest}
    return _identified(clip, known).digest != clip.digest


def _identified(clip: Clip, known: dict[tuple[str, int, int], str]) -> Clip:
    """Hash the source, unless it has the size and the time that it had when last hashed."""
    source = Path(clip.source)
    try:
        stats = [source.stat()]
        files = pictures_in(source) if S_ISDIR(stats[0].st_mode) else [source]
        stats += [file.stat() for file in files if file is not source]
        key = clip.source, sum(s.st_size for s in stats), max(s.st_mtime_ns for s in stats)
        if not known.get(key):
            digest = hashlib.sha256()
            for file in filter(Path.is_file, files):
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
            known[key] = digest.hexdigest()[:32]
    except OSError:  # the clip fails, with the cause, when its turn comes
        return clip
    return replace(clip, size=key[1], modified=key[2], digest=known[key])


def written_index(
    out: Path, kind: str, settings: Settings, dataset: Dataset, fingerprints: list[str]
) -> Index:
    """Write a folder's index. Renamed clips keep their finished artifacts."""
    index = Index(out, kind, settings, dataset, fingerprints)
    if earlier := earlier_index(out, kind):
        adopt(earlier, index)
    index.write()
    return index


def adopt(earlier: Index, index: Index) -> None:
    """Give renamed clips their finished artifacts. All are linked first, since names may swap."""
    had = set(zip((clip.id for clip in earlier.clips), earlier.fingerprints, strict=True))
    places = {fingerprint: n for n, fingerprint in enumerate(earlier.fingerprints)}
    with ExitStack() as renames:
        for n, (clip, fingerprint) in enumerate(zip(index.clips, index.fingerprints, strict=True)):
            if fingerprint not in places or (clip.id, fingerprint) in had:
                continue
            old, header = earlier.path(places[fingerprint]), index.header(n)
            if status(index.path(n), header).state == "done":
                continue
            with suppress(ActionrecError):  # something else now stands in the old place
                if status(old, header).state == "done":
                    _link(old, renames.enter_context(publishing(index.path(n))))


def _link(old: Path, new: Path) -> None:
    try:
        os.link(old, new)
    except OSError:  # a file system without hard links
        shutil.copyfile(old, new)

"""search: the catalogue of a folder of vectors, kept beside them, and the queries put to it."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from actionrec.arrays import Array, Arrays, under
from actionrec.datasets.times import is_time, seconds
from actionrec.errors import ActionrecError, UsageError
from actionrec.features.base import Channel, embed_words
from actionrec.pipeline.inputs import VideoLike, frames_of
from actionrec.pipeline.rows import AnyFeature, VideoRows, all_channels
from actionrec.pipeline.samples import describe, joined
from actionrec.pipeline.search import MOTION, Catalogue, Hit, as_bytes, centre_of, centred, sketch
from actionrec.progress import progress
from actionrec.stages.clip_files import read_facts, read_features
from actionrec.stages.embed import MOMENTS_FOLDER
from actionrec.stages.feature_folders import FeatureFolder, feature_indexes
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, reading, status, writing
from actionrec.store.atomic import sweep
from actionrec.store.index import INDEX_NAME, read_index
from actionrec.threads import single_threaded
from actionrec.video.frames import WHOLE, Span

_VERSION = 1
_CATALOGUE = "catalogue.h5"
_CENTRED_ON = 2000  # clips, at most


def example_named(text: str) -> tuple[Path, Span]:
    """Read `VIDEO` or `VIDEO@START-END`. A file whose own name looks like a range is that file."""
    ranged = re.fullmatch(r"(.+)@([0-9:.,]*)-([0-9:.,]*)", text)
    if not ranged or Path(text).exists():
        return Path(text), WHOLE
    if not all(is_time(time) for time in ranged.group(2, 3) if time):
        raise UsageError(f"{text}: write a range as seconds or m:ss, such as @1:05-1:09")
    start = seconds(ranged[2] or "0")
    end = seconds(ranged[3]) if ranged[3] else math.inf
    return Path(ranged[1]), Span(start, end)


def search(
    folder: Path,
    *,
    like: VideoLike | None = None,
    span: Span = WHOLE,
    rate: float | None = None,
    text: str | None = None,
    top: int = 10,
    motion_only: bool = False,
) -> list[Hit]:
    """Find the clips and moments that are most like an example, or a phrase, best first."""
    has_one_query = (like is None) != (text is None)
    is_bad_phrase = text is not None and (motion_only or not text.strip())
    if not has_one_query or is_bad_phrase:
        raise UsageError("give either an example to be like, or a phrase, which needs appearance")
    if top < 1:
        raise UsageError(f"top must be 1 or more, not {top}")
    catalogue, features = _open(folder.absolute(), _state(folder))
    with single_threaded():
        if like is None:
            return catalogue.find(_phrase(folder, str(text), all_channels(features)), top)
        features = features[:1] if motion_only else features
        frames = frames_of(like, features[0].settings, rate, span)
        pieces = VideoRows(frames, features[0].settings).pieces(features)
        parts = sketch(joined(describe(pieces, features)), all_channels(features))
        query = {n: centred(part, catalogue.centres[n]) for n, part in parts.items() if part.any()}
        if not query:
            raise ActionrecError(
                f"nothing moves in the example, so there is no {MOTION} to look for"
            )
        return catalogue.find(query, top)


def _phrase(folder: Path, text: str, channels: Sequence[Channel]) -> Arrays:
    if not (found := embed_words(channels, [text])):
        raise UsageError(
            f"{folder} was not embedded by a model that knows words: run `embed --appearance`"
        )
    channel, vectors = found
    return {channel: vectors[0]}


def _state(folder: Path) -> str:
    """Fingerprint what the folder should hold, from its index's own, which is quick to read."""
    if not (folder / INDEX_NAME).is_file():
        raise ActionrecError(f"{folder} has no {INDEX_NAME}: give a folder that `embed` made")
    with reading(folder / INDEX_NAME) as file:
        return fingerprint(_VERSION, file.notes["fingerprint"])


@lru_cache(maxsize=1)
def _open(folder: Path, state: str) -> tuple[Catalogue, list[AnyFeature]]:
    folders = [FeatureFolder(index) for index in feature_indexes(folder)]
    features = [each.feature().load() for each in folders]
    if (
        folders[0].folds
        or features[0].settings.people.is_on
        or any(channel.form == "mixtures" for channel in all_channels(features))
    ):
        raise UsageError(f"{folder} cannot be searched: run `embed`, with the method fisher")
    path, header = folder / _CATALOGUE, Header(kinds.CATALOGUE, state)
    if status(path, header).state != "done":
        _write_catalogue(path, header, folders, all_channels(features))
    with reading(path, kinds.CATALOGUE, state) as file:
        arrays = file.group()
    columns = arrays["videos"], arrays["video"], arrays["time"], arrays["is_cut"]
    parts = under("codes", arrays), under("scales", arrays), under("centres", arrays)
    return Catalogue(*columns, *parts), features


def _write_catalogue(
    path: Path, header: Header, folders: Sequence[FeatureFolder], channels: Sequence[Channel]
) -> None:
    clips, indexes = folders[0].index.clips, [each.clip_index for each in folders]
    failed = {n for each in folders for n in each.failures()}
    if not (good := [n for n in range(len(clips)) if n not in failed]):
        raise ActionrecError(f"none of the videos of {path.parent} could be read")
    beside = path.with_name(MOMENTS_FOLDER)
    moments = read_index(beside) if (beside / INDEX_NAME).exists() else None

    def sketches(n: int) -> Arrays:
        """Give a row for each of a video's moments, or one for all of a clip."""
        if moments and (rows := read_features(moments.source(n))):
            return {**rows, "is_cut": np.ones(len(rows["time"]), bool)}
        described = {k: a for index in indexes for k, a in read_features(index.source(n)).items()}
        start, seconds = clips[n].start, read_facts(indexes[0].source(n))[0].seconds
        whole = {
            "time": np.array([start, min(start + seconds, clips[n].end)]),
            "is_cut": np.array(False),
        }
        return {name: a[None] for name, a in (sketch(described, channels) | whole).items()}

    def sample(name: str) -> Iterator[Array]:
        return (sketches(n)[name] for n in good[:: 1 + len(good) // _CENTRED_ON])

    centres = {
        name: centre_of(sample(name)) for name in sketches(good[0]).keys() - {"time", "is_cut"}
    }
    parts = []
    for n in progress(good, "catalogue", len(good)):
        rows = sketches(n)
        part = {
            "time": rows["time"],
            "is_cut": rows["is_cut"],
            "video": np.full(len(rows["time"]), n),
        }
        for name, centre in centres.items():
            part[f"codes/{name}"], part[f"scales/{name}"] = as_bytes(centred(rows[name], centre))
        parts.append(part)
    with writing(path, header) as file:
        for name in list(parts[0]):
            file.put({name: np.concatenate([part.pop(name) for part in parts])})
        file.put({"videos": [clip.source for clip in clips]})
        file.put({f"centres/{name}": centre for name, centre in centres.items()})
    sweep([path])

"""ActivityNet's JSON, in which THUMOS and others also come: ground truth, or scored results."""

import json
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from actionrec.datasets.annotations.fields import person_fields, shaped
from actionrec.datasets.annotations.records import Bout, Box, Sheet, checked
from actionrec.datasets.clips import TEST, role_named
from actionrec.datasets.media import has_video_suffix
from actionrec.datasets.tables import ContentError

log = logging.getLogger(__name__)


class _Annotation(msgspec.Struct):
    segment: tuple[float, float]
    label: str | int
    score: float = 1.0
    who: str = ""
    box: Box | None = None


class _Video(msgspec.Struct):
    annotations: list[_Annotation] = []
    subset: str = ""


class _File(msgspec.Struct):
    database: dict[str, _Video] = {}
    results: dict[str, list[_Annotation]] = {}
    paths: dict[str, str] = {}  # the videos' paths, by key; only `activitynet_json` writes these


def is_activitynet(content: object) -> bool:
    """Whether parsed JSON has a database or results by video, or is a bare database."""
    if not isinstance(content, dict):
        return False
    has_videos = any(isinstance(content.get(key), dict) for key in ("database", "results"))
    return has_videos or _is_bare(content)


def _is_bare(content: dict[str, object]) -> bool:
    has_annotations = (isinstance(v, dict) and "annotations" in v for v in content.values())
    return bool(content) and all(has_annotations)


def read_activitynet(content: dict[str, object]) -> list[Sheet]:
    """Read a sheet for each video. A test subset whose annotations are withheld is left out."""
    file = shaped({"database": content} if _is_bare(content) else content, _File)
    videos = file.database | {name: _Video(found) for name, found in file.results.items()}
    sheets = [_sheet(file.paths.get(name, name), video) for name, video in videos.items()]
    tests = [sheet for sheet in sheets if sheet.role == TEST]
    if 0 < len(tests) < len(sheets) and not any(sheet.bouts for sheet in tests):
        log.warning("the %d test videos have no annotations and are left out", len(tests))
        return [sheet for sheet in sheets if sheet.role != TEST]
    return sheets


def _sheet(name: str, video: _Video) -> Sheet:
    role = role_named(video.subset)
    try:
        if video.subset and not role:
            raise ContentError(
                f"the subset is '{video.subset}'; write training, validation or test"
            )
        bouts = [
            checked(Bout(*each.segment, str(each.label), each.who, each.score, each.box))
            for each in video.annotations
        ]
    except ContentError as error:
        raise ContentError(f"in {name}, {error}") from None
    return Sheet((name,), bouts, role=role, naming="id")


def activitynet_json(bouts: Mapping[str, Sequence[Bout]]) -> str:
    """Return the results form. A video's key is its bare name, or its path if that is shared."""
    names = {video: os.path.basename(video) for video in bouts}
    stems = {v: os.path.splitext(n)[0] if has_video_suffix(n) else n for v, n in names.items()}
    uses = Counter(stems.values())
    paths = {stem if uses[stem] == 1 else video: video for video, stem in stems.items()}
    results = {
        key: [
            {"label": b.label, "score": b.score, "segment": [b.start, b.end], **person_fields(b)}
            for b in bouts[video]
        ]
        for key, video in paths.items()
    }
    file = {"version": "VERSION 1.3", "results": results, "external_data": {}, "paths": paths}
    return json.dumps(file, indent=1) + "\n"

"""What each clip's artifacts depend on. One pass and the single stages give the same answers."""

from collections.abc import Sequence
from pathlib import Path

from actionrec.datasets.boxes import boxes_path, tracks_path
from actionrec.datasets.clips import Clip
from actionrec.evaluation.signatures import SIGNATURE_VERSION
from actionrec.pipeline.rows import AnyFeature
from actionrec.settings.schema import Kinematic, Settings
from actionrec.store import kinds
from actionrec.store.artifact import fingerprint

_ACTORS_VERSION = 1


def of_rows(feature: AnyFeature, clips: Sequence[Clip], settings: Settings) -> list[str]:
    """Give the fingerprints of what a feature extracts from each clip, stored or not."""
    common = fingerprint(
        feature.name, settings.video, feature.extractor_parameters, SIGNATURE_VERSION
    )
    return [fingerprint(common, clip.content, of_actors(clip, settings)) for clip in clips]


def of_actors(clip: Clip, settings: Settings) -> object:
    """Give all that decides a clip's actors. Box files count by their content, as videos do."""
    people, video, paths = settings.people, Path(clip.source), []
    if settings.dense.boxes:
        paths.append(boxes_path(settings.dense.boxes, video))
    if people.boxes:
        paths.append(tracks_path(people.boxes, video))
    contents = [path.read_bytes() if path.is_file() else None for path in paths]
    if not people.is_on:
        return contents or ""
    return _ACTORS_VERSION, contents, people if people.detect else people.regions


def of_kinematics(rows: Sequence[str], settings: Kinematic) -> list[str]:
    """Give the fingerprints of clips' kinematics, from those of their tracks."""
    return [fingerprint(kinds.KINEMATIC, settings, each) for each in rows]


def of_descriptions(feature: AnyFeature, rows: Sequence[str]) -> list[str]:
    """Give the fingerprints of clips' descriptions, to which a folder adds its codebooks'."""
    common = fingerprint(feature.kind, feature.encoder_parameters)
    return [fingerprint(common, each) for each in rows]

"""Features: each takes rows from frames, and pools them into a description of a sample.

To add one, write a module with a class that follows `base.Feature`, and name it in `_FEATURES`.
"""

from typing import Any

from actionrec.errors import UsageError, some_of
from actionrec.features.appearance import Appearance
from actionrec.features.base import Feature
from actionrec.features.cells import TrackCells, VectorCells
from actionrec.features.templates import BlockModels
from actionrec.features.trajectories import FisherVectors
from actionrec.settings.schema import Settings

_FEATURES: list[type[Feature[Any, Any]]] = [FisherVectors, BlockModels, Appearance]
# These take the place of their namesakes in timelines, whose cells must be short vectors.
_FOR_CELLS: list[type[Feature[Any, Any]]] = [TrackCells, VectorCells]


def feature_types(settings: Settings) -> list[type[Feature[Any, Any]]]:
    """List the features that these settings combine. The method's own comes first."""
    offered = _FEATURES + _FOR_CELLS if settings.task == "timeline" else _FEATURES
    known = {feature.name: feature for feature in offered}
    own = [] if settings.task == "words" else [settings.method]  # words cannot describe motion
    names = dict.fromkeys((*own, *settings.features))
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"features: {some_of(unknown)} is not one of {some_of(known)}")
    return [known[name] for name in names]


def pinned(settings: Settings) -> Settings:
    """Give the settings to record, having fixed all that could change, such as a revision."""
    for feature in feature_types(settings):
        settings = feature.pinned(settings)
    return settings


def feature_stored_as(kind: str) -> type[Feature[Any, Any]] | None:
    """Find the feature whose artifacts are of this kind, if there is one."""
    return next((feature for feature in _FEATURES if feature.kind == kind), None)

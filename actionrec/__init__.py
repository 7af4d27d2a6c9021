"""Recognise human actions in video from their motion.

Names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from actionrec.api import Artifact, detect, embed, read, search, train
    from actionrec.errors import ActionrecError
    from actionrec.fisher.estimator import FisherEncoder
    from actionrec.pipeline.recognizer import Prediction, Recognizer
    from actionrec.pipeline.recognizer_files import load
    from actionrec.pipeline.scorers import DetectOptions
    from actionrec.pipeline.search import Hit
    from actionrec.timelines.segmenter import Segment

__version__ = "2.0.0"
__all__ = [
    "ActionrecError",
    "Artifact",
    "DetectOptions",
    "FisherEncoder",
    "Hit",
    "Prediction",
    "Recognizer",
    "Segment",
    "detect",
    "embed",
    "load",
    "read",
    "search",
    "train",
]

# The modules that hold the names above, with those that are quickest to import first.
_HOMES = ("errors", "pipeline.recognizer", "pipeline.recognizer_files", "api", "fisher.estimator")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

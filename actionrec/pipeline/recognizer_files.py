"""Reading a recognizer's file, with every part checked, and referring to one from a worker."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from actionrec.arrays import Arrays, under
from actionrec.classifiers import CLASSIFIERS
from actionrec.classifiers.base import Model
from actionrec.classifiers.calibration import Calibration
from actionrec.errors import ActionrecError, InvalidArrays, UsageError
from actionrec.features import feature_types
from actionrec.pipeline.inputs import StrPath
from actionrec.pipeline.recognizer import Recognizer, Training
from actionrec.pipeline.watching import Watching
from actionrec.store import kinds, version1
from actionrec.store.artifact import Header, reading, status
from actionrec.timelines.model import TimelineModel


def check_target(path: Path) -> None:
    """Refuse, before the long work of training, a path that `save` would refuse."""
    path.parent.mkdir(parents=True, exist_ok=True)
    status(path, Header(kinds.RECOGNIZER, ""))


def load(path: StrPath) -> Recognizer:
    """Read a recognizer file. It holds arrays and text only, so reading it runs no code.

    Raises
    ------
    ActionrecError
        If the file fails a checksum, or its parts do not fit together.
    """
    with reading(Path(path), kinds.RECOGNIZER) as file:
        notes, settings = file.notes, file.settings
        classes, state = file["classes"], file.group("state")
    try:
        if classes.ndim != 1 or classes.dtype.kind != "U" or not settings.video.rate:
            raise InvalidArrays("it has no list of classes, or no frame rate")
        if notes["format_version"] == 1:
            notes, state = version1.recognizer(notes, state)
        features = [
            kind.restore(settings, _by_channel(under(f"codebooks/{kind.name}", state)))
            for kind in feature_types(settings)
        ]
        if not all(feature.channels for feature in features):
            raise InvalidArrays("it lacks its codebooks")
        shapes = {name: shape for each in features for name, shape in each.shapes.items()}
        model: Model | TimelineModel
        if notes.get("classifier") == TimelineModel.name:
            model = TimelineModel.from_arrays(under("model", state), shapes)
            if model.classes != classes.tolist():
                raise InvalidArrays("its classes are not those of its tiers")
        elif classifier := CLASSIFIERS.get(notes.get("classifier", "")):
            model = classifier(settings).restore(under("model", state), shapes, len(classes))
        else:
            raise InvalidArrays("it lacks its classifier")
        return Recognizer(
            classes.tolist(),
            settings,
            msgspec.convert(notes, Training),
            features,
            model,
            msgspec.convert(notes, Calibration),
        )
    except (InvalidArrays, UsageError, msgspec.ValidationError) as error:
        raise ActionrecError(f"{path} is not a valid recognizer: {error}. Train it again") from None


def _by_channel(arrays: Arrays) -> dict[str, Arrays]:
    return {channel: under(channel, arrays) for channel in {n.split("/")[0] for n in arrays}}


@dataclass(frozen=True)
class StoredRecognizer:
    """A recognizer by reference, small enough to send to a worker with every video."""

    path: Path
    fingerprint: str
    watching: Watching

    @classmethod
    def at(cls, path: Path, watching: Watching) -> StoredRecognizer:
        with reading(path, kinds.RECOGNIZER) as file:
            stored = cls(path.absolute(), file.notes["fingerprint"], watching)
        stored.load()
        return stored

    def load(self) -> Recognizer:
        return _load_once(self, self.path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _load_once(stored: StoredRecognizer, modified: int) -> Recognizer:
    with reading(stored.path, kinds.RECOGNIZER, stored.fingerprint):
        return load(stored.path).with_watching(stored.watching)

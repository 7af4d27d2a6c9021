"""A recognizer from descriptions alone, by a network that puts frames and words in one space."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from actionrec.arrays import unit
from actionrec.classifiers.calibration import Calibration
from actionrec.classifiers.linear import LinearModel
from actionrec.classifiers.names import as_phrase
from actionrec.datasets.clips import tidy
from actionrec.errors import UsageError
from actionrec.features import pinned
from actionrec.features.appearance import Appearance
from actionrec.networks.embedders import embed_phrases
from actionrec.pipeline.recognizer import Recognizer, Training
from actionrec.settings.schema import Settings, Video

_SHARPNESS = 50.0  # logits for a unit of cosine: half of CLIP's, since frames are averaged


def recognizer_from_words(descriptions: Sequence[str], settings: Settings) -> Recognizer:
    """Make a recognizer whose class vectors are the embeddings of these descriptions.

    Each description is a label, or `LABEL=PHRASE`. Several of one label are averaged.
    """
    phrases = defaultdict(list)
    for description in descriptions:
        label, _, phrase = map(tidy, description.partition("="))
        if not label:
            raise UsageError(f"the description '{description}' has no label")
        phrases[label].append(phrase or as_phrase(label))
    if len(phrases) < 2:
        raise UsageError(
            "words can only be compared with each other: describe at least two things, such as "
            '--words falling --words "none=standing or walking"'
        )
    video = msgspec.structs.replace(settings.video, rate=settings.video.rate or Video().rate)
    changes = {"task": "words", "features": (Appearance.name,), "video": video}
    settings = pinned(msgspec.structs.replace(settings, **changes))
    classes = sorted(phrases)
    vectors = [unit(embed_phrases(settings.appearance, phrases[c]).sum(axis=0)) for c in classes]
    model = LinearModel({Appearance.name: np.array(vectors).T[None]}, np.zeros(len(classes)))
    training = Training(clips=0, seconds=settings.appearance.seconds, activity=0.0)
    calibration = Calibration(_SHARPNESS, unknown_score=-1.0)
    return Recognizer(classes, settings, training, [Appearance(settings)], model, calibration)

"""People in a picture, by any detection model that transformers loads."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.errors import some_of
from actionrec.networks.embedders import load_model
from actionrec.networks.hub import pin, require_people
from actionrec.networks.pixels import preprocessing, sample_pictures
from actionrec.networks.runtime import Part, Run, runner
from actionrec.settings.schema import People
from actionrec.video.picture import Picture

# A network is converted for each size, so pictures are stretched a little to one of a few.
_ASPECTS = np.array([9 / 16, 3 / 4, 1, 4 / 3, 16 / 9, 5 / 2])
_SIDE_STEP = 32  # pixels; the sides of a network's input are multiples of it
_SAME_PERSON = 0.5  # IoU beyond which only the surer of two boxes is kept


def detect_people(settings: People, picture: Picture, *, gpu: bool) -> Array:
    """Find the people in a picture, from left to right.

    The boxes are (n, 4) left, top, right and bottom, in the upright picture's pixels.
    """
    run, size = _network(settings, _input_size(picture.size, settings.size), gpu)
    found = run(picture.render(None, size, colour=True)[None])
    scores, centres, sizes = found[:, 0], found[:, 1:3] * picture.size, found[:, 3:] * picture.size
    boxes = np.hstack([centres - sizes / 2, sizes])
    kept = list(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), settings.threshold, _SAME_PERSON))
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])[kept]
    return corners[np.argsort(corners[:, 0])].astype(float)


def _input_size(picture_size: tuple[int, int], side: int) -> tuple[int, int]:
    """Choose the width and height at which to detect, with a shorter side of about `side`."""
    width, height = picture_size
    aspect = _ASPECTS[np.abs(np.log(_ASPECTS * height / width)).argmin()]
    if min(width, height) <= 0.75 * side:  # a small picture is enlarged less
        side = side * 2 // 3
    across, down = side * max(aspect, 1), side / min(aspect, 1)
    return _SIDE_STEP * round(across / _SIDE_STEP), _SIDE_STEP * round(down / _SIDE_STEP)


@cache
def _network(settings: People, size: tuple[int, int], gpu: bool) -> tuple[Run, tuple[int, int]]:
    require_people()
    source, build = pin(settings.model, settings.revision), partial(_part, settings.label, size)
    ready = runner(source, ("people", settings.label, size), build, quantise=False, gpu=gpu)
    width, height = ready.facts["size"]
    return ready.run, (width, height)


def _part(label: str, size: tuple[int, int], folder: Path) -> Part:
    """Load a detector, as a function from one picture to its candidates for the class `label`."""
    import torch
    from transformers import AutoImageProcessor

    try:
        model, missing = load_model("AutoModelForObjectDetection", folder)
    except ValueError:
        raise ValueError("it is no detection model that transformers knows") from None
    if missing:
        raise ValueError(f"it lacks the weights {missing[0]}, so it is no trained detector")
    numbers = [n for n, name in model.config.id2label.items() if name.lower() == label.lower()]
    if not numbers:
        known = some_of(model.config.id2label.values(), 100)
        raise ValueError(f"it has no class '{label}'. As people.label, give one of: {known}")
    prepare, own_size = preprocessing(folder)
    if not AutoImageProcessor.from_pretrained(folder).size.get("shortest_edge"):
        size = own_size  # it was trained at one size, whatever the picture's shape

    def forward(images: Any) -> Any:
        """Give a row for each query: its score, and its centre and size as shares of the image."""
        output = model(pixel_values=prepare(images))
        logits = output.logits[0]
        has_no_object_class = logits.shape[-1] > len(model.config.id2label)
        scores = logits.softmax(dim=-1) if has_no_object_class else logits.sigmoid()
        return torch.cat([scores[:, numbers[:1]], output.pred_boxes[0]], dim=1)

    return Part(model, forward, sample_pictures(1, size), {"size": size})

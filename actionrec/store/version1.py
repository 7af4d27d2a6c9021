"""What format version 1 stored, converted to today's form as it is read."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from actionrec.arrays import Arrays, grouped, under
from actionrec.errors import InvalidArrays

type Notes = dict[str, Any]

# The settings that it lacked, with the values that give its behaviour
_IMPLIED: dict[str, Notes] = {
    "video": {"luma": False, "even": False},
    "dense": {
        "start_every": 1,
        "still_change": 0.0,
        "cut": 0.0,
        "camera": "homography",
        "place_memory": 0.0,
    },
    "sparse": {"still_change": 0.0},
    "fisher": {"codebook": "fit", "floor": 0.01},
}


class _KernelWeights(msgspec.Struct):
    kernel: str
    weights: dict[str, float]
    mirror: float
    c: float
    scales: dict[str, float]


def settings(stored: Notes) -> Notes:
    """Add to stored settings those that version 1 lacked, with the values that it implied."""
    return stored | {name: keys | stored.get(name, {}) for name, keys in _IMPLIED.items()}


def clip_notes(read_arrays: Callable[[], Arrays]) -> Notes:
    """Supply a clip's missing `rows` attribute: 0 if its features are all zero, and else 1."""
    return {"rows": int(any(array.any() for array in read_arrays().values()))}


def recognizer(notes: Notes, state: Arrays) -> tuple[Notes, Arrays]:
    """Convert a recognizer's attributes and the arrays under its `state/` group."""
    # "stranger" and "recipe" were its names for the unknown score and the kernel weights.
    notes = notes | {"unknown_score": notes.get("stranger")}
    if "recipe" not in state:
        return notes | {"classifier": "nearest"}, grouped({"model": state})
    try:
        recipe = msgspec.json.decode(str(state["recipe"][0]), type=_KernelWeights)
    except (IndexError, msgspec.DecodeError) as error:
        raise InvalidArrays(f"its kernel weights cannot be read: {error}") from None
    # Its linear kernel matched a mirror image by the absolute product of the odd parts.
    weights = msgspec.structs.asdict(recipe) | {"shares": {}, "rectified": recipe.mirror}
    model: Arrays = {name: state[name] for name in ("coefficients", "intercepts") if name in state}
    model["kernel_weights"] = np.array([msgspec.json.encode(weights).decode()])
    codebooks = {channel: under(channel, state) for channel in recipe.weights}
    for channel, arrays in codebooks.items():
        model[f"vectors/{channel}"] = arrays.pop("vectors", np.empty(0))
    converted = grouped({"codebooks/fisher": grouped(codebooks), "model": model})
    return notes | {"classifier": "svm"}, converted

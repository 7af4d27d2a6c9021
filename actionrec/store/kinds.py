"""The kinds of artifact: the command that makes each, the settings behind it, and its units."""

from dataclasses import dataclass, field

DENSE, SPARSE = "dense flow", "sparse flow"
MODELS, KINEMATIC, CODEBOOK, FISHER = "models", "kinematics", "codebook", "fisher vectors"
APPEARANCE, PREDICTIONS, METRICS = "appearance", "predictions", "metrics"
RECOGNIZER, TIMELINE = "recognizer", "timeline"
CELLS, MOMENTS, CATALOGUE = "cells", "moments", "catalogue"
BOXES = "boxes"
EMBEDDED = "embedded clips"  # the folder that `embed` makes, which holds one for each feature


@dataclass(frozen=True)
class Kind:
    """What is known of one kind of artifact."""

    command: str  # the command that makes it
    sections: tuple[str, ...] = ()  # the settings that it depends on, through every earlier stage
    units: dict[str, str] = field(default_factory=dict)  # by the name of an array


_FRAMES = {"frame": "working frames from 0", "times": "s", "numbers": "decoded frames from 0"}
_STEP = "px per working frame"
_ENCODED = ("video", "dense", "kinematic", "fisher", "people")

KINDS = {
    DENSE: Kind(
        "extract-flow --flow dense",
        ("video", "dense"),
        _FRAMES
        | {"span": "working frames", "origin": "px", "path": "px", "steps": _STEP}
        | {"place": "spreads of the motion"}
        | dict.fromkeys(("hog", "hof", "mbhx", "mbhy"), "1 / the largest integer of its type"),
    ),
    SPARSE: Kind(
        "extract-flow --flow sparse",
        ("video", "sparse"),
        _FRAMES
        | {"x": "px", "y": "px", "centre": "px", "magnitude": _STEP, "drift": _STEP}
        | {"angle": "rad, from +x towards +y (down)"},
    ),
    MODELS: Kind(
        "build-model",
        ("video", "sparse", "model", "people"),
        {
            f"{view}/{name}": units
            for view in ("fixed", "centred")
            for name, units in (
                ("direction", "weight, mean in rad, variance in rad^2"),
                ("magnitude", "weight, mean in px per working frame, its variance"),
            )
        },
    ),
    KINEMATIC: Kind("build-kinematic", ("video", "dense", "kinematic")),
    CODEBOOK: Kind("fit-codebook", _ENCODED),
    FISHER: Kind("encode-fisher", _ENCODED),
    APPEARANCE: Kind("embed-frames", ("video", "appearance", "people")),
    EMBEDDED: Kind("embed"),
    CELLS: Kind(
        "run --timeline",
        ("video", "dense", "kinematic", "fisher", "sparse", "model", "appearance", "people"),
        {"time": "s"},
    ),
    MOMENTS: Kind("embed", (*_ENCODED, "appearance"), {"time": "s"}),
    BOXES: Kind("run --people", ("video", "people"), {"box": "px: left, top, width, height"}),
    CATALOGUE: Kind("search", units={"time": "s"}),
    PREDICTIONS: Kind("classify"),
    METRICS: Kind("evaluate"),
    RECOGNIZER: Kind("train"),
    TIMELINE: Kind(
        "detect", units=dict.fromkeys(("segments/start", "segments/end", "windows/time"), "s")
    ),
}

"""How each preset differs from the defaults in `schema`."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {
        "video.max_size": 120,
        "dense.first_scale": 0,
        "dense.scales": 2,
        "dense.start_every": 3,
        "dense.min_spread": 0.3,
        "dense.min_motion": 0.5,
        "dense.flow_size": 80,
        "dense.flow_window": 5,
        "dense.flow_median": 3,
        "sparse.corners": 150,
        "model.frame": (96, 72),  # which scales down the longer steps of the lower frame rate
        "model.block": 6,
        "fisher.gaussians": 96,
        "fisher.samples": 50_000,
    },
    "paper": {
        "video.max_size": 0,
        "video.square": False,
        "video.luma": False,
        "video.rate": 0.0,
        "dense.track_length": 15,
        "dense.min_length": 0,
        "dense.start_every": 1,
        "dense.first_scale": 0,
        "dense.min_spread": 3**0.5,
        "dense.min_motion": 1.0,
        "dense.stillness": 0.4,
        "dense.still_change": 0.0,
        "dense.cut": 0.0,
        "dense.camera": "homography",
        "dense.place_memory": 0.0,
        "dense.pyramid": "original",
        "dense.flow_window": 11,
        "dense.flow_iterations": 2,
        "dense.block": 1,
        "dense.bits": 16,
        "sparse.corners": 1000,
        "sparse.spacing": 3,
        "sparse.window": 21,
        "sparse.change": 0.0,
        "sparse.still_change": 0.0,
        "sparse.min_magnitude": 1.0,
        "model.frame": (),
        "model.block": 5,
        "model.centred": False,
        "kinematic.smoothing": 0.0,
        "kinematic.weighted": False,
        "fisher.codebook": "fit",
        "fisher.gaussians": 256,
        "fisher.tracks_per_gaussian": 10,
        "fisher.samples": 250_000,
        "fisher.iterations": 20,
        "fisher.floor": 0.01,
        "fisher.keep": 0.5,
        "fisher.whiten": False,
        "fisher.place": 0,
        "fisher.focus": 0.0,
        "fisher.balance": 0.0,
        "fisher.mirror": False,
        "classify.kernel": "chi2",
        "classify.c": 100.0,
        "classify.weights": "equal",
        "classify.mirror": "off",
        "classify.distance": "paper",
    },
}

# KLT loses quick limbs if frames are skipped. So in the default preset, the templates method keeps
# every frame of a video at 25 or 30 frames a second.
DEFAULT_TEMPLATES: dict[str, Any] = {"video.rate": 27.5}

# Every cell of a timeline is stored, so its description must be small. In any preset, timelines
# reset the settings whose keys start with one of `TIMELINE_DEFAULTS`, and then apply `TIMELINE`.
TIMELINE_DEFAULTS = ("video.rate", "model.frame", "fisher.")
TIMELINE: dict[str, Any] = {"model.block": 20, "fisher.gaussians": 32}

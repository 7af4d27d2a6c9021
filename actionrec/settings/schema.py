"""Every setting, with its default, range and meaning. The reference page is made from this."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

USUAL_RATE = 30  # frames a second to reckon with, where `video.rate` leaves that to the video
ACTOR_SHARE = 0.6  # of a picture's height, that the actor of a trimmed clip typically takes up

Text = Annotated[str, Meta(max_length=4096)]


def _about(text: str, low: float | None = None, high: float | None = None) -> Meta:
    return Meta(description=text, ge=low, le=high)


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a settings file."""


class Data(Section, frozen=True):
    """Labels, subjects and the protocol."""

    protocol: Annotated[
        Literal[
            "auto", "kfold", "holdout", "leave-one-out", "leave-one-subject-out", "official", "all"
        ],
        _about("`auto` is `official` if splits are given, else `kfold`. `all` tests nothing."),
    ] = "auto"
    splits: Annotated[Text, _about("Path of the official lists.")] = ""
    folds: Annotated[int, _about("Folds of `kfold`; `holdout` tests on one of them.", 2, 1000)] = 5
    test_subjects: Annotated[
        tuple[Text, ...],
        _about("Subjects that `holdout` tests on; `17-25` is a range of numbered ones."),
    ] = ()
    label: Annotated[Text, _about("Expression whose first group takes it from the file name.")] = ""
    subject: Annotated[Text, _about("The same, for the subject.")] = ""
    seed: Annotated[int, _about("Seed of the shuffle into folds.", 0, 2**31)] = 0

    def __post_init__(self) -> None:
        for key in ("label", "subject"):
            try:
                if (pattern := getattr(self, key)) and not re.compile(pattern).groups:
                    raise ValueError(f"the {key} pattern needs a (group) round the part to take")
            except re.error as error:
                raise ValueError(
                    f"the {key} pattern is not a regular expression: {error}"
                ) from None


class Video(Section, frozen=True):
    """The working size and rate."""

    max_size: Annotated[int, _about("Cap on the shorter side, in pixels; 0 for none.", 0, 8192)] = (
        240
    )
    min_size: Annotated[int, _about("Enlarge a shorter side to this, in pixels.", 0, 8192)] = 0
    square: Annotated[bool, _about("Make pixels square, as a player does.")] = True
    luma: Annotated[bool, _about("Take grey from the brightness plane, not by way of colour.")] = (
        True
    )
    rate: Annotated[
        float, _about("Frames a second to aim at (templates 27.5); 0 is all.", 0, 1000)
    ] = 13.75
    even: Annotated[bool, _about("Skip frames by their count, not by their timestamps.")] = True
    crop: Annotated[
        tuple[Annotated[int, Meta(ge=0)], ...],
        _about("Left, top, width and height, in pixels of the upright picture."),
    ] = ()
    first_frame: Annotated[int, _about("First frame used, from 0.", 0)] = 0
    last_frame: Annotated[int, _about("Last frame used; -1 for the end.", -1)] = -1
    picture_rate: Annotated[float, _about("Frames a second of a picture folder.", 0.01, 1e4)] = 25.0

    def __post_init__(self) -> None:
        if len(self.crop) not in (0, 4):
            raise ValueError("crop is [left, top, width, height]")
        if 0 <= self.last_frame < self.first_frame:
            raise ValueError("last_frame comes before first_frame")


class Dense(Section, frozen=True):
    """Dense trajectories."""

    track_length: Annotated[int, _about("Steps in a track.", 2, 100)] = 6
    min_length: Annotated[
        int, _about("Keep a track cut short by an edge or the end, from this many steps.", 0, 100)
    ] = 3
    stride: Annotated[int, _about("Spacing of the sampling grid, in pixels.", 1, 100)] = 5
    start_every: Annotated[
        int, _about("Frames from one start of new tracks to the next.", 1, 100)
    ] = 2
    patch: Annotated[int, _about("Side of the descriptor patch, in pixels.", 8, 256)] = 32
    spatial_cells: Annotated[int, _about("Cells along each side of the patch.", 1, 8)] = 2
    temporal_cells: Annotated[int, _about("Cells along the track.", 1, 20)] = 3
    scales: Annotated[int, _about("The most scales, √2 apart.", 1, 16)] = 8
    first_scale: Annotated[int, _about("Finest scale with tracks; 0 is full size.", 0, 8)] = 1
    min_spread: Annotated[
        float, _about("Drop a track whose deviation is under this in x and y, in pixels.", 0, 50)
    ] = 0.6
    min_motion: Annotated[
        float, _about("Drop a track whose longest stabilised step is no more, in pixels.", 0, 20)
    ] = 0.7
    stillness: Annotated[
        float, _about("HOF counts flow up to this as still, in pixels.", 0, 20)
    ] = 0.6
    still_change: Annotated[
        float, _about("Skip a frame that changes by no more grey levels; 0 skips none.", 0, 255)
    ] = 3.0
    cut: Annotated[
        float,
        _about("Tracks end where a frame's change leaps this many times; 0 is never.", 0, 100),
    ] = 3.5
    stabilise: Annotated[bool, _about("Remove the camera's motion.")] = True
    camera: Annotated[
        Literal["affine", "homography"], _about("The camera's motion, with the shared flow.")
    ] = "affine"
    place_memory: Annotated[
        float, _about("Share of the action's centre that lasts to the next frame.", 0, 0.99)
    ] = 0.85
    boxes: Annotated[Text, _about("Folder of `<video name>.bb` person boxes.")] = ""
    pyramid: Annotated[
        Literal["shared", "original"],
        _about("One flow resized for every scale, or the original's two flows a scale."),
    ] = "shared"
    flow_size: Annotated[int, _about("Cap on the shorter side of the shared flow.", 16, 4320)] = 120
    flow_window: Annotated[int, _about("Side of the flow's averaging window.", 3, 41)] = 7
    flow_iterations: Annotated[int, _about("Flow iterations at each level.", 1, 10)] = 1
    flow_median: Annotated[Literal[3, 5], _about("Side of the flow's median filter.")] = 5
    block: Annotated[Literal[1, 2, 4, 8], _about("Side of the blocks that collect votes.")] = 4
    bits: Annotated[Literal[8, 16], _about("Bits stored for a histogram value.")] = 8

    def __post_init__(self) -> None:
        if self.shortest < max(self.temporal_cells, 2):
            raise ValueError("track_length and min_length must reach temporal_cells, and 2")
        if self.patch < self.block * self.spatial_cells:
            raise ValueError("patch must be at least block times spatial_cells")
        if self.pyramid == "original" and self.block != 1:
            raise ValueError("the original pyramid needs block = 1")

    @property
    def shortest(self) -> int:
        """The fewest steps that a kept track has."""
        return min(self.min_length or self.track_length, self.track_length)


class Sparse(Section, frozen=True):
    """Sparse flow vectors. Pixels are those of the working size."""

    corners: Annotated[int, _about("The most corners in a frame.", 1, 100_000)] = 400
    quality: Annotated[float, _about("Weakest corner, as a share of the strongest.", 1e-6, 1)] = (
        0.01
    )
    spacing: Annotated[int, _about("Least distance between corners, in pixels.", 1, 100)] = 2
    window: Annotated[int, _about("Side of the KLT window, in pixels.", 3, 63)] = 9
    change: Annotated[
        float, _about("Look only where a frame changes by this share of its most; 0 is all.", 0, 1)
    ] = 0.15
    still_change: Annotated[
        float, _about("Skip a frame that changes by no more grey levels; 0 skips none.", 0, 255)
    ] = 3.0
    min_magnitude: Annotated[float, _about("Shorter vectors are static, in pixels.", 0, 1000)] = 0.4
    max_magnitude: Annotated[float, _about("Longer vectors are noise, in pixels.", 0, 1000)] = 20.0

    def __post_init__(self) -> None:
        if self.max_magnitude <= self.min_magnitude:
            raise ValueError("max_magnitude must be over min_magnitude")


class Model(Section, frozen=True):
    """Direction and magnitude models."""

    frame: Annotated[
        tuple[Annotated[int, Meta(ge=0, le=8192)], ...],
        _about("Width and height that vectors are scaled to; empty keeps each clip's own."),
    ] = (160, 120)
    block: Annotated[int, _about("Side of a block, in pixels of that frame.", 1, 1000)] = 10
    directions: Annotated[int, _about("Von Mises components in a block.", 1, 16)] = 4
    magnitudes: Annotated[int, _about("Gaussian components in a block.", 1, 16)] = 4
    learning_rate: Annotated[float, _about("α, the least weight of a new vector.", 1e-6, 1)] = (
        1 / 400
    )
    threshold: Annotated[
        float, _about("β, deviations within which a vector matches.", 0.1, 100)
    ] = 2.5
    direction_variance: Annotated[float, _about("Of a new component, in rad².", 1e-6, 10)] = 0.1
    magnitude_variance: Annotated[float, _about("Of a new component, in px².", 1e-6, 100)] = 0.25
    centred: Annotated[bool, _about("Also build a view that follows the motion's centre.")] = True

    def __post_init__(self) -> None:
        if len(self.frame) not in (0, 2) or 0 in self.frame:
            raise ValueError("frame is [width, height], or [] for each clip's own")


class Kinematic(Section, frozen=True):
    """The kinematic descriptor."""

    smoothing: Annotated[float, _about("Deviation of the blur along a track, in steps.", 0, 10)] = (
        1.0
    )
    weighted: Annotated[bool, _about("Weigh T by speed, and N and B by acceleration.")] = True


Channel = Literal["hog", "hof", "mbhx", "mbhy", "shape", "kinematic"]


class Fisher(Section, frozen=True):
    """Codebooks and Fisher vectors."""

    channels: Annotated[
        tuple[Channel, ...], Meta(min_length=1), _about("Descriptors to encode.")
    ] = (
        "hog",
        "hof",
        "mbhx",
        "mbhy",
        "kinematic",
    )
    codebook: Annotated[
        Literal["builtin", "fit"],
        _about("`builtin` fits one all the same, if none was made for the descriptor settings."),
    ] = "builtin"
    gaussians: Annotated[int, _about("The most Gaussians in a mixture.", 2, 4096)] = 128
    tracks_per_gaussian: Annotated[int, _about("With fewer samples, use fewer Gaussians.", 1)] = 250
    samples: Annotated[int, _about("Tracks that a codebook is fitted on.", 100, 5_000_000)] = (
        100_000
    )
    iterations: Annotated[int, _about("Iterations of EM.", 1, 1000)] = 10
    floor: Annotated[
        float, _about("Least variance of a Gaussian, as a share of the samples' own.", 1e-6, 1)
    ] = 0.4
    keep: Annotated[
        float, _about("Share of a descriptor's dimensions that PCA keeps.", 0.01, 1)
    ] = 0.4
    whiten: Annotated[bool, _about("Give the kept dimensions equal variance.")] = True
    place: Annotated[int, _about("Copies of a track's place on the actor to append.", 0, 16)] = 3
    focus: Annotated[
        float, _about("A track d spreads from the centre weighs exp(-focus d²).", 0, 10)
    ] = 0.25
    balance: Annotated[
        float, _about("Divide each Gaussian's part by its length to this power.", 0, 1)
    ] = 0.75
    mirror: Annotated[bool, _about("Use a symmetric codebook, which gives the mirrored view.")] = (
        True
    )
    seed: Annotated[int, _about("Seed of the sampling and of k-means++.", 0, 2**31)] = 0


class Appearance(Section, frozen=True):
    """Frame embeddings."""

    model: Annotated[Text, _about("Hugging Face name, or a local folder.")] = (
        "microsoft/xclip-base-patch32"
    )
    revision: Annotated[Text, _about("Of the model; empty takes the one here, or the latest.")] = ""
    seconds: Annotated[float, _about("Length of the stretches that are embedded.", 0.1, 20)] = 2.0
    frames: Annotated[int, _about("Frames embedded in each stretch.", 1, 64)] = 6
    quantise: Annotated[bool, _about("On a CPU, use 8-bit products if they agree well.")] = True
    gpu: Annotated[bool, _about("Use an NVIDIA GPU if there is one.")] = True


class Classify(Section, frozen=True):
    """The classifier."""

    kernel: Annotated[
        Literal["linear", "chi2"], _about("A linear model, or the paper's χ² SVM.")
    ] = "linear"
    c: Annotated[float, _about("C, the inverse of the regularisation; 0 chooses it.", 0, 1e9)] = 0.0
    weights: Annotated[Literal["auto", "equal"], _about("Of the channels.")] = "auto"
    mirror: Annotated[Literal["auto", "on", "off"], _about("Whether a mirror image matches.")] = (
        "auto"
    )
    names: Annotated[bool, _about("Let class names help, if the appearance model knows words.")] = (
        True
    )
    distance: Annotated[Literal["hellinger", "paper"], _about("Between templates.")] = "hellinger"
    neighbours: Annotated[int, _about("Nearest templates of a class to average.", 1, 100)] = 1


Gaps = Literal["background", "ignore"]


class Timeline(Section, frozen=True):
    """Learning from annotated recordings."""

    cell: Annotated[float, _about("Seconds that one vector describes.", 0.1, 60)] = 0.5
    gaps: Annotated[Gaps, _about("What unannotated time is, in learning and scoring.")] = (
        "background"
    )
    place: Annotated[
        Literal["auto", "frame", "actor", "both"],
        _about("Whether motion is placed in the frame or on the actor."),
    ] = "auto"
    context: Annotated[
        Literal["auto", "short", "medium", "long"],
        _about("How far a cell's judgement looks each way: 3, 7 or 31 cells."),
    ] = "auto"
    seed: Annotated[int, _about("Seed of the sampling and of the networks.", 0, 2**31)] = 0


class People(Section, frozen=True):
    """Regions, given tracks or detected people, each described on its own."""

    regions: Annotated[tuple[Text, ...], _about("Each `NAME=X,Y,W,H`, in the video's pixels.")] = ()
    boxes: Annotated[Text, _about("MOTChallenge file, or a folder of `<video name>.txt`.")] = ""
    detect: Annotated[bool, _about("Find and follow people with a detector.")] = False
    model: Annotated[Text, _about("The detector's name or folder.")] = "facebook/detr-resnet-50"
    revision: Annotated[Text, _about("Of the model; empty takes the one here, or the latest.")] = ""
    label: Annotated[Text, _about("The detector's class to follow.")] = "person"
    threshold: Annotated[float, _about("Least score of a detection.", 0, 1)] = 0.8
    interval: Annotated[float, _about("Seconds between detections.", 0, 10)] = 0.75
    size: Annotated[int, _about("Shorter side that the detector sees, in pixels.", 96, 2160)] = 384

    def __post_init__(self) -> None:
        if bool(self.regions) + bool(self.boxes) + self.detect > 1:
            raise ValueError("give regions, boxes or a detector, not two of them")
        if len(self.named_regions()) < len(self.regions):
            raise ValueError("two regions have the same name")

    @property
    def is_on(self) -> bool:
        return bool(self.regions or self.boxes or self.detect)

    def named_regions(self) -> dict[str, list[float]]:
        """Left, top, width and height, by name."""
        named = {}
        for text in self.regions:
            name, _, box = text.rpartition("=")
            numbers = [re.fullmatch(r"\s*(\d+\.?\d*)\s*", part) for part in box.split(",")]
            values = [float(number[1]) for number in numbers if number]
            if not name.strip() or not len(values) == len(numbers) == 4 or min(values[2:]) < 8:
                raise ValueError(
                    f"a region is NAME=X,Y,W,H, at least 8 pixels a side, not '{text}'"
                )
            named[name.strip()] = values
        return named


class Settings(Section, frozen=True):
    """All the settings of an experiment or a recognizer."""

    preset: Literal["default", "fast", "paper"] = "default"
    method: Literal["fisher", "templates"] = "fisher"
    task: Annotated[
        Literal["clips", "timeline", "words"], _about("Set by `--timeline` and `--words`.")
    ] = "clips"
    features: Annotated[
        tuple[Text, ...], _about("Features joined to the method's own, such as `appearance`.")
    ] = ()
    data: Data = Data()
    video: Video = Video()
    dense: Dense = Dense()
    sparse: Sparse = Sparse()
    model: Model = Model()
    kinematic: Kinematic = Kinematic()
    fisher: Fisher = Fisher()
    appearance: Appearance = Appearance()
    classify: Classify = Classify()
    timeline: Timeline = Timeline()
    people: People = People()

    @property
    def actor_length(self) -> int:
        """The pixels along the longer side of an actor's box, in the view that describes it."""
        return round(ACTOR_SHARE * (self.video.max_size or Video().max_size))

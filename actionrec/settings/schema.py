"""Every setting, with its default, range and meaning. The reference page is made from this."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

USUAL_RATE = 30  # frames a second that are assumed when `video.rate` is 0
ACTOR_SHARE = 0.6  # the share of a picture's height that a trimmed clip's actor typically fills
_MIN_REGION_SIDE = 8  # pixels

type Text = Annotated[str, Meta(max_length=4096)]

# These descriptions serve two sections each.
_STILL_CHANGE = "Skip a frame if no part changes by more than this many grey levels; 0 skips none."
_REVISION = "Revision of the model; empty takes the one already downloaded, or else the latest."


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
    splits: Annotated[Text, _about("Path of a data set's official split lists.")] = ""
    folds: Annotated[int, _about("Folds of `kfold`; `holdout` tests on one of them.", 2, 1000)] = 5
    test_subjects: Annotated[
        tuple[Text, ...],
        _about("Subjects that `holdout` tests on; `17-25` is a range of numbered ones."),
    ] = ()
    label: Annotated[
        Text, _about("Regular expression whose first group takes the label from a file's name.")
    ] = ""
    subject: Annotated[
        Text, _about("Regular expression whose first group takes the subject from a file's name.")
    ] = ""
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

    max_size: Annotated[
        int,
        _about("Shrink frames whose shorter side exceeds this, in pixels; 0 never does.", 0, 8192),
    ] = 240
    min_size: Annotated[
        int, _about("Enlarge frames whose shorter side is under this, in pixels.", 0, 8192)
    ] = 0
    square: Annotated[bool, _about("Make pixels square, as a player does.")] = True
    luma: Annotated[
        bool, _about("Take grey from the video's luma plane, instead of converting from colour.")
    ] = True
    rate: Annotated[
        float,
        _about("Frames a second to aim at (27.5 for templates); 0 keeps every frame.", 0, 1000),
    ] = 13.75
    even: Annotated[bool, _about("Skip frames by their count, not by their timestamps.")] = True
    crop: Annotated[
        tuple[Annotated[int, Meta(ge=0)], ...],
        _about("Part to use: left, top, width and height, in pixels of the upright picture."),
    ] = ()
    first_frame: Annotated[int, _about("First frame used, from 0.", 0)] = 0
    last_frame: Annotated[int, _about("Last frame used; -1 for the end.", -1)] = -1
    picture_rate: Annotated[float, _about("Frames a second of a picture folder.", 0.01, 1e4)] = 25.0

    def __post_init__(self) -> None:
        if len(self.crop) not in (0, 4):
            raise ValueError("crop is [left, top, width, height]")
        if 0 <= self.last_frame < self.first_frame:
            raise ValueError("last_frame comes before first_frame")

    def zoom_for(self, side: float) -> float:
        """Give the factor that brings a shorter side, in pixels, within the working sizes."""
        return float(max(min(side, self.max_size or side), self.min_size) / side)


class Dense(Section, frozen=True):
    """Dense trajectories."""

    track_length: Annotated[int, _about("Frame-to-frame steps in a track.", 2, 100)] = 6
    min_length: Annotated[
        int,
        _about(
            "Keep a track that is cut short if it has this many steps; 0 keeps only whole ones.",
            0,
            100,
        ),
    ] = 3
    stride: Annotated[int, _about("Spacing of the sampling grid, in pixels.", 1, 100)] = 5
    start_every: Annotated[
        int, _about("Frames from one start of new tracks to the next.", 1, 100)
    ] = 2
    patch: Annotated[int, _about("Side of the descriptor patch, in pixels.", 8, 256)] = 32
    spatial_cells: Annotated[int, _about("Cells along each side of the patch.", 1, 8)] = 2
    temporal_cells: Annotated[int, _about("Cells along the track.", 1, 20)] = 3
    scales: Annotated[
        int, _about("Largest number of spatial scales, which are √2 apart.", 1, 16)
    ] = 8
    first_scale: Annotated[int, _about("Finest scale with tracks; 0 is full size.", 0, 8)] = 1
    min_spread: Annotated[
        float,
        _about(
            "Drop a track whose standard deviation in x and in y is under this, in pixels.", 0, 50
        ),
    ] = 0.6
    min_motion: Annotated[
        float,
        _about(
            "Drop a track if none of its stabilised steps is longer than this, in pixels.", 0, 20
        ),
    ] = 0.7
    stillness: Annotated[
        float, _about("HOF counts flow up to this as still, in pixels.", 0, 20)
    ] = 0.6
    still_change: Annotated[float, _about(_STILL_CHANGE, 0, 255)] = 3.0
    cut: Annotated[
        float,
        _about(
            "End tracks at a frame that changes this many times as much as recent ones; 0 never.",
            0,
            100,
        ),
    ] = 3.5
    stabilise: Annotated[bool, _about("Remove the camera's motion.")] = True
    camera: Annotated[
        Literal["affine", "homography"],
        _about("Model of the camera's motion, when `pyramid` is `shared`."),
    ] = "affine"
    place_memory: Annotated[
        float,
        _about(
            "Share of its weight that a frame keeps in the next frame's centre of motion.", 0, 0.99
        ),
    ] = 0.85
    boxes: Annotated[Text, _about("Folder of `<video name>.bb` person boxes.")] = ""
    pyramid: Annotated[
        Literal["shared", "original"],
        _about("`shared` resizes one flow for every scale; `original` computes two at each scale."),
    ] = "shared"
    flow_size: Annotated[
        int,
        _about("Largest shorter side at which the shared flow is computed, in pixels.", 16, 4320),
    ] = 120
    flow_window: Annotated[
        int, _about("Side of the flow's averaging window, in pixels.", 3, 41)
    ] = 7
    flow_iterations: Annotated[int, _about("Flow iterations at each level.", 1, 10)] = 1
    flow_median: Annotated[
        Literal[3, 5], _about("Side of the median filter that smooths the flow, in pixels.")
    ] = 5
    block: Annotated[
        Literal[1, 2, 4, 8],
        _about("Side of the blocks in which histogram votes are summed, in pixels."),
    ] = 4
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

    corners: Annotated[int, _about("Largest number of corners in a frame.", 1, 100_000)] = 400
    quality: Annotated[
        float,
        _about("Strength of the weakest corner kept, as a share of the strongest's.", 1e-6, 1),
    ] = 0.01
    spacing: Annotated[int, _about("Least distance between corners, in pixels.", 1, 100)] = 2
    window: Annotated[int, _about("Side of the KLT window, in pixels.", 3, 63)] = 9
    change: Annotated[
        float,
        _about(
            "Seek corners where a frame changes by this share of its largest change; 0 anywhere.",
            0,
            1,
        ),
    ] = 0.15
    still_change: Annotated[float, _about(_STILL_CHANGE, 0, 255)] = 3.0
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
    learning_rate: Annotated[
        float,
        _about("α, the least weight that a new flow vector has in updating a mixture.", 1e-6, 1),
    ] = 1 / 400
    threshold: Annotated[
        float,
        _about("β, the standard deviations within which a vector matches a component.", 0.1, 100),
    ] = 2.5
    direction_variance: Annotated[
        float, _about("Variance that a new direction component starts with, in rad².", 1e-6, 10)
    ] = 0.1
    magnitude_variance: Annotated[
        float, _about("Variance that a new magnitude component starts with, in px².", 1e-6, 100)
    ] = 0.25
    centred: Annotated[bool, _about("Also build a view that follows the motion's centre.")] = True

    def __post_init__(self) -> None:
        if len(self.frame) not in (0, 2) or 0 in self.frame:
            raise ValueError("frame is [width, height], or [] for each clip's own")


class Kinematic(Section, frozen=True):
    """The kinematic descriptor."""

    smoothing: Annotated[
        float, _about("Standard deviation of the smoothing along a track, in steps.", 0, 10)
    ] = 1.0
    weighted: Annotated[
        bool, _about("Weight the tangent by speed, and the normal and binormal by acceleration.")
    ] = True


type Channel = Literal["hog", "hof", "mbhx", "mbhy", "shape", "kinematic"]
_DEFAULT_CHANNELS: tuple[Channel, ...] = ("hog", "hof", "mbhx", "mbhy", "kinematic")


class Fisher(Section, frozen=True):
    """Codebooks and Fisher vectors."""

    channels: Annotated[
        tuple[Channel, ...], Meta(min_length=1), _about("Track descriptors to encode.")
    ] = _DEFAULT_CHANNELS
    codebook: Annotated[
        Literal["builtin", "fit"],
        _about("`builtin` uses a supplied codebook if one suits the settings; `fit` always fits."),
    ] = "builtin"
    gaussians: Annotated[int, _about("Largest number of Gaussians in a mixture.", 2, 4096)] = 128
    tracks_per_gaussian: Annotated[
        int, _about("Use fewer Gaussians if each would get fewer sampled tracks than this.", 1)
    ] = 250
    samples: Annotated[
        int, _about("Number of sampled tracks that a codebook is fitted on.", 100, 5_000_000)
    ] = 100_000
    iterations: Annotated[int, _about("Iterations of EM.", 1, 1000)] = 10
    floor: Annotated[
        float, _about("Least variance of a Gaussian, as a share of the samples' own.", 1e-6, 1)
    ] = 0.4
    keep: Annotated[
        float, _about("Share of a descriptor's dimensions that PCA keeps.", 0.01, 1)
    ] = 0.4
    whiten: Annotated[bool, _about("Give the kept dimensions equal variance.")] = True
    place: Annotated[
        int, _about("Copies of a track's position on the actor to append to its descriptor.", 0, 16)
    ] = 3
    focus: Annotated[
        float,
        _about(
            "Weight a track by exp(-focus d²), at d times the motion's spread from its centre.",
            0,
            10,
        ),
    ] = 0.25
    balance: Annotated[
        float, _about("Divide each Gaussian's part of the vector by its norm to this power.", 0, 1)
    ] = 0.75
    mirror: Annotated[
        bool, _about("Use a symmetric codebook, which also gives the mirror image's vector.")
    ] = True
    seed: Annotated[int, _about("Seed of the sampling and of k-means++.", 0, 2**31)] = 0


class Appearance(Section, frozen=True):
    """Frame embeddings."""

    model: Annotated[
        Text, _about("The model's name on Hugging Face, or the local folder that holds it.")
    ] = "microsoft/xclip-base-patch32"
    revision: Annotated[Text, _about(_REVISION)] = ""
    seconds: Annotated[
        float, _about("Length of each stretch of video that is embedded, in seconds.", 0.1, 20)
    ] = 2.0
    frames: Annotated[int, _about("Frames embedded in each stretch.", 1, 64)] = 6
    quantise: Annotated[
        bool, _about("On a CPU, use 8-bit arithmetic if it gives nearly the same embeddings.")
    ] = True
    gpu: Annotated[bool, _about("Use an NVIDIA GPU if there is one.")] = True


class Classify(Section, frozen=True):
    """The classifier."""

    kernel: Annotated[
        Literal["linear", "chi2"], _about("A linear model, or the paper's χ² SVM.")
    ] = "linear"
    c: Annotated[float, _about("C, the inverse of the regularisation; 0 chooses it.", 0, 1e9)] = 0.0
    weights: Annotated[
        Literal["auto", "equal"],
        _about("Whether the channels' weights are chosen automatically or are equal."),
    ] = "auto"
    mirror: Annotated[
        Literal["auto", "on", "off"],
        _about("Whether an action's mirror image counts as the same action."),
    ] = "auto"
    names: Annotated[
        bool, _about("Use the class names as evidence, if the appearance model embeds text.")
    ] = True
    distance: Annotated[
        Literal["hellinger", "paper"],
        _about("Distance by which a clip is compared with a template."),
    ] = "hellinger"
    neighbours: Annotated[int, _about("Nearest templates of a class to average.", 1, 100)] = 1


type Gaps = Literal["background", "ignore"]


class Timeline(Section, frozen=True):
    """Learning from annotated recordings."""

    cell: Annotated[float, _about("Seconds that one vector describes.", 0.1, 60)] = 0.5
    gaps: Annotated[
        Gaps, _about("Whether unannotated time is background or ignored, in learning and scoring.")
    ] = "background"
    place: Annotated[
        Literal["auto", "frame", "actor", "both"],
        _about("Whether motion is placed in the frame or on the actor."),
    ] = "auto"
    context: Annotated[
        Literal["auto", "short", "medium", "long"],
        _about("Context on each side of a cell when it is classified: 3, 7 or 31 cells."),
    ] = "auto"
    seed: Annotated[int, _about("Seed of the sampling and of the networks.", 0, 2**31)] = 0


class People(Section, frozen=True):
    """Regions, given tracks or detected people, each described on its own."""

    regions: Annotated[
        tuple[Text, ...],
        _about("Fixed regions, each written `NAME=X,Y,W,H` in the video's pixels."),
    ] = ()
    boxes: Annotated[Text, _about("MOTChallenge file, or a folder of `<video name>.txt`.")] = ""
    detect: Annotated[bool, _about("Find and follow people with a detector.")] = False
    model: Annotated[Text, _about("The detector's name or folder.")] = "facebook/detr-resnet-50"
    revision: Annotated[Text, _about(_REVISION)] = ""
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
        """Whether actors are described one by one, rather than the picture as a whole."""
        return bool(self.regions or self.boxes or self.detect)

    def named_regions(self) -> dict[str, list[float]]:
        """Parse each region into its left, top, width and height in pixels, by name."""
        named = {}
        for text in self.regions:
            name, _, box = text.rpartition("=")
            numbers = [re.fullmatch(r"\s*(\d+\.?\d*)\s*", part) for part in box.split(",")]
            values = [float(number[1]) for number in numbers if number]
            is_box = len(values) == len(numbers) == 4
            if not name.strip() or not is_box or min(values[2:]) < _MIN_REGION_SIDE:
                raise ValueError(
                    f"a region is NAME=X,Y,W,H, at least {_MIN_REGION_SIDE} pixels a side, "
                    f"not '{text}'"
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

"""Tracks, vectors and labels drawn over a video's frames, a frame at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_hex
from PIL import Image, ImageDraw, ImageFont

from actionrec.arrays import Array, Arrays
from actionrec.datasets.annotations import Bout
from actionrec.datasets.boxes import BoxTable
from actionrec.motion.trajectories import track_points
from actionrec.reports.plots import DIRECTIONS, direction_colours, lanes_of, timeline_colours
from actionrec.store.timelines import Timeline
from actionrec.text import printable
from actionrec.video.frames import Frame

type Painter = Callable[[Array, int, float, float], None]  # image, working frame, seconds, zoom

_SUBPIXEL_BITS = 3
_DOT_RADIUS = 12  # eighths of a pixel, at the head of a line
_SATURATION = 0.8  # of the colours of directions
_NAME_HEIGHT = 1.7  # of the bar behind a label, in font sizes
_MOST_LINES = 600  # in a frame; more would hide the picture
_ARROW_GAIN = 3  # frames of motion that an arrow shows
_KEY_FONT, _KEY_LINE, _KEY_MARGIN = 13, 20, 8  # pixels
_MOST_KEY_LABELS = 30
_SUPPORT_COLOURS = ((0.1, 0.55, 1.0), (0.6, 0.6, 0.6), (1.0, 0.25, 0.05))  # against, neither, for


@dataclass(frozen=True)
class Key:
    """What the colours in a picture mean."""

    title: str
    colours: dict[str, str]  # "#rrggbb", by meaning

    @classmethod
    def of(cls, title: str, meanings: Iterable[str], colours: Array) -> Key:
        """Make a key from (meanings, 3) RGB colours in 0..1."""
        return cls(title, dict(zip(meanings, map(to_hex, colours.tolist()), strict=True)))


def direction_key() -> Key:
    """Give the key to lines that are coloured by direction."""
    return Key.of(
        "Moving", DIRECTIONS, direction_colours(np.array([*DIRECTIONS.values()]), _SATURATION)
    )


def curvature_key() -> Key:
    """Give the key to tracks that are coloured by curvature."""
    meanings = ("straight", "bent", "sharply bent")
    return Key.of("Curvature", meanings, _curvature_colours(np.array([0.0, 0.27, 0.55])))


def support_key(label: str, probability: float) -> Key:
    """Give the key to tracks that `support_colours` has coloured."""
    title = f"Evidence about {label} (probability {probability:.0%}):"
    return Key.of(title, ("against", "neither", "for"), np.array(_SUPPORT_COLOURS))


def label_key(timeline: Timeline) -> Key:
    """Give the key to the labels that occur in a timeline."""
    colours, labels = timeline_colours([timeline]), {each.label for each in timeline.segments}
    return Key("", {label: colours[label] for label in sorted(labels)[:_MOST_KEY_LABELS]})


def support_colours(support: Array) -> Array:
    """Colour tracks by their support for a label, with the strongest tenth at full strength."""
    shares = support / (np.quantile(np.abs(support), 0.9) or 1)
    channels = zip(*_SUPPORT_COLOURS, strict=True)
    return np.column_stack([np.interp(shares, (-1, 0, 1), channel) for channel in channels])


def _curvature_colours(curvature: Array) -> Array:
    return matplotlib.colormaps["turbo"](0.1 + curvature * 1.5)[:, :3]


def track_lines(piece: Arrays) -> Arrays:
    """Turn tracks into lines, coloured by curvature if the piece has it, or else by direction.

    Returns
    -------
    dict
        `first` and `last` are (lines,) working frames, `points` is (lines, points, 2) in working
        pixels, and `colour` is (lines, 3) RGB in 0..1.
    """
    points = track_points(piece["origin"], piece["path"])
    if "kinematic" in piece:
        curvature = piece["kinematic"][:, -piece["path"].shape[1] :].astype(float).mean(axis=1)
        colours = _curvature_colours(curvature)
    else:
        dx, dy = (points[:, -1] - points[:, 0]).T
        colours = direction_colours(np.arctan2(dy, dx), _SATURATION)
    return {
        "first": piece["frame"] - piece["span"],
        "last": piece["frame"],
        "points": points,
        "colour": colours,
    }


def vector_lines(piece: Arrays) -> Arrays:
    """Turn vectors of sparse flow into lines as `track_lines` does, coloured by direction."""
    start, angle = np.column_stack([piece["x"], piece["y"]]), piece["angle"]
    step = (
        np.column_stack([np.cos(angle), np.sin(angle)]) * piece["magnitude"][:, None] * _ARROW_GAIN
    )
    points, frame = np.stack([start, start + step], axis=1), piece["frame"]
    return {
        "first": frame - 1,
        "last": frame,
        "points": points,
        "colour": direction_colours(angle, _SATURATION),
    }


def line_painter(pieces: Iterator[Arrays]) -> Painter:
    """Make a painter of each line so far. The pieces come in the order of their first frames."""
    live = next(pieces)

    def paint(image: Array, frame: int, _: float, zoom: float) -> None:
        nonlocal live
        while not len(live["first"]) or live["first"][-1] < frame:
            if not (more := next(pieces, None)):
                break
            unfinished = live["last"] >= frame
            live = {
                name: np.concatenate([array[unfinished], more[name]])
                for name, array in live.items()
            }
        rows = np.flatnonzero((live["first"] < frame) & (frame <= live["last"]))
        # Thin the lines by a power of two, so that the same ones stay from frame to frame.
        every = 1 << (len(rows) // _MOST_LINES).bit_length()
        for row in rows[rows % every == 0]:
            first, last, points = live["first"][row], live["last"][row], live["points"][row]
            reached = points[: 1 + max((frame - first) * (len(points) - 1) // (last - first), 1)]
            fixed = np.rint(((reached + 0.5) * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
            colour = (255 * live["colour"][row]).tolist()
            cv2.polylines(image, [fixed], False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            cv2.circle(
                image, fixed[-1].tolist(), _DOT_RADIUS, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS
            )

    return paint


def label_painter(timeline: Timeline, first: Frame | None) -> Painter:
    """Make a painter of the current labels, and of the whole timeline with a cursor below.

    A segment that has a box is drawn there. `first` is a frame of the video, which tells how its
    pixels were cropped and scaled. Without one, no boxes are drawn.
    """
    segments, lanes = timeline.segments, lanes_of(timeline.segments)
    colours = timeline_colours([timeline])
    starts, ends = np.array([(each.start, each.end) for each in segments]).reshape(-1, 2).T

    @lru_cache(maxsize=1)
    def strip(width: int, lane_height: int) -> Image.Image:
        picture = Image.new("RGB", (width, lane_height * (max(lanes, default=0) + 1)), "#222222")
        draw, pixels = ImageDraw.Draw(picture), width / max(timeline.seconds, 1e-3)
        for each, lane in zip(segments, lanes, strict=True):
            top, bottom = lane * lane_height, (lane + 1) * lane_height
            draw.rectangle(
                (each.start * pixels, top, each.end * pixels, bottom), colours[each.label]
            )
        return picture

    @cache
    def track(who: str) -> BoxTable | None:
        return timeline.boxes[timeline.boxes.who == who] if timeline.boxes else None

    def box_at(segment: Bout, time: float) -> Array:
        """Give where the actor is then or, if only segments are known, at the segment's middle."""
        own = track(segment.who)
        if not own or own.time is None:
            return np.array(segment.box)
        return own.box[max(int(np.searchsorted(own.time, time + 0.02)) - 1, 0)]

    def paint(image: Array, _: int, time: float, zoom: float) -> None:
        picture, (height, width, _) = Image.fromarray(image), image.shape
        draw, size = ImageDraw.Draw(picture), height // 18
        bar = strip(width, max(size // (2 + max(lanes, default=0)), 2))
        picture.paste(bar, (0, height - bar.height))
        cursor = time * width / max(timeline.seconds, 1e-3)
        draw.rectangle((cursor - 1, height - bar.height - size // 2, cursor + 1, height), "white")
        current = np.flatnonzero((starts <= time + 1e-3) & (time + 1e-3 < ends))
        line = 0
        for segment in (segments[n] for n in current.tolist()):
            if segment.box and first:
                left, top, box_width, box_height = box_at(segment, time)
                corners = first.place(np.array([left, top, left + box_width, top + box_height]))
                _draw_box(draw, segment, corners * zoom, colours[segment.label], size * 2 // 3)
            else:
                _draw_name(
                    draw, segment, (0, line * _NAME_HEIGHT * size), colours[segment.label], size
                )
                line += 1
        image[:] = np.asarray(picture)

    return paint


def _draw_box(
    draw: ImageDraw.ImageDraw, segment: Bout, corners: Array, colour: str, size: int
) -> None:
    left, top, right, bottom = corners.tolist()
    draw.rectangle((left, top, max(right, left), max(bottom, top)), outline=colour, width=3)
    _draw_name(draw, segment, (max(left, 0), max(top - _NAME_HEIGHT * size, 0)), colour, size)


def _draw_name(
    draw: ImageDraw.ImageDraw, segment: Bout, corner: tuple[float, float], colour: str, size: int
) -> None:
    text = printable("  ".join(filter(None, (segment.who, segment.label, f"{segment.score:.0%}"))))
    left, top = corner
    right = left + size + draw.textlength(text, _font(size))
    draw.rectangle((left, top, right, top + _NAME_HEIGHT * size), colour)
    draw.text((left + size // 2, top + size // 4), text, "black", _font(size))


@lru_cache(maxsize=4)
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)


def painted(
    frames: Iterable[tuple[float, Array]],
    painters: Sequence[Painter],
    keys: Sequence[Key],
    height: int,
) -> Iterator[tuple[float, Array]]:
    """Paint (seconds, image) pairs, and put the keys beneath each.

    Frames are first enlarged to `height`, since lines finer than their pixels are easier to follow.
    """
    band = None
    for number, (time, image) in enumerate(frames):
        zoom = max(height / len(image), 1)
        canvas = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        for paint in painters:
            paint(canvas, number, time, zoom)
        if band is None:
            band = np.vstack([_key_band(key, canvas.shape[1]) for key in keys])
        yield time, np.vstack([canvas, band])


def _key_band(key: Key, width: int) -> Array:
    """Draw a key on as many lines as it needs at this width."""
    entries = [(key.title, "")] if key.title else []
    entries += key.colours.items()
    band = Image.new("RGB", (width, _KEY_LINE * (len(entries) + 1) + _KEY_MARGIN), "#222222")
    draw, font = ImageDraw.Draw(band), _font(_KEY_FONT)
    left, top = float(_KEY_MARGIN), _KEY_MARGIN
    for text, colour in entries:
        swatch = _KEY_FONT + 4 if colour else 0
        length = swatch + draw.textlength(printable(text), font)
        if left > _KEY_MARGIN and left + length > width:
            left, top = _KEY_MARGIN, top + _KEY_LINE
        if colour:
            draw.rectangle((left, top + 2, left + _KEY_FONT - 2, top + _KEY_FONT), colour)
        draw.text((left + swatch, top), printable(text), "white", font)
        left += length + _KEY_FONT
    return np.asarray(band)[: top + _KEY_LINE + _KEY_MARGIN // 2]

"""Frame interpolation by optical flow, which brings a slow video up to the working rate."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from actionrec.arrays import Array
from actionrec.video.picture import Box, Picture, Size

_MIN_FLOW_SIDE = 64  # pixels: OpenCV's DIS flow fails on images that are much smaller

type Morph = Callable[[float], Array]


def morph(before: Array, after: Array) -> Morph:
    """Find the motion between two images, and give a function that draws any moment of it.

    Both images are warped along the flow to that moment and blended. The flow as seen from the
    moment is equation 4 of Jiang et al., "Super SloMo", 2018.

    Parameters
    ----------
    before, after
        uint8 images of one shape, (height, width) grey or (height, width, 3) RGB.

    Returns
    -------
    callable
        It takes the share of the way from `before` (0) to `after` (1), and gives such an image.
    """
    forward, backward = _flow(before, after), _flow(after, before)
    grid = _grid(*before.shape[:2])

    def warped(image: Array, of_forward: float, of_backward: float) -> Array:
        sources = grid + cv2.addWeighted(forward, of_forward, backward, of_backward, 0)
        return cv2.remap(image, sources, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)

    def at(share: float) -> Array:
        rest = 1 - share
        early = warped(before, -rest * share, share * share)
        late = warped(after, rest * rest, -rest * share)
        return cv2.addWeighted(early, rest, late, share, 0)

    return at


@dataclass(frozen=True, eq=False)
class Between(Picture):
    """A moment between two pictures. Its number and decoded frame are those of the earlier."""

    before: Picture = field(kw_only=True)
    after: Picture = field(kw_only=True)
    morphs: dict[object, Morph] = field(kw_only=True, repr=False)  # shared by the pair's moments

    def render(
        self, box: Box | None = None, size: Size | None = None, colour: bool = False
    ) -> Array:
        """Make an image as `Picture.render` does, from the same part of both pictures."""
        key = None if box is None else tuple(box), size, colour
        if key not in self.morphs:
            ends = (picture.render(box, size, colour) for picture in (self.before, self.after))
            self.morphs[key] = morph(*ends)
        share = (self.time - self.before.time) / (self.after.time - self.before.time)
        return self.morphs[key](share)


def between(before: Picture, after: Picture, shares: list[float]) -> list[Picture]:
    """Give the pictures at these shares of the way from one to the next. Nothing is drawn yet."""
    morphs: dict[object, Morph] = {}
    times = [before.time + share * (after.time - before.time) for share in shares]
    return [
        Between(
            t,
            before.number,
            before.frame,
            before.view,
            before=before,
            after=after,
            morphs=morphs,
            damaged_at=before.damaged_at,
        )
        for t in times
    ]


def _flow(start: Array, end: Array) -> Array:
    """Give each pixel's (dx, dy) from one image to the other, as float32."""
    height, width = start.shape[:2]
    bottom, right = max(_MIN_FLOW_SIDE - height, 0), max(_MIN_FLOW_SIDE - width, 0)
    greys = (i if i.ndim == 2 else cv2.cvtColor(i, cv2.COLOR_RGB2GRAY) for i in (start, end))
    first, second = (
        cv2.copyMakeBorder(g, 0, bottom, 0, right, cv2.BORDER_REPLICATE) for g in greys
    )
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)  # at half size, where limbs are still a patch wide
    return finder.calc(first, second, None)[:height, :width]  # type: ignore[call-overload]


@lru_cache(maxsize=4)
def _grid(height: int, width: int) -> Array:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)

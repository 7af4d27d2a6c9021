"""A long file as blocks that are read on their own, so that it can be shared among cores.

The blocks depend only on the file, so any number of cores gives the same result.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.clips import Clip
from actionrec.errors import NoFrames
from actionrec.pipeline.rows import AnyFeature, VideoRows
from actionrec.pipeline.windows import Window, WindowShape, slide
from actionrec.settings.schema import Settings
from actionrec.video.decode import duration, entry_times

_LONGEST_SECONDS, _SHORTEST_SECONDS = 150, 15
_TRACK_SECONDS = 0.6  # that are read beyond a block's windows, for the tracks that cross them
_MOST_OVERLAP = 0.2  # of a block, that may be read twice
_MOST_SHIFT = 0.04  # of a block, by which a cut may move to suit a key frame


@dataclass(frozen=True)
class Block:
    """The cells of a clip that begin from `start` and before `end`, in seconds."""

    clip: Clip
    start: float = -math.inf
    end: float = math.inf
    limit: float = math.inf  # where the clip ends, which a last frame that was skipped may hide

    def windows(
        self, features: Sequence[AnyFeature], shape: WindowShape, settings: Settings
    ) -> Iterator[Window]:
        """Yield the windows of this block's cells, reading as far around it as they need."""
        read = replace(
            self.clip,
            start=max(self.clip.start, self.start - shape.seconds_before - _TRACK_SECONDS),
            end=min(self.clip.end, self.end + shape.seconds_after + _TRACK_SECONDS),
        )
        try:
            for window in slide(VideoRows.of(read, settings), features, shape):
                if self.start <= window.cell.start < self.end:
                    window.cell.end = min(window.cell.end, self.limit)
                    yield window
        except NoFrames:
            if read == self.clip:  # a whole clip must have frames, but a part may lie in a pause
                raise


def blocks_of(clip: Clip, shape: WindowShape, settings: Settings) -> list[Block]:
    """Cut a clip into an even number of nearly equal blocks, unless it is short."""
    video = settings.video
    is_cut_by_frame_number = (
        clip.first or video.first_frame or max(clip.last, video.last_frame) >= 0
    )
    if is_cut_by_frame_number:
        return [Block(clip)]
    end = min(clip.end, duration(Path(clip.source), video.picture_rate))
    overlap = shape.seconds_before + shape.seconds_after + 2 * _TRACK_SECONDS
    shortest = max(_SHORTEST_SECONDS, overlap / _MOST_OVERLAP)
    seconds = end - clip.start
    if seconds < 2 * shortest or settings.people.detect:  # identities would not survive a cut
        return [Block(clip, limit=end)]
    count = 2 * math.ceil(seconds / max(_LONGEST_SECONDS, 2 * shortest) / 2)
    # Reading begins before a cut, and is cheapest if it begins just after a key frame.
    lead = shape.seconds_before + _TRACK_SECONDS + shape.cell_seconds
    cheap_cuts = entry_times(Path(clip.source)) + lead
    even_cuts = np.linspace(clip.start, end, count + 1)[1:-1]
    reach = _MOST_SHIFT * seconds / count
    cuts = np.array([_nearest(cheap_cuts, time, reach) for time in even_cuts])
    # Cut in the middles of cells, where no rounding can put a cell in two blocks or in none.
    cuts = cuts // shape.cell_seconds + 0.5
    limits = [-math.inf, *(cuts * shape.cell_seconds).tolist(), math.inf]
    return [Block(clip, *own, limit=end) for own in pairwise(limits)]


def _nearest(times: Array, wanted: float, reach: float) -> float:
    """Give the nearest of these times if it is within reach, and otherwise the one wanted."""
    near = times[np.abs(times - wanted) <= reach]
    return float(near[np.abs(near - wanted).argmin()]) if len(near) else wanted

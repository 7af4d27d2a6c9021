"""extract-flow: the only stage that takes motion from pixels."""

from array import array
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.boxes import boxes_path, read_boxes
from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import ClipError
from actionrec.motion.extractors import in_pieces
from actionrec.settings.schema import Settings
from actionrec.stages.methods import method_named
from actionrec.stages.runner import Outcome, clip_jobs, own_share, run_jobs
from actionrec.stages.sources import index_videos
from actionrec.stages.workers import Work
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import made_by
from actionrec.video.frames import read_frames


def extract_flow(dataset: Dataset, out: Path, settings: Settings, work: Work) -> Outcome:
    kind = method_named(settings.method).FLOW
    # Box files count by their content, as videos do, and not by where they are.
    unboxed = msgspec.structs.replace(settings.dense, boxes="")
    recipe = fingerprint(kind, made_by(kind, msgspec.structs.replace(settings, dense=unboxed)))

    def mark(clip: Clip) -> str:
        boxes = (
            boxes_path(settings.dense.boxes, Path(clip.source)) if settings.dense.boxes else None
        )
        return fingerprint(recipe, clip.content, boxes and boxes.is_file() and boxes.read_bytes())

    index = index_videos(dataset, out, kind, settings, mark)
    jobs = clip_jobs(
        index, own_share(index.clips, work), lambda n: partial(_extract, index.clips[n], settings)
    )
    return Outcome(index, run_jobs("extract-flow", jobs, work))


def _extract(clip: Clip, settings: Settings, file: Writer) -> None:
    source, folder = Path(clip.source), settings.dense.boxes
    boxes = read_boxes(boxes_path(folder, source)) if folder else None
    frames = read_frames(source, settings.video, clip.span, seek=boxes is None)
    first = next(frames)
    times, numbers = array("d"), array("i")

    def inputs() -> Iterator[tuple[Array, Array | None]]:
        for frame in chain([first], frames):
            times.append(frame.time)
            numbers.append(frame.number)
            if boxes is not None and frame.number >= len(boxes):
                raise ClipError(f"its box file ends after {len(boxes)} frames, before the video")
            yield frame.image, None if boxes is None else frame.place(boxes[frame.number])

    extractor = method_named(settings.method).extractor(first.image.shape, settings)
    for piece in in_pieces(extractor, inputs()):
        file.append(piece)
    file.put({"times": np.array(times), "numbers": np.array(numbers)})
    file.note(size=first.size)

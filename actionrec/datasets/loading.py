"""From what the user names to a data set, and from a stored data set to one split anew."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from actionrec.datasets.clips import Dataset, with_ids, with_patterns
from actionrec.datasets.folders import clips_in, clips_named
from actionrec.datasets.lists import LIST_SUFFIXES, read_list
from actionrec.datasets.official import apply_official, read_official
from actionrec.errors import ActionrecError, UsageError
from actionrec.settings.schema import Data


def load_dataset(videos: Sequence[Path], data: Data) -> Dataset:
    """`videos` is one folder, one list, or any number of video files and picture folders."""
    if len(videos) == 1 and videos[0].is_dir():
        clips = clips_in(videos[0])
    elif len(videos) == 1 and videos[0].suffix.lower() in LIST_SUFFIXES:
        clips = read_list(videos[0])
    else:
        clips = clips_named(videos)
    if not clips:
        raise ActionrecError(f"{videos[0]} holds no videos")
    dataset = Dataset(clips)
    if data.splits:
        dataset = apply_official(clips, read_official(Path(data.splits)))
    return replace(dataset, clips=with_ids(with_patterns(dataset.clips, data)))


def revise(dataset: Dataset, old: Data, new: Data) -> Dataset:
    """Apply the lists and patterns that a later stage was given."""
    if new.splits and new.splits != old.splits:
        spans = {clip.id: clip.span for clip in dataset.clips}
        dataset = apply_official(dataset.clips, read_official(Path(new.splits)))
        if any(clip.span != spans[clip.id] for clip in dataset.clips):
            raise UsageError(f"{new.splits} cuts videos into ranges: give it to extract-flow")
    clips = with_patterns(dataset.clips, new)
    return replace(dataset, clips=sorted(clips, key=lambda clip: clip.id))

"""From what the user names to a data set, and from a stored data set to one split anew."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from actionrec.datasets.annotations.formats import tool_format
from actionrec.datasets.clips import Dataset, with_ids, with_patterns
from actionrec.datasets.folders import clips_named
from actionrec.datasets.lists import LIST_SUFFIXES, read_list
from actionrec.datasets.official import apply_official, read_official
from actionrec.errors import ActionrecError, UsageError
from actionrec.settings.schema import Data


def load_dataset(videos: Sequence[Path], data: Data) -> Dataset:
    """Find the clips in one list, or in any number of folders, videos and picture folders."""
    _refuse_annotations(videos)
    if len(videos) == 1 and videos[0].suffix.lower() in LIST_SUFFIXES and not videos[0].is_dir():
        named = read_list(videos[0])
    else:
        named = clips_named(videos)
    clips = [clip for clip in named if clip.source]
    if not clips:
        raise ActionrecError(f"{videos[0]} holds no videos")
    dataset = Dataset(clips, absent=len(named) - len(clips))
    if data.splits:
        dataset = apply_official(clips, read_official(Path(data.splits)))
    return replace(dataset, clips=with_ids(with_patterns(dataset.clips, data)))


def _refuse_annotations(paths: Sequence[Path]) -> None:
    if all(map(tool_format, paths)):
        raise UsageError(
            f"{paths[0]} is {tool_format(paths[0])}, not a list of clips. Annotated recordings "
            "need --timeline, with `run` or `train`"
        )
    if len(paths) == 1 and paths[0].suffix.lower() == ".json" and paths[0].is_file():
        raise UsageError(
            f"{paths[0]} is JSON, but neither a list of clips, which is CSV, nor annotations for "
            "--timeline from BORIS, Label Studio or ActivityNet"
        )


def revise(dataset: Dataset, old: Data, new: Data) -> Dataset:
    """Apply the lists and patterns that a later stage was given, or that it inherits.

    The lists are read again, since they may have been edited. If inherited lists are no longer
    where they were, as on another computer, the stored roles stay.
    """
    if new.splits and (new.splits != old.splits or Path(new.splits).exists()):
        spans = {clip.id: clip.span for clip in dataset.clips}
        dataset = apply_official(dataset.clips, read_official(Path(new.splits)))
        if any(clip.span != spans[clip.id] for clip in dataset.clips):
            raise UsageError(f"{new.splits} cuts videos into ranges: give it to extract-flow")
    clips = with_patterns(dataset.clips, new)
    return replace(dataset, clips=sorted(clips, key=lambda clip: clip.id))

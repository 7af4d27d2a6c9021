"""clean: find the artifacts that no index lists any longer, and what killed commands left."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from actionrec.datasets.clips import tidy
from actionrec.errors import ActionrecError
from actionrec.stages.feature_folders import FeatureFolder
from actionrec.store import kinds
from actionrec.store.artifact import Header, status
from actionrec.store.atomic import is_temporary
from actionrec.store.index import INDEX_NAME, read_index

_TRACKS = (kinds.DENSE, kinds.SPARSE, kinds.KINEMATIC)


def leftovers(work: Path, *, tracks: bool = False) -> list[Path]:
    """List the leftovers in a work folder or in a stage's. Links are not followed.

    With `tracks`, all that is ours in the folders of flow and kinematics counts too.
    """
    files = [
        path
        for folder, _, names in os.walk(work)
        for name in names
        if not (path := Path(folder, name)).is_symlink()
    ]
    stages = {path.parent for path in files if path.name == INDEX_NAME}
    found = [path for path in files if is_temporary(path)]
    if not stages and not found:
        raise ActionrecError(f"{work} holds no stage's folder: give the folder that -o named")
    inside = defaultdict(list)
    for path in files:
        if path.suffix == ".h5":
            nearest_stage = next((folder for folder in path.parents if folder in stages), None)
            inside[nearest_stage].append(path)
    for stage in stages:
        found += _unlisted(FeatureFolder(read_index(stage)), inside[stage], tracks)
    return sorted(found)


def delete(paths: Iterable[Path], work: Path) -> None:
    """Delete files, and the folders below `work` that this leaves empty."""
    for path in paths:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(work).parents[:-1]:
                (work / folder).rmdir()


def _unlisted(folder: FeatureFolder, files: Iterable[Path], tracks: bool) -> Iterator[Path]:
    kind = folder.index.kind
    listed = [index.path(n) for index, used in folder.clip_folders for n in used]
    listed += [each.path for n in folder.encodings for each in folder.codebooks(n).values()]
    listed.append(folder.index.folder / INDEX_NAME)
    # Some file systems keep a name in another case or composition than it was given in.
    kept = set() if tracks and kind in _TRACKS else set(map(_spelling, listed))
    own_kinds = (kind, f"{kind} index", kinds.CODEBOOK)
    for path in files:
        if _spelling(path) not in kept and any(_holds(path, own) for own in own_kinds):
            yield path


def _spelling(path: Path) -> str:
    return tidy(os.path.abspath(path)).casefold()


def _holds(path: Path, kind: str) -> bool:
    """Tell whether a file proves to be an artifact of this kind. A damaged one does not."""
    try:
        # No artifact has an empty fingerprint, so every sound one of this kind is "stale".
        return status(path, Header(kind, "")).state == "stale"
    except ActionrecError:
        return False

"""A stage folder: one artifact for each clip, and an index that says which there should be."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

from actionrec.arrays import Arrays
from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import ActionrecError, NewerFile, some_of
from actionrec.settings.schema import Settings
from actionrec.store.artifact import (
    Header,
    Reader,
    fingerprint,
    is_intact,
    reading,
    status,
    writing,
)
from actionrec.store.atomic import sweep
from actionrec.store.kinds import KINDS

INDEX_NAME = "index.h5"
_CLIP_FIELDS = [column.name for column in fields(Clip)]


@dataclass(frozen=True)
class Index:
    """A stage folder's clips, settings and plan, and the fingerprint of each clip's file."""

    folder: Path
    kind: str  # the kind of the clips' artifacts
    settings: Settings
    dataset: Dataset
    fingerprints: list[str]  # the one that each clip's artifact must have
    plan: Arrays = field(default_factory=dict)  # folds and codebooks, where a stage has them
    as_stored: str = ""  # the fingerprint of the settings in the file that it was read from

    @property
    def clips(self) -> list[Clip]:
        return self.dataset.clips

    @cached_property
    def _paths(self) -> list[Path]:
        folder = self.folder.absolute()
        return [folder / f"{clip.id}.h5" for clip in self.clips]

    @cached_property
    def _made_by(self) -> dict[str, object]:
        return made_by(self.kind, self.settings)

    def path(self, n: int) -> Path:
        return self._paths[n]

    def header(self, n: int) -> Header:
        return Header(self.kind, self.fingerprints[n], self._made_by)

    def source(self, n: int) -> Source:
        return Source(self.path(n), self.kind, self.fingerprints[n])

    def failures(self, wanted: Iterable[int] | None = None) -> dict[int, str]:
        """Give the cause of each failed clip, by position. Unfinished clips raise an error."""
        failed, unfinished = {}, []
        for n in range(len(self.clips)) if wanted is None else wanted:
            found = status(self.path(n), self.header(n))
            if found.state == "failed":
                failed[n] = found.error
            elif found.state != "done":
                unfinished.append(f"{self.clips[n].id} ({found.state})")
        if unfinished:
            raise ActionrecError(
                f"{self.folder} lacks {len(unfinished)} of its {len(self.clips)} clips: "
                f"{some_of(unfinished)}. Run the stage that makes it again, or its missing shards"
            )
        return failed

    def fingerprint(self, clip_fields: Sequence[str]) -> str:
        """Hash the settings, the plan, the clips' fingerprints and these fields of the clips."""
        clips = [[getattr(clip, name) for name in clip_fields] for clip in self.clips]
        plan = {name: array.tolist() for name, array in self.plan.items()}
        return fingerprint(
            self.settings, self.fingerprints, self.dataset.absent, ascii((clips, plan))
        )

    def write(self) -> None:
        """Store the index, unless it is up to date. Every shard writes the same whole index."""
        path = self.folder / INDEX_NAME
        columns = {name: [getattr(clip, name) for clip in self.clips] for name in _CLIP_FIELDS}
        header = Header(f"{self.kind} index", self.fingerprint(_CLIP_FIELDS), self.settings)
        if not is_intact(path, header):
            with writing(path, header) as file:
                file.note(absent=self.dataset.absent)
                file.put({f"clips/{name}": values for name, values in columns.items()})
                file.put({"fingerprints": self.fingerprints})
                file.put({f"plan/{name}": array for name, array in self.plan.items()})
        sweep([path])


@dataclass(frozen=True)
class Source:
    """One clip's artifact, small enough to send to a worker."""

    path: Path
    kind: str
    fingerprint: str

    def open(self) -> AbstractContextManager[Reader]:
        return reading(self.path, self.kind, self.fingerprint)


def made_by(kind: str, settings: Settings) -> dict[str, object]:
    """Pick the sections of the settings that an artifact of this kind depends on."""
    sections = KINDS[kind].sections if kind in KINDS else settings.__struct_fields__
    return {name: getattr(settings, name) for name in sections}


def read_index(folder: Path) -> Index:
    """Read the index of a stage's folder."""
    if not (folder / INDEX_NAME).is_file():
        problem = f"has no {INDEX_NAME}" if folder.exists() else "does not exist"
        inside = sorted(path.parent for path in folder.glob(f"*/*/{INDEX_NAME}"))
        such_as = f", such as {some_of(inside, 4)}" if inside else ""
        raise ActionrecError(
            f"{folder} {problem}: give a folder that an earlier stage wrote{such_as}"
        )
    with reading(folder / INDEX_NAME) as file:
        notes = file.notes
        if not notes["kind"].endswith(" index"):
            raise ActionrecError(f"{folder / INDEX_NAME} holds {notes['kind']}, not an index")
        columns = [file[f"clips/{name}"].tolist() for name in _CLIP_FIELDS]
        return Index(
            folder,
            notes["kind"].removesuffix(" index"),
            file.settings,
            Dataset(list(map(Clip, *columns, strict=True)), notes["absent"]),
            file["fingerprints"].tolist(),
            file.group("plan"),
            fingerprint(notes["settings"]),
        )


def earlier_index(folder: Path, kind: str) -> Index | None:
    """Read an output folder's old index, if it has a readable one. Another stage's is refused."""
    status(folder / INDEX_NAME, Header(f"{kind} index", ""))  # raises if it is of another kind
    try:
        return read_index(folder)
    except NewerFile:
        raise
    except ActionrecError:
        return None


def index_above(path: Path) -> tuple[Index, int] | None:
    """Find the index that lists a clip's artifact, and the clip's position there."""
    path = path.absolute()
    for folder in path.parents:
        if (folder / INDEX_NAME).is_file():
            index = read_index(folder)
            name = path.relative_to(folder).with_suffix("").as_posix()
            return next(((index, n) for n, c in enumerate(index.clips) if c.id == name), None)
    return None

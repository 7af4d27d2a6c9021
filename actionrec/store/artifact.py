"""An artifact: an HDF5 file of plain, checksummed arrays that says what it is and what made it."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from actionrec.arrays import Array, Arrays
from actionrec.errors import ActionrecError, ClipError, NewerFile
from actionrec.settings.schema import Settings
from actionrec.store import version1
from actionrec.store.atomic import publishing
from actionrec.store.kinds import KINDS

FORMAT_VERSION = 2
_SIGNATURE = b"\x89HDF\r\n\x1a\n\x02"  # HDF5's, followed by the superblock version that we write
_LIBRARY_VERSIONS = ("v108", "v108")  # the oldest that checksums its metadata
_TEXT = h5py.string_dtype()
_CHUNK_BYTES = 1 << 18
_EMPTY_CHUNK_ROWS = 256  # in a chunk of a growing array that starts with no rows
# h5py reports a broken file with any of these.
_HDF5_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError)
# How msgspec reports a setting, or a choice for one, that the schema does not have.
_UNKNOWN_SETTING = ("Object contains unknown field", "Invalid enum value")
# Files are read unlocked, since cluster file systems often have no locks. HDF5 refuses that for a
# file that the caller has open in the usual way, unless it goes through another driver.
_UNLOCKED = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
_UNLOCKED.set_fapl_stdio()
_UNLOCKED.set_file_locking(False, ignore_when_disabled=False)
_WITH_GROUPS = h5py.h5p.create(h5py.h5p.LINK_CREATE)  # an array's name may be a path, in UTF-8
_WITH_GROUPS.set_create_intermediate_group(True)
_WITH_GROUPS.set_char_encoding(h5py.h5t.CSET_UTF8)


def fingerprint(*parts: object) -> str:
    """Hash settings, other fingerprints, and anything else that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode([1, *parts])).hexdigest()[:32]


@dataclass(frozen=True)
class Header:
    """The attributes that every artifact has: what it holds, and what it was made from."""

    kind: str
    fingerprint: str
    settings: object = field(default_factory=dict)  # those that made it, by section


def _plain(attributes: Mapping[str, object]) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in attributes.items()}


def _checksum(notes: Mapping[str, object]) -> str:
    return fingerprint(sorted(notes.items()))


class Writer:
    """An artifact that is being written; see `writing`."""

    def __init__(self, file: h5py.File, kind: str) -> None:
        self._file, self._units = file, KINDS[kind].units if kind in KINDS else {}
        self._growing: dict[str, h5py.Dataset] = {}
        self._notes: dict[str, object] = {}

    def note(self, **attributes: object) -> None:
        """Set attributes of the file, which `Reader.notes` gives back."""
        self._notes |= attributes

    def seal(self) -> None:
        """Write the attributes, with a checksum, since HDF5's own do not cover their text."""
        self._file.attrs.update(self._notes | {"checksum": _checksum(_plain(self._notes))})

    def put(self, arrays: Mapping[str, Any]) -> None:
        """Store whole arrays. Text is stored as fixed-length UTF-8."""
        for name, values in arrays.items():
            array = np.atleast_1d(values)
            if array.dtype.kind == "U":
                array = np.char.encode(array, "utf-8", "surrogateescape")
                array = array.astype(h5py.string_dtype("utf-8", max(array.itemsize, 1)))
            self._create(name, array, growing=False)

    def append(self, arrays: Arrays) -> None:
        """Add rows to arrays, creating them the first time."""
        for name, rows in arrays.items():
            if (dataset := self._growing.get(name)) is None:
                self._growing[name] = h5py.Dataset(self._create(name, rows, growing=True))
            elif len(rows):
                dataset.resize(len(dataset) + len(rows), axis=0)
                dataset[-len(rows) :] = rows

    def _create(self, name: str, array: Array, *, growing: bool) -> h5py.h5d.DatasetID:
        """Write a new array. h5py's own `create_dataset` takes longer than a clip's arrays do."""
        layout, max_shape = h5py.h5p.create(h5py.h5p.DATASET_CREATE), array.shape
        layout.set_obj_track_times(False)  # so that equal contents give equal files
        if array.size or (growing and all(array.shape[1:])):
            # Equal chunks that the first rows fill, so that a short clip wastes no space.
            chunks = math.ceil(array.nbytes / _CHUNK_BYTES)
            rows = math.ceil(len(array) / chunks) if chunks else _EMPTY_CHUNK_ROWS
            layout.set_chunk((rows, *array.shape[1:]))
            layout.set_fletcher32()
            max_shape = (h5py.h5s.UNLIMITED, *array.shape[1:]) if growing else max_shape
        kind = h5py.h5t.py_create(array.dtype, logical=True)
        space = h5py.h5s.create_simple(array.shape, max_shape)
        dataset = h5py.h5d.create(self._file.id, name.encode(), kind, space, layout, _WITH_GROUPS)
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array))
        if name in self._units:
            h5py.Dataset(dataset).attrs["units"] = self._units[name]
        return dataset


class Reader:
    """An open artifact; see `reading`. Index it with an array's name."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        self.path, self._file = path, file

    def __getitem__(self, name: str) -> Array:
        with _explaining_damage(self.path):
            # h5py's own `Dataset` takes longer to set up than a clip's vector takes to read.
            dataset = h5py.h5d.open(self._file.id, name.encode())
            array = np.empty(dataset.shape, dataset.dtype)
            if array.size:
                dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
        is_text = array.dtype.kind == "S"
        return np.char.decode(array, "utf-8", "surrogateescape") if is_text else array

    @cached_property
    def notes(self) -> dict[str, Any]:
        """The file's attributes, as plain Python values."""
        with _explaining_damage(self.path):
            notes = _plain(self._file.attrs)
            checksum = notes.pop("checksum", None)
            needs_checksum = checksum or notes["format_version"] > 1
            if needs_checksum and checksum != _checksum(notes):
                raise ValueError("its settings or attributes fail their checksum")
            return notes | {"settings": msgspec.json.decode(notes["settings"])}

    @property
    def settings(self) -> Settings:
        """The settings that made it. Sections that it does not depend on have their defaults."""
        stored = self.notes["settings"]
        with _explaining_damage(self.path):
            if self.notes["format_version"] == 1:
                stored = version1.settings(stored)
            try:
                return msgspec.convert(stored, Settings)
            except msgspec.ValidationError as error:
                # Version 1 has no checksum, so there an unknown name can only be damage.
                if self.notes["format_version"] > 1 and str(error).startswith(_UNKNOWN_SETTING):
                    raise NewerFile(
                        f"{self.path} was written by a newer actionrec, with a setting that this "
                        f"one does not know ({error}). Upgrade actionrec"
                    ) from error
                raise

    def layout(self, group: str = "/") -> dict[str, tuple[tuple[int, ...], str]]:
        """Give the shape and type of every array under a group, by its path from that group."""
        with _explaining_damage(self.path):
            datasets = {name: self._file[f"{group}/{name}"] for name in self._names(group)}
            return {
                name: (dataset.shape, "text" if dataset.dtype.kind == "S" else dataset.dtype.name)
                for name, dataset in datasets.items()
            }

    def group(self, group: str = "/") -> Arrays:
        """Read every array under a group, keyed by its path from that group."""
        return {name: self[f"{group}/{name}"] for name in self._names(group)}

    def _names(self, group: str) -> list[str]:
        names = []

        def visit(name: bytes, about: h5py.h5o.ObjInfo) -> None:
            if about.type == h5py.h5o.TYPE_DATASET:
                names.append(name.decode())

        with _explaining_damage(self.path):
            if group == "/" or group in self._file:
                h5py.h5o.visit(self._file.id, visit, obj_name=group.encode(), info=True)
        return names

    def count(self, name: str) -> int:
        """Give the number of rows in an array, without reading it."""
        with _explaining_damage(self.path):
            return len(self._file[name])

    def pieces(
        self, names: Iterable[str], rows: int = 16_384, *, first: int = 0
    ) -> Iterator[Arrays]:
        """Read equally long arrays `rows` at a time. Empty arrays give one empty piece."""
        with _explaining_damage(self.path):
            datasets = {name: self._file[name] for name in names}
            for start in range(first, max(1, *map(len, datasets.values())), rows):
                yield {name: dataset[start : start + rows] for name, dataset in datasets.items()}


@contextmanager
def writing(path: Path, header: Header) -> Iterator[Writer]:
    """Replace `path` atomically, unless it holds something other than this kind of artifact."""
    status(path, header)
    with publishing(path) as temporary:
        file = _new_file(temporary)
        try:
            writer = Writer(file, header.kind)
            writer.note(
                kind=header.kind,
                format_version=FORMAT_VERSION,
                fingerprint=header.fingerprint,
                settings=msgspec.json.encode(header.settings).decode(),
            )
            yield writer
            writer.seal()
        except BaseException:
            with suppress(*_HDF5_ERRORS):
                file.close()
            raise
        try:
            file.close()
        except RuntimeError as error:
            raise OSError(str(error)) from error


def _new_file(path: Path) -> h5py.File:
    # No chunk cache: a full disk then fails the write that meets it, not some later clean-up.
    options = {"libver": _LIBRARY_VERSIONS, "locking": False, "rdcc_nbytes": 0}
    with suppress(OSError):  # a writer that finished first may sweep it as it is made
        return h5py.File(path, "x", **options)
    return h5py.File(path, "w", **options)


@contextmanager
def reading(path: Path, kind: str = "", expected: str = "") -> Iterator[Reader]:
    """Open an artifact, checking its kind and fingerprint if they are given.

    The record of a clip that failed raises that failure again.
    """
    if not path.is_file():
        raise ActionrecError(f"{path}: " + ("is a folder" if path.is_dir() else "no such file"))
    with _explaining_damage(path):
        file = h5py.File(path, "r", driver="stdio", locking=False, rdcc_nbytes=0)
    with file:
        with _explaining_damage(path):
            attributes = file.attrs
            _check_kind(path, attributes, kind)
            if expected and attributes["fingerprint"] != expected:
                raise ActionrecError(
                    f"{path} is out of date, or another command has just replaced it. "
                    "Run the stage that makes it again"
                )
            if "error" in attributes:
                raise ClipError(attributes["error"])
        yield Reader(path, file)


@contextmanager
def _explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _HDF5_ERRORS as error:
        if not _may_be_ours(path):
            raise ActionrecError(f"{path} is not an actionrec file") from error
        raise ActionrecError(
            f"{path} is damaged ({error}). Delete it and run the stage that made it again"
        ) from error


@dataclass(frozen=True)
class Status:
    """Whether a file is the artifact that belongs in its place."""

    state: str  # "done", "failed", "stale", "damaged" or "missing"
    error: str = ""


def status(path: Path, header: Header) -> Status:
    """Compare a file with the artifact that `header` describes. A foreign file is refused."""
    try:
        stat = path.stat()
    except FileNotFoundError, NotADirectoryError:
        return Status("missing")
    file_version = stat.st_ino, stat.st_size, stat.st_ctime_ns
    found, state = _stored_status(path, header.kind, file_version)
    return state if found in (header.fingerprint, None) else Status("stale")


@dataclass(frozen=True)
class _Attributes:
    """A file's single-valued attributes, read in a third of the time that `h5py.File` takes.

    A rerun with nothing to do spends most of its time reading these.
    """

    file: h5py.h5f.FileID

    def __contains__(self, name: str) -> bool:
        return h5py.h5a.exists(self.file, name.encode())

    def __getitem__(self, name: str) -> Any:
        value = np.empty((), int if name == "format_version" else _TEXT)
        h5py.h5a.open(self.file, name.encode()).read(value)
        return value.item() if name == "format_version" else value.item().decode()


@lru_cache(maxsize=1 << 18)
def _stored_status(path: Path, kind: str, version: tuple[int, ...]) -> tuple[str | None, Status]:
    """Read a file's fingerprint, which is None if it is damaged, and its status.

    Chained stages ask about a file several times, so the answer is cached for each `version`.
    """
    remedy = ". Move it or choose another output"
    try:
        attributes = _Attributes(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, _UNLOCKED))
        _check_kind(path, attributes, kind, remedy)
        error = attributes["error"] if "error" in attributes else ""
        return attributes["fingerprint"], Status("failed" if error else "done", error)
    except _HDF5_ERRORS as error:
        if _may_be_ours(path):
            return None, Status("damaged")
        raise ActionrecError(f"{path} is not an actionrec file{remedy}") from error


def is_intact(path: Path, header: Header) -> bool:
    """Whether a small artifact is up to date and passes its checksums."""
    if status(path, header).state != "done":
        return False
    try:
        with reading(path) as file:
            file.group()
    except ActionrecError:
        return False
    return True


def _check_kind(path: Path, attributes: Any, kind: str, remedy: str = "") -> None:
    if "format_version" not in attributes or "kind" not in attributes:
        raise ActionrecError(f"{path} is not an actionrec file{remedy}")
    if (version := attributes["format_version"]) > FORMAT_VERSION:
        raise NewerFile(
            f"{path} has format version {version}, newer than this actionrec's "
            f"({FORMAT_VERSION}). Upgrade actionrec"
        )
    if kind and (found := attributes["kind"]) != kind:
        raise ActionrecError(f"{path} holds {found}, not {kind}{remedy}")


def _may_be_ours(path: Path) -> bool:
    """Whether a file that HDF5 cannot read is empty, or began as our files do."""
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.startswith(file.read(len(_SIGNATURE)))

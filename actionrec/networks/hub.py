"""A model by name or folder, fixed to one revision, and fetched only when its files are needed."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from actionrec.errors import ActionrecError

log = logging.getLogger(__name__)

# Settings, vocabularies and weights. No code is fetched, and no pickle, which can hold code.
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_MODULES = ("torch", "torchvision", "transformers", "onnxruntime", "onnxscript")
_COMMIT_LENGTH = 40  # hexadecimal digits


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install an extra if the networks' libraries, or these others, are missing."""
    if missing := [name for name in (*_MODULES, *modules) if not find_spec(name)]:
        raise ActionrecError(
            f"this needs the {extra} extra ({missing[0]} is not installed). "
            f"In actionrec's checkout: pip install '.[{extra}]'. "
            "docs/networks.md says how to leave out its gigabytes of GPU libraries"
        )


def require_people() -> None:
    """Say how to install the people extra if it is missing."""
    require_extra("people", "timm", "motpy")


@dataclass(frozen=True)
class Pretrained:
    """One exact version of a model."""

    name: str  # on the Hugging Face hub, or the absolute path of a folder
    revision: str  # the hub's commit, or a hash of the folder's files

    def folder(self) -> Path:
        """Give the folder of its files, which are fetched only if they are not all here."""
        if not os.path.isabs(self.name):
            return _snapshot(self.name, self.revision)
        if _content_hash(Path(self.name)) != self.revision:
            raise ActionrecError(
                f"{self.name} no longer holds the model that was recorded. "
                "Put that one back, or train again"
            )
        return Path(self.name)


@cache
def pin(name: str, revision: str = "") -> Pretrained:
    """Fix a model's revision: the one given, or the one already here, or else the hub's latest."""
    if os.path.isabs(name):
        return Pretrained(name, revision or _content_hash(Path(name)))
    is_commit = len(revision) == _COMMIT_LENGTH
    return Pretrained(name, revision if is_commit else _snapshot(name, revision or "main").name)


def _content_hash(folder: Path) -> str:
    files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    _check_weights(str(folder), [file.name for file in files])
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_COMMIT_LENGTH]


def _check_weights(name: str, files: list[str]) -> None:
    if not any(file.endswith(".safetensors") for file in files):
        raise ActionrecError(
            f"{name} has no .safetensors weights, and no others are loaded, since they can hold "
            "code. Give a folder that transformers' save_pretrained wrote"
        )


def _snapshot(name: str, revision: str) -> Path:
    """Find a revision in the hub's cache, or else download it. The folder's name is its commit."""
    from huggingface_hub import constants, snapshot_download

    wanted = {"revision": revision, "allow_patterns": _FILES}
    with suppress(OSError, ValueError):
        here = Path(snapshot_download(name, local_files_only=True, **wanted))
        if all(any(here.glob(each)) for each in ("*.safetensors", "*processor_config.json")):
            return here
    with _explaining_failure(name), _without_bars():
        if constants.HF_HUB_OFFLINE:
            raise ActionrecError(f"the model '{name}' is not downloaded, and HF_HUB_OFFLINE is set")
        files = snapshot_download(name, dry_run=True, **wanted)
        _check_weights(name, [file.filename for file in files])
        if size := sum(file.file_size for file in files if file.will_download):
            log.warning("Downloading %s, once: %.0f MB", name, size / 1e6)
        return Path(snapshot_download(name, **wanted))


@contextmanager
def _without_bars() -> Iterator[None]:
    from huggingface_hub import utils

    were_off = utils.are_progress_bars_disabled()
    utils.disable_progress_bars()
    try:
        yield
    finally:
        if not were_off:
            utils.enable_progress_bars()


@contextmanager
def _explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except ActionrecError:
        raise
    except Exception as error:  # the hub's client raises those of whatever it uses for HTTP
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ActionrecError(
            f"the model '{name}' is neither a folder nor downloaded, and cannot be fetched "
            f"({cause}). Check its name and the network"
        ) from error

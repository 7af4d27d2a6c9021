"""Write under a temporary name, then rename: a file with its final name is whole."""

import hashlib
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from actionrec.errors import ActionrecError

_TEMPORARY = re.compile(r"(\.actionrec-[0-9a-f]{12})-[0-9a-f]{8}\.tmp")


def _prefix(path: Path) -> str:
    """Start a temporary name with a hash, since the real name may be as long as a name can be."""
    return f".actionrec-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}"


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Give a temporary path, which becomes `path` if the block ends well."""
    temporary = path.with_name(f"{_prefix(path)}-{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        try:
            temporary.replace(path)
        except FileNotFoundError:  # another writer finished first and swept this one's file
            if not path.exists():
                raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ActionrecError(
            f"{path} cannot be written: {cause}. Make room or choose another output, and run again"
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def is_temporary(path: Path) -> bool:
    """Whether a file has the kind of name that `publishing` writes under."""
    return bool(_TEMPORARY.fullmatch(path.name))


def sweep(finished: Iterable[Path]) -> None:
    """Remove what killed writers of these finished files left behind."""
    prefixes = defaultdict(set)
    for path in finished:
        prefixes[path.parent].add(_prefix(path))
    for folder, wanted in prefixes.items():
        for name in os.listdir(folder):
            if (match := _TEMPORARY.fullmatch(name)) and match[1] in wanted:
                with suppress(OSError):
                    (folder / name).unlink()


def refuse_existing(path: Path, *, force: bool) -> None:
    """Stop before a file would be replaced, unless that is forced."""
    if path.exists() and not force:
        raise ActionrecError(f"{path} exists. Give --force to replace it, or choose another name")


@contextmanager
def new_file(path: Path, *, force: bool) -> Iterator[Path]:
    """Publish a picture or an export. Nothing proves an old one ours, so it needs `force`."""
    refuse_existing(path, force=force)
    with publishing(path) as temporary:
        yield temporary
    sweep([path])

"""Which format a file of annotations is in, judged by its suffix and then by its content."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from actionrec.datasets.annotations import activitynet, boris, elan_exports, label_studio, plain
from actionrec.datasets.annotations.elan import read_eaf
from actionrec.datasets.annotations.fields import parse_json
from actionrec.datasets.annotations.json_lines import read_json_lines, read_objects
from actionrec.datasets.annotations.records import Sheet
from actionrec.datasets.annotations.webvtt import read_webvtt
from actionrec.datasets.folders import clips_named
from actionrec.datasets.media import is_clutter
from actionrec.datasets.tables import TABLE_SUFFIXES, ContentError
from actionrec.text import read_text

_TOOL_SUFFIXES = (".boris", ".eaf")
SUFFIXES = (*_TOOL_SUFFIXES, ".json", ".jsonl", ".vtt", *TABLE_SUFFIXES)


class Format(NamedTuple):
    """What an annotation file was found to be, and how to read it."""

    name: str  # to follow "is" in a message
    read: Callable[[], list[Sheet]]
    is_plain: bool = False  # a table that could also be meant as a list of clips
    has_times: bool = True  # a table without them is read only if it is named, not in a folder


def format_of(path: Path) -> Format | None:
    """Return a file's format, ready to be read, or None if it holds no annotations."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        return None
    text = read_text(path)
    if suffix == ".eaf":
        return Format("an ELAN file", partial(read_eaf, text, path.parent))
    if suffix == ".vtt":
        return Format("a WebVTT timeline", partial(read_webvtt, text))
    if suffix == ".jsonl":
        return Format("a timeline in JSON Lines", partial(read_json_lines, text))
    if suffix == ".boris":
        return Format("a BORIS project", lambda: boris.read_boris_project(parse_json(text)))
    return _json_format(text) if suffix == ".json" else _table_format(text, path.parent)


def _json_format(text: str) -> Format | None:
    if text.lstrip().startswith('{"video": "'):  # as `detect --json` prints, saved as .json
        with suppress(ContentError):
            sheets = read_json_lines(text)
            return Format("a timeline in JSON Lines", lambda: sheets)
    content = parse_json(text)
    if boris.is_boris_project(content):
        return Format("a BORIS project", partial(boris.read_boris_project, content))
    if label_studio.is_label_studio(content):
        return Format("a Label Studio export", partial(label_studio.read_label_studio, content))
    if activitynet.is_activitynet(content):
        return Format("ActivityNet JSON", partial(activitynet.read_activitynet, content))
    first = content[0] if isinstance(content, list) and content else None
    if isinstance(first, dict) and first.keys() >= {"start", "end", "label"}:
        return Format("a timeline in JSON", partial(read_objects, [(0, each) for each in content]))
    return None


def _table_format(text: str, folder: Path) -> Format | None:
    if table := boris.find_boris_table(text):
        return Format("a BORIS export", partial(boris.read_boris_table, table))
    if export := elan_exports.find_elan_export(text, folder):
        return Format("an ELAN export", partial(elan_exports.read_elan_export, export))
    if table := plain.find_plain_table(text, folder):
        read = partial(plain.read_plain_table, table)
        return Format("a table", read, is_plain=True, has_times="start" in table.columns)
    return None


def tool_format(path: Path) -> str:
    """Say what a file is if it can only be meant as annotations, and otherwise return ""."""
    try:
        found = format_of(path) if path.is_file() else None
    except ContentError, OSError:  # whatever reads it next says what is wrong
        return "JSON" if path.suffix.lower() == ".json" else ""
    return found.name if found and not found.is_plain else ""


def is_annotation_file(path: Path) -> bool:
    """Whether this is an annotation tool's own file, which implies `--timeline`.

    A plain table is not, since it may be a list of clips. A folder is if ELAN files or BORIS
    projects lie directly in it and it is not laid out as `<label>/<clip>`.
    """
    if not path.is_dir():
        return bool(tool_format(path))
    names = [entry.name.lower() for entry in path.iterdir() if not is_clutter(entry.name)]
    if not any(name.endswith(_TOOL_SUFFIXES) for name in names):
        return False
    return len({clip.label for clip in clips_named([path])} - {""}) < 2

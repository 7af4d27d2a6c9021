"""Presets, files and options, combined weakest first, on top of what a stage's input recorded."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from actionrec.errors import UsageError
from actionrec.settings.presets import DEFAULT_TEMPLATES, PRESETS, TIMELINE, TIMELINE_DEFAULTS
from actionrec.settings.schema import Settings
from actionrec.text import read_text

type Flat = dict[str, Any]  # values by `section.key`

_LISTS_OF_TEXT = ("data.test_subjects", "features")
_PATHS = ("data.splits", "dense.boxes", "people.boxes")


def flatten(tree: object) -> Flat:
    """Give settings, or a table of them, as one dictionary by `section.key`."""
    flat: Flat = {}
    for name, value in msgspec.to_builtins(tree).items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return flat


DEFAULTS = flatten(Settings())


@dataclass(frozen=True)
class SettingOverrides:
    """What the user asked for, by `section.key`."""

    values: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def gather(
        cls,
        files: Iterable[Path] = (),
        assignments: Iterable[str] = (),
        options: Flat | None = None,
    ) -> SettingOverrides:
        """Merge TOML files, `section.key=value` texts and named options. The later ones win."""
        given = {key: value for key, value in (options or {}).items() if value is not None}
        typed = dict(map(_assignment, assignments)) | given
        values: Flat = {}
        for layer in (*map(_read_file, files), _with_absolute_paths(typed, Path.cwd())):
            values |= layer
        return cls(values)

    def apply(self, recorded: Settings | None = None, fixed: Sequence[str] = ()) -> Settings:
        """Apply the overrides, and validate the result.

        Parameters
        ----------
        recorded
            The settings that made the stage's input. None starts from the defaults.
        fixed
            The sections that the input depends on. A change to one of them is refused.
        """
        before = DEFAULTS if recorded is None else flatten(recorded)
        flat = dict(before)
        preset = self.values.get("preset", before["preset"])
        if preset not in tuple(PRESETS):
            raise UsageError(f"preset: '{preset}' is not one of {', '.join(PRESETS)}")
        if self.values.get("task") == "words":
            raise UsageError("task: give `train` the words with --words")
        if preset != before["preset"]:
            flat |= {key: DEFAULTS[key] for key in PRESETS[before["preset"]]}  # undo the old one
            flat |= PRESETS[preset]
        if recorded is None and (preset, self.values.get("method")) == ("default", "templates"):
            flat |= DEFAULT_TEMPLATES
        if recorded is None and self.values.get("task") == "timeline":
            flat |= {key: DEFAULTS[key] for key in flat if key.startswith(TIMELINE_DEFAULTS)}
            flat |= TIMELINE
        if "data.splits" in self.values:  # new lists replace an inherited protocol
            flat["data.protocol"] = "auto"
        settings = _validated(flat | dict(self.values))
        for key, value in flatten(settings).items():
            if key.partition(".")[0] in fixed and value != before[key]:
                raise UsageError(
                    f"{key} was {_show(before[key])} when the input was made, and cannot become "
                    f"{_show(value)} here. Give it to the earlier stage and run that again"
                )
        return settings


def _show(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _validated(flat: Flat) -> Settings:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        if key not in DEFAULTS:
            near = difflib.get_close_matches(key, DEFAULTS, 1)
            raise UsageError(f"there is no setting {key}" + (f". Is it {near[0]}?" if near else ""))
        section, _, name = key.rpartition(".")
        table = tree.setdefault(section, {}) if section else tree
        table[name] = value
    try:
        return msgspec.convert(tree, Settings)
    except msgspec.ValidationError as error:
        # The message reads like "Expected `int` >= 0 - at `$.video.crop[2]`".
        problem, _, where = str(error).partition(" - at `$.")
        key = re.sub(r"(\[\d+\])?`$", "", where)
        if key in flat:
            key = f"{key} = {flat[key]!r}"
        raise UsageError(f"{key}: {problem[0].lower()}{problem[1:]}") from None


def _assignment(text: str) -> tuple[str, Any]:
    """Parse `section.key=value`, reading the value as the type of that setting's default."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"--set takes section.key=value, not '{text}'")
    if isinstance(DEFAULTS.get(key), str):
        return key, re.sub(r"""^(["'])(.*)\1$""", r"\2", value)  # without its quotes
    if isinstance(DEFAULTS.get(key), tuple):  # brackets and quotes are optional; shells eat them
        items = [item.strip(" \"'") for item in value.strip("[]").split(",") if item.strip()]
        return key, items if key in _LISTS_OF_TEXT else list(map(_scalar, items))
    return key, _scalar(value)


def _scalar(text: str) -> Any:
    """Read a number or a boolean. Other text is returned as it is."""
    as_toml = re.sub(r"^[.]", "0.", text.lower())  # TOML refuses `.5` and `True`
    try:
        return tomllib.loads(f"value = {as_toml}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _read_file(path: Path) -> Flat:
    try:
        return _with_absolute_paths(flatten(tomllib.loads(read_text(path))), path.parent)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def _with_absolute_paths(flat: Flat, folder: Path) -> Flat:
    """Make paths absolute, so that they mean the same in a later stage or on another node."""
    paths = {
        key: flat[key] for key in _PATHS if isinstance(flat.get(key), str | Path) and flat[key]
    }
    for key in ("appearance.model", "people.model"):  # a name on the hub, unless it is a folder
        model = flat.get(key)
        if isinstance(model, str | Path) and model and (folder / Path(model).expanduser()).is_dir():
            paths[key] = model
    return flat | {key: str((folder / Path(p).expanduser()).resolve()) for key, p in paths.items()}

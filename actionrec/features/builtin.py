"""The package's own codebooks, which `scripts/make_codebooks.py` fits to drawn clips."""

from functools import cache
from pathlib import Path

from actionrec.arrays import under
from actionrec.features.base import Codebooks
from actionrec.settings.resolve import flatten
from actionrec.settings.schema import Settings
from actionrec.store.artifact import fingerprint, reading

FOLDER = Path(__file__).parent / "codebooks"

# The settings that give a descriptor's values their meaning, and a codebook its form
_DEFINING = (
    *("dense.track_length", "dense.patch", "dense.spatial_cells", "dense.temporal_cells"),
    *("dense.stillness", "dense.pyramid", "dense.block", "kinematic.smoothing"),
    *("kinematic.weighted", "fisher.gaussians", "fisher.keep", "fisher.whiten", "fisher.place"),
    *("fisher.focus", "fisher.balance", "fisher.mirror", "fisher.floor"),
)


def builtin_path(settings: Settings) -> Path:
    """Give the path that codebooks for these descriptor settings have, if any were made."""
    values = flatten(settings)
    return FOLDER / f"{fingerprint([values[key] for key in _DEFINING])[:12]}.h5"


def builtin_codebooks(settings: Settings) -> Codebooks:
    """Read a codebook for each of `fisher.channels`, or give none if they have to be fitted."""
    path = builtin_path(settings)
    if settings.fisher.codebook == "fit" or not path.exists():
        return {}
    return _read(path, settings.fisher.channels)


@cache
def _read(path: Path, channels: tuple[str, ...]) -> Codebooks:
    with reading(path) as file:
        arrays = file.group()
    return {channel: under(channel, arrays) for channel in channels}

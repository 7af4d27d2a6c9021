"""Clips that are stored as still pictures: a folder of numbered ones, or the pages of a TIFF."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import TiffImagePlugin

from actionrec.arrays import Array
from actionrec.errors import ClipError, some_of
from actionrec.video.depth import find_levels, sample_numbers
from actionrec.video.picture import check_size

PICTURE_SUFFIXES = frozenset(
    [".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"]
)
# Words in the names of a series of pictures, and of a series that was worked out from one.
_PICTURE_WORDS = frozenset(["img", "image", "frame", "rgb", "color", "colour"])
_DERIVED_WORDS = frozenset(
    ["flow", "x", "y", "u", "v", "depth", "mask", "seg", "label", "gt", "thumb", "thumbnail"]
)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def pictures_in(folder: Path) -> list[Path]:
    """List the numbered pictures that make a folder a clip, with frame2 before frame10.

    Of several series, such as `img_1.jpg` and `flow_x_1.jpg`, this gives the one that holds the
    pictures. If that is not plain it gives them all, and decoding the folder says what is wrong.
    """
    return sorted((path for paths in _series_in(folder) for path in paths), key=_in_number_order)


def is_stack(path: Path) -> bool:
    """Whether a file is a TIFF of more than one page."""
    with path.open("rb") as file:
        if file.read(4) not in _TIFF_SIGNATURES:
            return False
    with suppress(ClipError), _open_stack(path) as stack:
        return bool(stack.is_animated)
    return False


class Stills:
    """The pictures of a folder or a TIFF stack, each of which is read only when it is wanted."""

    def __init__(self, path: Path) -> None:
        self._path, self._files = path, list[Path]()
        if not path.is_dir():
            with _open_stack(path) as stack:
                self.count: int = stack.n_frames
            return
        series = _series_in(path)
        if len(series) > 1:
            names = some_of(min(paths, key=_in_number_order).name for paths in series)
            raise ClipError(
                f"it holds several series of pictures, which begin with {names}; "
                "put each in a folder of its own"
            )
        self._files = sorted(series[0], key=_in_number_order)
        self.count = len(self._files)
        if not self.count:
            raise ClipError("it is a folder with no numbered pictures")

    def images(self, first: int = 0) -> Iterator[Array]:
        """Give uint8 images, grey or RGB, from picture number `first` on."""
        levels = None
        for image in self._read(range(first, self.count)):
            if image.dtype == np.uint8:
                yield image
                continue
            levels = levels or find_levels(self._read(sample_numbers(self.count)))
            yield levels.apply(image)

    def _read(self, numbers: Sequence[int]) -> Iterator[Array]:
        if self._files:
            yield from (_read_picture(self._files[number]) for number in numbers)
            return
        with _open_stack(self._path) as stack:
            for number in numbers:
                stack.seek(number)
                check_size(*stack.size)
                is_grey = stack.mode in ("L", "F") or stack.mode.startswith("I")
                yield np.asarray(stack if is_grey else stack.convert("RGB"))


def _series_in(folder: Path) -> list[list[Path]]:
    """Give a folder's one series of pictures, or several where none is plainly the pictures."""
    pictures = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and re.match(r"(?!\.).*\d", path.stem)
    ]
    with suppress(OSError):  # which is reported when the picture is read
        if pictures and is_stack(min(pictures)):  # then each file is a clip
            return [[]]
    by_pattern = defaultdict(list)
    for path in pictures:
        by_pattern[_pattern(path)].append(path)
    # A picture that is named like no other, whatever the suffix, is a stray.
    stems = Counter(Path(_pattern(path)).stem for path in pictures)
    series = {p: by_pattern[p] for p in sorted(by_pattern) if stems[Path(p).stem] > 1}
    members = [path for paths in series.values() for path in paths]
    if 2 * len(members) <= len(pictures):  # the names follow no pattern
        return [pictures]
    numbers = [{_numbers(path) for path in paths} for paths in series.values()]
    if len(set().union(*numbers)) == sum(map(len, numbers)):  # no two series run side by side
        return [members]
    words = {pattern: set(re.findall("[a-z]+", pattern)) for pattern in series}
    plain = [pattern for pattern in series if not words[pattern] & _DERIVED_WORDS]
    named = [pattern for pattern in plain if words[pattern] & _PICTURE_WORDS]
    return [series[pattern] for pattern in named or plain or series]


# A number that counts pictures, unlike the 1 of "cam1_0007", which names a series.
_COUNTER = re.compile(r"(?P<name>[a-z]{2}\d{1,2}(?=\D+\d))|\d+")


def _pattern(path: Path) -> str:
    """Put # for the counters in a file's name: `cam1_0007.PNG` gives `cam1_#.png`."""
    stem = _COUNTER.sub(lambda match: match["name"] or "#", path.stem.casefold())
    return stem + path.suffix.lower()


def _numbers(path: Path) -> tuple[int, ...]:
    return tuple(int(m[0]) for m in _COUNTER.finditer(path.stem.casefold()) if not m["name"])


def _in_number_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def _read_picture(path: Path) -> Array:
    data = np.fromfile(path, np.uint8)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    picture = cv2.imdecode(data, flags) if len(data) else None
    if picture is None:
        raise ClipError(f"{path.name} is not a readable picture")
    check_size(picture.shape[1], picture.shape[0])
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


@contextmanager
def _open_stack(path: Path) -> Iterator[TiffImagePlugin.TiffImageFile]:
    try:
        with TiffImagePlugin.TiffImageFile(path) as stack:
            yield stack
    except (OSError, EOFError, SyntaxError, TypeError, ValueError, KeyError) as error:
        raise ClipError("it is a TIFF that is cut short, damaged or of a rare kind") from error

"""A report's folder: its page, the files beside it, and the rule that it replaces only a report."""

import base64
import io
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from actionrec.datasets.media import REPORT_MEDIA
from actionrec.errors import ActionrecError
from actionrec.store.atomic import is_temporary, new_file
from actionrec.text import legible, write_rows

log = logging.getLogger(__name__)

PAGE = "index.html"

_PAGES = Path(__file__).with_name("pages")
_MEDIA_NAME = re.compile(r"[0-9a-f]{32}(-[0-9]+)?\.(mp4|jpg|js)")
# Every page begins with this mark, and then lists the files that were written beside it.
_MARK = re.compile(
    r'<!doctype html>\n<html lang="en"><meta charset="utf-8">'
    r'<meta name="generator" content="actionrec">\n'
    r'(?:<meta name="files" content="([a-z. ]*)">)?'
)
# The files beside an old page, which has no such list.
_UNLISTED_FILES = "confusion.png confusion.pdf recall.png recall.pdf predictions.csv"


@dataclass(frozen=True)
class ReportRequest:
    """Where a report is to go, and how it is to be made."""

    folder: Path
    video: Literal["auto", "all", "none"] = "auto"  # how many of the videos it holds
    jobs: int = 0  # cores that make them; 0 for all that are allowed
    video_folder: Path | None = None  # where to look for videos that have moved

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse a folder in which the page, or one of these files, is not an earlier report's."""
        if self.folder.exists() and not self.folder.is_dir():
            raise ActionrecError(f"{self.folder} is a file. Give --report a folder")
        ours = self._earlier_files()
        for name in (PAGE, *names):
            if name not in ours and (self.folder / name).exists():
                raise ActionrecError(
                    f"{self.folder / name} is not part of a report. Choose another folder"
                )

    def publish(
        self,
        template: str,
        context: Mapping[str, object],
        files: Mapping[str, bytes],
        media: Iterable[str],
    ) -> None:
        """Write the page and the files beside it, and delete what only an earlier report used.

        Parameters
        ----------
        template, context
            The name of a template in `pages/`, and its variables.
        files
            The content of each file that goes beside the page.
        media
            The files in the media folder that the page uses, as paths from the page.
        """
        self.check(files)
        for name in self._earlier_files() - {PAGE, *files}:
            (self.folder / name).unlink(missing_ok=True)
        page = _render(template, {**context, "files": list(files)})
        for name, content in {PAGE: page, **files}.items():
            with new_file(self.folder / name, force=True) as path:
                path.write_bytes(content)
        used = {self.folder / name for name in media}
        for path in (self.folder / REPORT_MEDIA).glob("*"):
            if path not in used and (_MEDIA_NAME.fullmatch(path.name) or is_temporary(path)):
                path.unlink(missing_ok=True)
        log.info("report: open %s", self.folder / PAGE)

    def _earlier_files(self) -> set[str]:
        if not (self.folder / PAGE).is_file():
            return set()
        with (self.folder / PAGE).open(encoding="utf-8", errors="replace") as page:
            mark = _MARK.match(page.read(1024))
        return {PAGE, *(mark[1] or _UNLISTED_FILES).split()} if mark else set()


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Write a table as spreadsheets read it, with a byte-order mark."""
    text = io.StringIO()
    write_rows(text, rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _render(template: str, context: Mapping[str, object]) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template(template).render(context, modules=_modules())
    return legible(page).encode(errors="replace")


def _modules() -> dict[str, str]:
    """Give each script as a `data:` URL, since a page on a disk may not import one from a file."""
    return {
        f"#pages/{path.name}": "data:text/javascript;base64,"
        + base64.b64encode(path.read_bytes()).decode()
        for path in sorted(_PAGES.glob("*.js"))
    }

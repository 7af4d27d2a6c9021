"""Both methods on the drawn clips, leaving out one figure at a time."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

from actionrec.datasets.loading import load_dataset
from actionrec.demo.figures import draw_clips
from actionrec.settings.resolve import Changes
from actionrec.stages.evaluate import Metrics, evaluate
from actionrec.stages.methods import METHODS
from actionrec.stages.run import run
from actionrec.stages.workers import Work

log = logging.getLogger(__name__)


def run_demo(out: Path | None, work: Work) -> Iterator[tuple[str, Metrics]]:
    with tempfile.TemporaryDirectory(prefix="actionrec-") as scratch:
        folder = out or Path(scratch)
        log.info("Drawing clips. The first run also compiles the kernels, which is done only once.")
        draw_clips(folder)
        for method in METHODS:
            chosen = {
                "method": method,
                "data.protocol": "leave-one-subject-out",
                "data.subject": r"^(p\d+)_",
            }
            settings = Changes(chosen).apply()
            dataset = load_dataset([folder / "videos"], settings.data)
            yield method, evaluate(run(dataset, folder / "work" / method, settings, work))

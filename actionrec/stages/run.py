"""run: the stages of either method, chained under one work folder."""

from pathlib import Path

from actionrec.datasets.clips import Dataset
from actionrec.datasets.protocols import make_folds
from actionrec.errors import UsageError
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.classify import classify
from actionrec.stages.embed_frames import embed_frames, require_extra
from actionrec.stages.extract_flow import extract_flow
from actionrec.stages.methods import method_named
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.predictions import Predictions


def run(
    dataset: Dataset,
    folder: Path,
    settings: Settings,
    work: Work,
    *,
    appearance: bool = False,
) -> Predictions:
    """`folder` is the method's own. Its predictions are written there too."""
    method = method_named(settings.method)
    if appearance:
        if method.FEATURES != kinds.FISHER:
            raise UsageError("appearance is fused with Fisher vectors, not with templates")
        require_extra()
    make_folds(dataset.clips, settings.data)  # refuse an impossible split before the long work
    flow = extract_flow(dataset, folder / "flow", settings, work).index
    features = method.build(flow, folder, Changes(), work).index.folder
    frames = (
        embed_frames(dataset, folder / "appearance", settings, work).index.folder
        if appearance
        else None
    )
    return classify(features, frames, folder / "predictions.h5", Changes(), work)

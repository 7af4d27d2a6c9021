"""build-model: sparse flow to direction and magnitude models."""

from functools import partial
from pathlib import Path

from actionrec.features.templates import BlockModels
from actionrec.pipeline.rows import StoredRows
from actionrec.settings.resolve import SettingOverrides
from actionrec.stages.clip_files import describe_stored
from actionrec.stages.feature_folders import prepare_folder
from actionrec.stages.inheritance import inherit
from actionrec.stages.runner import Failures, clip_jobs, own_share, run_jobs
from actionrec.stages.workers import ExecutionOptions
from actionrec.store.index import Index


def build_model(
    recorded: Index, out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> Failures:
    """Model each clip of the sparse flow that `recorded` lists, and give any failures."""
    flow = inherit(recorded, overrides)
    share = own_share(flow.clips, execution)
    flow.failures(share)  # refuses flow that is unfinished or out of date
    feature = BlockModels.create(flow.settings)
    folder = prepare_folder(feature, out, flow.settings, flow.dataset, flow.fingerprints)
    describe = partial(describe_stored, folder.feature())
    jobs = clip_jobs([folder.index], share, lambda n: partial(describe, StoredRows(flow.source(n))))
    return run_jobs("build-model", jobs, execution)

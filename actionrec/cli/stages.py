"""The commands that run one stage."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import PATH, example
from actionrec.cli.output import finish
from actionrec.store import kinds

if TYPE_CHECKING:
    from actionrec.settings.resolve import SettingOverrides
    from actionrec.stages.workers import ExecutionOptions

_folder = options.output("The stage's folder.")
_flow = click.argument("flow", type=PATH)
_kinematic = click.argument("kinematic", type=PATH, required=False)
_FLOWS = {"dense": "fisher", "sparse": "templates"}  # and the method that each is for


@click.command(
    epilog=example("extract-flow videos/ -o flow/", "extract-flow clips.csv -o flow/ --flow sparse")
)
@options.videos
@_folder
@click.option(
    "--flow",
    "method",
    type=click.Choice(list(_FLOWS)),
    callback=lambda _, __, flow: _FLOWS.get(flow),
    help="Tracks, or vectors for templates.  [default: dense]",
)
@options.settings()
@options.execution(shard=True)
def extract_flow(
    videos: list[Path], out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Take the motion from videos.

    VIDEOS is a folder of <label>/<clip>, a CSV list, or video files.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.extract_flow import extract_flow

    settings = overrides.apply()
    finish(extract_flow(load_dataset(videos, settings.data), out, settings, execution))


@click.command(epilog=example("build-model flow/ -o models/ --set model.block=10"))
@_flow
@_folder
@options.settings(split=False)
@options.execution(shard=True)
def build_model(
    flow: Path, out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Model each block's directions and magnitudes in sparse flow."""
    from actionrec.stages.build_model import build_model
    from actionrec.stages.inheritance import read_input

    finish(build_model(read_input(flow, kinds.SPARSE), out, overrides, execution))


@click.command(epilog=example("build-kinematic flow/ -o kinematic/"))
@_flow
@_folder
@options.settings(split=False)
@options.execution(shard=True)
def build_kinematic(
    flow: Path, out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Describe the moving frame and curvature of dense tracks."""
    from actionrec.stages.build_kinematic import build_kinematic
    from actionrec.stages.inheritance import read_input

    _, failures = build_kinematic(read_input(flow, kinds.DENSE), out, overrides, execution)
    finish(failures)


@click.command(epilog=example("fit-codebook flow/ kinematic/ -o fisher/"))
@_flow
@_kinematic
@_folder
@options.settings()
@options.execution()
def fit_codebook(
    flow: Path,
    kinematic: Path | None,
    out: Path,
    overrides: SettingOverrides,
    execution: ExecutionOptions,
) -> None:
    """Write or fit the codebooks, ahead of a sharded encode-fisher."""
    from actionrec.stages.encode_fisher import TrackFolders, fit_codebooks

    fit_codebooks(TrackFolders.read(flow, kinematic, overrides), out, execution)


@click.command(epilog=example("encode-fisher flow/ kinematic/ -o fisher/ --protocol holdout"))
@_flow
@_kinematic
@_folder
@options.settings()
@options.execution(shard=True)
def encode_fisher(
    flow: Path,
    kinematic: Path | None,
    out: Path,
    overrides: SettingOverrides,
    execution: ExecutionOptions,
) -> None:
    """Encode each clip's tracks as Fisher vectors.

    Codebooks are built in, or else fitted on training clips only. Leave out KINEMATIC for plain
    improved dense trajectories.
    """
    from actionrec.stages.encode_fisher import TrackFolders, encode_fisher

    _, failures = encode_fisher(TrackFolders.read(flow, kinematic, overrides), out, execution)
    finish(failures)


@click.command(
    epilog=example("embed videos/ -o vectors/", "embed clips.csv -o vectors/ --shard 0/8")
)
@options.videos
@options.output("The folder of vectors.")
@options.method
@options.appearance
@options.settings()
@options.execution(shard=True)
def embed(
    videos: list[Path], out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Turn videos into vectors in one pass. It needs no labels.

    Give the folder to classify or export.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.embed import embed

    settings = overrides.apply()
    finish(embed(load_dataset(videos, settings.data), out, settings, execution))


@click.command(epilog=example("embed-frames videos/ -o appearance/"))
@options.videos
@_folder
@options.settings()
@options.execution(shard=True)
def embed_frames(
    videos: list[Path], out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Embed a few frames with a pretrained image model.

    This needs the appearance extra.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.embed import embed_frames

    settings = overrides.apply()
    finish(embed_frames(load_dataset(videos, settings.data), out, settings, execution))


@click.command(
    epilog=example(
        "classify fisher/ -o predictions.h5",
        "classify models/ -o predictions.h5 --protocol leave-one-out",
    )
)
@click.argument("features", nargs=-1, required=True, type=PATH)
@options.output("The predictions file.")
@options.settings()
@options.execution(cluster=False)
def classify(
    features: list[Path], out: Path, overrides: SettingOverrides, execution: ExecutionOptions
) -> None:
    """Train on each fold and predict its test clips.

    FEATURES is a folder from embed, encode-fisher or build-model. A folder from embed-frames may
    follow it. Vectors of fitted codebooks bring their own folds.
    """
    from actionrec.stages.classify import aligned_folders, classify
    from actionrec.stages.feature_folders import feature_indexes

    indexes = [index for folder in features for index in feature_indexes(folder)]
    finish(classify(aligned_folders(indexes, overrides), out, execution).failures)


COMMANDS = [
    embed,
    extract_flow,
    build_model,
    build_kinematic,
    fit_codebook,
    encode_fisher,
    embed_frames,
    classify,
]

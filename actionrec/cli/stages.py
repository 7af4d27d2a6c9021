"""The commands that run one stage."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from actionrec.cli import options
from actionrec.cli.options import EXISTING, PATH, example
from actionrec.cli.output import finish

if TYPE_CHECKING:
    from actionrec.settings.resolve import Changes
    from actionrec.stages.workers import Work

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
@options.work(shard=True)
def extract_flow(videos: list[Path], out: Path, changes: Changes, work: Work) -> None:
    """Take the motion from videos.

    VIDEOS is a folder of <label>/<clip>, a CSV list, or video files.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.extract_flow import extract_flow

    settings = changes.apply()
    finish(extract_flow(load_dataset(videos, settings.data), out, settings, work).failures)


@click.command(epilog=example("build-model flow/ -o models/ --set model.block=10"))
@_flow
@_folder
@options.settings(split=False)
@options.work(shard=True)
def build_model(flow: Path, out: Path, changes: Changes, work: Work) -> None:
    """Model each block's directions and magnitudes in sparse flow."""
    from actionrec.stages.build_model import build_model

    finish(build_model(flow, out, changes, work).failures)


@click.command(epilog=example("build-kinematic flow/ -o kinematic/"))
@_flow
@_folder
@options.settings(split=False)
@options.work(shard=True)
def build_kinematic(flow: Path, out: Path, changes: Changes, work: Work) -> None:
    """Describe the moving frame and curvature of dense tracks."""
    from actionrec.stages.build_kinematic import build_kinematic

    finish(build_kinematic(flow, out, changes, work).failures)


@click.command(epilog=example("fit-codebook flow/ kinematic/ -o fisher/"))
@_flow
@_kinematic
@_folder
@options.settings()
@options.work()
def fit_codebook(
    flow: Path, kinematic: Path | None, out: Path, changes: Changes, work: Work
) -> None:
    """Fit the folds' codebooks, ahead of a sharded encode-fisher."""
    from actionrec.stages.encode_fisher import fit_codebooks

    fit_codebooks(flow, kinematic, out, changes, work)


@click.command(epilog=example("encode-fisher flow/ kinematic/ -o fisher/ --protocol holdout"))
@_flow
@_kinematic
@_folder
@options.settings()
@options.work(shard=True)
def encode_fisher(
    flow: Path, kinematic: Path | None, out: Path, changes: Changes, work: Work
) -> None:
    """Encode each clip's tracks as Fisher vectors.

    Codebooks are fitted on training clips only. Leave out KINEMATIC for plain improved dense
    trajectories.
    """
    from actionrec.stages.encode_fisher import encode_fisher

    finish(encode_fisher(flow, kinematic, out, changes, work).failures)


@click.command(epilog=example("embed-frames videos/ -o appearance/"))
@options.videos
@_folder
@options.settings()
@options.work(shard=True)
def embed_frames(videos: list[Path], out: Path, changes: Changes, work: Work) -> None:
    """Embed a few frames with a pretrained image model.

    This needs the appearance extra.
    """
    from actionrec.datasets.loading import load_dataset
    from actionrec.stages.embed_frames import embed_frames

    settings = changes.apply()
    finish(embed_frames(load_dataset(videos, settings.data), out, settings, work).failures)


@click.command(
    epilog=example(
        "classify fisher/ -o predictions.h5",
        "classify models/ -o predictions.h5 --protocol leave-one-out",
    )
)
@click.argument("features", type=PATH)
@click.argument("appearance", type=EXISTING, required=False)
@options.output("The predictions file.")
@options.settings()
@options.work(cluster=False)
def classify(
    features: Path, appearance: Path | None, out: Path, changes: Changes, work: Work
) -> None:
    """Train on each fold and predict its test clips.

    FEATURES is a folder of Fisher vectors, which brings its own folds, or of models.
    """
    from actionrec.stages.classify import classify

    finish(classify(features, appearance, out, changes, work).failures)


COMMANDS = [
    extract_flow,
    build_model,
    build_kinematic,
    fit_codebook,
    encode_fisher,
    embed_frames,
    classify,
]

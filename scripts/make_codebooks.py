"""Fit the built-in codebooks to drawn scenes, and write them into the package.

    python scripts/make_codebooks.py [--scenes 300] [--seed 0] [--work FOLDER]

Run it again whenever a preset's descriptor settings change. No real video is used.
"""

import argparse
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
from drawn_scenes import RATE, scene

from actionrec.arrays import grouped
from actionrec.datasets.loading import load_dataset
from actionrec.features.builtin import FOLDER, builtin_path
from actionrec.pipeline.codebooks import fit_channel
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Channel
from actionrec.stages.build_kinematic import build_kinematic
from actionrec.stages.encode_fisher import TrackFolders
from actionrec.stages.extract_flow import extract_flow
from actionrec.stages.workers import ExecutionOptions
from actionrec.store import kinds
from actionrec.store.artifact import Header, fingerprint, writing
from actionrec.store.index import made_by, read_index
from actionrec.threads import single_threaded
from actionrec.video.write import write_video

VARIANTS = {
    "default": {},
    "fast": {"preset": "fast"},
    "timeline": {"task": "timeline"},  # which serves `fast` as well
    "timeline-paper": {"task": "timeline", "preset": "paper"},
}
CHANNELS = get_args(Channel.__value__)
FITTING = {"fisher.samples": 300_000, "fisher.iterations": 30}


def draw(folder, scenes, seed):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(scenes):
        if not (path := folder / f"{seed}-{number:04}.mp4").exists():
            write_video(path, ((n / RATE, image) for n, image in enumerate(scene([seed, number]))))
        yield path


def make(videos, work, settings):
    execution, unchanged = ExecutionOptions(), SettingOverrides()
    extract_flow(load_dataset(videos, settings.data), work / "flow", settings, execution)
    flow = read_index(work / "flow")
    tracks = TrackFolders(flow, build_kinematic(flow, work / "kinematic", unchanged, execution)[0])
    clips = [tracks.rows(n) for n in range(len(flow.clips))]
    with single_threaded():
        fitted = {name: fit_channel(name, clips, settings).arrays() for name in CHANNELS}
    header = Header(
        kinds.CODEBOOK, fingerprint(flow.fingerprints), made_by(kinds.CODEBOOK, settings)
    )
    with writing(builtin_path(settings), header) as file:
        file.put({name: array.astype(np.float32) for name, array in grouped(fitted).items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenes", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help="keep the scenes and their tracks here")
    parser.add_argument("--only", choices=VARIANTS, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        videos = list(draw(work / "scenes", arguments.scenes, arguments.seed))
        fitting = {"fisher.seed": arguments.seed, **FITTING}
        settings = {n: SettingOverrides(own | fitting).apply() for n, own in VARIANTS.items()}
        for old in set(FOLDER.glob("*.h5")) - set(map(builtin_path, settings.values())):
            old.unlink()
        for name in arguments.only or VARIANTS:
            some = videos[:: 5 if name.endswith("paper") else 1]  # it finds far more tracks
            make(some, work / name, settings[name])


if __name__ == "__main__":
    main()

"""Time each stage on your videos, as whole processes on one core, beside the original extractor.

    python scripts/benchmark.py VIDEOS [--original DenseTrackStab] [-- --splits LISTS]

Without the original, the peer is OpenCV's Farneback flow (pyramid scale 0.5, 3 levels, window 15,
3 iterations, polynomial 5 and 1.2) on every pair of full-size frames. The original does that
work twice a frame, and much else. `benchmark_kernels.py` has the other stages' peers.
"""

import argparse
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
from measuring import Cost, actionrec, head, measure, row

from actionrec.datasets.loading import load_dataset
from actionrec.settings.schema import Data

PEER_CLIPS = 60  # the peers are slow, so they get this many clips and their time is scaled up


def grey_frames(video: str):
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := capture.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def farneback(first, second) -> None:
    cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 3, 15, 3, 5, 1.2, 0)


def plain_klt(first, second) -> None:
    if (corners := cv2.goodFeaturesToTrack(first, 1000, 0.01, 3)) is not None:
        cv2.calcOpticalFlowPyrLK(first, second, corners, None)


LOOPS = {"farneback": farneback, "klt": plain_klt}


def pixels(videos: list[str]) -> int:
    return sum(frame.size for video in videos for frame in grey_frames(video))


def peer_cost(commands: list[list[object]], scale: float) -> Cost:
    costs = [measure(command, keep_output=False) for command in commands]
    cpu, wall = (scale * sum(getattr(cost, name) for cost in costs) for name in ("cpu", "wall"))
    return Cost(cpu, wall, max(cost.megabytes for cost in costs))


def show(name: str, cost: Cost, beside: str = "") -> Cost:
    row(name, f"{cost.cpu:.1f}", f"{cost.wall:.1f}", f"{cost.megabytes:.0f}", beside)
    return cost


def dense(videos: Path, options: list[str], presets: list[str], peer: Cost, work: Path) -> None:
    flow, kinematic, fisher = work / "flow", work / "kinematic", work / "fisher"
    for preset in presets:
        extract = "extract-flow", videos, "-o", flow, "--preset", preset, *options
        cost = actionrec(*extract, "-j", 1)
        show(f"extract-flow, {preset}", cost, f"{peer.cpu / cost.cpu:.1f} times the peer")
        if preset == "default":
            stages = [
                ("build-kinematic", flow, "-o", kinematic),
                ("fit-codebook", flow, kinematic, "-o", fisher),
                ("encode-fisher", flow, kinematic, "-o", fisher),
                ("classify", fisher, "-o", work / "predictions.h5"),
            ]
            rest = [show(stage[0], actionrec(*stage, "-j", 1)) for stage in stages]
            rest.append(show("evaluate", actionrec("evaluate", work / "predictions.h5")))
            share = sum(each.cpu for each in rest) / cost.cpu
            row("all after extract-flow", "", "", "", f"{share:.2f} of its time")
            shutil.rmtree(flow)
            two = actionrec(*extract, "-j", 2)
            row(
                "extract-flow, -j 2",
                "",
                f"{two.wall:.1f}",
                "",
                f"{cost.wall / two.wall:.2f} times -j 1",
            )
        shutil.rmtree(flow)


def sparse(videos: Path, options: list[str], peer: Cost, work: Path) -> None:
    cost = actionrec(
        "extract-flow", videos, "-o", work / "sparse", "--flow", "sparse", *options, "-j", 1
    )
    show("extract-flow, sparse", cost, f"{peer.cpu / cost.cpu:.1f} times the peer")
    model = actionrec("build-model", work / "sparse", "-o", work / "models", "-j", 1)
    show("build-model", model, f"{model.cpu / cost.cpu:.2f} of the extraction's time")


def main() -> None:
    cv2.setNumThreads(1)
    if sys.argv[1:2] == ["--loop"]:  # a peer, as a process of its own
        for video in sys.argv[3:]:
            for pair in pairwise(grey_frames(video)):
                LOOPS[sys.argv[2]](*pair)
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos", type=Path)
    parser.add_argument("options", nargs="*", help="for extract-flow, after --")
    parser.add_argument("--original", help="the path of DenseTrackStab")
    parser.add_argument(
        "--presets", default="default,fast,paper", help="of dense flow; '' for none"
    )
    arguments = parser.parse_intermixed_args()

    sources = [clip.source for clip in load_dataset([arguments.videos], Data()).clips]
    some = sources[:: max(len(sources) // PEER_CLIPS, 1)]
    scale, loop = pixels(sources) / pixels(some), [sys.executable, __file__, "--loop"]
    head("Work", "CPU s", "Wall s", "Peak MB", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        actionrec("demo", "-j", 1)  # compiles the kernels
        if presets := [name for name in arguments.presets.split(",") if name]:
            if arguments.original:
                name, commands = "DenseTrackStab", [[arguments.original, video] for video in some]
            else:
                name, commands = "OpenCV Farneback", [[*loop, "farneback", *some]]
            peer = show(f"peer: {name}", peer_cost(commands, scale))
            dense(arguments.videos, arguments.options, presets, peer, work)
        peer = show("peer: OpenCV corners and KLT", peer_cost([[*loop, "klt", *some]], scale))
        sparse(arguments.videos, arguments.options, peer, work)


if __name__ == "__main__":
    main()

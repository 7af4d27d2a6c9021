"""Time small and large inputs, made from a folder of labelled clips, on one core.

    python scripts/benchmark_scale.py VIDEOS [--only detect,long,live,many,vectors,adl]

detect   `detect` on 720p H.264, full of motion and still, beside decoding alone
long     every per-clip stage on 1 and on 10 minutes of video; a 1080p source
live     how late `detect` reports segments that are fed to it in real time
many     a data set the size of HMDB51 (6,766 clips, 51 classes, 3 splits), from short clips
vectors  classify on 7,000 and on 70,000 generated clips of 51 classes (it needs 20 GB of disk)
adl      the paper's distance at the size of ADL (150 clips of 1280x720, leave one out)
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import cv2
import numpy as np
from measuring import ACTIONREC, Cost, actionrec, answer, head, measure, row

from actionrec.datasets.clips import Clip, Dataset
from actionrec.datasets.loading import load_dataset
from actionrec.pipeline.samples import ready_features
from actionrec.settings.resolve import SettingOverrides
from actionrec.settings.schema import Data, Video
from actionrec.stages.feature_folders import prepare_folder
from actionrec.store.artifact import writing
from actionrec.video.frames import read_frames

RATE = 25
REPEATS = 5  # of a pair of commands, of which that with the median ratio is shown
SENSOR_NOISE = 2.0  # grey levels
DECODE = "import av, sys; v = av.open(sys.argv[1]); v.streams.video[0].thread_count = 1\n"
DECODE += "for _ in v.decode(video=0): pass"


def show(name: str, cost: Cost) -> None:
    row(name, f"{cost.cpu:.2f}", f"{cost.wall:.2f}", f"{cost.megabytes:.0f}")


def timed(name: str, *arguments: object) -> None:
    show(name, actionrec(*arguments))


def endless(clips: list[str]):
    for clip in itertools.cycle(clips[::7]):
        yield from (frame.image for frame in read_frames(Path(clip), Video(rate=0), colour=True))


def encode(target, frames, size, codec="libx264", repeats=1, **options) -> None:
    """With `repeats`, the same packets are written again, which is far quicker than encoding."""
    with av.open(target, "w", **options) as container:
        tuning = {"preset": "veryfast", "tune": "zerolatency"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=RATE, options=tuning)
        stream.codec_context.width, stream.codec_context.height = size
        packets = []
        for image in frames:
            for packet in stream.encode(
                av.VideoFrame.from_ndarray(cv2.resize(image, size), "rgb24")
            ):
                packets += [(bytes(packet), packet.is_keyframe)] * (repeats > 1)
                container.mux(packet)
        container.mux(stream.encode())
        for number, (data, key) in enumerate(packets * (repeats - 1), len(packets)):
            packet = av.Packet(data)
            packet.pts = packet.dts = number
            packet.stream = stream
            packet.time_base = 1 / stream.average_rate
            packet.is_keyframe = key
            container.mux(packet)


def recognizer_of(videos: Path, work: Path) -> Path:
    if not (path := work / "recognizer.h5").exists():
        timed("train", "train", videos, "-o", path, "--work", work / "trained")
    return path


def noisy_still(image, size, count: int):
    """One picture, with new noise in every frame as a camera's sensor gives it."""
    image, random = cv2.resize(image, size), np.random.default_rng(0)
    noise = random.normal(0, SENSOR_NOISE, (2 * size[1], size[0], 1)).round().astype(np.int16)
    for top in random.integers(size[1], size=count):
        yield (image + noise[top : top + size[1]]).clip(0, 255).astype(np.uint8)


def detect(videos: Path, clips: list[str], work: Path) -> None:
    model, size, video = recognizer_of(videos, work), (1280, 720), work / "720p.mp4"
    for name, frames, minutes in (
        ("busy", itertools.islice(endless(clips), 30 * RATE), 2),
        ("still", noisy_still(next(endless(clips)), size, 10 * RATE), 10),
    ):
        frames = list(frames)
        encode(str(video), frames, size, repeats=minutes * 60 * RATE // len(frames))
        pairs = [
            (
                measure([sys.executable, "-c", DECODE, video]),
                actionrec("detect", model, video, "-j", 1),
            )
            for _ in range(REPEATS)
        ]
        decoding, cost = sorted(pairs, key=lambda pair: pair[1].cpu / pair[0].cpu)[REPEATS // 2]
        show(f"decoding alone, {minutes} min of {name} 720p", decoding)
        ratios = f"{minutes * 60 / cost.cpu:.0f} times real time, {cost.cpu / decoding.cpu:.2f}"
        show(f"detect on it: {ratios} times the decoding", cost)


def long(videos: Path, clips: list[str], work: Path) -> None:
    model, minute = recognizer_of(videos, work), list(itertools.islice(endless(clips), 60 * RATE))
    for minutes in (1, 10):
        out, video = work / f"long{minutes}", work / f"{minutes}.mp4"
        encode(str(video), minute, (1280, 720), repeats=minutes)
        for name, *arguments in (
            ("extract-flow", video, "-o", out / "flow"),
            ("build-kinematic", out / "flow", "-o", out / "kinematic"),
            ("extract-flow --flow sparse", video, "-o", out / "sparse"),
            ("build-model", out / "sparse", "-o", out / "models"),
        ):
            timed(f"{name}, {minutes} min of 720p", *name.split(), *arguments, "-j", 1)
        rows = [f"{video},{Path(clips[0]).parent.name},test"]
        rows += [f"{clip},{Path(clip).parent.name},train" for clip in clips[::9]]
        (work / "long.csv").write_text("\n".join(["path,label,split", *rows]))
        actionrec("extract-flow", work / "long.csv", "-o", out / "flow")
        actionrec("fit-codebook", out / "flow", "-o", out / "fisher")
        timed(
            f"encode-fisher, {minutes} min of 720p",
            "encode-fisher",
            out / "flow",
            "-o",
            out / "fisher",
            "-j",
            1,
        )
        timed(f"detect, {minutes} min of 720p", "detect", model, video, "-j", 1)
    for size in (1920, 1080), (428, 240):
        encode(str(video), minute[: 20 * RATE], size)
        show(f"decoding alone, 20 s of {size[1]}p", measure([sys.executable, "-c", DECODE, video]))
        timed(f"extract-flow, 20 s of {size[1]}p", "extract-flow", video, "-o", work / "sizes")


def live(videos: Path, clips: list[str], work: Path) -> None:
    command = [*ACTIONREC, "detect", recognizer_of(videos, work), "-", "--json"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    frames, start = list(itertools.islice(endless(clips), 30 * RATE)), time.monotonic()

    def paced():
        for number, frame in enumerate(frames):
            time.sleep(max(start + number / RATE - time.monotonic(), 0))
            yield frame

    def feed() -> None:
        encode(process.stdin, paced(), (1280, 720), format="mpegts", options={"flush_packets": "1"})
        process.stdin.close()

    threading.Thread(target=feed).start()
    late = [time.monotonic() - start - json.loads(line)["end"] for line in process.stdout]
    row(
        f"detect, seconds late over {len(late)} live segments",
        "",
        f"{np.median(late):.2f}, at most {max(late):.2f}",
        "",
    )


def many(videos: Path, clips: list[str], work: Path) -> None:
    """Few tracks a clip, but full-size Fisher vectors and kernels, which are what takes memory."""
    random, frames, folder = np.random.default_rng(0), endless(clips), work / "many"
    (folder / "lists").mkdir(parents=True)
    pool = [cv2.resize(next(frames), (64, 48)) for _ in range(8000)]
    for label, numbers in enumerate(np.array_split(np.arange(6766), 51)):
        (folder / f"videos/c{label}").mkdir(parents=True)
        for n in numbers:
            encode(
                str(folder / f"videos/c{label}/{n}.avi"), pool[n : n + 20 : 2], (64, 48), "mpeg4"
            )
        for split in (1, 2, 3):
            tags = random.permutation([1] * 70 + [2] * 30 + [0] * (len(numbers) - 100))
            lines = (f"{n}.avi {tag}\n" for n, tag in zip(numbers, tags, strict=True))
            (folder / f"lists/c{label}_test_split{split}.txt").write_text("".join(lines))
    out = folder / "work/fisher"
    options = ("--splits", folder / "lists", "--set", "dense.stabilise=false")
    timed("run, 6,766 clips", "run", folder / "videos", "-o", out.parent, *options)
    timed("classify, 6,766 clips", "classify", out / "fisher", "-o", folder / "p.h5", "-j", 1)
    timed("run again, with nothing to do", "run", folder / "videos", "-o", out.parent, *options)


def vectors(videos: Path, clips: list[str], work: Path) -> None:
    """Generated vectors of the default size, in a folder such as `encode-fisher` makes."""
    settings = SettingOverrides({"data.protocol": "holdout"}).apply()
    (feature,), random = ready_features(settings), np.random.default_rng(0)
    centres = {name: random.normal(size=(51, *shape)) for name, shape in feature.shapes.items()}
    for count in (7_000, 70_000):
        made = [
            Clip(f"{n % 51}/{n}", "", str(n % 51), str(n // 510), digest=str(n))
            for n in range(count)
        ]
        names = [clip.id for clip in made]
        folder = prepare_folder(feature, work / "vectors", settings, Dataset(made), names)
        ((index, _),) = folder.clip_folders
        for n in range(count):
            with writing(index.path(n), index.header(n)) as file:
                for name, centre in centres.items():
                    vector = random.standard_normal(centre.shape[1:], np.float32)
                    vector += 0.03 * centre[n % 51]
                    file.put({name: (vector / np.linalg.norm(vector)).astype(np.float16)})
                file.note(rows=1)
        timed(
            f"classify, {count:,} clips", "classify", work / "vectors", "-o", work / "p.h5", "-j", 1
        )
        row("its accuracy", "", f"{answer('evaluate', work / 'p.h5')['accuracy']:.1%}", "")


def adl(videos: Path, clips: list[str], work: Path) -> None:
    frames, folder = endless(clips), work / "adl"
    for n in range(150):
        (folder / f"videos/c{n % 10}").mkdir(parents=True, exist_ok=True)
        encode(
            str(folder / f"videos/c{n % 10}/{n}.avi"),
            itertools.islice(frames, 6),
            (1280, 720),
            "mpeg4",
        )
    actionrec(
        "extract-flow",
        folder / "videos",
        "-o",
        folder / "flow",
        "--flow",
        "sparse",
        "--preset",
        "paper",
    )
    actionrec("build-model", folder / "flow", "-o", folder / "models")
    options = "-o", folder / "p.h5", "--protocol", "leave-one-out", "-j", 2
    timed(
        "classify -j 2, the paper's distance at ADL's size", "classify", folder / "models", *options
    )


def run_parts(description: str, parts: list) -> None:
    """Run the parts that the command line names, and print their times as one table."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos", type=Path)
    parser.add_argument("--only", default=",".join(part.__name__ for part in parts))
    arguments = parser.parse_args()
    clips = [clip.source for clip in load_dataset([arguments.videos], Data()).clips]
    head("Work", "CPU s", "Wall s", "Peak MB")
    with tempfile.TemporaryDirectory() as work:
        for part in parts:
            if part.__name__ in arguments.only.split(","):
                part(arguments.videos, clips, Path(work))


if __name__ == "__main__":
    run_parts(__doc__, [detect, long, live, many, vectors, adl])

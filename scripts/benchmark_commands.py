"""Time every command, Make and the Python functions on one core, on a tiny and a large data set.

    python scripts/benchmark_commands.py VIDEOS

The tiny set is three clips of each of two classes. The large one is ten times VIDEOS, with each
copy cropped differently. A time that grows faster than the clips do shows what to mend.
"""

import argparse
import shlex
import sys
import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

from benchmark_scale import encode
from measuring import ACTIONREC, head, measure, row

from actionrec.settings.schema import Video
from actionrec.video.frames import read_frames

COPIES = 10
MAKEFILE = Path(__file__).absolute().with_name("Makefile")

# In an order in which each finds its input. They run in a folder that holds `videos/`.
COMMANDS = [
    "run videos -o work -j 1",
    "run videos -o work -j 1 --name again",
    "run videos -o work -j 1 --method templates",
    "extract-flow videos -o flow -j 1",
    "build-kinematic flow -o kinematic -j 1",
    "encode-fisher flow kinematic -o fisher -j 1",
    "fit-codebook flow kinematic -o fitted --set fisher.codebook=fit -j 1",
    "classify fisher -o predictions.h5 -j 1",
    "extract-flow videos -o sparse --flow sparse -j 1",
    "build-model sparse -o models -j 1",
    "classify models -o nearest.h5 -j 1",
    "evaluate predictions.h5",
    "evaluate predictions.h5 --report report -j 1",
    "train videos -o recognizer.h5 --work work -j 1",
    "predict recognizer.h5 videos -j 1",
    "detect recognizer.h5 videos -o timelines.csv -j 1",
    "embed videos -o vectors -j 1",
    "search vectors --like {clip}",
    "inspect flow",
    "show {flow} -o tracks.mp4",
    "export flow --format idt -o text",
    "export fisher --format npz -o vectors.npz",
    "clean work",
]
if find_spec("transformers"):
    COMMANDS.append("embed-frames videos -o appearance -j 1")
CALLS = {
    "train": "actionrec.train('videos', jobs=1)",
    "predict": "model = actionrec.load('recognizer.h5'); [model.predict(c) for c in clips]",
    "detect": "model = actionrec.load('recognizer.h5'); "
    "[list(actionrec.detect(model, c)) for c in clips]",
    "embed": "[actionrec.embed(c) for c in clips]",
    "search": "actionrec.search('vectors', like=clips[0])",
    "read": "[actionrec.read(file) for file in glob.glob('flow/*/*.h5')]",
    "FisherEncoder": "files = glob.glob('flow/*/*.h5'); actionrec.FisherEncoder(32).fit_transform("
    "[actionrec.read(file).arrays['hof'] / 255 for file in files])",
}
PREAMBLE = "import actionrec, glob; clips = glob.glob('videos/*/*'); "


def copy_clips(clips: list[Path], copies: int, folder: Path) -> None:
    for clip in clips:
        images = [frame.image for frame in read_frames(clip, Video(rate=0), colour=True)]
        (folder / clip.parent.name).mkdir(parents=True, exist_ok=True)
        for n in range(copies):
            target = folder / clip.parent.name / f"{clip.stem}-{n}.avi"
            encode(str(target), (each[n:, n:] for each in images), images[0].shape[1::-1], "mpeg4")


def costs(folder: Path) -> dict:
    """Run everything in a folder, and give each one's cost by its name."""
    clip = min(folder.glob("videos/*/*"))
    paths = {"clip": clip, "flow": folder / "flow" / clip.parent.name / f"{clip.stem}.h5"}
    programs = {
        f"`{line}`": [*ACTIONREC, *(word.format(**paths) for word in line.split())]
        for line in COMMANDS
    }
    make = "make", "-sf", MAKEFILE, "VIDEOS=videos", "WORK=made", "JOBS=1"
    programs["Make, all six stages"] = [*make, f"ACTIONREC={shlex.join(ACTIONREC)}"]
    for name, call in CALLS.items():
        programs[f"Python: `{name}`"] = [sys.executable, "-c", PREAMBLE + call]
    with chdir(folder):
        return {name: measure(program, keep_output=False) for name, program in programs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos", type=Path, help="a folder of <label>/<clip>")
    labels = sorted(path for path in parser.parse_args().videos.iterdir() if path.is_dir())
    by_label = [sorted(label.iterdir()) for label in labels]
    few = [clip for own in by_label[:2] for clip in own[:3]]
    every = [clip for own in by_label for clip in own]
    results = []
    for clips, copies in ((few, 1), (few, 1), (every, COPIES)):  # the first compiles the kernels
        with tempfile.TemporaryDirectory() as folder:
            copy_clips(clips, copies, Path(folder, "videos"))
            results.append(costs(Path(folder)))
    _, tiny, large = results
    head("Work", f"CPU s, {len(few)} clips", f"CPU s, {COPIES * len(every)} clips", "Peak MB")
    for name, cost in large.items():
        row(name, f"{tiny[name].cpu:.2f}", f"{cost.cpu:.1f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    main()

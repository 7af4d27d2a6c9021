"""Make the annotations that timelines are measured on, and measure what `run` does not.

    python scripts/timeline_study.py jigsaws TASK_FOLDER OUT.csv
    python scripts/timeline_study.py joined JHMDB SPLITS OUT_FOLDER
    python scripts/timeline_study.py live ANNOTATIONS.csv WORK

`jigsaws` turns a task's transcriptions into a table. `joined` joins the clips on each side of
J-HMDB's first split into recordings, in a random order, and leaves every third class unannotated.
`live` takes the cells that `run --timeline` left in WORK, and leaves out each subject in turn, with
gaps ignored: for whole files and several lookaheads, and then without kinematics.
"""

import argparse
import csv
import random
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from measuring import head, row

from actionrec.datasets.annotations import read_annotations
from actionrec.datasets.clips import TEST, TRAIN
from actionrec.datasets.loading import load_dataset
from actionrec.evaluation.segments import score_timelines
from actionrec.pipeline.detection import Detector, Observation
from actionrec.pipeline.samples import ready_features
from actionrec.pipeline.scorers import DetectOptions, TimelineScorer
from actionrec.pipeline.timeline_learning import Example, learn_timelines
from actionrec.settings.schema import Data, Video
from actionrec.stages.cells import read_cells, read_lanes
from actionrec.store.index import read_index
from actionrec.timelines.tiers import Annotation
from actionrec.video.frames import read_frames
from actionrec.video.write import write_video

RATE = 30  # of both data sets
CLIPS_A_RECORDING = 33


def write_table(path, head, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([head, *rows])


def jigsaws(task, out):
    rows = []
    for transcription in sorted(task.glob("transcriptions/*.txt")):
        video = (task / "video" / f"{transcription.stem}_capture1.avi").absolute()
        subject = transcription.stem.rpartition("_")[2][0]
        for first, last, gesture in map(str.split, transcription.read_text().splitlines()):
            rows.append((video, (int(first) - 1) / RATE, int(last) / RATE, gesture, subject))
    write_table(out, ("video", "start", "end", "label", "subject"), rows)


def joined(jhmdb, splits, out):
    clips = load_dataset([jhmdb], Data(splits=str(splits))).clips
    unannotated = sorted({clip.label for clip in clips})[2::3]
    out.mkdir(parents=True, exist_ok=True)
    rows = {"train": [], "test": []}
    for side, role in (("train", TRAIN), ("test", TEST)):
        own = [clip for clip in clips if clip.roles[0] == role]
        for number, some in enumerate(by_source(own)):
            name, images = f"{side}{number:02}.mp4", []
            for clip in random.Random(number).sample(some, len(some)):
                start = len(images) / RATE
                frames = read_frames(Path(clip.source), Video(rate=0), colour=True)
                images += [frame.image for frame in frames]
                if clip.label not in unannotated:
                    rows[side].append((name, start, len(images) / RATE, clip.label, side))
            write_video(out / name, ((n / RATE, image) for n, image in enumerate(images)))
    head = "video", "start", "end", "label", "split"
    for name, own in (*rows.items(), ("all", rows["train"] + rows["test"])):
        write_table(out / f"{name}.csv", head, own)


def by_source(clips):
    """Deal clips into recordings, with all those of one source video in the same one."""
    sources = {}
    for clip in clips:
        sources.setdefault(Path(clip.source).name.split(f"_{clip.label}_")[0], []).append(clip)
    recordings = [[] for _ in range(len(clips) // CLIPS_A_RECORDING)]
    for own in random.Random(0).sample(list(sources.values()), len(sources)):
        min(recordings, key=len).extend(own)
    return recordings


def live(annotations, work):
    index = read_index(work / "fisher/cells")
    settings, recordings = index.settings, read_annotations([annotations], Data())
    subjects = np.unique([each.clip.subject for each in recordings], return_inverse=True)[1]
    examples = []
    for n, recording in enumerate(recordings):
        (lane,) = read_lanes(index.source(n))
        read = partial(read_cells, index.source(n), lane.rows)
        examples.append(
            Example(Annotation(recording.bouts, lane.times), lane.activity, subjects[n], read)
        )
    channels = ready_features(settings)[0].channels
    trials = {
        "": (channels, (None, 1, 3, 6)),
        ", without kinematics": ([c for c in channels if "kinematic" not in c.name], (None,)),
    }
    head("Decoding", "Frames", "Edit", "F1 at 0.5")
    for remark, (used, lookaheads) in trials.items():
        found = {lookahead: [None] * len(examples) for lookahead in lookaheads}
        for subject in np.unique(subjects):
            train = [each for each in examples if each.group != subject]
            model = learn_timelines(train, used, settings.timeline)
            for n, lookahead in product(np.flatnonzero(subjects == subject), lookaheads):
                found[lookahead][n] = detected(model, settings, examples[n], lookahead)
        truth = [each.annotation.bouts for each in examples]
        seconds = [each.annotation.times[-1, 1] for each in examples]
        for lookahead, segments in found.items():
            scores = score_timelines(truth, segments, seconds, gaps="ignore")
            figures = (
                f"{each.value:.1%}" for each in (scores.accuracy, scores.edit, scores.f1["0.5"])
            )
            row((f"Live, {lookahead} s ahead" if lookahead else "Whole files") + remark, *figures)


def detected(model, settings, example, lookahead):
    is_live = lookahead is not None
    scorer = TimelineScorer([], model, settings, DetectOptions(lookahead=lookahead), is_live)
    reduced = (values for cells in example.read() for values in model.reduce(cells))
    cells = zip(example.annotation.times.tolist(), reduced, strict=True)
    observations = (Observation(*times, values, {}) for times, values in cells)
    return list(Detector(scorer, live=is_live).segments(observations))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("study", choices=["jigsaws", "joined", "live"])
    parser.add_argument("paths", nargs="+", type=Path)
    arguments = parser.parse_args()
    {"jigsaws": jigsaws, "joined": joined, "live": live}[arguments.study](*arguments.paths)


if __name__ == "__main__":
    main()

"""Print the tables of docs/accuracy.md for one data set. Run again, it computes only what is new.

python scripts/accuracy.py VIDEOS WORK [--only "default;fast"] -- --splits LISTS
"""

import argparse
import shutil
from importlib.util import find_spec
from pathlib import Path

from measuring import actionrec, answer, head, row

NO_KINEMATICS = "--set", "fisher.channels=hog,hof,mbhx,mbhy"

# Each variant: the work folder that it shares, the variant that it is compared with, its options.
VARIANTS = {
    "default": ("default", None, ()),
    "with appearance": ("default", "default", ("--appearance",)),
    "no mirror": ("default", "default", ("--set", "classify.mirror=off")),
    "no kinematics": ("default", "default", NO_KINEMATICS),
    "whole tracks only": ("changed", "default", ("--set", "dense.min_length=0")),
    "tracks across cuts": ("changed", "default", ("--set", "dense.cut=0")),
    "no memory of place": ("changed", "default", ("--set", "dense.place_memory=0")),
    "no stabilising": ("changed", "default", ("--set", "dense.stabilise=false")),
    "every frame": ("changed", "default", ("--set", "video.rate=27.5")),
    # No codebook is built in for the next two, so they are compared with a fitted one.
    "fitted codebooks": ("fitted", "default", ("--set", "fisher.codebook=fit")),
    "the paper's kinematics": (
        "fitted",
        "fitted codebooks",
        ("--set", "kinematic.weighted=false", "--set", "kinematic.smoothing=0"),
    ),
    "no place on the actor": (
        "fitted",
        "fitted codebooks",
        ("--set", "fisher.place=0", "--set", "fisher.focus=0"),
    ),
    "fast": ("fast", "default", ("--preset", "fast")),
    "paper": ("paper", "default", ("--preset", "paper")),
    "paper, no kinematics": ("paper", "paper", ("--preset", "paper", *NO_KINEMATICS)),
    "templates": ("default", None, ("--method", "templates")),
    "templates, fast": ("fast", "templates", ("--method", "templates", "--preset", "fast")),
    "templates, paper": ("paper", "templates", ("--method", "templates", "--preset", "paper")),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos")
    parser.add_argument("work", type=Path)
    parser.add_argument("options", nargs="*", help="for actionrec run, after --")
    parser.add_argument("--only", help="variants, separated by ';'")
    arguments = parser.parse_intermixed_args()

    head("Variant", "Accuracy", "95% interval", "Against", "Points", "95% interval", "p")
    for name, (folder, baseline, options) in VARIANTS.items():
        if arguments.only and name not in arguments.only.split(";"):
            continue
        if "--appearance" in options and not find_spec("transformers"):
            continue
        work, kept = arguments.work / folder, arguments.work / f"{name}.h5"
        actionrec("run", arguments.videos, "-o", work, *arguments.options, *options)
        shutil.copy(
            work / ("templates" if "templates" in options else "fisher") / "predictions.h5", kept
        )
        other = arguments.work / f"{baseline}.h5"
        metrics = answer("evaluate", kept, *[other] * other.exists())
        cells = [
            name,
            f"{metrics['accuracy']:.1%}",
            "{:.1%} to {:.1%}".format(*metrics["interval"]),
        ]
        if paired := metrics.get("comparison"):
            low, high = (100 * end for end in paired["interval"])
            points = f"{100 * paired['difference']:+.1f}"
            cells += [baseline, points, f"{low:+.1f} to {high:+.1f}", f"{paired['p_value']:.2g}"]
        row(*cells, *[""] * (7 - len(cells)))


if __name__ == "__main__":
    main()

"""Draw Figure 6 of Benabbas et al., and time against block size, for any data set.

python scripts/block_study.py VIDEOS WORK study.png [--blocks 5,10] -- --preset paper
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from measuring import actionrec, answer

from actionrec.reports.plots import plain

MOST_NAMED_SUBSETS = 60


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("videos")
    parser.add_argument("work", type=Path)
    parser.add_argument("picture")
    parser.add_argument("options", nargs="*", help="for extract-flow, after --")
    parser.add_argument("--blocks", default="5,10", help="sides in pixels")
    arguments = parser.parse_intermixed_args()
    flow, models, predictions = (arguments.work / n for n in ("flow", "models", "predictions.h5"))
    actionrec("extract-flow", arguments.videos, "-o", flow, "--flow", "sparse", *arguments.options)

    actionrec("build-model", flow, "-o", models)  # so that compiling the kernels is not timed
    actionrec("classify", models, "-o", predictions)

    figure = Figure((13, 4.5), layout="constrained")
    subsets, timing = figure.subplots(1, 2, width_ratios=(4, 1))
    blocks, seconds = [int(side) for side in arguments.blocks.split(",")], []
    for block in blocks:
        build = actionrec(
            "build-model", flow, "-o", models, "--set", f"model.block={block}", "--force", "-j", 1
        )
        seconds.append(
            build.cpu + actionrec("classify", models, "-o", predictions, "--force", "-j", 1).cpu
        )
        metrics = answer("evaluate", predictions, "--subsets")
        subsets.plot(
            [s["accuracy"] for s in metrics["subsets"]], lw=1, label=f"{block}x{block} blocks"
        )

    classes, chosen = metrics["classes"], [subset["classes"] for subset in metrics["subsets"]]
    if len(chosen) <= MOST_NAMED_SUBSETS:
        names = ["".join(str(classes.index(label)) for label in subset) for subset in chosen]
        subsets.set_xticks(range(len(names)), names, rotation=90, size=8)
        subsets.set_xlabel(", ".join(f"{n}: {plain(label)}" for n, label in enumerate(classes)))
    else:
        sizes = list(map(len, chosen))
        subsets.set_xticks(
            [sizes.index(size) for size in sorted(set(sizes))[:-2]], sorted(set(sizes))[:-2]
        )
        subsets.set_xlabel("every subset of the classes, by how many it has")
    subsets.set(ylabel="accuracy", ylim=(0, 1.02))
    subsets.legend()
    timing.plot(blocks, seconds, "o-")
    timing.set(
        xlabel="block side, pixels",
        ylabel="CPU seconds to model and classify",
        ylim=(0, 1.1 * max(seconds)),
    )
    figure.savefig(arguments.picture, dpi=130)


if __name__ == "__main__":
    main()

import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from actionrec import read
from actionrec.cli.main import main
from actionrec.datasets.official import read_official
from tests.helpers import (
    COMMAND,
    ROOT,
    cli,
    cli_json,
    moving_patch,
    rewritten,
    shared,
    stamps,
    write_clip,
)


@pytest.mark.parametrize("name", main.commands)
def test_every_help_has_an_example_whose_options_exist(name):
    examples = cli(name, "--help").stdout.split("Example:")[1].strip().splitlines()
    known = {flag for parameter in main.commands[name].params for flag in parameter.opts}
    assert examples
    for words in map(shlex.split, examples):
        assert words[:2] == ["actionrec", name]
        assert {word for word in words if word.startswith("-")} <= known | {"-"}


def test_shell_completion():
    typed = {
        "_ACTIONREC_COMPLETE": "bash_complete",
        "COMP_WORDS": "actionrec run --preset p",
        "COMP_CWORD": "3",
    }
    assert subprocess.check_output(COMMAND, env=os.environ | typed, text=True) == "plain,paper\n"


def test_the_reference_pages_are_current():
    assert (
        subprocess.run([sys.executable, ROOT / "scripts/reference.py", "--check"]).returncode == 0
    )


def test_the_awkward_files_among_good_clips(own_videos, own_work):
    for path in shared("awkward").iterdir():
        shutil.copy(path, own_videos / "left")
    (own_videos / "left/empty.avi").touch()
    (own_videos / "left/text.avi").write_text("notes\n")
    result = cli("run", own_videos, "-o", own_work, "--protocol", "holdout", status=3)
    causes = {
        "cut-short.avi": "it is cut short",
        "cut-short.mp4": "it is cut short",
        "sound-only": "it has sound",
    }
    for name, cause in (causes | {"empty": "the file is empty", "text": "it is text"}).items():
        assert f"left/{name}: {cause}" in result.stderr
    assert (
        "19 computed, 0 up to date, 5 failed"
        in cli("extract-flow", own_videos, "-o", own_work / "f", status=3).stderr
    )


def generated(folder, names):
    """Tiny clips under real names. Each class moves its own way."""
    labels = sorted(set(names.values()))
    for number, (name, label) in enumerate(names.items()):
        direction = ["left", "down"][labels.index(label)]
        frames = moving_patch(direction, number, frames=17, size=(64, 56), speed=1.3)
        write_clip(folder / name, frames * 40 if "uncomp" in name and len(names) < 8 else frames)
    return folder


@pytest.mark.parametrize("name", ["hmdb51", "jhmdb", "ucf101"])
def test_configs_with_three_official_splits(tmp_path, name):
    lists = shared(f"splits/{name}")
    entries = [entry for entry in read_official(lists) if entry.roles != "000"]
    chosen = {}
    for label in sorted({entry.label for entry in entries})[:2]:
        by_roles = {entry.roles: entry for entry in entries if entry.label == label}
        chosen |= {f"{label}/{entry.name}": label for entry in by_roles.values()}
    options = "-c", ROOT / f"configs/{name}.toml", "--splits", lists, "--preset", "paper"
    metrics = cli_json(
        "run",
        generated(tmp_path / "v", chosen),
        "-o",
        tmp_path / "w",
        *options,
        "--set",
        "dense.stabilise=false",
    )
    assert (metrics["folds"], metrics["clips"], metrics["absent"]) == (
        3,
        len(chosen),
        len(entries) - len(chosen),
    )
    assert metrics["accuracy"] == 1


def test_the_official_kth_config(tmp_path):
    names = {
        f"person{n}_{label}_d1_uncomp.avi": label
        for n in ("02", "11")
        for label in ("boxing", "walking")
    }
    options = (
        "-c",
        ROOT / "configs/kth.toml",
        "--splits",
        shared("splits/kth/00sequences.txt"),
        "--method",
        "templates",
    )
    metrics = cli_json("run", generated(tmp_path / "v", names), "-o", tmp_path / "w", *options)
    assert (metrics["accuracy"], metrics["clips"], metrics["tested"], metrics["absent"]) == (
        1,
        16,
        8,
        2391 - 16,
    )


KTH = {
    f"person{n:02}_{label}_d2_uncomp.avi": label
    for n in (1, 16, 17, 25)
    for label in ("boxing", "walking")
}
ADL = {
    f"{label}S{n}R{r}.avi": label
    for n in (1, 2)
    for r in (1, 3)
    for label in ("answerPhone", "eatSnack")
}
WEIZMANN = {
    f"{label}/{who}_{label}.avi": label
    for who in ("daria", "eli", "ido")
    for label in ("bend", "wave1")
}


@pytest.mark.parametrize(
    ("name", "clips", "folds", "tested"),
    [
        ("kth-by-person", KTH, 1, 4),
        ("kth-leave-one-out", KTH, 8, 8),
        ("adl", ADL, 8, 8),
        ("weizmann", WEIZMANN, 3, 6),
    ],
)
def test_configs_that_read_the_names(tmp_path, name, clips, folds, tested):
    options = "-c", ROOT / f"configs/{name}.toml", "--preset", "paper", "--method", "templates"
    metrics = cli_json("run", generated(tmp_path / "v", clips), "-o", tmp_path / "w", *options)
    assert (metrics["folds"], metrics["tested"], metrics["classes"]) == (
        folds,
        tested,
        sorted(set(clips.values())),
    )


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("method", ["fisher", "templates"])
def test_make_runs_shards_with_awkward_names_and_then_has_nothing_to_do(
    own_videos, work, tmp_path, method
):
    videos, out = own_videos.rename(tmp_path / "it's $(a) #1"), tmp_path / "w w"
    (videos / "left/p0_left.avi").rename(videos / "left/p0_#-(a)[b]!&;+~@.avi")
    (videos / "-bad.avi").touch()
    variables = {
        "VIDEOS": videos,
        "WORK": out,
        "METHOD": method,
        "SHARDS": 2,
    }
    variables |= {
        "PROTOCOL": "leave-one-subject-out",
        "SUBJECT": "^(p[0-9]|-bad).*$",
        "ACTIONREC": shlex.join(COMMAND),
    }

    def make(target):
        command = [
            "make",
            "-j",
            "2",
            "-f",
            ROOT / "scripts/Makefile",
            target,
            *(f"{k}={v}" for k, v in variables.items()),
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    make("classify")
    ours, theirs = (read(folder / method / "predictions.h5").arrays for folder in (out, work))
    np.testing.assert_allclose(ours["scores"], theirs["scores"], atol=1e-5)
    before = stamps(out)
    make("classify")
    assert rewritten(before, out) == []

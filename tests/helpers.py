"""Generated clips, and the command line run in this process or in its own."""

import json
import os
import signal
import subprocess
import sys
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from actionrec import read
from actionrec.cli.main import main
from actionrec.settings.schema import Settings, Video
from actionrec.store.artifact import Header
from actionrec.store.predictions import NO_MOTION, Predictions

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "actionrec"]
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "down": (0, 1)}
# Codebooks that are fitted to the training clips, and small enough to keep the tests quick
FITTED = ("--set=fisher.codebook=fit", "--set=fisher.samples=1500", "--set=fisher.iterations=3")
BY_SUBJECT = ("--protocol", "leave-one-subject-out", "--subject", "^(p[0-9]+)_")


def shared(name):
    """A path in the public research data, or a skip."""
    folder = os.environ.get("ACTIONREC_TEST_DATA")
    if not folder or not Path(folder, name).exists():
        pytest.skip("needs ACTIONREC_TEST_DATA")
    return Path(folder, name)


def full_rate(**settings):
    """Video settings under which no frame of ordinary video is skipped."""
    return Video(**{"rate": 27.5} | settings)


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).uniform(0, 255, (height, width)).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.6)
    return np.clip(128 + 45 * (smooth - smooth.mean()) / smooth.std(), 0, 255).astype(np.uint8)


def shifted(image, dx, dy):
    matrix = np.float32([[1, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(
        image, matrix, image.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def moving_patch(direction, seed=0, frames=20, size=(112, 96), speed=1.5):
    """Grey frames of a textured square that passes through the middle of a still scene."""
    (width, height), (dx, dy) = size, DIRECTIONS[direction]
    scene, cloth = texture(height, width, seed), texture(height, width, seed + 1000)
    mask = np.zeros_like(scene)
    mask[height // 2 - 14 : height // 2 + 14, width // 2 - 14 : width // 2 + 14] = 255
    steps = (np.arange(frames) - frames / 2) * speed
    return [
        np.where(shifted(mask, dx * s, dy * s) > 127, shifted(cloth, dx * s, dy * s), scene)
        for s in steps
    ]


def write_clip(
    path, frames, *, codec="mpeg4", rate=25, ticks=None, pixels="yuv420p", prepare=None, **options
):
    """`ticks` are times in 1/rate seconds. `prepare` may change the container and stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", **options) as container:
        stream = container.add_stream(codec, rate=rate)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.bit_rate = pixels, 40 * frames[0].size
        if prepare:
            prepare(container, stream)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(image), "gray" if image.ndim == 2 else "rgb24"
            )
            frame.pts = number if ticks is None else ticks[number]
            frame.time_base = Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_dataset(folder, people=3, labels=tuple(DIRECTIONS), **options):
    for number, label in enumerate(labels):
        for person in range(people):
            frames = moving_patch(label, 10 * person + number, **options)
            write_clip(folder / label / f"p{person}_{label}.avi", frames)
    return folder


def cli(*arguments, status=0):
    """Run a command here, on one core unless it says otherwise."""
    arguments = list(map(str, arguments))
    command = main.commands.get(arguments[0])
    if command and "-j" not in arguments and any(p.name == "jobs" for p in command.params):
        arguments[1:1] = ["-j", "1"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs ignore Ctrl-C, and pass that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = pipes | {"preexec_fn": heed} | options
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def stamps(folder):
    """Every file, with what changes when it is written again."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in files}


def rewritten(before, folder):
    return sorted(name for name, stamp in stamps(folder).items() if before.get(name) != stamp)


def assert_same(first, second):
    np.testing.assert_equal(read(first).arrays, read(second).arrays)


def predictions(truth, scores, *, classes="abcdefghijklm", folds=None, protocol="kfold"):
    scores = np.array(scores, float)
    classes, judged = np.array(list(classes))[: scores.shape[1]], np.isfinite(scores).any(axis=1)
    fold = np.array(folds or [0] * len(scores))
    names = np.unique(fold).astype(str)
    return Predictions(
        Header("predictions", "", Settings()),
        classes,
        clip=np.array([f"{classes[label]}/{n}" for n, label in enumerate(truth)]),
        label=classes[list(truth)],
        fold=fold,
        predicted=np.where(judged, classes[scores.argmax(axis=1)], ""),
        scores=scores,
        problem=np.where(judged, "", NO_MOTION),
        fold_names=names,
        fold_choices=names,
        failed_clips=names[:0],
        failed_causes=names[:0],
        counts={
            "protocol": protocol,
            "grouping": "",
            "clips": len(scores),
            "absent": 0,
            "unlabelled": 0,
        },
    )

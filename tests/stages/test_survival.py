"""Real processes, which are stopped, killed, raced and starved."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from actionrec.datasets.clips import Clip
from actionrec.stages.runner import Job, Target, own_share, run_jobs
from actionrec.stages.workers import ExecutionOptions, allowed_cores
from actionrec.store.artifact import Header, status
from tests.helpers import (
    BY_SUBJECT,
    COMMAND,
    ROOT,
    assert_same,
    cli,
    moving_patch,
    stamps,
    start,
    wait_for,
    write_clip,
)


def fill(fatal, files):
    if fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    files["models"].put({"value": [1]})


def check_that_a_death_costs_one_clip(folder, work):
    header = Header("models", "x")
    targets = [Target(folder / f"{n}.h5", header) for n in range(8)]
    jobs = [Job(f"clip{n}", {"models": targets[n]}, partial(fill, n == 3)) for n in range(8)]
    failures = run_jobs("test", jobs, work)
    assert list(failures) == ["clip3"]
    assert "worker died" in failures["clip3"]
    states = [status(each.path, header).state for each in targets]
    assert states == ["done"] * 3 + ["failed"] + ["done"] * 4
    assert len(list(folder.iterdir())) == 8


def test_a_worker_that_dies_costs_its_clip(tmp_path):
    check_that_a_death_costs_one_clip(tmp_path, ExecutionOptions(jobs=2))


def test_dask_gives_the_same_predictions_and_survives_a_death(videos, work, tmp_path):
    distributed = pytest.importorskip("distributed")
    address = tmp_path / "scheduler.json"
    common = (
        "--scheduler-file",
        address,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
    }
    commands = [("scheduler", "--port", "0"), *[("worker", "--nthreads", "1")] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *common],
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        for command in commands
    ]
    try:
        with distributed.Client(scheduler_file=str(address), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            scheduler = client.scheduler.address
        cli("run", videos, "-o", tmp_path / "w", *BY_SUBJECT, "--scheduler", scheduler)
        assert_same(tmp_path / "w/fisher/predictions.h5", work / "fisher/predictions.h5")
        check_that_a_death_costs_one_clip(tmp_path / "jobs", ExecutionOptions(scheduler=scheduler))
    finally:
        for process in processes[::-1]:
            process.terminate()
            process.wait()


def test_sigkill_at_random_moments_changes_nothing(videos, work):
    script = sys.executable, ROOT / "scripts/kill_and_resume.py", videos, "--kills", "3"
    result = subprocess.run([*script, "--", *BY_SUBJECT, "-j", "1"], capture_output=True, text=True)
    assert "none was redone" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_workers(tmp_path, work, number, code):
    for n in range(4):
        write_clip(tmp_path / f"v/{n}.avi", moving_patch("left", n) * 60)
    process = start(
        "extract-flow", tmp_path / "v", "-o", tmp_path / "f", "-j", 2, start_new_session=True
    )
    wait_for(lambda: (tmp_path / "f/index.h5").exists() and any((tmp_path / "f").glob(".*.tmp")))
    workers = psutil.Process(process.pid).children(recursive=True)
    send = os.killpg if number == signal.SIGINT else os.kill  # Ctrl-C reaches them all
    send(process.pid, number)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == code
    assert number == signal.SIGKILL or b"Traceback" not in errors
    assert len(workers) >= 2
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 30)


def test_two_processes_on_one_folder_do_no_harm(videos, work, tmp_path):
    processes = [
        start("run", videos, "-o", tmp_path, *BY_SUBJECT, "--keep-tracks", "-j", 1)
        for _ in range(2)
    ]
    for process in processes:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert_same(tmp_path / "fisher/predictions.h5", work / "fisher/predictions.h5")
    assert stamps(tmp_path / "fisher").keys() == stamps(work / "fisher").keys()


@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_is_a_clear_error(videos, work, tmp_path, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start("extract-flow", videos, "-o", tmp_path, "-j", 1, preexec_fn=limit)
    errors = process.communicate()[1].decode()
    assert process.returncode == 1, errors
    assert "cannot be written" in errors
    assert "Traceback" not in errors
    assert set(stamps(tmp_path)) <= {"index.h5"}


def unprivileged():
    """A prefix for commands that takes away root's right to write anywhere."""
    if os.geteuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root can write anywhere, and there is no setpriv")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_a_read_only_install_with_no_home_runs_and_an_unwritable_output_is_an_error(work, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(
        ROOT / "actionrec", site / "actionrec", ignore=shutil.ignore_patterns("__pycache__")
    )
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    environment = {"HOME": str(site / "home"), "PATH": os.environ["PATH"]}

    def build(out):
        command = [
            *unprivileged(),
            *COMMAND,
            "build-kinematic",
            work / "fisher/flow",
            "-j",
            "1",
            "-o",
            out,
        ]
        return subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)

    done, refused = build(tmp_path / "out"), build(site / "out")
    subprocess.run(["chmod", "-R", "u+w", site], check=True)
    assert done.returncode == 0, done.stderr
    assert_same(tmp_path / "out/left/p0_left.h5", work / "fisher/kinematic/left/p0_left.h5")
    assert not any(site.rglob("__pycache__"))
    assert refused.returncode == 1
    assert "Permission denied" in refused.stderr


def test_one_job_starts_no_library_threads(videos, work, tmp_path):
    process, most = start("extract-flow", videos, "-o", tmp_path, "-j", 1), 0
    while process.poll() is None:
        most = max(most, psutil.Process(process.pid).num_threads())
    assert b"\r" not in process.communicate()[1]
    assert (process.returncode, most) == (0, 1)


def test_slurm_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert allowed_cores() == 1


def test_shards_are_balanced_by_size():
    clips = [Clip(str(n), "", size=size) for n, size in enumerate([1, 9, 3, 3, 3, 1])]
    assert [own_share(clips, ExecutionOptions(shard=(n, 2))) for n in range(2)] == [
        [0, 1],
        [2, 3, 4, 5],
    ]

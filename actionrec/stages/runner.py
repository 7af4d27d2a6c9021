"""The one runner: it makes the artifacts that are not up to date, and keeps failures with clips."""

import heapq
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from actionrec.datasets.clips import Clip
from actionrec.errors import ActionrecError, ClipError
from actionrec.progress import progress
from actionrec.stages.workers import ExecutionOptions, in_workers
from actionrec.store.artifact import Header, Writer, status, writing
from actionrec.store.atomic import sweep
from actionrec.store.index import Index

log = logging.getLogger(__name__)

type Failures = dict[str, str]  # the cause, by clip id
type Fill = Callable[[Mapping[str, Writer]], None]  # writes into open artifacts, which come by kind


@dataclass(frozen=True)
class Target:
    """An artifact that should exist."""

    path: Path
    header: Header

    @property
    def is_done(self) -> bool:
        return status(self.path, self.header).state == "done"


@dataclass(frozen=True)
class Job:
    """Work that makes one or more artifacts together, such as all that comes from one decoding."""

    name: str
    targets: Mapping[str, Target]  # by kind
    fill: Fill  # is given only the targets that are not done


def clip_jobs(
    indexes: Sequence[Index], positions: Iterable[int], fill: Callable[[int], Fill]
) -> list[Job]:
    """Make a job for each of some clips, in folders that all list the same clips.

    The largest come first, so that no core is left with one at the end.
    """
    clips = indexes[0].clips
    return [
        Job(clips[n].id, {i.kind: Target(i.path(n), i.header(n)) for i in indexes}, fill(n))
        for n in sorted(positions, key=lambda n: -clips[n].size)
    ]


def own_share(clips: list[Clip], execution: ExecutionOptions) -> list[int]:
    """List this shard's clips. From the largest down, each goes to the least loaded shard."""
    which, count = execution.shard or (0, 1)
    loads, own = [(0, shard) for shard in range(min(count, len(clips)))], []
    for n in sorted(range(len(clips)), key=lambda n: -clips[n].size):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + max(clips[n].size, 1), shard))
        if shard == which:
            own.append(n)
    return sorted(own)


def run_jobs(title: str, jobs: list[Job], execution: ExecutionOptions) -> Failures:
    """Make the artifacts that are not up to date, and give the causes of any failures.

    A clip that failed before is tried again, since the cause may have passed.
    """
    due = [job for job in jobs if _due(job, force=execution.force)]
    results = in_workers(partial(_execute, force=execution.force), due, execution, _record_death)
    failed = sorted(
        (due[n].name, cause) for n, cause in progress(results, title, len(due)) if cause
    )
    sweep(target.path for job in jobs for target in job.targets.values())
    counts = f"{len(due) - len(failed)} computed, {len(jobs) - len(due)} up to date"
    log.info("%s: %s%s", title, counts, f", {len(failed)} failed" if failed else "")
    return dict(failed)


def report_failures(failures: Mapping[str, str]) -> None:
    """Log each failed clip with its cause."""
    for name, cause in failures.items():
        log.warning("%s: %s", name, cause)


def _due(job: Job, *, force: bool) -> dict[str, Target]:
    return {kind: target for kind, target in job.targets.items() if force or not target.is_done}


def _execute(job: Job, *, force: bool) -> str:
    """Make a job's artifacts, and give the cause if its clip fails."""
    due = _due(job, force=force)  # again, since another process may have made them meanwhile
    job = replace(job, targets=due)
    try:
        with ExitStack() as stack:
            files = {k: stack.enter_context(writing(t.path, t.header)) for k, t in due.items()}
            if files:
                job.fill(files)
    except ClipError as error:
        return _record(job, str(error))
    except ActionrecError:
        raise
    except Exception as error:  # whatever one clip provokes in a library must not end a long run
        return _record(job, f"unexpected {type(error).__name__}: {error}")
    return ""


def _record_death(job: Job) -> str:
    unfinished = replace(job, targets=_due(job, force=False))
    return _record(unfinished, "its worker died, twice; it may need more memory than there is")


def _record(job: Job, cause: str) -> str:
    """Store the cause of a failure in place of the job's artifacts, and give it as stored."""
    cause = cause.encode(errors="replace").decode()
    for target in job.targets.values():
        if status(target.path, target.header).error != cause:
            with writing(target.path, target.header) as file:
                file.note(error=cause)
    return cause

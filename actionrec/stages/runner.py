"""The one runner: it makes the artifacts that are not up to date, and keeps failures with clips."""

import heapq
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from actionrec.datasets.clips import Clip
from actionrec.errors import ActionrecError, ClipError
from actionrec.stages.progress import progress
from actionrec.stages.workers import Work, in_workers
from actionrec.store.artifact import Header, Writer, status, writing
from actionrec.store.atomic import sweep
from actionrec.store.index import Index, Source
from actionrec.store.kinds import KINDS

log = logging.getLogger(__name__)

Failures = dict[str, str]  # the cause, by clip id


@dataclass(frozen=True)
class Job:
    name: str
    path: Path
    header: Header
    fill: Callable[[Writer], None]


@dataclass(frozen=True)
class Outcome:
    index: Index
    failures: Failures


def clip_jobs(
    index: Index, positions: Iterable[int], fill: Callable[[int], Callable[[Writer], None]]
) -> list[Job]:
    """Jobs for some of a folder's clips, the largest first, so that no core is left with one."""
    ordered = sorted(positions, key=lambda n: -index.clips[n].size)
    return [Job(index.clips[n].id, index.path(n), index.header(n), fill(n)) for n in ordered]


def own_share(clips: list[Clip], work: Work) -> list[int]:
    """This shard's clips: from the largest down, each goes to the shard that has least so far."""
    which, count = work.shard or (0, 1)
    loads, own = [(0, shard) for shard in range(min(count, len(clips)))], []
    for n in sorted(range(len(clips)), key=lambda n: -clips[n].size):
        load, shard = loads[0]
        heapq.heapreplace(loads, (load + max(clips[n].size, 1), shard))
        if shard == which:
            own.append(n)
    return sorted(own)


def run_jobs(title: str, jobs: list[Job], work: Work) -> Failures:
    """A clip that failed before is tried again, since the cause may have passed."""
    due = [job for job in jobs if status(job.path, job.header).state != "done" or work.force]
    results = in_workers(partial(_execute, force=work.force), due, work, _record_death)
    failed = sorted(
        (due[n].name, cause) for n, cause in progress(results, title, len(due)) if cause
    )
    sweep(job.path for job in jobs)
    counts = f"{len(due) - len(failed)} computed, {len(jobs) - len(due)} up to date"
    log.info("%s: %s%s", title, counts, f", {len(failed)} failed" if failed else "")
    return dict(failed)


def report_failures(failures: Mapping[str, str]) -> None:
    for name, cause in failures.items():
        log.warning("%s: %s", name, cause)


def run_per_clip(
    source: Index, index: Index, make: Callable[[Source, Writer], None], work: Work
) -> Outcome:
    """Make each clip's artifact from its artifact in `source`."""
    share = own_share(index.clips, work)
    source.failures(share)
    index.write()
    jobs = clip_jobs(index, share, lambda n: partial(make, source.source(n)))
    return Outcome(index, run_jobs(KINDS[index.kind].command, jobs, work))


def _execute(job: Job, *, force: bool) -> str:
    """Make one artifact, and give the cause if its clip fails."""
    if not force and status(job.path, job.header).state == "done":  # by another process, meanwhile
        return ""
    try:
        with writing(job.path, job.header) as file:
            job.fill(file)
    except ClipError as error:
        return _record(job, str(error))
    except ActionrecError:
        raise
    except Exception as error:  # whatever one clip provokes in a library must not end a long run
        return _record(job, f"unexpected {type(error).__name__}: {error}")
    return ""


def _record_death(job: Job) -> str:
    return _record(job, "its worker died, twice; it may need more memory than there is")


def _record(job: Job, cause: str) -> str:
    cause = cause.encode(errors="replace").decode()
    if status(job.path, job.header).error != cause:
        with writing(job.path, job.header) as file:
            file.note(error=cause)
    return cause

"""The videos and posters in a report's folder. Finished ones are never made again."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from actionrec.datasets.media import REPORT_MEDIA
from actionrec.errors import ClipError, NoFrames, some_of
from actionrec.evaluation.timelines import found_under
from actionrec.progress import progress
from actionrec.reports.folder import ReportRequest
from actionrec.stages.workers import WORKER_DIED, ExecutionOptions, in_workers
from actionrec.store.artifact import fingerprint
from actionrec.store.atomic import publishing
from actionrec.video.decode import duration
from actionrec.video.frames import WHOLE, Span
from actionrec.video.playable import join_previews, repackage, small_frames
from actionrec.video.seeking import list_frames
from actionrec.video.write import write_video

log = logging.getLogger(__name__)

_VERSION = 1
_CLIP_SIDE, _RECORDING_SIDE, _POSTER_SIDE = 240, 360, 160  # pixels, of the shorter side
_CLIP_RATE, _RECORDING_RATE = 30, 15  # the most frames a second, when a video is encoded again
_PART_SECONDS = 120  # of a recording, which one worker encodes
_NOT_FOUND = "the video was not found"


@dataclass(frozen=True)
class Media:
    """A video in a report, or the reason why there is none."""

    video: str = ""  # a path from the page. A clip's poster has the same name, with .jpg
    problem: str = ""


@dataclass(frozen=True)
class _Job:
    source: Path
    span: Span
    picture_rate: float
    out: Path


def clip_media(
    request: ReportRequest, clips: Sequence[tuple[str, Span]], picture_rate: float
) -> list[Media]:
    """Give each clip, as a source and a span, a video and a poster in the report's folder."""
    jobs = _jobs(request, clips, picture_rate)
    waiting = [job for job in _distinct(jobs) if not (job.out.exists() and _poster(job).exists())]
    problems = _run(_make_clip, waiting, request)
    return _outcomes(
        clips, jobs, {job.out: why for job, why in zip(waiting, problems, strict=True)}
    )


def recording_media(
    request: ReportRequest, videos: Sequence[str], picture_rate: float
) -> list[Media]:
    """Give each whole recording a video. One that must be encoded is shared out in parts."""
    recordings = [(video, WHOLE) for video in videos]
    jobs = _jobs(request, recordings, picture_rate, "recording")
    waiting = [job for job in _distinct(jobs) if not job.out.exists()]
    _run(_repackage, waiting, request)

    parts = {job: _parts(job) for job in waiting if not job.out.exists()}
    unmade = [part for own in parts.values() for part in own if not part.out.exists()]
    if unmade:
        log.info("report: encoding video for the browser; --report-video none leaves it out")
    part_problems = dict(zip(unmade, _run(_make_part, unmade, request), strict=True))
    problems = {}
    for job, own in parts.items():
        if made := [part.out for part in own if part.out.exists()]:
            _join(made, job.out)
        causes = filter(None, map(part_problems.get, own))
        problems[job.out] = next(causes, "" if made else "it has no frames")
    return _outcomes(recordings, jobs, problems)


def source_of(request: ReportRequest, video: str) -> Path | None:
    """Find a video where it was, or else under the folder that `--videos` gave."""
    if request.video_folder and video and not os.path.exists(video):
        # A data set may have one file name under several labels, so the folders count first.
        parts = Path(video).parts
        tails = (request.video_folder.joinpath(*parts[n:]) for n in range(1, len(parts)))
        moved = next(filter(os.path.exists, tails), None)
        video = str(moved) if moved else found_under(request.video_folder, video)
    return Path(video).absolute() if os.path.isfile(video) or os.path.isdir(video) else None


def _jobs(
    request: ReportRequest,
    wanted: Sequence[tuple[str, Span]],
    picture_rate: float,
    use: str = "clip",
) -> list[_Job | None]:
    """Name each video by what it is made from. One that cannot be found gets None."""
    jobs: list[_Job | None] = []
    for name, span in wanted:
        if (source := source_of(request, name)) is None:
            jobs.append(None)
            continue
        version = source.stat().st_size, source.stat().st_mtime_ns
        made_from = fingerprint(_VERSION, use, ascii((str(source), span)), version, picture_rate)
        out = request.folder.absolute() / REPORT_MEDIA / f"{made_from}.mp4"
        jobs.append(_Job(source, span, picture_rate, out))
    return jobs


def _distinct(jobs: Sequence[_Job | None]) -> list[_Job]:
    return list(dict.fromkeys(job for job in jobs if job))


def _run(make: Callable[[_Job], str], jobs: list[_Job], request: ReportRequest) -> list[str]:
    """Share jobs among the cores, and give each one's problem, which is empty if it had none."""
    execution = ExecutionOptions(jobs=request.jobs)
    results = in_workers(make, jobs, execution, lambda _: WORKER_DIED)
    return [problem for _, problem in sorted(progress(results, "report", len(jobs)))]


def _outcomes(
    wanted: Sequence[tuple[str, Span]], jobs: Sequence[_Job | None], problems: Mapping[Path, str]
) -> list[Media]:
    outcomes, troubled = [], {}
    for (source, _), job in zip(wanted, jobs, strict=True):
        problem = problems.get(job.out, "") if job else _NOT_FOUND
        video = f"{REPORT_MEDIA}/{job.out.name}" if job and job.out.exists() else ""
        outcomes.append(Media(video, problem))
        if problem:
            troubled[source] = f"{source or 'an unnamed source'} ({problem})"
    if troubled:
        remedy = ". `evaluate --videos FOLDER` finds moved videos" if None in jobs else ""
        log.warning("the report cannot play %s%s", some_of(troubled.values(), 3), remedy)
    return outcomes


def _poster(job: _Job) -> Path:
    return job.out.with_suffix(".jpg")


def _make_clip(job: _Job) -> str:
    try:
        if job.span == WHOLE:
            _repackage(job)
        if not job.out.exists():
            frames = small_frames(
                job.source,
                job.span,
                side=_CLIP_SIDE,
                rate=_CLIP_RATE,
                picture_rate=job.picture_rate,
            )
            with publishing(job.out) as path:
                write_video(path, frames, preview=True)
        _write_poster(job)
    except ClipError as error:
        return str(error)
    return ""


def _write_poster(job: _Job) -> None:
    """Take the middle frame of the finished video, in which the action is most often under way."""
    middle = Span(first=len(list_frames(job.out).ticks) // 2)
    frames = small_frames(
        job.out, middle, side=_POSTER_SIDE, rate=_CLIP_RATE, picture_rate=job.picture_rate
    )
    _, image = next(frames)
    with publishing(_poster(job)) as path:
        Image.fromarray(image).save(path, "JPEG", quality=80)


def _repackage(job: _Job) -> str:
    try:
        with publishing(job.out) as path:
            if not repackage(job.source, path):
                raise ClipError("browsers cannot play it as it is")
    except ClipError as error:
        return str(error)
    return ""


def _parts(job: _Job) -> list[_Job]:
    try:
        count = max(round(duration(job.source, job.picture_rate) / _PART_SECONDS), 1)
    except ClipError:  # the one part meets the same problem, and tells of it
        count = 1
    limits = [*range(0, count * _PART_SECONDS, _PART_SECONDS), math.inf]
    return [
        replace(
            job, span=Span(limits[n], limits[n + 1]), out=job.out.with_stem(f"{job.out.stem}-{n}")
        )
        for n in range(count)
    ]


def _make_part(job: _Job) -> str:
    try:
        frames = small_frames(
            job.source, job.span, side=_RECORDING_SIDE, rate=_RECORDING_RATE,
            picture_rate=job.picture_rate,
        )  # fmt: skip
    except NoFrames:  # the recording pauses here
        return ""
    except ClipError as error:
        return str(error)
    with publishing(job.out) as path:
        write_video(path, frames, preview=True, start=0.0)
    return ""


def _join(parts: Sequence[Path], out: Path) -> None:
    with publishing(out) as path:
        if len(parts) == 1:
            parts[0].rename(path)
        else:
            join_previews(parts, path)
    for part in parts:
        part.unlink(missing_ok=True)

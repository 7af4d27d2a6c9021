"""fit-codebook and encode-fisher: tracks to one Fisher vector for each clip and channel."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from actionrec.arrays import Arrays
from actionrec.errors import ActionrecError, some_of
from actionrec.fisher import channels
from actionrec.fisher.codebook import Codebook, fit_codebook
from actionrec.fisher.sampling import quotas
from actionrec.settings.resolve import Changes
from actionrec.settings.schema import Settings
from actionrec.stages.fisher_plan import PLACE, FisherFolder, Inputs, plan_fisher
from actionrec.stages.runner import Job, Outcome, clip_jobs, own_share, run_jobs
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.artifact import Header, Writer, status
from actionrec.store.index import Source, made_by

Sources = dict[str, Source]  # of one clip, by channel and for its place


def fit_codebooks(
    flow: Path, kinematic: Path | None, out: Path, changes: Changes, work: Work
) -> None:
    fisher, inputs = plan_fisher(flow, kinematic, out, changes)
    fisher.index.write()
    _fit_all(fisher, inputs, work)


def encode_fisher(
    flow: Path, kinematic: Path | None, out: Path, changes: Changes, work: Work
) -> Outcome:
    fisher, inputs = plan_fisher(flow, kinematic, out, changes)
    if work.shard and any(status(j.path, j.header).state != "done" for j in _fits(fisher, inputs)):
        raise ActionrecError(
            f"{out} has no current codebooks. "
            "Before the shards, run fit-codebook with the same options"
        )
    fisher.index.write()
    if not work.shard:
        _fit_all(fisher, inputs, work)
    share, jobs = own_share(fisher.index.clips, work), []
    for group in range(len(fisher.groups)):
        index, used = fisher.vectors(group)
        encode = partial(_encode, fisher.codebooks(group))
        jobs += clip_jobs(
            index,
            np.intersect1d(share, used).astype(int).tolist(),
            lambda n, encode=encode: partial(encode, _sources(inputs, inputs, n)),  # type: ignore[misc]
        )
    return Outcome(fisher.index, run_jobs("encode-fisher", jobs, work))


def statistics(codebooks: Mapping[str, Codebook], motion: Arrays) -> Arrays:
    """Of some tracks, by channel. Those of a clip's pieces add up."""
    return {
        name: codebook.statistics(channels.descriptors(name, motion), motion[PLACE])
        for name, codebook in codebooks.items()
    }


def fisher_vectors(codebooks: Mapping[str, Codebook], parts: Iterable[Arrays]) -> Arrays:
    """By channel, as they are stored, from one or more sets of statistics."""
    totals: Arrays = {}
    for part in parts:
        totals = {name: sums + totals.get(name, 0) for name, sums in part.items()}
    return {name: codebooks[name].vector(sums).astype(np.float16) for name, sums in totals.items()}


@lru_cache(maxsize=64)
def load_codebook(source: Source) -> Codebook:
    with source.open() as file:
        return Codebook.from_arrays(file.group())


def _sources(inputs: Inputs, names: Iterable[str], n: int) -> Sources:
    return {name: inputs[name].source(n) for name in names}


def _fits(fisher: FisherFolder, inputs: Inputs) -> list[Job]:
    settings, jobs = fisher.index.settings, []
    for group in range(len(fisher.groups)):
        # In the order of their content, so that renaming clips changes no codebook.
        clips = sorted(fisher.fitted_on(group).tolist(), key=inputs[PLACE].fingerprints.__getitem__)
        for channel, target in fisher.codebooks(group).items():
            header = Header(kinds.CODEBOOK, target.fingerprint, made_by(kinds.CODEBOOK, settings))
            sources = [_sources(inputs, (PLACE, channel), n) for n in clips]
            jobs.append(
                Job(
                    target.path.stem, target.path, header, partial(_fit, channel, sources, settings)
                )
            )
    return jobs


def _fit_all(fisher: FisherFolder, inputs: Inputs, work: Work) -> None:
    if failures := run_jobs("fit-codebook", _fits(fisher, inputs), work):
        raise ActionrecError(
            "fitting failed for " + some_of(f"{k} ({v})" for k, v in failures.items())
        )


def _pieces(sources: Sources) -> Iterator[Arrays]:
    """A clip's tracks, joined from the files that hold their parts."""
    with ExitStack() as stack:
        streams = [
            stack.enter_context(source.open()).pieces(
                [channels.stored_as(name) for name in sources if sources[name] == source]
            )
            for source in dict.fromkeys(sources.values())
        ]
        for parts in zip(*streams, strict=True):
            yield {name: array for part in parts for name, array in part.items()}


def _fit(channel: str, clips: list[Sources], settings: Settings, file: Writer) -> None:
    counts = np.zeros(len(clips), int)
    for n, sources in enumerate(clips):
        with sources[PLACE].open() as flow:
            counts[n] = flow.count(PLACE)
    if counts.sum() < 2:
        raise ActionrecError(
            "the training clips have no tracks to learn from: nothing in them moves"
        )
    random, kept = np.random.default_rng(settings.fisher.seed), []
    for sources, count, quota in zip(
        clips, counts, quotas(counts, settings.fisher.samples), strict=True
    ):
        rows = np.sort(random.choice(count, quota, replace=False))
        for piece in _pieces(sources):
            size = len(piece[PLACE])
            kept.append({name: a[rows[(rows >= 0) & (rows < size)]] for name, a in piece.items()})
            rows -= size
    sample = {name: np.concatenate([piece[name] for piece in kept]) for name in kept[0]}
    mirror = channels.mirror(channel, settings.dense)
    codebook = fit_codebook(
        channels.descriptors(channel, sample), settings.fisher, sample[PLACE], mirror
    )
    file.put(codebook.arrays())


def _encode(codebook_files: Sources, sources: Sources, file: Writer) -> None:
    codebooks = {name: load_codebook(source) for name, source in codebook_files.items()}
    file.put(
        fisher_vectors(codebooks, (statistics(codebooks, piece) for piece in _pieces(sources)))
    )

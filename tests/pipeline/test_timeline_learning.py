"""Learning from generated cells, where what can be known is known."""

import numpy as np

from actionrec.datasets.annotations import Bout
from actionrec.evaluation.segments import score_timelines
from actionrec.features.base import Channel
from actionrec.pipeline.detection import Detector, Observation
from actionrec.pipeline.scorers import DetectOptions, TimelineScorer
from actionrec.pipeline.timeline_learning import Example, learn_timelines
from actionrec.settings.schema import Settings, Timeline
from actionrec.timelines.tiers import Annotation

CHANNELS = [Channel("frame/x", "histogram"), Channel("actor/x", "histogram")]
LOOKS = {"a": 0, "b": 1, "rare": 2, "also": 3, "after a": 4, "after b": 4}


def example(bouts, seed, cells=200, signal=4):
    """Only the view on the actor shows anything."""
    random = np.random.default_rng(seed)
    times = (np.arange(cells)[:, None] + np.array([0, 1])) / 2
    frame, actor = random.normal(size=(2, cells, 20))
    for bout in bouts:
        actor[round(2 * bout.start) : round(2 * bout.end), LOOKS[bout.label]] += signal
    described = {"frame/x": frame, "actor/x": actor, "activity": np.ones((cells, 1))}
    return Example(Annotation(bouts, times), np.ones(cells), seed, lambda: iter([described]))


def judged(model, test, *, live=False):
    scorer = TimelineScorer([], model, Settings(), DetectOptions(), live)
    cells = zip(test.annotation.times.tolist(), model.reduce(next(test.read())), strict=True)
    return scorer, [Observation(*times, values, {}) for times, values in cells]


def scored(model, test):
    scorer, observations = judged(model, test)
    found = list(Detector(scorer).segments(observations))
    return score_timelines([test.annotation.bouts], [found], [100], gaps="background")


def test_a_rare_behaviour_and_an_overlapping_one_are_found():
    def bouts(seed):
        rare = 60 + 3 * seed
        own = [Bout(5 + seed, 25, "a"), Bout(30, 50 - seed, "b"), Bout(rare, rare + 2, "rare")]
        return [*own, Bout(15 + 2 * seed, 40, "also")]

    model = learn_timelines([example(bouts(n), n) for n in range(4)], CHANNELS, Timeline())
    result = scored(model, example(bouts(5), 5))
    assert [(each.true_bouts, each.found_bouts) for each in result.per_class] == [(1, 1)] * 4
    assert (result.f1["0.5"].value, result.accuracy.value > 0.93) == (1, True)
    assert "actor" in model.reductions


def ordered(seed):
    """Two behaviours look the same, and only what came before tells them apart."""
    firsts = np.random.default_rng(seed).choice(["a", "b"], 10).tolist()
    return [
        bout
        for start, first in zip(range(0, 100, 10), firsts, strict=True)
        for bout in (Bout(start, start + 4, first), Bout(start + 4, start + 10, f"after {first}"))
    ]


def test_context_tells_apart_what_looks_the_same_and_a_stream_gets_the_files_scores():
    model = learn_timelines([example(ordered(0), 0)], CHANNELS, Timeline())
    test = example(ordered(9), 9)
    assert scored(model, test).accuracy.value > 0.9

    scorer, observations = judged(model, test)
    detector = Detector(scorer, remember=True)
    list(detector.segments(observations))
    whole = model.scores(test.annotation.times, np.array([each.values for each in observations]))
    in_pieces = np.concatenate([each.evidence for each in detector.scores])
    np.testing.assert_allclose(in_pieces, whole.evidence, atol=1e-3)

    scorer, observations = judged(model, test, live=True)
    detector = Detector(scorer, live=True)
    delays = [each.end - segment.end for each in observations for segment in detector.add(each)]
    assert len(delays) >= 17
    assert max(delays) <= 3 + 0.5 + 0.21  # the lookahead, a cell, and a boundary's shift


def test_a_rest_that_training_never_showed_is_background():
    bouts = [Bout(5, 40, "a"), Bout(60, 90, "b")]
    model = learn_timelines([example(bouts, n) for n in range(3)], CHANNELS, Timeline())
    test = example(bouts, 7)
    activity = next(test.read())["activity"]
    activity[20:22] = activity[40:60] = 0
    scorer, observations = judged(model, test)
    found = [s for s in Detector(scorer).segments(observations) if s.label == "a"]
    assert [(round(s.start), round(s.end)) for s in found] == [(5, 20), (30, 40)]

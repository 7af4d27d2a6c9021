from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest

from actionrec.timelines.segmenter import Decoding, Scores, Segmenter
from actionrec.timelines.tiers import Tiers
from actionrec.timelines.viterbi import Grammar, Viterbi


def naive_viterbi(evidence, grammar):
    """Try every sequence whose runs are long enough."""

    def score(path):
        if any(len(list(run)) < grammar.shortest[label] for label, run in groupby(path)):
            return -np.inf
        steps = grammar.transitions[path[:-1], path[1:]].sum()
        return steps + evidence[np.arange(len(path)), path].sum()

    return list(max(product(range(evidence.shape[1]), repeat=len(evidence)), key=score))


def decoded(evidence, grammar, patience, batch):
    viterbi = Viterbi(grammar, patience)
    parts = [viterbi.add(evidence[n : n + batch]) for n in range(0, len(evidence), batch)]
    return parts, np.concatenate([*parts, viterbi.close()]).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_the_path_is_the_best_of_all_however_the_cells_arrive(seed):
    random = np.random.default_rng(seed)
    grammar = Grammar(np.log(random.dirichlet([1] * 3, 3)), random.integers(1, 4, 3))
    evidence = 2 * random.normal(size=(7, 3))
    expected = naive_viterbi(evidence, grammar)
    for batch in (1, 3, 7):
        assert decoded(evidence, grammar, 100, batch)[1] == expected


def test_patience_bounds_the_delay_and_keeps_the_least_lengths():
    evidence = np.random.default_rng(0).normal(size=(300, 4))
    parts, path = decoded(evidence, Grammar.uniform(4, 1.0, 3), patience=2, batch=1)
    assert (np.arange(1, 301) - np.cumsum(list(map(len, parts)))).max() == 2
    assert min([len(list(run)) for _, run in groupby(path)][:-1]) == 3


def test_a_grammar_counts_order_and_length_within_annotated_cells():
    sequence = np.repeat([0, 1, 0, 1, 2], [8, 4, 8, 4, 1])
    targets = np.vstack([np.eye(3)[sequence], np.zeros((5, 3))])
    grammar = Grammar.counted([targets], 3, pseudocount=1e-9)
    np.testing.assert_allclose(np.exp(grammar.transitions[0]), [14 / 16, 2 / 16, 0], atol=1e-6)
    assert grammar.shortest.tolist() == [4, 2, 1]


def scores_of(rows):
    times = np.arange(len(rows))[:, None] + np.array([0.0, 1.0])
    return Scores(times, np.log(rows), np.array(rows))


def found(decoding, rows):
    return [(s.start, s.end, s.label) for s in decoding.segments(scores_of(rows))]


def test_a_flicker_is_absorbed_and_a_boundary_falls_within_its_cell():
    a, b, mixed = (0.99, 0.01), (0.01, 0.99), (0.3, 0.7)
    rows = [a, a, (0.4, 0.6), a, mixed, b, b]
    tiers, grammars = Tiers.of([["a", "b"]]), [Grammar.uniform(2, 1.0, 1)]
    assert found(Decoding(tiers, grammars, 99), rows) == [(0, 4, "a"), (4, 7, "b")]
    assert found(Decoding(tiers, grammars, 99, refine=True), rows) == [
        (0, 4.29, "a"),
        (4.29, 7, "b"),
    ]


def test_tiers_overlap_and_a_segment_comes_before_the_end():
    tiers = Tiers.of([["sit", "none"], ["talk", "none"]])
    on, off = (0.99, 0.01), (0.01, 0.99)
    rows = [on + off] * 2 + [on + on] * 3 + [on + off] * 6
    segmenter = Segmenter(Decoding(tiers, [Grammar.uniform(2, 1.0, 1)] * 2, 99))
    assert [(s.start, s.end, s.label) for s in segmenter.add(scores_of(rows))] == [(2, 5, "talk")]
    assert [(s.start, s.end, s.label) for s in segmenter.close()] == [(0, 11, "sit")]


def test_a_segment_with_no_known_cell_joins_the_background_around_it():
    a, none = (0.99, 0.01), (0.01, 0.99)
    scores = scores_of([none] * 2 + [a] * 3 + [none] * 2 + [a] * 3)
    decoding = Decoding(Tiers.of([["a", "none"]]), [Grammar.uniform(2, 1.0, 1)], 99)
    segments = decoding.segments(replace(scores, is_known=np.arange(10) == 8))
    assert [(s.start, s.end, s.label) for s in segments] == [(0, 7, "none"), (7, 10, "a")]

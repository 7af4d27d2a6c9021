"""The likeliest sequence of labels (Viterbi, 1967), given out while the evidence still arrives."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from actionrec.arrays import Array
from actionrec.native.jit import kernel

_SHORTEST_QUANTILE = 0.05  # of a label's runs, that may be shorter than its least length
_LONGEST_MINIMUM = 8  # cells


@dataclass(frozen=True)
class Grammar:
    """What is known of the order and the duration of one tier's labels."""

    transitions: Array  # (labels, labels) log-probability of the next cell's label, by row
    shortest: Array  # (labels,) the fewest cells in a segment

    @classmethod
    def uniform(cls, labels: int, switch_cost: float, shortest: int) -> Grammar:
        """Make a grammar in which any change of label costs `switch_cost` in log-probability."""
        return cls(switch_cost * (np.eye(labels) - 1), np.full(labels, shortest))

    @classmethod
    def counted(cls, targets: Iterable[Array], labels: int, pseudocount: float) -> Grammar:
        """Estimate a grammar from the transitions and the runs in annotated recordings.

        Parameters
        ----------
        targets
            For each recording, every label's share of every cell, as (cells, labels).
        pseudocount
            What is added to the count of every transition, so that none is impossible.
        """
        counts = np.full((labels, labels), pseudocount)
        runs: list[list[int]] = [[] for _ in range(labels)]
        for shares in targets:
            sequence = shares.argmax(axis=1)[shares.sum(axis=1) > 0.5]
            np.add.at(counts, (sequence[:-1], sequence[1:]), 1)
            starts = np.flatnonzero(np.diff(sequence, prepend=-1))
            lengths = np.diff(starts, append=len(sequence))
            for label, length in zip(sequence[starts], lengths, strict=True):
                runs[label].append(length)
        # Halved, since a few runs say little of how short the next may be.
        shortest = [np.quantile(own or [1], _SHORTEST_QUANTILE) / 2 for own in runs]
        return cls(
            np.log(counts / counts.sum(axis=1, keepdims=True)),
            np.clip(np.rint(shortest), 1, _LONGEST_MINIMUM).astype(int),
        )


class Viterbi:
    """Decides a cell once every surviving path agrees on it, which no later evidence can change.

    A label with a least length of n cells is a chain of n states, of which only the last may
    repeat or be left. A cell that is `patience` cells old is decided by the best path so far.
    """

    def __init__(self, grammar: Grammar, patience: int) -> None:
        self._transitions, self._patience = grammar.transitions.astype(float), patience
        self._labels = np.repeat(np.arange(len(grammar.shortest)), grammar.shortest)  # by state
        self._last_states = np.cumsum(grammar.shortest) - 1
        self._best = np.full(len(self._labels), -np.inf)  # the score of each state's best path
        self._previous = np.zeros((0, len(self._labels)), np.int32)  # by undecided cell and state
        self._shortest = grammar.shortest.tolist()
        self._current = self._owed = -1  # the last label given, and the cells that it still needs

    def add(self, evidence: Array) -> Array:
        """Take (cells, labels) log-evidence, and give the labels of the cells now decided."""
        if evidence.shape[1] != len(self._last_states):  # the kernel checks no bounds
            raise ValueError(f"evidence must have {len(self._last_states)} columns")
        if not len(evidence):
            return self._labels[:0]
        evidence = np.ascontiguousarray(evidence, float)
        previous = _forward(evidence, self._transitions, self._last_states, self._best)
        self._previous = np.concatenate([self._previous, previous])
        alive = np.flatnonzero(np.isfinite(self._best))
        paths = self._labels[_trace(self._previous, alive)]
        leader = paths[:, self._best[alive].argmax()]
        is_agreed = (paths == leader[:, None]).all(axis=1)
        agreed = int(np.append(is_agreed, False).argmin())  # cells before the first disagreement
        count = max(agreed, len(paths) - self._patience)
        self._previous = self._previous[count:]
        return self._hold_least_lengths(leader[:count])

    def close(self) -> Array:
        """Give the labels of the remaining cells. The last segment is long enough if it can be."""
        ends = self._last_states
        if not np.isfinite(self._best[ends]).any():
            ends = np.arange(len(self._best))
        best_end = ends[self._best[ends].argmax()]
        path = _trace(self._previous, np.array([best_end]))
        self._previous = self._previous[:0]
        return self._hold_least_lengths(self._labels[path[:, 0]])

    def _hold_least_lengths(self, labels: Array) -> Array:
        """Hold each label for its least length, though a path that was followed loses its lead."""
        given = []
        for label in labels.tolist():
            if label != self._current and self._owed <= 0:
                self._current, self._owed = label, self._shortest[label]
            self._owed -= 1
            given.append(self._current)
        return np.array(given, int)


@kernel
def _forward(evidence: Array, transitions: Array, last_states: Array, best: Array) -> Array:
    """Advance `best` over the cells, and give the state that each path came from in each."""
    previous = np.zeros((len(evidence), len(best)), np.int32)
    before, begun = best.copy(), False
    for state in range(len(best)):
        begun = begun or best[state] > -1e30
    for cell in range(len(evidence)):
        first = 0
        for label in range(len(last_states)):
            last, stay = last_states[label], transitions[label, label]
            best[first] = -np.inf if begun else 0.0
            for other in range(len(last_states)):
                entering = before[last_states[other]] + transitions[other, label]
                if other != label and entering > best[first]:
                    best[first], previous[cell, first] = entering, last_states[other]
            for state in range(first + 1, last + 1):
                best[state], previous[cell, state] = before[state - 1] + stay, state - 1
            if before[last] + stay >= best[last]:
                best[last], previous[cell, last] = before[last] + stay, last
            for state in range(first, last + 1):
                best[state] += evidence[cell, label]
            first = last + 1
        for state in range(len(best)):
            before[state] = best[state]
        begun = True
    return previous


@kernel
def _trace(previous: Array, ends: Array) -> Array:
    """Follow `previous` back from each of these last states, and give (cells, ends) states."""
    paths = np.empty((len(previous), len(ends)), np.int32)
    for path in range(len(ends)):
        state = ends[path]
        for cell in range(len(previous) - 1, -1, -1):
            paths[cell, path] = state
            state = previous[cell, state]
    return paths

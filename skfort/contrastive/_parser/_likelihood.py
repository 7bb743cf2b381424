"""The likelihood of sentences, given their neighbourhoods, and its gradient.

With ``Z(x)`` the sum over the trees of the string ``x``, a sentence contributes::

    log Z(x, trees that obey its brackets) - log sum of Z(x') over its neighbours x'

and the gradient is the difference between the expected counts in the two sums. EM's
weights are probabilities, so its second sum, over all strings, is 1.

The neighbours are listed one by one, and not packed into a lattice. Training sentences
are short, so parsing their copies side by side costs no more than a lattice would.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from skfort.contrastive._parser._groups import SentenceGroup
from skfort.inference.tree import TreeScores, TreeSums, length_sums

NEIGHBORHOODS = ("DELORTRANS1", "TRANS1", "LENGTH")


class TreeLikelihood:
    """The log likelihood of fixed sentences, as a function of the scores."""

    def __init__(
        self, groups: Iterable[SentenceGroup], neighborhood: str | None
    ) -> None:
        by_length = attrgetter("length")
        groups = sorted(groups, key=by_length)
        self._observed = [(*_distinct(g.strings), g.brackets) for g in groups]
        self._length_counts = None
        self._edited = []
        if neighborhood == "LENGTH":
            sizes = [len(group.strings) for group in groups]
            self._length_counts = np.bincount([g.length for g in groups], sizes)[1:]
        elif neighborhood is not None:
            for _, same_length in groupby(groups, by_length):
                strings = np.vstack([group.strings for group in same_length])
                strings, repeats = _distinct(strings)
                edits = [_swaps(strings)]
                if neighborhood == "DELORTRANS1" and strings.shape[1] > 1:
                    edits.append(_deletions(strings))
                self._edited.append((repeats, edits))

    def __call__(
        self, scores: TreeScores, distance: np.ndarray
    ) -> tuple[float, TreeScores]:
        """Return the log likelihood and its gradient."""
        sums, total = TreeSums(scores, distance), 0.0
        for strings, repeats, brackets in self._observed:
            log_sums = sums.log_sums(strings, brackets)
            sums.count(strings, log_sums, repeats, brackets)
            total += repeats @ log_sums
        for repeats, edits in self._edited:
            parts = [(*edit, sums.log_sums(edit[0])) for edit in edits]
            log_totals = np.full(len(repeats), -np.inf)
            for _, sources, log_sums in parts:
                np.logaddexp.at(log_totals, sources, log_sums)
            for strings, sources, log_sums in parts:
                shares = np.exp(log_sums - log_totals[sources])
                sums.count(strings, log_sums, -repeats[sources] * shares)
            total -= repeats @ log_totals
        if self._length_counts is None:
            return total, sums.counts
        log_totals, counts = length_sums(scores, distance, self._length_counts)
        total -= self._length_counts @ log_totals
        return total, TreeScores(*map(np.subtract, sums.counts, counts))


def mean_log_probability(
    groups: Sequence[SentenceGroup],
    weights: np.ndarray,
    scores: TreeScores,
    distance: np.ndarray,
) -> float:
    """Return the log probability per word of sentences, given their lengths."""
    longest = max(group.length for group in groups)
    log_totals, _ = length_sums(scores, distance, np.zeros(longest))
    sums = TreeSums(scores, distance)
    per_word = [
        (sums.log_sums(g.strings) - log_totals[g.length - 1]) / g.length for g in groups
    ]
    masses = [weights[group.positions].sum(axis=1) for group in groups]
    return float(np.average(np.concatenate(per_word), weights=np.concatenate(masses)))


def _distinct(strings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct strings, and how often each occurs."""
    strings, repeats = np.unique(strings, axis=0, return_counts=True)
    return np.ascontiguousarray(strings), repeats.astype(np.float64)


def _swaps(strings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the strings and their distinct swaps, with the row that each came from."""
    sources, left = np.nonzero(strings[:, :-1] != strings[:, 1:])
    swapped, rows = strings[sources], np.arange(len(sources))
    swapped[rows, left] = strings[sources, left + 1]
    swapped[rows, left + 1] = strings[sources, left]
    return np.vstack([strings, swapped]), np.append(np.arange(len(strings)), sources)


def _deletions(strings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct deletions of one tag, with the row that each came from."""
    # Deleting any tag of a run of equal ones gives the same string.
    sources, deleted = np.nonzero(np.diff(strings, prepend=-1))
    kept = np.arange(strings.shape[1] - 1)
    return strings[sources[:, None], kept + (kept >= deleted[:, None])], sources

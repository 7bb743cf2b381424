"""Expectation maximization for the word aligner."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skfort.corpus import batches
from skfort.inference.alignment import (
    N_JUMPS,
    REACH,
    Side,
    count_links,
    link_posteriors,
    number_word_pairs,
)

_IBM1_ROUNDS, _HMM_ROUNDS = 4, 5
_NULL_WEIGHT = 0.2
_PRIOR_COUNT = 1e-3
_LEAST_PROBABILITY = 0.05
_BATCH_CELLS = 1 << 17


class NumberedText(NamedTuple):
    """One side of the pairs, as the numbers of its words."""

    words: np.ndarray
    offsets: np.ndarray


def align(source: NumberedText, target: NumberedText) -> csr_array:
    """Train both directions, and return the probabilities of the links."""
    model = _Model(source, target)
    for is_hmm in [False] * _IBM1_ROUNDS + [True] * _HMM_ROUNDS:
        model.update(is_hmm)
    return model.links()


def _untrained(text: NumberedText) -> Side:
    ones = np.ones(text.words.max() + 1, np.float32)
    # The next word is the likeliest, and the last weight is that of all far jumps.
    jumps = np.append(0.6 ** abs(np.arange(-REACH, REACH + 1) - 1), 1)
    return Side(*text, ones, ones * _NULL_WEIGHT, _normalized(jumps))


def _normalized(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum()).astype(np.float32)


class _Model:
    """A weight for each pair of words that meet, and each direction's own parts."""

    def __init__(self, source: NumberedText, target: NumberedText) -> None:
        sizes = np.diff(source.offsets) * np.diff(target.offsets)
        self._cell_offsets = np.append(0, sizes.cumsum())
        self._numbers, n = number_word_pairs(*source, *target, self._cell_offsets)
        self._weights = np.ones(n, np.float32)
        self._frequencies = [np.bincount(text.words) for text in (source, target)]
        self._sides = [_untrained(source), _untrained(target)]

    def _posteriors(
        self, is_hmm: bool, jump_counts: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Side, Side]]:
        """Yield each batch's posteriors, with its cells' numbers and its sides."""
        for pairs in batches(self._cell_offsets, _BATCH_CELLS):
            edges = slice(pairs.start, pairs.stop + 1)
            cells = self._cell_offsets[edges]
            numbers = self._numbers[cells[0] : cells[-1]]
            source, target = (s._replace(offsets=s.offsets[edges]) for s in self._sides)
            products = link_posteriors(
                numbers, self._weights, source, target, is_hmm, jump_counts
            )
            yield products, numbers, source, target

    def update(self, is_hmm: bool) -> None:
        """Run one round of expectation maximization."""
        counts = np.zeros_like(self._weights)
        linked = [np.zeros(len(frequencies)) for frequencies in self._frequencies]
        jump_counts = np.ones((2, N_JUMPS))
        for batch in self._posteriors(is_hmm, jump_counts):
            count_links(*batch, counts, *linked)
        if is_hmm:
            # As under a sparse Dirichlet prior, a large count loses one half, and a
            # small one nearly all.
            counts *= np.divide(counts, counts + 0.5, out=self._weights)
        counts += _PRIOR_COUNT if is_hmm else _PRIOR_COUNT**2
        self._weights = counts
        for at, side in enumerate(self._sides):
            unlinked = np.maximum(self._frequencies[at] - linked[at], 0) + 0.01
            self._sides[at] = side._replace(
                scales=(1 / (linked[at] + is_hmm + _PRIOR_COUNT)).astype(np.float32),
                nulls=_NULL_WEIGHT * _normalized(unlinked),
                jumps=_normalized(jump_counts[at]) if is_hmm else side.jumps,
            )

    def links(self) -> csr_array:
        """Return the probabilities of the links, by source token and target token."""
        found, values, start = [], [], 0
        for products, *_ in self._posteriors(True, np.zeros((2, N_JUMPS))):
            (kept,) = (products >= _LEAST_PROBABILITY**2).nonzero()
            found.append(kept + start)
            values.append(np.sqrt(np.minimum(products[kept], 1)))
            start += len(products)
        cells = np.concatenate(found)
        pairs = self._cell_offsets.searchsorted(cells, "right") - 1
        source, target = (side.offsets for side in self._sides)
        cells -= self._cell_offsets[pairs]
        rows, columns = np.divmod(cells, np.diff(target)[pairs])
        return csr_array(
            (np.concatenate(values), (rows + source[pairs], columns + target[pairs])),
            shape=(source[-1], target[-1]),
        )

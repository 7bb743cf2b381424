"""The posteriors of links, against an enumeration of all alignments."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skfort.inference.alignment import (
    N_JUMPS,
    REACH,
    Side,
    hmm_posteriors,
    ibm1_posteriors,
    link_posteriors,
    number_word_pairs,
)

SHAPES = [(1, 1), (4, 1), (1, 4), (4, 3), (3, 9), (2, 10), (2, 18)]


def positive(rng, *shape):
    return rng.uniform(0.01, 1, shape).astype(np.float32)


def enumerated(scores, nulls, jumps=None):
    """Return the posteriors of the links, and the expected counts of the jumps."""
    n_words, n_positions = scores.shape
    posteriors, counts, total = np.zeros(scores.shape), np.zeros(N_JUMPS), 0.0
    for links in product([None, *range(n_positions)], repeat=n_words):
        weight, used = 1.0, np.zeros(N_JUMPS)
        for j, i in enumerate(links):
            weight *= float(nulls[j] if i is None else scores[j, i])
        path = [i for i in links if i is not None]
        if jumps is None:
            weight /= n_positions ** len(path)
        else:
            for jump in np.diff([-1, *path, n_positions]):
                parts = np.zeros(N_JUMPS)
                parts[-1] = jumps[-1] / (n_positions + 1)
                if abs(jump) <= REACH:
                    parts[jump + REACH] = jumps[jump + REACH]
                weight *= parts.sum()
                used += parts / parts.sum()
        total += weight
        counts += weight * used
        for j, i in enumerate(links):
            if i is not None:
                posteriors[j, i] += weight
    return posteriors / total, counts / total


@pytest.mark.parametrize("shape", SHAPES)
def test_ibm1_matches_enumeration(shape):
    rng = np.random.default_rng(shape)
    scores, nulls = positive(rng, *shape), positive(rng, shape[0])
    expected, _ = enumerated(scores, nulls)
    ibm1_posteriors(scores, nulls)
    assert_allclose(scores, expected, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_hmm_matches_enumeration(shape):
    rng = np.random.default_rng(shape)
    scores, nulls = positive(rng, *shape), positive(rng, shape[0])
    jumps, counts = positive(rng, N_JUMPS), np.zeros(N_JUMPS)
    expected, expected_counts = enumerated(scores, nulls, jumps)
    hmm_posteriors(scores, nulls, jumps, counts)
    assert_allclose(scores, expected, rtol=1e-4)
    assert_allclose(counts, expected_counts, rtol=1e-4)


def test_a_long_pair_of_unlikely_words_does_not_underflow():
    rng = np.random.default_rng(0)
    scores = positive(rng, 1000, 1000) * np.float32(1e-12)
    jumps, counts = positive(rng, N_JUMPS) / N_JUMPS, np.zeros(N_JUMPS)
    hmm_posteriors(scores, np.zeros(1000, np.float32), jumps, counts)
    assert_allclose(scores.sum(axis=1), 1, rtol=1e-3)
    assert counts.sum() == pytest.approx(1001, rel=1e-3)


@pytest.mark.parametrize("is_hmm", [False, True])
def test_a_corpus_gets_the_product_of_both_directions(is_hmm):
    rng = np.random.default_rng(0)
    sizes = np.array([[3, 0, 2, 4], [2, 3, 4, 1]])
    source, target = (
        Side(
            rng.integers(4, size=own.sum(), dtype=np.int32),
            np.append(0, own.cumsum()),
            *(positive(rng, n) for n in (4, 4, N_JUMPS)),
        )
        for own in sizes
    )
    pairs = list(
        zip(
            *(np.split(s.words, s.offsets[1:-1]) for s in (source, target)), strict=True
        )
    )
    cells = [cell for pair in pairs for cell in product(*pair)]
    offsets = np.append(0, sizes.prod(axis=0).cumsum())
    numbers, n_numbers = number_word_pairs(*source[:2], *target[:2], offsets)
    assert len(set(cells)) == len(set(zip(cells, numbers, strict=True))) == n_numbers
    assert set(numbers) == set(range(n_numbers))

    table, weights = positive(rng, 4, 4), np.empty(n_numbers, np.float32)
    weights[numbers] = [table[cell] for cell in cells]
    expected = []
    for rows, columns in pairs:
        own = table[np.ix_(rows, columns)]
        one, other = (
            enumerated(scores, side.nulls[words], side.jumps if is_hmm else None)[0]
            for scores, side, words in [
                (own * target.scales[columns], source, rows),
                (own.T * source.scales[rows], target, columns),
            ]
        )
        expected += (one * other.T).ravel().tolist()
    counts = np.zeros((2, N_JUMPS))
    found = link_posteriors(numbers, weights, source, target, is_hmm, counts)
    assert_allclose(found, expected, rtol=1e-4)

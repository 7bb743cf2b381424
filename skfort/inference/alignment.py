"""Posterior probabilities of the links between two sentences' words.

In one direction, each of J words is either emitted by one of the other sentence's I
words, or by the null word. IBM model 1 (Brown et al. 1993) chooses among the I words
uniformly. The hidden Markov model (Vogel et al. 1996) starts at position -1, jumps
from link to link, and at last jumps to position I. The null word stays in place.

A jump from i to k has the weight ``jumps[k - i + REACH] + jumps[-1] / (I + 1)``, where
the first term is zero beyond `REACH`. As all far jumps weigh the same, a pair takes
O(I J) time, and not O(I I J).

The two directions share one weight for each pair of words, and the probability of a
link is the product of its two posteriors (Liang et al. 2006).
"""

from typing import NamedTuple

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel

REACH = 5
N_JUMPS = 2 * REACH + 2
_WIDTH = 2 * REACH + 1
_LANES = 8


class Side(NamedTuple):
    """The tokens of one language, and the model that emits them."""

    words: np.ndarray  # Each token's word.
    offsets: np.ndarray  # Where each sentence starts.
    scales: np.ndarray  # By word: turns its weights into translation probabilities.
    nulls: np.ndarray  # By word: the weight of its coming from the null word.
    jumps: np.ndarray


@allocating_kernel
def number_word_pairs(
    source: np.ndarray,
    source_offsets: np.ndarray,
    target: np.ndarray,
    target_offsets: np.ndarray,
    cell_offsets: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Number the pairs of words that meet, and return each cell's number and the count.

    A cell is a source token and a target token of one pair of sentences, in row-major
    order. The tokens of one source word are visited together, so no hashing is needed.
    """
    starts = np.zeros(source.max() + 2, np.int64)
    for word in source:
        starts[word + 1] += 1
    starts = np.cumsum(starts)
    rows = np.empty((len(source), 3), np.int64)
    for pair in range(len(source_offsets) - 1):
        cell, first, stop = (
            cell_offsets[pair],
            target_offsets[pair],
            target_offsets[pair + 1],
        )
        for token in range(source_offsets[pair], source_offsets[pair + 1]):
            row = starts[source[token]]
            starts[source[token]] += 1
            rows[row, 0], rows[row, 1], rows[row, 2] = cell, first, stop
            cell += stop - first
    numbers = np.empty(cell_offsets[-1], np.uint32)
    latest = np.full(target.max() + 1, -1, np.int64)
    n_numbers = row = 0
    for end in starts[:-1]:
        first_own = n_numbers
        while row < end:
            cell = rows[row, 0]
            for word in target[rows[row, 1] : rows[row, 2]]:
                if latest[word] < first_own:
                    latest[word] = n_numbers
                    n_numbers += 1
                numbers[cell] = latest[word]
                cell += 1
            row += 1
    return numbers, n_numbers


@kernel
def _stride(n_positions: int) -> int:
    """Return the length of a row: the positions, and zeros that no jump can cross."""
    return (n_positions + REACH + _LANES) // _LANES * _LANES


@kernel
def _spread(values: np.ndarray, band: np.ndarray, far: float, out: np.ndarray) -> None:
    """Set ``out[k]`` to `far` plus the sum of ``band[d] * values[k + d]``."""
    for k in range(len(out)):
        total = np.float32(far)
        for d in range(_WIDTH):
            total += band[d] * values[k + d]
        out[k] = total


@kernel
def ibm1_posteriors(scores: np.ndarray, nulls: np.ndarray) -> None:
    """Replace the scores, of shape (J, I), by their posteriors."""
    n_words, n_positions = scores.shape
    for j in range(n_words):
        total = nulls[j] * np.float32(n_positions)
        for i in range(n_positions):
            total += scores[j, i]
        for i in range(n_positions):
            scores[j, i] /= total


@allocating_kernel
def hmm_posteriors(
    scores: np.ndarray, nulls: np.ndarray, jumps: np.ndarray, jump_counts: np.ndarray
) -> None:
    """Replace the scores, of shape (J, I), by their posteriors, and count the jumps."""
    n_words, n_positions = scores.shape
    stride = _stride(n_positions + 1)
    size = (n_words + 1) * stride
    # In row j, `before` is the forward weight of each position before word j, and
    # `after` the backward weight of jumping there. Position -1 comes first.
    before = np.zeros(REACH + size + _WIDTH, np.float32)
    after = np.zeros(REACH + size + _WIDTH, np.float32)
    row, backward = np.empty(stride, np.float32), np.zeros(stride, np.float32)
    inverses = np.empty(n_words, np.float32)
    emitted = np.zeros((n_words, stride), np.float32)
    reversed_band = jumps[:_WIDTH][::-1].copy()
    far = jumps[-1] / np.float32(n_positions + 1)

    before[REACH] = 1
    for j in range(n_words):
        _spread(before[j * stride :], reversed_band, far, row)
        last, new = before[REACH + j * stride :], before[REACH + (j + 1) * stride :]
        own, null = emitted[j], nulls[j]
        for i in range(n_positions):
            own[i + 1] = scores[j, i]
        total = null
        for i in range(stride):
            row[i] *= own[i]
            total += row[i]
        inverse = inverses[j] = np.float32(1) / total
        for i in range(stride):
            new[i] = (row[i] + null * last[i]) * inverse
        for i in range(n_positions):
            scores[j, i] = row[i + 1] * inverse

    _spread(before[n_words * stride :], reversed_band, far, row)
    total = np.float32(1) / row[n_positions + 1]
    after[REACH + n_words * stride + n_positions + 1] = total
    n_far = total
    _spread(after[n_words * stride :], jumps, far * total, backward)
    for j in range(n_words - 1, -1, -1):
        new, own, inverse = after[REACH + j * stride :], emitted[j], inverses[j]
        for i in range(n_positions):
            scores[j, i] *= backward[i + 1]
        total = np.float32(0)
        for i in range(stride):
            new[i] = own[i] * backward[i] * inverse
            total += new[i]
        n_far += total
        _spread(after[j * stride :], jumps, far * total, row)
        null = nulls[j] * inverse
        for i in range(stride):
            backward[i] = row[i] + null * backward[i]

    jump_counts[-1] += far * n_far
    origins = before[REACH:]
    for d in range(_WIDTH):
        ends, total = after[d:], np.float32(0)
        for i in range(size):
            total += origins[i] * ends[i]
        jump_counts[d] += jumps[d] * total


@allocating_kernel
def link_posteriors(
    numbers: np.ndarray,
    weights: np.ndarray,
    source: Side,
    target: Side,
    is_hmm: bool,
    jump_counts: np.ndarray,
) -> np.ndarray:
    """Return the product of both directions' posteriors for each cell of some pairs.

    `numbers` gives each cell its place in `weights`. The expected jumps are added to
    `jump_counts`: those that emit the source to row 0, and the others to row 1.
    """
    products = np.empty(len(numbers), np.float32)
    cell = 0
    for pair in range(len(source.offsets) - 1):
        rows = source.words[source.offsets[pair] : source.offsets[pair + 1]]
        columns = target.words[target.offsets[pair] : target.offsets[pair + 1]]
        n_rows, n_columns = len(rows), len(columns)
        stop = cell + n_rows * n_columns
        if stop == cell:
            continue
        own = numbers[cell:stop].reshape(n_rows, n_columns)
        one = products[cell:stop].reshape(n_rows, n_columns)
        other = np.empty((n_columns, n_rows), np.float32)
        column_scales = target.scales[columns]
        for i in range(n_rows):
            row_scale = source.scales[rows[i]]
            for j in range(n_columns):
                weight = weights[own[i, j]]
                one[i, j], other[j, i] = weight * column_scales[j], weight * row_scale
        if is_hmm:
            hmm_posteriors(one, source.nulls[rows], source.jumps, jump_counts[0])
            hmm_posteriors(other, target.nulls[columns], target.jumps, jump_counts[1])
        else:
            ibm1_posteriors(one, source.nulls[rows])
            ibm1_posteriors(other, target.nulls[columns])
        for i in range(n_rows):
            for j in range(n_columns):
                one[i, j] *= other[j, i]
        cell = stop
    return products


@kernel
def count_links(
    probabilities: np.ndarray,
    numbers: np.ndarray,
    source: Side,
    target: Side,
    counts: np.ndarray,
    source_counts: np.ndarray,
    target_counts: np.ndarray,
) -> None:
    """Add each cell's probability to its pair of words, and to each of the two."""
    cell = 0
    for pair in range(len(source.offsets) - 1):
        columns = target.words[target.offsets[pair] : target.offsets[pair + 1]]
        for word in source.words[source.offsets[pair] : source.offsets[pair + 1]]:
            for column in columns:
                probability = probabilities[cell]
                if probability > 1e-6:
                    counts[numbers[cell]] += probability
                    source_counts[word] += probability
                    target_counts[column] += probability
                cell += 1

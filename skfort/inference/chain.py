"""Sums and maxima over the taggings of one sentence under a first-order chain.

A tagging y of n tokens scores::

    start[y[0]] + sum_t (scores[t, y[t]] + transitions[y[t - 1], y[t]]) + end[y[-1]]

Rows are padded to a width of whole vectors. `transitions` has ``width + 2`` rows, of
which the last two are `start` and `end`; minus infinity forbids a transition.

What a token may be tagged is a row of `masks`, holding 0 or minus infinity and chosen
by the token's code. With K tags, code k < K is tag k alone, code K is any tag, and
higher codes are other sets.

The forward-backward pass works on exponentiated scores and rescales at each token,
so it takes no logarithm in its inner loop and no length makes it underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import (
    LANES,
    aligned_zeros,
    exp,
    full_like,
    item,
    largest,
    load,
    maximum,
    padded,
    store,
    total,
)

START, END = -2, -1
_VERY_LOW = -1e30


def transition_table(permitted: np.ndarray) -> np.ndarray:
    """Return transition weights that are 0 where `permitted`, and else minus infinity.

    The last row of `permitted` is the sentence's start, and the last column its end.
    """
    n_tags = len(permitted) - 1
    table = np.full((padded(n_tags) + 2, padded(n_tags)), -np.inf, np.float32)
    table[:n_tags, :n_tags][permitted[:-1, :-1]] = 0
    table[START, :n_tags][permitted[-1, :-1]] = 0
    table[END, :n_tags][permitted[:-1, -1]] = 0
    return table


def longest(offsets: np.ndarray) -> int:
    """Return the length of the longest sentence."""
    if len(offsets) <= 2:  # Worth a short cut when tagging one sentence at a time.
        return int(offsets[-1])
    return int(np.diff(offsets).max())


def tag_masks(allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `masks` for some rows of allowed tags, and the code of each row."""
    n_tags = allowed.shape[1]
    sizes = allowed.sum(axis=1)
    other = (sizes != 1) & (sizes != n_tags)
    codes = np.where(sizes == n_tags, n_tags, allowed.argmax(axis=1))
    codes[other] = n_tags + 1 + np.arange(other.sum())
    rows = np.vstack(
        [np.eye(n_tags, dtype=bool), np.ones(n_tags, bool), allowed[other]]
    )
    masks = np.full((len(rows), padded(n_tags)), -np.inf, np.float32)
    masks[:, :n_tags][rows] = 0
    return masks, codes.astype(np.int32)


class Chain(NamedTuple):
    """A chain's transitions, and the workspace to sum over one sentence at a time."""

    n_tags: int
    transitions: np.ndarray
    masks: np.ndarray
    potentials: np.ndarray  # exp(transitions - shift)
    reversed_potentials: np.ndarray  # Their transpose.
    shift: np.ndarray
    path: np.ndarray  # One tag code a token.
    scores: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    emitted: np.ndarray
    marginals: np.ndarray  # Weighted sums, as are the next two.
    pair_sums: np.ndarray  # Times `potentials`, these are expected transition counts.
    pair_counts: np.ndarray  # Transitions counted on single paths.

    @classmethod
    def allocate(
        cls, n_tags: int, transitions: np.ndarray, masks: np.ndarray, max_length: int
    ) -> "Chain":
        """Allocate for `max_length` tokens, in the precision of `transitions`."""
        width = transitions.shape[1]

        def zeros(n_rows: int) -> np.ndarray:
            return aligned_zeros(n_rows, width, transitions.dtype)

        chain = cls(
            n_tags,
            transitions,
            masks.astype(transitions.dtype),
            zeros(width + 2),
            zeros(width),
            np.zeros(1),
            np.empty(max_length, np.int32),
            *(zeros(max_length) for _ in range(5)),
            *(zeros(width) for _ in range(2)),
        )
        refresh_potentials(chain)
        return chain

    def with_own_workspace(self) -> "Chain":
        """Return a chain with the same transitions, for another thread."""
        names = self._fields[self._fields.index("scores") :]
        width, dtype = self.scores.shape[1], self.scores.dtype
        own = {n: aligned_zeros(len(getattr(self, n)), width, dtype) for n in names}
        return self._replace(path=self.path.copy(), **own)  # type: ignore[arg-type]

    def transition_gradient(self) -> np.ndarray:
        """Return the weighted transition counts that have been added up so far."""
        return self.pair_sums * self.potentials[:-2] + self.pair_counts


@kernel
def refresh_potentials(chain: Chain) -> None:
    """Bring the potentials up to date with the transitions."""
    transitions, potentials, n_tags = chain.transitions, chain.potentials, chain.n_tags
    width = transitions.shape[1]
    highest = full_like(transitions, 0.0)
    for row in range(n_tags):
        for lane in range(0, width, LANES):
            highest = maximum(highest, load(transitions, row, lane))
    chain.shift[0] = largest(highest)
    for index in range(n_tags + 2):
        row = index if index < n_tags else width + index - n_tags
        shift = chain.shift[0] if index < n_tags else 0.0
        for lane in range(0, width, LANES):
            # A forbidden transition gets a tiny potential, so that no sum is 0.
            exponent = maximum(load(transitions, row, lane) - shift, _VERY_LOW)
            store(potentials, row, lane, exp(exponent))
    for row in range(n_tags):
        for column in range(n_tags):
            chain.reversed_potentials[column, row] = item(potentials, row, column)


@kernel
def _row_times(
    rows: np.ndarray, row: int, matrix: np.ndarray, lane: int, n_tags: int
) -> np.ndarray:
    """Return one vector of ``rows[row] @ matrix``."""
    # Four sums hide the latency of each; the padding that they overrun is 0.
    a = b = c = d = full_like(matrix, 0.0)
    for tag in range(0, n_tags, 4):
        a += load(matrix, tag, lane) * item(rows, row, tag)
        b += load(matrix, tag + 1, lane) * item(rows, row, tag + 1)
        c += load(matrix, tag + 2, lane) * item(rows, row, tag + 2)
        d += load(matrix, tag + 3, lane) * item(rows, row, tag + 3)
    return (a + b) + (c + d)


@kernel
def _emit(chain: Chain, codes: np.ndarray) -> float:
    """Exponentiate the masked scores, and return the log of the factor taken out."""
    scores, masks, emitted = chain.scores, chain.masks, chain.emitted
    width = scores.shape[1]
    shifts = 0.0
    for t in range(len(codes)):
        highest = full_like(scores, -math.inf)
        for lane in range(0, width, LANES):
            masked = load(scores, t, lane) + load(masks, codes[t], lane)
            store(emitted, t, lane, masked)
            highest = maximum(highest, masked)
        shift = largest(highest)
        shifts += shift
        for lane in range(0, width, LANES):
            store(emitted, t, lane, exp(load(emitted, t, lane) - shift))
    return shifts


@kernel
def _forward(chain: Chain, length: int) -> float:
    """Fill `forward` with rows that sum to 1, dividing `emitted` alike."""
    forward, emitted, potentials = chain.forward, chain.emitted, chain.potentials
    width = forward.shape[1]
    log_sum, product = (length - 1) * chain.shift[0], 1.0
    for t in range(length):
        mass = full_like(forward, 0.0)
        for lane in range(0, width, LANES):
            if t == 0:
                arriving = load(potentials, width, lane)
            else:
                arriving = _row_times(forward, t - 1, potentials, lane, chain.n_tags)
            if t == length - 1:
                ending = load(emitted, t, lane) * load(potentials, width + 1, lane)
                store(emitted, t, lane, ending)
            arriving = arriving * load(emitted, t, lane)
            store(forward, t, lane, arriving)
            mass += arriving
        scale = total(mass)
        inverse = np.reciprocal(scale)
        for lane in range(0, width, LANES):
            store(forward, t, lane, load(forward, t, lane) * inverse)
            store(emitted, t, lane, load(emitted, t, lane) * inverse)
        product *= scale
        if product < 1e-50 or product > 1e50:
            log_sum += math.log(product)
            product = 1.0
    return log_sum + math.log(product)


@kernel
def clear_marginals(chain: Chain, length: int) -> None:
    """Set the first `length` rows of `marginals` to 0."""
    for t in range(length):
        for lane in range(0, chain.marginals.shape[1], LANES):
            store(chain.marginals, t, lane, full_like(chain.marginals, 0.0))


@kernel
def add_marginals(chain: Chain, codes: np.ndarray, weight: float) -> float:
    """Add `weight` times the tag marginals to `marginals`, and return log Z."""
    length = len(codes)
    log_sum = _emit(chain, codes) + _forward(chain, length)
    forward, backward, marginals = chain.forward, chain.backward, chain.marginals
    reverse = chain.reversed_potentials
    for t in range(length - 1, -1, -1):
        for lane in range(0, forward.shape[1], LANES):
            if t == length - 1:
                leaving = full_like(forward, weight)
            else:
                leaving = _row_times(backward, t + 1, reverse, lane, chain.n_tags)
            store(backward, t, lane, leaving * load(chain.emitted, t, lane))
            marginal = leaving * load(forward, t, lane)
            store(marginals, t, lane, load(marginals, t, lane) + marginal)
    return log_sum


@kernel
def add_pair_marginals(chain: Chain, length: int) -> None:
    """Add the pair marginals of the last `add_marginals` to `pair_sums`."""
    forward, backward, sums = chain.forward, chain.backward, chain.pair_sums
    for lane in range(0, forward.shape[1], LANES):
        for tag in range(0, chain.n_tags, 4):
            a, b = load(sums, tag, lane), load(sums, tag + 1, lane)
            c, d = load(sums, tag + 2, lane), load(sums, tag + 3, lane)
            for t in range(1, length):
                later = load(backward, t, lane)
                a += later * item(forward, t - 1, tag)
                b += later * item(forward, t - 1, tag + 1)
                c += later * item(forward, t - 1, tag + 2)
                d += later * item(forward, t - 1, tag + 3)
            store(sums, tag, lane, a)
            store(sums, tag + 1, lane, b)
            store(sums, tag + 2, lane, c)
            store(sums, tag + 3, lane, d)


@kernel
def add_path(chain: Chain, path: np.ndarray, weight: float) -> float:
    """Add `weight` times one tagging's counts, and return its score."""
    score = 0.0
    for t in range(len(path)):
        score += item(chain.scores, t, path[t])
        chain.marginals[t, path[t]] += weight
        if t:
            score += item(chain.transitions, path[t - 1], path[t])
            chain.pair_counts[path[t - 1], path[t]] += weight
    return score


@kernel
def viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    n_tags: int,
    masks: np.ndarray,
    codes: np.ndarray,
    best: np.ndarray,
    path: np.ndarray,
) -> bool:
    """Write the best tagging to `path`, and return whether there is any.

    `best` is workspace, which may be `scores`. Likewise `path` may be `codes`.
    """
    length, width = len(codes), scores.shape[1]
    for t in range(length):
        highest = full_like(best, -math.inf)
        for lane in range(0, width, LANES):
            if t == 0:
                even = odd = load(transitions, width, lane)
            else:
                even = odd = full_like(best, -math.inf)
                for tag in range(0, n_tags, 2):
                    step = load(transitions, tag, lane) + item(best, t - 1, tag)
                    even = maximum(even, step)
                    step = load(transitions, tag + 1, lane) + item(best, t - 1, tag + 1)
                    odd = maximum(odd, step)
            here = load(scores, t, lane) + load(masks, codes[t], lane)
            here += maximum(even, odd)
            if t == length - 1:
                here += load(transitions, width + 1, lane)
            store(best, t, lane, here)
            highest = maximum(highest, here)
        top = largest(highest)
        if top == -math.inf:
            return False
        # Keeping the best at 0 keeps float32 precise along any length.
        for lane in range(0, width, LANES):
            store(best, t, lane, load(best, t, lane) - top)
    # Finding one predecessor again is cheaper than having recorded them all.
    for t in range(length - 1, -1, -1):
        chosen, top = 0, np.float32(-math.inf)
        for tag in range(n_tags):
            value = item(best, t, tag)
            if t < length - 1:
                value += item(transitions, tag, path[t + 1])
            chosen += (tag - chosen) * (value > top)
            top = value if value > top else top
        path[t] = chosen
    return True

"""Sums and maxima over a chain in which each token has only a few candidate tags.

A token's candidates fill one vector, so the cost does not depend on the number of all
tags (Müller, Schmid and Schütze 2013). The mathematics is that of
`skfort.inference.chain`.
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
    store,
    total,
)


class Candidates(NamedTuple):
    """The candidates of a run of tokens, and the workspace to sum over them.

    Row ``LANES * t + i`` of the tables of pairs leads from candidate i of token
    ``t - 1`` to each candidate of token t.
    """

    sizes: np.ndarray
    tags: np.ndarray
    scores: np.ndarray  # Minus infinity past a token's size.
    masks: np.ndarray  # Added to the scores: 0, or minus infinity.
    forward: np.ndarray
    emitted: np.ndarray
    marginals: np.ndarray  # Weighted sums, as is `pair_marginals`.
    pair_scores: np.ndarray
    potentials: np.ndarray
    pair_marginals: np.ndarray

    @classmethod
    def allocate(cls, n_tokens: int) -> "Candidates":
        """Allocate for a run of `n_tokens`."""
        return cls(
            np.zeros(n_tokens, np.int32),
            np.zeros((n_tokens, LANES), np.int32),
            *(aligned_zeros(n_tokens, LANES, np.float32) for _ in range(5)),
            *(aligned_zeros(LANES * n_tokens, LANES, np.float32) for _ in range(3)),
        )


@kernel
def keep_best(
    by_tag: np.ndarray,
    n_tokens: int,
    most: int,
    beam: float,
    chain: Candidates,
    first: int,
    floors: np.ndarray,
) -> None:
    """Give tokens their `most` best tags, of those within `beam` of the best.

    `by_tag` has a row for each tag, in fours, and a column for each token from `first`
    on. `floors` is workspace of one vector.
    """
    highest = full_like(by_tag, -math.inf)
    for tag in range(len(by_tag)):
        highest = maximum(highest, load(by_tag, tag, 0))
    store(floors, 0, 0, highest - beam)
    floors[0, n_tokens:] = math.inf
    for t in range(first, first + n_tokens):
        chain.sizes[t] = 0
        store(chain.scores, t, 0, full_like(by_tag, -math.inf))
    for group in range(0, len(by_tag), 4):
        one = maximum(load(by_tag, group, 0), load(by_tag, group + 1, 0))
        other = maximum(load(by_tag, group + 2, 0), load(by_tag, group + 3, 0))
        if largest(maximum(one, other) - load(floors, 0, 0)) <= 0:
            continue
        for tag in range(group, group + 4):
            if largest(load(by_tag, tag, 0) - load(floors, 0, 0)) <= 0:
                continue
            for lane in range(n_tokens):
                score = item(by_tag, tag, lane)
                if score > item(floors, 0, lane):
                    t = first + lane
                    _insert(chain, t, tag, score, most)
                    if chain.sizes[t] == most:
                        floors[0, lane] = item(chain.scores, t, most - 1)


@kernel
def _insert(chain: Candidates, t: int, tag: int, score: float, most: int) -> None:
    """Put a tag among a token's candidates, which are in falling order."""
    place = min(chain.sizes[t], most - 1)
    chain.sizes[t] = place + 1
    while place and item(chain.scores, t, place - 1) < score:
        chain.scores[t, place] = item(chain.scores, t, place - 1)
        chain.tags[t, place] = item(chain.tags, t, place - 1)
        place -= 1
    chain.scores[t, place], chain.tags[t, place] = score, tag


@kernel
def best_candidates(chain: Candidates, first: int, stop: int, path: np.ndarray) -> None:
    """Write the tags of the best tagging of tokens `first` to `stop` to `path`."""
    best, pairs = chain.forward, chain.pair_scores
    for t in range(first, stop):
        arriving = full_like(best, 0.0 if t == first else -math.inf)
        for i in range(0 if t == first else chain.sizes[t - 1]):
            step = load(pairs, LANES * t + i, 0) + item(best, t - 1, i)
            arriving = maximum(arriving, step)
        here = arriving + load(chain.scores, t, 0)
        store(best, t, 0, here - largest(here))
    later = 0
    for t in range(stop - 1, first - 1, -1):
        chosen, top = 0, -math.inf
        for i in range(chain.sizes[t]):
            value = item(best, t, i)
            if t < stop - 1:
                value += item(pairs, LANES * (t + 1) + i, later)
            if value > top:
                chosen, top = i, value
        path[t], later = item(chain.tags, t, chosen), chosen


@kernel
def prepare_sums(chain: Candidates, first: int, stop: int) -> None:
    """Exponentiate the pairs' scores, and clear the marginals and the masks.

    Each token's pairs are shifted alike, so a later log Z is right up to a constant.
    """
    zero = full_like(chain.scores, 0.0)
    for t in range(first, stop):
        store(chain.marginals, t, 0, zero)
        store(chain.masks, t, 0, zero)
        rows = range(LANES * t, LANES * t + (chain.sizes[t - 1] if t > first else 0))
        highest = zero
        for row in rows:
            highest = maximum(highest, load(chain.pair_scores, row, 0))
        shift = largest(highest)
        for row in rows:
            store(
                chain.potentials, row, 0, exp(load(chain.pair_scores, row, 0) - shift)
            )
            store(chain.pair_marginals, row, 0, zero)


@kernel
def add_candidate_marginals(
    chain: Candidates, first: int, stop: int, weight: float
) -> float:
    """Add `weight` times the marginals of tags and pairs, and return log Z."""
    forward, emitted, potentials = chain.forward, chain.emitted, chain.potentials
    log_sum = 0.0
    for t in range(first, stop):
        masked = load(chain.scores, t, 0) + load(chain.masks, t, 0)
        shift = largest(masked)
        here = exp(masked - shift)
        arriving = full_like(forward, 1.0 if t == first else 0.0)
        for i in range(0 if t == first else chain.sizes[t - 1]):
            arriving += load(potentials, LANES * t + i, 0) * item(forward, t - 1, i)
        scale = total(arriving * here)
        store(emitted, t, 0, here / scale)
        store(forward, t, 0, arriving * here / scale)
        log_sum += shift + math.log(scale)
    leaving = full_like(forward, weight)
    for t in range(stop - 1, first - 1, -1):
        marginal = leaving * load(forward, t, 0)
        store(chain.marginals, t, 0, load(chain.marginals, t, 0) + marginal)
        later = leaving * load(emitted, t, 0)
        store(emitted, t, 0, full_like(forward, 0.0))  # It now collects `leaving`.
        for i in range(0 if t == first else chain.sizes[t - 1]):
            row = LANES * t + i
            onward = load(potentials, row, 0) * later
            emitted[t, i] = total(onward)
            pair = onward * item(forward, t - 1, i)
            store(
                chain.pair_marginals, row, 0, load(chain.pair_marginals, row, 0) + pair
            )
        leaving = load(emitted, t, 0)
    return log_sum

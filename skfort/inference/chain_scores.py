"""Decoding, marginals and the loss of a chain, for any model that scores tags.

All take the same arrays:

scores : ndarray of shape (n_tokens, n_tags)
    The score of each tag at each token, with the sentences end to end.
offsets : ndarray of shape (n_sentences + 1,)
    Where each sentence starts, and where the last ends.
transitions : ndarray
    A table from `transition_table`. Learnt weights are added to its first ``n_tags``
    rows and columns.
constraints : pair of ndarrays, or None
    The masks from `tag_masks`, and for each token the code of the tags that it allows.
"""

from functools import lru_cache

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import LANES, load, store
from skfort.inference.chain import (
    Chain,
    add_marginals,
    clear_marginals,
    longest,
    tag_masks,
    viterbi,
)
from skfort.inference.chain_loss import sentence_loss
from skfort.inference.chain_nbest import best_paths

Constraints = tuple[np.ndarray, np.ndarray]


class NoValidTagging(ValueError):
    """The constraints on a sentence contradict the permitted transitions."""

    def __init__(self, sentence: int) -> None:
        super().__init__(sentence)
        self.sentence = sentence

    def __str__(self) -> str:
        return (
            f"No valid tagging of sentence {self.sentence} agrees with its given tags. "
            "Correct them, or set scheme=None to allow any order."
        )


def decode(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    constraints: Constraints | None = None,
) -> np.ndarray:
    """Return the index of each token's tag on its sentence's best tagging.

    Examples
    --------
    >>> from skfort.inference import transition_table
    >>> no_repeats = transition_table(~np.eye(3, dtype=bool))
    >>> decode(np.array([[3, 0], [2, 1]]), np.array([0, 2]), no_repeats).tolist()
    [0, 1]
    """
    masks, codes = constraints or _unconstrained(scores)
    path, table = codes.astype(np.int32), transitions.astype(np.float32, copy=False)
    wide = _widen(scores, table)
    impossible = _decode(wide, offsets, table, scores.shape[1], masks, path)
    if impossible >= 0:
        raise NoValidTagging(impossible)
    return path


def marginals(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    constraints: Constraints | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's tag probabilities, and each sentence's log Z."""
    chain, codes, wide = prepare_chain(scores, offsets, transitions, constraints)
    log_sums = np.zeros(len(offsets) - 1)
    _marginals(chain, offsets, codes, wide, log_sums)
    return wide[:, : scores.shape[1]], log_sums


def chain_loss(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    constraints: Constraints,
    token_weights: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the weighted negative log-likelihood of the allowed taggings, summed.

    With it come its gradients for the scores and for the (n_tags, n_tags) transitions.
    """
    chain, codes, wide = prepare_chain(scores, offsets, transitions, constraints)
    loss = replace_by_gradients(chain, offsets, codes, token_weights, wide)
    n_tags = scores.shape[1]
    return loss, wide[:, :n_tags], chain.transition_gradient()[:n_tags, :n_tags]


def n_best(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    n: int,
    constraints: Constraints | None = None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each sentence's `n` best taggings, as rows, and their probabilities."""
    masks, codes = constraints or _unconstrained(scores)
    _, log_sums = marginals(scores, offsets, transitions, (masks, codes))
    n_tags, table = scores.shape[1], transitions.astype(np.float64)
    masked, results = _widen(scores, table) + masks[codes], []
    for first, stop, log_sum in zip(offsets, offsets[1:], log_sums, strict=False):
        paths, totals = np.empty((1, 0), np.int32), np.zeros(1)
        if first < stop:
            possible = n_tags ** min(int(stop - first), 64)
            paths, totals = best_paths(
                masked[first:stop], table, n_tags, min(n, possible)
            )
        results.append((paths, np.exp(totals - log_sum)))
    return results


def _unconstrained(scores: np.ndarray) -> Constraints:
    n_tokens, n_tags = scores.shape
    return _plain_masks(n_tags), np.full(n_tokens, n_tags, np.int32)


@lru_cache(maxsize=4)
def _plain_masks(n_tags: int) -> np.ndarray:
    return tag_masks(np.empty((0, n_tags), bool))[0]


def _widen(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Return a copy of `scores` with the width and precision of `transitions`."""
    wide = np.zeros((len(scores), transitions.shape[1]), transitions.dtype)
    wide[:, : scores.shape[1]] = scores
    return wide


def prepare_chain(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    constraints: Constraints | None,
) -> tuple[Chain, np.ndarray, np.ndarray]:
    """Return a chain, the tokens' codes and the padded scores, in double precision."""
    masks, codes = constraints or _unconstrained(scores)
    table = transitions.astype(np.float64)
    chain = Chain.allocate(scores.shape[1], table, masks, longest(offsets))
    return chain, codes, _widen(scores, table)


@kernel
def copy_rows(source: np.ndarray, target: np.ndarray, n_rows: int) -> None:
    """Copy the first `n_rows` padded rows."""
    for row in range(n_rows):
        for lane in range(0, source.shape[1], LANES):
            store(target, row, lane, load(source, row, lane))


@kernel
def _decode(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    n_tags: int,
    masks: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Replace the codes by the best tags. Return a sentence that has none, or -1."""
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        path, rows = codes[first:stop], scores[first:stop]
        if not viterbi(rows, transitions, n_tags, masks, path, rows, path):
            return sentence
    return -1


@kernel
def _marginals(
    chain: Chain,
    offsets: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
    log_sums: np.ndarray,
) -> None:
    """Replace the tokens' scores by their marginals, and write each log Z."""
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        if first < stop:
            copy_rows(scores[first:], chain.scores, stop - first)
            clear_marginals(chain, stop - first)
            log_sums[sentence] = add_marginals(chain, codes[first:stop], 1.0)
            copy_rows(chain.marginals, scores[first:], stop - first)


@kernel
def replace_by_gradients(
    chain: Chain,
    offsets: np.ndarray,
    codes: np.ndarray,
    token_weights: np.ndarray,
    scores: np.ndarray,
) -> float:
    """Replace the tokens' scores by their gradients, and return the loss."""
    loss = 0.0
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        copy_rows(scores[first:], chain.scores, stop - first)
        tags, weights = codes[first:stop], token_weights[first:stop]
        loss += sentence_loss(chain, tags, weights, False, None)
        copy_rows(chain.marginals, scores[first:], stop - first)
    return loss

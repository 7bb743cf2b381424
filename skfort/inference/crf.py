"""A linear-chain CRF over a whole corpus: decoding, marginals and gradients.

A sentence whose tags are known to lie in the set A has the loss::

    log Z(all taggings) - log Z(A)

With maxima in place of the sums, this is the perceptron's loss. Token weights w
stack such losses: for every level u > 0, only the tags of tokens with w >= u count as
known. So equal weights are a sentence weight, and weight 0 makes a tag unknown.

With costs, every tagging in the first sum also scores the cost of its errors on the
known tags. This is the softmax-margin loss, or with maxima the structured hinge loss.
A row of costs is a mask with finite values: that of code c is ``first_cost + c``.
"""

import numpy as np

from skfort.inference.chain import (
    Chain,
    add_marginals,
    add_pair_marginals,
    add_path,
    refresh_potentials,
    viterbi,
)
from skfort.inference.jit import kernel
from skfort.inference.linear import Dropout, Features, add_to_rows, token_scores
from skfort.inference.simd import LANES, full_like, load, maximum, sqrt, store

# Sentence offsets, and each token's code and weight.
Targets = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def decode(
    features: Features,
    offsets: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
    n_tags: int,
    masks: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Replace the tokens' codes by their best tags, with `scores` as room to work.

    Return the first sentence that has no permitted tagging, or -1.
    """
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        token_scores(features, first, stop - first, weights, None, 0, scores)
        path = codes[first:stop]
        if not viterbi(scores, transitions, n_tags, masks, path, scores, path):
            return sentence
    return -1


@kernel
def posteriors(
    chain: Chain,
    offsets: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
    log_sums: np.ndarray,
) -> None:
    """Replace the tokens' scores by their marginals, and write each log Z."""
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        if first == stop:
            continue
        for t in range(stop - first):
            for lane in range(0, scores.shape[1], LANES):
                store(chain.scores, t, lane, load(scores, first + t, lane))
                store(chain.marginals, t, lane, full_like(scores, 0.0))
        log_sums[sentence] = add_marginals(chain, codes[first:stop], 1.0)
        for t in range(stop - first):
            for lane in range(0, scores.shape[1], LANES):
                store(scores, first + t, lane, load(chain.marginals, t, lane))


@kernel
def _add_taggings(
    chain: Chain, codes: np.ndarray, complete: bool, perceptron: bool, weight: float
) -> float:
    """Add `weight` times the counts of the taggings of `codes`, and return log Z.

    The perceptron takes only the best, leaves it in `codes` and returns its score.
    """
    if perceptron and not complete:
        complete = viterbi(
            chain.scores,
            chain.transitions,
            chain.n_tags,
            chain.masks,
            codes,
            chain.forward,
            codes,
        )
    if complete:
        return add_path(chain, codes, weight)
    log_sum = add_marginals(chain, codes, weight)
    add_pair_marginals(chain, len(codes))
    return log_sum


@kernel
def _sentence_loss(
    chain: Chain,
    codes: np.ndarray,
    token_weights: np.ndarray,
    perceptron: bool,
    clamped: np.ndarray,
    first_cost: int | None,
) -> float:
    """Return the loss, leaving its gradient in the chain's marginals and pairs."""
    length, any_tag = len(codes), chain.n_tags
    for t in range(length):
        for lane in range(0, chain.marginals.shape[1], LANES):
            store(chain.marginals, t, lane, full_like(chain.marginals, 0.0))
    # Go down the levels. No tag is known above the highest: that term is log Z(all).
    loss, level = 0.0, np.inf
    while level > 0:
        below, complete = 0.0, True
        for t in range(length):
            if token_weights[t] >= level:
                clamped[t] = codes[t]
            else:
                clamped[t] = any_tag
                if token_weights[t] > below and codes[t] != any_tag:
                    below = token_weights[t]
            complete &= clamped[t] < any_tag
        weight = below if level == np.inf else below - level
        if weight == 0:
            break
        # Costs depend on which tags are known, so each level needs its own first sum.
        if first_cost is None or level < np.inf:
            loss += weight * _add_taggings(chain, clamped, complete, perceptron, weight)
        if first_cost is not None and level < np.inf:
            for t in range(length):
                known = token_weights[t] >= level
                clamped[t] = first_cost + codes[t] if known else any_tag
            loss -= weight * _add_taggings(chain, clamped, False, perceptron, -weight)
            for t in range(length if perceptron else 0):
                if token_weights[t] >= level:
                    loss -= weight * chain.masks[first_cost + codes[t], clamped[t]]
        level = below
    return loss


@kernel
def sweep(
    features: Features,
    targets: Targets,
    order: np.ndarray,
    chain: Chain,
    weights: np.ndarray,
    dropout: Dropout | None,
    phases: np.ndarray,
    perceptron: bool,
    clamped: np.ndarray,
    negligible: float,
    adagrad: np.ndarray | None,
    transition_squares: np.ndarray | None,
    rate: float,
    target: np.ndarray,
    pending: np.ndarray | None = None,
    first_cost: int | None = None,
) -> float:
    """Visit the sentences in `order`, and return their summed loss.

    `rate` times each gradient is added to `target`. For a batch gradient, that is a
    matrix of its own, and the chain collects the transitions' part. To learn as it
    goes, pass the weights as `target`, a negative `rate` and AdaGrad's state.
    `pending` then counts the tokens that await `step_transitions`, from call to call.
    """
    offsets, codes, token_weights = targets
    loss = 0.0
    for visit in range(len(order)):
        first, stop = offsets[order[visit]], offsets[order[visit] + 1]
        length, phase = stop - first, phases[visit]
        token_scores(features, first, length, weights, dropout, phase, chain.scores)
        loss += _sentence_loss(
            chain,
            codes[first:stop],
            token_weights[first:stop],
            perceptron,
            clamped[:length],
            first_cost,
        )
        add_to_rows(
            features,
            first,
            length,
            chain.marginals,
            negligible,
            dropout,
            phase,
            adagrad,
            rate,
            target,
        )
        if pending is not None and transition_squares is not None:
            # A step costs about as much as a token for every few tags, so gather some.
            pending[0] += length
            if pending[0] >= 2 * chain.n_tags:
                step_transitions(chain, transition_squares, rate)
                pending[0] = 0
    return loss


@kernel
def step_transitions(chain: Chain, squares: np.ndarray, rate: float) -> None:
    """Take AdaGrad's step with the pairs that the chain has gathered."""
    transitions, zero = chain.transitions, full_like(squares, 0.0)
    for tag in range(chain.n_tags):
        for lane in range(0, squares.shape[1], LANES):
            gradient = load(chain.pair_sums, tag, lane) * load(
                chain.potentials, tag, lane
            )
            gradient += load(chain.pair_counts, tag, lane)
            store(chain.pair_sums, tag, lane, zero)
            store(chain.pair_counts, tag, lane, zero)
            summed = load(squares, tag, lane) + gradient * gradient
            store(squares, tag, lane, summed)
            step = gradient * rate / sqrt(summed)
            store(transitions, tag, lane, load(transitions, tag, lane) + step)
    refresh_potentials(chain)


@kernel
def shrink_rows(weights: np.ndarray, l1: np.ndarray, l2: np.ndarray) -> None:
    """Take the proximal step of ``l1 |w| + l2 w ** 2``, of size 1.

    The penalties have a value for each weight, or in a single column one for each row.
    """
    zero = full_like(weights, 0.0)
    for row in range(len(l1)):
        cut, decay = full_like(l1, l1[row, 0]), full_like(l2, l2[row, 0])
        for lane in range(0, weights.shape[1], LANES):
            if l1.shape[1] > 1:
                cut, decay = load(l1, row, lane), load(l2, row, lane)
            old = load(weights, row, lane)
            new = maximum(old - cut, zero) - maximum(zero - old - cut, zero)
            store(weights, row, lane, new / (decay * 2 + 1))

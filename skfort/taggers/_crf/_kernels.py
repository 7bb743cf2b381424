"""Compiled passes over a corpus, which score a sentence and use its scores at once.

Joining the two keeps a sentence's scores in the processor's cache, and lets the
stochastic solver change the weights between sentences.
"""

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import (
    LANES,
    full_like,
    item,
    load,
    maximum,
    prefetch,
    sqrt,
    store,
)
from skfort.inference.chain import Chain, refresh_potentials, viterbi
from skfort.inference.chain_loss import sentence_loss
from skfort.inference.chain_scores import copy_rows
from skfort.taggers._crf._linear import (
    LOOKAHEAD,
    Dropout,
    Features,
    add_to_rows,
    token_scores,
)

# The sentences' offsets, and each token's tag code and weight.
Targets = tuple[np.ndarray, np.ndarray, np.ndarray]
# AdaGrad's state for the features and for the transitions, and in an array of one the
# number of tokens since the transitions' last step.
StepSizes = tuple[np.ndarray, np.ndarray, np.ndarray]

_NEGLIGIBLE = 1e-4  # A token whose squared error is below this teaches nothing.


@kernel
def best_tags(
    features: Features,
    offsets: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
    n_tags: int,
    masks: np.ndarray,
    codes: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Replace the tokens' codes by their best tags, with `scores` as workspace.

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
def write_errors(
    features: Features,
    targets: Targets,
    order: np.ndarray,
    chain: Chain,
    first_cost: int | None,
    weights: np.ndarray,
    start: int,
    errors: np.ndarray,
) -> float:
    """Write the scores' gradient for the sentences in `order`, and return their loss.

    `errors` has a row for each token from `start` on. The chain collects the
    transitions' part of the gradient.
    """
    offsets, codes, token_weights = targets
    loss = 0.0
    for sentence in order:
        first, stop = offsets[sentence], offsets[sentence + 1]
        token_scores(features, first, stop - first, weights, None, 0, chain.scores)
        tags, shares = codes[first:stop], token_weights[first:stop]
        loss += sentence_loss(chain, tags, shares, False, first_cost)
        copy_rows(chain.marginals, errors[first - start :], stop - first)
    return loss


@kernel
def _prefetch_visits(
    features: Features,
    targets: Targets,
    order: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """Start to load the next sentences, which shuffling has scattered in memory.

    Each of the three stages reads what the stage below it fetched one visit earlier.
    """
    if len(order) < 3:
        return
    (starts, columns, _, _), (offsets, codes, token_weights) = features, targets
    first, stop = starts[offsets[order[0]]], starts[offsets[order[0] + 1]]
    for entry in range(first, min(stop, first + LOOKAHEAD)):
        for lane in range(0, weights.shape[1], LANES):
            prefetch(weights, columns[entry], lane)
    for entry in range(starts[offsets[order[1]]], starts[offsets[order[1] + 1]], LANES):
        prefetch(columns, entry, 0)
        prefetch(thresholds, entry, 0)
    for token in range(offsets[order[2]], offsets[order[2] + 1] + 1, LANES):
        prefetch(starts, token, 0)
        prefetch(codes, token, 0)
        prefetch(token_weights, token, 0)


@kernel
def descend(
    features: Features,
    targets: Targets,
    order: np.ndarray,
    chain: Chain,
    first_cost: int | None,
    weights: np.ndarray,
    perceptron: bool,
    dropout: Dropout,
    phases: np.ndarray,
    step_sizes: StepSizes,
    rate: float,
) -> float:
    """Take a step for each sentence in `order`, and return their summed loss."""
    offsets, codes, token_weights = targets
    state, transition_squares, pending = step_sizes
    loss = 0.0
    for visit in range(len(order)):
        first, stop = offsets[order[visit]], offsets[order[visit] + 1]
        length, phase = stop - first, phases[visit]
        _prefetch_visits(features, targets, order[visit + 1 :], weights, dropout[0])
        token_scores(features, first, length, weights, dropout, phase, chain.scores)
        tags, shares = codes[first:stop], token_weights[first:stop]
        loss += sentence_loss(chain, tags, shares, perceptron, first_cost)
        errors = chain.marginals[:length]
        add_to_rows(
            features, first, errors, _NEGLIGIBLE, dropout, phase, state, -rate, weights
        )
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
            store(transitions, tag, lane, load(transitions, tag, lane) - step)
    refresh_potentials(chain)


@kernel
def round_rows(weights: np.ndarray, is_rounded: np.ndarray, step: np.float32) -> None:
    """Round the weights of some rows to whole multiples of a power of two."""
    for row in range(len(is_rounded)):
        for column in range(weights.shape[1] if is_rounded[row] else 0):
            weights[row, column] = np.rint(item(weights, row, column) / step) * step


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

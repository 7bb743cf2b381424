"""The compiled steps of stochastic descent on pruned chains."""

import math
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import LANES, full_like, item, load, sqrt, store, total
from skfort.inference.chain_pruned import (
    Candidates,
    add_candidate_marginals,
    keep_best,
    prepare_sums,
)
from skfort.taggers._crf._linear import Dropout, Features, add_to_rows, kept_value
from skfort.taggers._crf._pruned._kernels import (
    ANY,
    FREE,
    Allowed,
    Block,
    PartWeights,
    score_block,
    score_pairs,
)

_NEGLIGIBLE = 1e-4  # A squared error that teaches nothing.
_SLOT_RATE, _PAIR_RATE, _BIAS_RATE = 0.7, 0.15, 0.2  # Relative to the parts' rate.
_PAIR_TOKENS = 64  # The pairs of parts take one step for this many tokens.


class Gradients(NamedTuple):
    """AdaGrad's sums of squares, and the workspace for one sentence's gradient."""

    feature_state: np.ndarray
    pair_squares: np.ndarray
    by_pair: np.ndarray
    by_part: np.ndarray
    by_tag: np.ndarray
    pending: np.ndarray  # The number of tokens that `by_pair` has gathered.


@kernel
def _admit(chain: Candidates, t: int, scores: np.ndarray, permits: np.ndarray) -> int:
    """Make the best permitted tag a candidate if none is, and return that tag."""
    size = chain.sizes[t]
    for i in range(size):
        if permits[item(chain.tags, t, i)]:
            return int(item(chain.tags, t, i))
    best = -1
    for tag in range(len(permits)):
        if permits[tag] and (best < 0 or scores[tag] > scores[best]):
            best = tag
    chain.tags[t, size], chain.scores[t, size] = best, scores[best]
    chain.sizes[t] += 1
    return best


@kernel
def sentence_gradient(
    chain: Candidates, allowed: Allowed, token_weights: np.ndarray
) -> float:
    """Return the loss, and leave its gradient in the chain's marginals.

    Weights stack losses by level, as in `skfort.inference.chain_loss`.
    """
    (singles, permits, codes), length = allowed, len(token_weights)
    prepare_sums(chain, 0, length)
    loss, level = 0.0, np.inf
    while level > 0:
        below = 0.0
        for t in range(length):
            if singles[codes[t]] == ANY:
                continue
            if token_weights[t] < level:
                below = max(below, token_weights[t])
                continue
            for i in range(chain.sizes[t]):
                if not permits[codes[t], item(chain.tags, t, i)]:
                    chain.masks[t, i] = -math.inf
        weight = below if level == np.inf else below - level
        loss += weight * add_candidate_marginals(chain, 0, length, weight)
        level = below
    return loss


@kernel
def _spread(
    model: PartWeights, tags: np.ndarray, errors: np.ndarray, by_part: np.ndarray
) -> None:
    """Write the sum of the `errors` of the `tags` that have each part."""
    by_part[:] = 0
    for i in range(len(tags)):
        for at in range(model.part_starts[tags[i]], model.part_starts[tags[i] + 1]):
            by_part[model.part_numbers[at]] += errors[i]


@kernel
def _gather_pairs(
    model: PartWeights,
    chain: Candidates,
    length: int,
    row: np.ndarray,
    sums: np.ndarray,
) -> None:
    for t in range(1, length):
        for i in range(chain.sizes[t - 1]):
            errors = load(chain.pair_marginals, LANES * t + i, 0)
            if total(errors * errors) <= _NEGLIGIBLE:
                continue
            later = chain.tags[t, : chain.sizes[t]]
            _spread(model, later, chain.pair_marginals[LANES * t + i], row[0])
            before = item(chain.tags, t - 1, i)
            for at in range(model.part_starts[before], model.part_starts[before + 1]):
                part = model.part_numbers[at]
                for lane in range(0, row.shape[1], LANES):
                    store(sums, part, lane, load(sums, part, lane) + load(row, 0, lane))


@kernel
def _step_pairs(weights: np.ndarray, gradients: Gradients, rate: float) -> None:
    sums, squares = gradients.by_pair, gradients.pair_squares
    for part in range(len(weights)):
        for lane in range(0, weights.shape[1], LANES):
            gradient = load(sums, part, lane)
            summed = load(squares, part, lane) + gradient * gradient
            store(squares, part, lane, summed)
            store(sums, part, lane, full_like(sums, 0.0))
            step = gradient * rate / sqrt(summed)
            store(weights, part, lane, load(weights, part, lane) - step)


@kernel
def _step_slots(
    features: Features,
    token: int,
    right: int,
    model: PartWeights,
    dropout: Dropout,
    phase: int,
    gradients: Gradients,
    rate: float,
) -> None:
    """Step the weights of whole tags, and give the `right` tag any free slot."""
    starts, columns, values, _ = features
    state = gradients.feature_state
    for entry in range(starts[token], starts[token + 1]):
        row, value = columns[entry], kept_value(features, entry, dropout, phase)
        step = rate * value * item(state, row, 1) / math.sqrt(item(state, row, 0))
        # A measurement may be whitened, which these weights would not follow.
        needs_slot = right != ANY and (not len(values) or values[entry] == 1)
        for slot in range(model.slot_tags.shape[1] if value else 0):
            tag = item(model.slot_tags, row, slot)
            if tag == FREE:
                if not needs_slot:
                    break
                tag = model.slot_tags[row, slot] = right
            needs_slot &= tag != right
            model.slot_weights[row, slot] -= step * gradients.by_tag[np.uint64(tag)]


@kernel
def descend_pruned(
    features: Features,
    targets: tuple[np.ndarray, np.ndarray],
    allowed: Allowed,
    order: np.ndarray,
    model: PartWeights,
    pruning: tuple[int, float],
    workspace: tuple[Block, Candidates, np.ndarray],
    dropout: Dropout,
    phases: np.ndarray,
    gradients: Gradients,
    rate: float,
) -> float:
    """Take a step for each sentence in `order`, and return their summed loss."""
    (offsets, token_weights), (block, chain, rights) = targets, workspace
    singles, permits, codes = allowed
    loss = 0.0
    for visit in range(len(order)):
        first, stop = offsets[order[visit]], offsets[order[visit] + 1]
        length, phase = stop - first, phases[visit]
        for start in range(0, length, LANES):
            size = min(LANES, length - start)
            score_block(features, first + start, size, model, dropout, phase, block)
            keep_best(
                block.by_tag, size, pruning[0], pruning[1], chain, start, block.row
            )
            for t in range(start, start + size):
                code, rights[t] = codes[first + t], ANY
                if singles[code] != ANY and token_weights[first + t] > 0:
                    scores = block.by_tag[:, t - start]
                    rights[t] = _admit(chain, t, scores, permits[code])
        score_pairs(model, chain, 0, length, block.row)
        own, shares = (singles, permits, codes[first:stop]), token_weights[first:stop]
        loss += sentence_gradient(chain, own, shares)
        _gather_pairs(model, chain, length, block.row, gradients.by_pair)
        for t in range(length):
            tags = chain.tags[t, : chain.sizes[t]]
            _spread(model, tags, chain.marginals[t], gradients.by_part[t])
        state, errors = gradients.feature_state, gradients.by_part[:length]
        add_to_rows(
            features,
            first,
            errors,
            _NEGLIGIBLE,
            dropout,
            phase,
            state,
            -rate,
            model.weights,
        )
        for t in range(length):
            wrong = load(chain.marginals, t, 0)
            if total(wrong * wrong) <= _NEGLIGIBLE:
                continue
            for i in range(chain.sizes[t]):
                gradients.by_tag[chain.tags[t, i]] = chain.marginals[t, i]
                model.biases[chain.tags[t, i]] -= (
                    rate * _BIAS_RATE * min(max(chain.marginals[t, i], -1), 1)
                )
            _step_slots(
                features,
                first + t,
                rights[t],
                model,
                dropout,
                phase,
                gradients,
                rate * _SLOT_RATE,
            )
            for i in range(chain.sizes[t]):
                gradients.by_tag[chain.tags[t, i]] = 0
        gradients.pending[0] += length
        if gradients.pending[0] >= _PAIR_TOKENS or visit == len(order) - 1:
            _step_pairs(model.pair_weights, gradients, rate * _PAIR_RATE)
            gradients.pending[0] = 0
    return loss

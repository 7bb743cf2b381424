"""Compiled passes that score tags by their parts, and keep the few best of them."""

import math
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import (
    LANES,
    aligned_zeros,
    full_like,
    item,
    load,
    prefetch,
    store,
)
from skfort.inference.chain_pruned import (
    Candidates,
    add_candidate_marginals,
    best_candidates,
    keep_best,
    prepare_sums,
)
from skfort.taggers._crf._linear import Dropout, Features, kept_value, token_scores

FREE = -1  # A slot that has no tag yet.
ANY, SOME = -1, -2  # In place of a single tag, for a code that allows several.

# For each code its single tag and which tags it allows, and each token's code.
Allowed = tuple[np.ndarray, np.ndarray, np.ndarray]


class PartWeights(NamedTuple):
    """The arrays of a `PrunedModel`."""

    weights: np.ndarray
    slot_tags: np.ndarray
    slot_weights: np.ndarray
    biases: np.ndarray
    pair_weights: np.ndarray
    part_starts: np.ndarray
    part_numbers: np.ndarray


class Block(NamedTuple):
    """The workspace to score one vector of tokens."""

    by_token: np.ndarray
    by_part: np.ndarray
    by_tag: np.ndarray
    row: np.ndarray

    @classmethod
    def allocate(cls, n_tags: int, width: int) -> "Block":
        """Allocate for `n_tags` tags, whose parts fill rows of `width`."""
        shapes = (
            (LANES, width),
            (width, LANES),
            (-(-n_tags // 4) * 4, LANES),
            (1, width),
        )
        block = cls(*(aligned_zeros(*shape, np.float32) for shape in shapes))
        block.by_tag[n_tags:] = -np.inf
        return block


@kernel
def score_block(
    features: Features,
    first: int,
    length: int,
    model: PartWeights,
    dropout: Dropout | None,
    phase: int,
    block: Block,
) -> None:
    """Write the score of every tag, at up to `LANES` tokens, to ``block.by_tag``."""
    starts, columns, by_tag = features[0], features[1], block.by_tag
    for entry in range(starts[first], starts[first + length]):
        prefetch(model.slot_tags, columns[entry], 0)
        prefetch(model.slot_weights, columns[entry], 0)
    token_scores(features, first, length, model.weights, dropout, phase, block.by_token)
    for t in range(length):
        for part in range(len(block.by_part)):
            block.by_part[part, t] = item(block.by_token, t, part)
    for tag in range(len(model.biases)):
        summed = full_like(by_tag, model.biases[tag])
        for at in range(model.part_starts[tag], model.part_starts[tag + 1]):
            summed += load(block.by_part, model.part_numbers[at], 0)
        store(by_tag, tag, 0, summed)
    for t in range(length):
        for entry in range(starts[first + t], starts[first + t + 1]):
            row, value = columns[entry], kept_value(features, entry, dropout, phase)
            for slot in range(model.slot_tags.shape[1]):
                tag = item(model.slot_tags, row, slot)
                if tag == FREE:
                    break
                by_tag[np.uint64(tag), t] += value * item(model.slot_weights, row, slot)


@kernel
def score_pairs(
    model: PartWeights, chain: Candidates, first: int, stop: int, row: np.ndarray
) -> None:
    """Score each pair of neighbouring candidates in a sentence, by pairs of parts."""
    starts, numbers, zero = model.part_starts, model.part_numbers, full_like(row, 0.0)
    for t in range(first + 1, stop):
        for i in range(chain.sizes[t - 1]):
            store(chain.pair_scores, LANES * t + i, 0, zero)
            if chain.sizes[t - 1] == chain.sizes[t] == 1:  # There is no choice.
                continue
            before = item(chain.tags, t - 1, i)
            for lane in range(0, row.shape[1], LANES):
                summed = zero
                for at in range(starts[before], starts[before + 1]):
                    summed += load(model.pair_weights, numbers[at], lane)
                store(row, 0, lane, summed)
            for j in range(chain.sizes[t]):
                tag, score = item(chain.tags, t, j), np.float32(0)
                for at in range(starts[tag], starts[tag + 1]):
                    score += item(row, 0, numbers[at])
                chain.pair_scores[LANES * t + i, j] = score


@kernel
def find_candidates(
    features: Features,
    offsets: np.ndarray,
    model: PartWeights,
    allowed: Allowed,
    pruning: tuple[int, float],
    block: Block,
    chain: Candidates,
    scores: np.ndarray,
) -> None:
    """Fill the chain for some sentences, and `scores` too if that has any rows."""
    (singles, permits, codes), n_tags = allowed, len(model.biases)
    for first in range(offsets[0], offsets[-1], LANES):
        length, at = min(LANES, offsets[-1] - first), first - offsets[0]
        score_block(features, first, length, model, None, 0, block)
        for t in range(length):
            code = codes[first + t]
            for tag in range(n_tags if len(scores) else 0):
                scores[at + t, tag] = item(block.by_tag, tag, t)
            for tag in range(0 if singles[code] == ANY else n_tags):
                if not permits[code, tag]:
                    block.by_tag[tag, t] = -math.inf
        keep_best(block.by_tag, length, pruning[0], pruning[1], chain, at, block.row)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence] - offsets[0], offsets[sentence + 1] - offsets[0]
        score_pairs(model, chain, first, stop, block.row)


@kernel
def write_best_tags(chain: Candidates, offsets: np.ndarray, path: np.ndarray) -> None:
    """Write the best tagging of each sentence in the chain to `path`."""
    for sentence in range(len(offsets) - 1):
        best_candidates(chain, offsets[sentence], offsets[sentence + 1], path)


@kernel
def write_marginals(chain: Candidates, offsets: np.ndarray, rows: np.ndarray) -> None:
    """Write the candidates' probabilities to `rows`, which start as zeros."""
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        prepare_sums(chain, first, stop)
        add_candidate_marginals(chain, first, stop, 1.0)
        for t in range(first, stop):
            mass = 0.0  # Summed in double precision, since the rows are.
            for i in range(chain.sizes[t]):
                mass += chain.marginals[t, i]
            for i in range(chain.sizes[t]):
                rows[t, chain.tags[t, i]] = chain.marginals[t, i] / mass

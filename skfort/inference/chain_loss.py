"""The loss of one sentence under a chain, and its gradient.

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

from skfort._utils._jit import kernel
from skfort.inference.chain import (
    Chain,
    add_marginals,
    add_pair_marginals,
    add_path,
    clear_marginals,
    viterbi,
)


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
def sentence_loss(
    chain: Chain,
    codes: np.ndarray,
    token_weights: np.ndarray,
    perceptron: bool,
    first_cost: int | None,
) -> float:
    """Return the loss, leaving its gradient in the chain's marginals and pairs."""
    length, any_tag = len(codes), chain.n_tags
    clamped = chain.path[:length]
    clear_marginals(chain, length)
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

"""Expected counts of tags and transitions, for expectation-maximisation on a chain."""

import numpy as np

from skfort._utils._jit import kernel
from skfort.inference.chain import (
    Chain,
    add_marginals,
    add_pair_marginals,
    clear_marginals,
)
from skfort.inference.chain_scores import Constraints, copy_rows, prepare_chain


def expected_counts(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    constraints: Constraints | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's tag probabilities, and how often each tag follows each.

    The arrays are as in `chain_scores`. The last row and column of the counts are the
    sentence's edge.
    """
    chain, codes, wide = prepare_chain(scores, offsets, transitions, constraints)
    _add_counts(chain, offsets, codes, wide)
    n_tags, filled = scores.shape[1], np.diff(offsets) > 0
    counts = np.zeros((n_tags + 1, n_tags + 1))
    counts[:-1, :-1] = chain.transition_gradient()[:n_tags, :n_tags]
    counts[-1, :-1] = wide[offsets[:-1][filled], :n_tags].sum(axis=0)
    counts[:-1, -1] = wide[offsets[1:][filled] - 1, :n_tags].sum(axis=0)
    return wide[:, :n_tags], counts


@kernel
def _add_counts(
    chain: Chain, offsets: np.ndarray, codes: np.ndarray, scores: np.ndarray
) -> None:
    """Replace the tokens' scores by their marginals, and sum the pairs in `chain`."""
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        if first < stop:
            copy_rows(scores[first:], chain.scores, stop - first)
            clear_marginals(chain, stop - first)
            add_marginals(chain, codes[first:stop], 1.0)
            add_pair_marginals(chain, stop - first)
            copy_rows(chain.marginals, scores[first:], stop - first)

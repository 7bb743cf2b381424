"""The n best taggings of a chain, exactly.

Each tag at each token keeps its n best prefixes in order. Those of the next token
are the first n of a merge of these sorted lists. Arrays are laid out as in `chain`.
"""

import numpy as np

from skfort._utils._jit import allocating_kernel
from skfort.inference.chain import END, START


def best_paths(
    scores: np.ndarray, transitions: np.ndarray, n_tags: int, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `n` taggings of a sentence that has tokens, and their scores."""
    totals = np.empty(n)
    paths = _merge(scores, transitions, n_tags, n, totals)
    return paths, totals[: len(paths)]


@allocating_kernel
def _merge(
    scores: np.ndarray, transitions: np.ndarray, n_tags: int, n: int, totals: np.ndarray
) -> np.ndarray:
    length = len(scores)
    # A spare rank of minus infinity ends each list. One more step joins all of them.
    prefixes = np.full((2, n_tags, n + 1), -np.inf)
    origins = np.empty((length + 1, n_tags, n, 2), np.int32)
    ranks = np.empty(n_tags, np.int64)
    for tag in range(n_tags):
        prefixes[0, tag, 0] = transitions[START, tag] + scores[0, tag]
    for t in range(1, length + 1):
        earlier, now = prefixes[(t - 1) % 2], prefixes[t % 2]
        for tag in range(n_tags if t < length else 1):
            steps = transitions[:, tag] if t < length else transitions[END, :]
            ranks[:] = 0
            for rank in range(n):
                chosen, top = 0, -np.inf
                for source in range(n_tags):
                    value = earlier[source, ranks[source]] + steps[source]
                    if value > top:
                        chosen, top = source, value
                now[tag, rank] = top + (scores[t, tag] if t < length else 0.0)
                origins[t, tag, rank, 0] = chosen
                origins[t, tag, rank, 1] = ranks[chosen]
                ranks[chosen] += 1
    last, n_found = prefixes[length % 2, 0], 0
    while last[n_found] > -np.inf:
        totals[n_found] = last[n_found]
        n_found += 1
    paths = np.empty((n_found, length), np.int32)
    for found in range(n_found):
        tag, rank = 0, found
        for t in range(length, 0, -1):
            tag, rank = origins[t, tag, rank, 0], origins[t, tag, rank, 1]
            paths[found, t - 1] = tag
    return paths

"""The best projective, single-rooted tree of a string.

This is the chart of `_sums` in logarithms, with maxima in place of sums. No length of
string can overflow it.
"""

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel
from skfort.inference.tree._sums import (
    FREE,
    LOOSE,
    NO_BRACKETS,
    Brackets,
    TreeScores,
    encloses,
    item_ends,
    may_link,
)


def best_trees(
    strings: np.ndarray,
    scores: TreeScores,
    distance: np.ndarray,
    brackets: Brackets = NO_BRACKETS,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best tree of each row of `strings`, and its score.

    Heads count from 1, and the root's is 0. Where the brackets permit no tree, the
    score is minus infinity and the heads mean nothing.
    """
    return _viterbi(strings, *scores, distance, *brackets)


@allocating_kernel
def _viterbi(
    strings: np.ndarray,
    arcs: np.ndarray,
    root: np.ndarray,
    distance: np.ndarray,
    level: int,
    bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    n_strings, n = strings.shape
    heads, totals = np.zeros((n_strings, n), np.int64), np.empty(n_strings)
    half, link = np.zeros((n, n)), np.zeros((n, n))
    last, split = np.zeros((n, n), np.int64), np.zeros((n, n), np.int64)
    stack = np.zeros((2 * n, 2), np.int64)
    for b in range(n_strings):
        tags = strings[b]
        for width in range(1, n):
            for item in range(2 * (n - width)):
                h, e, s = item_ends(item, width)
                best, choice = -np.inf, h
                for k in range(h, e, s):
                    if level == FREE or may_link(level, bounds, h, e, k, s):
                        arc = arcs[int(e > h), int(k != h), tags[h], tags[e]]
                        score = arc + half[h, k] + half[e, k + s]
                        if score > best:
                            best, choice = score, k
                link[h, e], split[h, e] = best + distance[width], choice
                best, choice = -np.inf, e
                for d in range(h + s, e + s, s):
                    score = link[h, d] + half[d, e]
                    if score > best and (level < LOOSE or encloses(bounds, h, d, e)):
                        best, choice = score, d
                half[h, e], last[h, e] = best, choice
        totals[b], top = -np.inf, 0
        for h in range(n):
            score = root[tags[h]] + half[h, 0] + half[h, n - 1]
            if score > totals[b]:
                totals[b], top = score, h
        _trace_back(top, last, split, stack, heads[b])
    return heads, totals


@kernel
def _trace_back(
    top: int, last: np.ndarray, split: np.ndarray, stack: np.ndarray, heads: np.ndarray
) -> None:
    """Follow the back pointers from the root `top`, and write each word's head."""
    # The stack holds the halves that are still to be followed, as a head and an end.
    stack[0, 0], stack[0, 1], stack[1, 0], stack[1, 1] = top, 0, top, len(heads) - 1
    size = 2
    while size:
        size -= 1
        h, e = stack[size, 0], stack[size, 1]
        while h != e:
            d = last[h, e]
            k = split[h, d]
            heads[d] = h + 1
            stack[size, 0], stack[size, 1] = d, e
            stack[size + 1, 0], stack[size + 1, 1] = d, k + (1 if d > h else -1)
            size, e = size + 2, k

"""The sum over every tree of every string of a given length.

This is the chart of `_sums`, with a tag in place of each position. Nothing then depends
on where a span lies, so one chart serves all lengths. ``half[w, side, h]`` is tag ``h``
with ``w`` descendants on one side, and ``~side`` is the other side::

    half[0]           = 1
    link[w, side, h, d] = sum over k < w of
                        half[k, side, h] half[w-1-k, ~side, d] arc(side, k > 0, h, d, w)
    half[w, side, h]  = sum over d, and 0 < v <= w, of
                        link[v, side, h, d] half[w-v, side, d]
    Z[n]              = sum over h, and k < n, of
                        root(h) half[k, left, h] half[n-1-k, right, h]
"""

import numpy as np

from skfort.inference.tree._sums import TreeScores


def length_sums(
    scores: TreeScores, distance: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, TreeScores]:
    """Sum over all strings and trees, for each length from 1 to ``len(weights)``.

    Returns
    -------
    log_sums : ndarray of the shape of `weights`
    counts : TreeScores
        The expected counts at each length, times its weight, added up.

    Examples
    --------
    Two tags spell eight strings of three words, each with seven trees.

    >>> scores = TreeScores(np.zeros((2, 2, 2, 2)), np.zeros(2))
    >>> np.exp(length_sums(scores, np.zeros(3), np.ones(3))[0]).round(6)
    array([ 2.,  8., 56.])
    """
    longest, by_distance = len(weights), np.exp(distance)
    arcs, half, link, shift = _inside(scores.arcs, by_distance[:longest])
    root = np.exp(scores.root - scores.root.max())
    sums, root_counts = np.empty(longest), np.zeros_like(root)
    d_half, d_link = np.zeros_like(half), np.zeros_like(link)
    for w in range(longest):
        left, right = half[: w + 1, 0], half[w::-1, 1]
        tops = root * (left * right).sum(axis=0)
        sums[w] = tops.sum()
        d_sum = weights[w] / sums[w]
        root_counts += d_sum * tops
        d_half[: w + 1, 0] += d_sum * root * right
        d_half[w::-1, 1] += d_sum * root * left

    d_arcs = np.zeros_like(arcs)
    for w in range(longest - 1, 0, -1):
        d_link[w:0:-1] += d_half[w, :, :, None] * half[:w, :, None]
        d_half[:w] += np.einsum("sh,vshd->vsd", d_half[w], link[w:0:-1])
        through = d_link[w] * by_distance[w]
        d_arcs += through[:, None] * _under_arcs(half, w)
        d_half[w - 1, ::-1] += (through * arcs[:, 0]).sum(axis=1)
        through *= arcs[:, 1]
        d_half[1:w] += np.einsum("shd,ksd->ksh", through, half[: w - 1][::-1, ::-1])
        d_half[: w - 1][::-1, ::-1] += np.einsum("shd,ksh->ksd", through, half[1:w])
    log_sums = np.log(sums) + scores.root.max() + shift * np.arange(longest)
    return log_sums, TreeScores(d_arcs * arcs, root_counts)


def _inside(
    scores: np.ndarray, by_distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the arcs' weights and the chart, with `shift` taken off each score."""
    longest, n_tags = len(by_distance), scores.shape[-1]
    shift = scores[:, 0].max()
    arcs = np.exp(scores - shift)
    half = np.ones((longest, 2, n_tags))
    link = np.zeros((longest, 2, n_tags, n_tags))
    for w in range(1, longest):
        link[w] = by_distance[w] * (arcs * _under_arcs(half, w)).sum(axis=1)
        half[w] = np.einsum("vshd,vsd->sh", link[w:0:-1], half[:w])
        # An item of width w has w arcs, so a factor on each arc scales it back to 1.
        growth = half[w].max() ** (1 / w)
        powers = growth ** np.arange(w + 1)
        half[: w + 1] /= powers[:, None, None]
        link[: w + 1] /= powers[:, None, None, None]
        arcs /= growth
        shift += np.log(growth)
    return arcs, half, link, shift


def _under_arcs(half: np.ndarray, w: int) -> np.ndarray:
    """Sum what can lie under an arc of length `w`, in the shape of the arcs' scores."""
    later = np.einsum("ksh,ksd->shd", half[1:w], half[: w - 1][::-1, ::-1])
    nearest = np.broadcast_to(half[w - 1, ::-1, None], later.shape)
    return np.stack([nearest, later], axis=1)

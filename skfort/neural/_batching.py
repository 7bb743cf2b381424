"""Batches that need little padding."""

import numpy as np


def batches_by_length(
    lengths: np.ndarray, n_tokens: int, random: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Group sequences of similar length, so that each is in exactly one batch.

    The batches have the same shapes whatever `random` draws. That matters on a CPU,
    where PyTorch compiles and keeps a recurrent kernel for each shape.

    Parameters
    ----------
    lengths : ndarray of int
        Empty sequences are left out.
    n_tokens : int
        The most that a batch holds, padding included. A longer sequence goes alone.
    random : Generator, default=None
        Shuffles equally long sequences, and the batches.

    Returns
    -------
    list of ndarray
        Indices into `lengths`, longest first.

    Examples
    --------
    >>> batches_by_length(np.array([2, 9, 0, 3, 4]), n_tokens=8)
    [array([1]), array([4, 3]), array([0])]
    """
    order = np.flatnonzero(lengths)
    if random is not None:
        random.shuffle(order)
    order = order[np.argsort(-lengths[order], kind="stable")]
    groups, start = [], 0
    while start < len(order):
        size = max(1, n_tokens // lengths[order[start]])
        groups.append(order[start : start + size])
        start += size
    if random is not None:
        random.shuffle(groups)
    return groups

"""Batches that need little padding."""

import numpy as np


def batches_by_length(
    lengths: np.ndarray,
    n_tokens: int,
    random: np.random.Generator | None = None,
    groups: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Group sequences of similar length, so that each is in exactly one batch.

    The batches have the same shapes whatever `random` draws. That matters on a CPU,
    where PyTorch compiles and keeps a recurrent kernel for each shape.

    Parameters
    ----------
    lengths : ndarray of int
        The length of each sequence. Empty sequences are left out.
    n_tokens : int
        The largest size of a batch, with padding. A longer sequence is batched alone.
    random : Generator, default=None
        Shuffles equally long sequences, and the batches.
    groups : ndarray of int, default=None
        A group for each sequence, such as its language. No batch mixes groups.

    Returns
    -------
    list of ndarray
        For each batch, the indices of its sequences, with the longest first.

    Examples
    --------
    >>> batches_by_length(np.array([2, 9, 0, 3, 4]), n_tokens=8)
    [array([1]), array([4, 3]), array([0])]
    """
    batches = []
    if groups is None:
        order = np.flatnonzero(lengths)
        if random is not None:
            random.shuffle(order)
        order = order[np.argsort(-lengths[order], kind="stable")]
        while len(order):
            size = max(1, n_tokens // lengths[order[0]])
            batches.append(order[:size])
            order = order[size:]
    else:
        for group in np.unique(groups):
            batches += batches_by_length(lengths * (groups == group), n_tokens, random)
    if random is not None:
        random.shuffle(batches)
    return batches

"""Long sequences cut into pieces, so that the stochastic solver steps often enough.

The solver scores a whole sequence before it changes a weight. Without the cuts, a
document would get one large step where its sentences get many small ones.
"""

import numpy as np

from skfort.inference.chain import END, START, Chain

_PIECE_TOKENS = 32


def even_cuts(offsets: np.ndarray, size: int = _PIECE_TOKENS) -> np.ndarray:
    """Return where to cut the sequences of two pieces' length or more."""
    n_cuts = (np.diff(offsets) // size - 1).clip(0)
    numbers = np.arange(n_cuts.sum()) - np.repeat(np.cumsum(n_cuts) - n_cuts, n_cuts)
    return np.asarray(np.repeat(offsets[:-1], n_cuts) + (numbers + 1) * size)


def cut_into_pieces(
    offsets: np.ndarray, codes: np.ndarray, chain: Chain, size: int = _PIECE_TOKENS
) -> np.ndarray:
    """Return `offsets` with the long sequences cut into pieces.

    A cut moves on to the next place between spans. If there is none nearby, the two
    tags beside it become unknown in `codes`, so that both pieces have a valid tagging.
    """
    if not len(cuts := even_cuts(offsets, size)):
        return offsets
    may_start, may_end = (
        np.isfinite(chain.masks + chain.transitions[edge]).any(axis=1)
        for edge in (START, END)
    )
    places = cuts[:, None] + np.arange(size // 2)
    between_spans = may_end[codes[places - 1]] & may_start[codes[places]]
    inside = cuts[~between_spans.any(axis=1)]
    codes[inside - 1] = codes[inside] = chain.n_tags
    return np.sort(np.concatenate([offsets, cuts + between_spans.argmax(axis=1)]))

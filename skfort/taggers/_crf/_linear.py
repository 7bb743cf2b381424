"""Token features times a weight matrix, and the gradient of that product.

`weights` has one padded row a feature: the sparse features first, then the dense.
Feature dropout hides a value if a random byte is below its threshold. The bytes are
read from a table, from the position `phase` onwards.
"""

import math

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import LANES, full_like, item, load, prefetch, store, total

# Row starts, columns and values (none if all are 1) of the sparse features, and the
# dense features. A plain tuple, since numba is slow to recognise a named one.
Features = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

# A threshold for each sparse value and then each dense one, `NOISE_BYTES` random bytes,
# and the factors for a value that is hidden, that is kept, and that is never hidden.
Dropout = tuple[np.ndarray, np.ndarray, np.ndarray]
NOISE_BYTES = 1 << 12

LOOKAHEAD = 64  # Entries: far enough ahead for memory to answer.


@kernel
def _kept(dropout: Dropout | None, value: int, phase: int) -> np.float32:
    """Return the factor for a value, by its place among the thresholds."""
    if dropout is None:
        return np.float32(1)
    thresholds, noise, factors = dropout
    draw = noise[(np.uint64(value) + np.uint64(phase)) & np.uint64(NOISE_BYTES - 1)]
    threshold = thresholds[np.uint64(value)]
    return factors[np.uint64(draw >= threshold) + np.uint64(threshold == 0)]


@kernel
def kept_value(
    features: Features, entry: int, dropout: Dropout | None, phase: int
) -> np.float32:
    """Return a sparse feature's value, as dropout leaves it."""
    factor, values = _kept(dropout, entry, phase), features[2]
    return factor * values[np.uint64(entry)] if len(values) else factor


@kernel
def token_scores(
    features: Features,
    first: int,
    length: int,
    weights: np.ndarray,
    dropout: Dropout | None,
    phase: int,
    scores: np.ndarray,
) -> None:
    """Write the tag scores of `length` tokens, from token `first`, to `scores`."""
    starts, columns, values, dense = features
    n_dense = dense.shape[1]
    first_dense, last_entry = len(weights) - n_dense, np.uint64(len(columns) - 1)
    width = weights.shape[1]
    for t in range(length):
        token = first + t
        # Two vectors a pass. At the end of an odd row, `low` is stored over `high`.
        for low in range(0, width, 2 * LANES):
            high = low + LANES * (low + LANES < width)
            a = b = c = d = full_like(weights, 0.0)
            for entry in range(np.uint64(starts[token]), np.uint64(starts[token + 1])):
                ahead = entry + np.uint64(LOOKAHEAD)
                coming = columns[ahead if ahead < last_entry else entry]
                prefetch(weights, coming, low)
                row = np.uint64(columns[entry])
                value = _kept(dropout, entry, phase)
                if len(values):
                    value *= values[entry]
                # Taking turns halves the wait for the sum before.
                a, b = b + load(weights, row, low) * value, a
                if high != low:
                    prefetch(weights, coming, high)
                    c, d = d + load(weights, row, high) * value, c
            for column in range(n_dense):
                row = np.uint64(first_dense + column)
                place = len(columns) + token * n_dense + column
                value = _kept(dropout, place, phase) * item(dense, token, column)
                a, b = b + load(weights, row, low) * value, a
                c, d = d + load(weights, row, high) * value, c
            store(scores, t, high, c + d)
            store(scores, t, low, a + b)


@kernel
def add_to_rows(
    features: Features,
    first: int,
    residuals: np.ndarray,
    negligible: float,
    dropout: Dropout | None,
    phase: int,
    adagrad: np.ndarray | None,
    rate: float,
    target: np.ndarray,
) -> None:
    """Add `rate` times each feature's value times its token's residual to its row.

    A token whose residual has a squared norm of at most `negligible` is skipped.
    `adagrad`, if given, has a row for each feature: its sum of squared gradients,
    which is updated and whose root divides the step, and its own factor for `rate`.
    """
    starts, columns, values, dense = features
    n_dense, width = dense.shape[1], target.shape[1]
    for t in range(len(residuals)):
        squares = full_like(residuals, 0.0)
        for lane in range(0, width, LANES):
            squares += load(residuals, t, lane) * load(residuals, t, lane)
        norm = total(squares)
        if norm <= negligible:
            continue
        token = first + t
        stop = starts[token + 1]
        for entry in range(starts[token], stop + n_dense):
            if entry < stop:
                row = np.uint64(columns[np.uint64(entry)])
                value = _kept(dropout, entry, phase)
                if len(values):
                    value *= values[np.uint64(entry)]
                # Unlike the weights, a separate target has not just been read.
                if adagrad is None and entry + LOOKAHEAD < len(columns):
                    for lane in range(0, width, LANES):
                        prefetch(target, columns[np.uint64(entry + LOOKAHEAD)], lane)
            else:
                column = entry - stop
                row = np.uint64(len(target) - n_dense + column)
                place = len(columns) + token * n_dense + column
                value = _kept(dropout, place, phase) * item(dense, token, column)
            if adagrad is not None:
                adagrad[row, 0] += norm * value * value
                value *= adagrad[row, 1] / math.sqrt(adagrad[row, 0])
            step = rate * value
            for lane in range(0, width, LANES):
                moved = load(target, row, lane) + load(residuals, t, lane) * step
                store(target, row, lane, moved)

"""Which feature values the stochastic solver hides from the model as it learns."""

import numpy as np

from skfort._utils._jit import kernel
from skfort.taggers._crf._linear import NOISE_BYTES, Dropout, Features
from skfort.taggers._crf._scaling import FEW_COLUMNS

_RARE_SHARE = 0.5  # For a feature seen once. It falls with the root of the count.
_EMBEDDING_SHARE = 0.1
_REDUNDANT_FEATURES = 4  # A token with fewer spare features has less dropout.


def plan_dropout(
    features: Features,
    share: float | None,
    counts: np.ndarray,
    features_per_token: float,
    random: np.random.RandomState,
) -> Dropout:
    """Hide `share` of all values or, if that is None, mostly those of rare features.

    New text often lacks a token's rare features, and never its common ones.
    """
    _, columns, _, dense = features
    shares = np.full(len(counts) + dense.shape[1], share or 0, np.float32)
    if share is None:
        spare = min(1, (features_per_token - 1) / _REDUNDANT_FEATURES)
        shares[: len(counts)] = spare * _RARE_SHARE / np.sqrt(counts.clip(1))
        if dense.shape[1] > FEW_COLUMNS:
            shares[len(counts) :] = _EMBEDDING_SHARE
    thresholds = np.empty(len(columns) + dense.size, np.uint8)
    _spread_thresholds(features, (256 * shares).astype(np.uint8), thresholds)
    noise = random.permutation(NOISE_BYTES).astype(np.uint8)
    return thresholds, noise, np.array([0, 1 / (1 - (share or 0)), 1], np.float32)


@kernel
def _spread_thresholds(
    features: Features, by_feature: np.ndarray, thresholds: np.ndarray
) -> None:
    """Give each value its feature's threshold, or 0 if its token has no other."""
    starts, columns, _, dense = features
    n_dense = dense.shape[1]
    for entry in range(len(columns)):
        thresholds[entry] = by_feature[np.uint64(columns[entry])]
    for token in range(len(starts) - 1):
        first_dense = len(columns) + token * n_dense
        for column in range(n_dense):
            thresholds[first_dense + column] = by_feature[column - n_dense]
        if starts[token + 1] - starts[token] + n_dense == 1:
            thresholds[first_dense if n_dense else starts[token]] = 0

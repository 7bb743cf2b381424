"""What a few tagged sentences add to the head of one task in one language.

A latent vector can only mix what other languages taught the hypernetwork. So a language
also has an offset for each weight, dense or sparse. Its prior is a Gaussian around 0,
and the mode of its posterior is kept.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from skfort.corpus import offsets_of
from skfort.multilingual._decoding import probabilities_and_log_sums, scored_tags
from skfort.taggers import CRFModel

# Prior variances of a weight, for features that are scaled to rows of length 1.
_VARIANCE, _WIDEST_SPAN_VARIANCE = 50.0, 12.0
_SPAN_TOKENS_PER_DEVIATION = 20
_SOLVER = {"maxiter": 100, "ftol": 1e-5}
_EXCLUDED = -100.0

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def prior_variance(tags: CRFModel, scores: np.ndarray, allowed: np.ndarray) -> float:
    """Return an offset's prior variance, given the head's scores for tagged tokens.

    A few sentences with hardly a name would teach that the language has none. So the
    prior widens with the tokens that the tags, or else the head, put inside spans.
    """
    if not tags.scheme:
        return _VARIANCE
    inside = scored_tags(tags)
    in_spans = ~allowed[:, ~inside].any(axis=1) | inside[scores.argmax(axis=1)]
    deviation = max(1, int(in_spans.sum())) / _SPAN_TOKENS_PER_DEVIATION
    return min(deviation**2, _WIDEST_SPAN_VARIANCE)


def tagging_loss(
    tags: CRFModel,
    sentences: list[Any],
    scores: np.ndarray,
    allowed: np.ndarray,
    weights: np.ndarray,
) -> Loss:
    """Return a function from added scores to the tags' loss and its gradient.

    The loss is the negative log-likelihood. In a span task it is that of whole
    taggings, so each sentence has one weight: the mean of its tagged tokens' weights.
    """
    excluded = np.where((allowed > 0) | (weights[:, None] == 0), 0, _EXCLUDED)
    lengths: Any = 1
    if tags.scheme:
        lengths = np.diff(offsets_of(sentences))
        owners = np.repeat(np.arange(len(lengths)), lengths)
        sums, counts = (
            np.bincount(owners, values, len(lengths))
            for values in (weights, weights > 0)
        )
        weights = sums / counts.clip(1)
    token_weights = np.repeat(weights, lengths)[:, None]

    def loss_of_scores(added: np.ndarray) -> tuple[float, np.ndarray]:
        (found, every), (wanted, right) = (
            probabilities_and_log_sums(tags, scores + added + mask, sentences)
            for mask in (0, excluded)
        )
        return weights @ (every - right), token_weights * (found - wanted)

    return loss_of_scores


def most_probable_offset(
    dense: np.ndarray,
    rows: sparse.csr_array,
    n_tags: int,
    loss_of_scores: Loss,
    variance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return what to add to the dense head, and to the weights of the sparse `rows`."""
    dense = np.pad(dense, [(0, 0), (0, 1)], constant_values=1).astype(np.float64)
    n_dense = dense.shape[1]
    present = np.unique(rows.indices)  # The other weights stay at the prior's mode.
    length = np.sqrt(rows.power(2).sum() / len(dense)) or 1.0
    scaled = rows[:, present] / length

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(-1, n_tags)
        value, errors = loss_of_scores(
            dense @ table[:n_dense] + scaled @ table[n_dense:]
        )
        gradient = np.vstack([dense.T @ errors, scaled.T @ errors]).ravel()
        return value + flat @ flat / (2 * variance), gradient + flat / variance

    start = np.zeros((n_dense + len(present)) * n_tags)
    mode = minimize(loss, start, jac=True, method="L-BFGS-B", options=_SOLVER).x
    table = mode.reshape(-1, n_tags).astype(np.float32)
    every = np.zeros((rows.shape[1], n_tags), np.float32)
    every[present] = table[n_dense:] / length
    return table[:n_dense], every

"""What `DomainRobustTagger` does with an encoder."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import has_fast_bfloat16, require
from skfort.corpus import Labels, TokenMatrix, check_weights
from skfort.features import EncoderFeatures
from skfort.taggers import CRFTagger, TaggerMixin, training_labels

_UNITS = 256
_DROPOUT = 0.3
_BATCH_TOKENS = 256
_LEARNING_RATE = 2e-3
_WEIGHT_DECAY = 0.05
# A small corpus gets more passes, to come nearer to this many steps.
_ENOUGH_STEPS, _FEWEST_PASSES, _MOST_PASSES = 400, 3, 20


def encoder_features(encoder: Any) -> Any:
    """Return the transformer that a model's name or folder stands for."""
    if isinstance(encoder, (str, os.PathLike)):
        return EncoderFeatures(encoder, layers="lower")
    if not hasattr(encoder, "fit_transform"):
        raise TypeError(
            "encoder must be a model's name or folder, such as "
            f"'FacebookAI/roberta-base', or a transformer, but is {encoder!r:.60}."
        )
    return encoder


class HiddenLayerCRF(TaggerMixin, BaseEstimator):
    """A CRF whose dense features first pass through a layer of rectified units.

    A frozen encoder's vectors hold more than a linear model can read. The layer is
    trained to tag each token alone, and the CRF then weighs its units beside the
    sparse features. X is a `TokenMatrix`.

    Attributes
    ----------
    weights_, bias_ : ndarray
        Those of the layer.
    crf_ : CRFTagger
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, X: TokenMatrix, y: Any, sample_weight: Any = None) -> Self:
        """Train the layer, and then the CRF."""
        random = check_random_state(self.random_state)
        weights = check_weights(sample_weight, X.offsets)
        labels, classes, _ = training_labels(y, X.offsets, weights)
        seed = random.randint(2**31)
        self.weights_, self.bias_ = _train_layer(
            X.dense, labels, classes, weights, seed
        )
        crf = CRFTagger(random_state=self.random_state)
        self.crf_ = crf.fit(self._through_layer(X), y, sample_weight)
        return self

    def _through_layer(self, X: TokenMatrix) -> TokenMatrix:
        check_is_fitted(self)
        units = X.dense @ self.weights_
        units += self.bias_
        return TokenMatrix(X.sentences, sparse=X.rows, dense=units.clip(0, out=units))

    def predict(self, X: TokenMatrix, known: Any = None) -> np.ndarray:
        """Return the best tagging of each sentence, given any `known` tags."""
        matrix = self._through_layer(X)
        return self.crf_.predict(matrix, known)

    def predict_proba(self, X: TokenMatrix, known: Any = None) -> np.ndarray:
        """Return each token's tag probabilities, given any `known` tags."""
        matrix = self._through_layer(X)
        return self.crf_.predict_proba(matrix, known)

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.crf_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return self.crf_.scheme_


def _train_layer(
    vectors: np.ndarray,
    labels: Labels,
    classes: np.ndarray,
    token_weights: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a net with one hidden layer, and return that layer's weights and bias."""
    torch = require("torch", "neural")
    from skfort.neural.layers import drop

    rows = np.flatnonzero(labels.tagged & (token_weights > 0))
    shares = (token_weights / token_weights[rows].mean()).astype(np.float32)
    masks = np.where(labels.allowed(classes), 0, -np.inf).astype(np.float32)
    # Vectors come in any units, so the net sees each column at a size of about 1.
    sizes = np.sqrt(np.einsum("ij,ij->j", vectors, vectors) / len(vectors))
    factors = 1 / np.where(sizes > 0, sizes, np.float32(1))

    order, random = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    inner = (
        torch.randn(_UNITS, len(factors), generator=random) / (3 * len(factors)) ** 0.5
    )
    outer = torch.randn(len(classes), _UNITS, generator=random) / (3 * _UNITS) ** 0.5
    first, second = (inner, torch.zeros(_UNITS)), (outer, torch.zeros(len(classes)))
    optimizer = torch.optim.AdamW(
        [tensor.requires_grad_() for tensor in (*first, *second)],
        _LEARNING_RATE,
        weight_decay=_WEIGHT_DECAY,
        fused=True,
    )
    n_batches = -(-len(rows) // _BATCH_TOKENS)
    n_passes = min(max(_ENOUGH_STEPS // n_batches, _FEWEST_PASSES), _MOST_PASSES)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, n_passes * n_batches)
    linear, reduced = torch.nn.functional.linear, has_fast_bfloat16(inner.device)
    for _ in range(n_passes):
        for batch in np.array_split(order.permutation(rows), n_batches):
            inputs = drop(torch.from_numpy(vectors[batch] * factors), _DROPOUT, random)
            with torch.enable_grad():
                with torch.autocast("cpu", torch.bfloat16, reduced):
                    scores = linear(linear(inputs, *first).relu(), *second).float()
                right = scores + torch.from_numpy(masks[labels.codes[batch]])
                losses = scores.logsumexp(1) - right.logsumexp(1)
                (losses * torch.from_numpy(shares[batch])).mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    weights, bias = (tensor.detach().numpy() for tensor in first)
    return np.ascontiguousarray((weights * factors).T), bias

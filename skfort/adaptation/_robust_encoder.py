"""What `DomainRobustTagger` does with an encoder."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skfort._utils import RandomSeed, require
from skfort.corpus import TagLists, TokenMatrix, Weights, check_weights
from skfort.features import EncoderFeatures
from skfort.taggers import (
    CRFTagger,
    ScoredChains,
    TaggerMixin,
    scored_chains,
    training_labels,
)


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
    """A CRF whose dense features first pass through a hidden ReLU layer.

    A frozen encoder's vectors hold more than a linear model can use. The layer is
    trained to tag each token on its own. The CRF then takes its outputs beside the
    sparse features. X is a `TokenMatrix`.

    Attributes
    ----------
    weights_, bias_ : ndarray
        The parameters of the layer.
    crf_ : CRFTagger
        The CRF on top of it.
    """

    def __init__(self, random_state: RandomSeed = 0) -> None:
        self.random_state = random_state

    def fit(
        self, X: TokenMatrix, y: TagLists, sample_weight: Weights | None = None
    ) -> Self:
        """Train the layer, and then the CRF."""
        random = check_random_state(self.random_state)
        weights = check_weights(sample_weight, X.offsets)
        labels, classes, _ = training_labels(y, X.offsets, weights)
        require("torch", "neural")
        require("skorch", "neural")
        from skfort.adaptation._hidden_layer import train_hidden_layer

        seed = random.randint(2**31)
        self.weights_, self.bias_ = train_hidden_layer(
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

    def predict(self, X: TokenMatrix, known: TagLists | None = None) -> np.ndarray:
        """Return the best tagging of each sentence, given any `known` tags."""
        matrix = self._through_layer(X)
        return self.crf_.predict(matrix, known)

    def predict_proba(
        self, X: TokenMatrix, known: TagLists | None = None
    ) -> np.ndarray:
        """Return each token's tag probabilities, given any `known` tags."""
        matrix = self._through_layer(X)
        return self.crf_.predict_proba(matrix, known)

    def _scored_chains(self, X: TokenMatrix) -> Iterator[ScoredChains]:
        return scored_chains(self.crf_, self._through_layer(X))

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self.crf_.classes_

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        return self.crf_.scheme_

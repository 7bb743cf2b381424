"""A fitted CRF and network as one set of weights, which is small when it is saved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from skfort._utils._simd import aligned_zeros, padded
from skfort.corpus import batches
from skfort.taggers._crf._linear import token_scores
from skfort.taggers._fast._network import Layers, embed, forward
from skfort.taggers._fast._text import Text

_CACHED_TOKENS = 1024  # The layers of this many tokens fit in the processor's cache.


@dataclass
class ByteRows:
    """A matrix that is stored as one byte a value, and one scale a row."""

    codes: np.ndarray
    scales: np.ndarray

    @classmethod
    def round(cls, rows: np.ndarray) -> Self:
        """Return the nearest such matrix."""
        scales = (np.abs(rows).max(axis=1, keepdims=True) / 127).clip(1e-12)
        return cls(np.rint(rows / scales).astype(np.int8), scales.astype(np.float32))

    @cached_property
    def values(self) -> np.ndarray:
        """The matrix in floats, with its rows padded for the kernels."""
        n_rows, width = self.codes.shape
        values = aligned_zeros(n_rows, padded(width), np.float32)
        np.multiply(self.codes, self.scales, out=values[:, :width])
        return values

    def __getstate__(self) -> dict[str, Any]:
        return {"codes": self.codes, "scales": self.scales}


@dataclass
class FastModel:
    """The CRF's and the network's weights, scaled so that their scores add up."""

    weights: ByteRows  # Of each feature, for each tag.
    spellings: ByteRows  # The embeddings of the first features.
    layers: list[np.ndarray]
    transitions: np.ndarray

    def scores(self, text: Text, passages: np.ndarray) -> np.ndarray:
        """Return the score of each tag at each token."""
        weights, layers = self.weights.values, Layers(*self.layers)
        offsets = text.tokens.offsets
        padded_scores = np.empty((offsets[-1], weights.shape[1]), np.float32)
        token_scores(text.features, 0, offsets[-1], weights, None, 0, padded_scores)
        scores = padded_scores[:, : self.weights.codes.shape[1]]
        by_word = embed(text, self.spellings.values, layers) @ layers.local
        for part in batches(offsets[passages], _CACHED_TOKENS):
            first, stop = passages[part.start], passages[part.stop]
            seen = forward(layers, by_word, text.tokens.part(first, stop))
            scores[offsets[first] : offsets[stop]] += seen.scores
        return scores

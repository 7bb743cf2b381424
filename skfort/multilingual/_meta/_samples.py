"""A corpus as the meta-learner reads it, whatever the task."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skfort.corpus import SparseRows, TokenMatrix, count_by_sentence


@dataclass
class TokenSamples:
    """Sentences or questions, each a run of tokens to score.

    Attributes
    ----------
    matrix : TokenMatrix
        The features of the texts.
    offsets : ndarray of shape (n_samples + 1,)
        Where each sample's tokens start.
    rows : ndarray of shape (n_tokens,)
        Each token's row of `matrix`. Questions on one paragraph share its rows.
    extra : ndarray of shape (n_tokens, n_extra)
        Further dense features, which samples do not share.
    targets : bool ndarray of shape (n_tokens, n_outputs)
        The allowed tags of each token, or whether it starts or ends an answer.
    weights : ndarray of shape (n_tokens,)
        Each token's weight, which is 0 if it has no label.
    """

    matrix: TokenMatrix
    offsets: np.ndarray
    rows: np.ndarray
    extra: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def unlabelled(
        cls,
        matrix: TokenMatrix,
        offsets: np.ndarray,
        rows: np.ndarray,
        extra: np.ndarray,
    ) -> Self:
        """Return samples that have features and no labels yet."""
        nothing = np.empty((len(rows), 0), bool)
        return cls(matrix, offsets, rows, extra, nothing, np.zeros(len(rows)))

    def dense(self, tokens: np.ndarray) -> np.ndarray:
        """Return a copy of the dense features of `tokens`."""
        shared = self.matrix.dense[self.rows[tokens]]
        if not self.extra.shape[1]:
            return shared
        return np.concatenate([shared, self.extra[tokens]], axis=-1)

    def sparse(self, tokens: np.ndarray) -> SparseRows:
        """Return the sparse features of `tokens`."""
        return self.matrix.rows.take(self.rows[tokens])

    def labelled(self) -> np.ndarray:
        """Return the indices of the samples that have a label with some weight."""
        return np.flatnonzero(count_by_sentence(self.weights > 0, self.offsets))

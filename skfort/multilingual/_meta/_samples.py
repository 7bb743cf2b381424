"""A corpus as the meta-learner reads it, whatever the task."""

from dataclasses import dataclass

import numpy as np

from skfort.corpus import SparseRows, TokenMatrix


@dataclass
class Samples:
    """Sentences or questions, each a run of tokens to score.

    Attributes
    ----------
    matrix : TokenMatrix
    offsets : ndarray of shape (n_samples + 1,)
    rows : ndarray of shape (n_tokens,)
        Each token's row of `matrix`. Questions on one paragraph share its rows.
    extra : ndarray of shape (n_tokens, n_extra)
        Further dense features, which are the token's own.
    targets : bool ndarray of shape (n_tokens, n_outputs)
    weights : ndarray of shape (n_tokens,)
        0 where a token teaches nothing.
    """

    matrix: TokenMatrix
    offsets: np.ndarray
    rows: np.ndarray
    extra: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def untaught(
        cls,
        matrix: TokenMatrix,
        offsets: np.ndarray,
        rows: np.ndarray,
        extra: np.ndarray,
    ) -> "Samples":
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

    def taught(self) -> np.ndarray:
        """Return the indices of the samples that have something to teach."""
        counts = np.r_[0, np.cumsum(self.weights > 0)]
        return np.flatnonzero(np.diff(counts[self.offsets]))

"""The loss of contrastive estimation, as a function of one flat vector.

    loss = sum_x [log sum_{x' in N(x)} Z(x') - log Z(x)] + l2 / 2 * |weights|^2

``Z(x)`` sums the weights of all taggings of ``x``, and ``N(x)`` is the neighbourhood of
``x``. The gradient is the expected feature counts of the neighbourhoods, minus those
of the sentences. Evidence about single tokens enters only the term ``log Z(x)``.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse as sp

from skfort.inference.lattice import Chains, Lexicon, Neighborhoods


@dataclass
class ContrastiveLoss:
    """The loss and its gradient.

    Attributes
    ----------
    sentences : Chains
    neighborhoods : Neighborhoods
    lexicon : Lexicon
    prior : ndarray of shape (n_entries,)
        The emission weights when all parameters are 0.
    spelling : sparse matrix of shape (n_words, n_features)
    transition_shape : tuple
    l2 : float
    """

    sentences: Chains
    neighborhoods: Neighborhoods
    lexicon: Lexicon
    prior: np.ndarray
    spelling: sp.csr_array
    transition_shape: tuple[int, int, int]
    l2: float

    def __post_init__(self) -> None:
        self._shapes = [
            self.prior.shape,
            (self.spelling.shape[1], self.lexicon.n_tags),
            self.transition_shape,
        ]
        self._stops = np.cumsum([np.prod(shape) for shape in self._shapes])
        self._entries = (self.lexicon.words, self.lexicon.tags)
        self.start = np.zeros(self._stops[-1])

    def split(self, x: np.ndarray) -> list[np.ndarray]:
        """Return the weights of the lexicon's entries, of spelling and of n-grams."""
        return list(map(np.reshape, np.split(x, self._stops[:-1]), self._shapes))

    def potentials(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the emission and transition weights that the parameters `x` give."""
        entries, spelling, transitions = self.split(x)
        scores = entries + (self.spelling @ spelling)[self._entries]
        return self.prior * np.exp(scores), np.exp(transitions)

    def _features(self, emitted: np.ndarray, transitions: np.ndarray) -> np.ndarray:
        by_spelling = self.spelling.T @ self.lexicon.to_matrix(emitted)
        return np.concatenate([emitted, by_spelling.ravel(), transitions.ravel()])

    def curvature(self) -> np.ndarray:
        """Return a guess at the Hessian's diagonal, from how common each feature is."""
        _, *counts = self.sentences.expectations(*self.potentials(self.start))
        return 0.1 * np.abs(self._features(*counts)) + max(self.l2, 0.1)

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        # If a step is too long and overflows, the optimiser takes a shorter one.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            potentials = self.potentials(x)
            observed = self.sentences.expectations(*potentials)
            contrasted = self.neighborhoods.expectations(*potentials)
            emitted = contrasted.emissions - observed.emissions
            transitions = contrasted.transitions - observed.transitions
            gradient = self._features(emitted, transitions)
        loss = contrasted.log_sum - observed.log_sum + self.l2 / 2 * (x @ x)
        if not (np.isfinite(loss) and np.isfinite(gradient).all()):
            return np.inf, gradient
        return loss, gradient + self.l2 * x

"""Pooling two opinions on each token: that of a tagger, and that of the sources.

A tag's score is a weighted sum of five terms:

1. the tagger's log probability;
2. the sources' log probability, where they may have found a span;
3. a bonus for any span, as far as they have found one;
4. a penalty for any span, as far as they have not;
5. a penalty for stretching one of their spans over the next token.

Silence thus has a weight of its own, as a list says little about the names it lacks.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from skfort.corpus import neighbors, offsets_of
from skfort.inference import chain_loss
from skfort.weak._abbreviations import favour_short_forms
from skfort.weak._inventory import TagInventory

USUAL_WEIGHTS = np.array([1.0, 1.0, 1.5, -0.5, -4.0])
# F1 gains from a span that is somewhat less likely than not.
_FOR_RECALL = np.array([0.0, 0.0, 1.0, 1.0, 0.0])
_BOUNDS = (0.1, None), (0, None), *[(None, None)] * 3
_PRIOR_STRENGTH = 2.0  # Pulls the weights for a few gold spans towards the usual ones.
_FLOOR = 1e-3  # Neither side is ever so sure that the other cannot overrule it.
_BENEFIT_OF_DOUBT = 0.1
_LEAST_MARK = 0.01  # The sources are silent where a span is less likely than this.


class Opinions(NamedTuple):
    """Probabilities of tags, with a row for each token.

    The sources' row is all 0 where none of them has seen the token.
    """

    sentences: list[Any]
    tags: TagInventory
    of_tagger: np.ndarray
    of_sources: np.ndarray

    def _terms(self) -> list[np.ndarray]:
        inside, continues = self.tags.types != "", self.tags.places()[1]
        in_span = self.of_sources[:, inside].sum(axis=1)
        after_span = neighbors(in_span, offsets_of(self.sentences), -1, 0)
        silent = self.of_sources[:, ~inside].sum(axis=1)
        is_marked = in_span[:, None] > _LEAST_MARK
        # A tagger knows little of a name that only a list holds. So there it is given
        # some belief in a span, and only its choice among spans counts in full.
        spans = self.of_tagger * inside + _FLOOR**3
        spans *= (_BENEFIT_OF_DOUBT * in_span / spans.sum(axis=1))[:, None]
        return [
            np.log(self.of_tagger + spans + np.where(is_marked, _FLOOR, _FLOOR**3)),
            is_marked * np.log(self.of_sources + _FLOOR),
            np.outer(in_span, inside),
            np.outer(silent, inside),
            np.outer(silent * after_span, continues),
        ]

    def fit_weights(self, constraints: Any, token_weights: np.ndarray) -> np.ndarray:
        """Return the weights that best predict gold tags which the tagger never saw."""
        terms, offsets = np.array(self._terms()), offsets_of(self.sentences)
        table = self.tags.transitions

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores, change = np.tensordot(weights, terms, 1), weights - USUAL_WEIGHTS
            value, slopes, _ = chain_loss(
                scores, offsets, table, constraints, token_weights
            )
            gradient = np.tensordot(terms, slopes) + 2 * _PRIOR_STRENGTH * change
            return value + _PRIOR_STRENGTH * change @ change, gradient

        best = minimize(loss, USUAL_WEIGHTS, jac=True, bounds=_BOUNDS)
        return best.x + _FOR_RECALL

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Return the pooled scores, in which short forms follow their long ones."""
        terms = zip(weights, self._terms(), strict=True)
        scores = np.sum([weight * term for weight, term in terms], axis=0)
        return favour_short_forms(scores, self.sentences, self.tags)

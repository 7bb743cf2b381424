"""The parser that every unsupervised one has to beat."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skfort._utils import check_option
from skfort.corpus import check_sentences, object_array
from skfort.features import SentenceInputMixin
from skfort.metrics import directed_attachment


class AdjacentParser(SentenceInputMixin, BaseEstimator):
    """Attach every word to its neighbour.

    Most arcs are short, so this baseline gets about a third of them right.

    Parameters
    ----------
    head : {"next", "previous"}, default="next"
        Which neighbour is a word's head. The word that has none is the root.

    Examples
    --------
    >>> AdjacentParser().predict([["DET", "NOUN", "VERB"]])[0]
    [2, 3, 0]
    >>> AdjacentParser("previous").predict([["DET", "NOUN", "VERB"]])[0]
    [0, 1, 2]
    """

    def __init__(self, head: str = "next") -> None:
        self.head = head

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameter and the sentences: there is nothing to learn."""
        self.predict(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return one list of heads a sentence, counted from 1, with 0 for the root."""
        check_option(self.head, "head", ("next", "previous"))
        lengths = map(len, check_sentences(X))
        if self.head == "previous":
            return object_array([list(range(n)) for n in lengths])
        return object_array([[*range(2, n + 1), 0] if n else [] for n in lengths])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of words that get the head which `y` gives them."""
        return directed_attachment(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

"""The baseline for unsupervised parsers."""

from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skfort._utils import check_parameters
from skfort.corpus import Sentences, TagLists, Weights, check_sentences, object_array
from skfort.features import SentenceInputMixin
from skfort.metrics import directed_attachment


class AdjacentParser(SentenceInputMixin, BaseEstimator):
    """Attach every word to its neighbour.

    Most arcs are short, so this baseline gets about a third of them right.

    Parameters
    ----------
    head : {"next", "previous"}, default="next"
        Which neighbour is a word's head. The word that has none is the root.

    See Also
    --------
    ContrastiveParser : Learns a grammar from tags alone.

    Examples
    --------
    >>> AdjacentParser().predict([["DET", "NOUN", "VERB"]])[0]
    [2, 3, 0]
    >>> AdjacentParser("previous").predict([["DET", "NOUN", "VERB"]])[0]
    [0, 1, 2]
    """

    def __init__(self, head: Literal["next", "previous"] = "next") -> None:
        self.head = head

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Check the parameter and the sentences. There is nothing to learn.

        Parameters
        ----------
        X : list of list of str
            The sentences. Only their lengths matter.
        y : list of list of int, default=None
            Ignored.

        Returns
        -------
        self
            The parser, unchanged.
        """
        self.predict(X)
        return self

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tree in which every word depends on its neighbour.

        Parameters
        ----------
        X : list of list of str
            The sentences. Only their lengths matter.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of heads for each sentence. A head is a word's position, counted
            from 1. The root's head is 0.
        """
        check_parameters(self)
        lengths = map(len, check_sentences(X))
        if self.head == "previous":
            return object_array([list(range(n)) for n in lengths])
        return object_array([[*range(2, n + 1), 0] if n else [] for n in lengths])

    def score(
        self, X: Sentences, y: TagLists, sample_weight: Weights | None = None
    ) -> float:
        """Return the directed attachment score.

        Parameters
        ----------
        X : list of list of str
            The sentences. Only their lengths matter.
        y : list of list of int
            The correct heads, counted from 1, with 0 for the root.
        sample_weight : list of float or list of list of float, default=None
            A weight for each sentence, or for each word.

        Returns
        -------
        float
            The fraction of words that get the correct head.
        """
        return directed_attachment(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

"""The scores that all character models share, so that their figures compare."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import Sentences, as_sentences, sentence_facts
from skfort.multilingual._language_model._text import check_texts


class LanguageModelMixin:
    """Scores from the log-probability of each character and of each sentence's end."""

    _normalizes_text = False  # Until `fit`, and in a model from format 1.

    def _log_probabilities(self, texts: list[str], languages: list[Any]) -> np.ndarray:
        raise NotImplementedError

    def _score(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each sentence's log-probability, and its length with its end."""
        check_is_fitted(self)
        sentences = as_sentences(X)
        texts = check_texts(sentences, self._normalizes_text)
        values = self._log_probabilities(texts, sentence_facts(sentences, "language"))
        lengths = np.array([len(text) + 1 for text in texts])
        return np.add.reduceat(values, np.cumsum(lengths) - lengths), lengths

    def score_samples(self, X: Sentences) -> np.ndarray:
        """Return the natural logarithm of each sentence's probability.

        A sentence is scored as its tokens with a space between them, and then its end.

        Parameters
        ----------
        X : sentences
            The sentences to score.

        Returns
        -------
        ndarray of shape (n_sentences,)
            The log-probabilities.
        """
        return self._score(X)[0]

    def bits_per_character(self, X: Sentences) -> float:
        """Return the cross-entropy of X in bits per character. Lower is better.

        The spaces between tokens count as characters, and so does each sentence's end.
        A letter and its accents count as they do when composed (NFC).

        Parameters
        ----------
        X : sentences
            The sentences to score.

        Returns
        -------
        float
            The total number of bits, divided by the number of characters.
        """
        totals, lengths = self._score(X)
        return float(-totals.sum() / lengths.sum() / np.log(2))

    def score(self, X: Sentences, y: object = None) -> float:
        """Return minus `bits_per_character`, so that higher is better.

        Parameters
        ----------
        X : sentences
            The sentences to score.
        y : None, default=None
            Ignored. It is accepted for use in pipelines and searches.

        Returns
        -------
        float
            The negated bits per character.
        """
        return -self.bits_per_character(X)

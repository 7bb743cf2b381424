"""The scores that all character models share, so that their figures compare."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import as_sentences, sentence_facts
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

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the natural logarithm of each sentence's probability.

        A sentence is its tokens with a space between them, and then its end.
        """
        return self._score(X)[0]

    def bits_per_character(self, X: Any) -> float:
        """Return the bits that X takes, a character. Lower is better.

        The spaces between tokens count as characters, and so does each sentence's end.
        A letter and its accents count as they do when composed (NFC).
        """
        totals, lengths = self._score(X)
        return float(-totals.sum() / lengths.sum() / np.log(2))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus `bits_per_character`, so that higher is better."""
        return -self.bits_per_character(X)


def begin_sample(
    model: Any, n_samples: int, max_length: int, random_state: Any
) -> np.random.Generator:
    """Check the arguments of ``sample``, and return its chance."""
    check_is_fitted(model)
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(max_length, "max_length", Integral, min_val=1)
    if random_state is None:
        return np.random.default_rng()
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

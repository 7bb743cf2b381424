"""An interpolated Kneser-Ney model of characters.

N-grams are numbered one length at a time. The key of an n-gram joins the number of its
context, the n-gram one shorter that ends just before, with its last character.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import PositiveInt, RandomSeed, Range, check_parameters, checked
from skfort.corpus import Sentence, Sentences, offsets_of
from skfort.multilingual._language_model._scoring import LanguageModelMixin
from skfort.multilingual._language_model._text import (
    check_texts,
    draw_uniform,
    uniform_log_probabilities,
)
from skfort.neural import random_generator

_END = 0x110000  # One past the last code point.
_N_SYMBOLS = _END + 1
_START, _UNSEEN = 0, -1  # Special contexts. Seen n-grams are numbered from 1.


class KneserNeyLM(LanguageModelMixin, BaseEstimator):
    """A character n-gram model: the baseline for text in one language.

    The model subtracts `discount` from each count, and passes that probability on to
    the next shorter context. There, a character counts once for each longer context
    that it was seen in. The shortest context passes its share on to all of Unicode, so
    scores can be compared with those of `UniversalPriorLM`.

    It needs no PyTorch, and ignores the sentences' ``language``.

    Parameters
    ----------
    order : int, default=6
        The length of an n-gram, with the character that is predicted.
    discount : float, default=0.75
        The amount that is subtracted from each count. It is above 0 and below 1.

    Attributes
    ----------
    keys_, counts_ : list of ndarray
        The n-grams of each length, and their counts.

    See Also
    --------
    UniversalPriorLM : Also learns from other languages.

    Examples
    --------
    >>> model = KneserNeyLM().fit([["na", "nga", "def"], ["maa", "ngi", "fi"]])
    >>> model.bits_per_character([["nga", "fi"]]) < model.bits_per_character([["犬"]])
    True
    """

    def __init__(
        self,
        order: PositiveInt = 6,
        discount: Annotated[float, Range(0, 1, "neither")] = 0.75,
    ) -> None:
        self.order = order
        self.discount = discount

    def fit(self, X: Sentences, y: object = None) -> Self:
        """Count the character n-grams of X.

        Parameters
        ----------
        X : sentences
            The training text, in one language.
        y : None, default=None
            Ignored. It is accepted for use in pipelines and searches.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        symbols, starts = _symbols(check_texts(X))
        self._normalizes_text = True
        all_keys, counts = [], []
        contexts = shorter = np.full(len(symbols), _START)
        for length in range(self.order):
            keys, numbers = _number(contexts * _N_SYMBOLS + symbols)
            if length:
                suffixes = np.empty(len(keys), np.int64)
                suffixes[numbers] = shorter
                counts.append(np.bincount(suffixes))
            all_keys.append(keys)
            contexts, shorter = _as_contexts(numbers + 1, starts), numbers
        self.keys_, self.counts_ = all_keys, [*counts, np.bincount(shorter)]
        # Where the n-grams of each context start, and the sum of their counts.
        self._bounds, self._totals = [], []
        for keys, weights, size in zip(
            all_keys, self.counts_, [0, *map(len, all_keys)], strict=False
        ):
            parents = keys // _N_SYMBOLS
            self._bounds.append(np.searchsorted(parents, np.arange(size + 2)))
            self._totals.append(np.bincount(parents, weights, size + 1))
        return self

    def _walk(self, texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each position's context and count, for n-grams of growing length."""
        symbols, starts = _symbols(texts)
        contexts = np.full(len(symbols), _START)
        for keys, counts in zip(self.keys_, self.counts_, strict=True):
            wanted = contexts * _N_SYMBOLS + symbols
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = keys[places] == wanted
            yield contexts, counts[places] * found
            contexts = _as_contexts(np.where(found, places + 1, _UNSEEN), starts)

    def _log_probabilities(self, texts: list[str], languages: list[Any]) -> np.ndarray:
        probabilities = np.exp(uniform_log_probabilities(texts))
        levels = zip(self._walk(texts), self._bounds, self._totals, strict=True)
        for (contexts, counts), bounds, totals in levels:
            rows = np.flatnonzero(contexts != _UNSEEN)
            seen = contexts[rows]
            backed_off = self.discount * (bounds[seen + 1] - bounds[seen])
            kept = (counts[rows] - self.discount).clip(min=0)
            probabilities[rows] = (kept + backed_off * probabilities[rows]) / totals[
                seen
            ]
        return np.log(probabilities)

    def _draw(self, text: str, random: np.random.Generator) -> str:
        """Draw the character after `text`. The empty string is the end."""
        recent = text[-len(self.keys_) :]
        contexts = [contexts[-1] for contexts, _ in self._walk([recent])]
        for length, context in reversed(list(enumerate(contexts))):
            if context == _UNSEEN:
                continue
            start, stop = self._bounds[length][context : context + 2]
            kept = np.cumsum(self.counts_[length][start:stop] - self.discount)
            place = kept.searchsorted(random.random() * self._totals[length][context])
            if place < len(kept):
                symbol = self.keys_[length][start + place] % _N_SYMBOLS
                return "" if symbol == _END else chr(symbol)
        return draw_uniform(random)

    @checked
    def sample(
        self,
        n_samples: PositiveInt = 1,
        *,
        max_length: PositiveInt = 500,
        random_state: RandomSeed = 0,
    ) -> list[Sentence]:
        """Draw sentences from the model.

        Parameters
        ----------
        n_samples : int, default=1
            The number of sentences.
        max_length : int, default=500
            A sentence is cut off at this many characters.
        random_state : int, RandomState or None, default=0
            Seeds the draws.

        Returns
        -------
        list of Sentence
            The drawn texts, split into tokens at white space.
        """
        check_is_fitted(self)
        random = random_generator(random_state)
        sentences = []
        for _ in range(n_samples):
            text = ""
            while len(text) < max_length and (character := self._draw(text, random)):
                text += character
            sentences.append(Sentence(text.split()))
        return sentences


def _number(ngrams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct n-grams and each one's place, sorting only those."""
    codes, distinct = pd.factorize(ngrams)
    order = distinct.argsort()
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return distinct[order], places[codes]


def _symbols(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the code points with an end after each text, and the texts' starts."""
    rows = [text + " " for text in texts]
    symbols = np.frombuffer("".join(rows).encode("utf-32-le"), "<u4").astype(np.int64)
    offsets = offsets_of(rows)
    symbols[offsets[1:] - 1] = _END
    return symbols, offsets[:-1]


def _as_contexts(numbers: np.ndarray, starts: np.ndarray) -> np.ndarray:
    contexts = np.roll(numbers, 1)
    contexts[starts] = _START
    return contexts

"""Letting the words of the raw text correct each other's tags.

A tagger that has read one book guesses at most other words. Its guesses are right more
often than not, so the words that share a neighbour or an affix can outvote one.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array

from skfort._utils import factorize
from skfort.corpus import Words
from skfort.signals import crosstab, shares, sum_by

_N_ROUNDS, _SMOOTHING = 3, 5
_AFFIXES = slice(3), slice(5), slice(-3, None), slice(-5, None)
_AFFIX_WEIGHT = 0.5
_WORD_SHARE = 0.7  # Of the say on a token's tag is with the other uses of its word.
_FLOOR = 1e-6


def revise_tags(text: list[Any], probabilities: np.ndarray) -> np.ndarray:
    """Return the tokens' tag probabilities, in the light of the whole text."""
    words = Words.of(text)
    lowered = words.lowered()
    has_capital = map(str.__ne__, words.forms, lowered)
    numbers, distinct = factorize([*zip(lowered, has_capital, strict=True)])
    codes, caseless = numbers[words.codes], factorize(lowered)[0][words.codes]
    contexts = [(1.0, _table(codes, np.roll(caseless, step))) for step in (1, -1)]
    for part in _AFFIXES:
        affixes = factorize([word[part] for word, _ in distinct])[0]
        contexts.append((_AFFIX_WEIGHT, _table(np.arange(len(distinct)), affixes)))
    found = guessed = shares(sum_by(codes, probabilities))
    for _ in range(_N_ROUNDS):
        tags = shares(found**2)
        odds = np.exp(sum(weight * _opinion(table, tags) for weight, table in contexts))
        found = shares(guessed * odds)
    by_word = (odds * (guessed + _FLOOR) ** _WORD_SHARE).astype(np.float32)
    return shares(by_word[codes] * probabilities ** (1 - _WORD_SHARE))


def _table(words: np.ndarray, contexts: np.ndarray) -> coo_array:
    return crosstab(words, contexts, (words.max() + 1, contexts.max() + 1)).tocoo()


def _opinion(table: coo_array, tags: np.ndarray) -> np.ndarray:
    """Return each word's mean log odds of each tag, by the others in its contexts."""
    counts = table.data[:, None]
    own = counts * tags[table.row]
    usual = shares(own.sum(axis=0)) + 1e-4
    others = sum_by(table.col, own)[table.col] - own
    logs = np.log(shares(others + _SMOOTHING * usual) / usual)
    return sum_by(table.row, counts * logs) / sum_by(table.row, counts)

"""Words that the training text lacks, and how well they are tagged."""

from typing import Any

import numpy as np

from skfort.corpus import Vocabulary, check_sentences, flatten
from skfort.metrics._subset import accuracy_where


def unseen_word_rate(X: Any, *, X_train: Any) -> float:
    """Return the share of the tokens of `X` that never occur in `X_train`.

    It is the simplest measure of how far one domain is from another. Words are
    compared as they are written, so "The" is not "the". How an accent was typed
    does not matter.

    Parameters
    ----------
    X, X_train : sentences

    Examples
    --------
    >>> unseen_word_rate([["gr8", "game"]], X_train=[["a", "great", "game"]])
    0.5
    """
    seen = _are_seen(flatten(check_sentences(X)), X_train)
    if not len(seen):
        raise ValueError("X has no tokens, so it has no unseen-word rate.")
    return float(np.mean(~seen))


def seen_accuracy(
    y_true: Any, y_pred: Any, *, X: Any, X_train: Any, sample_weight: Any = None
) -> float:
    """Return the accuracy on tokens that occur in `X_train`: see `unseen_accuracy`."""
    return accuracy_where(
        lambda words: _are_seen(words, X_train), y_true, y_pred, X, sample_weight
    )


def unseen_accuracy(
    y_true: Any, y_pred: Any, *, X: Any, X_train: Any, sample_weight: Any = None
) -> float:
    """Return the accuracy on tokens that never occur in `X_train`.

    Most of what a tagger loses in a new domain, it loses on these.

    Parameters
    ----------
    y_true, y_pred : one list of tags a sentence
    X : sentences
        The sentences that were tagged.
    X_train : sentences
        The sentences that the tagger learnt from.
    sample_weight : one number, or one list of numbers, a sentence, default=None

    Returns
    -------
    float
        NaN if there is no such token.

    Examples
    --------
    >>> words = {"X": [["gr8", "game"]], "X_train": [["a", "great", "game"]]}
    >>> gold, predicted = [["ADJ", "NOUN"]], [["NUM", "NOUN"]]
    >>> unseen_accuracy(gold, predicted, **words)
    0.0
    >>> seen_accuracy(gold, predicted, **words)
    1.0
    """
    return accuracy_where(
        lambda words: ~_are_seen(words, X_train), y_true, y_pred, X, sample_weight
    )


def _are_seen(words: list[str], X_train: Any) -> np.ndarray:
    known = Vocabulary(flatten(check_sentences(X_train)))
    return known.match(words) >= 0

"""Accuracy on some of the words: the seen, the unseen or the ambiguous ones."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from skfort._utils import factorize
from skfort.corpus import (
    Sentences,
    TagDictionary,
    TagLists,
    Vocabulary,
    Weights,
    check_aligned,
    check_sentences,
    flatten,
)
from skfort.metrics._tally import read_pair, tally_tokens


def unseen_word_rate(X: Sentences, *, X_train: Sentences) -> float:
    """Return the share of the tokens of `X` that never occur in `X_train`.

    It is the simplest measure of how far one domain is from another. Words are
    compared as they are written, so "The" is not "the". How an accent was typed
    does not matter.

    Parameters
    ----------
    X : list of list of str
        The sentences to measure.
    X_train : list of list of str
        The sentences that the tagger was trained on.

    Returns
    -------
    float
        The out-of-vocabulary rate, from 0 to 1.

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
    y_true: TagLists,
    y_pred: TagLists,
    *,
    X: Sentences,
    X_train: Sentences,
    sample_weight: Weights | None = None,
) -> float:
    """Return the accuracy on tokens that occur in `X_train`.

    Parameters
    ----------
    y_true : list of list of tags
        The correct tags of each sentence.
    y_pred : list of list of tags
        The predicted tags of each sentence.
    X : list of list of str
        The sentences that were tagged.
    X_train : list of list of str
        The sentences that the tagger was trained on.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The accuracy, or NaN if there is no such token.

    See Also
    --------
    unseen_accuracy : The accuracy on the other tokens.
    """
    return _accuracy_where(
        lambda words: _are_seen(words, X_train), y_true, y_pred, X, sample_weight
    )


def unseen_accuracy(
    y_true: TagLists,
    y_pred: TagLists,
    *,
    X: Sentences,
    X_train: Sentences,
    sample_weight: Weights | None = None,
) -> float:
    """Return the accuracy on tokens that never occur in `X_train`.

    These tokens cause most of a tagger's extra errors in a new domain.

    Parameters
    ----------
    y_true : list of list of tags
        The correct tags of each sentence.
    y_pred : list of list of tags
        The predicted tags of each sentence.
    X : list of list of str
        The sentences that were tagged.
    X_train : list of list of str
        The sentences that the tagger was trained on.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The accuracy, or NaN if there is no such token.

    Examples
    --------
    >>> words = {"X": [["gr8", "game"]], "X_train": [["a", "great", "game"]]}
    >>> gold, predicted = [["ADJ", "NOUN"]], [["NUM", "NOUN"]]
    >>> unseen_accuracy(gold, predicted, **words)
    0.0
    >>> seen_accuracy(gold, predicted, **words)
    1.0
    """
    return _accuracy_where(
        lambda words: ~_are_seen(words, X_train), y_true, y_pred, X, sample_weight
    )


def ambiguous_accuracy(
    y_true: TagLists,
    y_pred: TagLists,
    *,
    X: Sentences,
    dictionary: Mapping[str, Any],
    sample_weight: Weights | None = None,
) -> float:
    """Return the accuracy on tokens for which a dictionary leaves a choice of tags.

    These are the words that it lists with several tags, or not at all. Any tagger
    gets the other words right, so they hide the differences between taggers.

    Parameters
    ----------
    y_true : list of list of tags
        The correct tags of each sentence.
    y_pred : list of list of tags
        The predicted tags of each sentence.
    X : list of list of str
        The sentences that were tagged.
    dictionary : mapping of str to tags
        The tag, or the set of tags, of each word.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The accuracy, or NaN if there is no such token.

    Examples
    --------
    >>> X, dictionary = [["the", "leaves", "fall"]], {"the": "D", "fall": {"N", "V"}}
    >>> gold, predicted = [["D", "N", "V"]], [["D", "N", "N"]]
    >>> ambiguous_accuracy(gold, predicted, X=X, dictionary=dictionary)
    0.5
    """
    lookup = TagDictionary.from_mapping(dictionary).lookup
    return _accuracy_where(
        lambda words: lookup(words).sum(axis=1) != 1, y_true, y_pred, X, sample_weight
    )


def _are_seen(words: list[str], X_train: Any) -> np.ndarray:
    known = Vocabulary(flatten(check_sentences(X_train)))
    return known.match(words) >= 0


def _accuracy_where(
    choose: Callable[[list[str]], np.ndarray],
    y_true: Any,
    y_pred: Any,
    X: Any,
    sample_weight: Any,
) -> float:
    """Score the tokens of the words that `choose` marks: NaN if there are none."""
    tokens = tally_tokens(*read_pair(y_true, y_pred), sample_weight)
    sentences = check_sentences(X)
    check_aligned(sentences, tokens.offsets, "X", "tokens", to="y_true")
    codes, words = factorize(flatten(sentences))
    chosen = choose(words)[codes]
    correct, total, _ = (u.weights[chosen[u.starts]].sum() for u in tokens.units)
    return float(correct / total) if total else np.nan

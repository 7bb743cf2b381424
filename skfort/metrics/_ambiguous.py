"""Accuracy where the dictionary leaves a choice."""

from collections.abc import Mapping
from typing import Any

from skfort.corpus import TagDictionary
from skfort.metrics._subset import accuracy_where


def ambiguous_accuracy(
    y_true: Any,
    y_pred: Any,
    *,
    X: Any,
    dictionary: Mapping[str, Any],
    sample_weight: Any = None,
) -> float:
    """Return the accuracy on tokens that the dictionary does not settle.

    Those are the tokens of words that it lists with several tags, or not at all. Any
    tagger gets the others right, so they hide the differences between taggers.

    Parameters
    ----------
    y_true, y_pred : one list of tags a sentence
    X : sentences
        The sentences that were tagged.
    dictionary : mapping of str to tags
    sample_weight : one number, or one list of numbers, a sentence, default=None

    Returns
    -------
    float
        NaN if there is no such token.

    Examples
    --------
    >>> X, dictionary = [["the", "leaves", "fall"]], {"the": "D", "fall": {"N", "V"}}
    >>> gold, predicted = [["D", "N", "V"]], [["D", "N", "N"]]
    >>> ambiguous_accuracy(gold, predicted, X=X, dictionary=dictionary)
    0.5
    """
    lookup = TagDictionary.from_mapping(dictionary).lookup
    return accuracy_where(
        lambda words: lookup(words).sum(axis=1) != 1, y_true, y_pred, X, sample_weight
    )

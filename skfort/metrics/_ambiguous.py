"""Accuracy where the dictionary leaves a choice."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skfort.corpus import (
    TagDictionary,
    check_aligned,
    check_sentences,
    factorize,
    flatten,
)
from skfort.metrics._tally import read_pair, tally_tokens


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
    tokens = tally_tokens(*read_pair(y_true, y_pred), sample_weight)
    sentences = check_aligned(
        check_sentences(X), tokens.offsets, "X", "tokens", "y_true"
    )
    codes, words = factorize(flatten(sentences))
    n_tags = TagDictionary.from_mapping(dictionary).lookup(words).sum(axis=1)
    chosen = (n_tags != 1)[codes]
    correct, total, _ = (u.weights[chosen[u.starts]].sum() for u in tokens.units)
    return float(correct / total) if total else np.nan

"""Scores for several columns at once, as Universal Dependencies counts them."""

from __future__ import annotations  # So that tagging need not import pandas.

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from skfort.corpus import (
    TagLists,
    Weights,
    check_aligned,
    column_roles,
    offsets_of,
    split_columns,
)
from skfort.metrics._scores import tagging_score, token_accuracy

# The UD scorer ignores any other feature.
_UNIVERSAL_FEATURES = {
    *("PronType", "NumType", "Poss", "Reflex", "Foreign", "Abbr", "Gender"),
    *("Animacy", "Number", "Case", "Definite", "Degree", "VerbForm", "Mood"),
    *("Tense", "Aspect", "Voice", "Evident", "Polarity", "Person", "Polite"),
}


def comparable_columns(
    y_true: Any, y_pred: Any, columns: Sequence[Any]
) -> list[tuple[Any, Any, Any]]:
    """Return each column's gold and predicted values as they count, and its metric."""
    gold, found = split_columns(y_true, columns, name="y_true"), []
    predicted = split_columns(y_pred, columns, name="y_pred")
    check_aligned(predicted[0], offsets_of(gold[0]), "y_pred", to="y_true")
    for role, true, guessed in zip(column_roles(columns), gold, predicted, strict=True):
        if role == "feats":
            convert = cache(_universal)
            true, guessed = (
                [[*map(convert, row)] for row in y] for y in (true, guessed)
            )
        elif role == "lemma":  # Words are no tags, so only whether they match is kept.
            guessed = [
                [int(t in (None, "_", g)) for t, g in zip(*rows, strict=True)]
                for rows in zip(true, guessed, strict=True)
            ]
            true = [[1] * len(row) for row in true]
        found.append((true, guessed, "accuracy" if role else "auto"))
    return found


def _universal(features: Any) -> Any:
    if not isinstance(features, str):
        return features
    kept = [
        f for f in features.split("|") if f.partition("=")[0] in _UNIVERSAL_FEATURES
    ]
    is_ud = features == "_" or "=" in features
    return "|".join(["feats", *sorted(kept)]) if is_ud else features


def column_scores(
    y_true: TagLists,
    y_pred: TagLists,
    columns: Sequence[str | int] = ("upos", "feats", "lemma"),
    *,
    sample_weight: Weights | None = None,
) -> pd.Series:
    """Return the score of each column: span F1 for span tags, and else accuracy.

    As in the scorer of Universal Dependencies, a column named "feats" is compared by
    its universal features, in any order, and a gold "lemma" that is unknown counts as
    right. Any other unknown gold tag is skipped.

    Parameters
    ----------
    y_true, y_pred : list of list of tuple
        Each token's gold and predicted values.
    columns : sequence of str, default=("upos", "feats", "lemma")
        The name of each item in those tuples.
    sample_weight : list, default=None
        For each sentence, one weight or a list with one weight for each token.

    Returns
    -------
    Series
        A score from 0 to 1 for each column. It is NaN if no gold tag is known.

    Examples
    --------
    >>> gold = [[("NOUN", "cat"), ("VERB", "sit")]]
    >>> column_scores(gold, [[("NOUN", "cat"), ("VERB", "sat")]], ["upos", "lemma"])
    upos     1.0
    lemma    0.5
    dtype: float64
    """
    scores = []
    for true, guessed, metric in comparable_columns(y_true, y_pred, columns):
        score = token_accuracy if metric == "accuracy" else tagging_score
        has_gold = any(tag is not None for row in true for tag in row)
        scores.append(
            score(true, guessed, sample_weight=sample_weight) if has_gold else np.nan
        )
    return pd.Series(scores, list(columns))

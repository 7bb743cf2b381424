"""Accuracy on the tokens of some words only."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skfort.corpus import check_aligned, check_sentences, factorize, flatten
from skfort.metrics._tally import read_pair, tally_tokens


def accuracy_where(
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

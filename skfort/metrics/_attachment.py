"""Attachment scores of dependency trees."""

from typing import Any

import numpy as np

from skfort._utils import factorize
from skfort.corpus import (
    TagLists,
    Weights,
    check_aligned,
    check_rows,
    check_weights,
    flatten,
    offsets_of,
    sentence_of,
)

_UNKNOWN, _INVALID = -1, -2


def directed_attachment(
    y_true: TagLists, y_pred: TagLists, *, sample_weight: Weights | None = None
) -> float:
    """Return the share of words that have the right head.

    Every word counts, the root and any punctuation included.

    Parameters
    ----------
    y_true, y_pred : list of list of int
        The correct and the predicted head of each word, as in CoNLL files. A
        head is a position counted from 1, or 0 for the root, and may be given
        as a string. Words whose true head is None or "_" are skipped.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The unlabelled attachment score, from 0 to 1.

    Examples
    --------
    >>> directed_attachment([[2, 3, 0, 3]], [[3, 1, 0, 3]])
    0.5
    """
    return _attachment(y_true, y_pred, sample_weight, directed=True)


def undirected_attachment(
    y_true: TagLists, y_pred: TagLists, *, sample_weight: Weights | None = None
) -> float:
    """Return the share of words that are linked to their true head in either direction.

    Treebanks disagree on whether a preposition heads its noun or depends on it.
    This score accepts such a reversed arc.

    Parameters
    ----------
    y_true, y_pred : list of list of int
        The correct and the predicted head of each word, as in CoNLL files. A
        head is a position counted from 1, or 0 for the root, and may be given
        as a string. Words whose true head is None or "_" are skipped.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    float
        The undirected attachment score, from 0 to 1.

    Examples
    --------
    >>> undirected_attachment([[2, 3, 0, 3]], [[3, 1, 0, 3]])
    0.75
    """
    return _attachment(y_true, y_pred, sample_weight, directed=False)


def check_heads(heads: Any, offsets: np.ndarray, name: str, to: str) -> np.ndarray:
    """Return the heads as one flat array, with -1 for an unknown one.

    Error messages call `heads` by `name`, and the data that `offsets` describe by `to`.
    """
    written = flatten(check_aligned(heads, offsets, name, "heads", to))
    codes, values = factorize(list(map(str, written)))
    flat = np.array([_read_head(value) for value in values], np.int64)[codes]
    lengths = np.diff(offsets)
    own = np.arange(1, len(flat) + 1) - np.repeat(offsets[:-1], lengths)
    bad = (flat == _INVALID) | (flat == own) | (flat > np.repeat(lengths, lengths))
    if bad.any():
        word = int(np.argmax(bad))
        raise ValueError(
            f"Word {own[word]} of sentence {sentence_of(offsets, word)} has the head "
            f"{written[word]!r:.50} in {name}. A head is another word's position, "
            "counted from 1, or 0 for the root."
        )
    return flat


def _read_head(value: str) -> int:
    if value in ("None", "_"):
        return _UNKNOWN
    return int(value) if value.isdecimal() and len(value) < 10 else _INVALID


def _attachment(y_true: Any, y_pred: Any, sample_weight: Any, directed: bool) -> float:
    y_true = check_rows(y_true, "y_true", "heads")
    offsets = offsets_of(y_true)
    true = check_heads(y_true, offsets, "y_true", "y_true")
    predicted = check_heads(y_pred, offsets, "y_pred", "y_true")
    weights = check_weights(sample_weight, offsets) * (true != _UNKNOWN)
    if not weights.any():
        raise ValueError(
            "y_true has no word with a known head: there is nothing to score."
        )
    right = true == predicted
    if not directed:
        words = np.flatnonzero(true > 0)
        before = np.repeat(offsets[:-1], np.diff(offsets))[words] - 1
        right[words] |= before + predicted[before + true[words]] == words
    return float(np.average(right, weights=weights))

"""Scores of entities that are given by their character offsets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skfort.corpus import SpanLists, check_spans, sorted_tags
from skfort.metrics._tally import Tally, Units, f1_of


def tally_entities(y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tally:
    """Tally exact spans. Each document counts as a sentence of one token."""
    gold, predicted = (
        check_spans(y_true, name="y_true"),
        check_spans(y_pred, name="y_pred"),
    )
    weights = (
        np.ones(len(gold))
        if sample_weight is None
        else np.asarray(sample_weight, float)
    )
    if len(predicted) != len(gold) or weights.shape != (len(gold),):
        raise ValueError(
            f"y_true has {len(gold)} documents. Give each one list of spans in y_pred, "
            "and one number in any sample_weight."
        )
    names = list(sorted_tags(label for row in gold + predicted for *_, label in row))
    numbers = {name: number for number, name in enumerate(names)}

    def units(rows: list[Any]) -> Units:
        owners = np.repeat(np.arange(len(rows)), [*map(len, rows)])
        labels = np.array([numbers[label] for row in rows for *_, label in row], int)
        return Units(owners, labels, weights[owners])

    correct = [
        set(true) & set(found) for true, found in zip(gold, predicted, strict=True)
    ]
    return Tally(
        (units(correct), units(gold), units(predicted)), names, np.arange(len(gold) + 1)
    )


def entity_f1(
    y_true: SpanLists, y_pred: SpanLists, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the F1 of entities, each of which is right only if it matches exactly.

    Parameters
    ----------
    y_true : list of list of tuple
        Each document's true entities as ``(start, end, label)``. They may overlap.
    y_pred : list of list of tuple
        The predicted entities, in the same form or as `skfort.Span`.
    sample_weight : array-like of shape (n_documents,), default=None
        The weight of each document.

    Returns
    -------
    float
        The score, from 0 to 1.

    Examples
    --------
    >>> entity_f1([[(0, 3, "PER"), (9, 13, "LOC")]], [[(0, 3, "PER"), (9, 14, "LOC")]])
    0.5
    """
    return float(f1_of(tally_entities(y_true, y_pred, sample_weight).total()))

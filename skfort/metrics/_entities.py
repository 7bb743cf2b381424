"""Scores of entities that are given by their character offsets."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skfort._utils import materialize
from skfort.corpus import (
    Labels,
    SpanLists,
    check_spans,
    check_weights,
    holds_spans,
    own_tag_names,
    sorted_tags,
)
from skfort.metrics._tally import (
    Metric,
    Mode,
    Tally,
    Units,
    choose_metric,
    f1_of,
    read_predictions,
    tally,
)


def tally_predictions(
    y_true: Any,
    predictions: list[Any],
    sample_weight: Any,
    metric: Metric = "auto",
    mode: Mode = "conlleval",
    scheme: str | None = None,
) -> list[Tally]:
    """Tally ``y_pred`` and any ``y_baseline`` alike, be they tags or spans."""
    y_true, *predictions = map(materialize, (y_true, *predictions))
    named = dict(zip(("y_pred", "y_baseline"), predictions, strict=False))
    if metric != "accuracy" and are_entities(y_true, *predictions):
        return [tally_entities(y_true, y, sample_weight, n) for n, y in named.items()]
    if metric == "accuracy" and holds_spans(y_true):
        raise ValueError("Spans have no tokens, so they have no accuracy. Use span F1.")
    gold = Labels.from_tags(y_true, name="y_true")
    systems = [
        read_predictions(tags, gold, own_tag_names(y_true), name)
        for name, tags in named.items()
    ]
    if mode == "conlleval" and scheme is None:
        metric = choose_metric(metric, gold, *systems)
    return [tally(gold, tags, sample_weight, metric, mode, scheme) for tags in systems]


def are_entities(*ys: Any) -> bool:
    """Tell whether any of `ys` holds spans, or all have only empty lists.

    Documents without entities are common, whereas sentences without tokens are not.
    """
    return any(map(holds_spans, ys)) or all(
        isinstance(y, Sized)
        and len(y)
        and np.iterable(y)
        and all(
            isinstance(row, list | tuple | np.ndarray) and not len(row) for row in y
        )
        for y in ys
    )


def tally_entities(
    y_true: Any, y_pred: Any, sample_weight: Any = None, name: str = "y_pred"
) -> Tally:
    """Tally exact spans. Each document counts as a sentence of one token."""
    gold, predicted = (
        check_spans(y_true, name="y_true"),
        check_spans(y_pred, name=name),
    )
    if len(predicted) != len(gold):
        raise ValueError(
            f"y_true has {len(gold)} documents, but {name} has {len(predicted)}. Give "
            "an empty list for a document with no entity."
        )
    offsets = np.arange(len(gold) + 1)
    weights = check_weights(sample_weight, offsets)
    if not weights.any():
        raise ValueError("There is nothing to score: no document has a weight above 0.")
    names = list(sorted_tags(label for row in gold + predicted for *_, label in row))
    numbers = {label: number for number, label in enumerate(names)}

    def units(rows: list[Any]) -> Units:
        owners = np.repeat(np.arange(len(rows)), [*map(len, rows)])
        labels = np.array([numbers[label] for row in rows for *_, label in row], int)
        return Units(owners, labels, weights[owners])

    correct = [
        set(true) & set(found) for true, found in zip(gold, predicted, strict=True)
    ]
    return Tally((units(correct), units(gold), units(predicted)), names, offsets)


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

"""Scores label by label."""

from typing import Any

import numpy as np
import pandas as pd

from skfort.corpus import sorted_tags
from skfort.metrics._tally import precision_recall_f1, read_pair, tally


def tagging_report(
    y_true: Any,
    y_pred: Any,
    *,
    metric: str = "auto",
    mode: str = "conlleval",
    scheme: str | None = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Return the precision, recall and F1 of each span type, or of each tag.

    Parameters
    ----------
    y_true, y_pred : one list of tags a sentence
    metric : {"auto", "f1", "accuracy"}, default="auto"
        "f1" counts spans and "accuracy" counts tokens. "auto" counts spans if the
        tags mark them.
    mode, scheme, sample_weight
        As in `span_scores`.

    Returns
    -------
    DataFrame
        One row a label, with its number of gold (``support``) and ``predicted``
        spans or tokens. The row ``micro avg`` pools all labels, so its F1 is
        `tagging_score`. The row ``macro avg`` gives each label an equal say.

    Examples
    --------
    >>> gold = [["B-PER", "I-PER", "O", "B-LOC"]]
    >>> tagging_report(gold, [["B-PER", "I-PER", "B-PER", "O"]]).round(2)
               precision  recall    f1  support  predicted
    label
    LOC             0.00     0.0  0.00        1          0
    PER             0.50     1.0  0.67        1          2
    micro avg       0.50     0.5  0.50        2          2
    macro avg       0.25     0.5  0.33        2          2
    """
    counted = tally(*read_pair(y_true, y_pred), sample_weight, metric, mode, scheme)
    rows = {
        name: counts
        for name, counts in zip(counted.label_names, counted.by_label(), strict=True)
        if counts.any() and not isinstance(name, frozenset | None)
    }
    names = sorted_tags(rows)
    counts = np.array([*map(rows.get, names), counted.total(), counted.total()])
    scores = np.column_stack(precision_recall_f1(counts))
    if rows:
        scores[-1] = scores[:-2].mean(axis=0)
    index = pd.Index([*names, "micro avg", "macro avg"], name="label")
    report = pd.DataFrame(scores, index, ["precision", "recall", "f1"])
    sizes = counts.astype(int) if sample_weight is None else counts
    return report.assign(support=sizes[:, 1], predicted=sizes[:, 2])

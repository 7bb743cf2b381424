"""Scores label by label."""

import numpy as np
import pandas as pd

from skfort._utils import checked
from skfort.corpus import SpanLists, TagLists, Weights, sorted_tags
from skfort.metrics._entities import tally_predictions
from skfort.metrics._tally import Metric, Mode, precision_recall_f1


@checked
def tagging_report(
    y_true: TagLists | SpanLists,
    y_pred: TagLists | SpanLists,
    *,
    metric: Metric = "auto",
    mode: Mode = "conlleval",
    scheme: str | None = None,
    sample_weight: Weights | None = None,
) -> pd.DataFrame:
    """Return the precision, recall and F1 of each span type, or of each tag.

    Parameters
    ----------
    y_true : list of list of tags or spans
        The correct tags of each sentence, or spans of each document.
    y_pred : list of list of tags or spans
        The predictions, in the same form.
    metric : {"auto", "f1", "accuracy"}, default="auto"
        "f1" counts spans and "accuracy" counts tokens. "auto" counts spans if
        the tags mark them.
    mode : {"conlleval", "strict"}, default="conlleval"
        "conlleval" reads any scheme, and lets ``I-`` start a span. "strict"
        counts only spans that are valid in `scheme`.
    scheme : {"IOB1", "IOB2", "IOE2", "BIOES", "BILOU", "BMES", "IO"}, default=None
        The scheme of strict mode. None means the one that `y_true` follows. In
        either mode, "IO" reads types without letters as spans, even if most
        tokens are not O.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    DataFrame
        One row for each label, with its number of gold (``support``) and
        ``predicted`` spans or tokens. The row ``micro avg`` pools all labels,
        so its F1 is `tagging_score`. The row ``macro avg`` is the unweighted
        mean over the labels.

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
    (counted,) = tally_predictions(
        y_true, [y_pred], sample_weight, metric, mode, scheme
    )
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

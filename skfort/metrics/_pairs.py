"""Scores for a corpus that mixes tasks and languages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from skfort._utils import count_samples
from skfort.corpus import (
    Labels,
    Sentences,
    Tag,
    TagLists,
    Weights,
    as_sentences,
    check_aligned,
    check_weights,
    is_table,
    language_name,
    offsets_of,
    one_label_each,
    rows_by_pair,
    unflatten,
)
from skfort.metrics._tally import choose_metric, f1_of, read_pair, tally


def scores_by_pair(
    y_true: TagLists | Iterable[Tag],
    y_pred: TagLists | Iterable[Tag],
    *,
    X: Sentences,
    sample_weight: Weights | None = None,
) -> pd.DataFrame:
    """Score each task in each language separately.

    A task is scored by span F1 if its tags mark spans, and by accuracy if not.

    Parameters
    ----------
    y_true, y_pred : list of list of tags, or list of labels
        The correct and the predicted tags of each sentence, or label of each
        row.
    X : list of Sentence, TokenMatrix or DataFrame
        The samples. Every sentence needs a ``task`` and a ``language``. Plain
        rows are given as a DataFrame with those two columns.
    sample_weight : list, default=None
        For each sentence one weight, or a list with one weight for each token.

    Returns
    -------
    DataFrame
        A row for each task and a column for each language, both sorted.
        Languages are named by their ISO 639-3 codes. A cell is NaN if it has no
        known tag with a weight above zero. ``attrs["metrics"]`` maps each task
        to ``"f1"`` or ``"accuracy"``.

    Examples
    --------
    >>> from skfort import Sentence
    >>> X = [
    ...     Sentence(["Ama", "sings"], task="pos", language="eng"),
    ...     Sentence(["Ama", "synger"], task="ner", language="dan"),
    ... ]
    >>> gold = [["PROPN", "VERB"], ["B-PER", "O"]]
    >>> scores_by_pair(gold, [["NOUN", "VERB"], ["B-PER", "O"]], X=X)
    language  dan  eng
    task
    ner       1.0  NaN
    pos       NaN  0.5
    """
    if is_table(X):
        offsets = np.arange(count_samples(X) + 1)
        y_true, y_pred = one_label_each(y_true), one_label_each(y_pred)
    else:
        offsets = offsets_of(as_sentences(X))
    y_true = check_aligned(y_true, offsets, "y_true")
    y_pred = check_aligned(y_pred, offsets, "y_pred")
    weights = check_weights(sample_weight, offsets)
    known = Labels.from_tags(y_true, name="y_true").known
    scored = unflatten(known & (weights > 0), offsets)
    token_weights = unflatten(weights, offsets)
    pairs = {
        (task, language_name(language)): rows
        for (task, language), rows in rows_by_pair(X).items()
    }
    tasks, languages = (sorted({pair[axis] for pair in pairs}) for axis in (0, 1))
    table = pd.DataFrame(
        index=pd.Index(tasks, name="task"),
        columns=pd.Index(languages, name="language"),
        dtype=float,
    )

    def read(rows: Any) -> tuple[Labels, Labels]:
        return read_pair([y_true[row] for row in rows], [y_pred[row] for row in rows])

    metrics = {}
    for task in tasks:
        own = {pair[1]: rows for pair, rows in pairs.items() if pair[0] == task}
        # One language's tags may all be O, so the whole task decides.
        everywhere = [row for rows in own.values() for row in rows]
        metrics[task] = choose_metric("auto", *read(everywhere))
        for language, rows in own.items():
            if any(scored[row].any() for row in rows):
                cell = None if sample_weight is None else token_weights[rows]
                total = tally(*read(rows), cell, metrics[task]).total()
                table.loc[task, language] = float(f1_of(total))
    table.attrs["metrics"] = metrics
    return table

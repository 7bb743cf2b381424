"""A tagger's errors as a table."""

import pandas as pd

from skfort.corpus import Documents, Sentences, SpanLists, TagLists
from skfort.inspection._marks import compare, read_marks, read_samples, text_of

KINDS = ["missed", "spurious", "boundary", "type"]


def error_table(
    X: Sentences | Documents, y_true: TagLists | SpanLists, y_pred: TagLists | SpanLists
) -> pd.DataFrame:
    """Return one row for each wrong span, or for each wrong tag if there are no spans.

    An error is of one of four kinds. A gold span with nothing in its place is *missed*,
    and a predicted one with nothing in its place is *spurious*. Two that overlap, but
    start or end differently, are a *boundary* error. The right tokens with the wrong
    label are a *type* error, as is every wrong plain tag.

    Parameters
    ----------
    X : list of list of str, or list of str
        The sentences, or raw documents.
    y_true, y_pred : list of list
        The gold and the predicted tags, or spans as ``(start, end, label)``. Tokens
        whose gold tag is None or a set are skipped, and so are gold spans beside them.

    Returns
    -------
    DataFrame
        ``sentence`` is the index in X. ``start`` and ``end`` count its tokens, or a
        document's characters, and cover both spans. Then come the ``kind``, the labels
        ``gold`` and ``predicted``, and ``gold_text`` and ``predicted_text``. A side
        that has no span has missing values.

    See Also
    --------
    show : The same errors in their sentences.
    skfort.plot.plot_confusions : Draws this table.

    Examples
    --------
    >>> X = [["Ann", "Lee", "left", "Oslo"]]
    >>> gold = [["B-PER", "I-PER", "O", "B-LOC"]]
    >>> errors = error_table(X, gold, [["B-PER", "O", "O", "O"]])
    >>> errors[["kind", "gold", "gold_text"]]
           kind gold gold_text
    0  boundary  PER   Ann Lee
    1    missed  LOC      Oslo
    """
    samples, rows = read_samples(X), []
    sides, _ = read_marks(samples, y_true, y_pred)
    for index, (sample, gold, predicted) in enumerate(
        zip(samples, *sides, strict=True)
    ):
        for kind, *pair in compare(gold, predicted) if gold != predicted else ():
            if kind != "right":
                starts, ends, *_ = zip(*filter(None, pair), strict=True)
                labels = [mark and mark.label for mark in pair]
                texts = [
                    mark and text_of(sample, mark.start, mark.end) for mark in pair
                ]
                rows.append((index, min(starts), max(ends), kind, *labels, *texts))
    rows.sort(key=lambda row: row[:3])
    names = "sentence start end kind gold predicted gold_text predicted_text"
    table = pd.DataFrame(rows, columns=names.split(), dtype=object)
    places = dict.fromkeys(("sentence", "start", "end"), int)
    return table.astype(places | {"kind": pd.CategoricalDtype(KINDS)})

"""The part of the shift report that reads labels."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.multiclass import type_of_target

from skfort.adaptation._describe import has_words
from skfort.adaptation._label_shift import LabelShiftAdapter
from skfort.adaptation._ratio import MIN_OVERLAP
from skfort.adaptation._transfer import (
    fit_copy,
    held_out_predictions,
    labelled_part,
    quietly_unadapted,
    sample_scores,
)
from skfort.corpus import (
    Labels,
    SideData,
    as_sentences,
    language_of,
    lower_case,
    object_array,
    offsets_of,
)

# A word must be this common in the source for its tags there to be known.
_MIN_COUNT = 5


def compare_labels(
    X: Any, y: Any, target: SideData, estimator: Any, ratio: Any
) -> dict[str, Any]:
    """Return the report's fields on label shift and conditional shift."""
    X_known, gold = labelled_part(target)
    if not gold and estimator is None:
        return {}
    fields: dict[str, Any] = {"labels_estimated": not gold}
    if ratio.describer_.kind == "sentences" and not np.isscalar(next(iter(y))):
        if not gold:
            predicted = fit_copy(estimator, X, y, None).predict(target.X)
        before = _tagged_words(X, y)
        after = (
            _tagged_words(X_known, gold) if gold else _tagged_words(target.X, predicted)
        )
        shares = [_shares(words["tag"]) for words in (before, after)]
        if gold and has_words(as_sentences(X)):
            fields |= _compare_tags(before, after)
    else:
        shares = _label_shares(X, y, target.X, gold, estimator)
        if gold and estimator is not None and ratio.overlap_ >= MIN_OVERLAP:
            held_out = held_out_predictions(estimator, X, y, None)
            scores = sample_scores(estimator, y, held_out)
            predicted = fit_copy(estimator, X, y, None).predict(X_known)
            achieved = sample_scores(estimator, gold, predicted).mean()
            expected = np.average(scores, weights=ratio.weights_)
            fields["conditional_shift"] = float(expected - achieved)
    table = pd.concat(shares, axis=1, keys=["source", "target"], sort=False).fillna(0)
    table["gap"] = table["target"] - table["source"]
    fields["labels"] = table.sort_values("gap", key=abs, ascending=False, kind="stable")
    return fields | {"label_shift": float(table["gap"].abs().sum() / 2)}


def _shares(labels: Any) -> pd.Series:
    return (
        pd.Series(labels, dtype=object).value_counts(normalize=True).rename_axis(None)
    )


def _label_shares(X: Any, y: Any, samples: Any, gold: Any, estimator: Any) -> list[Any]:
    """Return each domain's shares of the classes, or of the source's quartiles."""
    y = np.asarray(y)
    if y.size != len(y):
        raise ValueError(f"y must hold one label a sample, but has shape {y.shape}.")
    y = y.ravel()
    scorable = any(
        hasattr(estimator, m) for m in ("predict_proba", "decision_function")
    )
    if not gold and is_classifier(estimator) and scorable:
        with quietly_unadapted():
            adapter = LabelShiftAdapter(estimator).fit(X, y, target=SideData(samples))
        return [_shares(y), pd.Series(adapter.target_prior_, adapter.classes_)]
    labels = [y, np.ravel(gold or fit_copy(estimator, X, y, None).predict(samples))]
    if type_of_target(y) == "continuous" or (
        estimator is not None and is_regressor(estimator)
    ):
        edges = [-np.inf, *np.unique(np.quantile(y, [0.25, 0.5, 0.75])), np.inf]
        labels = [pd.cut(values, edges).astype(str) for values in labels]
    return list(map(_shares, labels))


def _tagged_words(X: Any, y: Any) -> pd.DataFrame:
    """Return one row for each token that has a single tag."""
    sentences = as_sentences(X)
    labels = Labels.from_tags(y, offsets_of(sentences))
    words = object_array(
        [lower_case(str(token), language_of(s)) for s in sentences for token in s]
    )
    return pd.DataFrame({"word": words, "tag": labels.flat}, dtype=object)[labels.known]


def _compare_tags(source: pd.DataFrame, target: pd.DataFrame) -> dict[str, Any]:
    """Compare how often two tokens of a word agree, within the source and across.

    If each word keeps its tags, the two rates are equal, whichever words are common.
    """
    pairs = source.value_counts(["word", "tag"], sort=False)
    totals = pairs.groupby("word").sum()
    target = target[target["word"].map(totals) >= _MIN_COUNT]
    if target.empty:
        return {}
    within = (pairs * (pairs - 1)).groupby("word").sum() / (totals * (totals - 1))
    agreeing = pairs.reindex(pd.MultiIndex.from_frame(target), fill_value=0).to_numpy()
    losses = target["word"].map(within) - agreeing / target["word"].map(totals)
    by_word = losses.groupby(target["word"]).agg(["size", "sum"])
    by_word = by_word[by_word["sum"] > 0].sort_values("sum", ascending=False)
    words = pd.DataFrame({"source": _commonest(source), "target": _commonest(target)})
    words = words.loc[by_word.index].rename_axis(None)
    words["count"], words["loss"] = by_word["size"], by_word["sum"]
    return {"conditional_shift": float(losses.mean()), "changed_words": words}


def _commonest(tagged: pd.DataFrame) -> pd.Series:
    by_count = tagged.value_counts(["word", "tag"]).index.to_frame(index=False)
    return by_count.drop_duplicates("word").set_index("word")["tag"]

"""Tag probabilities from taggers that did not see the sentence."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from skfort.corpus import Labels, select_rows


def tag_probabilities(
    tagger: Any, X: Any, classes: np.ndarray | None = None
) -> np.ndarray:
    """Return a row for each token, with a column for each of `classes` or its own."""
    if not hasattr(tagger, "predict_proba"):
        raise TypeError(
            f"{tagger!r:.60} has no predict_proba. Give a tagger with probabilities, "
            "such as CRFTagger."
        )
    found = tagger.predict_proba(X)
    rows = np.vstack([np.empty((0, len(tagger.classes_))), *found], dtype=np.float32)
    if classes is None:
        return rows
    own = Labels.from_tags([list(tagger.classes_)], like=classes)
    return np.asarray(rows @ own.allowed(classes)[own.codes], np.float32)


def held_out_probabilities(
    tagger: Any, X: Any, labels: Labels, classes: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return each token's probabilities from a fit on the other sentences' `folds`."""
    y, rows = labels.to_tags(), np.zeros((len(labels.codes), len(classes)), np.float32)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        fitted = clone(tagger).fit(_safe_indexing(X, train), y[train])
        tokens, _ = select_rows(labels.offsets, test)
        rows[tokens] = tag_probabilities(fitted, _safe_indexing(X, test), classes)
    return rows

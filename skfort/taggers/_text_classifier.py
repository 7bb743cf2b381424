"""How self-training reads documents, and the classifier that it starts from."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skfort.taggers._target import without_domains
from skfort.taggers._text_models import LogisticClassifier, WordTfidf

# With fewer documents than this, even the useful words are rare.
_MANY_DOCUMENTS = 200

# Scripts that are written without spaces are cut into characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out combining marks, such as the vowels of Indic scripts.
_MARKS = "".join(
    mark for mark in map(chr, range(0x2000)) if unicodedata.category(mark)[0] == "M"
)
_LETTERS = rf"[^\W{_UNSPACED}]"
WORD_PATTERN = rf"{_LETTERS}+(?:[{_MARKS}]{_LETTERS}*)*|[{_UNSPACED}]"


def first_step(estimator: Any) -> Any:
    """Return the first step of a pipeline, even in a search, or None without one."""
    if isinstance(estimator, Pipeline):
        step = estimator.steps[0][1]
        return first_step(step) or step
    return first_step(estimator.estimator) if hasattr(estimator, "estimator") else None


def is_text(X: Any) -> bool:
    """Tell whether X holds one string a sample."""
    return getattr(X, "ndim", 1) == 1 and isinstance(next(iter(X), None), str)


def readable_by(reader: Any, X: Any) -> Any:
    """Return X without its domains, as documents or rows, unless `reader` takes it.

    `reader` is the user's first transformer, or None.
    """
    if reader is not None and (
        isinstance(reader, str) or get_tags(reader).input_tags.two_d_array
    ):
        return X
    if isinstance(X, pd.DataFrame):
        X = without_domains(X)
        if X.shape[1] == 1 and X.dtypes.iloc[0].kind == "O":
            X = X.iloc[:, 0]
    if reader is None and getattr(X, "ndim", 1) == 1 and not is_text(X):
        first = next((sample for sample in X if np.size(sample)), None)
        if isinstance(first, list) and is_text(first):
            return list(map(" ".join, X))
    return X


def default_vectorizer(n_documents: int) -> Any:
    """Return tf-idf of words and pairs of words."""
    return WordTfidf(
        token_pattern=rf"(?:{WORD_PATTERN})(?:'\w+)?|[!?]",
        min_df=3 if n_documents >= _MANY_DOCUMENTS else 1,
    )


def default_classifier(for_words: bool) -> Any:
    """Return logistic regression, for `default_vectorizer`'s output or other rows."""
    return (
        LogisticClassifier(C=100, contrast=True) if for_words else LogisticClassifier()
    )

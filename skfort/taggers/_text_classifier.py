"""How self-training reads documents, and the classifier that it starts from."""

import unicodedata
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from skfort.taggers._target import without_domains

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


class ClassContrastScaler(TransformerMixin, BaseEstimator):
    """Scale each word by how much its log frequency differs between the classes.

    Words that mark a topic but no class shrink, so self-training drifts less towards
    sorting the target by topic.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Count the documents of each class that have each word."""
        logs = MultinomialNB().fit(X > 0, y).feature_log_prob_
        self.scale_ = np.ptp(logs, axis=0)
        return self

    def transform(self, X: Any) -> Any:
        """Return the scaled copy of a CSR matrix."""
        X = X.astype(float)
        X.data *= self.scale_[X.indices]
        return X


def default_vectorizer(n_documents: int) -> Any:
    """Return tf-idf of words and pairs of words."""
    return TfidfVectorizer(
        token_pattern=rf"(?:{WORD_PATTERN})(?:'\w+)?|[!?]",
        ngram_range=(1, 2),
        min_df=3 if n_documents >= _MANY_DOCUMENTS else 1,
        sublinear_tf=True,
    )


def default_classifier(for_words: bool) -> Any:
    """Return logistic regression, for `default_vectorizer`'s output or other rows."""
    if not for_words:
        return LogisticRegression(max_iter=1000)
    return make_pipeline(
        ClassContrastScaler(), LogisticRegression(C=100, max_iter=1000)
    )

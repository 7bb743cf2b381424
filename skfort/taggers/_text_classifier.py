"""The document classifier that self-training starts from by default."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

# With fewer documents than this, even the useful words are rare.
_MANY_DOCUMENTS = 200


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
        token_pattern=r"\w+(?:'\w+)?|[!?]",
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

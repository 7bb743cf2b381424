"""The default vectoriser for documents.

scikit-learn fits it. Only the resulting arrays are kept, so a saved model does not
depend on scikit-learn's version.
"""

import unicodedata
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from skfort.corpus import Vocabulary, lower_case, offsets_of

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


class WordTfidf(TransformerMixin, BaseEstimator):
    """Sublinear tf-idf of words and pairs of words."""

    _normalizes_text = False  # It stays False in a model saved in format 1.

    def __init__(self, token_pattern: str, min_df: int = 1) -> None:
        self.token_pattern = token_pattern
        self.min_df = min_df

    def _vectorizer(self) -> Any:
        return TfidfVectorizer(
            ngram_range=(1, 2),
            sublinear_tf=True,
            preprocessor=lower_case if self._normalizes_text else None,
            **self.get_params(),
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the terms, and in how many documents each occurs."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the rows of the same documents."""
        self._normalizes_text = True
        vectorizer = self._vectorizer()
        rows = vectorizer.fit_transform(X)
        self.vocabulary_ = Vocabulary(vectorizer.get_feature_names_out())
        self.idf_ = vectorizer.idf_
        return rows

    def transform(self, X: Any) -> Any:
        """Return a sparse row of unit norm for each document."""
        if isinstance(X, str):
            raise ValueError("X is one string. Pass a list of documents.")
        terms_of = self._vectorizer().build_analyzer()
        found = [self.vocabulary_.lookup(terms_of(document)) for document in X]
        found = [columns[columns >= 0] for columns in found]
        columns = np.concatenate([np.empty(0, np.int32), *found])
        rows = sparse.csr_matrix(
            (np.ones(len(columns)), columns, offsets_of(found)),
            (len(found), len(self.vocabulary_)),
        )
        rows.sum_duplicates()
        rows.data = (1 + np.log(rows.data)) * self.idf_[rows.indices]
        return normalize(rows, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the term of each column."""
        return np.array(list(self.vocabulary_), object)


def default_vectorizer(n_documents: int) -> Any:
    """Return tf-idf of words and pairs of words."""
    return WordTfidf(
        token_pattern=rf"(?:{WORD_PATTERN})(?:'\w+)?|[!?]",
        min_df=3 if n_documents >= _MANY_DOCUMENTS else 1,
    )

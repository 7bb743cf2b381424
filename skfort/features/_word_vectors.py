"""Pretrained word vectors as token features."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    TokenMatrix,
    Vocabulary,
    check_sentences,
    compose_accents,
    factorize,
    flatten,
    neighbors,
    offsets_of,
)
from skfort.features._base import SentenceTransformer
from skfort.io import read_word_vectors


class WordVectorFeatures(SentenceTransformer):
    """Describe each token by a pretrained vector, from word2vec, fastText or GloVe.

    A word that the labelled text lacks still has a vector, near those of words that
    it has. A token is looked up as it is written, then with its accents composed
    (NFC), then in lower case. If it is not found, its vector is all zeros.

    The whole table is part of the fitted state, so a saved model needs no file.

    Parameters
    ----------
    vectors : str, path, or mapping of str to array
        A text file for `skfort.io.read_word_vectors`, or the vectors themselves.
    window : int, default=0
        Also use the vectors of the words up to this far away.
    max_words : int, default=None
        Keep only the first words, which in a file are the commonest.

    Attributes
    ----------
    words_ : Vocabulary
    vectors_ : float32 ndarray of shape (n_words, n_dimensions)

    See Also
    --------
    EncoderFeatures : Vectors that depend on the sentence.
    TokenUnion : These features beside those of `TokenFeatures`.

    Examples
    --------
    >>> features = WordVectorFeatures({"cat": [1, 0], "naps": [0, 2]})
    >>> features.fit_transform([["Cat", "naps", "zzz"]]).dense.tolist()
    [[1.0, 0.0], [0.0, 2.0], [0.0, 0.0]]
    """

    def __init__(
        self,
        vectors: str | os.PathLike[str] | Mapping[str, Any],
        *,
        window: int = 0,
        max_words: int | None = None,
    ) -> None:
        self.vectors = vectors
        self.window = window
        self.max_words = max_words

    def fit(self, X: Any, y: Any = None) -> Self:
        """Read the vectors, and check that they suit X."""
        check_scalar(self.vectors, "vectors", (str, os.PathLike, Mapping))
        check_scalar(self.window, "window", Integral, min_val=0)
        if self.max_words is not None:
            check_scalar(self.max_words, "max_words", Integral, min_val=1)
        tokens = list(set(flatten(check_sentences(X))))
        if isinstance(self.vectors, Mapping):
            words = list(self.vectors)[: self.max_words]
            rows = [self.vectors[word] for word in words]
            vectors = check_array(rows, dtype=np.float32, input_name="vectors")
        else:
            words, vectors = read_word_vectors(self.vectors, max_words=self.max_words)
        vocabulary = Vocabulary(words)
        if tokens and _find(vocabulary, tokens).max() < 0:
            raise ValueError(
                f"No token of X has a vector: it has ones such as {min(tokens)!r:.40}, "
                f"and the vectors are for words such as {words[0]!r:.40}. Use vectors "
                "of the same language, with no prefix on their words."
            )
        self.words_, self.vectors_ = vocabulary, vectors
        return self

    def transform(self, X: Any) -> TokenMatrix:
        """Return the vectors of each token's window, from left to right."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        codes, tokens = factorize(flatten(sentences))
        rows = _find(self.words_, tokens)
        table = np.zeros((len(tokens) + 1, self.vectors_.shape[1]), np.float32)
        table[np.flatnonzero(rows >= 0)] = self.vectors_[rows[rows >= 0]]
        # Beyond its sentence, a window points at the table's last row of zeros.
        offsets, steps = offsets_of(sentences), range(-self.window, self.window + 1)
        windows = np.column_stack([neighbors(codes, offsets, at, -1) for at in steps])
        names = self.get_feature_names_out()
        dense = table[windows].reshape(len(codes), len(names))
        return TokenMatrix(sentences, dense=dense, names=names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column, such as ``"vector7[-1]"``."""
        check_is_fitted(self)
        reach, width = self.window, self.vectors_.shape[1]
        sides = [f"[{at:+}]" if at else "" for at in range(-reach, reach + 1)]
        return np.array(
            [f"vector{i}{at}" for at in sides for i in range(width)], object
        )


def _find(words: Vocabulary, tokens: list[str]) -> np.ndarray:
    """Return each token's row, or -1."""
    rows = words.lookup(tokens)
    composed = compose_accents(tokens)
    for spellings in (composed, [token.lower() for token in composed]):
        rows = np.where(rows < 0, words.lookup(spellings), rows)
    return rows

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
    Words,
    check_sentences,
    factorize,
    flatten,
    lower_case,
    neighbors,
    offsets_of,
)
from skfort.features._base import SentenceTransformer
from skfort.io import read_word_vectors


class WordVectorFeatures(SentenceTransformer):
    """Describe each token by a pretrained vector, from word2vec, fastText or GloVe.

    A word that the labelled text lacks still has a vector, near those of words that
    it has. A token is looked up as it is written, then in lower case, however its
    accents are typed. If it is not found, its vector is all zeros.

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

    _normalizes_text = False  # Until `fit`, and in a model from format 1.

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
        text = Words.of(check_sentences(X))
        if isinstance(self.vectors, Mapping):
            words = list(self.vectors)[: self.max_words]
            rows = [self.vectors[word] for word in words]
            vectors = check_array(rows, dtype=np.float32, input_name="vectors")
        else:
            words, vectors = read_word_vectors(self.vectors, max_words=self.max_words)
        vocabulary = Vocabulary(words)
        if text.forms and _find(vocabulary, text).max() < 0:
            raise ValueError(
                "No token of X has a vector: it has ones such as "
                f"{min(text.forms)!r:.40}, and the vectors are for words such as "
                f"{words[0]!r:.40}. Use vectors of the same language, with no prefix "
                "on their words."
            )
        self.words_, self.vectors_ = vocabulary, vectors
        self._normalizes_text = True
        return self

    def transform(self, X: Any) -> TokenMatrix:
        """Return the vectors of each token's window, from left to right."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        codes, tokens, _ = text = Words.of(sentences)
        rows = _find(self.words_, text)
        if not (self._normalizes_text or self.words_.is_composed):
            # Format 1 took a token's own spelling first, where the table has both.
            written, tokens = factorize(flatten(sentences))
            own = self.words_.lookup(tokens)
            others = np.empty_like(own)
            others[written] = rows[codes]
            codes, rows = written, np.where(own < 0, others, own)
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


def _find(words: Vocabulary, text: Words) -> np.ndarray:
    """Return the row of each form, or -1."""
    rows = words.match(text.forms)
    if len(missing := np.flatnonzero(rows < 0).tolist()):
        forms = [text.forms[at] for at in missing]
        languages = [text.languages[at] for at in missing]
        lowered = words.match(list(map(lower_case, forms, languages)))
        # A foreign word in Turkish, or a table lower-cased as English, has I as i.
        as_english = words.match([lower_case(form, "eng") for form in forms])
        rows[missing] = np.where(lowered < 0, as_english, lowered)
    return rows

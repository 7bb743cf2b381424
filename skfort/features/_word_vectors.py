"""Pretrained word vectors as token features."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    Checked,
    NonNegativeInt,
    PositiveInt,
    check_parameters,
    factorize,
)
from skfort.corpus import (
    Sentences,
    TagLists,
    TokenMatrix,
    Vocabulary,
    Words,
    check_sentences,
    flatten,
    lower_case,
    neighbors,
    offsets_of,
)
from skfort.features._base import SentenceTransformer
from skfort.io import read_word_vectors


class WordVectorFeatures(SentenceTransformer):
    """Describe each token by a pretrained vector, from word2vec, fastText or GloVe.

    A word that never occurs in the training data still has a vector, which lies near
    those of similar words that do. A token is looked up as it is written, and then in
    lower case. It does not matter how its accents are typed. If it is not found, its
    vector is all zeros.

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
        The words that have a vector.
    vectors_ : float32 ndarray of shape (n_words, n_dimensions)
        Their vectors.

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

    _normalizes_text = False  # Stays False in models saved in format 1.

    def __init__(
        self,
        vectors: Checked[str] | os.PathLike[str] | Mapping[str, ArrayLike],
        *,
        window: NonNegativeInt = 0,
        max_words: PositiveInt | None = None,
    ) -> None:
        self.vectors = vectors
        self.window = window
        self.max_words = max_words

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Read the vectors, and check that some word of X has one.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        WordVectorFeatures
            The fitted transformer.
        """
        check_parameters(self)
        text = Words.of(check_sentences(X))
        if isinstance(self.vectors, Mapping):
            words = list(self.vectors)[: self.max_words]
            rows = [self.vectors[word] for word in words]
            vectors = check_array(rows, dtype=np.float32, input_name="vectors")
        else:
            words, vectors = read_word_vectors(self.vectors, max_words=self.max_words)
        vocabulary = Vocabulary(words)
        if text.forms and _find_rows(vocabulary, text).max() < 0:
            raise ValueError(
                "No token of X has a vector: it has ones such as "
                f"{min(text.forms)!r:.40}, and the vectors are for words such as "
                f"{words[0]!r:.40}. Use vectors of the same language, with no prefix "
                "on their words."
            )
        self.words_, self.vectors_ = vocabulary, vectors
        self._normalizes_text = True
        return self

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return the vectors of the words in each token's window, from left to right.

        Parameters
        ----------
        X : list of list of str
            The sentences.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        codes, tokens, _ = text = Words.of(sentences)
        rows = _find_rows(self.words_, text)
        if not (self._normalizes_text or self.words_.is_composed):
            # The table may list a word both composed and not. Models saved in format 1
            # then take the entry that is written like the token.
            written, tokens = factorize(flatten(sentences))
            own = self.words_.lookup(tokens)
            others = np.empty_like(own)
            others[written] = rows[codes]
            codes, rows = written, np.where(own < 0, others, own)
        vectors = np.zeros((len(tokens), self.vectors_.shape[1]), np.float32)
        vectors[rows >= 0] = self.vectors_[rows[rows >= 0]]
        return window_features(sentences, codes, vectors, self.window)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names, such as ``"vector7[-1]"``.
        """
        check_is_fitted(self)
        return np.array(window_names(self.vectors_.shape[1], self.window), object)


def window_features(
    sentences: Sequence[Sequence[str]],
    codes: np.ndarray,
    vectors: np.ndarray,
    window: int,
) -> TokenMatrix:
    """Join the vectors in each token's window. Token i has ``vectors[codes[i]]``."""
    # Beyond its sentence, a window points at the table's last row of zeros.
    table = np.concatenate([vectors, np.zeros((1, vectors.shape[1]), np.float32)])
    offsets, steps = offsets_of(sentences), range(-window, window + 1)
    windows = np.column_stack([neighbors(codes, offsets, step, -1) for step in steps])
    names = window_names(table.shape[1], window)
    dense = table[windows].reshape(len(codes), len(names))
    return TokenMatrix(sentences, dense=dense, names=names)


@lru_cache(8)  # Making them takes longer than describing a short sentence.
def window_names(width: int, window: int) -> tuple[str, ...]:
    """Return the names of the columns of `window_features`."""
    sides = [f"[{step:+}]" if step else "" for step in range(-window, window + 1)]
    return tuple(f"vector{i}{side}" for side in sides for i in range(width))


def _find_rows(words: Vocabulary, text: Words) -> np.ndarray:
    """Return the row of each form, or -1."""
    rows = words.match(text.forms)
    if len(missing := np.flatnonzero(rows < 0).tolist()):
        forms = [text.forms[step] for step in missing]
        languages = [text.languages[step] for step in missing]
        lowered = words.match(list(map(lower_case, forms, languages)))
        # A foreign word in Turkish, or a table lower-cased as English, has I as i.
        as_english = words.match([lower_case(form, "eng") for form in forms])
        rows[missing] = np.where(lowered < 0, as_english, lowered)
    return rows

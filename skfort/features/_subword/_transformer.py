"""Static word vectors from the subword embeddings of a pretrained encoder."""

import os
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Checked, NonNegativeInt, PositiveInt, check_parameters
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Words,
    check_sentences,
)
from skfort.features._base import SentenceTransformer
from skfort.features._subword._source import read_source
from skfort.features._word_vectors import window_features, window_names


class SubwordVectorFeatures(SentenceTransformer):
    """Describe each word by a fixed vector, made from an encoder's subword embeddings.

    Parameters
    ----------
    model : str or path, default="FacebookAI/xlm-roberta-base"
        A name on the Hugging Face Hub, or a folder written by ``save_pretrained``.
    n_components : int, default=128
        The length of a vector.
    window : int, default=1
        Also use the vectors of the words up to this far away.

    Attributes
    ----------
    n_components_ : int
        The length of a vector.
    """

    def __init__(
        self,
        model: Checked[str] | os.PathLike[str] = "FacebookAI/xlm-roberta-base",
        *,
        n_components: PositiveInt = 128,
        window: NonNegativeInt = 1,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.window = window

    def fit(
        self, X: Sentences, y: TagLists | None = None, target: SideData | None = None
    ) -> Self:
        """Read the encoder, and store its pieces and their vectors.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : list of list of tags, default=None
            Their tags.
        target : SideData, default=None
            More sentences, usually unlabelled ones from the domain to be tagged.

        Returns
        -------
        SubwordVectorFeatures
            The fitted transformer.
        """
        check_parameters(self)
        check_sentences(X)
        cutter, rows, embeddings = read_source(self.model)
        table = embeddings[rows]
        table -= table.mean(axis=0)
        variances, axes = np.linalg.eigh(table.T @ table / len(table))
        table = (
            table
            @ (axes / np.sqrt(variances.clip(1e-9)))[:, ::-1][:, : self.n_components]
        )
        self._cutter, self._table = (
            cutter,
            (table * 3).round().clip(-127, 127).astype(np.int8),
        )
        self.n_components_ = table.shape[1]
        return self

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return one vector for each word.

        Parameters
        ----------
        words : list of str
            The words.

        Returns
        -------
        float32 ndarray of shape (n_words, n_components_)
            Their vectors.
        """
        pieces, offsets = self._cutter.cut(words)
        sizes = np.diff(offsets)
        shares = np.repeat(1 / 3 / sizes.clip(1), sizes).astype(np.float32)
        pooling = sparse.csr_array(
            (shares, np.arange(len(pieces)), offsets), (len(words), len(pieces))
        )
        return pooling @ self._table[pieces].astype(np.float32)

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
        codes, forms, _ = Words.of(sentences)
        return window_features(sentences, codes, self.word_vectors(forms), self.window)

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
        return np.array(window_names(self.n_components_, self.window), object)

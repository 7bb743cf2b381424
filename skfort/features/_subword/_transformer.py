"""Static word vectors from the subword embeddings of a pretrained encoder."""

import os
from collections.abc import Sequence
from typing import Self

import numpy as np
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
from skfort.features._steps import respelt_like
from skfort.features._subword._selection import choose_pieces
from skfort.features._subword._source import read_source
from skfort.features._subword._table import pool
from skfort.features._target import target_text
from skfort.features._word_vectors import window_features, window_names


class SubwordVectorFeatures(SentenceTransformer):
    """Describe each word by a fixed vector, made from an encoder's subword embeddings.

    An encoder such as RoBERTa cuts any word into pieces, and has a vector for each
    piece. This transformer keeps a small copy of those vectors, and none of the
    encoder's layers. A word's vector is a mean of those of its pieces, so a word that
    nobody has seen has one too. The word is also tried in lower case and capitalised,
    so that "LONDON" and "london" lie near "London".

    Only `fit` needs the ``[neural]`` extra and the encoder. The fitted transformer
    holds nothing but arrays, of under 6 MB with the default sizes.

    Parameters
    ----------
    model : str or path, default="FacebookAI/xlm-roberta-base"
        A name on the Hugging Face Hub, or a folder written by ``save_pretrained``.
        The default knows 100 languages, and is a download of 1.1 GB.
    n_components : int, default=192
        The length of a word's vector, or the encoder's width if that is less.
    max_pieces : int, default=51_000
        The most pieces to keep. Of a larger vocabulary, `fit` keeps those that suit
        the languages of X and `target`. A piece takes half a byte for each component.
    window : int, default=1
        Also use the vectors of the words up to this far away.

    Attributes
    ----------
    n_components_ : int
        The length of a word's vector.
    n_pieces_ : int
        The number of pieces that were kept.

    See Also
    --------
    EncoderFeatures : Vectors that depend on the sentence, and are far slower.
    WordVectorFeatures : Vectors of whole words, from a file.

    Examples
    --------
    Nothing is downloaded until `fit`:

    >>> from skfort.features import TokenFeatures, TokenUnion
    >>> from skfort.taggers import CRFTagger
    >>> english = SubwordVectorFeatures("FacebookAI/roberta-base")
    >>> both = TokenUnion([("phi", TokenFeatures()), ("vectors", english)])
    >>> CRFTagger(features=both).get_params()["features__vectors__window"]
    1
    """

    __metadata_request__fit = {"target": True}  # noqa: RUF012

    def __init__(
        self,
        model: Checked[str] | os.PathLike[str] = "FacebookAI/xlm-roberta-base",
        *,
        n_components: PositiveInt = 192,
        max_pieces: PositiveInt = 51_000,
        window: NonNegativeInt = 1,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.max_pieces = max_pieces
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
            Ignored. It is here so that the transformer fits into a pipeline.
        target : SideData, default=None
            More sentences, usually unlabelled ones from the domain to be tagged.
            Like X, they only guide which pieces are kept.

        Returns
        -------
        SubwordVectorFeatures
            The fitted transformer.
        """
        check_parameters(self)
        more = [] if target is None else respelt_like(X, target_text(target))
        words = Words.of(check_sentences(X) + more).forms
        source = read_source(self.model)
        cutter, rows = source.cutter, source.rows
        if len(cutter) > self.max_pieces:
            if not words:
                raise ValueError("X has no tokens, so no pieces can be chosen for it.")
            kept = choose_pieces(cutter, words, self.max_pieces)
            cutter, rows = cutter.subset(kept), rows[kept]
        if words and not len(cutter.cut(words)[0]):
            raise ValueError(
                f"{os.fspath(self.model)!r} has no pieces for the words of X, such as "
                f"{words[0]!r:.40}. Choose a model that knows their script."
            )
        self._table, self._steps = source.table(rows, self.n_components)
        self._cutter = cutter
        self.n_components_, self.n_pieces_ = len(self._steps), len(cutter)
        return self

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return one vector for each word.

        Parameters
        ----------
        words : list of str
            The words.

        Returns
        -------
        float32 ndarray of shape (n_words, n_components)
            Their vectors, each with a mean square of 1. A word none of whose
            characters the encoder knows gets zeros.
        """
        if not hasattr(self, "n_pieces_"):  # Spares a fitted one the slow check.
            check_is_fitted(self, "n_pieces_")
        if isinstance(words, str):
            raise TypeError(f"words must be a list of words, such as [{words!r:.40}].")
        return pool(self._cutter, self._table, self._steps, words)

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

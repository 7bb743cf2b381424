"""The usual features of a tagger: words, affixes, shapes and their neighbours."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Checked, NonNegativeInt, check_parameters
from skfort.corpus import (
    Sentences,
    TagLists,
    TokenMatrix,
    as_sentences,
    check_sentences,
    name_columns,
)
from skfort.features._base import SentenceTransformer
from skfort.features._token._index import FeatureIndex, Template, parse_template

NEIGHBORS = ("suffix3", "shape")
CONJUNCTIONS = (
    "word[-1]|word",
    "word|word[+1]",
    "word[-1]|word[+1]",
    "word[-1]|shape",
    "word|shape[+1]",
    "suffix2[-1]|suffix2",
    "shape[-1]|shape|shape[+1]",
)


class TokenFeatures(SentenceTransformer):
    """Describe each token by its spelling and by its neighbours.

    These are the default features of `~skfort.taggers.CRFTagger`. Tagging papers call
    such a transformer the feature function Φ.

    Every feature is an instance of a *template*. The template ``"suffix3[+1]"`` is
    the last three characters of the next word, and ``"word[-1]|shape"`` is the
    conjunction of the previous word with this token's shape. The attributes are:

    ``word``
        The token without case.
    ``form``
        The token as it is written.
    ``prefixN``, ``suffixN``
        The first and last N characters of ``word``.
    ``shape``
        The runs of character classes: ``Xx`` for "Ωμέγα", ``d.d`` for "3.14", ``@x``
        for "@jaxx", ``c`` for a script without case, ``*`` for a symbol or emoji.
    any other name
        That column of each `Sentence`'s ``extras``.

    Text is composed (NFC) first, so it does not matter how an accent was typed. Case
    follows the sentence's language: see `skfort.corpus.lower_case`.

    Parameters
    ----------
    word : bool, default=True
        Use whole words. False also drops the neighbours and conjunctions with them.
    prefixes : int, default=4
        Use the token's prefixes up to this length.
    suffixes : int, default=5
        Use the token's suffixes up to this length.
    shape : bool, default=True
        Use shapes. False also drops the neighbours and conjunctions with them.
    window : int, default=2
        Use the words up to this far away. 0 also drops the neighbours and the
        conjunctions that look beyond the token.
    neighbors : tuple of str, default=("suffix3", "shape")
        Further attributes of the two adjacent tokens.
    conjunctions : tuple of str, default=CONJUNCTIONS
        Templates of two or three parts. The default ones join the token's word,
        shape or ending to those of the adjacent tokens.
    templates : tuple of str, default=()
        More templates, which are used whatever the other parameters say.
    min_count : int, default=2
        Keep a conjunction only if it occurs this often.

    Attributes
    ----------
    index_ : FeatureIndex
        The features that were found.

    See Also
    --------
    DictFeatures : Features from your own function.
    TokenUnion : Several transformers side by side.

    Examples
    --------
    >>> phi = TokenFeatures(prefixes=0, suffixes=2, window=0, templates=["word[+1]"])
    >>> phi.fit_transform([["Stir", "well"]])
    <TokenMatrix: 1 sentences, 2 tokens, 11 sparse and 0 dense features>
    >>> phi.get_feature_names_out()[:4].tolist()
    ['shape=Xx', 'suffix1=r', 'suffix2=ir', 'word=stir']
    """

    def __init__(
        self,
        *,
        word: bool = True,
        prefixes: NonNegativeInt = 4,
        suffixes: NonNegativeInt = 5,
        shape: bool = True,
        window: NonNegativeInt = 2,
        neighbors: Checked[Sequence[str]] = NEIGHBORS,
        conjunctions: Checked[Sequence[str]] = CONJUNCTIONS,
        templates: Checked[Sequence[str]] = (),
        min_count: NonNegativeInt = 2,
    ) -> None:
        self.word = word
        self.prefixes = prefixes
        self.suffixes = suffixes
        self.shape = shape
        self.window = window
        self.neighbors = neighbors
        self.conjunctions = conjunctions
        self.templates = templates
        self.min_count = min_count

    def _templates(self) -> list[Template]:
        offsets = [offset for offset in range(-self.window, self.window + 1) if offset]
        texts = [
            *(f"prefix{size + 1}" for size in range(self.prefixes)),
            *(f"suffix{size + 1}" for size in range(self.suffixes)),
            *("word", "shape"),
            *(f"word[{offset}]" for offset in offsets),
            *(f"{name}[{offset}]" for name in self.neighbors for offset in (-1, 1)),
            *self.conjunctions,
        ]
        excluded = {name for name in ("word", "shape") if not getattr(self, name)}
        return [
            template
            for template in map(parse_template, texts)
            if not any(
                name in excluded or abs(offset) > self.window
                for name, offset in template
            )
        ] + [parse_template(text) for text in self.templates]

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn which features occur in X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        TokenFeatures
            The fitted transformer.
        """
        self.fit_transform(X)
        return self

    def partial_fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Add the new features of X. Those learnt before keep their columns.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        TokenFeatures
            The fitted transformer.
        """
        if not hasattr(self, "index_"):
            return self.fit(X)
        _featurize(X, self.index_, self.min_count)
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> TokenMatrix:
        """Learn which features occur in X and return them, in one pass.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        check_parameters(self)
        index = FeatureIndex(self._templates())
        matrix = _featurize(X, index, self.min_count)
        self.index_ = index
        return matrix

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return the features of X, leaving out those not seen in `fit`.

        Parameters
        ----------
        X : list of list of str
            The sentences.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        if not hasattr(self, "index_"):  # check_is_fitted is slow.
            check_is_fitted(self)
        return _featurize(X, self.index_, None)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names, such as ``"suffix3[+1]=ing"``.
        """
        check_is_fitted(self)
        return name_columns(self.index_, len(self.index_))


def _featurize(X: Any, index: FeatureIndex, min_count: int | None) -> TokenMatrix:
    sentences = as_sentences(X)
    matrix = TokenMatrix(sentences, names=index)
    try:
        matrix.rows = index.rows(sentences, matrix.offsets, min_count)
    except TypeError:
        check_sentences(sentences)  # Names the token that is not a string.
        raise
    return matrix

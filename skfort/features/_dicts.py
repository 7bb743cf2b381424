"""Conversions to and from feature dicts, the form that sklearn-crfsuite uses."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    NO_VALUES,
    Sentences,
    SparseRows,
    TagLists,
    TokenMatrix,
    Vocabulary,
    as_sentences,
    batches,
    compose_sentence,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.features._base import SentenceTransformer, check_matrix
from skfort.features._flat_dicts import read_flat_dicts

_COLLECTIONS = (list, tuple, set, frozenset)
_STRINGS = (str, bytes, bytearray)
_FEW_TOKENS, _BATCH_TOKENS = 8, 1 << 14

# Features' names and values, each token's number of entries, and each entry's feature.
Read = tuple[list[str], list[float], list[int], Any]


class DictFeatures(SentenceTransformer):
    """Features from your own function, or from dicts made for sklearn-crfsuite.

    A token's dict is read as python-crfsuite reads it. A string value gives the
    indicator ``"key:value"``, a number or a bool gives ``"key"`` that value, a list
    of strings gives an indicator for each, and a nested dict adds to the name. A
    NumPy vector gives ``"key:0"``, ``"key:1"`` and so on, and None gives nothing. A
    list of strings may stand in place of the dict. Bytes are read as UTF-8 text.

    Parameters
    ----------
    function : callable, default=None
        ``function(sentence, i)`` returns the dict of token `i`. Without a function,
        X itself holds a list of dicts for each sentence. The function sees tokens with
        their accents composed (NFC).

    Attributes
    ----------
    vocabulary_ : Vocabulary
        The features' names, in the order of their columns.

    See Also
    --------
    TokenFeatures : Ready-made features, many times faster to build.
    ToDicts : The opposite direction.

    Examples
    --------
    >>> def describe(sentence, i):
    ...     return {"word": sentence[i], "first": i == 0}
    >>> DictFeatures(describe).fit([["Stir", "well"]]).get_feature_names_out()
    array(['word:Stir', 'first', 'word:well'], dtype=object)
    """

    # Models saved in format 1 do not compose accents, and name the key b"a" "b'a'".
    _normalizes_text = False

    def __init__(self, function: Callable[[Any, int], Any] | None = None) -> None:
        self.function = function

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn which features occur in X.

        Parameters
        ----------
        X : list of list of str, or list of list of dict
            The sentences. Without `function`, each token is a dict of its features.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        DictFeatures
            The fitted transformer.
        """
        self.fit_transform(X)
        return self

    def partial_fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Add the new features of X. Those learnt before keep their columns.

        Parameters
        ----------
        X : list of list of str, or list of list of dict
            The sentences. Without `function`, each token is a dict of its features.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        DictFeatures
            The fitted transformer.
        """
        if not hasattr(self, "vocabulary_"):
            return self.fit(X)
        self._vectorize(X, self.vocabulary_, grow=True)
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> TokenMatrix:
        """Learn which features occur in X and return them, in one pass.

        Parameters
        ----------
        X : list of list of str, or list of list of dict
            The sentences. Without `function`, each token is a dict of its features.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        vocabulary, self._normalizes_text = Vocabulary(), True
        matrix = self._vectorize(X, vocabulary, grow=True)
        self.vocabulary_ = vocabulary
        return matrix

    def transform(self, X: Sentences) -> TokenMatrix:
        """Return the features of X, leaving out those not seen in `fit`.

        Parameters
        ----------
        X : list of list of str, or list of list of dict
            The sentences. Without `function`, each token is a dict of its features.

        Returns
        -------
        TokenMatrix
            The features, with one row for each token.
        """
        if not hasattr(self, "vocabulary_"):  # check_is_fitted is slow.
            check_is_fitted(self)
        return self._vectorize(X, self.vocabulary_, grow=False)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column.

        Parameters
        ----------
        input_features : None, default=None
            Ignored. It is here because scikit-learn passes it.

        Returns
        -------
        ndarray of str
            The names, such as ``"word:Stir"``.
        """
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), object)

    def _vectorize(
        self, X: Sentences, vocabulary: Vocabulary, grow: bool
    ) -> TokenMatrix:
        sentences = as_sentences(X)
        number = vocabulary.add if grow else vocabulary.lookup
        to_name = _text if self._normalizes_text else str
        columns, values, sizes = (
            [np.empty(0, np.int32)],
            [NO_VALUES],
            [np.zeros(1, int)],
        )
        for batch in batches(offsets_of(sentences), _BATCH_TOKENS):
            dicts = [*map(self._dicts, sentences[batch])]
            names, numbers, own, places = _read_distinct(flatten(dicts)) or _read_each(
                dicts, batch.start, to_name
            )
            columns.append(number(names)[places])
            values.append(np.array(numbers, np.float32)[places])
            sizes.append(np.array(own, int))
        all_columns, all_values = np.concatenate(columns), np.concatenate(values)
        known = all_columns >= 0
        starts = np.concatenate([[0], np.cumsum(known)])[np.concatenate(sizes).cumsum()]
        all_values = all_values[known]
        if (all_values == 1).all():
            all_values = NO_VALUES
        rows = SparseRows(starts, all_columns[known], all_values, len(vocabulary))
        return TokenMatrix(sentences, sparse=rows, names=vocabulary)

    def _dicts(self, sentence: list[Any]) -> list[Any]:
        if self.function is None:
            return sentence
        if self._normalizes_text and all(isinstance(t, str) for t in sentence):
            sentence = compose_sentence(sentence)
        return [self.function(sentence, i) for i in range(len(sentence))]


def _read_distinct(tokens: list[Any]) -> Read | None:
    """Read each distinct item once, unless the dicts are few or hold other things."""
    if len(tokens) < _FEW_TOKENS or set(map(type, tokens)) != {dict}:
        return None
    sizes = [*map(len, tokens)]
    found = read_flat_dicts(tokens, sum(sizes))
    return found and (found[0], found[1], sizes, found[2])


def _read_each(sentences: list[Any], first: int, to_name: Callable[[Any], str]) -> Read:
    names: list[str] = []
    values: list[float] = []
    sizes: list[int] = []
    for index, tokens in enumerate(sentences, first):
        try:
            more_names, more_values = _read_tokens(tokens, sizes, to_name)
        except TypeError as error:
            raise TypeError(f"Sentence {index}: {error}") from None
        names += more_names
        values += more_values
    return names, values, sizes, slice(None)


def _text(name: Any) -> str:
    if isinstance(name, bytes | bytearray):
        return name.decode(errors="surrogateescape")
    # For a member of a string Enum, this gives its value and not its name.
    return str.__str__(name) if isinstance(name, str) else str(name)


def _read_tokens(
    tokens: list[Any], sizes: list[int], to_name: Callable[[Any], str]
) -> tuple[list[str], list[float]]:
    """Return a sentence's feature names and values. Append their counts to `sizes`."""
    names: list[str] = []
    values: list[float] = []
    for token in tokens:
        before = len(names)
        if isinstance(token, _COLLECTIONS):
            token = Counter(sorted(map(to_name, token)))
        elif not isinstance(token, (dict, Mapping)):
            raise TypeError(
                f"{token!r:.50} is not a dict of a token's features. For "
                "raw tokens use TokenFeatures, or give DictFeatures a function."
            )
        for key, value in token.items():
            if type(key) is not str:
                key = to_name(key)
            if type(value) is str:
                names.append(f"{key}:{value}")
                values.append(1.0)
            elif type(value) in (bool, float, int):
                names.append(key)
                values.append(value)
            else:
                for name, number in _read_value(f"{key}:", value, to_name):
                    names.append(name)
                    values.append(number)
        sizes.append(len(names) - before)
    return names, values


def _read_value(
    prefix: str, value: Any, to_name: Callable[[Any], str]
) -> Iterator[tuple[str, float]]:
    if isinstance(value, _STRINGS):
        yield prefix + _text(value), 1.0
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _read_value(f"{prefix}{to_name(key)}:", inner, to_name)
    elif isinstance(value, np.ndarray) and value.ndim:
        yield from _read_value(prefix, dict(enumerate(value.tolist())), to_name)
    elif hasattr(value, "__float__") and not getattr(value, "ndim", 0):
        yield prefix[:-1], float(value)
    elif isinstance(value, _COLLECTIONS) and all(
        isinstance(v, _STRINGS) for v in value
    ):
        yield from ((prefix + name, 1.0) for name in sorted(map(_text, value)))
    elif value is not None:
        raise TypeError(
            f"the feature {prefix[:-1]!r} has the value {value!r:.50}. Give a string, "
            "a number, a list of strings, a dict or a NumPy vector."
        )


class ToDicts(SentenceTransformer):
    """Turn a `TokenMatrix` into dicts, for ``sklearn_crfsuite.CRF`` as a last step.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skfort.features import TokenFeatures
    >>> phi = TokenFeatures(prefixes=0, suffixes=0, window=0)
    >>> make_pipeline(phi, ToDicts()).fit_transform([["Stir"]])[0]
    [{'shape=Xx': 1.0, 'word=stir': 1.0, 'bias': 1.0}]
    """

    def fit(self, X: TokenMatrix, y: TagLists | None = None) -> Self:
        """Store the names of the features.

        Parameters
        ----------
        X : TokenMatrix
            The output of a feature transformer.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        ToDicts
            The fitted transformer.
        """
        self.names_ = check_matrix(X, self).feature_names
        return self

    def transform(self, X: TokenMatrix) -> np.ndarray:
        """Turn each row of X into a dict.

        Parameters
        ----------
        X : TokenMatrix
            Features with the same columns as in `fit`.

        Returns
        -------
        object ndarray of lists
            For each sentence, a list with a ``{name: value}`` dict for each token.
        """
        check_is_fitted(self)
        rows = SparseRows.from_scipy(check_matrix(X, self).to_matrix())
        names, values = self.names_[rows.columns].tolist(), rows.values.tolist()
        dicts = [
            dict(zip(names[start:stop], values[start:stop], strict=True))
            for start, stop in pairwise(rows.starts.tolist())
        ]
        return unflatten(dicts, X.offsets)

"""Span tags from a list of names."""

import reprlib
import warnings
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from os import PathLike, fspath
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skfort._utils import (
    InputError,
    InputWarning,
    Table,
    check_parameters,
    collector_paused,
)
from skfort.corpus import (
    Case,
    PhraseIndex,
    Sentences,
    Spans,
    TagLists,
    check_sentences,
)
from skfort.io import list_entries, read_gazetteer
from skfort.signals._rules._base import RuleLabeler, number_types

Phrases = (
    Mapping[str, str | Collection[str]]
    | Collection[str | tuple[str, str | None] | Mapping[str, object]]
    | Table
    | str
    | PathLike[str]
)

_DEFAULT_TYPE = "ENTITY"


class _Verbatim(str):
    __repr__ = str.__str__


class GazetteerLabeler(RuleLabeler):
    """Label the names of a list wherever they occur.

    The text is read from left to right, and the longest phrase that starts at a token
    wins. A match covers whole tokens, but it does not matter how they were split at
    punctuation: "H&M" matches one token or three. Scripts without spaces may be split
    anywhere. Unicode's normal forms match each other, as do curly and straight quotes.

    Parameters
    ----------
    phrases : dict, list, DataFrame, str or path
        The gazetteer, in one of these forms:

        - a dict from phrase to type, or from type to a list of phrases;
        - a list of phrases, of ``(phrase, type)`` tuples, or of spaCy's patterns;
        - a DataFrame with a column of phrases, and perhaps one of types. Among more
          columns, name these ``phrase`` and ``type``;
        - a file that `skfort.io.read_gazetteer` reads. Only `fit` needs it.

        A phrase that is listed with several types gets the first, and `fit` warns.
    label : str, default=None
        The type of every phrase. None means the type that each is listed with, or
        ``"ENTITY"`` if it has none.
    case : {"auto", "exact", "ignore"}, default="auto"
        With "auto", a capital in a phrase matches only a capital, and a small letter
        matches either. So "Gap" matches "GAP" but not "gap", and "nike" matches "Nike".
        "ignore" suits text that is typed without care for capitals. This holds for
        spaCy's patterns too, whether they say ``ORTH``, ``TEXT`` or ``LOWER``.

    Attributes
    ----------
    types_ : list of str
        The types of the phrases.
    n_phrases_ : int
        The number of different phrases.

    See Also
    --------
    RegexLabeler : The same for names that follow a pattern.
    SourceFeatures : Gives a tagger the matches as features.

    Examples
    --------
    >>> labeler = GazetteerLabeler({"BRAND": ["H&M", "Gap"], "PLACE": ["St. Louis"]})
    >>> text = [["H", "&", "M", "fills", "a", "gap", "in", "St.", "Louis"]]
    >>> labeler.fit(text).predict(text)[0]
    ['B-BRAND', 'I-BRAND', 'I-BRAND', 'O', 'O', 'O', 'O', 'B-PLACE', 'I-PLACE']
    """

    def __init__(
        self, phrases: Phrases, *, label: str | None = None, case: Case = "auto"
    ) -> None:
        self.phrases = phrases
        self.label = label
        self.case = case

    def __sklearn_clone__(self) -> Self:
        # The phrases are never changed, and to copy a million takes seconds.
        return type(self)(**self.get_params(deep=False))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return BaseEstimator.__repr__(self._abridged(), N_CHAR_MAX)

    def _abridged(self) -> Self:
        """Return a copy to print, as scikit-learn would format every phrase."""
        brief = copy(self)
        if isinstance(self.phrases, dict | list | set | frozenset | tuple):
            brief.phrases = _Verbatim(reprlib.repr(self.phrases))
        return brief

    @collector_paused()
    def fit(self, X: Sentences | None = None, y: TagLists | None = None) -> Self:
        """Read and index the phrases.

        Parameters
        ----------
        X : list of sentences, default=None
            Text to try the gazetteer on. There is a warning if nothing in it matches.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        self
            The fitted labeler.
        """
        check_parameters(self)
        name, entries = self._read()
        if not (entries := [entry for entry in entries if entry[0].strip()]):
            raise InputError(f"{name} is empty. Give it at least one phrase.")
        phrases = [phrase for phrase, _ in entries]
        types = [self.label or kind or _DEFAULT_TYPE for _, kind in entries]
        self._types, self.types_ = number_types(types, name)
        self._index = PhraseIndex(phrases)
        firsts = self._index.firsts
        self.n_phrases_ = int(np.count_nonzero(firsts == np.arange(len(firsts))))
        if len(unclear := np.unique(firsts[self._types != self._types[firsts]])):
            message = (
                f"{name} lists {len(unclear):,} of its phrases with several types, "
                f"such as {phrases[unclear[0]]!r:.50}. Each gets its first type. To "
                "keep all, make a gazetteer for each type."
            )
            warnings.warn(InputWarning(message), stacklevel=3)
        sentences = [] if X is None else check_sentences(X)
        if any(sentences) and not self._label(sentences).codes.any():
            message = (
                f"{name}, which starts with {phrases[0]!r:.50}, matches nothing in X. "
                "Check its spelling and letter case against the text."
            )
            warnings.warn(InputWarning(message), stacklevel=3)
        return self

    def _read(self) -> tuple[str, list[tuple[str, str | None]]]:
        """Return how to call the gazetteer in a message, and its entries."""
        given, name = self.phrases, "The gazetteer"
        if isinstance(given, str | PathLike):
            return f"{name} {fspath(given)}", read_gazetteer(given)
        if isinstance(given, Iterator | bytes) or not hasattr(given, "__len__"):
            raise TypeError(
                f"phrases must be a dict, a list or a path, but is {given!r:.50}."
            )
        return name, list_entries(given, name)

    def _find(self, sentences: list[Any], offsets: np.ndarray) -> Spans:
        check_parameters(self)
        starts, stops, phrases = self._index.find(sentences, offsets, self.case)
        return Spans(starts, stops, self._types[phrases], self.types_)

"""Span tags from regular expressions."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from skfort._utils import InputError, InputWarning
from skfort.corpus import Sentences, Spans, TagLists, check_sentences, compose_accents
from skfort.io import as_written
from skfort.signals._rules._base import RuleLabeler, number_types

Pattern = str | re.Pattern[str]

_PATTERN_SIGNS = re.compile(r"[\\\[{|*?^]")


class RegexLabeler(RuleLabeler):
    r"""Label the tokens that regular expressions match.

    A pattern is matched against one sentence at a time, as it was written. That text is
    known for sentences from `skfort.io.split_text`, inside `skfort.EntityRecognizer`,
    and from CoNLL-U's ``# text``. Otherwise the tokens are joined by single spaces.

    A match counts only if it covers whole tokens, apart from spaces at its edges. So
    ``\d{4}`` finds nothing in the token "A12345". Of matches that overlap, the one that
    starts first wins, then the longest, and then the pattern that is listed first.

    Parameters
    ----------
    patterns : dict
        From pattern to type, or from type to a list of patterns. They have the syntax
        of Python's `re`, so ``(?i)`` at the start ignores letter case.

    Attributes
    ----------
    types_ : list of str
        The types of the patterns.

    See Also
    --------
    GazetteerLabeler : The same for a list of names, and far quicker for a long one.

    Examples
    --------
    >>> from skfort.io import split_text
    >>> text = split_text("Order AB-1234 today.")
    >>> text[0]
    Sentence(['Order', 'AB', '-', '1234', 'today', '.'])
    >>> RegexLabeler({r"[A-Z]+-\d{4}": "SKU"}).fit(text).predict(text)[0]
    ['O', 'B-SKU', 'I-SKU', 'I-SKU', 'O', 'O']
    """

    def __init__(
        self, patterns: Mapping[Pattern, str] | Mapping[str, Collection[Pattern]]
    ) -> None:
        self.patterns = patterns

    def fit(self, X: Sentences | None = None, y: TagLists | None = None) -> Self:
        """Compile the patterns.

        Parameters
        ----------
        X : list of sentences, default=None
            Text to try the patterns on. There is a warning of any that matches nothing.
        y : list of lists of tags, default=None
            Ignored.

        Returns
        -------
        self
            The fitted labeler.
        """
        if not isinstance(self.patterns, Mapping) or not (pairs := list(self._pairs())):
            raise InputError(
                "patterns must be a dict from each pattern to its type, such as "
                rf"{{r'\d+': 'NUMBER'}}, but is {self.patterns!r:.50}."
            )
        self._compiled = [_compile(pattern, kind) for pattern, kind in pairs]
        self._types, self.types_ = number_types([k for _, k in pairs], "patterns")
        self.reads_documents_ = True  # So that it is given sentences with their text.
        if X is not None:
            self._warn_of_unused(check_sentences(X))
        return self

    def _pairs(self) -> Iterator[tuple[Any, Any]]:
        for key, value in self.patterns.items():
            if isinstance(value, str) or not isinstance(value, Collection):
                yield key, value
            else:
                yield from ((pattern, key) for pattern in value)

    def _warn_of_unused(self, sentences: list[Any], owner: str = "") -> None:
        for pattern in self._compiled if any(sentences) else ():
            if not any(_matches([pattern], sentence) for sentence in sentences):
                message = (
                    f"The pattern {_quoted(pattern.pattern)}{owner} matches nothing "
                    "in the text. A match must cover whole tokens."
                )
                if re.search(r"^(?:\(\?\w+\))?\^|(?<!\\)\$$", pattern.pattern):
                    message += " ^ and $ are the edges of a sentence, not of a token."
                warnings.warn(InputWarning(message), stacklevel=3)

    def _find(self, sentences: list[Any], offsets: np.ndarray) -> Spans:
        found = []
        for sentence, offset in zip(sentences, offsets.tolist(), strict=False):
            last_stop = 0
            for start, stop, number in _matches(self._compiled, sentence):
                if start >= last_stop:
                    found.append((offset + start, offset + stop, number))
                    last_stop = stop
        starts, stops, numbers = np.array(found, np.int64).reshape(-1, 3).T
        return Spans(starts, stops, self._types[numbers], self.types_)


def _quoted(pattern: str) -> str:
    """Show a pattern as it was typed, as ``repr`` would double its backslashes."""
    return f"'{pattern:.80}'"


def _compile(pattern: Any, kind: Any) -> re.Pattern[str]:
    text = getattr(pattern, "pattern", pattern)
    if not (isinstance(text, str) and text and isinstance(kind, str)) or (
        _PATTERN_SIGNS.search(kind)
    ):
        raise InputError(
            f"{pattern!r:.80} is given as a pattern, and {kind!r:.80} as its type. A "
            "pattern is a string that is not empty, and a type is a name such as SKU."
        )
    if "\b" in text:
        raise InputError(
            f"The pattern {text!r:.80} has a backspace where \\b was typed. Write it "
            "as a raw string, r'...'."
        )
    try:
        return re.compile(normalize("NFC", text), getattr(pattern, "flags", 0))
    except (re.error, OverflowError) as error:
        raise InputError(
            f"The pattern {_quoted(text)} for {kind} is not a regular expression: "
            f"{error}."
        ) from None


def _matches(
    patterns: list[re.Pattern[str]], sentence: list[str]
) -> list[tuple[int, int, int]]:
    """Return the tokens and the pattern of each match, in order of precedence."""
    text = normalize("NFC", as_written(sentence, sentence))
    hits = [
        (n, hit) for n, pattern in enumerate(patterns) if (hit := pattern.search(text))
    ]
    if not hits:
        return []
    starts, ends, end = [], [], 0
    for token in compose_accents(sentence):
        start = max(end, text.find(token, end))
        starts.append(start)
        ends.append(end := start + len(token))
    found = [(*span, n) for n, hit in hits for span in _whole_tokens(hit, starts, ends)]
    return sorted(found, key=lambda match: (match[0], -match[1]))


def _whole_tokens(
    first_hit: re.Match[str], starts: list[int], ends: list[int]
) -> Iterator[tuple[int, int]]:
    """Yield the tokens that a pattern matches, from its first hit in a text onwards."""
    pattern, text = first_hit.re, first_hit.string
    hit: re.Match[str] | None = first_hit
    while hit and hit.start() < len(text):
        start, end = (
            hit.end() - len(hit[0].lstrip()),
            hit.start() + len(hit[0].rstrip()),
        )
        first, last = bisect_left(starts, start), bisect_left(ends, end)
        if first == len(starts):
            return
        if start >= end or starts[first] != start:
            resume = max(starts[first], hit.start() + 1)
        # "kg|kgs" stops inside the token "kgs", and yet it can match all of it.
        elif last < len(ends) and (
            ends[last] == end or pattern.fullmatch(text, hit.start(), ends[last])
        ):
            yield first, last + 1
            resume = ends[last]
        else:
            resume = max(ends[first], start + 1)
        hit = pattern.search(text, resume)

"""Names and dictionary entries of several words, and where they occur in a text."""

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

import numpy as np

from skfort.corpus._ragged import flatten, offsets_of
from skfort.corpus._words._vocabulary import Vocabulary, compose_accents

Case = Literal["auto", "exact", "ignore"]

_UTF8, _UTF32 = ("utf-8", "surrogatepass"), ("utf-32-le", "surrogatepass")
_normalize = partial(normalize, "NFKC")


def _code_points(rows: Sequence[list[str]], n_strings: int) -> np.ndarray:
    """Return the strings of all rows in one normal form, with a zero after each."""
    plain = map(list.copy, filter(None, rows))  # A subclass is joined half as fast.
    text = "\0".join([*map(_normalize, map("\0".join, plain)), ""])
    points = np.frombuffer(text.encode(*_UTF32), np.uint32)
    if len(points) - np.count_nonzero(points) == n_strings:
        return points
    cleaned = [[string.replace("\0", " ") for string in row] for row in rows]
    return _code_points(cleaned, n_strings)


class PhraseIndex:
    """Finds the longest of many phrases, from left to right, in whole tokens.

    A space counts only between two letters or two digits, and never in a script that
    is written without spaces. So it does not matter how a tokeniser split punctuation.
    Unicode's normal forms match each other, as do curly and straight quotes, and all
    dashes.

    Attributes
    ----------
    firsts : ndarray of shape (n_phrases,)
        For each phrase, the first one that is spelt alike. Only that one is found.

    Examples
    --------
    >>> index, text = PhraseIndex(["H&M", "again"]), [["a", "gain", "H", "&", "M"]]
    >>> index.find(text, offsets_of(text)).tolist()  # Starts, stops and phrases.
    [[2], [5], [0]]
    """

    def __init__(self, phrases: list[str]) -> None:
        # numba is slow to import, and most of this package does without.
        from skfort.corpus._words._phrase_kernels import index_phrases

        self._points = _code_points([phrases], len(phrases))
        self._index, self.firsts = index_phrases(self._points)

    def find(
        self,
        sentences: Sequence[list[str]],
        offsets: np.ndarray,
        case: Case = "auto",
    ) -> np.ndarray:
        """Return the starts, stops and phrases of the matches, as three rows.

        With "auto", a small letter in a phrase also matches a capital in the text.
        """
        from skfort.corpus._words._phrase_kernels import match_phrases

        text = _code_points(sentences, offsets[-1])
        return match_phrases(self._index, text, offsets, case)

    def __getstate__(self) -> dict[str, Any]:
        # Only the phrases are stored, so a file cannot hand the kernels a bad table.
        text = self._points.tobytes().decode(*_UTF32)
        return {"utf8": np.frombuffer(text.encode(*_UTF8), np.uint8)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        phrases = state["utf8"].tobytes().decode(*_UTF8).split("\0")[:-1]
        vars(self).update(vars(PhraseIndex(phrases)))


class Phrase(NamedTuple):
    """The tokens ``start:stop`` of a sentence, which spell `entry`."""

    sentence: int
    start: int
    stop: int
    entry: str


def list_phrases(entries: Iterable[str], sentences: Sequence[list[str]]) -> Vocabulary:
    """Return the entries that span several tokens in a text such as `sentences`.

    These are the entries with a space inside. But some corpora, such as Vietnamese
    ones, keep such an entry as one token. If this text mostly does, there are none.
    """
    spaced = [e for e in entries if len(e.split()) > 1]
    phrases = Vocabulary(compose_accents(spaced))
    if spaced:
        n_whole = np.count_nonzero(phrases.match(flatten(sentences)) >= 0)
        if n_whole and n_whole > len(find_phrases(phrases, sentences)):
            return Vocabulary()
    return phrases


def find_phrases(
    phrases: Iterable[str], sentences: Sequence[list[str]]
) -> list[Phrase]:
    """Find the matches of a `PhraseIndex` that span several tokens.

    Examples
    --------
    >>> find_phrases(["St. Louis"], [["in", "St", ".", "Louis"]])
    [Phrase(sentence=0, start=1, stop=4, entry='St. Louis')]
    """
    if not (entries := list(phrases)):
        return []
    offsets = offsets_of(sentences)
    starts, stops, numbers = PhraseIndex(entries).find(sentences, offsets)
    owners = offsets.searchsorted(starts, "right") - 1
    found = np.array(
        [owners, starts - offsets[owners], stops - offsets[owners], numbers]
    )
    return [
        Phrase(sentence, start, stop, entries[number])
        for sentence, start, stop, number in found.T[stops - starts > 1].tolist()
    ]


def spell_as_phrases(
    phrases: Iterable[str], sentences: list[list[str]], listed: Container[str]
) -> list[list[str]]:
    """Return the sentences with each token of a phrase replaced by its entry.

    A `listed` word in lower case stays, because corpora tag an expression such as
    "of course" word by word.
    """
    respelt = list(sentences)
    for sentence, start, stop, entry in find_phrases(phrases, sentences):
        if respelt[sentence] is sentences[sentence]:
            respelt[sentence] = sentences[sentence].copy()
        respelt[sentence][start:stop] = [
            word if word.islower() and word in listed else entry
            for word in sentences[sentence][start:stop]
        ]
    return respelt

"""Places in a text that do not depend on how it is split into tokens and sentences.

As in the scorer of Universal Dependencies, a place is the number of visible characters
before it, and the words of a multiword token are matched by their spelling.
"""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skfort.corpus import flatten, offsets_of, sentence_of

_N_CHARACTERS_SHOWN = 25


@dataclass(frozen=True)
class SplitText:
    """Documents or sentences end to end, with the places of any words in them."""

    unit: str  # "document" or "sentence"
    written: str
    written_offsets: np.ndarray  # Of each document or sentence in `written`.
    places: np.ndarray  # Of each character of `written`, and of its end.
    visible: str
    words: list[str]
    word_offsets: np.ndarray
    # Of the token that each word is, or is part of.
    starts: np.ndarray
    ends: np.ndarray
    is_part: np.ndarray

    @classmethod
    def of_documents(cls, documents: list[str]) -> Self:
        """Measure raw texts."""
        written = "".join(documents)
        hidden = [
            ord(character)
            for character in set(written)
            if character.isspace() or unicodedata.category(character) in ("Cc", "Cf")
        ]
        codes = np.frombuffer(written.encode("utf-32-le", "surrogatepass"), "<u4")
        places = np.append(0, np.cumsum(~np.isin(codes, hidden)))
        visible, none = written.translate(dict.fromkeys(hidden)), np.empty(0, int)
        offsets = offsets_of(documents)
        return cls("document", written, offsets, places, visible, [], *[none] * 4)

    @classmethod
    def of_sentences(cls, X: list[Any], multiwords: bool = True) -> Self:
        """Measure sentences, by default with multiword tokens as they are written."""
        from skfort.io import multiword_tokens  # Other scores need no reader loaded.

        words, word_offsets = flatten(X), offsets_of(X)
        pieces = [f"{word} " for word in words]
        firsts, is_part = np.arange(len(words)), np.zeros(len(words), bool)
        for sentence, shift in zip(X, word_offsets.tolist(), strict=False):
            for first, stop, form in multiword_tokens(sentence) if multiwords else ():
                own = slice(shift + first, shift + stop)
                pieces[own] = [f"{form} "] + [""] * (stop - first - 1)
                firsts[own], is_part[own] = own.start, True
        text = cls.of_documents(pieces)
        bounds = text.bounds
        return replace(
            text,
            unit="sentence",
            written_offsets=text.written_offsets[word_offsets],
            words=words,
            word_offsets=word_offsets,
            starts=bounds[firsts],
            ends=bounds[firsts + 1],
            is_part=is_part,
        )

    @property
    def bounds(self) -> np.ndarray:
        """The place where each document or sentence starts, and where the last ends."""
        return self.places[self.written_offsets]

    def word_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each word's start and end. A token's words share it out in order."""
        starts, ends = self.starts.copy(), self.ends.copy()
        shared = self.is_part[1:] & self.is_part[:-1] & (starts[1:] == starts[:-1])
        for word in np.flatnonzero(shared).tolist():
            cut = min(starts[word] + len(self.words[word]), ends[word] - 1)
            starts[word + 1], ends[word] = cut, max(cut, starts[word] + 1)
        return starts, ends

    def describe(self, place: int) -> str:
        """Say what stands at a place, for an error."""
        at = int(self.places.searchsorted(place, "right")) - 1
        before = self.written[max(0, at - _N_CHARACTERS_SHOWN) : at]
        if place == len(self.visible):
            return f"ends after {before.strip()!r}"
        number = sentence_of(self.written_offsets, at) + 1
        shown = before + self.written[at : at + _N_CHARACTERS_SHOWN]
        return f"has {shown.strip()!r} in {self.unit} {number}"


def measure_texts(
    X_true: list[Any], X_pred: list[Any], names: tuple[str, str] = ("X_true", "X_pred")
) -> tuple[SplitText, SplitText]:
    """Measure two lists of documents or sentences, which must spell the same text."""
    gold, predicted = _measure(X_true), _measure(X_pred)
    if gold.visible == predicted.visible:
        return gold, predicted
    # Most formats keep the words of a multiword token, but not the token itself.
    by_words = _measure(X_true, False), _measure(X_pred, False)
    if by_words[0].visible == by_words[1].visible:
        return by_words
    gold, predicted = max((gold, predicted), by_words, key=_first_difference)
    place = _first_difference((gold, predicted))
    raise ValueError(
        f"The texts differ: {names[0]} {gold.describe(place)}, where {names[1]} "
        f"{predicted.describe(place)}. They may be split differently, but must have "
        "the same characters in the same order, apart from spaces."
    )


def _measure(X: list[Any], multiwords: bool = True) -> SplitText:
    if X and isinstance(X[0], str):
        return SplitText.of_documents(X)
    return SplitText.of_sentences(X, multiwords)


def _first_difference(texts: tuple[SplitText, SplitText]) -> int:
    first, second = (text.visible for text in texts)
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def match_words(gold: SplitText, predicted: SplitText) -> np.ndarray:
    """Return the gold word that each predicted word stands for, or -1."""
    true, found = (
        list(zip(t.starts.tolist(), t.ends.tolist(), t.is_part.tolist(), strict=True))
        for t in (gold, predicted)
    )
    matches = np.full(len(found), -1)
    i = j = 0
    while i < len(true) and j < len(found):
        if true[i][2] or found[j][2]:
            ours, theirs = _multiword_stretch(true, found, i, j)
            for a, b in _common_words(gold.words[ours], predicted.words[theirs]):
                matches[theirs.start + b] = ours.start + a
            i, j = ours.stop, theirs.stop
        elif true[i] == found[j]:
            matches[j] = i
            i, j = i + 1, j + 1
        elif true[i][0] <= found[j][0]:
            i += 1
        else:
            j += 1
    return matches


def _multiword_stretch(
    true: list[Any], found: list[Any], i: int, j: int
) -> tuple[slice, slice]:
    """Return both sides' words in the run of multiword tokens at word `i` or `j`."""
    sides, at = (true, found), [i, j]
    leader = 0 if true[i][2] else 1
    start, end, _ = sides[leader][at[leader]]
    other_start, _, other_is_part = sides[1 - leader][at[1 - leader]]
    at[1 - leader] += other_start < start and not other_is_part
    firsts = tuple(at)
    while True:
        waiting = [(sides[s][at[s]], s) for s in (0, 1) if at[s] < len(sides[s])]
        if not any(a < end if is_part else b <= end for (a, b, is_part), _ in waiting):
            return slice(firsts[0], at[0]), slice(firsts[1], at[1])
        (_, own_end, is_part), side = min(waiting, key=lambda word: word[0][0])
        end = max(end, own_end) if is_part else end
        at[side] += 1


def _common_words(first: list[str], second: list[str]) -> list[tuple[int, int]]:
    """Return the indices of a longest common subsequence, whatever the letter case."""
    first, second = ([word.lower() for word in words] for words in (first, second))
    longest = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i in reversed(range(len(first))):
        row, below = longest[i], longest[i + 1]
        for j in reversed(range(len(second))):
            is_same = first[i] == second[j]
            row[j] = below[j + 1] + 1 if is_same else max(below[j], row[j + 1])
    pairs, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif longest[i + 1][j] == longest[i][j]:
            i += 1
        else:
            j += 1
    return pairs

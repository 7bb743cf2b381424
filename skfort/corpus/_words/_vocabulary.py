"""A vocabulary, which numbers strings in order of first occurrence."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise, repeat
from typing import Any

import numpy as np

from skfort._utils import factorize, pack_strings, unpack_strings
from skfort.corpus._ragged import offsets_of


def compose_accents(words: list[str]) -> list[str]:
    """Return the words in Unicode's composed form, NFC.

    If they are all composed already, the result is the same list.

    Examples
    --------
    >>> [len(word) for word in compose_accents(["cafe\\u0301"])]
    [4]
    """
    if unicodedata.is_normalized("NFC", " ".join(words)):
        return words
    return [unicodedata.normalize("NFC", word) for word in words]


class Vocabulary:
    """A growing set of numbered strings, stored as UTF-8 bytes and offsets.

    Examples
    --------
    >>> words = Vocabulary(["to", "be"])
    >>> words.add(["or", "to"]).tolist(), words.lookup(["be", "not"]).tolist()
    ([2, 0], [1, -1])
    >>> list(words)
    ['to', 'be', 'or']
    """

    # How many strings were searched for uncomposed ones, and what was found.
    _searched: tuple[int, dict[str, int]] = (0, {})

    def __init__(self, strings: Iterable[str] = ()) -> None:
        self._numbers = dict(zip(dict.fromkeys(strings), count()))

    def add(self, strings: Sequence[str]) -> np.ndarray:
        """Return the strings' numbers, giving new strings the next free ones."""
        numbers = self._numbers
        # `len(numbers)` is read just before each insertion: it is the next free one.
        added = map(numbers.setdefault, strings, map(len, repeat(numbers)))
        return np.fromiter(added, np.int32, len(strings))

    def lookup(self, strings: Sequence[str]) -> np.ndarray:
        """Return the strings' numbers, with -1 for an unknown string."""
        numbers = map(self._numbers.get, strings, repeat(-1))
        return np.fromiter(numbers, np.int32, len(strings))

    def match(self, words: Sequence[str]) -> np.ndarray:
        """Look words up, whether or not their accents are composed as in the entry."""
        numbers = self.lookup(words)
        if "".join(words).isascii() and self.is_composed:
            return numbers
        missing = np.flatnonzero(numbers < 0)
        unknown = list(map(words.__getitem__, missing.tolist()))
        if self.is_composed and compose_accents(unknown) is unknown:
            return numbers
        codes, unknown = factorize(unknown)
        find, others = self._numbers.get, self._uncomposed()
        found = [find(word, others.get(word, -1)) for word in compose_accents(unknown)]
        numbers[missing] = np.array(found, np.int32)[codes]
        return numbers

    @property
    def is_composed(self) -> bool:
        """Whether every string is in Unicode's composed form."""
        return not self._uncomposed()

    def _uncomposed(self) -> dict[str, int]:
        """Map the NFC form of each uncomposed string to that string's number."""
        if self._searched[0] != len(self._numbers):
            strings = list(self)
            found: dict[str, int] = {}
            if (composed := compose_accents(strings)) is not strings:
                for number, word in enumerate(composed):
                    if word != strings[number]:
                        found.setdefault(word, number)
            self._searched = len(self), found
        return self._searched[1]

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __contains__(self, string: object) -> bool:
        return string in self._numbers

    def __getstate__(self) -> dict[str, Any]:
        strings = list(self)
        return pack_strings("".join(strings), offsets_of(strings))

    def __setstate__(self, state: dict[str, Any]) -> None:
        text, offsets = unpack_strings(state)
        bounds = pairwise(offsets.tolist())
        self._numbers = {text[a:b]: number for number, (a, b) in enumerate(bounds)}
        if len(self) != len(offsets) - 1:  # Some numbers would be out of range.
            raise ValueError("a stored vocabulary lists a string twice")

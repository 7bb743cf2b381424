"""Features that tell which parts of speech the other forms of a word have.

An unseen word often has a known stem and a known ending. A word's own entries in the
lexicon are ignored, so that training words look as new ones will.
"""

from __future__ import annotations  # So that tagging need not import pandas.

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skfort._utils._jit import kernel
from skfort.corpus import NO_VALUES, SparseRows
from skfort.taggers._columns._keys import (
    ABSENT,
    KeyTable,
    Slots,
    Strings,
    combine,
    combine_all,
    extend,
    look_up,
)
from skfort.taggers._columns._lexicon import backward_keys_of, keys_of

MOST_KINDS = 30  # A set of kinds is this many bits. Rarer kinds share the last.
_ALL_KINDS = (1 << MOST_KINDS) - 1
_SHORTEST_STEM, _LONGEST_ENDING = 2, 24
_TEMPLATES = "stem", "stem|ending", "ending", "stem|suffix1"


def _kinds_table(keys: np.ndarray, words: np.ndarray, kinds: np.ndarray) -> KeyTable:
    """Return the kinds that each key has, and those in which only one word has it."""
    bits = 1 << kinds.clip(max=MOST_KINDS - 1)
    uses = pd.DataFrame({"key": keys, "word": words, "bit": bits}).drop_duplicates()
    alone = uses.drop_duplicates(["key", "bit"], keep=False)
    every = uses.drop_duplicates(["key", "bit"]).groupby("key")["bit"].sum()
    pairs = combine_all(alone["key"].to_numpy(), alone["word"].to_numpy())
    found = pd.concat([every, alone["bit"].groupby(pairs).sum()])
    return KeyTable(found.index.to_numpy(), found.to_numpy())


@kernel
def _kinds_in_others(slots: Slots, key: int, word: int) -> int:
    kinds = look_up(slots, key)
    return 0 if kinds == ABSENT else kinds & ~max(look_up(slots, combine(key, word)), 0)


@kernel
def _analyse(
    words: Strings, stems: Slots, endings: Slots, keys: np.ndarray, found: np.ndarray
) -> None:
    """Write the kinds, the ending and the last letter of each word's longest stem.

    The stem and the ending must both be known in a kind. `keys` is workspace.
    """
    for number in range(len(found)):
        first, stop = words.offsets[number], words.offsets[number + 1]
        word = ending = 0
        for at in range(first, stop):
            word = extend(word, words.characters[at])
            if stop - at <= len(keys):
                keys[stop - at - 1] = word
        for size in range(min(stop - first - _SHORTEST_STEM + 1, len(keys))):
            kinds = _kinds_in_others(stems, keys[size], word)
            if kinds:
                kinds &= _kinds_in_others(endings, ending, word)
            if kinds:
                found[number, 0], found[number, 1] = kinds, ending
                found[number, 2] = words.characters[stop - 1]
                break
            ending = extend(ending, words.characters[stop - size - 1])


class StemIndex:
    """Gives words the features of their stems. Iterating gives the features' names."""

    def __init__(self, lexicon: pd.DataFrame, kind_names: list[Any]) -> None:
        words, kinds = keys_of(lexicon["word"]), lexicon["kind"].to_numpy()
        stems = keys_of([*lexicon["beginning"] + lexicon["stem"], *lexicon["lemma"]])
        self.stems = _kinds_table(stems, np.tile(words, 2), np.tile(kinds, 2))
        endings = backward_keys_of(lexicon["ending"])
        self.endings = _kinds_table(endings, words, kinds)
        self.kind_names = kind_names
        spelt = dict(zip(endings.tolist(), lexicon["ending"], strict=True))
        found = self._analyses(Strings.of(lexicon["word"].tolist()))
        keys, firsts = np.unique(self._keys(found), return_index=True)
        self.columns = KeyTable(keys, np.arange(len(keys)))
        rows, templates = np.divmod(firsts, len(_TEMPLATES))
        self.names = [
            self._name(template, kinds, spelt.get(ending, ""), last)
            for template, (kinds, ending, last) in zip(
                templates.tolist(), found[rows].tolist(), strict=True
            )
        ]
        del self.kind_names

    def _name(self, template: int, kinds: int, ending: str, last: int) -> str:
        own = (
            str(name) for bit, name in enumerate(self.kind_names) if kinds >> bit & 1
        )
        stem = "+".join(own)
        values = stem, f"{stem}|{ending}", ending, f"{stem}|{chr(last)}"
        return f"{_TEMPLATES[template]}={values[template] if kinds else '?'}"

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def _analyses(self, words: Strings) -> np.ndarray:
        found = np.zeros((len(words.offsets) - 1, 3), np.int64)
        keys = np.empty(_LONGEST_ENDING, np.int64)
        _analyse(words, self.stems.slots, self.endings.slots, keys, found)
        return found

    @staticmethod
    def _keys(analyses: np.ndarray) -> np.ndarray:
        kinds, endings, last = analyses.T
        values = (
            kinds,
            combine_all(kinds, endings),
            combine_all(kinds > 0, endings),
            combine_all(kinds, last),
        )
        return np.asarray(combine_all(np.column_stack(values), np.arange(len(values))))

    def rows(self, words: Strings) -> SparseRows:
        """Return the features of words in lower case."""
        keys = self._keys(self._analyses(words))
        columns = self.columns.find(keys.ravel()).reshape(keys.shape)
        is_known = columns != ABSENT
        starts = np.append(0, is_known.sum(axis=1).cumsum())
        return SparseRows(
            starts, columns[is_known].astype(np.int32), NO_VALUES, len(self.names)
        )

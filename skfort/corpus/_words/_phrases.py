"""Dictionary entries of several words, and where they occur in a text."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from skfort.corpus._ragged import flatten, offsets_of
from skfort.corpus._words._normalization import Words
from skfort.corpus._words._vocabulary import Vocabulary, compose_accents


class Phrase(NamedTuple):
    """The tokens ``start:stop`` of a sentence, which spell `entry`."""

    sentence: int
    start: int
    stop: int
    entry: str


def list_phrases(
    entries: Iterable[str], sentences: Sequence[Sequence[str]]
) -> Vocabulary:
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
    phrases: Iterable[str], sentences: Sequence[Sequence[str]], shortest: int = 2
) -> list[Phrase]:
    """Find the longest phrases from left to right, as written or else in lower case.

    Spaces are ignored, so it does not matter how punctuation was split off.

    Examples
    --------
    >>> find_phrases(["St. Louis"], [["in", "St", ".", "Louis"]])
    [Phrase(sentence=0, start=1, stop=4, entry='St. Louis')]
    """
    entries = {"".join(phrase.split()): phrase for phrase in phrases}
    if not entries:
        return []
    keys = sorted(entries)

    def is_prefix(text: str) -> bool:
        index = bisect_left(keys, text)
        return bool(text) and index < len(keys) and keys[index].startswith(text)

    words, offsets = Words.of(sentences), offsets_of(sentences)
    spellings = [
        ["".join(word.split()) for word in forms]
        for forms in (words.forms, words.lowered())
    ]
    may_start = [is_prefix(a) or is_prefix(b) for a, b in zip(*spellings, strict=True)]
    starts = np.flatnonzero(np.array(may_start, bool)[words.codes])
    sentence_ids = offsets.searchsorted(starts, side="right") - 1
    codes, bounds = words.codes.tolist(), offsets.tolist()
    found, last_stop = [], 0
    for start, sentence in zip(starts.tolist(), sentence_ids.tolist(), strict=True):
        if start < last_stop:
            continue
        stop, entry = start + shortest - 1, None
        for forms in spellings:
            text = ""
            for token in range(start, bounds[sentence + 1]):
                if not is_prefix(text := text + forms[codes[token]]):
                    break
                if token >= stop and text in entries:
                    stop, entry = token + 1, entries[text]
        if entry is not None:
            first, last_stop = bounds[sentence], stop
            found.append(Phrase(sentence, start - first, stop - first, entry))
    return found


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

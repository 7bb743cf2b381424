"""Carrying tags over from a copy of a text whose tokens or sentence breaks differ.

Tokens are compared by their letters, with the whole text written end to end. Each
sentence of the copy is looked for where the one before it ended, and then where its
rarest tokens occur. So the copy may skip sentences, and give them in any order.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from heapq import nlargest
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    Labels,
    detect_scheme,
    find_spans,
    flatten,
    marks_spans,
    offsets_of,
    rewrite_spans,
    unflatten,
)

# A token of the copy and a token of the text that share their letters.
Link = tuple[int, int]

_PIECE = 40  # The most tokens to compare at a time, as comparing takes quadratic time.
_MIN_SHARED = 0.6  # The share of a piece's tokens that the text must have.
_N_PLACES = 5
_MIN_FRAGMENT = 5  # Fewer tokens may occur inside any sentence, by chance.
_MIN_ALIKE = 0.6  # The share of its letters that an edited token must keep.


class Carried(NamedTuple):
    """An annotation on the tokens of the text."""

    rows: list[tuple[int, list[Any]]]  # A sentence's index in the text, and its tags.
    lost: list[int]  # For each tag that was lost, the nearest sentence of the text.


class TextIndex:
    """Finds the tokens of a text that those of a copy stand for."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self.offsets = offsets_of(sentences)
        self.words = [*map(_letters, flatten(sentences))]
        self.letters = "".join(self.words)
        self.bounds = [0, *accumulate(map(len, self.words))]
        self._breaks = [self.bounds[token] for token in self.offsets]
        self._copies: dict[str, list[int]] = {}
        for start, stop in zip(self._breaks, self._breaks[1:], strict=False):
            self._copies.setdefault(self.letters[start:stop], []).append(start)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for word, start in zip(self.words, self.bounds, strict=False):
            places.setdefault(word, []).append(start)
        return places

    def link(
        self, sentences: Sequence[Sequence[str]], max_unknown: float
    ) -> list[Link]:
        """Link the tokens of a copy to the text, using no letter twice.

        Nothing is linked if the text lacks more than `max_unknown` of the tokens.
        """
        copy = [[*map(_letters, sentence)] for sentence in sentences]
        used, links, cursor, first = bytearray(len(self.letters)), [], 0, 0
        for number, sentence in enumerate(copy):
            after = "".join(copy[number + 1]) if number + 1 < len(copy) else ""
            start = self._find_whole("".join(sentence), after, cursor, used)
            n_pieces = 1 if start is not None else 1 + len(sentence) // _PIECE
            for piece in range(n_pieces):
                low, high = (len(sentence) * n // n_pieces for n in (piece, piece + 1))
                words = sentence[low:high]
                if start is None:
                    found = self._find_similar(words, cursor, used)
                else:
                    found = self._overlaps(words, [(0, start, len("".join(words)))])
                max_unknown -= sum(map(bool, words)) - len({row[0] for row in found})
                if max_unknown < 0:
                    return []
                for own, token, begin, end in found:
                    links.append((first + low + own, token))
                    used[begin:end], cursor = b"\1" * (end - begin), end
            first += len(sentence)
        return links

    def _find_whole(
        self, letters: str, after: str, cursor: int, used: bytearray
    ) -> int | None:
        """Return where the text has exactly these letters, if it is clear where."""

        def is_free(start: int) -> bool:
            return used.find(1, start, start + len(letters)) < 0

        goes_on = self.letters.startswith(letters, cursor) and is_free(cursor)
        if goes_on and after and self.letters.startswith(after, cursor + len(letters)):
            return cursor
        copies = self._copies.get(letters, [])
        nearest = bisect_left(copies, cursor)
        for index in range(nearest - len(copies), nearest):
            if is_free(copies[index]):
                return copies[index]
        return cursor if goes_on else None

    def _find_similar(
        self, words: list[str], cursor: int, used: bytearray
    ) -> list[tuple[int, int, int, int]]:
        """Return the `_overlaps` of the free stretch that is most like `words`."""
        letters, n_words = "".join(words), sum(map(bool, words))
        best, best_share, slack = [], 0.0, 10 + len(letters) // 4
        for start in self._guesses(words, cursor, used):
            if self.letters.startswith(letters, start):
                blocks = [(0, start, len(letters))]
            else:
                low = start if start == cursor else max(0, start - slack)
                window = self.letters[low : start + len(letters) + slack]
                blocks = [(a, low + b, n) for a, b, n in _match(letters, window)]
            found = self._overlaps(words, blocks)
            found = [row for row in found if used.find(1, row[2], row[3]) < 0]
            if found and n_words < _MIN_FRAGMENT and self._is_adrift(found[0], cursor):
                continue
            share = len({row[0] for row in found}) / max(1, n_words)
            if share > best_share:
                best, best_share = found, share
            if share == 1:
                break
        return best if best_share >= _MIN_SHARED else []

    def _is_adrift(self, first: tuple[int, int, int, int], cursor: int) -> bool:
        """Tell whether an overlap is well past both the cursor and a sentence break."""
        _, token, begin, _ = first
        opening = self.offsets[self.offsets.searchsorted(token, "right") - 1]
        if self.bounds[opening] < cursor <= begin:
            opening = bisect_left(self.bounds, cursor)
        return bool(token - opening > 1)

    def _guesses(self, words: list[str], cursor: int, used: bytearray) -> Iterator[int]:
        """Yield the letters at which `words` may start, the likeliest first."""
        yield cursor
        starts: dict[int, float] = defaultdict(float)
        for word, before in zip(
            words, accumulate(map(len, words), initial=0), strict=False
        ):
            places = self._places.get(word, []) if word else []
            nearest = bisect_left(places, cursor) if len(places) > 4 * _N_PLACES else 0
            for place in places[nearest : nearest + 4 * _N_PLACES]:
                if not used[place] and place - before != cursor:
                    starts[max(0, place - before)] += 1 / len(places)
        yield from nlargest(_N_PLACES, starts, key=starts.__getitem__)

    def _overlaps(
        self, words: list[str], blocks: list[tuple[int, int, int]]
    ) -> list[tuple[int, int, int, int]]:
        """Pair `words` with tokens, given blocks of letters that match.

        A row has a word's index, a token, and the range of letters that they share.
        """
        own_bounds = [0, *accumulate(map(len, words))]
        shared: dict[Link, list[int]] = {}
        for own_at, at, size in blocks:
            stop = at + size
            while at < stop:
                own = bisect_right(own_bounds, own_at) - 1
                token = bisect_right(self.bounds, at) - 1
                end = min(stop, self.bounds[token + 1])
                step = min(end - at, own_bounds[own + 1] - own_at)
                is_whole = step == len(words[own]) == len(self.words[token])
                if size > 1 or is_whole or len(blocks) == 1:  # Lone letters are chance.
                    shared.setdefault((own, token), []).extend(range(at, at + step))
                own_at, at = own_at + step, at + step
        of_word: Counter[int] = Counter()
        of_token: Counter[int] = Counter()
        for (own, token), letters in shared.items():
            of_word[own] += len(letters)
            of_token[token] += len(letters)

        def is_same(own: int, token: int, n_shared: int) -> bool:
            word, other = words[own], self.words[token]
            if of_word[own] == len(word) and of_token[token] == len(other):
                return 2 * n_shared > min(len(word), len(other))  # Split or joined.
            if word in self.words[max(0, token - 1) : token + 2]:
                return word == other  # The copy's "Hong" is not the "Kong" beside it.
            has_suffix = word.startswith(other) and not word[len(other) :][:1].isalnum()
            return has_suffix or n_shared >= _MIN_ALIKE * max(len(word), len(other))

        return [
            (own, token, letters[0], letters[-1] + 1)
            for (own, token), letters in shared.items()
            if is_same(own, token, len(letters))
        ]

    def carry(self, links: list[Link], tags: Sequence[Any], name: str) -> Carried:
        """Give each token of the text the tag of the first token that is linked to it.

        A token that has the edge of a span inside it gets no tag. Nor does punctuation
        that the copy joins to a word with a plain tag, or to the end of a span.
        """
        labels = Labels.from_tags(tags, name=name)
        scheme = detect_scheme(labels) if marks_spans(labels) else None
        given, span_of = labels.flat, np.full(len(labels.codes), -1)
        if scheme:  # As one row, since the copy may break a sentence inside a span.
            one_row = replace(labels, offsets=labels.offsets[[0, -1]])
            spans = find_spans(one_row, plain_types=scheme == "IO")
            for number, start in enumerate(spans.starts):
                span_of[start : spans.stops[number]] = number
        chosen: dict[int, int] = {}
        for own, token in links:
            old = chosen.setdefault(token, own)
            if old < 0 or given[own] is None:
                continue
            if given[old] is None:
                chosen[token] = own
            elif scheme and span_of[old] != span_of[own]:
                chosen[token] = -1
        # The tokens that share a plain tag, or a span.
        groups: dict[int, list[int]] = defaultdict(list)
        for token, own in chosen.items():
            if own >= 0 and (not scheme or span_of[own] >= 0):
                groups[span_of[own] if scheme else own].append(token)
        for token in [t for g in groups.values() for t in self._stuck_on(g, chosen)]:
            chosen[token] = -1
        sentence_of = self.offsets.searchsorted([t for _, t in links], "right") - 1
        indices = np.unique(sentence_of).tolist()
        rows = [
            [chosen.get(token, -1) for token in range(*self.offsets[i : i + 2])]
            for i in indices
        ]
        if scheme in (None, "IO"):
            new = [[None if own < 0 else given[own] for own in row] for row in rows]
        else:
            new = _respell(rows, span_of, labels, scheme)
        # A tag is kept if a token that it is linked to got it, or a part of its span.
        is_lost = labels.tagged
        for own, token in links:
            if chosen[token] < 0:
                continue
            if span_of[own] < 0:
                is_lost[own] &= given[own] != given[chosen[token]]
            else:
                is_lost[own] &= span_of[own] != span_of[chosen[token]]
        nearest = np.searchsorted([own for own, _ in links], np.flatnonzero(is_lost))
        lost = sentence_of[nearest.clip(max=len(links) - 1)].tolist()
        return Carried([*zip(indices, new, strict=True)], lost)

    def _stuck_on(self, tokens: list[int], chosen: dict[int, int]) -> list[int]:
        """Return the punctuation around `tokens` that the copy joins to their words."""
        words = [t for t in tokens if any(map(str.isalnum, self.words[t]))]
        joined = {chosen[token] for token in words}
        return [
            token
            for token in tokens
            if chosen[token] in joined and not words[0] <= token <= words[-1]
        ]


def _letters(token: str) -> str:
    return "".join(token.split()).casefold()


def _match(letters: str, window: str) -> list[tuple[int, int, int]]:
    """Return where each common block starts in the two strings, and its length."""
    matcher = SequenceMatcher(None, letters, window, autojunk=False)
    # The window overshoots, and the last letters must not stray into what follows.
    if long := [block for block in matcher.get_matching_blocks() if block.size > 3]:
        matcher.set_seq2(window[: long[-1].b + len(letters) - long[-1].a + 2])
    return [(a, b, size) for a, b, size in matcher.get_matching_blocks()]


def _respell(
    rows: list[list[int]], span_of: np.ndarray, labels: Labels, scheme: str
) -> list[list[Any]]:
    """Write the spans of the copy's tokens `rows`, where -1 stands for none."""
    given, tags = labels.flat, []
    for row in rows:
        last = -1
        for own in row:
            tag = None if own < 0 else given[own]
            if tag is not None:
                if span_of[own] >= 0:
                    letter = "I" if span_of[own] == last else "B"
                    tag = labels.notation.spell(letter, labels.notation.parts[tag][1])
                last = span_of[own]
            tags.append(tag)
    usual = unflatten(tags, offsets_of(rows))
    own_scheme = rewrite_spans(Labels.from_tags(usual), scheme)
    # Before an unknown tag, a scheme that marks ends would need a set of tags.
    has_sets = any(isinstance(value, frozenset) for value in own_scheme.values)
    return list(usual if has_sets else own_scheme.to_tags())

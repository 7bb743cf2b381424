"""Compiled search for phrases in a text, by hashing runs of tokens.

Phrases and tokens are code points end to end, with a zero after each. A run of tokens
is hashed without its letter case, and without its spaces. The hash is a polynomial, so
that of a run follows from those of its tokens. A small table of flags tells whether a
hash may be that of a phrase, or of the start of one. So most tokens cost one look at
that table, and only a likely match is compared with the phrase itself.
"""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus._words._normalization import UNSPACED_RANGES

# The characters' traits, the phrases, their starts and hashes, the slots, the flags.
Index = tuple[np.ndarray, ...]

# A character's traits: its caseless form in the low bits, then its kind and its case.
_FORM = (1 << 21) - 1
_OTHER, _LETTER, _DIGIT, _SPACE, _HIDDEN = (kind << 21 for kind in range(5))
_KIND, _CAPITAL = 7 << 21, 1 << 24
_N_TABULATED = 0x10000
_ALIKE = {"'": "‘’‛ʼ`", '"': "“”„‟", "-": "‐‒–—―−"}
_APOSTROPHE, _N, _T = map(ord, "'nt")
_BASE = -0x61C8864680B583EB
_HASH, _POWER, _END, _FLAGS = range(4)
_STARTS_PHRASE, _IS_PHRASE = 1, 2
_CELLS_A_CHARACTER = 2
_EXACT, _KEEP_CAPITALS, _IGNORE = range(3)


@cache
def _character_traits() -> np.ndarray:
    """Return the traits of each code point up to U+FFFF."""
    text = "".join(map(chr, range(_N_TABULATED)))
    kinds = {"L": _LETTER, "M": _LETTER, "N": _DIGIT}
    categories = np.array(list(map(unicodedata.category, text)))
    traits = np.arange(_N_TABULATED, dtype=np.int32)
    for point in np.flatnonzero(np.isin(categories, ["Lu", "Ll", "Lt"])).tolist():
        letter = text[point]
        capital = letter.upper() if len(letter.upper()) == 1 else letter
        traits[point] = ord(capital.lower()[0]) | _CAPITAL * (letter != letter.lower())
    for initial, kind in kinds.items():
        traits[categories.astype("U1") == initial] |= kind
    traits[categories == "Cf"] = _HIDDEN
    # Korean has spaces, but its tokenisers also cut between them.
    for run in re.finditer(f"[{UNSPACED_RANGES}\uac00-\ud7a3]+", text):
        traits[slice(*run.span())] &= _FORM
    traits[0xFE00:0xFE10] = _HIDDEN  # These choose among the shapes of a character.
    traits[[found.start() for found in re.finditer("[\\s\0\u200b]", text)]] = _SPACE
    for plain, variants in _ALIKE.items():
        traits[list(map(ord, variants))] = ord(plain)
    return traits


@kernel
def _trait(traits: np.ndarray, point: int) -> Any:
    return np.int64(traits[point]) if point < _N_TABULATED else np.int64(point)


@kernel
def _cell(value: Any, size: int) -> Any:
    """Return a hash's place in a table of less than 2**31 cells."""
    return ((((value ^ value >> 29) * _BASE >> 32) & 0xFFFFFFFF) * size) >> 32


@kernel
def _set_flag(flags: np.ndarray, value: Any, flag: int) -> None:
    cell = _cell(value, 4 * len(flags))
    flags[cell >> 2] |= flag << 2 * (cell & 3)


@kernel
def _read_flags(flags: np.ndarray, value: Any) -> Any:
    cell = _cell(value, 4 * len(flags))
    return flags[np.uint64(cell >> 2)] >> 2 * (cell & 3) & 3


@kernel
def _continues_word(traits: np.ndarray, text: np.ndarray, at: int, before: Any) -> bool:
    """Tell whether a space would matter at `at`, after a character of some kind."""
    trait = _trait(traits, text[at])
    if before == _OTHER or trait & _KIND != before:
        return False
    return not (  # English tokenisers cut "don't" into "do" and "n't".
        trait & _FORM == _N
        and _trait(traits, text[at + 1]) == _APOSTROPHE
        and _trait(traits, text[at + 2]) & _FORM == _T
    )


@kernel
def _count_case_changes(
    traits: np.ndarray,
    phrases: np.ndarray,
    position: int,
    text: np.ndarray,
    start: int,
    stop: int,
    case: int,
) -> int:
    """Compare a phrase with ``text[start:stop]``, and return -1 if they differ."""
    n_changes, before, has_gap = 0, _OTHER, False
    for at in range(start, stop):
        found = _trait(traits, text[at])
        if found & _KIND >= _SPACE:
            has_gap |= found == _SPACE
            continue
        lists_gap, listed = False, _trait(traits, phrases[position])
        while listed & _KIND >= _SPACE and phrases[position]:
            lists_gap |= listed == _SPACE
            position += 1
            listed = _trait(traits, phrases[position])
        if has_gap != lists_gap and _continues_word(traits, text, at, before):
            return -1
        if found != listed:
            is_allowed = case == _IGNORE or (case == _KEEP_CAPITALS and found > listed)
            if found ^ listed != _CAPITAL or not is_allowed:
                return -1
            n_changes += 1
        elif text[at] != phrases[position] and found & _KIND == _LETTER:
            return -1  # Turkish ı and i are two letters, though both can become I.
        position, before, has_gap = position + 1, found & _KIND, False
    while phrases[position] and _trait(traits, phrases[position]) & _KIND >= _SPACE:
        position += 1
    return -1 if phrases[position] else n_changes


@kernel
def _look_up(
    index: Index, value: Any, text: np.ndarray, start: int, stop: int, case: int
) -> tuple[int, int]:
    """Return the phrase closest in case to ``text[start:stop]``, and a free slot."""
    traits, phrases, starts, hashes, slots, _ = index
    best, fewest, slot = -1, stop - start + 1, _cell(value, len(slots))
    while slots[slot] >= 0:
        phrase = slots[slot]
        if hashes[phrase] == value:
            n_changes = _count_case_changes(
                traits, phrases, starts[phrase], text, start, stop, case
            )
            if 0 <= n_changes < fewest:
                best, fewest = phrase, n_changes
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return best, slot


@kernel
def _insert_phrases(index: Index, firsts: np.ndarray) -> None:
    traits, phrases, starts, hashes, slots, flags = index
    for phrase in range(len(hashes)):
        start, stop = starts[phrase], starts[phrase + 1]
        value, before = 0, _OTHER
        for at in range(start, stop):
            trait = _trait(traits, phrases[at])
            if trait == _SPACE:
                before = _OTHER
            elif trait != _HIDDEN:
                if not _continues_word(traits, phrases, at, before):
                    _set_flag(flags, value, _STARTS_PHRASE)  # A token may end here.
                value, before = value * _BASE + (trait & _FORM), trait & _KIND
        _set_flag(flags, value, _IS_PHRASE)
        hashes[phrase] = value
        firsts[phrase], slot = _look_up(index, value, phrases, start, stop, _EXACT)
        if firsts[phrase] < 0:
            firsts[phrase] = slots[slot] = phrase


def index_phrases(phrases: np.ndarray) -> tuple[Index, np.ndarray]:
    """Return the index of some phrases, and for each the first that is spelt alike."""
    starts = np.append(0, np.flatnonzero(phrases == 0) + 1)
    firsts = np.empty(len(starts) - 1, np.int32)
    hashes = np.empty(len(firsts), np.int64)
    slots = np.full(2 * len(firsts) + 1, -1, np.int32)
    flags = np.zeros(_CELLS_A_CHARACTER * len(phrases) // 4 + 4096, np.uint8)
    index = _character_traits(), phrases, starts, hashes, slots, flags
    _insert_phrases(index, firsts)
    return index, firsts


@kernel
def _hash_tokens(
    traits: np.ndarray, text: np.ndarray, at: int, n_tokens: int, tokens: np.ndarray
) -> None:
    """Write each token's hash, the base to the power of its length, and its end.

    Nothing here branches on the text, since the ends of words cannot be predicted.
    """
    token = value = np.int64(0)
    power = np.int64(1)
    while token < n_tokens:
        point = text[np.uint64(at)]
        trait = _trait(traits, point)
        shown = -np.int64(trait & _KIND < _SPACE)  # All bits set, or none.
        factor = (_BASE - 1 & shown) + 1
        value, power, at = value * factor + (trait & _FORM), power * factor, at + 1
        row = np.uint64(token)
        tokens[row, _HASH], tokens[row, _POWER], tokens[row, _END] = value, power, at
        is_end = np.int64(point == 0)
        token += is_end
        value, power = value & is_end - 1, power & is_end - 1 | is_end


@kernel
def _match(
    index: Index,
    text: np.ndarray,
    offsets: np.ndarray,
    case: int,
    tokens: np.ndarray,
    matches: np.ndarray,
) -> int:
    traits, flags = index[0], index[-1]
    n_matches = position = 0
    for sentence in range(len(offsets) - 1):
        offset, n_tokens = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        _hash_tokens(traits, text, position, n_tokens, tokens)
        for token in range(n_tokens):  # Here the waits for the memory can overlap.
            tokens[token, _FLAGS] = _read_flags(flags, tokens[token, _HASH])
        stop = 0
        for first in range(n_tokens):
            value, found = tokens[first, _HASH], tokens[first, _FLAGS]
            if not found or first < stop or tokens[first, _POWER] == 1:
                continue
            start, best = tokens[first - 1, _END] if first else position, -1
            for last in range(first, n_tokens):
                if last > first:
                    if tokens[last, _POWER] == 1:  # A match ends in no blank token.
                        continue
                    value = value * tokens[last, _POWER] + tokens[last, _HASH]
                    found = _read_flags(flags, value)
                if found & _IS_PHRASE:
                    end = tokens[last, _END]
                    phrase, _ = _look_up(index, value, text, start, end, case)
                    if phrase >= 0:
                        best, stop = phrase, last + 1
                if not found & _STARTS_PHRASE:
                    break
            if best >= 0:
                matches[0, n_matches] = offset + first
                matches[1, n_matches] = offset + stop
                matches[2, n_matches] = best
                n_matches += 1
        if n_tokens:
            position = tokens[n_tokens - 1, _END]
    return n_matches


def match_phrases(
    index: Index, text: np.ndarray, offsets: np.ndarray, case: str
) -> np.ndarray:
    """Return the starts, stops and phrases of the longest matches, as three rows."""
    tokens = np.empty((np.diff(offsets).max(initial=0), 4), np.int64)
    matches = np.empty((3, offsets[-1]), np.int64)
    mode = ("exact", "auto", "ignore").index(case)
    return matches[:, : _match(index, text, offsets, mode, tokens, matches)]

"""Kernels that list a word's possible lemmas, and choose one by a log-linear model.

A candidate keeps a stem of the word, and replaces what stands before and after it. Its
features tell of that script, of the lemma's spelling, and of whether the lemma is known
(Müller, Cotterell, Fraser and Schütze 2015).
"""

import math
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort.taggers._columns._keys import (
    ABSENT,
    Slots,
    Strings,
    combine,
    extend,
    look_up,
)

N_FEATURES, MOST_CANDIDATES, LONGEST_ENDING = 18, 128, 24
ANY_KIND = -1
# The columns of a word's description. The last two are -1 unless it is being learnt.
WORD, TAG, KIND, SHAPE, OWN_SIZE, OWN_ADDITION = range(6)
# The columns of a candidate: its rule for prefixes, where its stem ends, and so on.
PREFIX, STOP, ADDITION, LEMMA = range(4)


class Rules(NamedTuple):
    """What the lexicon says about lemmas, as kernels take it."""

    prefixes: Strings  # Rule i replaces string 2i by string 2i + 1.
    additions: Strings
    lists: Slots  # The row of `list_starts` for an ending and a kind, or for a letter.
    list_starts: np.ndarray
    listed: np.ndarray  # Rows of an addition and its number of words.
    lemmas: Slots  # The number of a lemma with a kind, or with any.
    n_forms: np.ndarray


class LemmaCandidates(NamedTuple):
    """The workspace for one word."""

    scripts: np.ndarray
    lemma_keys: np.ndarray
    features: np.ndarray
    scores: np.ndarray
    endings: np.ndarray

    @classmethod
    def allocate(cls) -> "LemmaCandidates":
        """Allocate for any word."""
        return cls(
            np.empty((MOST_CANDIDATES, 4), np.int64),
            np.empty(MOST_CANDIDATES, np.int64),
            np.empty((MOST_CANDIDATES, N_FEATURES), np.int64),
            np.empty(MOST_CANDIDATES),
            np.empty(LONGEST_ENDING + 1, np.int64),
        )


class Cut(NamedTuple):
    """A word with its beginning replaced, cut into a stem and an ending."""

    prefix: int
    stop: int
    stem_key: int
    stem_tail: int  # Its last four letters, of 16 bits each.
    stem_size: int
    ending_key: int


@kernel
def _pack(tail: int, text: np.ndarray) -> int:
    """Add letters of 16 bits each, and keep the last four."""
    for character in text:
        tail = tail << 16 | character & 0xFFFF
    return tail


@kernel
def _extend_by(key: int, text: np.ndarray) -> int:
    for character in text:
        key = extend(key, character)
    return key


@kernel
def _place(strings: Strings, number: int) -> slice:
    return slice(strings.offsets[number], strings.offsets[number + 1])


@kernel
def _starts_with(word: np.ndarray, prefix: np.ndarray) -> bool:
    at = 0
    while at < min(len(prefix), len(word)) and word[at] == prefix[at]:
        at += 1
    return at == len(prefix)


@kernel
def _known(rules: Rules, lemma: int, kind: int, is_own: bool) -> tuple[int, int]:
    """Return a lemma's number, and from 0 to 4 how well other words attest it."""
    number = look_up(rules.lemmas, combine(lemma, ANY_KIND))
    if number == ABSENT or rules.n_forms[number] <= is_own:
        return ABSENT, 0
    same = look_up(rules.lemmas, combine(lemma, kind))
    n_forms = 0 if same == ABSENT else rules.n_forms[same] - is_own
    if not n_forms:
        return number, 1
    return same, 2 + (n_forms > 1) + (n_forms > 4)


@kernel
def _describe(
    row: np.ndarray,
    word: np.ndarray,
    about: np.ndarray,
    cut: Cut,
    added: np.ndarray,
    known: int,
    attested: int,
) -> None:
    """Write the keys of a candidate's features."""
    tag, kind, ending = about[TAG], about[KIND], word[cut.stop :]
    addition, tail = _extend_by(0, added), _pack(cut.stem_tail, added)
    rule, size = combine(cut.ending_key, addition), min(len(ending), 9)
    length = cut.stem_size + len(added)
    row[0] = combine(rule, kind)
    row[1] = combine(rule, tag)
    row[2] = combine(rule, cut.stem_tail & 0xFFFF)
    row[3] = combine(rule, cut.stem_tail & 0xFFFF_FFFF)
    row[4] = combine(row[0], cut.stem_tail & 0xFFFF_FFFF_FFFF)
    row[5] = combine(size, tag)
    row[6] = combine(_pack(addition, ending[:2]), kind)
    row[7] = combine(_pack(addition, ending[:1]), cut.stem_tail & 0xFFFF)
    row[8] = _extend_by(kind, ending[:4])
    row[9] = combine(tail & 0xFFFF_FFFF, kind)
    row[10] = combine(tail & 0xFFFF_FFFF_FFFF, kind)
    row[11] = combine(tail, kind)
    row[12] = combine(min(length, 10) * 8 + known, kind)
    row[13] = known * 8 + attested
    row[14] = min(length, 6) * 8 + known
    row[15] = combine(combine(attested * 16 + size, kind), about[SHAPE])
    row[16] = combine(cut.prefix, tag)
    row[17] = combine(_pack(cut.prefix * 8 + known, word[:2]), about[SHAPE])


@kernel
def _add_endings(
    word: np.ndarray,
    about: np.ndarray,
    cut: Cut,
    rules: Rules,
    own_lemma: int,
    found: LemmaCandidates,
    n_found: int,
) -> int:
    """Try the additions of this very ending, and then of any with its first letter."""
    first, size, kind = n_found, len(word) - cut.stop, about[KIND]
    letter = word[cut.stop] if size else 0
    for is_general in range(2):
        key = combine(letter, ANY_KIND) if is_general else combine(cut.ending_key, kind)
        row = look_up(rules.lists, key)
        if row == ABSENT:
            continue
        for at in range(rules.list_starts[row], rules.list_starts[row + 1]):
            addition = rules.listed[at, 0]
            is_own = size == about[OWN_SIZE] and addition == about[OWN_ADDITION]
            n_words = rules.listed[at, 1] - is_own
            is_new = n_words > 0 and n_found < MOST_CANDIDATES
            for earlier in range(first, n_found):
                is_new &= found.scripts[earlier, ADDITION] != addition
            if not is_new:
                continue
            added = rules.additions.characters[_place(rules.additions, addition)]
            lemma = _extend_by(cut.stem_key, added)
            number, known = _known(rules, lemma, kind, lemma == own_lemma)
            if is_general and not known and len(added) + cut.prefix:
                continue
            attested = 0 if is_general else 1 + (n_words > 1) + (n_words > 5)
            _describe(found.features[n_found], word, about, cut, added, known, attested)
            script, found.lemma_keys[n_found] = found.scripts[n_found], lemma
            script[PREFIX], script[STOP] = cut.prefix, cut.stop
            script[ADDITION], script[LEMMA] = addition, number
            n_found += 1
    return n_found


@kernel
def list_candidates(
    words: Strings,
    about: np.ndarray,
    rules: Rules,
    own_lemma: int,
    found: LemmaCandidates,
) -> int:
    """List a word's candidates with their features' keys, and return their number."""
    word, prefixes = words.characters[_place(words, about[WORD])], rules.prefixes
    n_found = found.endings[0] = 0
    for size in range(min(len(word), LONGEST_ENDING)):
        found.endings[size + 1] = extend(found.endings[size], word[-1 - size])
    for prefix in range(len(prefixes.offsets) // 2):
        old = prefixes.characters[_place(prefixes, 2 * prefix)]
        if not _starts_with(word, old):
            continue
        new = prefixes.characters[_place(prefixes, 2 * prefix + 1)]
        key, tail = _extend_by(0, new), _pack(0, new)
        for stop in range(len(old) + 1, len(word) + 1):
            key, tail = extend(key, word[stop - 1]), _pack(tail, word[stop - 1 : stop])
            if len(word) - stop <= LONGEST_ENDING:
                size, ending = (
                    len(new) + stop - len(old),
                    found.endings[len(word) - stop],
                )
                cut = Cut(prefix, stop, key, tail, size, ending)
                n_found = _add_endings(
                    word, about, cut, rules, own_lemma, found, n_found
                )
    return n_found


@kernel
def _score(found: LemmaCandidates, n_found: int, weights: np.ndarray) -> int:
    """Turn keys into places in `weights`, score the candidates, and return the best."""
    best = 0
    for number in range(n_found):
        score = 0.0
        for feature in range(N_FEATURES):
            key = combine(found.features[number, feature], feature)
            place = found.features[number, feature] = key >> 32 & len(weights) - 1
            score += weights[np.uint64(place)]
        found.scores[number] = score
        best = number if score > found.scores[best] else best
    return best


@kernel
def choose_scripts(
    words: Strings,
    abouts: np.ndarray,
    rules: Rules,
    weights: np.ndarray,
    found: LemmaCandidates,
    scripts: np.ndarray,
) -> None:
    """Write each word's best candidate to `scripts`, if it has any."""
    for number in range(len(abouts)):
        n_found = list_candidates(words, abouts[number], rules, np.int64(0), found)
        if n_found:
            best = _score(found, n_found, weights)
            for column in range(scripts.shape[1]):
                scripts[number, column] = found.scripts[best, column]


@kernel
def learn_ranking(
    words: Strings,
    abouts: np.ndarray,
    lemma_keys: np.ndarray,
    rules: Rules,
    weights: np.ndarray,
    squares: np.ndarray,
    found: LemmaCandidates,
    rate: float,
) -> None:
    """Take AdaGrad's step for each word, as if the lexicon lacked that word."""
    for number in range(len(abouts)):
        right = lemma_keys[number]
        n_found = list_candidates(words, abouts[number], rules, right, found)
        top, every, wanted = found.scores[_score(found, n_found, weights)], 0.0, 0.0
        for at in range(n_found):
            found.scores[at] = math.exp(max(found.scores[at] - top, -50.0))
            every += found.scores[at]
            wanted += found.scores[at] * (found.lemma_keys[at] == right)
        for at in range(n_found if wanted else 0):
            is_right = found.lemma_keys[at] == right
            error = found.scores[at] * (1 / every - is_right / wanted)
            for place in found.features[at, : N_FEATURES * (abs(error) > 1e-3)]:
                squares[place] += error * error
                weights[place] -= rate * error / math.sqrt(squares[place])

"""Rewriting a translation in the spelling of the text that is to be tagged.

Translations are often old, or follow another standard: a Basque Bible has "çuen" and
"eguin" where a newspaper has "zuen" and "egin". The rules are found by comparing the
two vocabularies. One is kept if it makes clearly more of their words the same.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from skfort.corpus import Words, offsets_of, unflatten

Rules = dict[str, str]

_N_ROUNDS, _N_CANDIDATES = 4, 30
_MOST_WORDS = 20_000  # The commonest words of each text are compared.
_SHORTEST_WORD = 4  # Shorter words become the same by chance.
_LEAST_GAIN, _LEAST_SHARE = 5, 0.01  # In words, and as a share of those in common.


def learn_spelling(text: list[list[str]], model: list[list[str]]) -> Rules:
    """Return the replacements of letters that make `text` spelt most like `model`.

    Examples
    --------
    >>> old = [["çure", "içan", "çuen", "çara", "beçala", "etxe"]]
    >>> learn_spelling(old, [["zure", "izan", "zuen", "zara", "bezala", "etxe"]])
    {'ç': 'z'}
    """
    words, wanted = _common_words(text), set(_common_words(model))
    rules: Rules = {}
    n_shared = len(wanted.intersection(words))
    for _ in range(_N_ROUNDS):
        n_rules = len(rules)
        for old, new in _candidates(words, rules, wanted):
            trial = {old: new} | rules
            gain = len(wanted.intersection(_apply(trial, words))) - n_shared
            if gain >= max(_LEAST_GAIN, _LEAST_SHARE * n_shared):
                rules, n_shared = trial, n_shared + gain
        if len(rules) == n_rules:
            break
    return rules


def respell(text: list[list[str]], rules: Rules) -> list[list[str]]:
    """Return the text with the rules applied. A word keeps its first capital."""
    if not rules:
        return text
    words = Words.of(text)
    lowered = words.lowered()
    forms = [
        form if new in (old, "") else new if form == old else new.capitalize()
        for form, old, new in zip(
            words.forms, lowered, _apply(rules, lowered), strict=True
        )
    ]
    return unflatten(words.by_token(forms), offsets_of(text)).tolist()


def _common_words(text: list[list[str]]) -> list[str]:
    words = Words.of(text)
    counts = Counter(words.by_token(words.lowered())).most_common(_MOST_WORDS)
    return [w for w, _ in counts if len(w) >= _SHORTEST_WORD and w.isalpha()]


def _apply(rules: Rules, words: list[str]) -> list[str]:
    """Apply all rules at once, so that none rewrites the result of another."""
    if not rules or not words:
        return words
    pattern = re.compile(f"({'|'.join(sorted(rules, key=len, reverse=True))})")
    parts = pattern.split("\0".join(words))
    parts[1::2] = map(rules.__getitem__, parts[1::2])
    return "".join(parts).split("\0")


def _candidates(
    words: list[str], rules: Rules, wanted: set[str]
) -> list[tuple[str, str]]:
    """Return the changes that most often turn an unmatched word into a wanted one."""
    spelt = set(_apply(rules, words))
    fillers = defaultdict(list)
    for word in wanted - spelt:
        for frame, new in _gaps(word):
            fillers[frame].append(new)
    support = Counter(
        (old, new)
        for word in spelt - wanted
        for frame, old in _gaps(word)
        for new in fillers.get(frame, ())
        if old not in rules
    )
    # A change that seldom helps where it applies is one of grammar, not of spelling.
    ranked = sorted(support, key=lambda rule: (-support[rule], len(rule[0]), rule))
    return [rule for rule in ranked[:_N_CANDIDATES] if support[rule] >= _LEAST_GAIN]


def _gaps(word: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each run of one or two letters, after what stands around it."""
    for start, length in product(range(len(word)), (1, 2)):
        if start + length <= len(word) and len(word) - length >= _SHORTEST_WORD - 1:
            yield (word[:start], word[start + length :]), word[start : start + length]

"""What a translated text lacks: today's names, digits and symbols.

Languages share these, so the tagged source sentences can supply them.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from skfort.corpus import (
    Labels,
    Words,
    find_spans,
    flatten,
    offsets_of,
    sentence_of,
    unflatten,
)
from skfort.signals import Categories, has_letters

_SYMBOL_COPIES = 5  # Of each symbol or number at most, so that commas do not drown "%".
_SYMBOL_SHARE = 0.25  # Of the sentences are copied to hold one.
_OTHER_TYPE = 0.2  # The share of names that give way to a name of any type.
_SOURCE_TOKENS = 100_000
_OPENS_SENTENCE = re.compile(r"[^\w,]+")


class TaggedText(NamedTuple):
    """Sentences and their tags."""

    X: list[Any]
    y: list[Any]

    def joined(self, *others: "TaggedText") -> "TaggedText":
        """Return these sentences, followed by the others."""
        return TaggedText(*map(flatten, zip(self, *others, strict=True)))


def look_like_names(text: list[Any]) -> np.ndarray:
    """Return which tokens have a capital that the start of a sentence does not explain.

    A word that has it only there counts if it is written so elsewhere. Headlines and
    words that mostly lack the capital do not count.
    """
    words, offsets = Words.of(text), offsets_of(text)
    lowered = words.lowered()
    pairs = list(zip(words.forms, lowered, strict=True))
    has_capital = np.array([form != low for form, low in pairs], bool)[words.codes]
    has_inner = np.array(
        [f[1:] != low[1:] and not f.isupper() for f, low in pairs], bool
    )
    is_mark = np.array([bool(_OPENS_SENTENCE.fullmatch(f)) for f in words.forms], bool)
    is_first = np.roll(is_mark[words.codes], 1)
    is_first[offsets[:-1][np.diff(offsets) > 0]] = True
    has_lower = [any(map(str.islower, sentence)) for sentence in text]
    is_plain = np.repeat(np.array(has_lower, bool), np.diff(offsets))
    is_telling = is_plain & (~is_first | has_inner[words.codes])
    codes = np.unique(np.array(lowered, object), return_inverse=True)[1][words.codes]
    balance = np.bincount(codes, is_telling * (2 * has_capital - 1))
    return has_capital & (balance[codes] > 0)


def name_types(source: TaggedText) -> list[str]:
    """Return the types of span that mostly start with a capital."""
    spans, tokens = find_spans(source.y), flatten(source.X)
    has_capital = np.array([tokens[i] != tokens[i].lower() for i in spans.starts], bool)
    return [
        name
        for number, name in enumerate(spans.type_names)
        if 4 * has_capital[spans.types == number].sum() > 3 * sum(spans.types == number)
    ]


def with_symbols(
    text: TaggedText, source: TaggedText, random: np.random.RandomState
) -> TaggedText:
    """Return copies of some sentences, each with a number or symbol of the source."""
    tokens, labels = flatten(source.X), Labels.from_tags(source.y)
    rows = np.flatnonzero(labels.known & ~has_letters(Words.of(source.X)))
    copies: dict[str, list[int]] = {}
    for row in random.permutation(rows):
        copies.setdefault(tokens[row], []).append(row)
    chosen = flatten(rows[:_SYMBOL_COPIES] for rows in copies.values())
    made, tags = TaggedText([], []), labels.flat
    for row in random.permutation(chosen)[: int(_SYMBOL_SHARE * len(text.X))]:
        host = random.randint(len(text.X))
        at = random.randint(len(text.X[host]) + 1)
        for new, old, value in zip(made, text, (tokens[row], tags[row]), strict=True):
            new.append([*old[host][:at], value, *old[host][at:]])
    return made


def with_other_names(
    text: TaggedText,
    source: TaggedText,
    types: list[str],
    categories: Categories,
    random: np.random.RandomState,
) -> TaggedText:
    """Return copies of the sentences that have names, with the source's names instead.

    A tagger would otherwise learn a book's few names by heart, and not their contexts.
    A prefix before the capital, as in Zulu "uJesu", stays.
    """
    names = _names_by_type(source, types)
    if not names:
        return TaggedText([], [])
    every_name = flatten(names.values())
    spans, offsets = find_spans(text.y), offsets_of(text.X)
    tokens = [[token] for token in flatten(text.X)]
    tags: list[list[Any]] = [[tag and "O"] for tag in flatten(text.y)]
    changed = set()
    for start, stop, number in zip(*spans[:3], strict=True):
        kind, words = spans.type_names[number], flatten(tokens[start:stop])
        if kind in names:
            pool = every_name if random.rand() < _OTHER_TYPE else names[kind]
            prefix = prefix_of(words[0])
            kind, (first, *rest) = pool[random.randint(len(pool))]
            words = [prefix + first, *rest]
            changed.add(sentence_of(offsets, start))
        empty: list[Any] = [[]] * (stop - start - 1)
        tokens[start:stop] = [words, *empty]
        tags[start:stop] = [[f"B-{kind}"] + [f"I-{kind}"] * (len(words) - 1), *empty]
    X, y = (
        [*map(flatten, unflatten(parts, offsets)[sorted(changed)])]
        for parts in (tokens, tags)
    )
    return TaggedText(X, categories.spell(y) if y else y)


def sample_of(source: TaggedText, random: np.random.RandomState) -> TaggedText:
    """Return so few of the source's sentences that they do not drown the others."""
    order = random.permutation(len(source.X))
    rows = order[np.diff(offsets_of(source.X))[order].cumsum() <= _SOURCE_TOKENS]
    return TaggedText(*([part[row] for row in rows] for part in source))


def _names_by_type(source: TaggedText, types: list[str]) -> dict[str, list[Any]]:
    spans, tokens = find_spans(source.y), flatten(source.X)
    names: dict[str, dict[Any, None]] = {}
    for start, stop, number in zip(*spans[:3], strict=True):
        if (kind := spans.type_names[number]) in types:
            names.setdefault(kind, {})[kind, tuple(tokens[start:stop])] = None
    return {kind: list(distinct) for kind, distinct in names.items()}


def prefix_of(word: str) -> str:
    """Return what stands before a name's capital, as in Zulu "uJesu"."""
    capitals = [at for at, letter in enumerate(word) if letter.isupper()]
    return word[: capitals[-1]] if capitals and not word.isupper() else ""

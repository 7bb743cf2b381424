"""The tagged sentences from which the new language is learnt."""

from collections import Counter
from typing import Any

import numpy as np

from skfort.corpus import Labels, Words, flatten, object_array, offsets_of, unflatten
from skfort.multilingual._parallel_text._gaps import (
    TaggedText,
    look_like_names,
    name_types,
    sample_of,
    with_other_names,
    with_symbols,
)
from skfort.signals import Projection, has_letters


def lessons_from(
    projection: Projection, source: TaggedText, random: np.random.RandomState
) -> TaggedText:
    """Return the translation with its projected tags, and what it lacks.

    The tags of `source` are spelt as the projection's are.
    """
    categories, sentences = projection.categories, projection.sentences
    tags, offsets = object_array(flatten(projection.tags())), offsets_of(sentences)
    if categories.scheme is None:
        symbols = _symbol_tags(sentences, source)
        tags = np.where(np.equal(symbols, None), tags, symbols)  # type: ignore[call-overload]
        text = TaggedText(sentences, unflatten(tags.tolist(), offsets).tolist())
        return text.joined(with_symbols(text, source, random))
    if not (types := name_types(source)):
        return TaggedText(sentences, unflatten(tags.tolist(), offsets).tolist())
    if _capitals_mark_names(projection):  # The source tagger misses unfamiliar names.
        tags[look_like_names(sentences) & _is_outside(projection)] = None
    text = TaggedText(sentences, unflatten(tags.tolist(), offsets).tolist())
    renamed = with_other_names(text, source, types, categories, random)
    return text.joined(renamed, sample_of(source, random))


def plain_tags(raw: list[Any], projection: Projection, source: TaggedText) -> list[Any]:
    """Return what the look of raw tokens tells: symbols' tags, or where names are."""
    categories = projection.categories
    if categories.scheme is None:
        tags = _symbol_tags(raw, source)
    else:
        tags = np.full(offsets_of(raw)[-1], None)
        if name_types(source) and _capitals_mark_names(projection):
            is_inside = categories.merge(np.eye(len(categories.classes)))[:, -1] == 0
            tags[look_like_names(raw)] = frozenset(categories.classes[is_inside])
    return unflatten(tags.tolist(), offsets_of(raw)).tolist()


def _symbol_tags(text: list[Any], source: TaggedText) -> np.ndarray:
    """Return the source's tags of the tokens without a letter, and else None."""
    labels = Labels.from_tags(source.y)
    rows = labels.known & ~has_letters(Words.of(source.X))
    symbols = map(_symbol, object_array(flatten(source.X))[rows])
    counts: dict[str, Counter[Any]] = {}
    for symbol, tag in zip(symbols, labels.flat[rows], strict=True):
        counts.setdefault(symbol, Counter())[tag] += 1
    usual = {symbol: tags.most_common(1)[0][0] for symbol, tags in counts.items()}
    words = Words.of(text)
    return object_array([usual.get(_symbol(form)) for form in words.forms])[words.codes]


def _symbol(token: str) -> str:
    return "0" if token.isdecimal() else token


def _is_outside(projection: Projection) -> np.ndarray:
    return projection.probabilities[:, :-1].sum(axis=1) < 0.5


def _capitals_mark_names(projection: Projection) -> bool:
    """Tell whether capitals in the translation mark names, unlike in German."""
    rows = np.flatnonzero(look_like_names(projection.sentences))
    codes = Words.of(projection.sentences).codes[rows]
    distinct = rows[np.unique(codes, return_index=True)[1]]
    return 3 * (~_is_outside(projection)[distinct]).sum() > len(distinct)

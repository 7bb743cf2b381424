"""Short forms that a document defines, as in "Von Hippel-Lindau disease (VHL)".

A list cannot hold them, since each document makes up its own. But a short form names
the same thing as the span that it follows, wherever that document uses it.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from skfort.corpus import Spans, find_spans, flatten, offsets_of, passage_offsets
from skfort.weak._inventory import TagInventory

_OPENING, _CLOSING = {"(", "\uff08", "-LRB-"}, {")", "\uff09", "-RRB-", ",", ";"}
_MAX_CHARACTERS = 10
_MARGIN = 2.0  # By which a short form's tag beats the others.


def _abbreviates(short: str, words: list[str]) -> bool:
    """Tell whether `short` has a capital, and picks its letters from the words."""
    letters = [letter for letter in short.casefold() if letter.isalpha()]
    if len(short) > _MAX_CHARACTERS or short == short.lower() or not letters:
        return False
    text = " ".join(words).casefold()
    start = re.search(rf"\b{letters[0]}", text)  # The first one must start a word.
    remaining = iter(text[start.start() :] if start else "")
    return all(letter in remaining for letter in letters)


def _definitions(tokens: list[str], spans: Spans) -> Iterator[tuple[int, int]]:
    """Yield the position of each short form in brackets, and its span's type."""
    for start, stop, kind in zip(*(part.tolist() for part in spans[:3]), strict=True):
        if stop + 2 < len(tokens) and tokens[stop] in _OPENING:
            short, after = tokens[stop + 1 : stop + 3]
            if after in _CLOSING and _abbreviates(short, tokens[start:stop]):
                yield stop + 1, kind


def _find_uses(sentences: list[Any], spans: Spans) -> Spans:
    """Return each use of a short form in the document that defines it for a span."""
    tokens, offsets = flatten(sentences), offsets_of(sentences)
    bounds = offsets[passage_offsets(sentences)]
    defined: dict[int, dict[str, int]] = {}
    for position, kind in _definitions(tokens, spans):
        # The span's last token and the closing bracket must share a sentence.
        first, last = offsets.searchsorted([position - 2, position + 1], "right")
        if first == last:
            passage = int(bounds.searchsorted(position, "right")) - 1
            defined.setdefault(passage, {})[tokens[position]] = kind
    uses = [
        (position, types[tokens[position]])
        for passage, types in defined.items()
        for position in range(bounds[passage], bounds[passage + 1])
        if tokens[position] in types
    ]
    starts, kinds = np.array(uses, np.intp).reshape(-1, 2).T
    return Spans(starts, starts + 1, kinds, spans.type_names)


def favour_short_forms(
    scores: np.ndarray, sentences: list[Any], tags: TagInventory
) -> np.ndarray:
    """Raise scores in place, so that each defined short form is a span of its type."""
    if tags.scheme is None or not len(scores):
        return scores
    best = tags.best(scores, offsets_of(sentences))
    spans = find_spans(best, plain_types=tags.scheme == "IO")
    uses = _find_uses(sentences, spans)
    # One that is part of a longer span, as in "VHL disease", stays there.
    owners = spans.starts.searchsorted(uses.starts, "right") - 1
    starts, stops = spans.starts[owners], spans.stops[owners]
    is_free = (stops - starts == 1) | (uses.starts < starts) | (stops <= uses.starts)
    names = np.array([*map(str.casefold, uses.type_names)], object)[uses.types[is_free]]
    chosen = tags.places()[0] & (tags.types == names[:, None])
    rows = scores[uses.starts[is_free]]
    least = np.where(chosen, -np.inf, rows).max(axis=1, keepdims=True) + _MARGIN
    scores[uses.starts[is_free]] = np.where(chosen, np.maximum(rows, least), rows)
    return scores

"""Which sentences a writer of columns must read back, to know that none changes.

A reader learns its layout from a file's first sentences, and then takes plain cells
and comments as they stand.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, filterfalse
from typing import Any

from skfort.corpus import flatten
from skfort.io._columns._conll import N_SAMPLED_SENTENCES
from skfort.io._columns._draft import Notes
from skfort.io._columns._table import N_SAMPLED_LINES
from skfort.io._records import UNKNOWN

_is_plain_word = re.compile(
    r'"|(?![\s#"\ufeff]|-DOCSTART-)[^\t\n\r\0]++(?<!\s)'
).fullmatch
_is_plain_key = re.compile(r"(?!newdoc)\w+").fullmatch


def teaches_layout(n_sentences: int, n_tokens: int) -> bool:
    """Tell whether so much is all that `read_conll` learns a layout from."""
    return n_sentences >= N_SAMPLED_SENTENCES and n_tokens >= N_SAMPLED_LINES


def first_rows(X: list[Any]) -> range:
    """Return the sentences from which `read_conll` learns a layout."""
    sizes = enumerate(accumulate(map(len, X)), 1)
    return range(next((n for n, size in sizes if teaches_layout(n, size)), len(X)))


def doubtful_rows(
    X: list[Any], notes: list[Notes], columns: dict[str, list[Any]]
) -> set[int]:
    """Return the sentences with a word, a value or a comment that is not plain."""
    rows = {
        row
        for row, own in enumerate(notes)
        if not X[row] or (own and not _are_plain(own))
    }
    rows.update(_holding(X, set(filterfalse(_is_plain_word, set().union(*X)))))
    for name, column in columns.items():
        kinds = {int if name == "head" else str, type(None)}
        if not kinds.issuperset(map(type, values := flatten(column))):
            return set(range(len(X)))
        if name != "head":
            known = set(values) - {None}
            odd = {*filterfalse(_is_plain_word, known), *known & {UNKNOWN}}
            rows.update(_holding(column, odd))
    return rows


def _holding(rows: Sequence[Any], odd: set[str]) -> Iterator[int]:
    if odd:
        yield from (at for at, row in enumerate(rows) if not odd.isdisjoint(row))


def _are_plain(notes: Notes) -> bool:
    return all(map(_is_plain_key, notes)) and all(
        text and text.isprintable() and text == text.strip() for text in notes.values()
    )

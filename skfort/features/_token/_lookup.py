"""Kernels that turn attribute values into sparse rows of feature columns.

A feature is a row of `keys`: its template's number, then the value of each of the
template's parts. Its column is that row's index. `slots` is an open-addressing hash
table of those indices, at most a third full.
"""

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import item, prefetch

MAX_PARTS = 3
ABSENT = -1
_LOOKAHEAD = 24


def empty_slots(n_entries: int) -> np.ndarray:
    """Return a hash table with room for `n_entries`, as a matrix of one row."""
    return np.full((1, 1 << (3 * n_entries).bit_length()), ABSENT, np.int32)


@kernel
def first_slot(slots: np.ndarray, digest: int) -> np.uint64:
    """Return where the search for an entry starts."""
    mixed = np.uint64(digest) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(32)) & np.uint64(slots.size - 1)


@kernel
def _key_slot(slots: np.ndarray, keys: np.ndarray, row: int) -> np.uint64:
    digest = item(keys, row, 0) * 0x2545F4914F6CDD1D + item(keys, row, 1)
    return first_slot(slots, digest ^ (digest >> 32))


@kernel
def find_columns(
    slots: np.ndarray,
    keys: np.ndarray,
    n_keys: int,
    grow: bool,
    queries: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write the column of each row of `queries` to `found`, or -1 if it has none.

    Both come as pairs of 64-bit numbers, and `keys` has at least one row. With `grow`,
    new features are added to it. Return how many it then holds.
    """
    # Each look-up waits for memory twice, so later ones are started early.
    for query in range(len(queries)):
        found[query] = _key_slot(slots, queries, query)
    for query in range(len(queries)):
        if query + 2 * _LOOKAHEAD < len(queries):
            prefetch(slots, 0, found[query + 2 * _LOOKAHEAD])
            prefetch(keys, item(slots, 0, found[query + _LOOKAHEAD]), 0)
        slot, low, high = found[query], item(queries, query, 0), item(queries, query, 1)
        while True:
            column = item(slots, 0, slot)
            row = column + (column == ABSENT)
            difference = (item(keys, row, 0) ^ low) | (item(keys, row, 1) ^ high)
            # The CPU cannot predict a hit or a miss, so one branch covers both.
            if not difference & ~(column >> 31):
                break
            slot = (slot + 1) & (slots.size - 1)
        if grow and column == ABSENT:
            slots[0, slot] = column = n_keys
            keys[n_keys, 0], keys[n_keys, 1] = low, high
            n_keys += 1
        found[query] = column
    return n_keys


@kernel
def forget_columns(slots: np.ndarray, keys: np.ndarray, first: int, stop: int) -> None:
    """Free the slots of the newest features. No older one was probed past them."""
    for column in range(first, stop):
        slot = _key_slot(slots, keys, column)
        while slots[0, slot] != column:
            slot = (slot + np.uint64(1)) & np.uint64(slots.size - 1)
        slots[0, slot] = ABSENT


@kernel
def simple_queries(values: np.ndarray, parts: np.ndarray, queries: np.ndarray) -> None:
    """Write the key of each word under each template that has at most one part.

    `values` has the shape (n_words, n_attributes). `parts` has a row for each template,
    which holds the attribute and the offset of each part.
    """
    for word in range(len(values)):
        for template in range(len(parts)):
            query = np.uint64(word * len(parts) + template)
            queries[query, 0] = template
            queries[query, 1] = queries[query, 2] = queries[query, 3] = 0
            attribute = item(parts, template, 0)
            if attribute != ABSENT:
                queries[query, 1] = item(values, word, attribute)


@kernel
def _word_at(words: np.ndarray, place: int, first: int, stop: int, n_rows: int) -> int:
    """Return the row of `values` for a place in or beyond the sentence."""
    if place < first:
        return n_rows - 2
    return words[np.uint64(place)] if place < stop else n_rows - 1


@kernel
def conjunction_queries(
    words: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    parts: np.ndarray,
    n_simple: int,
    queries: np.ndarray,
) -> None:
    """Write the key of each token under each template after the first `n_simple`."""
    query = np.uint64(0)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(first, stop):
            for template in range(n_simple, len(parts)):
                queries[query, 0] = template
                for part in range(MAX_PARTS):
                    attribute, value = item(parts, template, 2 * part), 0
                    if attribute != ABSENT:
                        place = token + item(parts, template, 2 * part + 1)
                        word = _word_at(words, place, first, stop, len(values))
                        value = item(values, word, attribute)
                    queries[query, 1 + part] = value
                query += np.uint64(1)


@kernel
def write_rows(
    words: np.ndarray,
    offsets: np.ndarray,
    parts: np.ndarray,
    by_word: np.ndarray,
    by_token: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Append the columns that the two kinds of query found to the tokens' rows."""
    n_rows, n_simple = by_word.shape
    entry, query = np.uint64(starts[offsets[0]]), np.uint64(0)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(first, stop):
            for template in range(n_simple):
                place = token + item(parts, template, 1)
                word = _word_at(words, place, first, stop, n_rows)
                columns[entry] = column = item(by_word, word, template)
                entry += np.uint64(column != ABSENT)
            for _ in range(n_simple, len(parts)):
                columns[entry] = column = by_token[query]
                entry += np.uint64(column != ABSENT)
                query += np.uint64(1)
            starts[token + 1] = entry


@kernel
def count_columns(columns: np.ndarray, first: int, counts: np.ndarray) -> None:
    """Count the columns from `first` on."""
    for column in columns:
        if column >= first:
            counts[np.uint64(column - first)] += 1


@kernel
def renumber(
    starts: np.ndarray, columns: np.ndarray, first: int, numbers: np.ndarray
) -> None:
    """Give the columns from `first` on new numbers in place. -1 drops a column."""
    read = written = np.uint64(0)
    for token in range(1, len(starts)):
        while read < np.uint64(starts[token]):
            number = columns[read]
            if number >= first:
                number = numbers[np.uint64(number - first)]
            columns[written] = number
            written += np.uint64(number != ABSENT)
            read += np.uint64(1)
        starts[token] = written

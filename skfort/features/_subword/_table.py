"""A compact table of the pieces' vectors, and the vectors of words made from it.

Each dimension takes 4 bits. A row's low half-bytes hold the first half of a vector,
and its high ones the rest.
"""

from collections.abc import Sequence

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import lower_case
from skfort.features._subword._cutting import (
    PieceCutter,
    Room,
    Tables,
    as_lines,
    cut_line,
    line_starts,
    make_room,
)
from skfort.features._subword._trie import prefetch_path, whole_piece

_MIDDLE = 7.5  # Of the 16 levels.
_STEP = 0.335  # In standard deviations. It rounds a normal variable with least error.
_LAST_WEIGHT = 2.0  # A word's ending says most about its part of speech.
# A word of so few pieces gains little from another spelling, unless that is one piece.
_FEW_PIECES = 2
# These three are in the units of log probabilities.
_WRITTEN_BONUS = 4.0  # For the spelling that the text has.
_TEMPERATURE = 3.0
_MISSING_BYTE = 10.0  # Or a spelling would gain by the letters that no piece covers.


def compress(
    embeddings: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed principal components, and the size of a step in each."""
    lengths = np.linalg.norm(embeddings, axis=1, keepdims=True)
    centred = embeddings / np.where(lengths > 0, lengths, 1)
    centred -= centred.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :n_components]
    # The sign of an axis is arbitrary, and must not depend on the machine.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    components = centred @ axes
    steps = _STEP * components.std(axis=0)
    levels = np.rint(components / np.where(steps > 0, steps, 1) + _MIDDLE)
    codes = levels.clip(0, 2 * _MIDDLE).astype(np.uint8)
    low, high = np.hsplit(np.pad(codes, [(0, 0), (0, len(steps) % 2)]), 2)
    return low | high << 4, steps


def spellings(words: Sequence[str]) -> str:
    """Return lines of the words as written, then in lower case, then capitalised."""
    lowered = lower_case(lines := as_lines(words))
    return f"{lines}{lowered}{lowered.title()}"


def pool(
    cutter: PieceCutter, table: np.ndarray, steps: np.ndarray, words: Sequence[str]
) -> np.ndarray:
    """Return the vector of each word."""
    text = cutter.encode(spellings(words))
    vectors = np.empty((len(words), len(steps)), np.float32)
    found, total = (
        np.empty(len(text), np.int32),
        np.zeros(2 * table.shape[1], np.float32),
    )
    lines = text, line_starts(text)
    _pool_lines(cutter.tables, *lines, make_room(), found, table, steps, total, vectors)
    return vectors


@kernel
def _pool_lines(
    tables: Tables,
    text: np.ndarray,
    starts: np.ndarray,
    room: Room,
    found: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
    total: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Average each word's spellings, weighted by how likely their pieces are."""
    for word in range(len(vectors)):
        for later in range(word + 1, len(starts) - 1, len(vectors)):
            prefetch_path(tables[1], text, starts[later], starts[later + 1] - 1)
        second, third = word + len(vectors), word + 2 * len(vectors)
        written = text[starts[word] : starts[word + 1] - 1]
        lowered = text[starts[second] : starts[second + 1] - 1]
        titled = text[starts[third] : starts[third + 1] - 1]
        pieces = found[: cut_line(tables, written, room, found)]
        best = _score(tables, pieces, len(written)) + _WRITTEN_BONUS
        _scale(total, 0.0)
        _add_mean(table, pieces, 1.0, total)
        is_usual = _equal(written, lowered) or _equal(written, titled)
        is_known = is_usual and len(pieces) <= _FEW_PIECES
        for line in (lowered, titled):
            if _equal(line, written):
                continue
            if not is_known:
                pieces = found[: cut_line(tables, line, room, found)]
            elif whole_piece(tables[1], line, found):
                pieces = found[:1]
            else:
                continue
            score = _score(tables, pieces, len(line))
            if score > best:  # Keeps the weights at most 1, however long the word.
                _scale(total, np.exp((best - score) / _TEMPERATURE))
                best = score
            _add_mean(table, pieces, np.exp((score - best) / _TEMPERATURE), total)
        _write_scaled(total, steps, vectors[word])


@kernel
def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    if len(first) != len(second):
        return False
    position = 0
    while position < len(first) and first[position] == second[position]:
        position += 1
    return position == len(first)


@kernel
def _score(tables: Tables, pieces: np.ndarray, n_bytes: int) -> float:
    """Return the log probability of a spelling."""
    _, _, scores, sizes = tables
    score = -_MISSING_BYTE * n_bytes
    for place in range(len(pieces)):
        piece = pieces[place]
        score += scores[piece] + _MISSING_BYTE * sizes[piece]
    return score


@kernel
def _scale(vector: np.ndarray, factor: float) -> None:
    for column in range(len(vector)):
        vector[column] *= np.float32(factor)


@kernel
def _add_mean(
    table: np.ndarray, pieces: np.ndarray, weight: float, total: np.ndarray
) -> None:
    """Add `weight` times the weighted mean of the pieces' levels to `total`."""
    low, high, middle = total, total[table.shape[1] :], np.float32(_MIDDLE)
    weight /= len(pieces) - 1 + _LAST_WEIGHT
    for place in range(len(pieces)):
        row = table[pieces[place]]
        share = np.float32(weight * (_LAST_WEIGHT if place == len(pieces) - 1 else 1))
        for column in range(len(row)):
            low[column] += share * (np.float32(np.int32(row[column] & 15)) - middle)
        for column in range(len(row)):
            high[column] += share * (np.float32(np.int32(row[column] >> 4)) - middle)


@kernel
def _write_scaled(total: np.ndarray, steps: np.ndarray, vector: np.ndarray) -> None:
    """Turn levels into a vector whose mean square is 1, unless it is all zeros."""
    squares = np.float32(0)
    for column in range(len(vector)):
        vector[column] = total[column] * steps[column]
        squares += vector[column] * vector[column]
    if squares > 0:
        _scale(vector, np.sqrt(len(vector) / squares))

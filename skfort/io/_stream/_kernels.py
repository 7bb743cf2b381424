"""Loops over the UTF-8 bytes of a piece of columns, which ends with a line end."""

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel

_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _HYPHEN, _DOT, _EQUALS = b'\t\n "#-.='
_ZERO, _NINE = b"09"
_DOCSTART = np.frombuffer(b"-DOCSTART-", np.uint8)
_NO_WORD, _ILLEGIBLE = 0, -1


@allocating_kernel
def find_marks(codes: np.ndarray, separator: int) -> tuple[np.ndarray, np.ndarray]:
    """Return where each cell starts, and which cell starts each line.

    Both have one more item, for the end. Where spaces separate, tabs do too.
    """
    other = _TAB if separator == _SPACE else separator
    marks = np.empty(len(codes) + 2, np.int32)
    line_marks = np.empty(len(codes) + 2, np.int32)
    marks[0] = line_marks[0] = 0
    n_marks = np.uint64(1)
    for at in range(len(codes)):  # With no branch, which would often be mispredicted.
        code = codes[at]
        marks[n_marks] = at + 1
        n_marks += np.uint64((code == separator) | (code == other) | (code == _NEWLINE))
    n_lines = np.uint64(1)
    for cell in range(1, np.int64(n_marks)):
        line_marks[n_lines] = cell
        n_lines += np.uint64(codes[marks[cell] - 1] == _NEWLINE)
    return marks[:n_marks], line_marks[:n_lines]


@kernel
def _word_id(codes: np.ndarray, start: int, stop: int) -> int:
    """Return the number in a cell, or `_NO_WORD` for such as "1-2" and "3.1"."""
    number, n_digits, is_word = 0, 0, True
    for at in range(start, stop):
        code = codes[at]
        if _ZERO + (n_digits == 0) <= code <= _NINE and n_digits < 9:
            number, n_digits = 10 * number + (code - _ZERO), n_digits + 1
        elif n_digits and is_word and code in (_HYPHEN, _DOT):
            n_digits, is_word = 0, False
        else:
            return _ILLEGIBLE
    if not n_digits:
        return _ILLEGIBLE
    return number if is_word else _NO_WORD


@kernel
def _starts_document(codes: np.ndarray, begin: int) -> bool:
    at = 0
    while at < len(_DOCSTART) and codes[begin + at] == _DOCSTART[at]:
        at += 1
    return at == len(_DOCSTART)


@kernel
def take_words(
    codes: np.ndarray,
    marks: np.ndarray,
    line_marks: np.ndarray,
    shape: tuple[int, int, bool, bool, bool],
    words: np.ndarray,
    lines: np.ndarray,
    keys: np.ndarray,
) -> tuple[int, int, int]:
    """Copy out the words, the line of each, and what may be comments.

    `shape` has the width, the words' column, and whether the rows are numbered, have
    spaces between their cells and are CoNLL-U. A tab follows each word, and a line
    end each sentence. Returns how much of the three arrays is filled, or -1s at the
    first row that takes any judgement to read.
    """
    width, column, numbered, spaced, is_conllu = shape
    size = n_tokens = key_size = n_rows = n_words = 0
    at_top = True
    for line in range(len(line_marks)):
        first = line_marks[line]
        begin = marks[first]
        is_blank = begin == len(codes) or codes[begin] == _NEWLINE
        if is_blank or (not is_conllu and _starts_document(codes, begin)):
            if n_rows and not n_words:
                return -1, -1, -1
            if n_rows:
                words[size - 1] = _NEWLINE
            n_rows, n_words, at_top = 0, 0, True
            continue
        at_top = at_top and codes[begin] == _HASH
        if at_top:
            end = begin
            while codes[end] != _NEWLINE and not (is_conllu and codes[end] == _EQUALS):
                end += 1
            key_size += _copy(codes[begin : end + 1], keys[key_size:])
            if is_conllu:  # Elsewhere it may be a hashtag.
                continue
        n_rows += 1
        if line_marks[line + 1] - first != width:
            return -1, -1, -1
        for cell in range(first, first + width * spaced):
            if marks[cell] + 1 == marks[cell + 1]:
                return -1, -1, -1
        if numbered:
            number = _word_id(codes, begin, marks[first + 1] - 1)
            if number == _NO_WORD:
                continue
            if number != n_words + 1:
                return -1, -1, -1
        start, stop = marks[first + column], marks[first + column + 1] - 1
        is_quoted = codes[start] == _QUOTE == codes[stop - 1] and stop - start > 2
        if codes[start] <= _SPACE or codes[stop - 1] <= _SPACE or is_quoted:
            return -1, -1, -1
        size += _copy(codes[start:stop], words[size:]) + 1
        words[size - 1], lines[n_tokens] = _TAB, line
        n_tokens, n_words = n_tokens + 1, n_words + 1
    return size, n_tokens, key_size


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> int:
    for at in range(len(source)):
        target[at] = source[at]
    return len(source)


@kernel
def splice(
    old: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    new: np.ndarray,
    joined: np.ndarray,
) -> int:
    """Copy `old` with each stretch replaced by a line of `new`. Return the size."""
    size = kept_from = at = 0
    for index in range(len(starts)):
        size += _copy(old[kept_from : starts[index]], joined[size:])
        while new[at] != _NEWLINE:
            joined[size] = new[at]
            size, at = size + 1, at + 1
        kept_from, at = stops[index], at + 1
    return size + _copy(old[kept_from:], joined[size:])

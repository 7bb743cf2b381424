"""Where the tokens and cells of a piece of text are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skfort.corpus import Sentence, offsets_of
from skfort.inference.jit import allocating_kernel
from skfort.io._conll import Column
from skfort.io._records import DECLARATION, NOT_A_WORD

DECLARED = re.compile(rf"\n({DECLARATION}.*)")
_NEWLINE = ord("\n")
_SPACED_CELL = re.compile("[^ \t]+")


class Layout(NamedTuple):
    """How the lines of a file are laid out."""

    format: str
    columns: Sequence[Column] = ()  # Their names, or their numbers if they have none.
    tokens: Column = 0
    separator: str = "\t"
    header: str | None = None
    # Patterns of what may lie among a sentence's tokens, with the line end before it.
    not_words: str | None = None
    boundary: str | None = None


def conllu_layout(names: Sequence[str]) -> Layout:
    """Return the layout of CoNLL-U with these columns."""
    not_words = None
    if "id" in names:
        before = r"[^\t\n]*\t" * names.index("id")
        not_words = rf"\n{before} *{NOT_A_WORD.pattern} *(?=[\t\n])"
    return Layout("conllu", list(names), "form", not_words=not_words)


def token_lines(
    text: str, starts: list[int], X: list[Sentence], layout: Layout
) -> np.ndarray:
    """Return the line of each token, given the first line of each sentence."""
    if not X:
        return np.zeros(0, int)
    text, skipped = "\n" + text, []
    for pattern in filter(None, (layout.not_words, layout.boundary)):
        line = position = 0
        for found in re.finditer(pattern, text):
            line += text.count("\n", position, position := found.start())
            skipped.append(line)
    offsets = offsets_of(X)
    rows = np.arange(starts[-1] + len(X[-1]) + len(skipped))
    rows = rows[~np.isin(rows, skipped)]
    shifts = np.searchsorted(rows, starts) - offsets[:-1]
    return rows[np.repeat(shifts, np.diff(offsets)) + np.arange(offsets[-1])]


def find_cells(
    data: bytes, lines: np.ndarray, column: int, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """Return where a column starts and stops on each of these lines of UTF-8.

    A column past the last is whatever follows the last cell, which is seldom anything.
    """
    width, separator = len(layout.columns), layout.separator[0]
    codes = np.frombuffer(b"\n" + data, np.uint8)
    is_mark = (codes == _NEWLINE) | (codes == ord(separator))
    if separator == " ":
        is_mark |= codes == ord("\t")
    marks = np.flatnonzero(is_mark)  # In `data`, the places just after the marks.
    line_marks = np.flatnonzero(codes[marks] == _NEWLINE)
    first, last = line_marks[lines], line_marks[lines + 1]
    stops = marks[np.minimum(first + column + 1, last)] - 1
    starts = (
        stops.copy() if column == width else marks[np.minimum(first + column, last)]
    )
    for row in np.flatnonzero(last - first != width).tolist():
        begin, end = marks[first[row]], marks[last[row]] - 1
        cells = _cells(data[begin:end].decode("latin-1"), separator, width)
        start, stop = (cells[-1][1], end - begin) if column == width else cells[column]
        starts[row], stops[row] = begin + start, begin + stop
    return starts, stops


def _cells(line: str, separator: str, width: int) -> list[tuple[int, int]]:
    """Locate the cells of a line with quotes, padding or spare separators."""
    cells = []
    if separator != " ":
        quoted = "" if separator == "\t" else ' *"(?:[^"]|"")*"|'
        pattern = f"(?:^|{separator})({quoted}[^{separator}]*)"
        # The space keeps an empty first cell from hiding the second.
        found = re.finditer(pattern, f" {line}")
        cells = [(max(0, cell.start(1) - 1), cell.end(1) - 1) for cell in found]
    if len(cells) < width:
        cells = [cell.span() for cell in _SPACED_CELL.finditer(line)]
    return [(0, 0)] * (width - len(cells)) + cells[:width]


def splice(data: bytes, starts: np.ndarray, stops: np.ndarray, lines: bytes) -> bytes:
    """Return `data` with each stretch replaced by one of `lines`, without its end."""
    old, new = (np.frombuffer(part, np.uint8) for part in (data, lines))
    return _splice(old, starts, stops, new).tobytes()


@allocating_kernel
def _splice(
    old: np.ndarray, starts: np.ndarray, stops: np.ndarray, new: np.ndarray
) -> np.ndarray:
    joined = np.empty(len(old) + len(new), np.uint8)
    size = kept_from = at = 0
    for index in range(len(starts) + 1):
        kept = old[kept_from : starts[index] if index < len(starts) else len(old)]
        copy = joined[size:]
        for offset in range(len(kept)):
            copy[offset] = kept[offset]
        size += len(kept)
        if index < len(starts):
            while new[at] != _NEWLINE:
                joined[size] = new[at]
                size, at = size + 1, at + 1
            kept_from, at = stops[index], at + 1
    return joined[:size]

"""Where the tokens and cells of a piece of text are."""

import re
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np

from skfort.corpus import Sentence, offsets_of
from skfort.io._columns._conll import Column
from skfort.io._records import DECLARATION, NOT_A_WORD, UNKNOWN

DECLARED = re.compile(rf"\n({DECLARATION}.*)")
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


def _kernels() -> ModuleType:
    """Import numba only now, so that reading a file never waits for it."""
    return import_module("skfort.io._stream._kernels")


class Words(NamedTuple):
    """The words of a piece of text."""

    sentences: list[str]  # With tabs between their words.
    lines: np.ndarray
    # The lines above a sentence that start with "#". Those of CoNLL-U stop at "=".
    keys: str


class Grid:
    """The bytes of a piece of columns, and where each of its cells starts."""

    def __init__(self, text: str, layout: Layout) -> None:
        self._data, self._layout = text.encode(), layout
        self._codes = np.frombuffer(self._data, np.uint8)
        self._marks, self._line_marks = _kernels().find_marks(
            self._codes, ord(layout.separator[0])
        )
        self.n_lines = len(self._line_marks) - 1

    def words(self) -> Words | None:
        """Take out the words, or return None if any row needs a parser's judgement."""
        layout = self._layout
        shape = (
            len(layout.columns),
            layout.columns.index(layout.tokens),
            layout.not_words is not None,
            layout.separator == " ",
            layout.format == "conllu",
        )
        words, keys = np.empty((2, len(self._codes)), np.uint8)
        lines = np.empty(self.n_lines, np.int64)
        size, n_tokens, key_size = _kernels().take_words(
            self._codes, self._marks, self._line_marks, shape, words, lines, keys
        )
        if size < 0:
            return None
        sentences = str(words[:size].data, "utf-8").split("\n")[:-1]
        return Words(sentences, lines[:n_tokens], str(keys[:key_size].data, "utf-8"))

    def _find(self, lines: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return where a column starts and stops on each of these lines.

        A column past the last is what follows the last cell, which is seldom anything.
        """
        width, separator = len(self._layout.columns), self._layout.separator[0]
        marks = self._marks
        first, last = self._line_marks[lines], self._line_marks[lines + 1]
        stops = marks[np.minimum(first + column + 1, last)] - 1
        is_new = column == width
        starts = stops.copy() if is_new else marks[np.minimum(first + column, last)]
        for row in np.flatnonzero(last - first != width).tolist():
            begin, end = marks[first[row]], marks[last[row]] - 1
            cells = _cells(self._data[begin:end].decode("latin-1"), separator, width)
            start, stop = (cells[-1][1], end - begin) if is_new else cells[column]
            starts[row], stops[row] = begin + start, begin + stop
        return starts, stops

    def first_filled(self, lines: np.ndarray, column: int) -> int | None:
        """Return the first of these lines on which a column holds a value."""
        starts, stops = self._find(lines, column)
        doubtful = (stops - starts != 1) | (self._codes[starts] != ord(UNKNOWN))
        for row in np.flatnonzero(doubtful).tolist():
            cell = self._data[starts[row] : stops[row]].decode()
            if cell.strip() not in ("", UNKNOWN):
                return int(lines[row])
        return None

    def replace(self, lines: np.ndarray, column: int, cells: str) -> str:
        """Return the text with new cells, each of which `cells` gives as a line."""
        new = np.frombuffer(cells.encode(), np.uint8)
        joined = np.empty(len(self._codes) + len(new), np.uint8)
        size = _kernels().splice(self._codes, *self._find(lines, column), new, joined)
        return str(joined[:size].data, "utf-8")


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

"""Sorting the lines of a piece of columns into comments, rows and sentences."""

from itertools import repeat

import numpy as np

from skfort.io._columns._dialect import Dialect
from skfort.io._columns._grid import CellGrid, ranges
from skfort.io._columns._syntax import DOCSTART, MISSING_ID, NOT_A_WORD

_NEWLINE, _SPACE, _HASH = b"\n #"


class TokenRows:
    """The rows of a piece of text, grouped into sentences.

    Regular rows are handled together, as arrays. Any other line is shown to the
    dialect. Lines are counted from 0, which is line `first_line` of the file.

    Attributes
    ----------
    grid : CellGrid
    lines : array of int
        The line of each row.
    offsets : array of int
        The first row of each sentence, and then the number of rows.
    first_lines, end_lines : array of int
        The line of each sentence's first row, and the line after its last.
    comments : list of str
        The comments above each sentence, and then those that follow the last.
    boundaries : dict of int to str
        The lines that end a sentence and are not empty.
    non_word_lines : array of int
        The lines that `drop_non_words` has taken out of `lines`.
    """

    def __init__(
        self, text: str, dialect: Dialect, first_line: int = 1, compiled: bool = False
    ) -> None:
        self.dialect, self.first_line = dialect, first_line
        self.grid = grid = CellGrid(text, dialect.separator[:1] or "\t", compiled)
        is_row = grid.first_codes != _NEWLINE
        is_row[: max(0, dialect.n_title_lines + 1 - first_line)] = False
        self.boundaries = self._find_boundaries(is_row)
        is_row[list(self.boundaries)] = False
        comment_lines, comments = self._take_comments(is_row)
        self.lines = np.flatnonzero(is_row)
        self.non_word_lines = self.lines[:0]

        self._is_irregular = grid.widths != dialect.width
        is_spaced = dialect.separator == " "  # Then two spaces are one separator.
        if dialect.special_characters:
            special = grid.lines_holding(dialect.special_characters, is_spaced)
            self._is_irregular[special] = True
        self._fitted: dict[int, list[str]] = {}
        self._fit(np.flatnonzero(self._is_irregular & is_row))

        rows_below = np.searchsorted(self.lines, comment_lines)
        self.offsets = self._find_sentences(rows_below)
        self.first_lines = self.lines[self.offsets[:-1]]
        self.end_lines = self.lines[self.offsets[1:] - 1] + 1
        self.comments = [""] * len(self.offsets)
        sentences = np.searchsorted(self.offsets, rows_below).tolist()
        for text, sentence in zip(comments, sentences, strict=True):
            self.comments[sentence] += text

    def __len__(self) -> int:
        return len(self.first_lines)

    def _find_boundaries(self, is_row: np.ndarray) -> dict[int, str]:
        lines = self.grid.lines_starting_with(self.dialect.boundary_starts)
        lines, is_boundary = lines[is_row[lines]], self.dialect.boundary.fullmatch
        pairs = zip(lines.tolist(), self.grid.line_texts(lines), strict=True)
        return {line: text for line, text in pairs if is_boundary(text)}

    def _take_comments(self, is_row: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Take runs of comments out of `is_row`. Return their first lines and texts."""
        has_hash = is_row & (self.grid.first_codes == _HASH)
        tops = np.flatnonzero(has_hash & ~np.append(False, is_row[:-1]))
        run_ends = np.flatnonzero(has_hash & ~np.append(has_hash[1:], False)) + 1
        runs = self.grid.texts(tops, run_ends[np.searchsorted(run_ends, tops, "right")])
        texts = [*map(self.dialect.comments_in, runs)]
        sizes = np.fromiter(map(str.count, texts, repeat("\n")), int, len(texts))
        is_row[ranges(tops, sizes)] = False
        starts = [n for n, text in self.boundaries.items() if text.startswith(DOCSTART)]
        lines = np.array([*tops[sizes > 0].tolist(), *starts], int)
        texts = [*filter(None, texts), *["# newdoc\n"] * len(starts)]
        order = np.argsort(lines, kind="stable")
        return lines[order], [texts[at] for at in order.tolist()]

    def _find_sentences(self, rows_below_comments: np.ndarray) -> np.ndarray:
        starts = np.zeros(len(self.lines) + 1, bool)
        starts[0] = starts[-1] = starts[rows_below_comments] = True
        if not self.dialect.id_columns:
            starts[1:-1] |= np.diff(self.lines) > 1
        for column in self.dialect.id_columns:
            current = ""
            for row, id_ in enumerate(self.column(column)):
                if id_ and id_ != current and not MISSING_ID.fullmatch(id_):
                    current, starts[row] = id_, True
        return np.flatnonzero(starts)

    def _fit(self, lines: np.ndarray) -> None:
        """Have the dialect split irregular rows."""
        if len(lines):
            texts = self.grid.line_texts(lines)
            cells = map(self.dialect.fit, texts, (lines + self.first_line).tolist())
            self._fitted.update(zip(lines.tolist(), cells, strict=True))
            self._is_irregular[lines] = True

    def column(self, index: int, rows: slice | np.ndarray = slice(None)) -> list[str]:
        """Return the cells of a column, in all rows or in some."""
        lines, codes = self.lines[rows], self.grid.codes
        starts, stops = self.grid.spans(lines, index)
        is_padded = (codes.take(starts) == _SPACE) | (codes.take(stops - 1) == _SPACE)
        is_irregular = self._is_irregular[lines]
        self._fit(lines[is_padded & ~is_irregular])
        cells, fitted = self.grid.read(starts, stops), self._fitted
        odd = np.flatnonzero(is_padded | is_irregular)
        for row, line in zip(odd.tolist(), lines[odd].tolist(), strict=True):
            cells[row] = fitted[line][index]
        return cells

    def drop_non_words(self, id_column: int) -> np.ndarray:
        """Leave out the rows of multiword ranges and empty nodes.

        Returns the ID of each remaining row if it is plainly 1 to 99, or else 0.
        """
        numbers = self.grid.small_numbers(self.lines, id_column)
        numbers[self._is_irregular[self.lines]] = 0
        rows = np.flatnonzero(numbers == 0)
        ids = self.column(id_column, rows)
        rows = rows[np.array([bool(NOT_A_WORD.fullmatch(id_)) for id_ in ids], bool)]
        self.non_word_lines, self.lines = self.lines[rows], np.delete(self.lines, rows)
        self.offsets -= np.searchsorted(rows, self.offsets)
        return np.delete(numbers, rows)

    def line_number(self, row: int) -> int:
        """Return the line of the file that holds a row."""
        return self.first_line + int(self.lines[row])

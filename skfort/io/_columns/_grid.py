"""Finding, reading and replacing the cells of a text, as arrays of UTF-8 bytes.

Only the columns that are asked for become Python strings, which saves most of the time.
"""

import re
from collections.abc import Iterable
from importlib import import_module

import numpy as np

_NEWLINE, _ZERO = b"\n0"
_KERNELS = "skfort.io._columns._kernels"
_SPACED_CELL = re.compile("[^ \t]+")


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Join the ranges with these starts and sizes.

    Examples
    --------
    >>> ranges(np.array([3, 10]), np.array([2, 3])).tolist()
    [3, 4, 10, 11, 12]
    """
    joined = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    joined += np.arange(len(joined))
    return joined


def find_cells(codes: np.ndarray, separator: int) -> tuple[np.ndarray, np.ndarray]:
    """Return where each cell starts, and the first cell of each line.

    Both have one more item, for the end.
    """
    is_start = np.ones(len(codes) + 1, bool)
    np.equal(codes, _NEWLINE, out=is_start[1:])
    line_starts = np.flatnonzero(is_start)
    is_start[1:] |= codes == separator
    cell_starts = np.flatnonzero(is_start)
    return cell_starts, np.searchsorted(cell_starts, line_starts)


def gather(codes: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the bytes of each span as a line."""
    sizes = stops - starts + 1
    joined = codes.take(ranges(starts, sizes))
    joined[sizes.cumsum() - 1] = _NEWLINE
    return joined


class CellGrid:
    """A text, cut at every separator and line end. Lines are counted from 0.

    `compiled` makes it quicker, once numba has been imported.

    Attributes
    ----------
    codes : array of uint8
        The bytes of the text, which end with a line end.
    line_starts : array of int
        Where each line starts in `codes`, and where the last one ends.
    first_codes : array of uint8
        The first byte of each line.
    widths : array of int
        The number of cells on each line.
    """

    def __init__(self, text: str, separator: str, compiled: bool = False) -> None:
        self._data = (text if text.endswith("\n") else text + "\n").encode()
        self._separator = separator
        self.codes = codes = np.frombuffer(self._data, np.uint8)
        find, self._gather = find_cells, gather
        if compiled:
            kernels = import_module(_KERNELS)
            find, self._gather = kernels.find_cells, kernels.gather
        self._cell_starts, self._first_cells = find(codes, ord(separator))
        self.line_starts = self._cell_starts[self._first_cells]
        self.first_codes = codes[self.line_starts[:-1]]
        self.widths = np.diff(self._first_cells)

    def __len__(self) -> int:
        return len(self.widths)

    def texts(self, first_lines: np.ndarray, end_lines: np.ndarray) -> list[str]:
        """Return the text of each range of lines, with its line ends."""
        starts, stops = self.line_starts[first_lines], self.line_starts[end_lines]
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        return [self._data[start:stop].decode() for start, stop in spans]

    def line_texts(self, lines: np.ndarray) -> list[str]:
        """Return the text of each line, without its line end."""
        return self.read(self.line_starts[lines], self.line_starts[lines + 1] - 1)

    def lines_starting_with(self, prefixes: Iterable[str]) -> np.ndarray:
        """Return the lines that start with any of the prefixes."""
        is_found = np.zeros(len(self), bool)
        for prefix in map(str.encode, prefixes):
            lines = (self.first_codes == prefix[0]).nonzero()[0]
            for at in range(1, len(prefix)):
                if not len(lines):
                    break
                lines = lines[self.codes[self.line_starts[lines] + at] == prefix[at]]
            is_found[lines] = True
        return np.flatnonzero(is_found)

    def lines_holding(self, characters: str, empty_cells: bool) -> np.ndarray:
        """Return the lines with any of some ASCII characters, or with empty cells."""
        places = [np.flatnonzero(self.codes == ord(c)) for c in characters]
        if empty_cells:
            places.append(self._cell_starts[:-1][np.diff(self._cell_starts) == 1])
        found = np.concatenate(places)
        return np.searchsorted(self.line_starts, found, "right") - 1

    def spans(self, lines: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return where a column starts and stops on each line, or its last cell."""
        cells = self._first_cells[lines] + np.minimum(column, self.widths[lines] - 1)
        return self._cell_starts[cells], self._cell_starts[1:][cells] - 1

    def exact_spans(
        self, lines: np.ndarray, column: int, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `spans`, also for rows with quotes, padding or spare separators.

        The column after the last is whatever follows the last cell, usually nothing.
        """
        starts, stops = self.spans(lines, column)
        if column == width:
            starts = stops.copy()
        for row in np.flatnonzero(self.widths[lines] != width).tolist():
            begin, end = self.line_starts[lines[row] : lines[row] + 2].tolist()
            # In Latin-1 each character is one byte.
            line = self._data[begin : end - 1].decode("latin-1")
            cells = _locate_cells(line, self._separator, width)
            start, stop = [*cells, (cells[-1][1], len(line))][column]
            starts[row], stops[row] = begin + start, begin + stop
        return starts, stops

    def read(self, starts: np.ndarray, stops: np.ndarray) -> list[str]:
        """Return the text of each span. No span may hold a line end."""
        joined = self._gather(self.codes, starts, stops)
        return str(joined.data, "utf-8").split("\n")[:-1]

    def small_numbers(self, lines: np.ndarray, column: int) -> np.ndarray:
        """Return the number from 1 to 99 in each cell of a column, or else 0."""
        starts, stops = self.spans(lines, column)
        # Bytes wrap around, so any other character than a digit comes out above 9.
        first, last = (
            self.codes.take(starts) - _ZERO,
            self.codes.take(stops - 1) - _ZERO,
        )
        sizes = stops - starts
        is_number = (first > 0) & (first <= 9) & (last <= 9) & (sizes <= 2)
        return (last + 10 * first * (sizes == 2)) * is_number

    def replace(self, starts: np.ndarray, stops: np.ndarray, cells: str) -> str:
        """Return the text with each span replaced by one line of `cells`."""
        new = np.frombuffer(cells.encode(), np.uint8)
        order = np.argsort(starts, kind="stable")
        spans = starts.astype(np.int64), stops.astype(np.int64)
        joined = import_module(_KERNELS).splice(self.codes, *spans, new, order)
        return str(joined.data, "utf-8")


def _locate_cells(line: str, separator: str, width: int) -> list[tuple[int, int]]:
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

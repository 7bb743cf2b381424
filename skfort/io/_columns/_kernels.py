"""Compiled loops over the bytes of a `CellGrid`, for when text is being tagged.

They are imported on first use, so that reading a file never waits for numba.
"""

import numpy as np

from skfort._utils._jit import allocating_kernel, kernel

_NEWLINE = ord("\n")


@allocating_kernel
def find_cells(codes: np.ndarray, separator: int) -> tuple[np.ndarray, np.ndarray]:
    """Return what `_grid.find_cells` does, only sooner."""
    cell_starts = np.empty(len(codes) + 2, np.int32)
    first_cells = np.empty(len(codes) + 2, np.int64)
    cell_starts[0] = first_cells[0] = 0
    n_cells = n_lines = np.uint64(1)
    # The loops have no branch, since it would often be mispredicted.
    for at in range(len(codes)):
        cell_starts[n_cells] = at + 1
        n_cells += np.uint64((codes[at] == separator) | (codes[at] == _NEWLINE))
    for cell in range(1, np.int64(n_cells)):
        first_cells[n_lines] = cell
        n_lines += np.uint64(codes[cell_starts[cell] - 1] == _NEWLINE)
    return cell_starts[:n_cells], first_cells[:n_lines]


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> int:
    for at in range(len(source)):
        target[at] = source[at]
    return len(source)


@allocating_kernel
def gather(codes: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return what `_grid.gather` does, only sooner."""
    joined, size = np.empty((stops - starts).sum() + len(starts), np.uint8), 0
    for span in range(len(starts)):
        size += _copy(codes[starts[span] : stops[span]], joined[size:]) + 1
        joined[size - 1] = _NEWLINE
    return joined


@allocating_kernel
def splice(
    old: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    new: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Return `old` with each span replaced by a line of `new`. `order` sorts them."""
    line_starts = np.zeros(len(starts) + 2, np.int64)
    n_lines = 1
    for at in range(len(new)):
        line_starts[n_lines] = at + 1
        n_lines += new[at] == _NEWLINE
    joined = np.empty(len(old) + len(new), np.uint8)
    size = kept_from = 0
    for span in order:
        size += _copy(old[kept_from : starts[span]], joined[size:])
        size += _copy(new[line_starts[span] : line_starts[span + 1] - 1], joined[size:])
        kept_from = stops[span]
    return joined[: size + _copy(old[kept_from:], joined[size:])]

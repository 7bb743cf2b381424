"""Features from several sources, side by side in one matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import (
    NO_VALUES,
    SparseRows,
    TokenMatrix,
    name_columns,
    name_some_columns,
)


@kernel
def _place_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    numbers: np.ndarray,
    first: int,
    cursors: np.ndarray,
    all_columns: np.ndarray,
    all_values: np.ndarray,
) -> None:
    """Append renumbered sparse rows to wider ones, and advance the rows' cursors.

    Without `numbers`, the columns are counted from `first`.
    """
    for token in range(len(cursors)):
        shift = cursors[token] - starts[token]
        for entry in range(starts[token], starts[token + 1]):
            column = columns[entry]
            number = numbers[column] if len(numbers) else first + column
            all_columns[entry + shift] = number
            if len(values):
                all_values[entry + shift] = values[entry]
        cursors[token] = starts[token + 1] + shift


def side_by_side(
    blocks: Sequence[SparseRows], numbers: Sequence[np.ndarray] | None = None
) -> SparseRows:
    """Join sparse rows. Their columns get `numbers`, or else follow one another."""
    filled = [block for block in blocks if block.n_columns] or blocks[:1]
    if len(filled) == 1:
        return filled[0]
    numbers = numbers or [np.empty(0, np.int32)] * len(blocks)
    starts = np.sum([block.starts for block in blocks], axis=0)
    columns = np.empty(starts[-1], np.int32)
    has_values = any(len(block.values) for block in blocks)
    values = np.ones(starts[-1], np.float32) if has_values else NO_VALUES
    cursors, first = starts[:-1].copy(), 0
    for block, own in zip(blocks, numbers, strict=True):
        _place_rows(*block[:3], own, first, cursors, columns, values)
        first += block.n_columns
    return SparseRows(starts, columns, values, first)


class JoinedColumns:
    """Maps each part's columns to those of the union. Iterating gives their names."""

    def __init__(self, prefixes: list[str], parts: list[TokenMatrix]) -> None:
        self.prefixes = prefixes
        self.names = [part.names for part in parts]
        self.n_dense = [part.dense.shape[1] for part in parts]
        self.numbers = [np.empty(0, np.int32) for _ in parts]
        self.extend(parts)

    def extend(self, parts: list[TokenMatrix]) -> None:
        """Number the parts' new sparse columns after all that are there."""
        for index, part in enumerate(parts):
            first, old = sum(map(len, self.numbers)), self.numbers[index]
            new = first + np.arange(part.rows.n_columns - len(old), dtype=np.int32)
            self.numbers[index] = np.concatenate([old, new])

    def join_matrices(self, parts: list[TokenMatrix]) -> TokenMatrix:
        """Put the parts side by side, without checking or copying more than needed."""
        if [part.rows.n_columns for part in parts] != list(map(len, self.numbers)):
            raise ValueError("A transformer's number of columns has changed since fit.")
        rows = side_by_side([part.rows for part in parts], self.numbers)
        matrix = TokenMatrix(parts[0].sentences, sparse=rows, names=self)
        if blocks := [part.dense for part in parts if part.dense.shape[1]]:
            matrix.dense = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        return matrix

    def name_some(self, columns: list[int]) -> list[str]:
        """Return the names of some columns."""
        found: dict[int, str] = {}
        first = sum(map(len, self.numbers))
        parts = zip(self.prefixes, self.names, self.numbers, self.n_dense, strict=True)
        for prefix, names, numbers, n_dense in parts:
            joined = np.append(numbers, np.arange(first, first := first + n_dense))
            own = np.flatnonzero(np.isin(joined, columns)).tolist()
            spelt = (f"{prefix}__{name}" for name in name_some_columns(names, own))
            found.update(zip(joined[own].tolist(), spelt, strict=True))
        return [found[column] for column in columns]

    def __iter__(self) -> Iterator[str]:
        sparse, dense = np.empty(sum(map(len, self.numbers)), object), []
        for prefix, names, numbers, n_dense in zip(
            self.prefixes, self.names, self.numbers, self.n_dense, strict=True
        ):
            spelt = f"{prefix}__" + name_columns(names, len(numbers) + n_dense)
            sparse[numbers] = spelt[: len(numbers)]
            dense.extend(spelt[len(numbers) :])
        return iter([*sparse, *dense])

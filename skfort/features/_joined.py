"""Features from several sources, side by side in one matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from skfort.corpus import NO_VALUES, SparseRows, TokenMatrix, name_columns
from skfort.features._lookup import place_rows


def side_by_side(
    blocks: Sequence[SparseRows], numbers: Sequence[np.ndarray] | None = None
) -> SparseRows:
    """Join sparse rows. Their columns get `numbers`, or else follow one another."""
    filled = [block for block in blocks if block.n_columns] or blocks[:1]
    if len(filled) == 1:
        return filled[0]
    stops = np.cumsum([block.n_columns for block in blocks])
    if numbers is None:
        numbers = np.split(np.arange(stops[-1], dtype=np.int32), stops[:-1])
    starts = np.sum([block.starts for block in blocks], axis=0)
    columns = np.empty(starts[-1], np.int32)
    has_values = any(len(block.values) for block in blocks)
    values = np.ones(starts[-1], np.float32) if has_values else NO_VALUES
    cursors = starts[:-1].copy()
    for block, own in zip(blocks, numbers, strict=True):
        place_rows(*block[:3], own, cursors, columns, values)
    return SparseRows(starts, columns, values, int(stops[-1]))


class JoinedColumns:
    """Where each part's columns stand in the union. Iterating gives their names."""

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

    def __iter__(self) -> Iterator[str]:
        sparse, dense = np.empty(sum(map(len, self.numbers)), object), []
        for prefix, names, numbers, n_dense in zip(
            self.prefixes, self.names, self.numbers, self.n_dense, strict=True
        ):
            spelt = f"{prefix}__" + name_columns(names, len(numbers) + n_dense)
            sparse[numbers] = spelt[: len(numbers)]
            dense.extend(spelt[len(numbers) :])
        return iter([*sparse, *dense])

"""A constant sparse matrix whose product can be differentiated any number of times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skfort.corpus import SparseRows
from skfort.neural.tensors import Tensors


@dataclass
class SparseMatrix(Tensors):
    """Compressed sparse rows on a device.

    PyTorch's own sparse tensors do not pass through `torch.func`, and its embedding
    bag has no second derivative.
    """

    rows: SparseRows
    starts: Tensor
    columns: Tensor
    values: Tensor

    @classmethod
    def from_rows(cls, rows: SparseRows) -> "SparseMatrix":
        """Return the matrix, on the CPU."""
        values = rows.values if len(rows.values) else np.ones(len(rows.columns), "f")
        arrays = (rows.starts[:-1], rows.columns.astype(np.int64), values)
        return cls(rows, *map(torch.from_numpy, arrays))

    @cached_property
    def T(self) -> "SparseMatrix":
        """The transpose."""
        rows = SparseRows.from_scipy(self.rows.to_scipy().T)
        return SparseMatrix.from_rows(rows).to(self.values.device)

    def curvatures(self, weights: Tensor) -> Tensor:
        """Return a diagonal that bounds ``S.T @ diag(weights) @ S`` from above."""
        sizes = replace(self, values=self.values.abs())
        transposed = replace(self.T, values=self.T.values.abs())
        ones = weights.new_ones(self.rows.n_columns, 1)
        return transposed @ (weights * (sizes @ ones))

    def __matmul__(self, table: Tensor) -> Tensor:
        return _Product.apply(table, self, False)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(table: Tensor, matrix: SparseMatrix, transposed: bool) -> Tensor:
        matrix = matrix.T if transposed else matrix
        return torch.nn.functional.embedding_bag(
            matrix.columns,
            table.detach().contiguous(),
            matrix.starts,
            mode="sum",
            per_sample_weights=matrix.values.to(table.dtype),
        )

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, context.matrix, context.transposed = inputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return (
            _Product.apply(gradient, context.matrix, not context.transposed),
            None,
            None,
        )

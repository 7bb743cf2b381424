"""Tables of counts."""

from typing import Any

import numpy as np
from scipy import sparse


def crosstab(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], values: Any = 1.0
) -> sparse.csr_array:
    """Return the sums of `values` by row and column."""
    return sparse.csr_array(
        (np.broadcast_to(values, len(rows)), (rows, columns)), shape
    )


def sum_by(groups: np.ndarray, values: np.ndarray, n_groups: int = 0) -> np.ndarray:
    """Add up the rows of `values` in each group, by default up to the last one used."""
    rows, n_groups = np.arange(len(groups)), n_groups or groups.max(initial=-1) + 1
    return crosstab(groups, rows, (n_groups, len(rows))) @ values


def shares(counts: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1. Where nothing was counted, zeros stay."""
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals == 0, 1, totals)

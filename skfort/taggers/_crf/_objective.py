"""The likelihood of a whole corpus, with a gradient that no number of threads changes.

Fixed runs of sentences are scored side by side. Then each thread adds their errors to
its own share of the features, so that every sum is taken in the order of the text.
"""

from functools import partial
from typing import Any

import numpy as np

from skfort._utils._jit import kernel
from skfort._utils._simd import aligned_zeros
from skfort.corpus import batches
from skfort.inference.chain import Chain, refresh_potentials
from skfort.parallel import Mapper
from skfort.taggers._crf._kernels import write_errors
from skfort.taggers._crf._linear import Features, add_to_rows
from skfort.taggers._crf._model import CRFModel, kernel_features
from skfort.taggers._crf._problem import Problem, row_blocks

_RUN_TOKENS = 1 << 13
_RUNS_A_THREAD = 4


def _selected(features: Features, is_kept: np.ndarray) -> Features:
    """Return the features with only some of their sparse entries."""
    starts, columns, values, dense = features
    starts = np.flatnonzero(is_kept).searchsorted(starts)
    return starts, columns[is_kept], values[is_kept[: len(values)]], dense


def _without_zeros(features: Features) -> Features:
    """Drop the entries that are 0, such as a dict's false values."""
    if features[2].all():
        return features
    starts, columns, values, dense = _selected(features, features[2] != 0)
    return starts, columns, values[:0] if (values == 1).all() else values, dense


def _shares(features: Features, n_threads: int) -> list[Features]:
    """Deal the sparse features out in turn. The first share has the dense ones too."""
    if n_threads == 1:
        return [features]
    owners, rest = features[1] % n_threads, (*features[:3], features[3][:, :0].copy())
    return [_selected(rest if n else features, owners == n) for n in range(n_threads)]


@kernel
def put(table: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """Write `values` to some `places` of a flat table."""
    for at in range(len(places)):
        table[np.uint64(places[at])] = values[at]


@kernel
def _take(table: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """Move `values` out of some `places` of a flat table, and leave zeros there."""
    for at in range(len(places)):
        place = np.uint64(places[at])
        values[at], table[place] = table[place], 0


class PenalisedLoss:
    """The loss and L2 penalty, as a function of some weights and transitions.

    `places` and `pairs` are their flat places in the model's arrays, in rising order.
    """

    def __init__(
        self,
        model: CRFModel,
        problem: Problem,
        places: np.ndarray,
        pairs: np.ndarray,
        dtype: Any = np.float64,
        threads: tuple[int, Mapper] = (1, map),
    ) -> None:
        matrix, (n_threads, self._map) = problem.matrix, threads
        self._places, self._pairs, self._l2 = places, pairs, problem.l2 or 0.0
        chain, codes, self._first_cost = problem.chain(model, dtype)
        self._features = _without_zeros(kernel_features(matrix))
        self._shares = _shares(self._features, n_threads)
        self._targets = matrix.offsets, codes, problem.token_weights
        n_features, width = model.weights.shape
        self._weights = aligned_zeros(n_features, width, dtype)
        # Only `places` are ever read, so the rest may grow without being cleared.
        self._gradient = aligned_zeros(n_features, width, dtype)
        runs = [np.r_[run] for run in batches(matrix.offsets, _RUN_TOKENS)]
        calls = [[r[p] for p in problem.calls(model, matrix.offsets, r)] for r in runs]
        size = min(len(runs), 1 if n_threads == 1 else _RUNS_A_THREAD * n_threads)
        self._batches = [calls[at : at + size] for at in range(0, len(runs), size)]
        self._chain = chain = chain._replace(transitions=chain.transitions.copy())
        self._chains = [chain, *(chain.with_own_workspace() for _ in range(size - 1))]
        n_rows = max(len(range(*self._tokens(batch))) for batch in self._batches)
        self._errors = aligned_zeros(n_rows, width, dtype)
        ends = [block.stop * width for block in row_blocks(model.weights)]
        cuts = np.union1d(
            places.searchsorted(ends),
            np.linspace(0, len(places), n_threads + 1).astype(int),
        )
        self._blocks = [*map(slice, cuts, cuts[1:])]

    def _tokens(self, batch: list[list[np.ndarray]]) -> tuple[int, int]:
        offsets = self._targets[0]
        return offsets[batch[0][0][0]], offsets[batch[-1][-1][-1] + 1]

    def _in_blocks(self, move: Any, table: np.ndarray, values: np.ndarray) -> None:
        flat, places = table.ravel(), self._places
        [*self._map(lambda at: move(flat, places[at], values[at]), self._blocks)]

    def _run(
        self, first: int, calls: list[np.ndarray], chain: Chain
    ) -> tuple[float, Any]:
        """Write a run's errors, and return its loss and its transitions' gradient."""
        chain.pair_sums.fill(0)
        chain.pair_counts.fill(0)
        rest = chain, self._first_cost, self._weights, first, self._errors
        loss = sum(write_errors(self._features, self._targets, c, *rest) for c in calls)
        return loss, chain.transition_gradient().take(self._pairs)

    def _add_errors(self, first: int, stop: int, share: Features) -> None:
        errors = self._errors[: stop - first]
        add_to_rows(share, first, errors, 0.0, None, 0, None, 1.0, self._gradient)

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value and the gradient."""
        n_weights = len(self._places)
        self._in_blocks(put, self._weights, x)
        self._chain.transitions.ravel()[self._pairs] = x[n_weights:]
        refresh_potentials(self._chain)
        loss, slope = self._l2 * (x @ x), np.zeros(len(x))
        for batch in self._batches:
            first, stop = self._tokens(batch)
            for own, by_pair in self._map(
                partial(self._run, first), batch, self._chains
            ):
                loss += own
                slope[n_weights:] += by_pair
            [*self._map(partial(self._add_errors, first, stop), self._shares)]
        self._in_blocks(_take, self._gradient, slope)
        slope += 2 * self._l2 * x
        return float(loss), slope

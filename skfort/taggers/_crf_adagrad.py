"""The stochastic solver, which changes a `CRFModel` in place and yields its loss."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skfort.corpus import (
    TokenMatrix,
)
from skfort.inference.chain import refresh_potentials
from skfort.inference.crf import shrink_rows, step_transitions, sweep
from skfort.inference.simd import aligned_zeros, padded
from skfort.taggers._crf_model import CRFModel, kernel_features
from skfort.taggers._crf_problem import RUN_SENTENCES, Problem, row_blocks

_NEGLIGIBLE = 1e-4  # A token whose squared error is below this teaches nothing.
_INITIAL_SQUARES = 0.1  # Keeps a first step small if its error is small.
_FULL_STEP_DIMENSIONS = 32
_MAX_VALUE = 1e12
_DROPOUT_TABLE = 1 << 12
_WEIGHT_LEVELS = 16
_MAX_WEIGHT = 1e6  # In units, so that squared gradients fit in float32.
_ROOM_TO_GROW = 1.5
# The penalties visit every weight, so in a stream they wait for this share of new text.
_PENALISED_SHARE = 1 / 32


def _feature_scales(matrix: TokenMatrix, first: int) -> np.ndarray:
    """Return the root mean square of the values of each feature from `first` on."""
    rows, dense = matrix.rows, matrix.dense
    if not len(rows.values) and not dense.size:
        return np.ones(matrix.n_features - first)
    squares = np.ones(matrix.n_features)
    if len(rows.values):
        sums = np.bincount(
            rows.columns, np.square(rows.values, dtype=float), rows.n_columns
        )
        counts = np.bincount(rows.columns, rows.values != 0, rows.n_columns)
        squares[: rows.n_columns] = sums / counts.clip(1)
    if dense.size:
        sums = np.einsum("ij,ij->j", dense, dense, dtype=float)
        squares[rows.n_columns :] = sums / len(dense)
    if squares.max(initial=0) > _MAX_VALUE**2:
        raise ValueError(
            f"The feature {matrix.feature_names[squares.argmax()]!r} has values above "
            f"{_MAX_VALUE:g}. Rescale it or, if it names a category, make it a string."
        )
    return np.sqrt(np.where(squares > 1e-30, squares, 1)[first:])


def _coarse_weights(weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Round weights to a few levels in each sentence, since each level costs a pass."""
    if weights.min() == weights.max():
        return weights
    lengths = np.diff(offsets)
    tops = np.maximum.reduceat(weights, offsets[:-1][lengths > 0])
    unit = np.repeat(np.where(tops > 0, tops, 1), lengths[lengths > 0]) / _WEIGHT_LEVELS
    return np.maximum(np.rint(weights / unit), weights > 0) * unit


class AdaGrad:
    """Stochastic descent, a sentence at a time, with one step size a feature.

    A feature's steps shrink with the gradients that it has seen and are divided by
    its typical value, so its units do not matter. The penalties are applied by one
    proximal step after each pass, which leaves exact zeros under L1.
    """

    # The weights and some spare rows, once a stream has brought new features.
    _room: np.ndarray | None = None
    n_tokens_unpenalised = 0

    def __init__(self, model: CRFModel, problem: Problem) -> None:
        # The unit of weight, so that scaling all weights scales only the penalties.
        # It is the median, lest a few heavy tokens make all others negligible.
        weights = problem.token_weights[problem.token_weights > 0]
        self.unit = float(max(np.median(weights), weights.max() / _MAX_WEIGHT))
        self.state = self._initial_state(problem.matrix)
        self.transition_squares = np.full_like(model.transitions, _INITIAL_SQUARES)
        self.n_tokens_seen = 0

    @staticmethod
    def _initial_state(matrix: TokenMatrix, first: int = 0) -> np.ndarray:
        scales = _feature_scales(matrix, first)
        state = np.empty((len(scales), 2), np.float32)
        state[:, 0], state[:, 1] = _INITIAL_SQUARES * scales**2, 1 / scales
        # Dense features all fire at once, so many of them must share a step.
        crowd = max(1, matrix.dense.shape[1] / _FULL_STEP_DIMENSIONS)
        state[matrix.rows.n_columns - first :, 1] /= np.sqrt(crowd)
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_room"}

    def grow(self, old: CRFModel, blank: CRFModel, matrix: TokenMatrix) -> CRFModel:
        """Return `old` with the tags of `blank` and the features of `matrix`.

        The weights stay where they are, unless there are new tags or no spare rows.
        """
        n_old, n_dense = len(old.classes), matrix.dense.shape[1]
        places = {tag: place for place, tag in enumerate(blank.classes)}
        tags = np.array([places[tag] for tag in old.classes])
        pairs = np.ix_(tags, tags)
        transitions = blank.transitions.copy()
        transitions[pairs] += np.nan_to_num(old.transitions[:n_old, :n_old], neginf=0)
        squares = np.full_like(transitions, _INITIAL_SQUARES)
        squares[pairs] = self.transition_squares[:n_old, :n_old]
        n_rows, room = matrix.n_features, self._room
        if (
            room is None
            or not np.may_share_memory(room, old.weights)
            or len(room) < n_rows
            or len(places) > n_old
        ):
            room = aligned_zeros(
                int(n_rows * _ROOM_TO_GROW), padded(len(places)), np.float32
            )
            columns = tags if len(places) > n_old else slice(n_old)
            for block in row_blocks(old.weights):
                room[: len(old.weights)][block, columns] = old.weights[block, :n_old]
        # New sparse features go before the dense ones.
        dense = room[len(old.weights) - n_dense : len(old.weights)]
        moved, dense[:] = dense.copy(), 0
        room[n_rows - n_dense : n_rows] = moved
        self._room, self.transition_squares = room, squares
        return replace(blank, weights=room[:n_rows], transitions=transitions)

    def admit(self, matrix: TokenMatrix) -> None:
        """Give a step size to each feature of `matrix` that has none yet."""
        n_old = len(self.state) - matrix.dense.shape[1]
        new = self._initial_state(matrix, n_old)[: matrix.rows.n_columns - n_old]
        self.state = np.concatenate([self.state[:n_old], new, self.state[n_old:]])

    def passes(
        self,
        model: CRFModel,
        problem: Problem,
        rates: Iterable[tuple[float, float]],
        perceptron: bool,
        dropout: float,
        random: np.random.RandomState,
    ) -> Iterator[float]:
        """Make a pass for each pair of `rates`, going from the first to the second."""
        matrix, n_tags = problem.matrix, len(model.classes)
        chain, codes, first_cost = problem.chain(model, np.float32)
        weights = _coarse_weights(problem.token_weights / self.unit, matrix.offsets)
        kept = np.arange(_DROPOUT_TABLE) >= int(dropout * _DROPOUT_TABLE)
        keep = (random.permutation(kept) / kept.mean()).astype(np.float32)
        clamped = np.empty(len(chain.scores), np.int32)
        if not self.n_tokens_seen:
            # Gigabytes of fresh memory take seconds to map: not in one call, then.
            for block in row_blocks(model.weights):
                model.weights[block, 0] += 0
        # A later batch bears only its share of the penalties.
        self.n_tokens_seen += matrix.n_tokens
        n_due = self.n_tokens_unpenalised + matrix.n_tokens
        waits = n_due < _PENALISED_SHARE * self.n_tokens_seen
        self.n_tokens_unpenalised = n_due if waits else 0
        share = 0 if waits else n_due / self.n_tokens_seen / self.unit
        l1, l2 = float(problem.l1 * share), float(problem.l2 * share)
        n_runs = min(len(matrix), max(8, len(matrix) // RUN_SENTENCES))
        for first_rate, last_rate in rates:
            loss = 0.0
            orders = np.array_split(random.permutation(len(matrix)), n_runs)
            for run, order in enumerate(orders):
                rate = first_rate + (last_rate - first_rate) * (run + 0.5) / n_runs
                phases = random.randint(_DROPOUT_TABLE, size=len(order), dtype=np.int64)
                pending = np.zeros(1, np.int64)
                for part in problem.calls(model, order):
                    loss += sweep(
                        kernel_features(matrix),
                        (matrix.offsets, codes, weights),
                        order[part],
                        chain,
                        model.weights,
                        keep,
                        phases[part],
                        perceptron,
                        clamped,
                        _NEGLIGIBLE,
                        self.state,
                        self.transition_squares,
                        -float(rate),
                        model.weights,
                        pending,
                        first_cost,
                    )
                if pending[0]:
                    step_transitions(chain, self.transition_squares, -float(rate))
            if l1 or l2:
                rate = float(first_rate + last_rate) / 2
                steps = rate * self.state[:, 1:] / np.sqrt(self.state[:, :1])
                for block in row_blocks(model.weights):
                    shrink_rows(model.weights[block], steps[block], l1, l2)
                steps = rate / np.sqrt(self.transition_squares[:n_tags])
                shrink_rows(model.transitions, steps, l1, l2)
                refresh_potentials(chain)
            yield loss * self.unit

"""What a fit of a `CRFModel` minimises, and the stochastic solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skfort.corpus import (
    Labels,
    TokenMatrix,
    batches,
    count_by_sentence,
    select_rows,
    unflatten,
)
from skfort.inference.chain import Chain, refresh_potentials
from skfort.inference.crf import shrink_rows, step_transitions, sweep
from skfort.inference.simd import aligned_zeros, padded
from skfort.metrics import tagging_score, token_accuracy
from skfort.taggers._crf_costs import Costs, cost_rows, cost_table
from skfort.taggers._crf_model import CRFModel, kernel_features, longest

_NEGLIGIBLE = 1e-4  # A token whose squared error is below this teaches nothing.
_INITIAL_SQUARES = 0.1  # Keeps a first step small if its error is small.
_FULL_STEP_DIMENSIONS = 32
_MAX_VALUE = 1e12
_DROPOUT_TABLE = 1 << 12
_WEIGHT_LEVELS = 16
_MAX_WEIGHT = 1e6  # In units, so that squared gradients fit in float32.
RUN_SENTENCES = 2048  # They share a learning rate.
_BLOCK_SIZE = 1 << 24  # Numbers to go over before Python can answer Ctrl-C again.
_ROOM_TO_GROW = 1.5
# The penalties visit every weight, so in a stream they wait for this share of new text.
_PENALISED_SHARE = 1 / 32


@dataclass
class Problem:
    """What a solver minimises: weighted sentence losses plus the penalties."""

    matrix: TokenMatrix
    labels: Labels
    token_weights: np.ndarray
    l1: float
    l2: float
    costs: Costs | None = None

    def chain(
        self, model: CRFModel, dtype: Any
    ) -> tuple[Chain, np.ndarray, int | None]:
        """Return room to work in, the tokens' codes, and the first mask of costs."""
        masks, codes = model.constraints(self.labels, self.matrix.n_tokens)
        first_cost = None
        if self.costs is not None:
            table = cost_table(self.costs, model.classes, model.scheme)
            masks, first_cost = np.vstack([masks, cost_rows(table, masks)]), len(masks)
        transitions = model.transitions.astype(dtype, copy=False)
        length = longest(self.matrix.offsets)
        chain = Chain.allocate(len(model.classes), transitions, masks, length)
        return chain, codes, first_cost

    def calls(self, model: CRFModel, order: np.ndarray) -> Iterator[slice]:
        """Cut the sentences in `order` into parts that a kernel is soon done with."""
        offsets = self.matrix.offsets
        ends = np.cumsum(offsets[order + 1] - offsets[order])
        return batches(np.append(0, ends), model.call_tokens(self.matrix))

    def split(
        self, fraction: float, random: np.random.RandomState
    ) -> tuple["Problem", "Problem"]:
        """Return the problem without some of its labelled sentences, and with them."""
        scored = self.labels.known & (self.token_weights > 0)
        candidates = np.flatnonzero(count_by_sentence(scored, self.matrix.offsets))
        if len(candidates) < 2:
            raise ValueError(
                "Early stopping needs two sentences with tags, to hold one of them out."
            )
        size = np.clip(round(fraction * len(candidates)), 1, len(candidates) - 1)
        held_out = np.sort(random.choice(candidates, size, replace=False))
        rest = np.setdiff1d(np.arange(len(self.matrix)), held_out)
        return self._subset(rest), self._subset(held_out)

    def _subset(self, sentences: np.ndarray) -> "Problem":
        tokens, offsets = select_rows(self.matrix.offsets, sentences)
        return replace(
            self,
            matrix=self.matrix[sentences],
            labels=Labels(self.labels.values, self.labels.codes[tokens], offsets),
            token_weights=self.token_weights[tokens],
        )

    def score(self, predicted: np.ndarray) -> float:
        """Return the span F1 or token accuracy of a tagging of these sentences."""
        weights = unflatten(self.token_weights, self.matrix.offsets)
        # Partial tags may leave no span's extent known.
        score = tagging_score if self.labels.known.all() else token_accuracy
        return score(self.labels.to_tags(), predicted, sample_weight=weights)


def row_blocks(rows: np.ndarray) -> Iterator[slice]:
    """Cut a large matrix into blocks that take a moment each."""
    size = 1 + _BLOCK_SIZE // rows.shape[1]
    return (slice(start, start + size) for start in range(0, len(rows), size))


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

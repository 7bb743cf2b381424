"""The stochastic solver, which changes a `CRFModel` in place and yields its loss."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skfort._utils._simd import aligned_zeros, padded
from skfort.corpus import TokenMatrix, count_by_sentence
from skfort.taggers._crf._dropout import plan_dropout
from skfort.taggers._crf._kernels import round_rows, shrink_rows
from skfort.taggers._crf._linear import NOISE_BYTES
from skfort.taggers._crf._model import BaseModel, CRFModel, kernel_features
from skfort.taggers._crf._problem import RUN_SENTENCES, Problem, row_blocks
from skfort.taggers._crf._scaling import FEW_COLUMNS, ColumnSummary, Whitening
from skfort.taggers._crf._steps import ChainSteps, DescentSteps

INITIAL_SQUARES = 0.1  # Keeps a first step small if its error is small.
_USUAL_FEATURES = 48  # A token with this many takes steps at the plain learning rate.
_FEWEST_PASSES, MOST_PASSES = 4, 20
_VISITS = 6e6  # The features that a fit visits, within those bounds.
_CHAIN_COST = 8  # A token's share of the forward-backward pass, counted as features.
_DEFAULT_L2 = 0.025
_FREQUENT = 1 << 16  # A count at which no dropout is left.
_WEIGHT_LEVELS = 16
_MAX_WEIGHT = 1e6  # In units, so that squared gradients fit in float32.
_ROOM_TO_GROW = 1.5
_WEIGHT_STEP = 1 / 32  # Of a feature's usual largest weight.
_SAMPLED_ROWS = 4096
_TWO_DIGITS = np.uint32(0xFFC00000)  # Keeps a float's sign, exponent and next bit.
# L1 and L2 touch every weight, so `partial_fit` applies them only after the data has
# grown by this share.
_PENALISED_SHARE = 1 / 32


def weight_unit(weights: np.ndarray) -> float:
    """Return the median weight, so that a few heavy tokens silence no others."""
    weights = weights[weights > 0]
    return float(max(np.median(weights), weights.max() / _MAX_WEIGHT))


def rounded_weights(weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Round weights to a few levels in each sentence, since each level costs a pass."""
    if weights.min() == weights.max():
        return weights
    lengths = np.diff(offsets)
    tops = np.maximum.reduceat(weights, offsets[:-1][lengths > 0])
    unit = np.repeat(np.where(tops > 0, tops, 1), lengths[lengths > 0]) / _WEIGHT_LEVELS
    return np.maximum(np.rint(weights / unit), weights > 0) * unit


class AdaGrad:
    """Stochastic descent, a few dozen tokens at a time, with one step size a feature.

    A feature's steps shrink with the gradients that it has seen and are divided by
    its typical value, so its units do not matter. They also shrink with the number of
    features that a token has, since all of those move its score. The penalties are
    applied by one proximal step after each pass, which leaves exact zeros under L1.
    """

    # The weights and some spare rows, once a stream has brought new features.
    _room: np.ndarray | None = None
    n_tokens_unpenalised = 0
    # A model of format 1 may lack these three.
    counts = np.empty(0, np.float32)
    features_per_token = float(_USUAL_FEATURES)
    whitening: Whitening | None = None

    def __init__(self, model: BaseModel, problem: Problem) -> None:
        # The unit of weight, so that scaling all weights scales only the penalties.
        self.unit = weight_unit(problem.token_weights)
        matrix = problem.matrix
        summary = ColumnSummary.of(matrix, problem.informative)
        self.whitening = Whitening.where_needed(matrix, summary)
        if self.whitening:
            summary.scales[self.whitening.columns] = 1
        self.state = self._initial_state(summary.scales, matrix.dense.shape[1])
        self.counts = summary.counts.astype(np.float32)
        n_sparse = summary.counts.sum() / summary.counted.sum()
        n_dense = min(matrix.dense.shape[1], FEW_COLUMNS)
        self.features_per_token = float(max(1, n_sparse + n_dense))
        self.transition_squares = self._initial_transition_squares(model)
        self.n_tokens_seen = 0

    @staticmethod
    def _initial_transition_squares(model: Any) -> np.ndarray:
        return np.full_like(model.transitions, INITIAL_SQUARES)

    def _steps(self, model: Any, problem: Problem, perceptron: bool) -> DescentSteps:
        return ChainSteps(
            model, problem, perceptron, self.state, self.transition_squares
        )

    @staticmethod
    def _initial_state(scales: np.ndarray, n_dense: int) -> np.ndarray:
        state = np.empty((len(scales), 2), np.float32)
        state[:, 0], state[:, 1] = INITIAL_SQUARES * scales**2, 1 / scales
        # Dense features all fire at once, so many of them must share a step.
        state[len(scales) - n_dense :, 1] /= np.sqrt(max(1, n_dense / FEW_COLUMNS))
        return state

    def n_passes(self, problem: Problem) -> int:
        """Return the default number of passes: the more, the less there is to visit."""
        n_tokens = np.count_nonzero(problem.informative)
        visits = n_tokens * (self.features_per_token + _CHAIN_COST)
        return int(np.clip(_VISITS / visits, _FEWEST_PASSES, MOST_PASSES))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_room"}

    def grow(self, old: CRFModel, blank: CRFModel, matrix: TokenMatrix) -> CRFModel:
        """Return `old` with the tags of `blank` and the features of `matrix`.

        The weights stay where they are, unless there are new tags or no spare rows.
        """
        n_old = len(old.classes)
        places = {tag: place for place, tag in enumerate(blank.classes)}
        tags = np.array([places[tag] for tag in old.classes])
        pairs = np.ix_(tags, tags)
        transitions = blank.transitions.copy()
        transitions[pairs] += np.nan_to_num(old.transitions[:n_old, :n_old], neginf=0)
        squares = np.full_like(transitions, INITIAL_SQUARES)
        squares[pairs] = self.transition_squares[:n_old, :n_old]
        weights = old.weights
        if len(places) > n_old:
            weights = aligned_zeros(len(weights), padded(len(places)), np.float32)
            for block in row_blocks(weights):
                weights[block, tags] = old.weights[block, :n_old]
        weights, self.transition_squares = self._more_rows(weights, matrix), squares
        return replace(blank, weights=weights, transitions=transitions)

    def _more_rows(self, weights: np.ndarray, matrix: TokenMatrix) -> np.ndarray:
        """Return `weights` with zeros for the new features of `matrix`."""
        (n_old, width), n_dense = weights.shape, matrix.dense.shape[1]
        n_rows, room = matrix.n_features, self._room
        if room is None or not np.may_share_memory(room, weights) or len(room) < n_rows:
            room = aligned_zeros(int(n_rows * _ROOM_TO_GROW), width, np.float32)
            for block in row_blocks(weights):
                room[:n_old][block] = weights[block]
        # New sparse features go before the dense ones.
        dense = room[n_old - n_dense : n_old]
        moved, dense[:] = dense.copy(), 0
        room[n_rows - n_dense : n_rows] = moved
        self._room = room
        return room[:n_rows]

    def count_features(self, problem: Problem) -> None:
        """Count the features of a later batch, and give the new ones a step size."""
        summary = ColumnSummary.of(problem.matrix, problem.informative)
        n_old = len(self.state) - problem.matrix.dense.shape[1]
        new = self._initial_state(summary.scales[n_old : len(summary.counts)], 0)
        self.state = np.concatenate([self.state[:n_old], new, self.state[n_old:]])
        summary.counts[:n_old] += self.counts if len(self.counts) else _FREQUENT
        self.counts = summary.counts.astype(np.float32)

    def passes(
        self,
        model: BaseModel,
        problem: Problem,
        rates: Iterable[tuple[float, float]],
        perceptron: bool,
        dropout: float | None,
        random: np.random.RandomState,
    ) -> Iterator[float]:
        """Make a pass for each pair of `rates`, going from the first to the second."""
        matrix, whitening = problem.matrix, self.whitening
        features = kernel_features(whitening.transform(matrix) if whitening else matrix)
        steps = self._steps(model, problem, perceptron)
        offsets = steps.offsets
        pieces = np.flatnonzero(count_by_sentence(problem.informative, offsets))
        weights = rounded_weights(problem.token_weights / self.unit, offsets)
        hidden = plan_dropout(
            features, dropout, self.counts, self.features_per_token, random
        )
        if not self.n_tokens_seen:
            # Mapping gigabytes of fresh memory in one call would hold up Ctrl-C.
            for block in row_blocks(model.weights):
                model.weights[block, 0] += 0
        penalised_share = self._share_due(matrix.n_tokens)
        n_runs = min(len(pieces), max(8, len(pieces) // RUN_SENTENCES))
        pace = (_USUAL_FEATURES / self.features_per_token) ** 0.5
        for number, (first_rate, last_rate) in enumerate(rates):
            if number and whitening and whitening.long_tailed:
                whitening.refocus(model, problem)
                features = kernel_features(whitening.transform(matrix))
            if whitening:
                whitening.convert_weights(model)
                steps.settle(0.0)
            loss = 0.0
            orders = np.array_split(random.permutation(pieces), n_runs)
            for run, order in enumerate(orders):
                done = (run + 0.5) / n_runs
                rate = float(pace * (first_rate + (last_rate - first_rate) * done))
                phases = random.randint(NOISE_BYTES, size=len(order), dtype=np.int64)
                for part in problem.calls(model, offsets, order):
                    loss += steps.descend(
                        features, weights, order[part], hidden, phases[part], rate
                    )
                steps.settle(rate)
            rate = pace * (first_rate + last_rate) / 2
            self._penalise(model, steps, problem, float(rate * penalised_share))
            if whitening:
                whitening.restore_weights(model)
            yield loss * self.unit

    def compact(self, model: BaseModel) -> None:
        """Round the weights of indicators, and the step sizes, so that they compress.

        The rounding is far finer than the noise of stochastic descent.
        """
        is_indicator = self.state[: len(self.counts), 1] == 1
        if self.whitening:
            special = [*self.whitening.columns, self.whitening.bias]
            is_indicator[[at for at in special if at is not None and at >= 0]] = False
        rows = np.flatnonzero(is_indicator)
        sizes = np.abs(model.weights[rows[:: 1 + len(rows) // _SAMPLED_ROWS]])
        if sizes.any():
            usual = np.sqrt(np.mean(sizes.max(axis=1) ** 2))
            step = np.float32(2 ** np.round(np.log2(usual * _WEIGHT_STEP)))
            for weights in model.by_feature:
                round_rows(weights, is_indicator, step)
        self.state.view(np.uint32)[:, 0] &= _TWO_DIGITS

    def _share_due(self, n_tokens: int) -> float:
        """Return the share of the penalties that a batch of `n_tokens` bears."""
        self.n_tokens_seen += n_tokens
        n_due = self.n_tokens_unpenalised + n_tokens
        waits = n_due < _PENALISED_SHARE * self.n_tokens_seen
        self.n_tokens_unpenalised = n_due if waits else 0
        return 0 if waits else n_due / self.n_tokens_seen

    def _penalise(
        self, model: BaseModel, steps: DescentSteps, problem: Problem, rate: float
    ) -> None:
        l1 = float(problem.l1 / self.unit)
        l2 = _DEFAULT_L2 if problem.l2 is None else float(problem.l2 / self.unit)
        if not (rate and (l1 or l2)):
            return
        sizes = rate * self.state[:, 1:] / np.sqrt(self.state[:, :1])
        cuts, decays = l1 * sizes, l2 * sizes
        if problem.l2 is None:  # Then it is on a weight times its typical value.
            decays /= np.square(self.state[:, 1:])
        for block in row_blocks(model.weights):
            shrink_rows(model.weights[block], cuts[block], decays[block])
        steps.shrink(cuts, decays, rate * l1, rate * l2)

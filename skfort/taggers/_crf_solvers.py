"""The two ways to fit a `CRFModel`. Each changes it in place and yields its loss."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from skfort.corpus import Labels, TokenMatrix, select_rows, unflatten
from skfort.inference.chain import Chain, refresh_potentials
from skfort.inference.crf import shrink_rows, sweep
from skfort.inference.linear import KEEP_ALL
from skfort.inference.optimize import lbfgs_steps
from skfort.inference.simd import aligned_zeros
from skfort.metrics import tagging_score, token_accuracy
from skfort.taggers._crf_model import CRFModel, kernel_features, longest

_NEGLIGIBLE = 1e-4  # A token whose squared error is below this teaches nothing.
_INITIAL_SQUARES = 0.1  # Keeps a first step small if its error is small.
_FULL_STEP_DIMENSIONS = 32
_MAX_VALUE = 1e12
_DROPOUT_TABLE = 1 << 12
_WEIGHT_LEVELS = 16
_MAX_WEIGHT = 1e6  # In units, so that squared gradients fit in float32.
_CALL_SENTENCES = 2048  # Between calls to a kernel, Python can answer Ctrl-C.


@dataclass
class Problem:
    """What a solver minimises: weighted sentence losses plus the penalties."""

    matrix: TokenMatrix
    labels: Labels
    token_weights: np.ndarray
    l1: float
    l2: float

    def chain(self, model: CRFModel, dtype: Any) -> tuple[Chain, np.ndarray]:
        """Return room to work in, and the tokens' codes."""
        masks, codes = model.constraints(self.labels, self.matrix.n_tokens)
        transitions = model.transitions.astype(dtype, copy=False)
        length = longest(self.matrix.offsets)
        return Chain.allocate(len(model.classes), transitions, masks, length), codes

    def split(
        self, fraction: float, random: np.random.RandomState
    ) -> tuple["Problem", "Problem"]:
        """Return the problem without some of its labelled sentences, and with them."""
        scored = np.cumsum(self.labels.known & (self.token_weights > 0))
        candidates = np.flatnonzero(np.diff(np.r_[0, scored][self.matrix.offsets]))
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


def _feature_scales(matrix: TokenMatrix) -> np.ndarray:
    """Return the root mean square of each feature's values, where it has any."""
    rows, dense = matrix.rows, matrix.dense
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
    return np.sqrt(np.where(squares > 1e-30, squares, 1))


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

    def __init__(self, model: CRFModel, problem: Problem) -> None:
        # The unit of weight, so that scaling all weights scales only the penalties.
        # It is the median, lest a few heavy tokens make all others negligible.
        weights = problem.token_weights[problem.token_weights > 0]
        self.unit = float(max(np.median(weights), weights.max() / _MAX_WEIGHT))
        self.state = self._initial_state(problem.matrix)
        self.transition_squares = np.full_like(model.transitions, _INITIAL_SQUARES)
        self.n_tokens_seen = 0

    @staticmethod
    def _initial_state(matrix: TokenMatrix) -> np.ndarray:
        scales = _feature_scales(matrix)
        state = np.empty((len(scales), 2), np.float32)
        state[:, 0], state[:, 1] = _INITIAL_SQUARES * scales**2, 1 / scales
        # Dense features all fire at once, so many of them must share a step.
        crowd = max(1, matrix.dense.shape[1] / _FULL_STEP_DIMENSIONS)
        state[matrix.rows.n_columns :, 1] /= np.sqrt(crowd)
        return state

    def grow(self, old: CRFModel, new: CRFModel, matrix: TokenMatrix) -> None:
        """Carry what was learnt over to a model with more features or tags."""
        n_dense, n_old = matrix.dense.shape[1], len(old.classes)
        rows = np.arange(len(old.weights))
        rows[len(rows) - n_dense :] += len(new.weights) - len(old.weights)
        places = {tag: place for place, tag in enumerate(new.classes)}
        tags = np.array([places[tag] for tag in old.classes])
        if len(new.classes) == n_old:
            new.weights[rows] = old.weights
        else:
            new.weights[np.ix_(rows, tags)] = old.weights[:, :n_old]
        pairs = np.ix_(tags, tags)
        new.transitions[pairs] += np.nan_to_num(
            old.transitions[:n_old, :n_old], neginf=0
        )
        state = self._initial_state(matrix)
        squares = np.full_like(new.transitions, _INITIAL_SQUARES)
        state[rows], squares[pairs] = (
            self.state,
            self.transition_squares[:n_old, :n_old],
        )
        self.state, self.transition_squares = state, squares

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
        chain, codes = problem.chain(model, np.float32)
        weights = _coarse_weights(problem.token_weights / self.unit, matrix.offsets)
        kept = np.arange(_DROPOUT_TABLE) >= int(dropout * _DROPOUT_TABLE)
        keep = (random.permutation(kept) / kept.mean()).astype(np.float32)
        clamped = np.empty(len(chain.scores), np.int32)
        # A later batch bears only its share of the penalties.
        self.n_tokens_seen += matrix.n_tokens
        share = matrix.n_tokens / self.n_tokens_seen / self.unit
        l1, l2 = float(problem.l1 * share), float(problem.l2 * share)
        n_calls = min(len(matrix), max(8, len(matrix) // _CALL_SENTENCES))
        for first_rate, last_rate in rates:
            loss = 0.0
            orders = np.array_split(random.permutation(len(matrix)), n_calls)
            for call, order in enumerate(orders):
                rate = first_rate + (last_rate - first_rate) * (call + 0.5) / n_calls
                loss += sweep(
                    kernel_features(matrix),
                    (matrix.offsets, codes, weights),
                    order,
                    chain,
                    model.weights,
                    keep,
                    random.randint(_DROPOUT_TABLE, size=len(order), dtype=np.int64),
                    perceptron,
                    clamped,
                    _NEGLIGIBLE,
                    self.state,
                    self.transition_squares,
                    -float(rate),
                    model.weights,
                )
            if l1 or l2:
                rate = float(first_rate + last_rate) / 2
                steps = rate * self.state[:, 1:] / np.sqrt(self.state[:, :1])
                shrink_rows(model.weights, steps, l1, l2)
                steps = rate / np.sqrt(self.transition_squares[:n_tags])
                shrink_rows(model.transitions, steps, l1, l2)
                refresh_potentials(chain)
            yield loss * self.unit


def _support(
    model: CRFModel, problem: Problem, all_possible_states: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat places of the weights to fit, and a guess at their curvature."""
    matrix, labels = problem.matrix, problem.labels
    n_tags, width = len(model.classes), model.weights.shape[1]
    shares = sparse.csr_array(labels.shares(model.classes))[labels.codes]
    evidence = sparse.diags_array(problem.token_weights) @ shares
    features = matrix.sparse
    # As in CRFsuite, a feature that is given with the value 0 still meets its tag.
    features.data = np.maximum(np.square(features.data, dtype=float), 1e-30)
    counts = np.zeros((matrix.n_features, n_tags))
    counts[: features.shape[1]] = (evidence.T.tocsr() @ features).toarray().T
    counts[features.shape[1] :] = (evidence.T @ np.square(matrix.dense)).T
    fitted = (counts > 0) | all_possible_states
    fitted[features.shape[1] :] = True
    rows, tags = np.nonzero(fitted)
    return rows * width + tags, counts[fitted]


def lbfgs_passes(
    model: CRFModel, problem: Problem, all_possible_states: bool
) -> Iterator[float]:
    """Minimise the penalised negative log-likelihood, in double precision."""
    matrix, n_tags = problem.matrix, len(model.classes)
    chain, codes = problem.chain(model, np.float64)
    n_rows, width = model.weights.shape
    weights = aligned_zeros(n_rows, width, np.float64)
    gradient = aligned_zeros(n_rows, width, np.float64)
    places, counts = _support(model, problem, all_possible_states)
    pairs = np.flatnonzero(np.isfinite(model.transitions[:n_tags]))
    orders = np.array_split(np.arange(len(matrix)), 1 + len(matrix) // _CALL_SENTENCES)
    clamped = np.empty(len(chain.scores), np.int32)

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        weights.ravel()[places] = x[: len(places)]
        chain.transitions.ravel()[pairs] = x[len(places) :]
        refresh_potentials(chain)
        for sums in (gradient, chain.pair_sums, chain.pair_counts):
            sums.fill(0)
        loss = sum(
            sweep(
                kernel_features(matrix),
                (matrix.offsets, codes, problem.token_weights),
                order,
                chain,
                weights,
                KEEP_ALL,
                order,
                False,
                clamped,
                0.0,
                None,
                None,
                1.0,
                gradient,
            )
            for order in orders
        )
        by_pair = chain.pair_sums * chain.potentials[:-2] + chain.pair_counts
        slope = np.concatenate([gradient.take(places), by_pair.take(pairs)])
        return loss + problem.l2 * (x @ x), slope + 2 * problem.l2 * x

    pair_count = problem.token_weights.sum() / len(pairs)
    counts = np.concatenate([counts, np.full(len(pairs), pair_count)])
    # Damping only the common features speeds the first steps without slowing the last.
    curvature = np.sqrt(counts + 300)
    start = np.zeros(len(counts))
    for x, loss in lbfgs_steps(objective, start, l1=problem.l1, curvature=curvature):
        model.weights.ravel()[places] = x[: len(places)]
        model.transitions.ravel()[pairs] = x[len(places) :]
        yield loss

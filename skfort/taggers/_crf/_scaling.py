"""What the stochastic solver must know about the values of real-valued features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skfort._utils._jit import kernel
from skfort.corpus import SparseRows, TokenMatrix, count_by_sentence
from skfort.taggers._crf._linear import Features
from skfort.taggers._crf._model import BaseModel, kernel_features
from skfort.taggers._crf._problem import Problem

FEW_COLUMNS = 32  # More real-valued columns than this are taken for an embedding.
_MAX_VALUE = 1e12
_ROUNDING = 1e-5  # Relative to the largest dimension of an embedding.
_FAINTEST = 0.1  # The least scale of a dimension, relative to the median one.
_COMMON_SHARE = 0.01  # Of tokens. A rarer feature is not worth a column of its own.
_FEWEST_TOKENS, _SAMPLED_TOKENS = 50, 1 << 14  # To estimate correlations from.
# Eigenvalues of the columns' correlations. Under the first, descent crawls. Under the
# second, a direction holds little but rounding errors.
_ILL_CONDITIONED, _NOISE = 0.2, 1e-5
_CLOSEST_FOCUS = 0.05  # In interquartile ranges.
_LONG_TAIL = 0.5  # The interquartile range in standard deviations: 1.35 if normal.


class ColumnSummary(NamedTuple):
    """Statistics of the features' non-zero values, over the `counted` tokens."""

    counted: np.ndarray
    scales: np.ndarray  # The root mean square of each feature, sparse or dense.
    counts: np.ndarray  # Of the sparse features alone, as is `varies`.
    varies: np.ndarray

    @classmethod
    def of(cls, matrix: TokenMatrix, counted: np.ndarray) -> "ColumnSummary":
        """Summarise the columns of `matrix`, and refuse values that are too large."""
        rows, dense = matrix.rows, matrix.dense
        statistics = np.zeros((rows.n_columns, 4 if len(rows.values) else 1))
        _column_statistics(kernel_features(matrix), counted, statistics)
        counts, varies = statistics[:, 0], np.zeros(rows.n_columns, bool)
        squares = np.ones(matrix.n_features)
        if len(rows.values):
            squares[: rows.n_columns] = statistics[:, 1] / counts.clip(1)
            varies = statistics[:, 3] > 0
        if dense.size:
            sums = np.einsum("ij,ij->j", dense, dense, dtype=float)
            if len(sums) > FEW_COLUMNS:
                # An embedding's rounding errors and faintest dimensions must not be
                # scaled up into evidence as strong as the rest.
                is_noise = sums < _ROUNDING**2 * sums.max()
                least = _FAINTEST**2 * np.median(sums[~is_noise])
                sums = np.where(is_noise, sums.max(), sums.clip(least))
            squares[rows.n_columns :] = sums / len(dense)
        if squares.max(initial=0) > _MAX_VALUE**2:
            raise ValueError(
                f"The feature {matrix.feature_names[squares.argmax()]!r} has values "
                f"above {_MAX_VALUE:g}. Rescale it or, if it names a category, make it "
                "a string."
            )
        scales = np.sqrt(np.where(squares > 1e-30, squares, 1))
        return cls(counted, scales, counts, varies)


@dataclass
class Whitening:
    """A change of coordinates that centres and decorrelates real-valued features.

    A feature such as an age or a year points in nearly the same direction as the bias,
    and stochastic descent then takes very long to find a threshold on it. So a pass
    runs on ``(values - means) @ mixing``. Between passes, the model's weights are for
    the original values.
    """

    columns: np.ndarray  # Sparse ones first. Dense ones count from the end.
    means: np.ndarray
    mixing: np.ndarray  # A matrix, or for many columns only its diagonal.
    bias: int | None  # The sparse feature that is the same on every token, if any.
    bias_value: float
    long_tailed: bool

    @classmethod
    def where_needed(
        cls, matrix: TokenMatrix, summary: ColumnSummary
    ) -> "Whitening | None":
        """Return the whitening for `matrix`, or None if descent does well without."""
        counts, n_tokens = summary.counts, summary.counted.sum()
        measured = summary.varies & (counts >= _COMMON_SHARE * n_tokens)
        n_dense = matrix.dense.shape[1]
        if n_tokens < _FEWEST_TOKENS or not (n_dense or measured.any()):
            return None
        # A flag that comes with a measurement is the bias of the tokens that have it.
        flags = np.isin(counts, counts[measured]) & (counts < n_tokens) & ~measured
        sparse = np.flatnonzero(measured | flags)
        sparse = sparse[np.argsort(-counts[sparse], kind="stable")[:FEW_COLUMNS]]
        columns = np.append(sparse, np.arange(-n_dense, 0))
        tokens = _sample(summary.counted)
        values = _values(matrix, columns, tokens)
        is_embedding = n_dense > FEW_COLUMNS
        varies = (
            np.ptp(values, axis=0) > is_embedding * _ROUNDING * summary.scales[columns]
        )
        if not varies.any():
            return None
        columns, values = columns[varies], values.compress(varies, axis=1).astype(float)
        spreads, long_tailed = values.std(axis=0), False
        needed = (np.abs(values.mean(axis=0)) > spreads).any()
        if not is_embedding and len(columns) <= FEW_COLUMNS:
            widths = _interquartile_ranges(values)
            long_tailed = bool(((widths > 0) & (widths < _LONG_TAIL * spreads)).any())
            correlations = np.atleast_2d(np.corrcoef(values, rowvar=False))
            needed |= np.linalg.eigvalsh(correlations)[0] < _ILL_CONDITIONED
        if not (needed or long_tailed):
            return None
        bias, bias_value = None, 1.0
        if (constant := (counts == n_tokens) & ~summary.varies).any():
            bias = int(constant.argmax())
            bias_value = _values(matrix, np.array([bias]), tokens[:1]).item()
        moments = _means_and_mixing(
            values, np.ones(len(values)), np.zeros(len(columns))
        )
        return cls(columns, *moments, bias, bias_value, long_tailed)

    def refocus(self, model: BaseModel, problem: Problem) -> None:
        """Whiten long-tailed values anew, for the tokens that `model` gets wrong.

        A few huge values set the scale of a frequency or a price. Once those tokens
        are right, the steps must suit the values of the others.
        """
        sentences = np.flatnonzero(
            count_by_sentence(problem.informative, problem.matrix.offsets)
        )
        sample = problem.subset(
            sentences[:: 1 + problem.informative.sum() // _SAMPLED_TOKENS]
        )
        allowed = sample.labels.allowed(model.classes)[sample.labels.codes]
        errors = (model.marginals(sample.matrix, None) * ~allowed).sum(axis=1)
        weights = errors**2 * sample.informative + 1e-30
        values = _values(sample.matrix, self.columns).astype(float)
        # Few errors would otherwise make the scale tiny, and the steps wild.
        widths = _interquartile_ranges(values)
        floors = _CLOSEST_FOCUS * np.where(widths > 0, widths, values.std(axis=0))
        if floors.all():
            self.means, self.mixing = _means_and_mixing(values, weights, floors)

    def transform(self, matrix: TokenMatrix) -> TokenMatrix:
        """Return `matrix` with the whitened values in place of the original ones."""
        if self.mixing.ndim == 1 and self.columns[0] < 0:  # An embedding, in one pass.
            shifts = np.zeros(matrix.dense.shape[1], np.float32)
            factors = shifts + 1
            shifts[self.columns], factors[self.columns] = self.means, self.mixing
            dense = matrix.dense - shifts
            dense *= factors
            return TokenMatrix(matrix.sentences, sparse=matrix.rows, dense=dense)
        values = _values(matrix, self.columns) - self.means.astype(np.float32)
        mixing = self.mixing.astype(np.float32)
        values = values @ mixing if mixing.ndim == 2 else values * mixing
        sparse = self.columns[self.columns >= 0]
        rows, dense = matrix.rows, matrix.dense.copy()
        dense[:, self.columns[len(sparse) :]] = values[:, len(sparse) :]
        if len(sparse):
            # A centred feature has a value on every token, even where it had none.
            kept = np.ones(rows.n_columns, np.float32)
            kept[sparse] = 0
            others = kept[rows.columns] * (rows.values if len(rows.values) else 1)
            places = np.repeat(rows.starts[1:], len(sparse))
            rows = SparseRows(
                rows.starts + len(sparse) * np.arange(len(rows.starts)),
                np.insert(rows.columns, places, np.tile(sparse, matrix.n_tokens)),
                np.insert(others, places, values[:, : len(sparse)].ravel()),
                rows.n_columns,
            )
        return TokenMatrix(matrix.sentences, sparse=rows, dense=dense)

    def convert_weights(self, model: BaseModel) -> None:
        """Make `model` give the same scores on whitened values."""
        weights = model.weights[self.columns]
        self._add_to_scores(model, self.means @ weights)
        model.weights[self.columns] = np.linalg.solve(self._square(), weights)

    def restore_weights(self, model: BaseModel) -> None:
        """Undo `convert_weights`."""
        weights = self._square() @ model.weights[self.columns]
        self._add_to_scores(model, -self.means @ weights)
        model.weights[self.columns] = weights

    def _square(self) -> np.ndarray:
        return self.mixing if self.mixing.ndim == 2 else np.diag(self.mixing)

    def _add_to_scores(self, model: BaseModel, scores: np.ndarray) -> None:
        if self.bias is not None:
            model.weights[self.bias] += scores / self.bias_value
        else:
            model.add_to_every_token(scores)


def _sample(counted: np.ndarray) -> np.ndarray:
    """Return the places of enough `counted` tokens, the same for every seed."""
    tokens = np.flatnonzero(counted)
    if len(tokens) <= _SAMPLED_TOKENS:
        return tokens
    return np.random.default_rng(0).choice(tokens, _SAMPLED_TOKENS, replace=False)


def _values(
    matrix: TokenMatrix, columns: np.ndarray, tokens: np.ndarray | None = None
) -> np.ndarray:
    """Return a table of the values that `columns` have on `tokens`, or on all."""
    dense = matrix.dense if tokens is None else matrix.dense[tokens]
    dense = dense.take(columns[columns < 0], axis=1)
    if columns[0] < 0:
        return dense
    rows = matrix.rows if tokens is None else matrix.rows.take(tokens)
    return np.hstack([rows.to_scipy()[:, columns[columns >= 0]].toarray(), dense])


def _interquartile_ranges(values: np.ndarray) -> np.ndarray:
    return np.subtract(*np.quantile(values, [0.75, 0.25], axis=0))


def _means_and_mixing(
    values: np.ndarray, weights: np.ndarray, least_spreads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means = np.average(values, 0, weights)
    centred = (values - means) * np.sqrt(weights / weights.sum())[:, None]
    if len(means) > FEW_COLUMNS:
        return means, 1 / np.linalg.norm(centred, axis=0)
    covariances = centred.T @ centred + np.diag(least_spreads**2)
    spreads = np.sqrt(covariances.diagonal())
    variances, axes = np.linalg.eigh(covariances / np.outer(spreads, spreads))
    return means, axes / np.sqrt(variances.clip(_NOISE)) @ axes.T / spreads[:, None]


@kernel
def _column_statistics(
    features: Features, counted: np.ndarray, statistics: np.ndarray
) -> None:
    """Summarise the sparse features' non-zero values over the `counted` tokens.

    `statistics` starts as zeros. A feature's row gets its count and, unless all values
    are 1, their sum of squares, the last of them, and 1 if they are not all the same.
    """
    starts, columns, values, _ = features
    for token in range(len(counted)):
        if not counted[token]:
            continue
        for entry in range(np.uint64(starts[token]), np.uint64(starts[token + 1])):
            row = np.uint64(columns[entry])
            if not len(values):
                statistics[row, 0] += 1
            elif values[entry] != 0:
                value = np.float64(values[entry])
                if statistics[row, 0] > 0 and value != statistics[row, 2]:
                    statistics[row, 3] = 1
                statistics[row, 0] += 1
                statistics[row, 1] += value * value
                statistics[row, 2] = value

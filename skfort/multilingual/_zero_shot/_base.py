"""What taggers for a grid of tasks and languages share: input, decoding, entropy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.utils.validation import check_is_fitted

from skfort._utils import as_pandas, check_number, check_option
from skfort.corpus import (
    TokenMatrix,
    check_aligned,
    check_weights,
    is_table,
    object_array,
    one_label_each,
    select_rows,
    sorted_tags,
    unflatten,
)
from skfort.metrics import tagging_score
from skfort.multilingual._decoding import (
    GAIN,
    best_tags,
    scored_tags,
    tag_probabilities,
    with_span_transitions,
)
from skfort.multilingual._moments import MOMENT_ROWS, mean_and_scale
from skfort.multilingual._zero_shot._grid import (
    Grid,
    find_pairs,
    table_matrix,
    tag_columns,
)
from skfort.neural import NeuralEstimator
from skfort.taggers import FeaturesMixin, TaggerMixin

USUAL_EPOCHS = 5


class Cell(NamedTuple):
    """The part of X that has one task and one language."""

    task: int
    language: Any
    sentences: list[list[str]]
    rows: np.ndarray | slice


@dataclass(kw_only=True, repr=False, eq=False)
class GridTagger(TaggerMixin, FeaturesMixin, NeuralEstimator):
    """The base of taggers that give each task and language a linear head.

    A subclass defines `_fit_grid`, `_build_module` and `_heads`.
    """

    features: Any = None
    dropout: float = 0.5
    transitions: float = 0.5
    learning_rate: float = 0.003
    precision: str = "float32"

    def _fit_grid(self, grid: Grid, random: np.random.Generator) -> None:
        raise NotImplementedError

    def _heads(self, task: int, language: Any, draw: bool) -> tuple[Any, Any]:
        """Return a stack of heads for the dense features, and the sparse weights."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number(self.dropout, "dropout", below=1)
        check_number(self.transitions, "transitions")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Learn from every task and language in X.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Each sentence has a ``task`` and a ``language``. Plain rows are a DataFrame
            with those two columns, and numbers in all the others.
        y : one list of tags a sentence, or one label a row
            A tag may be None (unknown) or a set (any of these).
        sample_weight : one number, or one list of numbers, a sentence, default=None
            Only the ratios of the weights matter.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.
        """
        random = self._begin_fit()
        X = as_pandas(X)
        self._takes_rows = is_table(X)
        if self._takes_rows and self.features is not None:
            raise ValueError("X is rows of numbers, so set features=None.")
        y = self._ragged(y)
        X = table_matrix(X, None) if self._takes_rows else X
        matrix = self._fit_features(X, y, target)
        weights = check_weights(sample_weight, matrix.offsets)
        grid = Grid.pose(matrix, check_aligned(y, matrix.offsets), weights)
        return self._fit_posed(grid, random)

    def _fit_posed(self, grid: Grid, random: np.random.Generator) -> Self:
        matrix = grid.matrix
        self._note_columns(matrix)
        self.tasks_, self.languages_ = grid.tasks, grid.languages
        self._sizes = grid.sizes
        self._tag_sets = [
            with_span_transitions(
                tags, grid.targets[:, columns], matrix.offsets, self.transitions
            )
            for tags, columns in zip(
                grid.tag_sets, tag_columns(grid.tag_sets), strict=True
            )
        ]
        self.classes_ = sorted_tags(t for tags in grid.tag_sets for t in tags.classes)
        self._moments = _moments(matrix.dense)
        self._fit_grid(grid, random)
        return self

    def _ragged(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                "This tagger requires y to be passed, but the target y is None."
            )
        return one_label_each(y) if self._takes_rows else y

    def _table(self, sources: list[int]) -> tuple[Any, ...]:
        """Return the arguments of `Heads`."""
        columns = tag_columns(self._tag_sets)
        return self._moments, self._n_columns[0], columns, sources, self.dropout

    @property
    def task_classes_(self) -> dict[Any, np.ndarray]:
        """Each task's own tags."""
        tag_sets = zip(self.tasks_, self._tag_sets, strict=True)
        return {task: tags.classes for task, tags in tag_sets}

    @property
    def pair_sizes_(self) -> pd.DataFrame:
        """The number of tagged tokens learnt from, by task (row) and language."""
        return pd.DataFrame(self._sizes, self.tasks_, self.languages_)

    def _matrix(self, X: Any) -> TokenMatrix:
        check_is_fitted(self)
        if self._takes_rows:
            if not isinstance(X := as_pandas(X), pd.DataFrame):
                raise TypeError("This tagger was fitted on rows, so pass a DataFrame.")
            X = table_matrix(X, self._names)  # type: ignore[arg-type]
        return self._features(X)

    def _cells(self, matrix: TokenMatrix) -> Iterator[Cell]:
        pairs = find_pairs(matrix.sentences, (self.tasks_, self.languages_))
        for (task, language), members in pairs.items():
            rows, _ = select_rows(matrix.offsets, members)
            if len(rows):
                sentences = [matrix.sentences[i] for i in members.tolist()]
                is_run = rows[-1] - rows[0] < len(rows)  # Then nothing is copied.
                chosen = slice(rows[0], rows[-1] + 1) if is_run else rows
                yield Cell(self.tasks_.index(task), language, sentences, chosen)

    def _scores(self, matrix: TokenMatrix, cell: Cell, draw: bool) -> np.ndarray:
        """Return scores of shape (n_heads, n_tokens, n_tags)."""
        heads, sparse = self._heads(cell.task, cell.language, draw)
        mean, scale = self._moments
        weights = heads[:, :-1] / scale[:, None]
        biases = heads[:, -1] - mean @ weights
        scores = matrix.dense[cell.rows] @ np.hstack(weights) + biases.ravel()
        scores = scores.reshape(len(scores), *biases.shape).swapaxes(0, 1)
        if len(sparse):
            rows = matrix.rows.take(np.r_[cell.rows])
            scores += rows.to_scipy() @ sparse
        scores *= GAIN
        return scores

    def _averaged(self, matrix: TokenMatrix, cell: Cell) -> np.ndarray:
        tags, draws = self._tag_sets[cell.task], self._scores(matrix, cell, draw=True)
        total = sum(tag_probabilities(tags, one, cell.sentences) for one in draws)
        return np.asarray(total) / len(draws)

    def _token_entropy(self, matrix: TokenMatrix) -> np.ndarray:
        entropy = np.zeros(matrix.n_tokens)
        for cell in self._cells(matrix):
            entropy[cell.rows] = entr(self._averaged(matrix, cell)).sum(axis=1)
        return entropy

    def _pair_entropy(self, matrix: TokenMatrix, cell: Cell) -> float:
        chances = self._averaged(matrix, cell)
        scored = chances[:, scored_tags(self._tag_sets[cell.task])]
        return float(entr(chances).sum() / max(scored.sum(), 1))

    def _best(self, matrix: TokenMatrix) -> np.ndarray:
        flat = np.empty(matrix.n_tokens, object)
        for cell in self._cells(matrix):
            tags, scores = self._tag_sets[cell.task], self._scores(matrix, cell, False)
            flat[cell.rows] = tags.classes[best_tags(tags, scores[0], cell.sentences)]
        return flat

    def predict(self, X: Any, max_entropy: float | None = None) -> np.ndarray:
        """Return one list of tags a sentence, for its own task, or one label a row.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
        max_entropy : float, default=None
            Abstain, with the tag None, on tokens whose entropy in nats is above this.
        """
        matrix = self._matrix(X)
        flat = self._best(matrix)
        if max_entropy is not None:
            check_number(max_entropy, "max_entropy")
            flat[self._token_entropy(matrix) > max_entropy] = None
        if self._takes_rows:  # scikit-learn's metrics refuse numbers held as objects.
            kind = pd.api.types.infer_dtype(flat, skipna=False)
            return flat.astype({"integer": np.int64, "boolean": bool}.get(kind, object))
        return unflatten(flat.tolist(), matrix.offsets)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of tag probabilities a sentence, in `classes_` order.

        The tags of other tasks get 0. Plain rows give a single matrix.
        """
        matrix = self._matrix(X)
        flat = np.zeros((matrix.n_tokens, len(self.classes_)))
        for cell in self._cells(matrix):
            own = pd.Index(self.classes_).get_indexer(self._tag_sets[cell.task].classes)
            flat[np.ix_(np.r_[cell.rows], own)] = self._averaged(matrix, cell)
        return flat if self._takes_rows else unflatten(flat, matrix.offsets)

    def predict_entropy(self, X: Any, by: str = "token") -> Any:
        """Return the entropy of `predict_proba` in nats: the lower, the surer.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
        by : {"token", "sentence", "pair"}, default="token"
            One array a sentence, one mean a sentence, or a DataFrame of means with a
            row for each task and a column for each language. Like F1, a pair's mean
            for a span task is relative to the tokens that are expected inside spans.
        """
        check_option(by, "by", ("token", "sentence", "pair"))
        matrix = self._matrix(X)
        if by == "pair":
            means: dict[Any, dict[Any, float]] = {}
            for cell in self._cells(matrix):
                column = means.setdefault(cell.language, {})
                column[self.tasks_[cell.task]] = self._pair_entropy(matrix, cell)
            table = pd.DataFrame(means).rename_axis(index="task", columns="language")
            return table.sort_index().sort_index(axis=1)
        entropy = self._token_entropy(matrix)
        if self._takes_rows:
            return entropy
        if by == "token":
            return unflatten(entropy, matrix.offsets)
        sums = np.diff(np.r_[0, entropy.cumsum()][matrix.offsets])
        return sums / np.diff(matrix.offsets).clip(1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean over tasks of span F1, or of accuracy if there are no spans.

        `skfort.metrics.scores_by_pair` gives each task and language its own score.
        """
        matrix = self._matrix(X)
        gold = object_array(check_aligned(self._ragged(y), matrix.offsets))
        predicted = unflatten(self._best(matrix).tolist(), matrix.offsets)
        weights = unflatten(
            check_weights(sample_weight, matrix.offsets), matrix.offsets
        )
        tasks = object_array([sentence.task for sentence in matrix.sentences])  # type: ignore[attr-defined]
        scores = [
            tagging_score(
                gold[own],
                predicted[own],
                sample_weight=None if sample_weight is None else weights[own],
            )
            for own in (tasks == task for task in self.tasks_)
            if any(tag is not None for row in gold[own] for tag in row)
        ]
        if not scores:
            raise ValueError("y has no tags to score against.")
        return float(np.mean(scores))


def _moments(dense: np.ndarray) -> np.ndarray:
    """Return the columns' means, and scales that give a row a length of about 1."""
    mean, scale = mean_and_scale(dense[:: max(1, len(dense) // MOMENT_ROWS)])
    return np.array([mean, scale * np.sqrt(len(mean))], np.float32)

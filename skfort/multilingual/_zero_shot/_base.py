"""What taggers for a grid of tasks and languages share: input, decoding, entropy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import BelowOne, NonNegative, as_pandas, checked
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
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
    best_tags,
    scored_tags,
    tag_probabilities,
    with_span_transitions,
)
from skfort.multilingual._moments import MOMENT_ROWS, mean_and_scale
from skfort.multilingual._zero_shot._grid import (
    SCORE_SCALE,
    TaskLanguageGrid,
    find_pairs,
    table_matrix,
    tag_columns,
)
from skfort.neural import NeuralEstimator
from skfort.taggers import FeaturesMixin, TaggerMixin

USUAL_EPOCHS = 5


class PairTokens(NamedTuple):
    """The part of X that has one task and one language."""

    task: int
    language: Any
    sentences: list[list[str]]
    rows: np.ndarray | slice


@dataclass(kw_only=True, repr=False, eq=False)
class GridTagger(TaggerMixin, FeaturesMixin, NeuralEstimator):
    """The base of taggers that give each task and language a linear head.

    A subclass defines `_fit_grid`, `_build_module` and `_heads`.

    Parameters
    ----------
    dropout : float, default=0.5
        The share of dense features that are hidden at each step.
    transitions : float, default=0.5
        How much decoding penalises pairs of span tags that were rare in training, as
        where one name follows another. At 0, decoding only keeps spans valid.
    max_epochs : int, default=None
        The number of passes over the data. None means 5, or more on a small corpus.
    learning_rate : float, default=0.003
        Adam's learning rate. After a short warm-up it falls to 0 over the epochs.
    precision : {"auto", "float32", "bfloat16"}, default="float32"
        The number format of matrix products in training. "auto" means bfloat16 on a
        CPU that has it natively.
    """

    features: BaseEstimator | None = None
    dropout: BelowOne = 0.5
    transitions: NonNegative = 0.5
    learning_rate: NonNegative = 0.003
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    def _fit_grid(self, grid: TaskLanguageGrid, random: np.random.Generator) -> None:
        raise NotImplementedError

    def _heads(self, task: int, language: Any, draw: bool) -> tuple[Any, Any]:
        """Return a stack of heads for the dense features, and the sparse weights."""
        raise NotImplementedError

    def fit(
        self,
        X: Sentences,
        y: TagLists | ArrayLike,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Learn from every task and language in X.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            Each sentence has a ``task`` and a ``language``. Plain rows are a DataFrame
            with those two columns, and numbers in all the others.
        y : list of lists of tags, or array-like of labels
            One tag for each token, or one label for each plain row. A tag may be None
            (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.
            Only the ratios of the weights matter.
        target : SideData, default=None
            Unlabelled sentences for `features`, such as `DistributionalFeatures`.

        Returns
        -------
        self
            The fitted estimator.
        """
        random = self._begin_fit()
        return self._fit_checked(self._read_grid(X, y, sample_weight, target), random)

    def _read_grid(
        self, X: Any, y: Any, sample_weight: Any, target: Any
    ) -> TaskLanguageGrid:
        X = as_pandas(X)
        self._takes_rows = is_table(X)
        if self._takes_rows and self.features is not None:
            raise ValueError("X is rows of numbers, so set features=None.")
        y = self._tag_lists(y)
        X = table_matrix(X, None) if self._takes_rows else X
        matrix = self._fit_features(X, y, target, sample_weight)
        weights = check_weights(sample_weight, matrix.offsets)
        return TaskLanguageGrid.from_tags(
            matrix, check_aligned(y, matrix.offsets), weights
        )

    def _fit_checked(self, grid: TaskLanguageGrid, random: np.random.Generator) -> Self:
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

    def _tag_lists(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                "This tagger requires y to be passed, but the target y is None."
            )
        return one_label_each(y) if self._takes_rows else y

    def _head_arguments(self, sources: list[int]) -> tuple[Any, ...]:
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

    def _cells(self, matrix: TokenMatrix) -> Iterator[PairTokens]:
        pairs = find_pairs(matrix.sentences, (self.tasks_, self.languages_))
        for (task, language), members in pairs.items():
            rows, _ = select_rows(matrix.offsets, members)
            if len(rows):
                sentences = [matrix.sentences[i] for i in members.tolist()]
                is_run = rows[-1] - rows[0] < len(rows)  # Then nothing is copied.
                chosen = slice(rows[0], rows[-1] + 1) if is_run else rows
                yield PairTokens(self.tasks_.index(task), language, sentences, chosen)

    def _scores(self, matrix: TokenMatrix, cell: PairTokens, draw: bool) -> np.ndarray:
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
        scores *= SCORE_SCALE
        return scores

    def _mean_probabilities(self, matrix: TokenMatrix, cell: PairTokens) -> np.ndarray:
        tags, draws = self._tag_sets[cell.task], self._scores(matrix, cell, draw=True)
        total = sum(tag_probabilities(tags, one, cell.sentences) for one in draws)
        return np.asarray(total) / len(draws)

    def _token_entropy(self, matrix: TokenMatrix) -> np.ndarray:
        entropy = np.zeros(matrix.n_tokens)
        for cell in self._cells(matrix):
            entropy[cell.rows] = entr(self._mean_probabilities(matrix, cell)).sum(
                axis=1
            )
        return entropy

    def _pair_entropy(self, matrix: TokenMatrix, cell: PairTokens) -> float:
        probabilities = self._mean_probabilities(matrix, cell)
        scored = probabilities[:, scored_tags(self._tag_sets[cell.task])]
        return float(entr(probabilities).sum() / max(scored.sum(), 1))

    def _best(self, matrix: TokenMatrix) -> np.ndarray:
        flat = np.empty(matrix.n_tokens, object)
        for cell in self._cells(matrix):
            tags, scores = self._tag_sets[cell.task], self._scores(matrix, cell, False)
            flat[cell.rows] = tags.classes[best_tags(tags, scores[0], cell.sentences)]
        return flat

    @checked
    def predict(
        self, X: Sentences, max_entropy: NonNegative | None = None
    ) -> np.ndarray:
        """Tag each sample for its own task.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The samples, each with a ``task`` and a ``language``.
        max_entropy : float, default=None
            Abstain, with the tag None, on tokens whose entropy in nats is above this.

        Returns
        -------
        ndarray of shape (n_samples,)
            One list of tags for each sentence, or one label for each plain row.
        """
        matrix = self._matrix(X)
        flat = self._best(matrix)
        if max_entropy is not None:
            flat[self._token_entropy(matrix) > max_entropy] = None
        if self._takes_rows:  # scikit-learn's metrics refuse numbers held as objects.
            kind = pd.api.types.infer_dtype(flat, skipna=False)
            return flat.astype({"integer": np.int64, "boolean": bool}.get(kind, object))
        return unflatten(flat.tolist(), matrix.offsets)

    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return each token's tag probabilities. The tags of other tasks get 0.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The samples, each with a ``task`` and a ``language``.

        Returns
        -------
        ndarray
            For each sentence, a matrix with its columns in the order of `classes_`.
            Plain rows give a single matrix.
        """
        matrix = self._matrix(X)
        flat = np.zeros((matrix.n_tokens, len(self.classes_)))
        for cell in self._cells(matrix):
            own = pd.Index(self.classes_).get_indexer(self._tag_sets[cell.task].classes)
            flat[np.ix_(np.r_[cell.rows], own)] = self._mean_probabilities(matrix, cell)
        return flat if self._takes_rows else unflatten(flat, matrix.offsets)

    @checked
    def predict_entropy(
        self, X: Sentences, by: Literal["token", "sentence", "pair"] = "token"
    ) -> np.ndarray | pd.DataFrame:
        """Return the entropy of `predict_proba` in nats. Lower means more confident.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The samples, each with a ``task`` and a ``language``.
        by : {"token", "sentence", "pair"}, default="token"
            Whether to give each token's entropy, or the mean of each sentence, or the
            mean of each pair of a task and a language. In a span task, a pair's total
            is divided by the number of tokens that are expected inside spans.

        Returns
        -------
        ndarray or DataFrame
            An array for each sentence, a number for each sentence, or a table with a
            row for each task and a column for each language.
        """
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

    def score(
        self,
        X: Sentences,
        y: TagLists | ArrayLike,
        sample_weight: Weights | None = None,
    ) -> float:
        """Return the mean over tasks of span F1, or of accuracy if there are no spans.

        `skfort.metrics.scores_by_pair` gives each task and language its own score.

        Parameters
        ----------
        X : sentences, TokenMatrix or DataFrame
            The samples, each with a ``task`` and a ``language``.
        y : list of lists of tags, or array-like of labels
            One tag for each token, or one label for each plain row. A tag may be None
            (unknown) or a set (any of these).
        sample_weight : array-like, default=None
            For each sentence, one weight or a list with a weight for each token.

        Returns
        -------
        float
            The mean score, from 0 to 1.
        """
        matrix = self._matrix(X)
        gold = object_array(check_aligned(self._tag_lists(y), matrix.offsets))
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

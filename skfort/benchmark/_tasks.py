"""Corpora that mix tasks, each of which must be learnt and scored separately."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from skfort.corpus import sentence_facts


def rows_by_task(X: Any) -> dict[Any, np.ndarray]:
    """Return the rows of each task, in order of appearance. None counts as a task."""
    rows: dict[Any, list[int]] = {}
    for row, task in enumerate(sentence_facts(X, "task")):
        rows.setdefault(task, []).append(row)
    return {task: np.array(own) for task, own in rows.items()}


class OnePerTask(BaseEstimator):
    """A copy of a tagger for each task, trained on all the languages that have it."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each task's copy on that task's sentences."""
        self.estimators_ = {
            task: clone(self.estimator).fit(
                _safe_indexing(X, rows), _safe_indexing(y, rows)
            )
            for task, rows in rows_by_task(X).items()
        }
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Tag each sentence with its task's copy."""
        predicted = np.empty(len(X), object)
        for task, rows in rows_by_task(X).items():
            if task not in self.estimators_:
                raise ValueError(f"No training sentence has the test task {task!r}.")
            predicted[rows] = self.estimators_[task].predict(_safe_indexing(X, rows))
        return predicted

"""Labelled source samples together with target samples that a model labels."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from skfort._utils import (
    count_samples,
    fit_weighted,
    last_step,
    progress,
    weight_keyword,
)
from skfort.corpus import Labels, SideData
from skfort.taggers._samples import join_samples


@dataclass
class Pool:
    """Fits copies of an estimator on the source and on labelled target samples.

    Attributes
    ----------
    X, y, weights
        The source. `weights` has one item a sample, or is None.
    samples
        The target, or None.
    target_weight : float
        The weight of a target sample that a model labelled.
    trusted : container of int
        The target samples that the user labelled. They have the weight 1.
    """

    estimator: Any
    X: Any
    y: Sequence[Any]
    weights: Sequence[Any] | None
    samples: Any
    target_weight: float = 1.0
    trusted: Container[int] = ()

    def fit(self, labels: dict[int, Any], rows: np.ndarray | None = None) -> Any:
        """Fit on the source's `rows`, and the target samples that are in `labels`."""
        X, y = self.X, list(self.y)
        weights = [1.0] * len(y) if self.weights is None else list(self.weights)
        if rows is not None:
            X, y, weights = (_safe_indexing(part, rows) for part in (X, y, weights))
        if labels:
            chosen = self.samples
            if list(labels) != list(range(count_samples(chosen))):
                chosen = _safe_indexing(chosen, np.array(list(labels)))
            X, y = join_samples(X, chosen), [*y, *_within_spans(y, labels.values())]
            weights += [
                1.0 if row in self.trusted else self.target_weight for row in labels
            ]
        is_weighted = self.weights is not None or (labels and self.target_weight != 1)
        if is_weighted and weight_keyword(self.estimator) is None:
            raise TypeError(
                f"{type(last_step(self.estimator)[1]).__name__} takes no sample_weight."
                " Give no weights and, for a classifier, set target_weight=1."
            )
        target = None if self.samples is None else SideData(self.samples)
        return fit_weighted(
            clone(self.estimator), X, y, weights if is_weighted else None, target
        )

    def rounds(self, estimator: Any) -> Iterable[int]:
        """Count the estimator's rounds from 1. Without a target there are none."""
        if self.samples is None:
            return ()
        total, name = estimator.n_rounds, type(estimator).__name__
        return progress(range(1, total + 1), total, name, estimator.verbose)


def _within_spans(source: list[Any], rows: Iterable[Any]) -> Iterable[Any]:
    """Replace None in `rows` by the set of all tags, if the span tags have no O.

    Without an O, the tagger would refuse None as a missing outside tag.
    """
    if not any(isinstance(row, list) and None in row for row in rows):
        return rows
    labels = Labels.from_tags([*source, *rows])
    if not labels.notation.has_spans or labels.notation.outside is not None:
        return rows
    anything = frozenset(labels.tags)
    return [[anything if tag is None else tag for tag in row] for row in rows]


def tri_train(
    pool: Pool,
    draw: Callable[[], np.ndarray],
    known: dict[int, Any],
    predict: Callable[[Any], Any],
    agree: Callable[[Any, Any], dict[int, Any]],
    rounds: Iterable[int],
) -> list[Any]:
    """Return three models, each trained on the labels that the other two agree on.

    Each first model is fitted on the source rows that `draw` returns. Later ones use
    the whole source.
    """
    models = [pool.fit(known, draw()) for _ in range(3)]
    for _ in rounds:
        votes = [predict(model) for model in models]
        agreed = [agree(votes[one - 1], votes[one - 2]) for one in range(3)]
        models = [pool.fit(known | labels) for labels in agreed]
    return models

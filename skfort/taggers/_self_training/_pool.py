"""Labelled source samples together with target samples that a model labels."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from skfort._utils import address_fit_params, last_step, progress
from skfort.corpus import Labels
from skfort.taggers._samples import count_samples, join_samples
from skfort.taggers._side_data._target import target_params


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
        The weight of each target sample but the `trusted` ones, which have 1.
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
        estimator = clone(self.estimator)
        # Only without routing can a step be named, and so be the only one weighted.
        with config_context(enable_metadata_routing=False):
            params = target_params(estimator, self.samples)
            if self.weights is not None or (labels and self.target_weight != 1):
                prefix, final = last_step(estimator)
                if not address_fit_params(final, {"sample_weight": weights}):
                    raise TypeError(
                        f"{type(final).__name__} takes no sample_weight. Give no "
                        "weights and, for a classifier, set target_weight=1."
                    )
                params[f"{prefix}sample_weight"] = weights
            return estimator.fit(X, y, **params)

    def rounds(self, teacher: Any) -> Iterable[int]:
        """Count the `teacher`'s rounds from 1. Without a target there are none."""
        if self.samples is None:
            return ()
        total, name = teacher.n_rounds, type(teacher).__name__
        return progress(range(1, total + 1), total, name, teacher.verbose)


def _within_spans(source: list[Any], rows: Iterable[Any]) -> Iterable[Any]:
    """If every token of `source` is in a span, say so of the unknown tags in `rows`.

    They would otherwise be refused, as standing for an O that nobody wrote.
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
    """Return three models, each taught the labels that the other two agree on.

    They start from the source rows that `draw` gives, and go on with all of them.
    """
    models = [pool.fit(known, draw()) for _ in range(3)]
    for _ in rounds:
        votes = [predict(model) for model in models]
        lessons = [agree(votes[one - 1], votes[one - 2]) for one in range(3)]
        models = [pool.fit(known | lesson) for lesson in lessons]
    return models

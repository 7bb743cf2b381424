"""Refusing to score an estimator on samples whose labels it got as side data."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skfort._utils import Samples
from skfort.corpus import TagLists, Weights
from skfort.model_selection import (
    fingerprint_labelled,
    refuse_leak,
    repeats_training_set,
)
from skfort.taggers._samples import reusable
from skfort.taggers._side_data._callers import is_being_scored, is_cross_validating
from skfort.taggers._side_data._gold import GOLD, scored_against


def refusing_leaks(method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Make a prediction method of a `SideLabelsMixin` refuse a leak when scored."""

    @wraps(method)
    def guarded(self: Any, X: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        X = reusable(X)
        result, gold = method(self, X, *args, **kwargs), GOLD.get()
        if len(self._side_prints) and (gold is not None or is_being_scored()):
            if gold is None or len(gold) != len(result):
                # A model mostly repeats its training tags, so use its predictions.
                gold = result if len(result) and isinstance(result[0], list) else None
            refuse_leak(self._side_prints, X, gold)
        return result

    return guarded


def learns_side_labels(estimator: Any) -> bool:
    """Tell whether an estimator, or any part of it, trains on side data's labels."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, SideLabelsMixin) for part in parts)


class SideLabelsMixin:
    """The mixin of estimators that train on the labels in their side data.

    Scoring such an estimator on those same samples would give too high a score. To
    have that refused, call `_note_side_labels` in ``fit``, and decorate the prediction
    methods with `refusing_leaks`.
    """

    _side_prints = np.empty((0, 3), np.int64)

    def _note_side_labels(self, X: Any, y: Any, samples: Any, labels: Any) -> None:
        """Remember which `samples` have `labels`, of which there may be none."""
        vars(self).pop("_side_prints", None)
        if labels is None:
            return
        # A search would turn each refused score into NaN, and still pick a winner.
        if is_cross_validating() and repeats_training_set(X, y, samples, labels):
            raise ValueError(
                "The side data repeats labelled samples of X. In cross-validation, "
                "the fold in which those are held-out ones would train on their "
                "labels. Pass them without labels, or leave them out of X."
            )
        self._side_prints = fingerprint_labelled(samples, labels, trained=(X, y))

    def score(
        self, X: Samples, y: TagLists | ArrayLike, sample_weight: Weights | None = None
    ) -> float:
        """Return span F1 if the labels are tags that mark spans, and accuracy if not.

        Parameters
        ----------
        X : sentences, documents or rows
            The test samples, in the form that ``fit`` was given.
        y : list
            The gold tags of each sentence, or the class of each sample.
        sample_weight : list, default=None
            The weight of each sample. A tagger also takes one weight for each token.

        Returns
        -------
        float
            The score, from 0 to 1.

        Raises
        ------
        ValueError
            If ``fit`` was given the labels of X as side data.
        """
        y = reusable(y)
        with scored_against(y):
            return super().score(X, y, sample_weight)  # type: ignore[misc]

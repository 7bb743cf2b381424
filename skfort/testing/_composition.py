"""Checks of a tagger inside scikit-learn's pipelines, searches and validation.

`check_tagger` runs every function here whose name starts with ``check_``.
"""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_predict,
    learning_curve,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort._utils import last_step
from skfort.metrics import tagging_score
from skfort.testing._case import TaggerCase, expect, predict

# With a number of folds, scikit-learn would try to stratify a classifier's ragged y.
_N_FOLDS = 2
# Two candidates are enough for a search, and these suit any tagger.
_GRID: list[dict[str, Any]] = [{}, {}]


def check_pipeline(case: TaggerCase) -> None:
    """As the last step of a pipeline, the tagger does what it does alone."""
    steps = [("same", FunctionTransformer()), ("tagger", clone(case.tagger))]
    _fit_and_compare(case, Pipeline(steps))


def check_grid_search(case: TaggerCase) -> None:
    """A search scores the tagger, and refits it on everything."""
    search = GridSearchCV(case.tagger, _GRID[:1], cv=_N_FOLDS, error_score="raise")
    _fit_and_compare(case, search)
    _require_scores(search.cv_results_["mean_test_score"])


def check_halving_search(case: TaggerCase) -> None:
    """A halving search can subsample the corpus."""
    search = HalvingGridSearchCV(
        case.tagger,
        _GRID,
        factor=2,
        min_resources=len(case.X) // 2,
        cv=_N_FOLDS,
        error_score="raise",
        random_state=0,
    )
    _fit_and_compare(case, search)
    _require_scores(search.cv_results_["mean_test_score"])


def check_cross_val_predict(case: TaggerCase) -> None:
    """Held-out tags come back in order, and weights reach each fold's fit."""
    tagger, X, y = clone(case.tagger), case.X, case.y
    weights = 1.0 + 9 * (np.arange(len(X)) % 3)
    if case.takes_weights and get_config()["enable_metadata_routing"]:
        last_step(tagger)[1].set_fit_request(sample_weight=True)
    even, odd = np.arange(0, len(X), 2), np.arange(1, len(X), 2)
    params = case.fit_params(tagger, sample_weight=weights)
    folds = [(even, odd), (odd, even)]
    predicted = cross_val_predict(tagger, X, y, cv=folds, params=params)
    tagger.fit(X[::2], y[::2], **case.fit_params(tagger, sample_weight=weights[::2]))
    expect(
        list(predicted[odd]) == predict(tagger, X[1::2]),
        "cross_val_predict must give the tags of a tagger fitted on the other fold",
    )


def check_learning_curve(case: TaggerCase) -> None:
    """The tagger can be scored at several sizes of training set."""
    _, train_scores, test_scores = learning_curve(
        case.tagger,
        case.X,
        case.y,
        train_sizes=[0.5, 1.0],
        cv=_N_FOLDS,
        error_score="raise",
        params=case.fit_params(case.tagger),
    )
    _require_scores(np.concatenate([train_scores, test_scores]))


def _fit_and_compare(case: TaggerCase, wrapper: Any) -> None:
    wrapper.fit(case.X, case.y, **case.fit_params(wrapper))
    expect(
        predict(wrapper, case.X) == case.predicted
        and np.isclose(
            wrapper.score(case.X, case.y), tagging_score(case.y, case.predicted)
        ),
        f"{type(wrapper).__name__} must give the same tags and score as the tagger",
    )


def _require_scores(scores: np.ndarray) -> None:
    expect(np.all((scores >= 0) & (scores <= 1)), "scores must lie between 0 and 1")

"""Choosing settings for a target that has no labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import BaseCrossValidator, GridSearchCV

from skfort._utils import Samples, count_samples
from skfort.adaptation._ratio import (
    MIN_OVERLAP,
    DensityRatio,
    effective_sample_size,
    fit_ratio,
)
from skfort.adaptation._wrapper import Delegate
from skfort.corpus import SideData, TagLists
from skfort.parallel import count_jobs
from skfort.taggers import relayed_target, reusable, score_by_scheme, select_target


class ImportanceWeightedSearchCV(Delegate):
    """A grid search that estimates each setting's score on an unlabelled target.

    Plain cross-validation picks what is best for the source. Here each held-out
    source sample is weighted by its density ratio, so the weighted mean estimates the
    score on the target. That holds if only the inputs have shifted, and the source
    covers the target. The estimate is as noisy as a test set of
    `effective_sample_size_` samples.

    Parameters
    ----------
    estimator : tagger, classifier, regressor or pipeline
        Its training is weighted only if it is an `ImportanceWeightedAdapter`. A step
        that takes ``target`` is given it.
    param_grid : dict or list of dicts
        As for ``GridSearchCV``. With ``{}``, `best_score_` is the estimate for the
        estimator as it stands.
    ratio : density-ratio estimator, default=None
        None means `ClassifierRatio`.
    scoring : str or scorer, default=None
        It must take ``sample_weight``. None means span F1 or token accuracy for a
        tagger, accuracy for a classifier, and negative squared error otherwise.
    cv : int, splitter or iterable, default=5
        How the source is split.
    n_jobs : int, default=None
        How many fits run at once. None means one, and -1 all cores.

    Attributes
    ----------
    best_params_, best_score_, best_estimator_, cv_results_
        As for ``GridSearchCV``.
    weights_ : ndarray of shape (n_samples,)
        The weights of the source samples in the scores. They are all 1 if there is no
        target, or if the domains do not overlap.
    effective_sample_size_ : float
        The `effective_sample_size` of `weights_`.

    Examples
    --------
    The better guess is 0 for the source, and 1 for the target:

    >>> from sklearn.dummy import DummyRegressor
    >>> from skfort import SideData
    >>> random = np.random.default_rng(0)
    >>> X, new = random.normal(0, 1, (1000, 1)), random.normal(1, 0.5, (500, 1))
    >>> guess = DummyRegressor(strategy="constant")
    >>> search = ImportanceWeightedSearchCV(guess, {"constant": [0, 1]})
    >>> search.fit(X, X[:, 0].clip(0), target=SideData(new)).best_params_
    {'constant': 1}
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        ratio: DensityRatio | None = None,
        scoring: str | Callable[..., float] | None = None,
        cv: int | BaseCrossValidator | Iterable[Any] = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.ratio = ratio
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Samples,
        y: TagLists | ArrayLike,
        target: SideData | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score every setting, and refit the best on all of X.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            The source.
        y : list or array-like
            The tags, classes or numbers that the estimator learns.
        target : SideData, default=None
            Unlabelled samples in the form of X. If they carry domains,
            `select_target` says which are used. None warns, and weights nothing.
        groups : array-like of shape (n_samples,), default=None
            The group of each sample, for a splitter that needs them.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.__dict__.pop("estimator_", None)
        X, y = reusable(X), reusable(y)
        samples = select_target(X, target)
        self._note_task(X, y)
        self.weights_ = np.ones(count_samples(X))
        if samples is not None:
            ratio = fit_ratio(self.ratio, X, samples, random_state=0)
            if ratio.overlap_ >= MIN_OVERLAP:
                self.weights_ = ratio.weights_
        self.effective_sample_size_ = effective_sample_size(self.weights_)
        # Only with routing can weights go to the scorer and not to the fit.
        with config_context(enable_metadata_routing=True):
            params = relayed_target(self.estimator, X, target)
            if groups is not None:
                params["groups"] = groups
            search = GridSearchCV(
                self.estimator,
                self.param_grid,
                scoring=self._scorer().set_score_request(sample_weight="importance"),
                cv=self.cv,
                n_jobs=count_jobs(self.n_jobs),
                error_score="raise",
            ).fit(X, y, importance=self.weights_, **params)
        self.cv_results_ = search.cv_results_
        self.best_params_, self.best_score_ = search.best_params_, search.best_score_
        self.best_estimator_ = self.estimator_ = search.best_estimator_
        return self

    def _scorer(self) -> Any:
        scoring = self.scoring
        if scoring is None and self.tagging_:
            scoring = make_scorer(score_by_scheme, scheme=self._scheme_of_y)
        elif scoring is None:
            scoring = "accuracy" if is_classifier(self) else "neg_mean_squared_error"
        scorer = deepcopy(get_scorer(scoring))
        if not hasattr(scorer, "set_score_request"):
            raise TypeError(
                "scoring must be a metric's name, or come from make_scorer with a "
                f"metric that takes sample_weight, but is {scoring!r}."
            )
        return scorer

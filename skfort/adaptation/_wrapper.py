"""What the estimators that wrap a user's learner share."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Samples, as_pandas, last_step, sample_kind
from skfort.corpus import TagLists, Weights, check_rows, object_array
from skfort.taggers import (
    ScoredChains,
    TaggerMixin,
    TargetMixin,
    scheme_for_scoring,
    score_by_scheme,
    scored_against,
    scored_chains,
)


def is_tagging(estimator: Any, X: Any) -> bool:
    """Tell a tagger from a classifier or regressor, which may also read sentences."""
    _, learner = last_step(estimator)
    if get_tags(learner).estimator_type:
        return False
    return isinstance(learner, TaggerMixin) or sample_kind(X) == "sentences"


def _inner_has(method: str) -> Any:
    """Offer a method only if the wrapped estimator has it."""
    return available_if(
        lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)
    )


class Wrapper(TargetMixin, MetaEstimatorMixin, BaseEstimator):
    """An estimator that is a classifier, regressor or tagger if its `estimator` is."""

    estimator: Any
    estimator_: Any

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    @property
    def classes_(self) -> np.ndarray:
        """The fitted estimator's classes or tags."""
        return self._fitted().classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the estimator was fitted on."""
        return self._fitted().n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns that the estimator was fitted on."""
        return self._fitted().feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = inner.classifier_tags
        tags.regressor_tags = inner.regressor_tags
        tags.input_tags, tags.target_tags = inner.input_tags, inner.target_tags
        return tags


class Delegate(Wrapper):
    """A wrapper that predicts just what its fitted estimator does."""

    tagging_: bool
    _scheme_of_y: str | None = "auto"

    def _note_task(self, X: Any, y: Any) -> None:
        """Note whether the estimator tags, and which metric scores its tags."""
        self.tagging_ = is_tagging(self.estimator, X)
        self._scheme_of_y = scheme_for_scoring(y) if self.tagging_ else "auto"

    def predict(self, X: Samples) -> np.ndarray:
        """Return the fitted estimator's predictions.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            A class, a number or a list of tags for each sample.
        """
        predicted = self._fitted().predict(as_pandas(X))
        if self.tagging_:  # sklearn-crfsuite makes a matrix of equally long lists.
            return object_array(check_rows(predicted, "the prediction", "tags"))
        return predicted

    @_inner_has("predict_proba")
    def predict_proba(self, X: Samples) -> np.ndarray:
        """Return the fitted estimator's probabilities.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray
            A row for each sample or, from a tagger, a matrix for each sentence. The
            columns are in the order of `classes_`.
        """
        return self._fitted().predict_proba(as_pandas(X))

    def _scored_chains(self, X: Samples) -> Iterator[ScoredChains]:
        return scored_chains(self._fitted(), as_pandas(X))

    @_inner_has("decision_function")
    def decision_function(self, X: Samples) -> np.ndarray:
        """Return the fitted estimator's decision function.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores.
        """
        return self._fitted().decision_function(as_pandas(X))

    def score(
        self, X: Samples, y: TagLists | ArrayLike, sample_weight: Weights | None = None
    ) -> float:
        """Return the fitted estimator's own score.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.
        y : list or array-like
            The true tags, classes or numbers.
        sample_weight : array-like, default=None
            The weight of each sample.

        Returns
        -------
        float
            The score. For a tagger it is span F1 or token accuracy.
        """
        estimator, X = self._fitted(), as_pandas(X)
        if self.tagging_ and not isinstance(last_step(estimator)[1], TaggerMixin):
            with scored_against(y := check_rows(y, "y", "tags")):
                return score_by_scheme(
                    y, self.predict(X), self._scheme_of_y, sample_weight
                )
        if sample_weight is None:
            return estimator.score(X, y)
        with config_context(enable_metadata_routing=False):
            return estimator.score(X, y, sample_weight=sample_weight)

"""Turning a tagger's X into token features."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skfort._utils import materialize
from skfort.corpus import TokenMatrix, as_sentences, name_columns
from skfort.features import (
    DictFeatures,
    TargetRelayMixin,
    TokenFeatures,
    check_matrix,
    check_widths,
    feature_steps,
    fit_features,
    ready_features,
)


def _default_features(X: Any) -> Any:
    token = next((sentence[0] for sentence in as_sentences(X) if sentence), "")
    is_features = isinstance(token, (dict, list, set))
    return DictFeatures() if is_features else TokenFeatures()


def has_usual_features(X: Any) -> bool:
    """Tell whether X is what ``TokenFeatures()`` returns, with no setting changed."""
    steps = [(type(step), step.get_params()) for step in feature_steps(X)]
    return steps == [(TokenFeatures, TokenFeatures().get_params())]


class FeaturesMixin(TargetRelayMixin):
    """The mixin of taggers with a `features` parameter.

    X may be sentences, which go through that transformer, or a `TokenMatrix`.
    """

    features: Any
    features_: Any

    def _fit_features(
        self, X: Any, y: Any, target: Any = None, sample_weight: Any = None
    ) -> TokenMatrix:
        self._check_target(target)
        X = materialize(X)
        matrix = ready_features(X) if self.features is None else None
        self.features_ = None
        if matrix is None:
            own = self.features is not None
            self.features_ = clone(self.features) if own else _default_features(X)
            made = fit_features(self.features_, X, y, target, sample_weight)
            matrix = check_matrix(made, self)
        if not matrix.n_tokens:
            raise ValueError("X has no tokens, so there is nothing to learn from.")
        self._note_columns(matrix)
        return matrix

    def _extend_features(self, X: Any, y: Any) -> TokenMatrix:
        """Return the features of X, after adding new ones if the transformer can."""
        if not hasattr(self.features_, "partial_fit"):
            return self._features(X)
        X = materialize(X)
        matrix = self.features_.partial_fit(X, y).transform(X)
        self._note_columns(matrix)
        return matrix

    def _note_columns(self, matrix: TokenMatrix) -> None:
        self._names = matrix.names
        self._n_columns = matrix.widths

    def _features(self, X: Any) -> TokenMatrix:
        if not hasattr(self, "classes_"):  # Spares a fitted tagger the slow check.
            check_is_fitted(self)
        if self.features_ is not None:
            matrix = self.features_.transform(X)
        elif (matrix := ready_features(X)) is None:
            raise TypeError(
                f"This {type(self).__name__} was fitted on a TokenMatrix. Pass X "
                "through the same transformer first, or predict with the pipeline."
            )
        check_widths(matrix, self._n_columns, self)
        return matrix

    @property
    def feature_names_(self) -> np.ndarray:
        """The name of each feature, sparse ones first."""
        return name_columns(self._names, sum(self._n_columns))

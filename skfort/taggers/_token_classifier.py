"""Any scikit-learn classifier as a tagger."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if

from skfort._utils import fit_weighted
from skfort.corpus import (
    check_weights,
    decode_spans,
    tags_after_repair,
    unflatten,
)
from skfort.taggers._base import TaggerMixin, training_labels
from skfort.taggers._featurized import FeaturesMixin


class TokenClassifier(TaggerMixin, FeaturesMixin, MetaEstimatorMixin, BaseEstimator):
    """Tag each token on its own, with any scikit-learn classifier.

    Tokens whose tag is None or a set are left out of training. Predicted span tags
    are rewritten to be valid, so ``I-NP`` after ``O`` becomes ``B-NP``.

    Parameters
    ----------
    estimator : classifier
        It is given one row a token, sparse unless all features are dense.
    features : transformer, default=None
        As for `CRFTagger`.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy. Its labels are indices into `classes_`.
    classes_ : ndarray of shape (n_classes,)

    See Also
    --------
    CRFTagger : Also learns which tags follow which.

    Examples
    --------
    >>> from sklearn.svm import LinearSVC
    >>> X = [["the", "cat", "sleeps"], ["a", "dog", "barks"]]
    >>> y = [["DET", "NOUN", "VERB"]] * 2
    >>> TokenClassifier(LinearSVC()).fit(X, y).predict([["the", "dog", "eats"]])[0]
    ['DET', 'NOUN', 'VERB']
    """

    def __init__(self, estimator: Any, *, features: Any = None) -> None:
        self.estimator = estimator
        self.features = features

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Fit a copy of the classifier on the tokens that have a tag.

        `target` goes to `features`, as for `CRFTagger`.
        """
        self.__dict__.pop("classes_", None)
        matrix = self._fit_features(X, y, target)
        weights = check_weights(sample_weight, matrix.offsets)
        labels, classes, scheme = training_labels(y, matrix.offsets, weights)
        classes = tags_after_repair(classes, scheme)
        used = np.flatnonzero(labels.known & (weights > 0))
        self.estimator_ = fit_weighted(
            clone(self.estimator),
            matrix.to_matrix()[used],
            labels.indices(classes)[used],
            None if sample_weight is None else weights[used],
        )
        self.classes_, self.scheme_ = classes, scheme
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def predict(self, X: Any) -> np.ndarray:
        """Return one list of tags a sentence."""
        matrix = self._features(X)
        indices = np.zeros(0, np.int32)
        if matrix.n_tokens:
            indices = self.estimator_.predict(matrix.to_matrix())
        return decode_spans(self.classes_, indices, matrix.offsets, self.scheme_)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one matrix of tag probabilities a sentence, in `classes_` order."""
        matrix = self._features(X)
        probabilities = np.zeros((matrix.n_tokens, len(self.classes_)))
        if matrix.n_tokens:
            seen = self.estimator_.classes_
            probabilities[:, seen] = self.estimator_.predict_proba(matrix.to_matrix())
        return unflatten(probabilities, matrix.offsets)

"""Any scikit-learn classifier as a tagger."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if

from skfort._utils import fit_weighted
from skfort.corpus import (
    Sentences,
    SideData,
    TagLists,
    Weights,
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
        It gets one row for each token, which is sparse unless all features are dense.
    features : transformer, default=None
        Turns sentences into token features. None means `TokenFeatures`, unless X
        holds features already.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy. Its labels are indices into `classes_`.
    classes_ : ndarray of shape (n_classes,)
        The tags, sorted.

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

    def __init__(
        self, estimator: BaseEstimator, *, features: BaseEstimator | None = None
    ) -> None:
        self.estimator = estimator
        self.features = features

    def fit(
        self,
        X: Sentences,
        y: TagLists,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Fit a copy of the classifier on the tokens that have a tag.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.
        y : list of list of str
            One tag for each token. None marks an unknown tag, and a set means any of
            its tags.
        sample_weight : list, default=None
            For each sentence, one weight or a list with one weight for each token.
        target : SideData, default=None
            Unlabelled sentences, for `features` that learn from them.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.__dict__.pop("classes_", None)
        matrix = self._fit_features(X, y, target, sample_weight)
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

    def predict(self, X: Sentences) -> np.ndarray:
        """Return the tags of each sentence.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            One list of tags for each sentence.
        """
        matrix = self._features(X)
        indices = np.zeros(0, np.int32)
        if matrix.n_tokens:
            indices = self.estimator_.predict(matrix.to_matrix())
        return decode_spans(self.classes_, indices, matrix.offsets, self.scheme_)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Sentences) -> np.ndarray:
        """Return the probability of each tag at each token.

        Parameters
        ----------
        X : list of list of str, DataFrame or TokenMatrix
            The sentences, or their features.

        Returns
        -------
        ndarray of shape (n_sentences,)
            For each sentence, a matrix with a row for each token and a column for
            each tag in `classes_`.
        """
        matrix = self._features(X)
        probabilities = np.zeros((matrix.n_tokens, len(self.classes_)))
        if matrix.n_tokens:
            seen = self.estimator_.classes_
            probabilities[:, seen] = self.estimator_.predict_proba(matrix.to_matrix())
        return unflatten(probabilities, matrix.offsets)

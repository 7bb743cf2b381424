"""Logistic regression, for every part of skfort that needs it.

`LogisticClassifier` is scikit-learn's, for ordinary labels. `fit_logistic` is for what
scikit-learn cannot fit: soft labels, a fixed bias, or several folds in one pass.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.validation import validate_data

from skfort._utils._lbfgs import lbfgs_steps

# From the scores of all samples, it returns the loss and its gradient by the scores.
ScoreLoss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def fit_logistic(
    rows: Any,
    loss: ScoreLoss,
    curvature: np.ndarray,
    *,
    l2: float,
    max_steps: int,
    tol: float = 0.0,
    intercept: float | None = None,
) -> np.ndarray:
    """Minimise ``loss(rows @ coef) + l2 / 2 * sum(coef ** 2)`` by L-BFGS.

    Parameters
    ----------
    rows : float32 matrix of shape (n_samples, n_features)
        The samples, dense or sparse.
    loss : callable
        A log loss, such as `softmax_loss` returns.
    curvature : ndarray of the shape of the result
        A rough guess at the diagonal of the loss's Hessian. It speeds up the fit.
    l2 : float
        The strength of the penalty.
    max_steps : int
        The most steps to take.
    tol : float, default=0.0
        Stop after a step that lowers the objective by less than this share.
    intercept : float, default=None
        The starting value of an intercept, which is not penalised. None fits none.

    Returns
    -------
    ndarray of shape (n_features, n_outputs)
        The coefficients. Any intercepts follow them in one more row.
    """
    width, has_intercept = rows.shape[1], intercept is not None
    coef, penalty = np.zeros(curvature.shape), np.full((len(curvature), 1), l2)
    if has_intercept:
        coef[width], penalty[width] = intercept, 0

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coef = flat.reshape(curvature.shape)
        value, errors = loss(linear_scores(rows, coef))
        gradient = penalty * coef
        value += gradient.ravel() @ flat / 2
        gradient[:width] += rows.T @ errors
        if has_intercept:
            gradient[width] = errors.sum(axis=0, dtype=np.float64)
        return value, gradient.ravel()

    steps = lbfgs_steps(
        objective, coef.ravel(), curvature=(curvature + penalty).ravel()
    )
    last = np.inf
    for flat, value in islice(steps, max_steps):
        coef = flat.reshape(curvature.shape)
        if last - value < tol * value:
            break
        last = value
    return coef


def linear_scores(rows: Any, coef: np.ndarray) -> np.ndarray:
    """Return the scores under what `fit_logistic` returned, in float32."""
    width, coef = rows.shape[1], coef.astype(np.float32)
    scores = rows @ coef[:width]
    if len(coef) > width:
        scores += coef[width]
    return scores


def softmax_loss(targets: np.ndarray, bias: np.ndarray) -> ScoreLoss:
    """Return the log loss of soft `targets`, with a fixed `bias` for each class.

    The sum of a row of `targets` is the weight of that sample.
    """
    totals = targets.sum(axis=1)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        scores += bias
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        sums = odds.sum(axis=1)
        value = totals @ np.log(sums, dtype="d") - (targets * scores).sum(dtype="d")
        return value, odds * (totals / sums)[:, None] - targets

    return loss


class LogisticClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression that scikit-learn fits, and that keeps only arrays.

    With `contrast`, each word is scaled by how much its log frequency differs between
    the classes. Words that mark a topic but no class then count less, so self-training
    is less likely to sort the target by topic.
    """

    def __init__(self, C: float = 1.0, contrast: bool = False) -> None:
        self.C = C
        self.contrast = contrast

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weights. Those in `coef_` apply to X as it is given."""
        X, scales = validate_data(self, X, accept_sparse="csr"), 1.0
        if self.contrast:
            scales = np.ptp(MultinomialNB().fit(X > 0, y).feature_log_prob_, axis=0)
            X = X @ sparse.diags_array(scales)
        model = LogisticRegression(C=self.C, max_iter=1000).fit(X, y, sample_weight)
        self.coef_, self.intercept_ = model.coef_ * scales, model.intercept_
        self.classes_ = model.classes_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each class's score or, with two classes, the second's log-odds."""
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each sample's probabilities, in `classes_` order."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return special.softmax(scores, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

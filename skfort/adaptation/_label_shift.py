"""Correcting a classifier for a target in which the classes have other shares."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.model_selection import (
    BaseCrossValidator,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.utils import column_or_1d

from skfort._utils import RandomSeed, Samples, as_pandas, check_parameters
from skfort.adaptation._describe import Describer
from skfort.adaptation._wrapper import Wrapper
from skfort.corpus import SideData
from skfort.taggers import relayed_target, reusable, select_target

_MAX_ROUNDS = 1000
_TOLERANCE = 1e-6
# Some classifiers, such as forests, give probabilities of 0, which have no logarithm.
_MIN_PROBABILITY = 1e-6


class LabelShiftAdapter(ClassifierMixin, Wrapper):
    """Estimate the classes' shares in an unlabelled target, and predict with them.

    Under label shift, each class looks as it did but is more or less common: spam
    doubles, say. Counting predictions underestimates such a change, because the
    classifier expects the old shares. This estimator calibrates the classifier on
    held-out source samples, infers the new shares, and rescales its probabilities.

    If the classes look different in the target, as in text from a new domain, the
    assumption fails and the correction can do harm.

    Parameters
    ----------
    estimator : classifier or pipeline
        It needs ``predict_proba`` or ``decision_function``.
    method : {"em", "bbse"}, default="em"
        With "em", the shares are those that make the target likeliest. "bbse" finds
        them from the held-out confusion matrix. It is noisier, but its shares do not
        depend on the calibration being right.
    cv : int, splitter or iterable, default=5
        How the source is split for the held-out scores.
    random_state : int, RandomState or None, default=0
        Seeds the folds.

    Attributes
    ----------
    estimator_ : classifier
        The copy fitted on all of the source.
    source_prior_, target_prior_ : ndarray of shape (n_classes,)
        The shares of the classes, in `classes_` order.

    References
    ----------
    Saerens, Latinne and Decaestecker (2002). Adjusting the outputs of a classifier
    to new a priori probabilities: a simple procedure.

    Examples
    --------
    >>> from sklearn.svm import LinearSVC
    >>> from skfort import SideData
    >>> random = np.random.default_rng(0)
    >>> y, new_y = random.random(2000) < 0.5, random.random(2000) < 0.1
    >>> X, new = (random.normal(1.5 * labels)[:, None] for labels in (y, new_y))
    >>> adapter = LabelShiftAdapter(LinearSVC()).fit(X, y, target=SideData(new))
    >>> adapter.target_prior_.round(1)
    array([0.9, 0.1])
    >>> [round(model.score(new, new_y), 1) for model in (adapter.estimator_, adapter)]
    [0.8, 0.9]
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        method: Literal["em", "bbse"] = "em",
        cv: int | BaseCrossValidator | Iterable[Any] = 5,
        random_state: RandomSeed = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Samples, y: ArrayLike, target: SideData | None = None) -> Self:
        """Fit and calibrate the classifier, and estimate the target's class shares.

        Parameters
        ----------
        X : documents, dense or sparse rows, or DataFrame
            The source, in a form that the classifier takes.
        y : array-like of shape (n_samples,)
            The class of each sample.
        target : SideData, default=None
            Unlabelled samples in the form of X. If they carry domains,
            `select_target` says which are used. None warns, and does not adapt.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        if not (
            is_classifier(self.estimator) and hasattr(self.estimator, self._output)
        ):
            raise TypeError(
                "LabelShiftAdapter needs a classifier with predict_proba or "
                f"decision_function, not {type(self.estimator).__name__}."
            )
        self.__dict__.pop("estimator_", None)
        X, y = reusable(X), reusable(y)
        samples = select_target(X, target)
        params = relayed_target(self.estimator, X, target)
        estimator = clone(self.estimator).fit(X, y, **params)
        y = column_or_1d(y)
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.source_prior_ = self.target_prior_ = counts / len(codes)
        self.slope_, self.bias_ = np.ones(1), np.zeros(len(counts))
        if samples is not None:
            Describer(X).conform(samples, "target")
            held_out = cross_val_predict(
                self.estimator,
                X,
                y,
                cv=self._splitter(counts),
                params=params,
                method=self._output,
            )
            self._adapt(held_out, codes, getattr(estimator, self._output)(samples))
        self.estimator_ = estimator
        return self

    @property
    def _output(self) -> str:
        has_probabilities = hasattr(self.estimator, "predict_proba")
        return "predict_proba" if has_probabilities else "decision_function"

    def _splitter(self, counts: np.ndarray) -> Any:
        if not isinstance(self.cv, Integral):
            return self.cv
        if counts.min() < 2:
            raise ValueError(
                "A class has a single sample, so none can be held out to calibrate "
                "it. Drop the class, or merge it with another."
            )
        n_folds = min(self.cv, counts.min())
        return StratifiedKFold(n_folds, shuffle=True, random_state=self.random_state)

    def _logits(self, output: np.ndarray) -> np.ndarray:
        if self._output == "predict_proba":
            return np.log(output.clip(_MIN_PROBABILITY))
        return np.outer(output, [-0.5, 0.5]) if output.ndim == 1 else output

    def _calibrated(self, output: np.ndarray) -> np.ndarray:
        return softmax(self.slope_ * self._logits(output) + self.bias_, axis=1)

    def _adapt(
        self, held_out: np.ndarray, codes: np.ndarray, output: np.ndarray
    ) -> None:
        # Log-probabilities share one scale, but each class's margin has its own.
        n_slopes = 1 if self._output == "predict_proba" else len(self.bias_)
        self.slope_, self.bias_ = _calibrate(self._logits(held_out), codes, n_slopes)
        source, target = self._calibrated(held_out), self._calibrated(output)
        self.source_prior_ = source.mean(axis=0)
        if self.method == "em":
            self.target_prior_ = _prior_by_em(target, self.source_prior_)
        else:
            self.target_prior_ = _prior_by_bbse(source, codes, target)

    def predict_proba(self, X: Samples) -> np.ndarray:
        """Return calibrated probabilities under the target's class shares.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with the columns in the order of `classes_`.
        """
        output = getattr(self._fitted(), self._output)(as_pandas(X))
        # A class estimated to be absent must still win where nothing else can.
        ratios = self.target_prior_.clip(_MIN_PROBABILITY) / self.source_prior_
        return softmax(
            self.slope_ * self._logits(output) + self.bias_ + np.log(ratios), axis=1
        )

    def predict(self, X: Samples) -> np.ndarray:
        """Return the likeliest class of each sample, under the target's class shares.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted class of each sample.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = False
        return tags


def _calibrate(
    logits: np.ndarray, codes: np.ndarray, n_slopes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit ``softmax(slope * logits + bias)``: temperature scaling with a bias."""
    n_samples, n_classes = logits.shape
    # Smoothing the labels keeps the slope finite if the classifier makes no mistake.
    truth = (np.eye(n_classes)[codes] * n_samples + 1 / n_classes) / (n_samples + 1)
    spread = (logits - logits.mean(axis=1, keepdims=True)).std() or 1.0
    logits = logits / spread

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(theta[:n_slopes] * logits + theta[n_slopes:], axis=1)
        errors = (np.exp(logs) - truth) / n_samples
        by_slope = (errors * logits).reshape(-1, n_slopes).sum(axis=0)
        gradient = np.append(by_slope, errors.sum(axis=0))
        return -(truth * logs).sum() / n_samples, gradient

    bounds = [(0, None)] * n_slopes + [(None, None)] * n_classes
    start = np.append(np.ones(n_slopes), np.zeros(n_classes))
    theta = minimize(loss, start, jac=True, bounds=bounds).x
    return theta[:n_slopes] / spread, theta[n_slopes:]


def _prior_by_em(posteriors: np.ndarray, source_prior: np.ndarray) -> np.ndarray:
    likelihoods, prior = posteriors / source_prior, source_prior
    for _ in range(_MAX_ROUNDS):
        last = prior
        prior = last * ((1 / (likelihoods @ last)) @ likelihoods) / len(likelihoods)
        if np.abs(prior - last).max() < _TOLERANCE:
            break
    return prior


def _prior_by_bbse(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Estimate the shares from the confusion matrix and the target's predictions."""
    n_classes, shares = source.shape[1], np.bincount(codes) / len(codes)
    # Dividing by the shares makes sure that even a rare class is sometimes predicted.
    at_source, at_target = ((p / shares).argmax(axis=1) for p in (source, target))
    joint = np.zeros((n_classes, n_classes))
    np.add.at(joint, (at_source, codes), 1 / len(codes))
    if np.linalg.matrix_rank(joint) < n_classes:
        raise ValueError(
            "The classifier's predictions do not tell some classes apart, so "
            "method='bbse' cannot find their shares. Use method='em'."
        )
    predicted = np.bincount(at_target, minlength=n_classes) / len(target)
    prior = nnls(joint, predicted)[0] * shares
    return prior / prior.sum()

"""What density-ratio estimators share, and the one that uses a classifier."""

import warnings
from abc import ABC, abstractmethod
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from skfort._utils import Range, Samples, check_parameters, count_samples
from skfort.adaptation._describe import Describer
from skfort.adaptation._domain_classifier import calibrate, fit_domain_classifier
from skfort.corpus import SideData
from skfort.taggers import TargetMixin, select_target

# Below this overlap, hardly any source sample resembles the target.
MIN_OVERLAP = 0.05
_MAX_LOG_RATIO = 100.0


class OverlapWarning(UserWarning):
    """The source and the target are too different for importance weights."""


def effective_sample_size(weights: ArrayLike) -> float:
    """Return how many samples of equal weight would give as precise a mean.

    Parameters
    ----------
    weights : array-like of shape (n_samples,)
        Weights that are not negative.

    Returns
    -------
    float
        ``sum(weights) ** 2 / sum(weights ** 2)``, or 0 if all weights are 0.

    Examples
    --------
    >>> effective_sample_size([1, 1, 1, 1]), effective_sample_size([2, 2, 0, 0])
    (4.0, 2.0)
    """
    weights = np.asarray(weights, np.float64)
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _assign_folds(is_target: np.ndarray, n_folds: int, random: Any) -> np.ndarray:
    """Give each sample a fold at random, with both domains spread evenly."""
    sizes = np.bincount(is_target)  # The source comes first.
    return np.concatenate([random.permutation(size) % n_folds for size in sizes])


def _overlap(log_ratios: np.ndarray, is_target: np.ndarray) -> float:
    """Estimate the overlap of two distributions, as twice the balanced error rate."""
    sides = np.sign(log_ratios)
    return float(min(1, 1 - (sides[is_target].mean() - sides[~is_target].mean()) / 2))


class DensityRatio(TargetMixin, BaseEstimator, ABC):
    """The base of estimators of ``p_target(x) / p_source(x)``."""

    random_state: Any
    overlap_: float
    describer_: Describer | None

    @abstractmethod
    def _fit(self, rows: Any, is_target: np.ndarray, random: Any) -> np.ndarray:
        """Set `overlap_`, and return the ratios of the source, which comes first."""

    @abstractmethod
    def _ratios(self, rows: Any) -> np.ndarray:
        """Return the ratios of new rows."""

    def fit(
        self, X: Samples, y: ArrayLike | None = None, target: SideData | None = None
    ) -> Self:
        """Estimate how much likelier each sample of X is in the target.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            The source. A DataFrame's column ``domain`` is not a feature.
        y : None
            Ignored.
        target : SideData, default=None
            Samples in the form of X. Without them, every ratio is 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
        samples, n_source = select_target(X, target), count_samples(X)
        ratios = np.ones(n_source)
        self.describer_, self.overlap_, self.n_features_ = None, 1.0, 0
        if samples is not None:
            ratios = self._compare(X, samples)
        self.weights_ = ratios / ratios.mean() if ratios.any() else np.ones(n_source)
        self.effective_sample_size_ = effective_sample_size(self.weights_)
        return self

    def _compare(self, X: Any, samples: Any) -> np.ndarray:
        sizes = count_samples(X), count_samples(samples)
        if min(sizes) < 2:
            raise ValueError(
                f"X has {sizes[0]} sample(s) and target has {sizes[1]}. Comparing two "
                "distributions takes at least two of each, and hundreds to do it well."
            )
        describer = Describer(X)
        rows = describer.scale(describer.fit_values(X, samples))
        random = np.random.default_rng(self.random_state)
        ratios = self._fit(rows, np.repeat([False, True], sizes), random)
        self.describer_, self.n_features_ = describer, rows.shape[1]
        if self.overlap_ < MIN_OVERLAP:
            warnings.warn(
                "The source and the target hardly overlap: a classifier tells them "
                f"apart with {1 - self.overlap_ / 2:.1%} accuracy, so no weights can "
                "make one look like the other. shift_report names the features that "
                "differ. Drop any that only marks the domain, such as an id or a date, "
                "and prepare both in the same way. For text, use DomainRobustTagger "
                "or self-training.",
                OverlapWarning,
                stacklevel=3,
            )
        return ratios

    def predict(self, X: Samples) -> np.ndarray:
        """Return the density ratio at new samples.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            Samples in the form that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The ratios. For the training samples, use `weights_` instead.
        """
        check_is_fitted(self, "weights_")
        if self.describer_ is None or not count_samples(X):
            return np.ones(count_samples(X))
        return self._ratios(self.describer_.transform(X))


class ClassifierRatio(DensityRatio):
    """Density ratios from a classifier that tells the target from the source.

    By Bayes' rule, the ratio is the odds that a sample is from the target, over the
    prior odds. A classifier is overconfident on its training samples, so each sample is
    scored by a fit that left it out. Those scores are then calibrated. If the domains
    do not differ, the weights come out equal.

    Parameters
    ----------
    estimator : classifier, default=None
        None means logistic regression, whose time is linear in the data. On up to
        200 dense columns it chooses its own penalty, adds the columns' squares if
        the domains differ in spread, and leaves out one sample at a time.
    cv : int, default=5
        The number of folds for any other data or classifier.
    random_state : int, Generator or None, default=0
        Seeds the folds.

    Attributes
    ----------
    weights_ : ndarray of shape (n_samples,)
        The ratios of the source samples, scaled to a mean of 1.
    effective_sample_size_ : float
        The `effective_sample_size` of `weights_`.
    overlap_ : float
        The probability mass that the domains have in common, from 0 to 1. If it is
        under 0.05, ``fit`` warns.
    log_ratios_ : ndarray of shape (n_samples + n_target_samples,)
        The held-out, calibrated log ratios of the source and then the target.
    n_features_ : int
        The number of columns, or words, on which the domains were compared.

    See Also
    --------
    KLIEP, RuLSIF, KMM : Kernel methods, for a few dense columns.

    Examples
    --------
    >>> from skfort import SideData
    >>> random = np.random.default_rng(0)
    >>> X, shifted = random.normal(0, 1, (2000, 1)), random.normal(0.5, 1, (2000, 1))
    >>> ratio = ClassifierRatio().fit(X, target=SideData(shifted))
    >>> round(float(np.average(X[:, 0], weights=ratio.weights_)), 1)
    0.5
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        cv: Annotated[int, Range(2)] = 5,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    def _fit(self, rows: Any, is_target: np.ndarray, random: Any) -> np.ndarray:
        n_folds = min(self.cv, np.bincount(is_target).min())
        folds = partial(_assign_folds, is_target, n_folds, random)
        if self.estimator is None:
            model, scores = fit_domain_classifier(rows, is_target, folds)
            self.models_: list[Any] = [model]
        else:
            self.models_, scores, fold_of = [], np.empty(len(is_target)), folds()
            for held_out in (fold_of == fold for fold in range(n_folds)):
                model = clone(self.estimator).fit(rows[~held_out], is_target[~held_out])
                scores[held_out] = _target_score(model, rows[held_out])
                self.models_.append(model)
        self.slope_, self.intercept_ = calibrate(scores, is_target)
        # Beyond the target's own highest score, the classifier is only extrapolating.
        self.highest_score_ = scores[is_target].max()
        self.log_ratios_ = self._calibrated(scores)
        self.overlap_ = _overlap(self.log_ratios_, is_target)
        return np.exp(self.log_ratios_[~is_target])

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        logs = self.slope_ * np.minimum(scores, self.highest_score_) + self.intercept_
        return logs.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)

    def _ratios(self, rows: Any) -> np.ndarray:
        scores = np.mean([_target_score(model, rows) for model in self.models_], axis=0)
        return np.exp(self._calibrated(scores))


def _target_score(model: Any, rows: Any) -> np.ndarray:
    """Return the log-odds, or a score like them, that each row is from the target."""
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    # Some classifiers, such as forests, give probabilities of exactly 0.
    return np.diff(np.log(model.predict_proba(rows) + 1e-3)).ravel()


def fit_ratio(ratio: Any, X: Any, samples: Any, random_state: Any) -> Any:
    """Fit a copy of `ratio`, or the default one, from X to the target's samples."""
    if not isinstance(ratio, DensityRatio | None):
        raise TypeError(
            "ratio must be ClassifierRatio(classifier), KLIEP(), RuLSIF() or KMM(), "
            f"but is {ratio!r}."
        )
    ratio = (
        ClassifierRatio(random_state=random_state) if ratio is None else clone(ratio)
    )
    return ratio.fit(X, target=SideData(samples))

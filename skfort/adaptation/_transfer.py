"""Whether adapting made a model worse."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import t as student
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import KFold
from sklearn.utils import _safe_indexing, indexable

from skfort._utils import Samples, address_fit_params, as_pandas, count_samples
from skfort.adaptation._label_shift import LabelShiftAdapter
from skfort.adaptation._ratio import MIN_OVERLAP, ClassifierRatio, effective_sample_size
from skfort.adaptation._wrapper import is_tagging
from skfort.corpus import SideData, TagLists, check_side_data
from skfort.metrics import bootstrap_interval
from skfort.taggers import NoTargetWarning, target_params

_N_FOLDS = 3
# With fewer effective samples, an interval is itself unreliable.
_FEWEST_SAMPLES = 20


class Transfer(NamedTuple):
    """The gain in score from adapting, with its 95% interval.

    `check_transfer` returns it. The score is span F1, accuracy or negative squared
    error.

    Parameters
    ----------
    gain : float
        The adapted model's score minus the baseline's.
    low, high : float
        The ends of the interval.
    basis : str
        What the gain was measured on. If it could not be measured, this says why,
        and the numbers are NaN.

    Examples
    --------
    >>> print(Transfer(0.02, 0.01, 0.03, "500 labelled target samples"))
    positive: +0.02 (+0.01 to +0.03), on 500 labelled target samples
    """

    gain: float
    low: float
    high: float
    basis: str

    @property
    def verdict(self) -> str:
        """Either "negative" or "positive" if the whole interval is, or "unclear"."""
        if self.high < 0:
            return "negative"
        return "positive" if self.low > 0 else "unclear"

    def __str__(self) -> str:
        if np.isnan(self.gain):
            return f"unclear: {self.basis}"
        interval = f"{self.gain:+.4g} ({self.low:+.4g} to {self.high:+.4g})"
        return f"{self.verdict}: {interval}, on {self.basis}"


def check_transfer(
    estimator: BaseEstimator,
    X: Samples,
    y: TagLists | ArrayLike,
    target: SideData,
    *,
    baseline: BaseEstimator | None = None,
) -> Transfer:
    """Check for negative transfer, in which adapting lowers the target's score.

    Any labels that the target has are used for scoring, and never for fitting. With
    none, the gain is estimated on held-out source samples, weighted to look like the
    target. That assumes that only the inputs have shifted, so it is not done for a
    `LabelShiftAdapter`, nor if the domains do not overlap.

    Parameters
    ----------
    estimator : estimator
        An adapter, whose ``fit`` takes ``target``.
    X : sentences, documents, dense or sparse rows, or DataFrame
        The source.
    y : list or array-like
        The source's tags, classes or numbers.
    target : SideData
        Samples in the form of X. Any `y` has None for each sample without a label.
    baseline : estimator, default=None
        What to compare with. None means `estimator`, fitted without the target.

    Returns
    -------
    Transfer
        The gain from adapting, its interval and a verdict.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from skfort.adaptation import ImportanceWeightedAdapter
    >>> random = np.random.default_rng(0)
    >>> X, new = random.normal(0, 1, (1000, 1)), random.normal(1, 0.5, (500, 1))
    >>> adapter = ImportanceWeightedAdapter(LinearRegression())
    >>> check_transfer(adapter, X, X[:, 0] ** 2, SideData(new)).verdict
    'positive'
    """
    if baseline is None and not takes_target(estimator):
        raise ValueError(
            f"{type(estimator).__name__}'s fit takes no target, so it does not adapt. "
            "Pass an adapter, or give a baseline to compare it with."
        )
    X, y = as_pandas(X), as_pandas(y)
    samples = check_side_data(target, "target").X
    candidates = [
        (estimator, samples),
        (estimator if baseline is None else baseline, None),
    ]
    tagging = is_tagging(estimator, X)
    X_known, gold = labelled_part(target)
    if len(gold):
        predictions = [fit_copy(e, X, y, to).predict(X_known) for e, to in candidates]
        weights, basis = np.ones(len(gold)), f"{len(gold)} labelled target samples"
    elif _corrects_label_shift(estimator):
        reason = "only target labels can test a correction for label shift"
        return Transfer(np.nan, np.nan, np.nan, reason)
    else:
        ratio = ClassifierRatio().fit(X, target=SideData(samples))
        if (
            ratio.overlap_ < MIN_OVERLAP
            or ratio.effective_sample_size_ < _FEWEST_SAMPLES
        ):
            reason = "too little of the source is like the target: label some of it"
            return Transfer(np.nan, np.nan, np.nan, reason)
        predictions = [held_out_predictions(e, X, y, to) for e, to in candidates]
        gold, weights, basis = y, ratio.weights_, "the reweighted source"
    if tagging:
        gain = bootstrap_interval(gold, *predictions, sample_weight=weights)
        return Transfer(*gain, basis)
    adapted, plain = (sample_scores(estimator, gold, p) for p in predictions)
    return Transfer(*_mean_interval(adapted - plain, weights), basis=basis)


def _corrects_label_shift(estimator: Any) -> bool:
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, LabelShiftAdapter) for part in parts)


def takes_target(estimator: Any) -> bool:
    """Tell whether an estimator, or any step of it, adapts."""
    return bool(address_fit_params(estimator, {"target": None}))


def labelled_part(target: SideData) -> tuple[Any, list[Any]]:
    """Return the samples of `target` that have a label, and those labels."""
    if target.y is None:
        return None, []
    labels = list(target.y)
    if len(labels) != count_samples(target.X):
        raise ValueError(
            f"target has {count_samples(target.X)} samples but {len(labels)} labels. "
            "Give None for each sample that has no label."
        )
    known = np.flatnonzero([not np.all(pd.isna(label)) for label in labels])
    return _safe_indexing(indexable(target.X)[0], known), [labels[i] for i in known]


@contextmanager
def quietly_unadapted() -> Iterator[None]:
    """Silence the warning of an adapter that is fitted without a target on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoTargetWarning)
        yield


def fit_copy(estimator: Any, X: Any, y: Any, samples: Any) -> Any:
    """Fit a clone, adapted to `samples` unless they are None."""
    estimator = clone(estimator)
    with quietly_unadapted():
        estimator.fit(X, y, **target_params(estimator, samples))
    return estimator


def held_out_predictions(estimator: Any, X: Any, y: Any, samples: Any) -> list[Any]:
    """Predict each sample of X with a copy that was not fitted on it."""
    X, y = indexable(X, y)
    predicted: dict[int, Any] = {}
    for train, test in KFold(_N_FOLDS, shuffle=True, random_state=0).split(X):
        X_train, y_train = _safe_indexing(X, train), _safe_indexing(y, train)
        fitted = fit_copy(estimator, X_train, y_train, samples)
        predicted.update(
            zip(test, fitted.predict(_safe_indexing(X, test)), strict=True)
        )
    return [predicted[index] for index in range(len(predicted))]


def sample_scores(estimator: Any, gold: Any, predicted: Any) -> np.ndarray:
    """Return whether each class is right, or each negative squared error."""
    gold, predicted = (np.reshape(a, (len(gold), -1)) for a in (gold, predicted))
    if is_classifier(estimator):
        return (gold == predicted).all(axis=1).astype(float)
    return -((gold - predicted) ** 2).mean(axis=1)


def _mean_interval(
    values: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    shares, degrees = weights / weights.sum(), effective_sample_size(weights) - 1
    mean = float(shares @ values)
    if degrees < 1:
        return mean, -np.inf, np.inf
    error = np.linalg.norm(shares * (values - mean)) * np.sqrt(1 + 1 / degrees)
    margin = float(student.ppf(0.975, degrees) * error)
    return mean, mean - margin, mean + margin

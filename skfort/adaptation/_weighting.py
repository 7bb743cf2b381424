"""Training on the source samples that look most like the target."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse as sp
from scipy.optimize import brentq
from sklearn.base import clone
from sklearn.utils import (
    _safe_indexing,
    check_consistent_length,
    column_or_1d,
    indexable,
)

from skfort._utils import check_option, count_samples, fit_weighted, weight_keyword
from skfort.adaptation._describe import Describer
from skfort.adaptation._ratio import (
    MIN_OVERLAP,
    effective_sample_size,
    fit_ratio,
)
from skfort.adaptation._wrapper import Delegate
from skfort.corpus import (
    TokenMatrix,
    as_sentences,
    check_weights,
    offsets_of,
    unflatten,
)
from skfort.features import TokenFeatures
from skfort.taggers import (
    join_samples,
    reusable,
    select_target,
    target_for,
    target_sentences,
)

# Automatic flattening asks for no less and no more than these shares of the source.
_EFFECTIVE_SHARES = (0.05, 0.95)
_LEAST_POWER = 1e-4


class ImportanceWeightedAdapter(Delegate):
    """Train on the source, with most weight on the samples that are like the target.

    Each sample is weighted by the density ratio ``p_target(x) / p_source(x)``, so
    that the training loss estimates the loss on the target. That helps when the
    target is a part of the source that training under-represents, and the learner is
    too simple to fit every part at once. It cannot teach what the source lacks, such
    as new words: for text from a new domain, use `DomainRobustTagger`.

    Parameters
    ----------
    estimator : tagger, classifier, regressor or pipeline
        The weights go to a pipeline's last step. If that takes no ``sample_weight``,
        the samples are drawn in proportion to their weights. A step that takes
        ``target`` is given it too.
    ratio : density-ratio estimator, default=None
        `KLIEP`, `RuLSIF`, `KMM`, or None for `ClassifierRatio`.
    flattening : float or "auto", default="auto"
        The power to which ratios are raised, from 0 (no weighting) to 1. "auto" is
        the highest that leaves one effective sample for each feature, though never
        asking for under 5% or over 95% of the source. So weights are nearly whole on
        a narrow table and mild on text. It is 0 if the domains do not overlap.
    clip : float, "auto" or None, default="auto"
        The highest weight allowed, as a multiple of the mean. "auto" is half the
        square root of the number of samples, so that no outlier rules the fit.
    level : {"sample", "token"}, default="sample"
        For a tagger, whether to weight whole sentences or each token.
    features : transformer, default=None
        What the domains are compared on. It is fitted on both, without labels. None
        means words for text, a token's spelling with ``level="token"``, and the
        columns of a table. Token features are averaged over each sentence.
    random_state : int, Generator or None, default=0
        Seeds the default ratio and the resampling.

    Attributes
    ----------
    estimator_, ratio_ : estimator
        The fitted copies. `ratio_` is None if there was no target.
    weights_ : ndarray of shape (n_samples,)
        The importance weights, with a mean of 1. With ``level="token"``, each item
        is an array of one weight a token.
    effective_sample_size_ : float
        In samples, or in tokens.
    flattening_ : float
    resampled_ : bool

    See Also
    --------
    ImportanceWeightedSearchCV : Choose `flattening` or any other setting.
    shift_report : See what has shifted, and whether adapting does harm.

    References
    ----------
    Shimodaira (2000). Improving predictive inference under covariate shift by
    weighting the log-likelihood function.

    Examples
    --------
    A line cannot follow a parabola, but it can follow the part that matters:

    >>> from sklearn.linear_model import LinearRegression
    >>> from skfort import SideData
    >>> random = np.random.default_rng(0)
    >>> X, new = random.normal(0, 1, (2000, 1)), random.normal(1, 0.3, (500, 1))
    >>> adapter = ImportanceWeightedAdapter(LinearRegression())
    >>> adapter = adapter.fit(X, X[:, 0] ** 2, target=SideData(new))
    >>> round(adapter.score(new, new[:, 0] ** 2), 1)
    1.0
    >>> LinearRegression().fit(X, X[:, 0] ** 2).score(new, new[:, 0] ** 2) < 0.1
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        ratio: Any = None,
        flattening: float | str = "auto",
        clip: float | str | None = "auto",
        level: str = "sample",
        features: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.flattening = flattening
        self.clip = clip
        self.level = level
        self.features = features
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_option(self.level, "level", ("sample", "token"))
        power: Any = self.flattening
        if power != "auto" and not (isinstance(power, Real) and 0 <= float(power) <= 1):
            raise ValueError(f"flattening must be 'auto' or in [0, 1], not {power!r}.")
        clip: Any = self.clip
        if clip not in ("auto", None) and not (
            isinstance(clip, Real) and float(clip) >= 1
        ):
            raise ValueError(f"clip must be 'auto', None or at least 1, not {clip!r}.")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, target: Any = None
    ) -> Self:
        """Estimate the weights, and fit a copy of the estimator with them.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
        y : whatever the estimator learns from
        sample_weight : array-like, default=None
            Your own weights, which multiply the importance weights.
        target : SideData, default=None
            Unlabelled samples in the form of X. If they carry domains, only those of
            the domains that X lacks are used, or all if it lacks none. Without a
            target, the fit warns and is not adapted. Any labels are only handed on,
            to an `estimator` that trains on them.
        """
        self._check_parameters()
        self.__dict__.pop("estimator_", None)
        X, y = reusable(X), reusable(y)
        samples = select_target(X, target)
        X = X if hasattr(X, "shape") or isinstance(X, list) else indexable(X)[0]
        self._note_task(X, y)
        keyword = weight_keyword(self.estimator)
        if self.level == "token" and not (self.tagging_ and keyword):
            raise ValueError(
                "level='token' needs sentences, and a tagger whose fit takes "
                "sample_weight. Use level='sample'."
            )
        # Equally long sentences are not a table.
        if self.tagging_ and isinstance(X, np.ndarray) and X.ndim == 2:
            X = as_sentences(X)
        if self.tagging_ and isinstance(samples, np.ndarray):
            samples = target_sentences(samples)
        offsets = offsets_of(as_sentences(X)) if self.tagging_ else None
        weights = self._fit_weights(X, samples, offsets)
        if samples is None:
            weights = sample_weight
        elif sample_weight is not None:
            weights = _multiply(weights, sample_weight, offsets)
        self.resampled_ = weights is not None and keyword is None
        if self.resampled_:
            rows = _resample(weights, np.random.default_rng(self.random_state))
            X, y = (_safe_indexing(part, rows) for part in indexable(X, y))
            weights = None
        target = target_for(self.estimator, X, target)
        self.estimator_ = fit_weighted(clone(self.estimator), X, y, weights, target)
        return self

    def _fit_weights(self, X: Any, samples: Any, offsets: Any) -> np.ndarray:
        weights = np.ones(offsets[-1] if self.level == "token" else count_samples(X))
        self.ratio_, self.flattening_ = None, 0.0
        if samples is not None:
            source, target = self._compared(X, samples)
            self.ratio_ = fit_ratio(self.ratio, source, target, self.random_state)
            power: Any = self.flattening
            clip: Any = np.inf if self.clip is None else self.clip
            if clip == "auto":
                clip = max(2, np.sqrt(len(weights)) / 2)
            self.flattening_ = (
                _safe_power(self.ratio_, clip) if power == "auto" else power
            )
            weights = _limit(self.ratio_.weights_**self.flattening_, clip)
        self.effective_sample_size_ = effective_sample_size(weights)
        self.weights_ = (
            unflatten(weights, offsets) if self.level == "token" else weights
        )
        return self.weights_

    def _compared(self, X: Any, samples: Any) -> tuple[Any, Any]:
        """Return the source and the target as the density ratio should see them."""
        if self.features is None and self.level == "sample":
            return X, samples
        describer, n_source = Describer(X), count_samples(X)
        both = join_samples(
            describer.conform(X, "X"), describer.conform(samples, "target")
        )
        features = TokenFeatures(window=0) if self.features is None else self.features
        rows = clone(features).fit_transform(both)
        if self.level == "token" and not isinstance(rows, TokenMatrix):
            raise TypeError("With level='token', features must return a TokenMatrix.")
        if self.level == "token":
            rows, n_source = rows.to_matrix(), rows.offsets[n_source]
        elif isinstance(rows, TokenMatrix):
            rows = _sentence_means(rows)
        return rows[:n_source], rows[n_source:]


def _sentence_means(matrix: TokenMatrix) -> Any:
    lengths = np.diff(matrix.offsets)
    shares = (1 / lengths.clip(1)).repeat(lengths)
    means = sp.csr_array((shares, np.arange(matrix.n_tokens), matrix.offsets))
    return means @ matrix.to_matrix()


def _safe_power(ratio: Any, clip: float) -> float:
    """Return the highest power of the weights that leaves enough effective samples."""
    n_samples = len(ratio.weights_)
    needed = np.clip(ratio.n_features_ / n_samples, *_EFFECTIVE_SHARES) * n_samples

    def spare(power: float) -> float:
        return effective_sample_size(_limit(ratio.weights_**power, clip)) - needed

    # A ratio of 0 stays 0 under any power but 0 itself.
    if ratio.overlap_ < MIN_OVERLAP or spare(_LEAST_POWER) <= 0:
        return 0.0
    return 1.0 if spare(1) >= 0 else brentq(spare, _LEAST_POWER, 1, xtol=_LEAST_POWER)


def _limit(weights: np.ndarray, clip: float) -> np.ndarray:
    """Scale the weights to a mean of 1, with the highest held down to `clip`."""
    weights = weights / weights.mean()
    if weights.max() <= clip:
        return weights
    falling = np.sort(weights[weights > 0])[::-1]
    clip = max(clip, len(weights) / len(falling))  # Or the mean could not be 1.
    # With the k highest at the limit, the others share what is left.
    left = len(weights) - clip * np.arange(len(falling))
    scales = left / falling[::-1].cumsum()[::-1]
    n_limited = np.argmax(scales * falling <= clip * (1 + 1e-6))
    return np.minimum(weights * scales[n_limited], clip)


def _multiply(weights: np.ndarray, own: Any, offsets: np.ndarray | None) -> np.ndarray:
    if offsets is not None:
        product = check_weights(weights, offsets) * check_weights(own, offsets)
        return unflatten(product, offsets)
    own = column_or_1d(own, dtype=np.float64)
    check_consistent_length(weights, own)
    return weights * own


def _resample(weights: Any, random: np.random.Generator) -> np.ndarray:
    """Draw each sample its weight's number of times, rounded up or down at random."""
    weights = [np.mean(weight) if np.size(weight) else 1 for weight in weights]
    ends = check_weights(weights, np.arange(len(weights) + 1)).cumsum()
    if not ends[-1]:
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    points = (random.random() + np.arange(len(ends))) * (ends[-1] / len(ends))
    return np.searchsorted(ends, points)

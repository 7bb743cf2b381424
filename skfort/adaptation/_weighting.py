"""Training on the source samples that look most like the target."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse as sp
from scipy.optimize import brentq
from sklearn.base import BaseEstimator, clone
from sklearn.utils import (
    _safe_indexing,
    check_consistent_length,
    column_or_1d,
    indexable,
)

from skfort._utils import (
    Probability,
    Range,
    Samples,
    check_parameters,
    count_samples,
    fit_weighted,
    weight_keyword,
)
from skfort.adaptation._describe import Describer
from skfort.adaptation._ratio import (
    MIN_OVERLAP,
    DensityRatio,
    effective_sample_size,
    fit_ratio,
)
from skfort.adaptation._wrapper import Delegate
from skfort.corpus import (
    SideData,
    TagLists,
    TokenMatrix,
    Weights,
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

# Automatic flattening aims at an effective sample size between these shares of X.
_EFFECTIVE_SHARES = (0.05, 0.95)
_MIN_POWER = 1e-4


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
        the highest power that leaves one effective sample for each feature. That goal
        is kept between 5% and 95% of the source. So the power is near 1 on a table of
        few columns, and low on text. It is 0 if the domains do not overlap.
    clip : float, "auto" or None, default="auto"
        The highest weight allowed, as a multiple of the mean. "auto" is half the
        square root of the number of samples, so that no outlier dominates the fit.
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
    estimator_ : estimator
        The fitted copy.
    ratio_ : density-ratio estimator or None
        The fitted ratio, or None if there was no target.
    weights_ : ndarray of shape (n_samples,)
        The importance weights, with a mean of 1. With ``level="token"``, each item
        is an array of one weight for each token.
    effective_sample_size_ : float
        The `effective_sample_size` of the weights, in samples or in tokens.
    flattening_ : float
        The power that was used.
    resampled_ : bool
        Whether the estimator was given a resample in place of weights.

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
        estimator: BaseEstimator,
        *,
        ratio: DensityRatio | None = None,
        flattening: Probability | Literal["auto"] = "auto",
        clip: Annotated[float, Range(1, finite=False)]
        | Literal["auto"]
        | None = "auto",
        level: Literal["sample", "token"] = "sample",
        features: BaseEstimator | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.flattening = flattening
        self.clip = clip
        self.level = level
        self.features = features
        self.random_state = random_state

    def fit(
        self,
        X: Samples,
        y: TagLists | ArrayLike,
        sample_weight: Weights | None = None,
        target: SideData | None = None,
    ) -> Self:
        """Estimate the weights, and fit a copy of the estimator with them.

        Parameters
        ----------
        X : sentences, documents, dense or sparse rows, or DataFrame
            The source.
        y : list or array-like
            The tags, classes or numbers that the estimator learns.
        sample_weight : array-like, default=None
            Your own weights, which multiply the importance weights.
        target : SideData, default=None
            Unlabelled samples in the form of X. If they carry domains, only those of
            the domains that X lacks are used, or all if it lacks none. Without a
            target, the fit warns and is not adapted. Any labels are only passed on to
            an `estimator` that trains on them.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self)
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
        # A 2-D array of equally long sentences would be taken for rows.
        if self.tagging_ and isinstance(X, np.ndarray) and X.ndim == 2:
            X = as_sentences(X)
        if self.tagging_ and isinstance(samples, np.ndarray):
            samples = target_sentences(samples)
        offsets = offsets_of(as_sentences(X)) if self.tagging_ else None
        weights: Any = self._fit_weights(X, samples, offsets)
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
            weights = _clip_weights(self.ratio_.weights_**self.flattening_, clip)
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

    def surplus(power: float) -> float:
        return (
            effective_sample_size(_clip_weights(ratio.weights_**power, clip)) - needed
        )

    # A ratio of 0 stays 0 under any power but 0 itself.
    if ratio.overlap_ < MIN_OVERLAP or surplus(_MIN_POWER) <= 0:
        return 0.0
    return 1.0 if surplus(1) >= 0 else brentq(surplus, _MIN_POWER, 1, xtol=_MIN_POWER)


def _clip_weights(weights: np.ndarray, clip: float) -> np.ndarray:
    """Scale the weights to a mean of 1, with none above `clip`."""
    weights = weights / weights.mean()
    if weights.max() <= clip:
        return weights
    descending = np.sort(weights[weights > 0])[::-1]
    clip = max(clip, len(weights) / len(descending))  # Or the mean could not be 1.
    # With the k highest at the limit, the others share what is left.
    left = len(weights) - clip * np.arange(len(descending))
    scales = left / descending[::-1].cumsum()[::-1]
    n_limited = np.argmax(scales * descending <= clip * (1 + 1e-6))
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

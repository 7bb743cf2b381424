"""Density ratios as sums of Gaussian kernels: KLIEP, RuLSIF and KMM."""

from abc import abstractmethod
from itertools import islice
from typing import Annotated, Any

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skfort._utils import BelowOne, Positive, PositiveInt, Range
from skfort._utils._lbfgs import lbfgs_steps
from skfort.adaptation._ratio import ClassifierRatio, DensityRatio

# A few hundred coefficients gain nothing from more samples than this per domain.
_MAX_FITTED = 20_000
_MAX_SEARCHED = 2000
_N_FOLDS = 5
# Bandwidths to try, as multiples of the median distance between samples.
_WIDTHS = 2.0 ** np.arange(1, -3.5, -0.5)
_PENALTIES = 10.0 ** np.arange(-6, 1)
# Stopping EM early is what keeps KLIEP's ratios smooth.
_EM_ROUNDS = 30


def _kernels(squared_distances: np.ndarray, bandwidth: float) -> np.ndarray:
    # The floor keeps products of kernels out of the slow, subnormal range.
    logs = squared_distances * (-0.5 / bandwidth**2)
    return np.exp(np.maximum(logs, -30, out=logs), out=logs)


class _KernelRatio(DensityRatio):
    """A ratio of the form ``clip(kernels(x) @ coef_ + intercept_)``."""

    bandwidth_: float
    coef_: np.ndarray

    def __init__(
        self,
        *,
        bandwidth: Positive | None = None,
        n_centers: PositiveInt = 100,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.n_centers = n_centers
        self.random_state = random_state

    @abstractmethod
    def _solve(self, source: np.ndarray, target: np.ndarray) -> None:
        """Set `coef_`, given the kernels at the samples of each domain."""

    @abstractmethod
    def _select_bandwidth(
        self, source: np.ndarray, target: np.ndarray, widths: Any
    ) -> None:
        """Set `bandwidth_`, given squared distances from samples to the centres."""

    def _centres(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the first target samples, leaving at least half to validate on."""
        return target[: min(self.n_centers, len(target) // 2)]

    def _fit(self, rows: Any, is_target: np.ndarray, random: Any) -> np.ndarray:
        source, target = (
            random.permutation(np.flatnonzero(side))[:_MAX_FITTED]
            for side in (~is_target, is_target)
        )
        some = np.append(source[:_MAX_SEARCHED], target[:_MAX_SEARCHED])
        classifier = ClassifierRatio()
        classifier._fit(rows[some], is_target[some], random)
        self.overlap_ = classifier.overlap_

        centres = self._centres(source, target)
        self.centers_ = rows[centres]
        to_source, to_target = (self._distances(rows[s]) for s in (source, target))
        # Validate without the centres, where even the narrowest kernel scores well.
        others = to_target[~np.isin(target, centres)][:_MAX_SEARCHED]
        widths = [self.bandwidth]
        if self.bandwidth is None:
            nonzero = to_source[:200][to_source[:200] > 1e-12]
            widths = list(
                _WIDTHS * (np.sqrt(np.median(nonzero)) if len(nonzero) else 1)
            )
        self._select_bandwidth(to_source[:_MAX_SEARCHED], others, widths)
        self._solve(*(_kernels(d, self.bandwidth_) for d in (to_source, to_target)))
        return self._ratios(rows[: np.count_nonzero(~is_target)])

    def _distances(self, rows: Any) -> np.ndarray:
        squares = safe_sparse_dot(rows, -2 * self.centers_.T, dense_output=True)
        squares += row_norms(rows, squared=True)[:, None]
        squares += row_norms(self.centers_, squared=True)
        return squares

    def _ratios(self, rows: Any) -> np.ndarray:
        sums = [
            _kernels(self._distances(rows[batch]), self.bandwidth_) @ self.coef_
            for batch in gen_batches(rows.shape[0], _MAX_SEARCHED)
        ]
        return self._bounded(np.concatenate(sums))

    def _bounded(self, sums: np.ndarray) -> np.ndarray:
        return sums.clip(0)


class KLIEP(_KernelRatio):
    """Density ratios that minimise the KL divergence from the target.

    The ratio is a non-negative sum of Gaussian kernels on target samples. It is
    fitted to make the target as likely as it can be under the reweighted source.
    That is a mixture model, so EM solves it without a step size.

    Parameters
    ----------
    bandwidth : float, default=None
        The kernels' standard deviation, on standardised columns. None chooses it by
        the likelihood of held-out target samples.
    n_centers : int, default=100
        The number of kernels, each centred on a target sample.
    random_state : int, Generator or None, default=0
        Seeds the choice of the centres.

    Attributes
    ----------
    weights_ : ndarray of shape (n_samples,)
        The ratios of the source samples, scaled to a mean of 1.
    effective_sample_size_ : float
        The `effective_sample_size` of `weights_`.
    overlap_ : float
        The probability mass that the domains have in common, from 0 to 1.
    bandwidth_ : float
        The bandwidth that was used.

    See Also
    --------
    ClassifierRatio : The default, which also suits text and many columns.

    Examples
    --------
    >>> from skfort import SideData
    >>> random = np.random.default_rng(0)
    >>> X, narrow = random.normal(0, 1, (2000, 1)), random.normal(0, 0.5, (2000, 1))
    >>> KLIEP().fit(X, target=SideData(narrow)).predict([[0.0], [2.0]]).round()
    array([2., 0.])
    """

    def _select_bandwidth(
        self, source: np.ndarray, target: np.ndarray, widths: Any
    ) -> None:
        self.bandwidth_, best = widths[0], -np.inf
        if len(widths) == 1 or len(target) < 2:
            return
        source, target = (
            d[: _MAX_SEARCHED // 2].astype(np.float32) for d in (source, target)
        )
        for width in widths:
            at_source, at_target = (_kernels(d, float(width)) for d in (source, target))
            score = 0.0
            for fit, held_out in (np.s_[::2, 1::2], np.s_[1::2, ::2]):
                coef = _fit_mixture(at_source[fit], at_target[fit])
                score += np.log(at_target[held_out] @ coef).mean()
                score -= np.log((at_source[held_out] @ coef).mean())
            if score <= best:
                break
            self.bandwidth_, best = width, score

    def _solve(self, source: np.ndarray, target: np.ndarray) -> None:
        self.coef_ = _fit_mixture(source, target.astype(np.float32)).astype(np.float64)


def _fit_mixture(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Maximise ``mean(log(target @ coef))`` with ``mean(source @ coef) == 1``."""
    mass = source.mean(axis=0).astype(np.float32)
    parts = target / mass
    shares = np.full(len(mass), 1 / len(mass), np.float32)
    for _ in range(_EM_ROUNDS):
        shares *= (1 / (parts @ shares)) @ parts / len(parts)
        shares += 1e-15  # Subnormal numbers would be slow.
    return shares / mass


class RuLSIF(_KernelRatio):
    """Density ratios by least squares, in closed form: uLSIF and relative uLSIF.

    The ratio is a sum of Gaussian kernels on target samples, cut off at 0. With
    `alpha` above 0 it estimates ``p_t / (alpha * p_t + (1 - alpha) * p_s)``, which
    never exceeds ``1 / alpha`` and so has less variance.

    Parameters
    ----------
    alpha : float, default=0.0
        The target's share of the denominator, in [0, 1). With 0, this is uLSIF.
    bandwidth : float, default=None
        The kernels' standard deviation, on standardised columns. None chooses it by
        held-out squared error.
    l2 : float, default=None
        The penalty on the coefficients. None chooses it in the same way.
    n_centers : int, default=100
        The number of kernels, each centred on a target sample.
    random_state : int, Generator or None, default=0
        Seeds the choice of the centres.

    Attributes
    ----------
    weights_ : ndarray of shape (n_samples,)
        The ratios of the source samples, scaled to a mean of 1.
    effective_sample_size_ : float
        The `effective_sample_size` of `weights_`.
    overlap_ : float
        The probability mass that the domains have in common, from 0 to 1.
    bandwidth_ : float
        The bandwidth that was used.
    l2_ : float
        The penalty that was used.

    See Also
    --------
    ClassifierRatio : The default, which also suits text and many columns.

    Examples
    --------
    >>> from skfort import SideData
    >>> X = np.linspace(0, 1, 1000)[:, None]
    >>> RuLSIF().fit(X, target=SideData(X / 4)).predict([[0.1], [0.8]]).round()
    array([4., 0.])
    """

    def __init__(
        self,
        *,
        alpha: BelowOne = 0.0,
        bandwidth: Positive | None = None,
        l2: Positive | None = None,
        n_centers: PositiveInt = 100,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.alpha = alpha
        self.l2 = l2
        super().__init__(
            bandwidth=bandwidth, n_centers=n_centers, random_state=random_state
        )

    def _moments(self, source: np.ndarray, target: np.ndarray) -> tuple[Any, Any]:
        second = (1 - self.alpha) / len(source) * (source.T @ source)
        if self.alpha:
            second += self.alpha / len(target) * (target.T @ target)
        return second, target.mean(axis=0)

    def _select_bandwidth(
        self, source: np.ndarray, target: np.ndarray, widths: Any
    ) -> None:
        penalties = _PENALTIES[::-1] if self.l2 is None else np.array([self.l2])
        n_folds = min(_N_FOLDS, len(source), len(target))
        errors = np.zeros((len(widths), len(penalties)))
        if errors.size > 1 and n_folds > 1:
            for row, width in zip(errors, widths, strict=True):
                at = _kernels(source, width), _kernels(target, width)
                row += self._held_out_errors(*at, penalties, n_folds)
        width, penalty = np.unravel_index(errors.argmin(), errors.shape)
        self.bandwidth_, self.l2_ = widths[width], penalties[penalty]

    def _held_out_errors(
        self,
        source: np.ndarray,
        target: np.ndarray,
        penalties: np.ndarray,
        n_folds: int,
    ) -> np.ndarray:
        """Return each penalty's mean error, plus a standard error across the folds."""
        folds = [
            self._moments(source[fold::n_folds], target[fold::n_folds])
            for fold in range(n_folds)
        ]
        seconds, firsts = map(np.array, zip(*folds, strict=True))
        errors = []
        for second, first in folds:
            values, vectors = np.linalg.eigh((seconds.sum(0) - second) / (n_folds - 1))
            projected = (firsts.sum(0) - first) @ vectors / (n_folds - 1)
            coefs = vectors @ (projected[:, None] / (values[:, None] + penalties))
            errors.append((coefs * (second @ coefs)).sum(0) / 2 - first @ coefs)
        return np.mean(errors, axis=0) + np.std(errors, axis=0) / np.sqrt(n_folds)

    def _solve(self, source: np.ndarray, target: np.ndarray) -> None:
        second, first = self._moments(source, target)
        self.coef_ = np.linalg.solve(second + self.l2_ * np.eye(len(first)), first)


class KMM(_KernelRatio):
    """Kernel mean matching: weights that give the source the target's mean embedding.

    It minimises the squared distance between the two means in a Gaussian kernel's
    space, plus ``l2 * sum((w - 1) ** 2) / n ** 2``, over weights of mean 1 in
    [0, `max_weight`]. The kernel is approximated on `n_centers` samples and the
    problem is solved in its dual, so time is linear in the number of samples, and
    new samples get ratios too.

    Parameters
    ----------
    bandwidth : float, default=None
        The kernel's standard deviation, on standardised columns. None means 0.7
        times the median distance between samples.
    l2 : float, default=1.0
        The penalty on uneven weights. At 1, it is about the variance that they add to
        the mean. Near 0 it is the classic method, with very uneven weights.
    max_weight : float, default=1000.0
        The highest weight allowed.
    n_centers : int, default=200
        The number of samples on which the kernel is approximated. Half are drawn from
        each domain.
    random_state : int, Generator or None, default=0
        Seeds that draw.

    Attributes
    ----------
    weights_ : ndarray of shape (n_samples,)
        The ratios of the source samples, scaled to a mean of 1.
    effective_sample_size_ : float
        The `effective_sample_size` of `weights_`.
    overlap_ : float
        The probability mass that the domains have in common, from 0 to 1.
    bandwidth_ : float
        The bandwidth that was used.

    See Also
    --------
    ClassifierRatio : The default, which also suits text and many columns.

    Examples
    --------
    >>> from skfort import SideData
    >>> X, even = [[0]] * 90 + [[1]] * 10, [[0], [1]] * 50
    >>> KMM(l2=0.01).fit(X, target=SideData(even)).weights_[[0, -1]].round(1)
    array([0.6, 5. ])
    """

    def __init__(
        self,
        *,
        bandwidth: Positive | None = None,
        l2: Positive = 1.0,
        max_weight: Annotated[float, Range(1, finite=False)] = 1000.0,
        n_centers: PositiveInt = 200,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.l2 = l2
        self.max_weight = max_weight
        super().__init__(
            bandwidth=bandwidth, n_centers=n_centers, random_state=random_state
        )

    def _centres(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        from_target = target[: self.n_centers // 2]
        return np.append(source[: self.n_centers - len(from_target)], from_target)

    def _select_bandwidth(
        self, source: np.ndarray, target: np.ndarray, widths: Any
    ) -> None:
        self.bandwidth_ = widths[len(widths) // 3]

    def _solve(self, source: np.ndarray, target: np.ndarray) -> None:
        gram = _kernels(self._distances(self.centers_), self.bandwidth_)
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-9 * values[-1]
        embedding = vectors[:, kept] / np.sqrt(values[kept])
        # With centred features, the intercept alone sets the mean weight.
        mean = source.mean(axis=0)
        features = np.column_stack([(source - mean) @ embedding, np.ones(len(source))])
        goal = np.append((target.mean(axis=0) - mean) @ embedding, 1)
        penalty = np.append(np.full(kept.sum(), self.l2 / len(source)), 0)

        def dual(theta: np.ndarray) -> tuple[float, np.ndarray]:
            sums = features @ theta
            weights = sums.clip(0, self.max_weight)
            value = weights @ (sums - weights / 2) / len(sums)
            return (
                value + theta @ (penalty * theta / 2 - goal),
                weights @ features / len(sums) + penalty * theta - goal,
            )

        theta, last = np.append(np.zeros(kept.sum()), 1), np.inf
        curvature = (features**2).mean(axis=0) + penalty
        for theta, value in islice(lbfgs_steps(dual, theta, curvature=curvature), 200):  # noqa: B020, B007
            if last - value < 1e-8:
                break
            last = value
        self.coef_ = embedding @ theta[:-1]
        self.intercept_ = theta[-1] - mean @ self.coef_

    def _bounded(self, sums: np.ndarray) -> np.ndarray:
        return (sums + self.intercept_).clip(0, self.max_weight)

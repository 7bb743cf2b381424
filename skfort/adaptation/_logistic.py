"""Logistic regression that scores each sample as if it had been held out.

scikit-learn's would take one fit for each fold and each penalty. Here a narrow
matrix takes one fit in all: Newton's method sets the penalty as it goes, by MacKay's
evidence rule, and one more step gives every leave-one-out score. A wide matrix has
all its folds fitted side by side, with one pass over the data for each gradient.
"""

from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse as sp
from scipy.special import expit

from skfort.adaptation._describe import NARROW
from skfort.inference.optimize import lbfgs_steps

_MAX_STEPS = 50
_PENALTIES = (0.1, 1e6)
# Newton's method stops when its last step was worth less than this, in nats.
_SMALL_GAIN = 0.05
# On rows of unit length, this is scikit-learn's default penalty.
_WIDE_PENALTY = 1.0
_WIDE_TOLERANCE = 1e-4
# Squares stop growing at this many standard deviations, so that no outlier rules.
_REACH = 3.0


class LinearScore(NamedTuple):
    """Log-odds that are linear in the columns, and perhaps in their squares."""

    coef: np.ndarray
    intercept: float

    def decision_function(self, rows: Any) -> np.ndarray:
        """Return the log-odds that each row is from the target."""
        width = rows.shape[1]
        scores = rows @ self.coef[:width] + self.intercept
        if len(self.coef) > width:
            scores += _squares(rows) @ self.coef[width:]
        return scores


def _squares(values: np.ndarray) -> np.ndarray:
    return np.minimum(values * values, _REACH**2)


def fit_logistic(
    rows: Any, is_target: np.ndarray, folds: Any
) -> tuple[LinearScore, np.ndarray]:
    """Return a model and its held-out log-odds. `folds()` numbers the samples."""
    if sp.issparse(rows) or rows.shape[1] > NARROW:
        return _fit_wide(rows, is_target, folds())
    return _fit_narrow(rows, is_target)


def calibrate(scores: np.ndarray, is_target: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept that turn scores into log density ratios.

    Scores that point the wrong way, as those of twin samples do, get a slope of 0.
    """
    centre, spread = scores.mean(), scores.std()
    # Without a positive covariance, the best slope is not positive either.
    if spread < 1e-9 or scores[is_target].mean() <= centre:
        return 0.0, 0.0
    design = np.array([np.ones(len(scores)), (scores - centre) / spread])
    (intercept, slope), _ = _newton(design, _soft_labels(is_target), [])
    slope /= spread
    return slope, intercept - slope * centre - _log_odds(is_target.mean())


def _log_odds(share: float) -> float:
    return np.log(share / (1 - share))


def _soft_labels(is_target: np.ndarray) -> np.ndarray:
    """Return Platt's labels, which keep the fit finite on separable domains."""
    n_target = np.count_nonzero(is_target)
    return np.where(
        is_target, 1 - 1 / (n_target + 2), 1 / (len(is_target) - n_target + 2)
    )


def _loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # Several times quicker than np.logaddexp.
    return np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - labels * scores


def _newton(
    design: np.ndarray, labels: np.ndarray, groups: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients and their penalties, one penalty for each of `groups`.

    `design` has a row for each feature, and the first is all ones.
    """
    coef, penalty = np.zeros(len(design)), np.full(len(design), 1e-9)
    for group in groups:
        penalty[group] = 1.0
    coef[0] = _log_odds(labels.mean())
    scores = np.full(len(labels), coef[0])
    for _ in range(_MAX_STEPS):
        chances = expit(scores)
        hessian = (design * (chances * (1 - chances))) @ design.T
        gradient = design @ (labels - chances)
        _set_penalties(penalty, groups, hessian, gradient + hessian @ coef)
        gradient -= penalty * coef
        step = np.linalg.solve(hessian + np.diag(penalty), gradient)
        change, gain = step @ design, step @ gradient / 2
        # A step that moves no score by more than 1 is sure to go downhill.
        while np.abs(change).max() > 1 and (
            _loss(scores + change, labels).sum() + penalty @ (coef + step) ** 2 / 2
            > _loss(scores, labels).sum() + penalty @ coef**2 / 2
        ):
            step, change = step / 2, change / 2
        coef, scores = coef + step, scores + change
        if gain < _SMALL_GAIN:
            break
    return coef, penalty


def _set_penalties(
    penalty: np.ndarray, groups: list[slice], hessian: np.ndarray, pull: np.ndarray
) -> None:
    """Move each group's penalty to its degrees of freedom over its squared norm."""
    for group in groups * 2:
        covariance = np.linalg.inv(hessian + np.diag(penalty))
        freedom = (1 - penalty * covariance.diagonal())[group].sum()
        coef = (covariance @ pull)[group]
        best = freedom / (coef @ coef + 1e-30)
        penalty[group] = min(max(best, _PENALTIES[0]), _PENALTIES[1])


def _fit_narrow(rows: np.ndarray, is_target: np.ndarray) -> tuple[LinearScore, Any]:
    width, labels = rows.shape[1], _soft_labels(is_target)
    linear, squared = slice(1, 1 + width), slice(1 + width, None)
    full = np.empty((1 + 2 * width, len(rows)))
    full[0], full[linear] = 1, rows.T
    full[squared] = _squares(full[linear])
    design = full[: 1 + width]
    coef, penalty = _newton(design, labels, [linear])
    if _squares_help(full, labels, coef, penalty):
        design = full
        coef, penalty = _newton(design, labels, [linear, squared])
    scores = coef @ design
    chances = expit(scores)
    bends = chances * (1 - chances)
    covariance = np.linalg.inv((design * bends) @ design.T + np.diag(penalty))
    reach = np.einsum("ij,ij->j", covariance @ design, design)
    held_out = scores - reach * (labels - chances) / (1 - bends * reach).clip(1e-6)
    return LinearScore(coef[1:], coef[0]), held_out


def _squares_help(
    full: np.ndarray, labels: np.ndarray, coef: np.ndarray, penalty: np.ndarray
) -> bool:
    """Tell by a score test whether the domains also differ in spread."""
    n_squares = len(full) - len(coef)
    chances = expit(coef @ full[: len(coef)])
    gradient = full @ (labels - chances)
    gradient[: len(coef)] -= penalty * coef
    hessian = (full * (chances * (1 - chances))) @ full.T
    hessian += np.diag(np.append(penalty, np.ones(n_squares)))
    statistic = gradient @ np.linalg.solve(hessian, gradient)
    return bool(statistic > n_squares + 3 * np.sqrt(2 * n_squares))


def _fit_wide(
    rows: Any, is_target: np.ndarray, folds: np.ndarray
) -> tuple[LinearScore, np.ndarray]:
    rows = rows.astype(np.float32)
    (n_samples, width), n_folds = rows.shape, folds.max() + 1
    energy = np.asarray((rows * rows).sum(axis=0), np.float64)
    penalty = np.append(np.full(width, _WIDE_PENALTY * energy.sum() / n_samples), 0)
    labels = _soft_labels(is_target).astype(np.float32)[:, None]
    training = folds[:, None] != np.arange(n_folds)

    def scores_of(flat: np.ndarray) -> np.ndarray:
        coef = flat.reshape(-1, n_folds).astype(np.float32)
        return rows @ coef[:-1] + coef[-1]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = scores_of(flat)
        errors = (0.5 + np.tanh(scores / 2) / 2 - labels) * training
        shrink = (penalty[:, None] * flat.reshape(-1, n_folds)).ravel()
        gradient = np.append(rows.T @ errors, errors.sum(axis=0, dtype=np.float64))
        loss = (_loss(scores, labels) * training).sum(dtype=np.float64)
        return loss + shrink @ flat / 2, gradient + shrink

    flat = np.zeros((width + 1) * n_folds)
    flat[-n_folds:] = _log_odds(is_target.mean())
    curvature = (np.append(energy, n_samples) / 5 + penalty + 1e-9).repeat(n_folds)
    steps = lbfgs_steps(objective, flat, curvature=curvature)
    for (_, before), (flat, after) in islice(pairwise(steps), _MAX_STEPS):  # noqa: B007
        if before - after < _WIDE_TOLERANCE * after:
            break
    mean = flat.reshape(-1, n_folds).mean(axis=1)
    return LinearScore(mean[:-1], mean[-1]), scores_of(flat)[~training].astype(float)

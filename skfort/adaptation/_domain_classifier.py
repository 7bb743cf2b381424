"""The default classifier of source against target, with held-out scores.

It is a logistic regression. Cross-validating scikit-learn's would take one fit for each
fold and each penalty. Here a narrow matrix takes one fit in all: Newton's method tunes
the penalty as it goes, by MacKay's evidence rule, and one more step gives every
leave-one-out score. For a wide matrix, all folds are fitted together.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse as sp
from scipy.special import ndtri
from sklearn.utils import gen_batches

from skfort.adaptation._describe import NARROW
from skfort.taggers import fit_logistic, linear_scores

_MAX_STEPS = 50
_PENALTIES = (0.1, 1e6)
# Newton's method stops after a step that lowers the loss by less than this.
_NEWTON_TOLERANCE = 0.05
# On rows of unit length, this is scikit-learn's 1 / C.
_WIDE_PENALTY = 2.0
_WIDE_TOLERANCE = 1e-4
# A few hundred coefficients gain little from more samples than this per domain.
_MAX_FITTED = 50_000
_N_AXES = 8
_SIGNIFICANCE = 0.05
# Second-order terms are clipped at this many standard deviations, against outliers.
_MAX_DEVIATIONS = 3.0


class Axes(NamedTuple):
    """The leading principal axes of the samples."""

    directions: np.ndarray
    reach: np.ndarray  # The limit at which each coordinate is clipped.

    @classmethod
    def of(cls, columns: np.ndarray) -> "Axes":
        """Find the axes, scaled so that the variance along the first is 1."""
        variances, vectors = np.linalg.eigh(columns @ columns.T / columns.shape[1])
        variances = variances[::-1][:_N_AXES].clip(1e-12)
        directions = vectors.T[::-1][:_N_AXES] / np.sqrt(variances[0])
        return cls(
            directions, _MAX_DEVIATIONS * np.sqrt(variances / variances[0])[:, None]
        )

    def project(self, columns: np.ndarray) -> np.ndarray:
        """Return one row of coordinates for each axis."""
        return np.clip(self.directions @ columns, -self.reach, self.reach)

    def second_order(self, columns: np.ndarray) -> np.ndarray:
        """Return the square of each column, then the products of the coordinates."""
        along = self.project(columns)
        first, second = np.triu_indices(len(along))
        return np.vstack([_squares(columns), along[first] * along[second]])


def _squares(columns: np.ndarray) -> np.ndarray:
    return np.minimum(columns * columns, _MAX_DEVIATIONS**2)


class LogOdds(NamedTuple):
    """A linear function of the columns and, given `axes`, of second-order terms."""

    coef: np.ndarray
    intercept: float
    axes: Axes | None = None

    def decision_function(self, rows: Any) -> np.ndarray:
        """Return the log-odds that each row is from the target."""
        n_samples, width = rows.shape
        scores = rows @ self.coef[:width] + self.intercept
        if self.axes is not None:
            for batch in gen_batches(n_samples, _MAX_FITTED):
                terms = self.axes.second_order(rows[batch].T)
                scores[batch] += self.coef[width:] @ terms
        return scores


def fit_domain_classifier(
    rows: Any, is_target: np.ndarray, folds: Any
) -> tuple[LogOdds, np.ndarray]:
    """Return a model and held-out log-odds. `folds()` gives each sample's fold."""
    if sp.issparse(rows) or rows.shape[1] > NARROW:
        return _fit_wide(rows, is_target, folds())
    if len(rows) <= 2 * _MAX_FITTED:
        return _fit_narrow(rows, is_target)
    fitted = _sample(is_target, _MAX_FITTED)
    model, held_out = _fit_narrow(rows[fitted], is_target[fitted])
    scores = model.decision_function(rows)
    scores[fitted] = held_out
    return model, scores


def _sample(is_target: np.ndarray, size: int) -> np.ndarray:
    """Return up to `size` evenly spaced samples of each domain."""
    sides = np.flatnonzero(~is_target), np.flatnonzero(is_target)
    return np.concatenate([side[:: 1 + len(side) // size] for side in sides])


def calibrate(scores: np.ndarray, is_target: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept that turn scores into log density ratios.

    Scores that rank the source above the target get a slope of 0. Held-out scores do
    that when both domains hold the same samples.
    """
    sample = _sample(is_target, 2 * _MAX_FITTED)
    scores, is_target = scores[sample], is_target[sample]
    centre, spread = scores.mean(), scores.std()
    # Without a positive covariance, the best slope is not positive either.
    if spread < 1e-9 or scores[is_target].mean() <= centre:
        return 0.0, 0.0
    design = np.array([np.ones(len(scores)), (scores - centre) / spread])
    # Moderate scores are most likely log-odds already, which is a good place to start.
    start = (
        np.array([centre, spread]) if abs(centre) + spread < _MAX_DEVIATIONS else None
    )
    (intercept, slope), _ = _newton(design, _soft_labels(is_target), [], start)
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


def _sigmoid(scores: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * scores)  # Several times quicker than expit.


def _loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # Several times quicker than np.logaddexp.
    return np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - labels * scores


def _newton(
    design: np.ndarray, labels: np.ndarray, groups: list[slice], start: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients and their penalties, one penalty for each of `groups`.

    `design` has a row for each feature, and the first is all ones.
    """
    coef, penalty = np.zeros(len(design)), np.full(len(design), 1e-9)
    for group in groups:
        penalty[group] = 1.0
    coef[0] = _log_odds(labels.mean())
    if start is not None:
        coef[: len(start)] = start
    scores = coef @ design
    for _ in range(_MAX_STEPS):
        probabilities = _sigmoid(scores)
        hessian = (design * (probabilities * (1 - probabilities))) @ design.T
        gradient = design @ (labels - probabilities)
        _set_penalties(penalty, groups, hessian, gradient + hessian @ coef)
        gradient -= penalty * coef
        step = np.linalg.solve(hessian + np.diag(penalty), gradient)
        change, gain = step @ design, step @ gradient / 2
        # A step that moves no score by more than 1 always lowers the loss.
        while np.abs(change).max() > 1 and (
            _loss(scores + change, labels).sum() + penalty @ (coef + step) ** 2 / 2
            > _loss(scores, labels).sum() + penalty @ coef**2 / 2
        ):
            step, change = step / 2, change / 2
        coef, scores = coef + step, scores + change
        if gain < _NEWTON_TOLERANCE:
            break
    return coef, penalty


def _set_penalties(
    penalty: np.ndarray,
    groups: list[slice],
    hessian: np.ndarray,
    linear_term: np.ndarray,
) -> None:
    """Move each group's penalty to its degrees of freedom over its squared norm."""
    for group in groups:
        covariance = np.linalg.inv(hessian + np.diag(penalty))
        degrees_of_freedom = (1 - penalty * covariance.diagonal())[group].sum()
        coef = (covariance @ linear_term)[group]
        best = degrees_of_freedom / (coef @ coef + 1e-30)
        penalty[group] = min(max(best, _PENALTIES[0]), _PENALTIES[1])


def _fit_narrow(rows: np.ndarray, is_target: np.ndarray) -> tuple[LogOdds, Any]:
    width, labels = rows.shape[1], _soft_labels(is_target)
    design = np.vstack([np.ones(len(rows)), rows.T])
    groups = [slice(1, 1 + width)]
    coef, penalty = _newton(design, labels, groups)
    axes = _axes_if_curved(design[1:], labels - _sigmoid(coef @ design))
    if axes is not None:
        design = np.vstack([design, axes.second_order(design[1:])])
        groups += [slice(1 + width, 1 + 2 * width), slice(1 + 2 * width, None)]
        coef, penalty = _newton(design, labels, groups, coef)
    scores = coef @ design
    probabilities = _sigmoid(scores)
    curvatures = probabilities * (1 - probabilities)
    covariance = np.linalg.inv((design * curvatures) @ design.T + np.diag(penalty))
    variances = np.einsum("ij,ij->j", covariance @ design, design)
    # Leaving a sample out would move its score by about one Newton step.
    steps = (
        variances * (labels - probabilities) / (1 - curvatures * variances).clip(1e-6)
    )
    return LogOdds(coef[1:], coef[0], axes), scores - steps


def _axes_if_curved(columns: np.ndarray, errors: np.ndarray) -> Axes | None:
    """Return the axes if, by a score test, any second-order term explains `errors`."""
    if not len(columns):
        return None
    axes, squared_errors = Axes.of(columns), errors * errors
    along, squares = axes.project(columns), _squares(columns)
    squared = along * along
    statistics = np.append(squares @ errors, (along * errors) @ along.T)
    # The errors sum to 0, so a term's mean adds nothing to its statistic's variance.
    means = np.append(squares @ squared_errors, (along * squared_errors) @ along.T)
    variances = np.append(
        (squares * squares) @ squared_errors, (squared * squared_errors) @ squared.T
    )
    variances -= means**2 / squared_errors.sum()
    n_terms = len(squares) + len(along) * (len(along) + 1) / 2
    threshold = ndtri(_SIGNIFICANCE / 2 / n_terms) ** 2
    return axes if (statistics**2 > threshold * variances.clip(1e-6)).any() else None


def _fit_wide(
    rows: Any, is_target: np.ndarray, folds: np.ndarray
) -> tuple[LogOdds, np.ndarray]:
    rows = rows.astype(np.float32)
    n_samples, n_folds = len(folds), folds.max() + 1
    squares = np.asarray((rows * rows).sum(axis=0), np.float64)
    labels = _soft_labels(is_target).astype(np.float32)[:, None]
    training = folds[:, None] != np.arange(n_folds)  # Each fold is one output.

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        value = (_loss(scores, labels) * training).sum(dtype=np.float64)
        return value, (_sigmoid(scores) - labels) * training

    coef = fit_logistic(
        rows,
        loss,
        np.outer(np.append(squares, n_samples) / 5 + 1e-9, np.ones(n_folds)),
        l2=_WIDE_PENALTY * squares.sum() / n_samples,
        max_steps=1 + _MAX_STEPS,
        tol=_WIDE_TOLERANCE,
        intercept=_log_odds(is_target.mean()),
    )
    held_out, mean = linear_scores(rows, coef)[~training], coef.mean(axis=1)
    return LogOdds(mean[:-1], mean[-1]), held_out.astype(float)

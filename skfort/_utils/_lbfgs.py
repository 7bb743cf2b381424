"""Limited-memory BFGS, with the orthant-wise extension for an L1 penalty.

SciPy's L-BFGS-B has no L1 penalty, and with a million parameters it spends longer
on its own bookkeeping than a tagger does on a gradient.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import get_blas_funcs

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_SUFFICIENT_DECREASE = 1e-4
_MAX_HALVINGS = 30
_SINGLE_NOISE = 1e-6  # A smaller share of a single-precision sum may be rounding.


def lbfgs_steps(
    objective: Objective,
    start: np.ndarray,
    *,
    l1: float = 0.0,
    curvature: np.ndarray | None = None,
    memory: int = 8,
    is_single: bool = False,
) -> Iterator[tuple[np.ndarray, float]]:
    """Minimise ``objective(x) + l1 * sum(abs(x))``, yielding after every step.

    The caller decides when to stop. The steps end by themselves only when none
    lowers the objective any more.

    Parameters
    ----------
    objective : callable
        Returns the smooth part's value and a new array with its gradient. An
        infinite or NaN value makes the step shorter.
    start : float64 ndarray of shape (n_parameters,)
    l1 : float, default=0.0
    curvature : ndarray of shape (n_parameters,), default=None
        A rough, positive guess at the Hessian's diagonal, up to a factor. It changes
        how soon the minimum is reached, not where it is.
    memory : int, default=8
        How many of the last steps shape the next.
    is_single : bool, default=False
        Whether the objective sums in single precision. The steps are then remembered
        in it too, and a change too small to see in the value is read off the gradients.

    Yields
    ------
    x : ndarray of shape (n_parameters,)
    value : float
        The objective at `x`, with the penalty.

    Examples
    --------
    >>> def bowl(x):
    ...     return float(((x - [3, 0.2]) ** 2).sum()), 2 * (x - [3, 0.2])
    >>> *_, (x, value) = lbfgs_steps(bowl, np.zeros(2), l1=1.0)
    >>> x.round(6).tolist()
    [2.5, 0.0]
    """

    def penalised(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(x)
        return value + (l1 * np.abs(x).sum() if l1 else 0.0), gradient

    dtype, noise = (np.float32, _SINGLE_NOISE) if is_single else (np.float64, 0.0)
    scale = (np.ones_like(start) if curvature is None else 1 / curvature).astype(dtype)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=memory)
    x = start
    value, gradient = penalised(x)
    while True:
        slope = _steepest_slope(x, gradient, l1) if l1 else gradient
        if not slope.any():
            return
        direction = _quasi_newton_direction(slope, history, scale)
        if l1:
            # A weight at zero may leave it only downhill, and none may cross it.
            orthant = np.where(x == 0, -np.sign(slope), np.sign(x))
        for _ in range(_MAX_HALVINGS):
            new_x = x + direction
            if l1:
                new_x *= new_x * orthant > 0
            step = new_x - x
            new_value, new_gradient = penalised(new_x)
            if abs(new_value - value) < noise * abs(value):
                # The trapezoid rule is exact for the bowl around a minimum.
                new_value = value + (gradient @ step + new_gradient @ step) / 2
                new_value += l1 * (np.abs(new_x) - np.abs(x)).sum() if l1 else 0.0
            if new_value < value + _SUFFICIENT_DECREASE * min(slope @ step, 0):
                break
            direction *= 0.5
        else:
            if not history:
                return
            history.clear()
            continue
        change = (new_gradient - gradient).astype(dtype, copy=False)
        step = step.astype(dtype, copy=False)
        if l1:
            change *= step != 0  # Weights held at zero say nothing of the others.
        if (product := step @ change) > 0:
            history.append((step, change, product))
        x, value, gradient = new_x, new_value, new_gradient
        yield x, float(value)


def _steepest_slope(x: np.ndarray, gradient: np.ndarray, l1: float) -> np.ndarray:
    """Return the shortest subgradient of the penalised objective."""
    return gradient + np.where(x == 0, -gradient.clip(-l1, l1), l1 * np.sign(x))


def _quasi_newton_direction(
    slope: np.ndarray,
    history: deque[tuple[np.ndarray, np.ndarray, float]],
    scale: np.ndarray,
) -> np.ndarray:
    """Multiply the negative gradient by the inverse Hessian that `history` implies.

    This is the two-loop recursion. An entry of `history` has a step, the change of the
    gradient over it, and the dot product of the two.
    """
    direction = np.negative(slope, dtype=scale.dtype)
    axpy = get_blas_funcs("axpy", [direction])
    if not history:
        direction *= scale
        return direction / np.abs(direction).max()
    alphas = []
    for step, change, product in reversed(history):
        alphas.append(step @ direction / product)
        direction = axpy(change, direction, a=-alphas[-1])
    _, change, product = history[-1]
    direction *= scale * (product / (change @ (scale * change)))
    for step, change, product in history:
        direction = axpy(step, direction, a=alphas.pop() - change @ direction / product)
    return direction

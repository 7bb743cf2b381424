"""Limited-memory BFGS, with the orthant-wise extension for an L1 penalty.

SciPy's L-BFGS-B has no L1 penalty, and with a million parameters it spends longer
on its own bookkeeping than a tagger does on a gradient.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import daxpy

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_SUFFICIENT_DECREASE = 1e-4
_MAX_HALVINGS = 30


def lbfgs_steps(
    objective: Objective,
    start: np.ndarray,
    *,
    l1: float = 0.0,
    curvature: np.ndarray | None = None,
    memory: int = 8,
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

    scale = np.ones_like(start) if curvature is None else 1 / curvature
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
            if new_value < value + _SUFFICIENT_DECREASE * min(slope @ step, 0):
                break
            direction *= 0.5
        else:
            if not history:
                return
            history.clear()
            continue
        change = new_gradient - gradient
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
    direction = -slope
    if not history:
        direction *= scale
        return direction / np.abs(direction).max()
    alphas = []
    for step, change, product in reversed(history):
        alphas.append(step @ direction / product)
        direction = daxpy(change, direction, a=-alphas[-1])
    _, change, product = history[-1]
    direction *= scale * (product / (change @ (scale * change)))
    for step, change, product in history:
        direction = daxpy(
            step, direction, a=alphas.pop() - change @ direction / product
        )
    return direction

from itertools import islice

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.linear_model import Lasso

from skfort._utils._lbfgs import lbfgs_steps


def test_it_finds_the_bottom_of_rosenbrocks_valley():
    steps = lbfgs_steps(lambda x: (rosen(x), rosen_der(x)), np.zeros(5))
    *_, (x, _) = islice(steps, 300)
    np.testing.assert_allclose(x, 1, atol=1e-5)


@pytest.mark.parametrize("is_single", [False, True])
@pytest.mark.parametrize("curvature", [None, np.linspace(1, 9, 30)])
def test_l1_gives_the_lasso_and_its_zeros(curvature, is_single):
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 30))
    y = X[:, :3].sum(axis=1) + random.normal(size=50)

    def squares(w):
        value = ((X @ w - y) ** 2).mean() / 2
        rounded = float(np.float32(value)) if is_single else value
        return rounded, X.T @ (X @ w - y) / len(y)

    steps = lbfgs_steps(
        squares, np.zeros(30), l1=0.1, curvature=curvature, is_single=is_single
    )
    *_, (w, _) = islice(steps, 300)
    expected = Lasso(0.1, fit_intercept=False, tol=1e-12).fit(X, y).coef_
    np.testing.assert_allclose(w, expected, atol=1e-6)
    np.testing.assert_array_equal(w == 0, expected == 0)

"""Documents, sentences and tables, in the form that a classifier can read."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skfort.taggers._target import without_domains


def first_step(estimator: Any) -> Any:
    """Return the first step of a pipeline, even in a search, or None without one."""
    if isinstance(estimator, Pipeline):
        step = estimator.steps[0][1]
        return first_step(step) or step
    return first_step(estimator.estimator) if hasattr(estimator, "estimator") else None


def is_text(X: Any) -> bool:
    """Tell whether X holds one string a sample."""
    return getattr(X, "ndim", 1) == 1 and isinstance(next(iter(X), None), str)


def readable_by(reader: Any, X: Any) -> Any:
    """Return X without its domains, as documents or rows, unless `reader` takes it.

    `reader` is the user's first transformer, or None.
    """
    if reader is not None and (
        isinstance(reader, str) or get_tags(reader).input_tags.two_d_array
    ):
        return X
    if isinstance(X, pd.DataFrame):
        X = without_domains(X)
        if X.shape[1] == 1 and X.dtypes.iloc[0].kind == "O":
            X = X.iloc[:, 0]
    if reader is None and getattr(X, "ndim", 1) == 1 and not is_text(X):
        first = next((sample for sample in X if np.size(sample)), None)
        if isinstance(first, list) and is_text(first):
            return list(map(" ".join, X))
    return X

"""Samples in any form: sentences, documents, rows or a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skfort._utils import as_pandas
from skfort.corpus import TokenMatrix, name_tags, own_tag_names


def reusable(data: Any) -> Any:
    """Return samples or labels in a form that can be indexed, and read twice."""
    if own_tag_names(data):  # A part of the column would have lost them.
        return name_tags(data)
    return list(data) if isinstance(data, Iterator) else as_pandas(data)


def count_samples(X: Any) -> int:
    """Return the number of sentences, documents or rows, which may be sparse."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def join_samples(first: Any, second: Any) -> Any:
    """Return two collections of sentences, documents or rows end to end."""
    if isinstance(first, TokenMatrix):
        return TokenMatrix.concatenate([first, second])
    if sp.issparse(first) or sp.issparse(second):
        return sp.vstack([first, second], format="csr")
    if isinstance(first, pd.DataFrame):
        if not isinstance(second, pd.DataFrame):
            second = pd.DataFrame(second, columns=first.columns)
        return pd.concat([first, second[first.columns]], ignore_index=True)
    if getattr(first, "ndim", 1) == 2:
        return np.vstack([first, second])
    return [*first, *second]


def without_domains(table: Any) -> pd.DataFrame:
    """Return a DataFrame without its column ``domain``."""
    return table[[name for name in table.columns if str(name).lower() != "domain"]]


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

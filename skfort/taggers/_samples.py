"""Joining and converting samples: sentences, documents, rows or a table."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse as sp
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skfort._utils import as_pandas, materialize, sample_kind, without_domains
from skfort.corpus import TokenMatrix, name_tags, own_tag_names


def reusable(data: Any) -> Any:
    """Return samples or labels in a form that can be indexed, and read twice."""
    if own_tag_names(data):  # A slice of the column would lose the names of its tags.
        return name_tags(data)
    return as_pandas(materialize(data))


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


def first_step(estimator: Any) -> Any:
    """Return the first step of a pipeline, even in a search, or None without one."""
    if isinstance(estimator, Pipeline):
        step = estimator.steps[0][1]
        return first_step(step) or step
    return first_step(estimator.estimator) if hasattr(estimator, "estimator") else None


def readable_by(reader: Any, X: Any) -> Any:
    """Return X in the form that `reader`, the user's first transformer, takes.

    A transformer of tables gets X as it is. Any other gets it without the domain
    column. If `reader` is None, sentences are also joined into documents.
    """
    if reader is not None and (
        isinstance(reader, str) or get_tags(reader).input_tags.two_d_array
    ):
        return X
    if isinstance(X, pd.DataFrame):
        X = without_domains(X)
        if X.shape[1] == 1 and X.dtypes.iloc[0].kind == "O":
            X = X.iloc[:, 0]
    if reader is None and getattr(X, "ndim", 1) == 1 and sample_kind(X) == "sentences":
        first = next(filter(len, X), None)
        if isinstance(first, list) and isinstance(first[0], str):
            return list(map(" ".join, X))
    return X

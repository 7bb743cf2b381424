"""Handing weights to an estimator that may be a pipeline."""

from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the innermost last step's parameters, and that step."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_weighted(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """Fit `estimator`, giving any weights to its last step in either routing mode."""
    if sample_weight is None:
        return estimator.fit(X, y)
    # Only without routing can a step be named, and so be the only one to get them.
    with config_context(enable_metadata_routing=False):
        prefix, _ = last_step(estimator)
        return estimator.fit(X, y, **{f"{prefix}sample_weight": sample_weight})

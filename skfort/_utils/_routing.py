"""Getting a fit parameter to the estimator that takes it, however deep it lies."""

from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any


def address_fit_params(estimator: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return those `params` that an estimator takes, spelt as its ``fit`` needs.

    With metadata routing off, a pipeline wants ``step__name``. With routing on, it
    wants ``name``. This function looks through pipelines, searches and other
    wrappers, and spells each name for the mode in force.

    Parameters
    ----------
    estimator : estimator
    params : mapping
        Fit parameters by their plain names. One that several steps of a pipeline
        take goes to each of them.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> params = {"sample_weight": [1, 2], "target": None}
    >>> address_fit_params(make_pipeline(GaussianNB()), params)
    {'gaussiannb__sample_weight': [1, 2]}
    """
    # Slow to import, and the readers, which need this package, do without.
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object

    if get_config()["enable_metadata_routing"]:
        requested = get_routing_for_object(estimator).consumes("fit", list(params))
        return {
            name: value
            for name, value in params.items()
            if name in requested or _spellings(estimator, name)
        }
    return {
        spelling: value
        for name, value in params.items()
        for spelling in _spellings(estimator, name)
    }


def _spellings(estimator: Any, name: str) -> list[str]:
    """Return the keywords under which ``fit`` takes `name` with routing off."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.metadata_routing import get_routing_for_object

    if isinstance(estimator, Pipeline):
        return [
            f"{step_name}__{spelling}"
            for step_name, step in estimator.steps
            for spelling in _spellings(step, name)
        ]
    if not hasattr(estimator, "fit"):
        return []
    parameters = signature(estimator.fit).parameters
    if name in parameters:
        # Some estimators take a parameter only to hand it to a part that may want it.
        is_used = getattr(estimator, "_uses_fit_param", lambda name: True)
        return [name] if is_used(name) else []
    if all(p.kind is not Parameter.VAR_KEYWORD for p in parameters.values()):
        return []
    splitter = get_routing_for_object(getattr(estimator, "cv", None))
    if splitter.consumes("split", [name]):
        return [name]
    return _spellings(getattr(estimator, "estimator", None), name)


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the innermost last step's parameters, and that step."""
    from sklearn.pipeline import Pipeline

    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def fit_weighted(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """Fit `estimator`, giving any weights to its last step in either routing mode."""
    from sklearn import config_context

    if sample_weight is None:
        return estimator.fit(X, y)
    # Only without routing can a step be named, and so be the only one to get them.
    with config_context(enable_metadata_routing=False):
        prefix, _ = last_step(estimator)
        return estimator.fit(X, y, **{f"{prefix}sample_weight": sample_weight})

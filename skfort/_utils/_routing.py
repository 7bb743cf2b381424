"""Passing fit parameters through pipelines, searches and other wrappers.

scikit-learn is imported inside the functions. It is slow to import, and the readers
use this package without it.
"""

import sys
from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any


def address_fit_params(estimator: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `params` that an estimator takes, named as its ``fit`` expects.

    With metadata routing off, a pipeline wants ``step__name``. With routing on, it
    wants ``name``. This function looks through pipelines, searches and other
    wrappers, and names each parameter for the current mode.

    Parameters
    ----------
    estimator : estimator
        The estimator that is to be fitted.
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
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object

    if get_config()["enable_metadata_routing"]:
        requested = get_routing_for_object(estimator).consumes("fit", list(params))
        return {
            name: value
            for name, value in params.items()
            if name in requested or _keywords(estimator, name)
        }
    return {
        keyword: value
        for name, value in params.items()
        for keyword in _keywords(estimator, name)
    }


def is_pipeline(estimator: Any) -> bool:
    """Tell whether an estimator is a Pipeline, without the slow import of it."""
    module = sys.modules.get("sklearn.pipeline")  # Loaded if any pipeline exists.
    return isinstance(estimator, getattr(module, "Pipeline", ()))


def _keywords(estimator: Any, name: str, learner_only: bool = False) -> list[str]:
    """Return the keywords under which ``fit`` takes `name` with routing off.

    With `learner_only`, the transformers of a pipeline are left out.
    """
    from sklearn.utils.metadata_routing import get_routing_for_object

    if is_pipeline(estimator):
        return [
            f"{step_name}__{keyword}"
            for step_name, step in estimator.steps[-1 if learner_only else 0 :]
            for keyword in _keywords(step, name, learner_only)
        ]
    if not hasattr(estimator, "fit"):
        return []
    parameters = signature(estimator.fit).parameters
    if name in parameters:
        # Some estimators take a parameter only to pass it to a part that may want it.
        is_used = getattr(estimator, "_uses_fit_param", lambda name: True)
        return [name] if is_used(name) else []
    if all(p.kind is not Parameter.VAR_KEYWORD for p in parameters.values()):
        return []
    splitter = get_routing_for_object(getattr(estimator, "cv", None))
    if splitter.consumes("split", [name]):
        return [name]
    # A wrapper passes its keywords on, so all that it wraps must take the same ones.
    wrapped = [getattr(estimator, "estimator", None)]
    if learner_only:
        wrapped.append(getattr(estimator, "regressor", None))
        wrapped += [member for _, member in getattr(estimator, "estimators", ())]
    found = [_keywords(e, name, learner_only) for e in wrapped if hasattr(e, "fit")]
    return found[0] if found and all(other == found[0] for other in found) else []


def weight_keyword(estimator: Any) -> str | None:
    """Return the keyword that takes weights to the final learner, if it takes any."""
    return next(iter(_keywords(estimator, "sample_weight", learner_only=True)), None)


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the innermost last step's parameters, and that step."""
    prefix = ""
    while is_pipeline(estimator):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def final_estimator(model: Any) -> Any:
    """Return what predicts inside any pipelines and fitted searches."""
    if hasattr(model, "best_estimator_"):
        return final_estimator(model.best_estimator_)
    return final_estimator(model.steps[-1][1]) if hasattr(model, "steps") else model


def fit_weighted(
    estimator: Any, X: Any, y: Any, sample_weight: Any, target: Any = None
) -> Any:
    """Fit `estimator` in the same way whether metadata routing is on or off.

    Any weights go to the final learner alone. Any `target` goes to each step that
    takes one.
    """
    from sklearn import config_context
    from sklearn.utils.validation import has_fit_parameter

    prefix, final = last_step(estimator)
    # Routing stays off if it can, so that the keyword can name a single step.
    routing = sample_weight is not None and _is_routing_wrapper(final)
    with config_context(enable_metadata_routing=routing):
        params = {}
        if target is not None:
            params = address_fit_params(estimator, {"target": target})
        if routing:
            _, learner = last_step(final.estimator)
            for part in estimator.get_params().values():
                if hasattr(part, "fit") and has_fit_parameter(part, "sample_weight"):
                    part.set_fit_request(sample_weight=part is learner)
            params["sample_weight"] = sample_weight
        elif sample_weight is not None:
            keyword = weight_keyword(estimator) or f"{prefix}sample_weight"
            params[keyword] = sample_weight
        estimator.fit(X, y, **params)
    return estimator


def _is_routing_wrapper(estimator: Any) -> bool:
    """Tell whether weights should reach the wrapped learner by metadata routing.

    Most wrappers of one learner, such as ``OneVsRestClassifier``, take keywords in no
    other way. A search does take them with routing off, and then weights its scores.
    """
    from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

    return (
        hasattr(estimator, "estimator")
        and "sample_weight" not in signature(estimator.fit).parameters
        and not hasattr(estimator, "return_train_score")  # Only searches have it.
        and isinstance(get_routing_for_object(estimator), MetadataRouter)
    )

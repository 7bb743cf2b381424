"""Handing ``target`` on to the feature transformers that learn from it."""

from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import MetadataRequest

from skfort._utils import address_fit_params
from skfort.corpus import check_rows, check_sentences, check_side_data


def _target_params(transformer: Any, target: Any) -> dict[str, Any]:
    with config_context(enable_metadata_routing=False):
        return address_fit_params(transformer, {"target": target})


def target_text(target: Any) -> list[list[str]]:
    """Check a ``target`` that must not be empty, and return its sentences."""
    text = check_side_data(target, "target").X
    if not hasattr(text, "columns"):
        text = check_rows(text, "target", "tokens")
    if not any(text := check_sentences(text)):
        raise ValueError(
            "target is empty, so there is nothing to learn from it. Give it "
            "unlabelled sentences, or leave it out."
        )
    return text


def fit_features(
    transformer: Any, X: Any, y: Any, target: Any, sample_weight: Any = None
) -> Any:
    """Fit `transformer`, with any `target` or weights that it takes; transform X."""
    params = {} if target is None else _target_params(transformer, target)
    if sample_weight is not None and getattr(transformer, "_learns_tags", False):
        params["sample_weight"] = sample_weight
    if not params:
        return transformer.fit_transform(X, y)
    with config_context(enable_metadata_routing=False):
        return transformer.fit_transform(X, y, **params)


class TargetRelayMixin:
    """The mixin of estimators that take ``target`` only for their transformers.

    They ask for it if one of those learns from it, and refuse it if none does.
    """

    def _feature_parts(self) -> list[Any]:
        return [self.features]  # type: ignore[attr-defined]

    def _uses_fit_param(self, name: str) -> bool:
        return name != "target" or any(
            _target_params(part, None) for part in self._feature_parts()
        )

    def _check_target(self, target: Any) -> None:
        if target is not None and not self._uses_fit_param("target"):
            raise TypeError(
                f"{type(self).__name__} was given target, but none of its features "
                "learns from one. Add DistributionalFeatures to them, or use "
                "DomainRobustTagger or SelfTrainingTagger."
            )

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this estimator asks for.

        Returns
        -------
        MetadataRequest
            The requests. They include ``target`` if a feature transformer uses it.
        """
        routing = super().get_metadata_routing()  # type: ignore[misc]
        if routing.fit.requests.get("target", False) is None:
            routing.fit.add_request(
                param="target", alias=self._uses_fit_param("target")
            )
        return routing

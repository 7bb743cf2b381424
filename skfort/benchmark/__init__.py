"""Compare estimators with baselines across domains, in one call."""

from skfort.benchmark._reference import ReferenceCRF, reference_features

__all__ = ["ReferenceCRF", "reference_features"]

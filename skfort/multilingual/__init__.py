"""Tagging a language for a task that it has no labels for.

The estimators need the ``[neural]`` extra to run, but not to be imported.
"""

from skfort.multilingual._baselines import (
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.multilingual._factorized import FactorizedZeroShotClassifier

__all__ = [
    "FactorizedZeroShotClassifier",
    "LargestSourceClassifier",
    "NearestSourceClassifier",
    "SharedHeadClassifier",
]

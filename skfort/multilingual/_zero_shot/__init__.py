"""Tagging a language for a task that it has no labels for."""

from skfort.multilingual._zero_shot._baselines import (
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.multilingual._zero_shot._factorized import FactorizedZeroShotClassifier

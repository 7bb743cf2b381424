"""Tagging a language for a task that it has no labels for.

The estimators need the ``[neural]`` extra to run, but not to be imported.
"""

from skfort.multilingual._baselines import (
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.multilingual._factorized import FactorizedZeroShotClassifier
from skfort.multilingual._meta import MetaLearningAnswerer, MetaLearningTagger
from skfort.multilingual._prior import KneserNeyLM, UniversalPriorLM

__all__ = [
    "FactorizedZeroShotClassifier",
    "KneserNeyLM",
    "LargestSourceClassifier",
    "MetaLearningAnswerer",
    "MetaLearningTagger",
    "NearestSourceClassifier",
    "SharedHeadClassifier",
    "UniversalPriorLM",
]

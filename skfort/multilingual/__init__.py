"""Tagging a language for a task that it has no labels for.

The estimators need the ``[neural]`` extra to run, but not to be imported.
"""

from skfort.multilingual._language_model import KneserNeyLM, UniversalPriorLM
from skfort.multilingual._meta import MetaLearningAnswerer, MetaLearningTagger
from skfort.multilingual._zero_shot._baselines import (
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.multilingual._zero_shot._factorized import FactorizedZeroShotClassifier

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

"""Learning for a language that has few labels or none.

There are three products: zero-shot tagging, meta-learning and language models. They
need the ``[neural]`` extra to run, but not to be imported.
"""

from skfort.multilingual._language_model import KneserNeyLM, UniversalPriorLM
from skfort.multilingual._meta import MetaLearningAnswerer, MetaLearningTagger
from skfort.multilingual._zero_shot import (
    FactorizedZeroShotClassifier,
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)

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

"""Learning for a language that has few labels or none.

There are four products: tagging through parallel text, zero-shot tagging, meta-learning
and language models. The last three need the ``[neural]`` extra to run, but not to be
imported.
"""

from skfort.multilingual._language_model import KneserNeyLM, UniversalPriorLM
from skfort.multilingual._meta import MetaLearningAnswerer, MetaLearningTagger
from skfort.multilingual._parallel_text import ParallelTextTagger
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
    "ParallelTextTagger",
    "SharedHeadClassifier",
    "UniversalPriorLM",
]

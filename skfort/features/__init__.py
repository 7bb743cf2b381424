"""Transformers from sentences to token features."""

from skfort.features._base import SentenceTransformer, check_matrix
from skfort.features._dicts import DictFeatures, ToDicts
from skfort.features._spelling import SpellingNormalizer
from skfort.features._token import TokenFeatures
from skfort.features._union import TokenUnion

__all__ = [
    "DictFeatures",
    "SentenceTransformer",
    "SpellingNormalizer",
    "ToDicts",
    "TokenFeatures",
    "TokenUnion",
    "check_matrix",
]

"""Transformers from sentences to token features."""

from typing import TYPE_CHECKING

from skfort._utils._lazy import import_on_demand

if TYPE_CHECKING:
    from skfort.features._base import (
        SentenceInputMixin,
        SentenceTransformer,
        check_matrix,
        check_widths,
        ready_features,
    )
    from skfort.features._dicts import DictFeatures, ToDicts
    from skfort.features._distributional._transformer import (
        HABITS,
        DistributionalFeatures,
    )
    from skfort.features._encoder._cache import CachedEncoder
    from skfort.features._encoder._subwords import Subwords, equally_long
    from skfort.features._encoder._transformer import EncoderFeatures, fitted_encoder
    from skfort.features._joined import JoinedColumns, side_by_side
    from skfort.features._spelling._normalizer import SpellingNormalizer
    from skfort.features._steps import feature_steps, featurized_like, respelt_like
    from skfort.features._subword._source import read_source
    from skfort.features._subword._transformer import SubwordVectorFeatures
    from skfort.features._target import TargetRelayMixin, fit_features
    from skfort.features._token._attributes import code_points
    from skfort.features._token._lookup import MAX_PARTS
    from skfort.features._token._transformer import TokenFeatures
    from skfort.features._union import TokenUnion
    from skfort.features._word_vectors import WordVectorFeatures
else:
    __getattr__, __dir__ = import_on_demand(__name__)

__all__ = [
    "DictFeatures",
    "DistributionalFeatures",
    "EncoderFeatures",
    "SentenceTransformer",
    "SpellingNormalizer",
    "SubwordVectorFeatures",
    "ToDicts",
    "TokenFeatures",
    "TokenUnion",
    "WordVectorFeatures",
]

"""The description from which a tagger's network is rebuilt, without its weights."""

from dataclasses import dataclass

import numpy as np

from skfort.neural._vocabulary import EmbeddingVocabulary
from skfort.taggers import CRFModel


@dataclass
class Head:
    """One task's output: its tags, the layer that it reads, and whether it is a CRF."""

    name: str
    tags: CRFModel
    layer: int
    crf: bool


@dataclass
class Architecture:
    """A network's shape at fit, which a later ``set_params`` does not change."""

    lexicon: EmbeddingVocabulary
    heads: list[Head]
    dense_mean: np.ndarray
    dense_scale: np.ndarray
    n_sparse: int
    word_size: int
    char_size: int
    hidden_size: int
    n_layers: int
    cell: str
    bidirectional: bool
    dropout: float
    noise: float

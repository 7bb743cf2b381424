"""Everything but the weights that it takes to rebuild a tagger's network."""

from dataclasses import dataclass

import numpy as np

from skfort.neural._lexicon import Lexicon
from skfort.taggers import CRFModel


@dataclass
class Head:
    """The output of one task."""

    name: str
    tags: CRFModel
    layer: int
    crf: bool


@dataclass
class Architecture:
    """A network as it was fitted, whatever becomes of the tagger's parameters."""

    lexicon: Lexicon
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

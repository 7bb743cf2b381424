"""Neural estimators, and what they share. They need the ``[neural]`` extra to run.

Importing this package does not import PyTorch. Its modules `net` and `layers` do.
"""

from skfort.neural._base import NeuralEstimator
from skfort.neural._batching import batches_by_length
from skfort.neural._tagger import BiLSTMTagger
from skfort.neural._task import Task

__all__ = ["BiLSTMTagger", "NeuralEstimator"]

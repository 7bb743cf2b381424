"""Neural estimators, and the training loop and batching that they all share.

They need the ``[neural]`` extra to run. Importing this package does not import PyTorch,
but importing its modules `net`, `layers` and `tensors` does.
"""

from skfort.neural._base import NeuralEstimator, random_generator
from skfort.neural._batching import batches_by_length
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._encoder._choices import CausalChoiceClassifier
from skfort.neural._encoder._features import FineTunedFeatures
from skfort.neural._encoder._tagger import EncoderTagger
from skfort.neural._tagger import BiLSTMTagger
from skfort.neural._task import Task, check_satisfiable

__all__ = [
    "BiLSTMTagger",
    "CausalChoiceClassifier",
    "EncoderTagger",
    "FineTunedFeatures",
    "NeuralEstimator",
]

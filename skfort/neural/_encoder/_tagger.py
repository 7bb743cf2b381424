"""A pretrained encoder, fine-tuned as a tagger."""

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    BelowOne,
    Checked,
    NonNegative,
    NonNegativeInt,
    PositiveInt,
    Range,
    check_device,
)
from skfort.corpus import (
    Sentences,
    TagLists,
    TokenMatrix,
    Weights,
    check_sentences,
    decode_tags,
    offsets_of,
    unflatten,
)
from skfort.features import EncoderFeatures
from skfort.neural._base import NeuralEstimator
from skfort.neural._docstrings import inherit_parameter_docs
from skfort.neural._task import Task
from skfort.taggers import ScoredChains, TaggerMixin

if TYPE_CHECKING:
    import torch

_STANDARDIZING_SENTENCES = 32
_TRANSITION_RATE = 20  # Times `learning_rate`.


@dataclass(kw_only=True, repr=False, eq=False)
class EncoderTagger(TaggerMixin, NeuralEstimator):
    """A pretrained encoder, fine-tuned under a CRF layer.

    Parameters
    ----------
    model : str or path, default="FacebookAI/xlm-roberta-base"
        A name.
    """

    model: Checked[str] | os.PathLike[str] = field(
        default="FacebookAI/xlm-roberta-base", kw_only=False
    )
    start: Any = None
    frozen_layers: NonNegativeInt | None = None
    n_layers: PositiveInt | None = None
    rank: PositiveInt = 16
    scheme: str | None = "auto"
    dropout: BelowOne = 0.1
    batch_tokens: PositiveInt | None = None
    early_stopping: bool = False
    validation_fraction: BelowOne = 0.1
    n_iter_no_change: PositiveInt = 2
    cache_size: Annotated[float, Range(0, finite=False)] = 2048
    learning_rate: NonNegative = 0.001
    device: "str | torch.device" = "auto"

    def fit(self, X: Sentences, y: TagLists, sample_weight: Weights | None = None) -> Self:
        from skorch.callbacks import GradientNormClipping

        from skfort.neural._encoder._batches import TaggedWindows
        from skfort.neural.net import KeepBest

        random = self._begin_fit()
        matrix = TokenMatrix(check_sentences(X))
        task = Task.from_tags("main", matrix, y, sample_weight, self.scheme)
        self._tags = task.tags
        self._encoder = EncoderFeatures(
            self.model, layers=-1, standardize=False, precision=self.precision, device=str(self.device), cache_size=0
        ).fit([])
        depth = self._encoder.layers_[0]
        self._tuned = (depth // 3 if self.frozen_layers is None else self.frozen_layers, self.n_layers or depth)
        from skfort.neural.net import seeded
        with seeded(0):
            untrained = self._build_module().to(check_device(self.device))
        reader = untrained.encoder.encoder.splitter, untrained.encoder.frozen_states
        size, epochs = 100, 6
        batches = TaggedWindows(task, *reader, self.batch_tokens or size, random)
        sample = random.permutation(len(batches.subwords))[:_STANDARDIZING_SENTENCES]
        self._train(
            batches,
            random,
            usual_epochs=epochs,
            callbacks=[GradientNormClipping(1.0)],
            rates={"output.transitions": _TRANSITION_RATE * self.learning_rate, **getattr(self, "_rates", {})},
            initial_weights=untrained.moments([batches.subwords[i] for i in sample]),
        )
        return self

    def _build_module(self) -> Any:
        from skfort.neural._encoder._adapted import AdaptedEncoder
        from skfort.neural._encoder._module import EncoderModule

        loaded = self._encoder._load_fitted()
        encoder = AdaptedEncoder(loaded, range(*self._tuned), self.rank, self.cache_size * 2**20)
        return EncoderModule(encoder, self._tags, self.dropout)

    def _decode(self, X: Sentences, marginals: bool) -> tuple[np.ndarray, np.ndarray]:
        module, sentences = self._network, check_sentences(X)
        scores = module.scores(sentences, self.verbose)
        return module.output.decode(scores, sentences, marginals), offsets_of(sentences)

    def predict(self, X: Sentences) -> np.ndarray:
        return decode_tags(self.classes_, *self._decode(X, marginals=False))

    def predict_proba(self, X: Sentences) -> np.ndarray:
        return unflatten(*self._decode(X, marginals=True))

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        check_is_fitted(self)
        return self._tags.classes

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, if any."""
        check_is_fitted(self)
        return self._tags.scheme

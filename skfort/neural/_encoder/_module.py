"""The network of a fine-tuned encoder: word vectors, and a CRF layer over them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skfort._utils import progress
from skfort.corpus import batches, offsets_of, select_rows
from skfort.features import Subwords
from skfort.neural._encoder._adapted import AdaptedEncoder
from skfort.neural._encoder._batches import WindowBatch, window_batches
from skfort.neural._outputs import OutputLayer
from skfort.neural.layers import drop
from skfort.taggers import CRFModel

_BATCH_SUBWORDS = 4096  # The vectors of this many subwords are held at once.
_ROUNDING = 0.03  # Vectors that differ by less than this share are the same.


class WordVectorModule(nn.Module):
    """Gives each word the standardised mean of its subwords' states."""

    mean: Tensor
    scale: Tensor

    def __init__(self, encoder: AdaptedEncoder, dropout: float) -> None:
        super().__init__()
        self.encoder, self.dropout, width = encoder, dropout, encoder.pretrained.width
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def word_vectors(self, batch: WindowBatch) -> Tensor:
        """Return the standardised vector of each word."""
        states = self.encoder(batch.windows, batch.frozen, packed=self.training)
        vectors = nn.functional.embedding_bag(batch.places, states, batch.word_starts)
        return (vectors - self.mean) / self.scale

    def dropped_vectors(self, batch: WindowBatch) -> Tensor:
        """Return the same vectors, with dropout during training."""
        random = None
        if self.training:
            random = torch.Generator(self.mean.device).manual_seed(batch.seed)
        return drop(self.word_vectors(batch), self.dropout, random)

    @torch.no_grad()
    def moments(self, sentences: Sequence[Subwords]) -> dict[str, np.ndarray]:
        """Return the means and scales that standardise these sentences, by name."""
        (batch,) = window_batches([sentences], self.encoder)
        device = self.encoder.pretrained.device
        with self.to(device).encoder.centring():
            vectors = self.word_vectors(batch.to(device))
        deviations = vectors.std(dim=0, correction=0)
        # A few words may agree in a dimension by chance.
        usual = deviations.median().item()
        least = usual / 2 if usual > _ROUNDING * vectors.abs().median() else 1
        self.mean, self.scale = vectors.mean(dim=0), deviations.clip(least)
        return {name: part.numpy(force=True) for name, part in self.named_buffers()}

    @torch.inference_mode()
    def _by_word(
        self,
        compute: Callable[[WindowBatch], Tensor],
        width: int,
        sentences: Sequence[Sequence[str]],
        bar: tuple[str, bool | None],
    ) -> np.ndarray:
        """Return the row that `compute` gives each word, for all words end to end."""
        offsets = offsets_of(sentences)
        rows = np.empty((offsets[-1], width), np.float32)
        filled = np.flatnonzero(np.diff(offsets))
        subwords = self.encoder.splitter.read([*filter(len, sentences)])
        sizes = np.array([sentence.windows.size for sentence in subwords], np.int64)
        order = np.argsort(sizes, kind="stable")
        size = max(_BATCH_SUBWORDS, self.encoder.pretrained.batch_size)
        parts = list(batches(np.append(0, np.cumsum(sizes[order])), size))
        for part in progress(parts, len(parts), *bar):
            group = [subwords[index] for index in order[part]]
            (batch,) = window_batches([group], self.encoder)
            tokens, _ = select_rows(offsets, filled[order[part]])
            rows[tokens] = compute(batch.to(self.mean.device)).numpy(force=True)
        return rows


class EncoderModule(WordVectorModule):
    """Scores each word's tags."""

    def __init__(self, encoder: AdaptedEncoder, tags: CRFModel, dropout: float) -> None:
        super().__init__(encoder, dropout)
        self.output = _blank_output(len(self.mean), tags)

    def forward(self, batch: WindowBatch) -> Tensor:
        """Return each word's score for each tag."""
        return self.output.linear(self.dropped_vectors(batch))

    def loss(self, scores: Tensor, batch: WindowBatch, codes: Tensor) -> Tensor:
        """Return the batch's weighted loss, divided by its number of words."""
        return self.output.loss(scores, batch, codes) / len(batch)

    def scores(
        self, sentences: Sequence[Sequence[str]], verbose: bool | None
    ) -> np.ndarray:
        """Return the scores of all words, end to end."""
        n_tags = len(self.output.tags.classes)
        return self._by_word(self, n_tags, sentences, ("Tagging", verbose))


class MultiTaskEncoderModule(WordVectorModule):
    """Scores each word's tags in the task of its batch."""

    def __init__(
        self, encoder: AdaptedEncoder, tag_sets: Sequence[CRFModel], dropout: float
    ) -> None:
        super().__init__(encoder, dropout)
        outputs = [_blank_output(len(self.mean), tags) for tags in tag_sets]
        self.outputs: Any = nn.ModuleList(outputs)

    def forward(self, batch: WindowBatch) -> Tensor:
        """Return each word's score for each tag."""
        return self.outputs[batch.task].linear(self.dropped_vectors(batch))

    def loss(self, scores: Tensor, batch: WindowBatch, codes: Tensor) -> Tensor:
        """Return the batch's weighted loss, divided by its number of words."""
        return self.outputs[batch.task].loss(scores, batch, codes) / len(batch)

    def vectors(
        self, sentences: Sequence[Sequence[str]], verbose: bool | None
    ) -> np.ndarray:
        """Return the vectors of all words, end to end."""
        bar = "Encoding", verbose
        return self._by_word(self.word_vectors, len(self.mean), sentences, bar)


def _blank_output(n_inputs: int, tags: CRFModel) -> OutputLayer:
    """Return a layer of zeros, as a random one would send noise into the encoder."""
    output = OutputLayer(n_inputs, tags, crf=True)
    for weights in output.parameters():
        nn.init.zeros_(weights)
    return output

"""The network of a fine-tuned encoder: word vectors, and a CRF layer over them."""

from collections.abc import Sequence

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


class EncoderModule(WordVectorModule):
    """Scores each word's tags."""

    def __init__(self, encoder: AdaptedEncoder, tags: CRFModel, dropout: float) -> None:
        super().__init__(encoder, dropout)
        self.output = OutputLayer(len(self.mean), tags, crf=True)
        # A random output layer would send noise into the encoder in the first steps.
        for weights in self.output.parameters():
            nn.init.zeros_(weights)

    def forward(self, batch: WindowBatch) -> Tensor:
        """Return each word's score for each tag."""
        return self.output.linear(self.dropped_vectors(batch))

    def loss(self, scores: Tensor, batch: WindowBatch, codes: Tensor) -> Tensor:
        """Return the batch's weighted loss, divided by its number of words."""
        return self.output.loss(scores, batch, codes) / len(batch)

    @torch.inference_mode()
    def scores(
        self, sentences: Sequence[Sequence[str]], verbose: bool | None
    ) -> np.ndarray:
        """Return the scores of all words, end to end."""
        offsets = offsets_of(sentences)
        scores = np.empty((offsets[-1], len(self.output.tags.classes)), np.float32)
        filled = np.flatnonzero(np.diff(offsets))
        subwords = self.encoder.splitter.read([*filter(len, sentences)])
        sizes = np.array([sentence.windows.size for sentence in subwords], np.int64)
        order = np.argsort(sizes, kind="stable")
        size = max(_BATCH_SUBWORDS, self.encoder.pretrained.batch_size)
        parts = list(batches(np.append(0, np.cumsum(sizes[order])), size))
        for part in progress(parts, len(parts), "Tagging", verbose):
            group = [subwords[index] for index in order[part]]
            (batch,) = window_batches([group], self.encoder)
            tokens, _ = select_rows(offsets, filled[order[part]])
            scores[tokens] = self(batch.to(self.mean.device)).numpy(force=True)
        return scores

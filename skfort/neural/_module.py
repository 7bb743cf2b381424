"""The recurrent network of the taggers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skfort.corpus import TokenMatrix
from skfort.neural._architecture import Architecture
from skfort.neural._batching import batches_by_length
from skfort.neural._outputs import OutputLayer
from skfort.neural._tagger_batches import EncodedText, SentenceBatch
from skfort.neural.layers import Recurrent, add_noise, drop

_PREDICTION_TOKENS = 2048
_SPARSE_SIZE = 32


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    if table.is_cuda:  # On a GPU, `index_select` has no repeatable gradient.
        return table[rows.long()]
    # The gradient of `index_select` is several times quicker than an Embedding's.
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


class TaggerModule(nn.Module):
    """Token vectors, recurrent layers over them, and an output for each task."""

    dense_mean: Tensor
    dense_scale: Tensor
    outputs: Any  # A ModuleList of OutputLayer, which cannot say so in its type.

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan, vocabulary = plan, plan.lexicon
        # Embeddings start at 0, so that a rare word's is not mostly random noise.
        self.words = nn.Parameter(
            torch.zeros(len(vocabulary.words) + 1, plan.word_size)
        )
        width = plan.word_size + len(plan.dense_mean)
        for name in ("dense_mean", "dense_scale"):
            values = torch.tensor(getattr(plan, name))
            self.register_buffer(name, values, persistent=False)
        if plan.n_sparse:
            self.sparse = nn.Parameter(torch.zeros(plan.n_sparse, _SPARSE_SIZE))
            width += _SPARSE_SIZE
        if plan.char_size:
            table = torch.randn(len(vocabulary.characters) + 1, plan.char_size)
            table[0] = 0
            self.characters = nn.Parameter(table)
            self.speller = Recurrent(plan.cell, plan.char_size, plan.char_size, True)
            width += self.speller.n_outputs
        self.layers = nn.ModuleList()
        widths = []
        for _ in range(plan.n_layers):
            layer = Recurrent(plan.cell, width, plan.hidden_size, plan.bidirectional)
            self.layers.append(layer)
            widths.append(width := layer.n_outputs)
        self.outputs = nn.ModuleList(
            OutputLayer(widths[head.layer], head.tags, head.crf) for head in plan.heads
        )

    def embed(self, batch: SentenceBatch) -> Tensor:
        """Return a vector for each token."""
        parts = [_look_up(self.words, batch.words)]
        if self.plan.char_size:
            states = [
                self.speller.final_states(
                    [_look_up(self.characters, steps) for steps in group], lengths
                )
                for group, lengths in zip(
                    batch.characters, batch.n_characters, strict=True
                )
            ]
            parts.append(_look_up(torch.cat(states).float(), batch.spellings))
        if self.plan.n_sparse:
            columns, starts, values = batch.sparse
            parts.append(
                nn.functional.embedding_bag(
                    columns, self.sparse, starts, mode="sum", per_sample_weights=values
                )
            )
        parts.append((batch.dense - self.dense_mean) * self.dense_scale)
        return torch.cat(parts, dim=1)

    def forward(self, batch: SentenceBatch) -> Tensor:
        """Return each token's score for each tag of the batch's task."""
        plan, random = self.plan, None
        if self.training:
            random = torch.Generator(self.words.device).manual_seed(batch.seed)
        states = add_noise(self.embed(batch), plan.noise, random)
        for layer in self.layers[: plan.heads[batch.task].layer % plan.n_layers + 1]:
            states = layer(drop(states, plan.dropout, random), batch.padding)
        output = self.outputs[batch.task]
        return output.linear(drop(states, plan.dropout, random)).float()

    def loss(self, scores: Tensor, batch: SentenceBatch, codes: Tensor) -> Tensor:
        """Return the batch's weighted loss, divided by its number of tokens."""
        return self.outputs[batch.task].loss(scores, batch, codes) / len(batch)

    @torch.inference_mode()
    def scored_batches(
        self, matrix: TokenMatrix, task: int = 0
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield some sentences' indices, their tokens' places and the scores there."""
        text = EncodedText(matrix, self.plan.lexicon)
        for chosen in batches_by_length(np.diff(matrix.offsets), _PREDICTION_TOKENS):
            batch, tokens = text.batch(chosen, task)
            yield chosen, tokens, self(batch.to(self.words.device)).numpy(force=True)

    def tag(
        self, matrix: TokenMatrix, task: int = 0, marginals: bool = False
    ) -> np.ndarray:
        """Return each token's best tag as an index, or its tags' probabilities."""
        output = self.outputs[task]
        shape = (matrix.n_tokens, len(output.tags.classes))
        result = np.empty(shape) if marginals else np.empty(matrix.n_tokens, np.intp)
        for chosen, tokens, scores in self.scored_batches(matrix, task):
            sentences = [matrix.sentences[index] for index in chosen]
            result[tokens] = output.decode(scores, sentences, marginals)
        return result

"""Training the encoder together with the heads."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skfort.corpus import TokenMatrix, flatten, select_rows

_BATCH_SUBWORDS = 384


class TunedEncoder(nn.Module):
    """A trainable copy of the model of a fitted `EncoderFeatures`."""

    def __init__(self, features: Any) -> None:
        super().__init__()
        self.network, self.splitter = features.trainable_copy()
        self.layers, self.pooling = features.layers_, features.pooling
        self.mean, self.scale = features.mean_, features.scale_

    def train(self, mode: bool = True) -> "TunedEncoder":
        """Stay in evaluation mode, as its dropout would use the global generator."""
        return super().train(False)

    def encode(self, sentences: list[Any]) -> Tensor:
        """Return one standardised vector a word."""
        sentences = [sentence for sentence in sentences if sentence]
        device, found = self.network.device, {}
        for batch in self.splitter.batches(sentences, _BATCH_SUBWORDS):
            parts: list[Any] = []
            for ids in batch.inputs(_BATCH_SUBWORDS):
                ids = torch.from_numpy(ids).to(device)
                states = self.network(input_ids=ids, output_hidden_states=True)
                parts.append(sum(states.hidden_states[i] for i in self.layers))
            states = torch.cat(parts) / len(self.layers)
            # Pooling is linear, so pooling the identity gives its matrix.
            n_subwords = states.shape[0] * states.shape[1]
            identity = np.eye(n_subwords, dtype=np.float32).reshape(
                *states.shape[:2], -1
            )
            for index, shares in batch.pool(identity, self.pooling):
                found[index] = states.new_tensor(shares) @ states.flatten(0, 1)
        vectors = torch.cat([found[index] for index in range(len(sentences))])
        return (vectors - vectors.new_tensor(self.mean)) / vectors.new_tensor(
            self.scale
        )

    def forward(self, matrix: TokenMatrix, rows: np.ndarray) -> Tensor:
        """Return the vectors of some tokens, reading the sentences that hold them."""
        chosen = np.unique(np.searchsorted(matrix.offsets, rows, side="right") - 1)
        vectors = self.encode([matrix.sentences[index] for index in chosen])
        places = np.searchsorted(select_rows(matrix.offsets, chosen)[0], rows)
        return vectors[torch.from_numpy(places)]

    @torch.no_grad()
    def transform(self, sentences: list[Any]) -> TokenMatrix:
        """Return the features of the sentences."""
        if not flatten(sentences):
            return TokenMatrix(sentences, dense=np.empty((0, len(self.mean))))
        return TokenMatrix(sentences, dense=self.encode(sentences).cpu().numpy())

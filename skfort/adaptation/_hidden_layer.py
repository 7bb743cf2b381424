"""Training the hidden layer of `HiddenLayerCRF`. This module needs PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from skfort._utils import has_fast_bfloat16
from skfort.corpus import Labels
from skfort.neural.layers import drop
from skfort.neural.net import Net, seeded

_UNITS = 256
_DROPOUT = 0.3
_BATCH_TOKENS = 384
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
# A small corpus gets more epochs, to come nearer to this many steps.
_ENOUGH_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 260, 3, 20


class _TokenPerceptron(nn.Module):
    """A net with one hidden layer, which tags each token on its own."""

    def __init__(self, n_inputs: int, n_tags: int, seed: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_inputs, _UNITS)
        self.output = nn.Linear(_UNITS, n_tags)
        self.random = torch.Generator().manual_seed(seed)

    def forward(self, vectors: Tensor) -> Tensor:
        units = self.hidden(drop(vectors, _DROPOUT, self.random)).relu()
        return self.output(units).float()

    def loss(self, scores: Tensor, vectors: Tensor, targets: Tensor) -> Tensor:
        masks, weights = targets[:, :-1], targets[:, -1]
        return (weights * (scores.logsumexp(1) - (scores + masks).logsumexp(1))).mean()


def train_hidden_layer(
    vectors: np.ndarray,
    labels: Labels,
    classes: np.ndarray,
    token_weights: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a net with one hidden layer, and return that layer's weights and bias."""
    rows = np.flatnonzero(labels.tagged & (token_weights > 0))
    weights = (token_weights / token_weights[rows].mean()).astype(np.float32)
    masks = np.where(labels.allowed(classes), 0, -np.inf).astype(np.float32)
    # Vectors come in any units, so each column is scaled to a mean square of 1.
    sizes = np.sqrt(np.einsum("ij,ij->j", vectors, vectors) / len(vectors))
    factors = 1 / np.where(sizes > 0, sizes, np.float32(1))
    n_batches, random = -(-len(rows) // _BATCH_TOKENS), np.random.default_rng(seed)

    class ShuffledTokens:
        """Batches whose targets are a mask of the allowed tags, and then a weight."""

        def __len__(self) -> int:
            return n_batches

        def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
            for batch in np.array_split(random.permutation(rows), n_batches):
                inputs = vectors[batch]
                inputs *= factors
                targets = np.column_stack([masks[labels.codes[batch]], weights[batch]])
                yield torch.from_numpy(inputs), torch.from_numpy(targets)

    with seeded(seed):
        module = _TokenPerceptron(len(factors), len(classes), seed)
    net = Net(
        module,
        bfloat16=has_fast_bfloat16(torch.device("cpu")),
        optimizer=torch.optim.AdamW,
        optimizer__weight_decay=_WEIGHT_DECAY,
        lr=_LEARNING_RATE,
        max_epochs=min(max(_ENOUGH_STEPS // n_batches, _MIN_EPOCHS), _MAX_EPOCHS),
        callbacks="disable",
    )
    with torch.enable_grad():
        net.train_on(ShuffledTokens())
    matrix, bias = (tensor.detach().numpy() for tensor in module.hidden.parameters())
    return np.ascontiguousarray((matrix * factors).T), bias

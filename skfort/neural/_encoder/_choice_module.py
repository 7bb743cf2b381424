"""The network that scores a cause and its effect, and the batches that it learns from.

The encoder reads the two texts as one sentence of two long words. So each gets the mean
of its subwords' states, in the context of the other.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from skfort._utils import progress
from skfort.corpus import flatten
from skfort.features import Subwords
from skfort.neural._encoder._adapted import AdaptedEncoder
from skfort.neural._encoder._batches import WindowBatch, window_batches
from skfort.neural._encoder._module import WordVectorModule

_TRAINING_ITEMS, _PREDICTED_ITEMS = 16, 256  # In a batch.

Item = Sequence[Subwords]  # The premise with its first choice, and with its second.


class ChoiceModule(WordVectorModule):
    """Gives the log-odds that an item's second choice is the likelier one."""

    def __init__(self, encoder: AdaptedEncoder, dropout: float) -> None:
        super().__init__(encoder, dropout)
        self.weights = nn.Parameter(torch.zeros(2 * len(self.mean)))

    def forward(self, batch: WindowBatch) -> Tensor:
        """Return the log-odds of each item."""
        scores = (
            self.dropped_vectors(batch).view(-1, 2, len(self.weights)) @ self.weights
        )
        return scores[:, 1] - scores[:, 0]

    def loss(self, log_odds: Tensor, batch: WindowBatch, answers: Tensor) -> Tensor:
        """Return the mean loss of the items."""
        return nn.functional.binary_cross_entropy_with_logits(log_odds, answers)

    @torch.inference_mode()
    def log_odds(self, items: Sequence[Item], verbose: bool | None) -> np.ndarray:
        """Return the log-odds of any number of items."""
        log_odds, starts = np.empty(len(items)), range(0, len(items), _PREDICTED_ITEMS)
        for start in progress(starts, len(starts), "Choosing", verbose):
            part = slice(start, start + _PREDICTED_ITEMS)
            (batch,) = window_batches([flatten(items[part])], self.encoder)
            log_odds[part] = self(batch.to(self.mean.device)).numpy(force=True)
        return log_odds


class ChoiceBatches:
    """Items with their answers. Iterating makes one pass, in a new order."""

    def __init__(
        self,
        items: Sequence[Item],
        answers: np.ndarray,
        encoder: AdaptedEncoder,
        random: np.random.Generator,
    ) -> None:
        self.items, self.encoder, self.random = items, encoder, random
        self.answers = answers.astype(np.float32)

    def __len__(self) -> int:
        return -(-len(self.items) // _TRAINING_ITEMS)

    def __iter__(self) -> Iterator[tuple[WindowBatch, Tensor]]:
        groups = np.array_split(self.random.permutation(len(self.items)), len(self))
        step = _PREDICTED_ITEMS // _TRAINING_ITEMS
        for first in range(0, len(groups), step):  # Frozen layers run on many.
            part = groups[first : first + step]
            texts = [flatten(self.items[index] for index in group) for group in part]
            made = window_batches(texts, self.encoder)
            for group, batch in zip(part, made, strict=True):
                batch.seed = int(self.random.integers(2**63))
                yield batch, torch.from_numpy(self.answers[group])

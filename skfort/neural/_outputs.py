"""From tag scores to a loss, and to tags."""

from typing import Any, Protocol

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from skfort import inference
from skfort.corpus import offsets_of
from skfort.taggers import CRFModel


class TaggedBatch(Protocol):
    """What a loss reads of a batch."""

    offsets: np.ndarray  # Where each sentence's tokens start.
    masks: Any  # The sets of tags that the tokens' codes stand for.
    weights: Any  # One for each token.


class _ChainLoss(torch.autograd.Function):
    """The summed loss of a linear-chain CRF, by the compiled kernels on the CPU."""

    @staticmethod
    def forward(
        ctx: Any,
        scores: Tensor,
        transitions: Tensor,
        table: np.ndarray,
        batch: TaggedBatch,
        codes: np.ndarray,
    ) -> Tensor:
        n_tags, table = scores.shape[1], table.astype(np.float64)
        table[:n_tags, :n_tags] += transitions.numpy(force=True)
        loss, *gradients = inference.chain_loss(
            scores.numpy(force=True),
            batch.offsets,
            table,
            (batch.masks, codes),
            batch.weights,
        )
        ctx.gradients = [scores.new_tensor(part) for part in gradients]
        return scores.new_tensor(loss)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * part for part in ctx.gradients), None, None, None


class OutputLayer(nn.Module):
    """The scores of one task's tags, under a softmax or a CRF."""

    def __init__(self, n_inputs: int, tags: CRFModel, crf: bool) -> None:
        super().__init__()
        self.tags, n_tags = tags, len(tags.classes)
        self.linear = nn.Linear(n_inputs, n_tags)
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags)) if crf else None

    def loss(self, scores: Tensor, batch: TaggedBatch, codes: Tensor) -> Tensor:
        """Return the weighted negative log-likelihood of the allowed tags, summed."""
        if self.transitions is not None:
            table = self.tags.transitions
            return _ChainLoss.apply(
                scores, self.transitions, table, batch, codes.numpy()
            )
        n_tags, logs = scores.shape[1], scores.log_softmax(dim=1)
        if codes.max() < n_tags:
            allowed = logs.gather(1, codes.to(logs.device, torch.int64)[:, None])[:, 0]
        else:
            masks = logs.new_tensor(batch.masks[codes.numpy(), :n_tags])
            allowed = (logs + masks).logsumexp(dim=1)
        return -allowed @ logs.new_tensor(batch.weights)

    def transition_table(self) -> np.ndarray:
        """Return the permitted transitions, with any learnt weights."""
        table, n_tags = self.tags.transitions.copy(), len(self.tags.classes)
        if self.transitions is not None:
            table[:n_tags, :n_tags] += self.transitions.numpy(force=True)
        return table

    def decode(self, scores: np.ndarray, sentences: Any, marginals: bool) -> np.ndarray:
        """Return each token's tag on the best valid tagging, or its probabilities."""
        if self.transitions is None and self.tags.scheme is None:
            if marginals:
                return softmax(scores.astype(np.float64), axis=1)
            return scores.argmax(axis=1)
        table, offsets = self.transition_table(), offsets_of(sentences)
        if marginals:
            return inference.marginals(scores, offsets, table)[0]
        return inference.decode(scores, offsets, table)

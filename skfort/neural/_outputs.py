"""From tag scores to a loss, and to tags."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from skfort.corpus import NO_VALUES, SparseRows, TokenMatrix
from skfort.inference.chain import Chain
from skfort.inference.crf import sweep
from skfort.inference.simd import padded
from skfort.neural._batches import Batch
from skfort.taggers import CRFModel


def _identity(n_tokens: int) -> SparseRows:
    """Give each token a feature of its own, so that a CRF's weights are its scores."""
    starts = np.arange(n_tokens + 1)
    return SparseRows(starts, starts[:-1].astype(np.int32), NO_VALUES, n_tokens)


def _widen(scores: np.ndarray, dtype: Any) -> np.ndarray:
    wide = np.zeros((len(scores), padded(scores.shape[1])), dtype)
    wide[:, : scores.shape[1]] = scores
    return wide


class _ChainLoss(torch.autograd.Function):
    """The summed loss of a linear-chain CRF, by the compiled kernels on the CPU."""

    @staticmethod
    def forward(
        ctx: Any,
        scores: Tensor,
        transitions: Tensor,
        table: np.ndarray,
        batch: Batch,
        codes: np.ndarray,
    ) -> Tensor:
        n_tokens, n_tags = scores.shape
        table = table.astype(np.float64)
        table[:n_tags, :n_tags] += transitions.numpy(force=True)
        longest = np.diff(batch.offsets).max()
        chain = Chain.allocate(n_tags, table, batch.masks, longest)
        wide = _widen(scores.numpy(force=True), np.float64)
        slopes, order = np.zeros_like(wide), np.arange(len(batch.offsets) - 1)
        loss = sweep(
            (*_identity(n_tokens)[:3], np.empty((n_tokens, 0), np.float32)),
            (batch.offsets, codes, batch.weights),
            order,
            chain,
            wide,
            dropout=None,
            phases=order,
            perceptron=False,
            clamped=np.empty(longest, np.int32),
            negligible=0.0,
            adagrad=None,
            transition_squares=None,
            rate=1.0,
            target=slopes,
        )
        pairs = chain.pair_sums * chain.potentials[:-2] + chain.pair_counts
        ctx.slopes = [
            scores.new_tensor(slope)
            for slope in (slopes[:, :n_tags], pairs[:n_tags, :n_tags])
        ]
        return scores.new_tensor(loss)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * slope for slope in ctx.slopes), None, None, None


class Output(nn.Module):
    """The scores of one task's tags, under a softmax or a CRF."""

    def __init__(self, n_inputs: int, tags: CRFModel, crf: bool) -> None:
        super().__init__()
        self.tags, n_tags = tags, len(tags.classes)
        self.linear = nn.Linear(n_inputs, n_tags)
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags)) if crf else None

    def loss(self, scores: Tensor, batch: Batch, codes: Tensor) -> Tensor:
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

    def decode(self, scores: np.ndarray, sentences: Any, marginals: bool) -> np.ndarray:
        """Return each token's tag on the best valid tagging, or its probabilities."""
        if self.transitions is None and self.tags.scheme is None:
            if marginals:
                return softmax(scores.astype(np.float64), axis=1)
            return scores.argmax(axis=1)
        table, n_tags = self.tags.transitions.copy(), scores.shape[1]
        if self.transitions is not None:
            table[:n_tags, :n_tags] += self.transitions.numpy(force=True)
        crf = replace(self.tags, weights=_widen(scores, np.float32), transitions=table)
        matrix = TokenMatrix(sentences, sparse=_identity(len(scores)))
        if marginals:
            return crf.marginals(matrix, None)[0]
        return crf.best_indices(matrix, None)

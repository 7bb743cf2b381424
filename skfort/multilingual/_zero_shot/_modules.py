"""Linear heads for every task and language: looked up, or generated.

A head is a matrix with a row for each standardised dense feature and a last row of
biases. The tags of all tasks stand side by side in its columns.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, softplus

from skfort.multilingual._zero_shot._batches import ChunkBatch
from skfort.multilingual._zero_shot._grid import SCORE_SCALE
from skfort.multilingual._zero_shot._posterior import Posterior, noise

_EXCLUDED = -1e4
_PUBLISHED_LAYERS = (400, 768, 768, 768, 768, 768)
_VARIANCE_BIAS = -9.0  # Keeps the first draws of the published form near their means.


class Heads(nn.Module):
    """A table of heads, of which language ``i`` trains the one at ``sources[i]``."""

    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        moments: np.ndarray,
        n_sparse: int,
        columns: list[slice],
        sources: Sequence[int],
        dropout: float,
    ) -> None:
        super().__init__()
        self.columns, self.sources, self.dropout = columns, np.array(sources), dropout
        self.register_buffer("mean", torch.tensor(moments[0]), persistent=False)
        self.register_buffer("scale", torch.tensor(moments[1]), persistent=False)
        n_heads, n_tags = max(sources) + 1, columns[-1].stop
        self.dense = nn.Parameter(torch.zeros(n_heads, len(self.mean) + 1, n_tags))
        self.sparse = nn.Parameter(torch.zeros(n_heads * n_sparse, n_tags))
        self.encoder: Any = None

    def heads(self, batch: ChunkBatch) -> Tensor:
        """Return a head for each chunk."""
        return self.dense[self.sources[batch.languages.cpu().numpy()]]

    def apply_dropout(self, weights: Tensor, kept: Tensor) -> Tensor:
        """Return the weights after dropout."""
        return weights * kept

    def forward(self, batch: ChunkBatch) -> Tensor:
        """Return every token's scores for the tags of every task."""
        heads = self.heads(batch)
        if self.encoder is None:
            inputs = torch.from_numpy(batch.matrix.dense[batch.rows]).to(heads.device)
        else:
            inputs = self.encoder(batch.matrix, batch.rows)
        # Each chunk has one dropout mask, as one for each token would be slow.
        draws = torch.rand(len(heads), 1, len(self.mean), generator=batch.generator)
        kept = (draws >= self.dropout).to(heads.device) / (1 - self.dropout)
        weights, biases = heads.split([len(self.mean), 1], dim=1)
        weights = self.apply_dropout(weights, kept.mT) / self.scale[:, None]
        scores = torch.baddbmm(biases, inputs - self.mean, weights)
        if self.sparse.numel():
            scores = scores + self._sparse_scores(batch)
        return SCORE_SCALE * scores

    def _sparse_scores(self, batch: ChunkBatch) -> Tensor:
        rows = batch.matrix.rows.take(batch.rows.ravel())
        sources = self.sources[batch.languages.cpu().numpy()]
        sizes = np.diff(rows.starts[:: batch.rows.shape[1]])
        entries = rows.columns + np.repeat(sources * rows.n_columns, sizes)
        device = self.sparse.device
        values = torch.tensor(rows.values, device=device)
        return embedding_bag(
            torch.tensor(entries, device=device),
            self.sparse,
            torch.tensor(rows.starts[:-1], device=device),
            mode="sum",
            sparse=True,
            per_sample_weights=values if len(values) else None,
        ).view(*batch.rows.shape, -1)

    def loss(self, scores: Tensor, batch: ChunkBatch, targets: Tensor) -> Tensor:
        """Return the weighted negative log-likelihood, divided by the tokens."""
        scores, targets = scores.float(), targets.to(scores.device)
        total, by_task = (
            scores.new_zeros(()),
            scores.new_tensor(batch.weights).unbind(2),
        )
        for columns, weights in zip(self.columns, by_task, strict=True):
            logs, wanted = scores[..., columns].log_softmax(2), targets[..., columns]
            likelihood = (wanted * logs).sum(2)
            if (is_set := wanted.sum(2) > 1.5).any():
                allowed = logs.masked_fill(wanted == 0, _EXCLUDED).logsumexp(2)
                likelihood = torch.where(is_set, allowed, likelihood)
            total = total - (weights * likelihood).sum()
        return total / len(batch)


class GeneratedHeads(Heads):
    """One shared head, plus a correction generated from a task and a language.

    In the published form the shared head stays at zero, and the hypernetwork gives a
    variance for each weight as well as a mean.
    """

    def __init__(
        self,
        *table: Any,
        n_languages: int,
        latent_size: int,
        rank: int,
        hidden_size: int,
        published: bool,
    ) -> None:
        super().__init__(*table)
        self.dense.requires_grad_(False)
        self.sparse.requires_grad_(False)
        self.published = published
        self.tasks = Posterior(len(self.columns), latent_size, rank)
        self.languages = Posterior(n_languages, latent_size, rank)
        sizes = [4 * latent_size, *(_PUBLISHED_LAYERS if published else [hidden_size])]
        self.trunk = nn.Sequential()
        for n_inputs, n_outputs in pairwise(sizes):
            self.trunk.extend([nn.Linear(n_inputs, n_outputs), nn.ReLU()])
        height = len(self.mean) + 1
        shapes = [(sizes[-1], height * (c.stop - c.start)) for c in self.columns]
        self.means = nn.ParameterList(map(torch.zeros, shapes))
        self.variances = nn.ParameterList(map(torch.zeros, shapes if published else ()))

    def generate(
        self,
        task: int,
        task_vectors: Tensor,
        language_vectors: Tensor,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Return a head for each row of latent vectors: a draw, or else the mean."""
        pair = [task_vectors, language_vectors]
        hidden = self.trunk(torch.cat([*pair, pair[0] - pair[1], pair[0] * pair[1]], 1))
        # Adam then moves a head at the same pace, however wide the hypernetwork is.
        hidden = hidden / (hidden.sum(dim=1, keepdim=True) + 1e-3)
        weights = hidden @ self.means[task]
        if self.published and generator is not None:
            variances = softplus(hidden @ self.variances[task] + _VARIANCE_BIAS)
            weights = weights + variances.sqrt() * noise(weights, generator)
        shared = self.dense[0, :, self.columns[task]]
        return shared + weights.view(len(task_vectors), *shared.shape)

    def heads(self, batch: ChunkBatch) -> Tensor:
        """Return a head for each chunk, from its own draw of the latent vectors."""
        languages = self.languages.draw(batch.languages, batch.generator)
        which = torch.arange(len(self.columns), device=languages.device)
        tasks = self.tasks.draw(
            which.repeat_interleave(len(languages)), batch.generator
        )
        heads = [
            self.generate(task, task_vectors, languages, batch.generator)
            for task, task_vectors in enumerate(tasks.split(len(languages)))
        ]
        return torch.cat(heads, dim=2)

    def apply_dropout(self, weights: Tensor, kept: Tensor) -> Tensor:
        """Apply dropout to the correction alone, and leave the shared head whole."""
        shared = self.dense[:, :-1]
        return shared + (weights - shared) * kept

    def loss(self, scores: Tensor, batch: ChunkBatch, targets: Tensor) -> Tensor:
        """Return the negative ELBO, divided by the tokens."""
        divergence = self.tasks.kl().sum() + self.languages.kl().sum()
        return super().loss(scores, batch, targets) + batch.share * divergence

    @torch.no_grad()
    def heads_for(
        self, task: int, shares: list[float], n_draws: int, seed: int
    ) -> np.ndarray:
        """Draw heads for a blend of languages. With no draws, return the mean head."""
        blend = self.languages.blend([shares])
        if not n_draws:
            return (
                self.generate(task, self.tasks.mean[[task]], blend.mean).cpu().numpy()
            )
        # Every call draws the same, so a result does not depend on the batch.
        generator = torch.Generator().manual_seed(seed)
        first = torch.zeros(n_draws, dtype=torch.int64)
        task_vectors = self.tasks.draw(first + task, generator)
        languages = blend.draw(first, generator)
        return self.generate(task, task_vectors, languages, generator).cpu().numpy()

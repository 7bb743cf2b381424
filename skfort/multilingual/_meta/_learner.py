"""The model that is meta-learnt, and the inner loop that adapts it.

A token's scores are linear in four blocks of features: its dense ones, a hidden layer
over those, its sparse ones, and a constant. The inner loop takes gradient steps on the
weights of these blocks. The hidden layer is learnt only in the outer loop, where it
comes to hold the features along which languages differ.

Every language of an episode has its own copy of the weights, along a first axis, so
one pass of `torch.func.grad` over the sum of their losses steps all of them at once.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback
from torch import Tensor, nn

from skfort.multilingual._meta._episodes import Episode, EpisodeTokens
from skfort.multilingual._meta._game import AdversarialGame, with_gradient_of
from skfort.multilingual._meta._sparse import SparseMatrix

Parameters = dict[str, Tensor]

# The initial factor on the inner learning rate for each block of features.
BLOCKS = {"dense": 1.0, "hidden": 1.0, "sparse": 0.15, "bias": 0.25}
_MOMENTUM = 0.9
_MANY_LABELS = 1000  # With fewer labels, steps shrink as the root of their number.
_POWER_STEPS = 3
_LEAST_VARIANCE = 0.1
_TINY = 1e-6


def tag_losses(scores: Tensor, tokens: EpisodeTokens) -> Tensor:
    """Return each group's mean negative log-probability of an allowed tag."""
    logs = scores.log_softmax(1)
    if tokens.ruled_out is not None:
        # For any tag in a set, P(set) = P(tag) / P(tag | set).
        logs = logs - scores.masked_fill(tokens.ruled_out, -1e4).log_softmax(1)
    return -(logs * tokens.shares).sum((1, 2))


def span_losses(scores: Tensor, tokens: EpisodeTokens) -> Tensor:
    """Return each group's mean negative log-probability of a true start or end."""
    index = tokens.samples[:, None].expand_as(scores)
    blank = scores.new_zeros(*scores.shape[:2], int(tokens.samples.max()) + 1)
    peaks = blank.scatter_reduce(2, index, scores.detach(), "amax", include_self=False)
    shifted = scores - peaks.gather(2, index)
    sums = blank.scatter_add(2, index, shifted.exp()).gather(2, index)
    weights = tokens.targets * tokens.weights[:, None]
    total = ((sums.log() - shifted) * weights).sum((1, 2))
    return total / weights.sum((1, 2)).clamp(min=_TINY**2)


LOSSES = {"tags": tag_losses, "span": span_losses}


@dataclass(frozen=True)
class InnerLoop:
    """The number of gradient steps that adapt a model, and their learning rate."""

    steps: int
    rate: float
    second_order: bool = False


class MetaModule(nn.Module):
    """The initial weights and inner learning rates, and the adversary's weights.

    Parameters
    ----------
    moments : ndarray of shape (2, n_dense)
        What to subtract from the dense features, and what to divide them by.
    sizes : tuple of int
        The numbers of hidden units, sparse features and outputs.
    head : {"tags", "span"}
        Whether the outputs are tags, or the start and the end of an answer.
    inner : InnerLoop
        How each episode adapts.
    game : AdversarialGame
        Combines the languages' losses into one objective.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        moments: np.ndarray,
        sizes: tuple[int, int, int],
        head: str,
        inner: InnerLoop,
        game: AdversarialGame,
    ) -> None:
        super().__init__()
        (n_hidden, n_sparse, n_outputs), n_dense = sizes, moments.shape[1]
        self.register_buffer("mean", torch.tensor(moments[0]), persistent=False)
        self.register_buffer("scale", torch.tensor(moments[1]), persistent=False)
        self.losses: Callable[[Tensor, EpisodeTokens], Tensor] = LOSSES[head]
        self.inner, self.game = inner, game
        start = {
            "layer": torch.randn(n_hidden, n_dense) / max(1, n_dense) ** 0.5,
            "layer_bias": torch.zeros(1, n_hidden),
            "dense": torch.zeros(n_outputs, n_dense),
            "hidden": torch.zeros(n_outputs, n_hidden),
            "sparse": torch.zeros(n_sparse, n_outputs),
            "bias": torch.zeros(n_outputs, 1),
            "log_rates": torch.zeros(len(BLOCKS)),
        }
        self.theta = nn.ParameterDict({k: v for k, v in start.items() if v.numel()})

    def copies(self, episode: Episode) -> Parameters:
        """Return each language's copy of the weights that it needs."""
        return {
            name: nn.functional.embedding(episode.columns, weights)
            if name == "sparse"
            else weights.expand(len(episode), *weights.shape)
            for name, weights in self.theta.items()
        }

    def _read(
        self, weights: Parameters, dense: Tensor, sparse: SparseMatrix
    ) -> tuple[Parameters, Tensor]:
        """Return the dense blocks of features, and the scores before adapting."""
        features = {}
        if "dense" in weights:
            dense = torch.addcmul(-self.mean / self.scale, dense, 1 / self.scale)
            if torch.is_autocast_enabled(dense.device.type):
                dense = dense.bfloat16()  # Once, and not for every product.
            features["dense"] = dense
        if "hidden" in weights:
            sums = torch.baddbmm(weights["layer_bias"], dense, weights["layer"].mT)
            features["hidden"] = nn.functional.gelu(sums)
        return features, _scores(weights, features, sparse)

    def scores(self, dense: Tensor, sparse: SparseMatrix) -> Tensor:
        """Return a row of scores for each token."""
        weights = {name: weights[None] for name, weights in self.theta.items()}
        return self._read(weights, dense[None], sparse)[1][0].T

    def changes(
        self, weights: Parameters, support: EpisodeTokens, inner: InnerLoop
    ) -> Parameters:
        """Return what the inner loop adds to each language's weights."""
        features, start = self._read(weights, support.dense, support.sparse)
        # A large mean would limit the learning rate, so the features are centred. The
        # bias makes up for that at the end.
        means = {name: support.weights[:, None] @ f for name, f in features.items()}
        centred = {name: f - means[name] for name, f in features.items()}
        rates = self._rates(weights, centred, support, inner.rate)
        changes = {name: torch.zeros_like(weights[name]) for name in rates}
        velocity = dict(changes)

        def loss(changes: Parameters) -> Tensor:
            scores = start + _scores(changes, centred, support.sparse)
            return self.losses(scores, support).sum()

        for _ in range(inner.steps):
            with nullcontext() if inner.second_order else torch.no_grad():
                gradients = torch.func.grad(loss)(changes)
            for name, gradient in gradients.items():
                velocity[name] = gradient.add(velocity[name], alpha=_MOMENTUM)
                changes[name] = changes[name].addcmul(-rates[name], velocity[name])
        for name, mean in means.items():
            changes["bias"] = changes["bias"] - changes[name] @ mean.mT
        return changes

    def _rates(
        self,
        weights: Parameters,
        centred: Parameters,
        support: EpisodeTokens,
        rate: float,
    ) -> Parameters:
        """Divide each block's learning rate by its curvature, to suit any scale."""
        labelled = support.weights * support.targets.any(1)
        n_labels = labelled.sum(1) ** 2 / labelled.square().sum(1).clamp(_TINY**2)
        n_labels = n_labels[:, None, None].clamp(1)
        damping = (1 + _MANY_LABELS / n_labels).sqrt()
        divisors = {"bias": damping}
        for name, block in centred.items():
            # Without a floor, nearly equal tokens would cause huge steps.
            variance = _top_variance(block, support.weights) + _LEAST_VARIANCE
            divisors[name] = damping * variance
        if "sparse" in weights:
            bounds = support.sparse.curvatures(support.weights.reshape(-1, 1))
            bounds = bounds.view(len(n_labels), -1, 1)
            # Smooth each feature's curvature, as if it were seen once more.
            smoothing = bounds.sum(1, keepdim=True).sqrt() / n_labels
            divisors["sparse"] = bounds + smoothing + _TINY
        rates = (rate * weights["log_rates"].exp()[..., None]).split(1, dim=1)
        return {
            name: share * own / divisors[name]
            for (name, share), own in zip(BLOCKS.items(), rates, strict=True)
            if name in divisors
        }

    def forward(self, episode: Episode) -> tuple[Tensor, Parameters]:
        """Return each language's query loss after adapting, and its initial weights."""
        copies = self.copies(episode)
        weights, query = _dropped(copies, episode), episode.query
        assert query is not None
        features, scores = self._read(weights, query.dense, query.sparse)
        if episode.support is not None:
            changes = self.changes(weights, episode.support, self.inner)
            scores = scores + _scores(changes, features, query.sparse)
        return self.losses(scores, query), copies

    def loss(
        self, outputs: tuple[Tensor, Parameters], episode: Episode, _: Any
    ) -> Tensor:
        """Return the risk, with the gradients that the game asks for."""
        losses, copies = outputs
        if self.game.coupling:
            losses = _linearised(losses, list(copies.values()))
        return self.game.objective(losses, episode.members, list(self.theta.values()))


class RecordAdversary(Callback):
    """Keep the adversary's weights at the end of each epoch."""

    def on_epoch_end(self, net: Any, **_: Any) -> None:
        """Add them to the history."""
        weights = net.module_.game.weights()
        net.history.record("adversary_weights", (weights / weights.sum()).tolist())


def _scores(weights: Parameters, features: Parameters, sparse: SparseMatrix) -> Tensor:
    """Return scores of shape (n_groups, n_outputs, n_tokens)."""
    scores = weights["bias"]
    for name, block in features.items():
        scores = scores + weights[name] @ block.mT
    if "sparse" in weights:
        table = weights["sparse"]
        sums = sparse @ table.flatten(0, 1)
        scores = scores + sums.view(len(table), -1, table.shape[2]).mT
    return scores


def _top_variance(centred: Tensor, weights: Tensor) -> Tensor:
    """Return about the largest eigenvalue of each group's covariance matrix."""
    direction = centred[:, :1]
    for _ in range(_POWER_STEPS):
        direction = nn.functional.normalize(direction, dim=2, eps=_TINY)
        direction = (direction @ centred.mT * weights[:, None]) @ centred
    return direction.norm(dim=2, keepdim=True)


def _dropped(weights: Parameters, episode: Episode) -> Parameters:
    """Apply dropout to the initial weights, so that each language looks new."""
    if episode.dense_kept is None or episode.sparse_kept is None:
        return weights
    kept = dict.fromkeys(("dense", "layer"), episode.dense_kept[:, None])
    kept["sparse"] = episode.sparse_kept[..., None]
    return {name: w * kept[name] if name in kept else w for name, w in weights.items()}


def _linearised(losses: Tensor, copies: list[Tensor]) -> Tensor:
    """Return the losses as linear functions of the weights, with the same gradients.

    One backward pass gives every language's gradient, since each has its own copies.
    The game's Hessian-vector products then need not go through the inner loop again.
    """
    gradients = torch.autograd.grad(losses.sum(), copies, materialize_grads=True)
    pairs = zip(copies, gradients, strict=True)
    return with_gradient_of(losses, sum((c * s).flatten(1).sum(1) for c, s in pairs))

"""The game between a learner and an adversary who weighs the languages.

With L_i the loss of language i, the learner's parameters θ descend and the
adversary's a ascend on::

    Bayes            R = mean_i L_i
    minimax          R = sum_i softmax(a)_i L_i
    Neyman-Pearson   R = mean_i L_i + sum_i softplus(a_i) (L_i - r)

Descent-ascent follows the gradients of R, and can circle an equilibrium for ever. In
the symplectic update each player also answers the other's next move::

    g_θ = dR/dθ + η H_θa dR/da = d/dθ (R + η/2 |dR/da|²)
    g_a = dR/da - η H_aθ dR/dθ = d/da (R - η/2 |dR/dθ|²)
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.autograd import grad


class AdversarialGame(nn.Module):
    """The adversary, and the directions in which both players move.

    Parameters
    ----------
    n_groups : int
        The number of languages or domains.
    criterion : str
        Any but "minimax" and "neyman-pearson" leaves the weights equal.
    max_loss : float or None
        The bound r. None means the mean of the losses.
    coupling : float
        The step length η. With 0, the update is descent-ascent.
    """

    def __init__(
        self, n_groups: int, criterion: str, max_loss: float | None, coupling: float
    ) -> None:
        super().__init__()
        self.criterion, self.max_loss = criterion, max_loss
        self.has_adversary = criterion in ("minimax", "neyman-pearson")
        self.coupling = coupling if self.has_adversary else 0.0
        start = math.log(math.expm1(1 / n_groups))  # The multipliers sum to 1.
        self.adversary = nn.Parameter(torch.full((n_groups,), start))

    def weights(self, members: Tensor | slice = slice(None)) -> Tensor:
        """Return dR/dL for the groups that take part, which stand in for all."""
        chosen = self.adversary[members]
        if self.criterion == "minimax":
            return chosen.softmax(0)
        if self.criterion == "neyman-pearson":
            multipliers = len(self.adversary) * nn.functional.softplus(chosen)
            return (1 + multipliers) / len(chosen)
        return torch.full_like(chosen, 1 / len(chosen))

    def risk(self, losses: Tensor, members: Tensor) -> Tensor:
        """Return R."""
        weights = self.weights(members)
        bound = losses.detach().mean() if self.max_loss is None else self.max_loss
        return weights @ losses - (weights.sum() - 1) * bound

    def objective(
        self, losses: Tensor, members: Tensor, parameters: Sequence[Tensor]
    ) -> Tensor:
        """Return R, with g_θ as its gradient in `parameters` and -g_a as that in a."""
        risk = self.risk(losses, members)
        if not self.has_adversary:
            return risk
        players = [*parameters, self.adversary]
        coupled = self.coupling > 0
        *descent, ascent = grad(
            risk, players, create_graph=coupled, materialize_grads=True
        )
        if coupled:
            half = self.coupling / 2
            learner_loss = risk + half * ascent.square().sum()
            adversary_gain = risk - half * sum(g.square().sum() for g in descent)
            (ascent,) = grad(adversary_gain, self.adversary, retain_graph=True)
            descent = list(grad(learner_loss, parameters, materialize_grads=True))
        moves = zip(players, [*descent, -ascent], strict=True)
        return with_gradient_of(
            risk, sum((player * move).sum() for player, move in moves)
        )


def with_gradient_of(value: Tensor, surrogate: Tensor | float) -> Tensor:
    """Return a tensor that equals `value`, but has the gradient of `surrogate`."""
    surrogate = torch.as_tensor(surrogate)
    return value.detach() + (surrogate - surrogate.detach())

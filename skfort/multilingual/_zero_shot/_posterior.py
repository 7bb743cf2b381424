"""Gaussian posteriors N(m, diag(d) + B Bᵀ) over latent vectors.

From the standard normal in h dimensions, with B of shape (h, k):

    KL       = (sum(m² + d) + sum(B²) - h - logdet S) / 2
    logdet S = sum(log d) + logdet(I + Bᵀ diag(1 / d) B)

k = 0 is the diagonal case.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

_FIRST_SPREAD = -3.0  # A variance of 0.05, so that languages start apart.


def noise(like: Tensor, generator: torch.Generator) -> Tensor:
    """Draw standard normal numbers, the same on every device."""
    return torch.randn(like.shape, generator=generator).to(like.device)


class Posterior(nn.Module):
    """One Gaussian for each of `n_items` tasks or languages."""

    def __init__(self, n_items: int, size: int, rank: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.randn(n_items, size))
        self.spread = nn.Parameter(torch.full((n_items, size), _FIRST_SPREAD))
        self.factor = nn.Parameter(0.02 * torch.randn(n_items, size, rank))

    def draw(self, items: Tensor, generator: torch.Generator) -> Tensor:
        """Return one draw for each of `items`."""
        mean, factor = self.mean[items], self.factor[items]
        own = softplus(self.spread[items]).sqrt() * noise(mean, generator)
        return mean + own + (factor * noise(factor[:, :1], generator)).sum(dim=2)

    def kl(self) -> Tensor:
        """Return each item's divergence from the standard normal."""
        diagonal, factor = softplus(self.spread), self.factor
        inner = factor.mT @ (factor / diagonal[..., None])
        inner = inner + torch.eye(factor.shape[2], device=factor.device)
        each = self.mean**2 + diagonal + (factor**2).sum(2) - 1 - diagonal.log()
        return (each.sum(1) - inner.logdet()) / 2

    @torch.no_grad()
    def blend(self, shares: Sequence[Sequence[float]]) -> "Posterior":
        """Return, for each row, a Gaussian with the means and variances of a mixture.

        A row with a single 1 gives that item's own Gaussian.
        """
        weights = self.mean.new_tensor(shares)
        mean = weights @ self.mean
        factor = torch.einsum("ni,ihk->nhk", weights, self.factor)
        within = softplus(self.spread) + (self.factor**2).sum(2)
        between = (weights[..., None] * (self.mean - mean[:, None]) ** 2).sum(1)
        diagonal = weights @ within + between - (factor**2).sum(2)
        spread = diagonal + (-(-diagonal).expm1()).log()  # The inverse of softplus.
        blended = Posterior.__new__(Posterior)
        nn.Module.__init__(blended)  # Its own __init__ would draw random numbers.
        blended.mean, blended.spread, blended.factor = map(
            nn.Parameter, (mean, spread, factor)
        )
        return blended

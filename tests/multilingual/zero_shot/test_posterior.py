import pytest

torch = pytest.importorskip("torch")

from torch.distributions import MultivariateNormal, kl_divergence  # noqa: E402

from skfort.multilingual._zero_shot._posterior import Posterior  # noqa: E402
from skfort.neural.net import seeded  # noqa: E402


def posterior(rank):
    with seeded(0):
        made = Posterior(3, 4, rank).requires_grad_(False)
        for parameter in made.parameters():
            parameter.normal_()
    return made


def full(q):
    diagonal = torch.nn.functional.softplus(q.spread).diag_embed()
    return MultivariateNormal(q.mean, diagonal + q.factor @ q.factor.mT)


@pytest.mark.parametrize("rank", [0, 2])
def test_the_divergence_is_that_of_torch_distributions(rank):
    q = posterior(rank)
    standard = MultivariateNormal(torch.zeros(4), torch.eye(4))
    torch.testing.assert_close(q.kl(), kl_divergence(full(q), standard))


@pytest.mark.parametrize("rank", [0, 2])
def test_draws_have_the_covariance_that_the_divergence_assumes(rank):
    q = posterior(rank)
    draws = q.draw(torch.ones(200_000, dtype=int), torch.Generator().manual_seed(0))
    assert torch.allclose(draws.mean(0), q.mean[1], atol=0.03)
    assert torch.allclose(draws.T.cov(), full(q).covariance_matrix[1], atol=0.08)


def test_a_blend_has_the_moments_of_the_mixture():
    q = posterior(2)
    blend = q.blend([[0, 1, 0], [0.5, 0, 0.5]]).requires_grad_(False)
    covariances = full(blend).covariance_matrix, full(q).covariance_matrix
    torch.testing.assert_close(covariances[0][0], covariances[1][1])
    items = torch.tensor([0, 2]).repeat(100_000)
    draws = q.draw(items, torch.Generator().manual_seed(0))
    assert torch.allclose(blend.mean[1], draws.mean(0), atol=0.03)
    assert torch.allclose(full(blend).variance[1], draws.var(0), rtol=0.03)

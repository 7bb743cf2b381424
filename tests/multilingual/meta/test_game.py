import numpy as np
import pytest

torch = pytest.importorskip("torch")

from skfort.multilingual._meta._game import AdversarialGame  # noqa: E402

MEMBERS = torch.arange(3)
CENTRES = torch.tensor([0.0, 1.0, 4.0], dtype=torch.float64)


def play(game, losses, start, steps, rate, members=MEMBERS):
    theta = torch.tensor(start, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([theta, game.double().adversary], rate)
    for _ in range(steps):
        optimizer.zero_grad()
        game.objective(losses(theta), members, [theta]).backward()
        optimizer.step()
    return theta.item(), game.weights().detach().numpy()


def parabolas(theta):
    return (theta - CENTRES) ** 2 / 2


def test_bayes_finds_the_mean():
    theta, weights = play(
        AdversarialGame(3, "bayes", None, 0.0), parabolas, 0.0, 100, 0.2
    )
    assert theta == pytest.approx(5 / 3)
    assert weights == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("coupling", [0.0, 0.2])
def test_minimax_finds_the_middle_of_the_extremes(coupling):
    theta, weights = play(
        AdversarialGame(3, "minimax", None, coupling), parabolas, 0.0, 500, 0.3
    )
    assert theta == pytest.approx(2, abs=0.01)
    assert weights == pytest.approx([0.5, 0, 0.5], abs=0.01)


@pytest.mark.parametrize("coupling", [0.0, 0.2])
def test_neyman_pearson_stops_at_the_bound(coupling):
    # Only the third bound binds, at 1.8, where 1.8 - 5/3 = multiplier * (4 - 1.8).
    game = AdversarialGame(3, "neyman-pearson", 2.2**2 / 2, coupling)
    theta, weights = play(game, parabolas, 0.0, 700, 0.5)
    assert theta == pytest.approx(1.8, abs=0.01)
    assert weights - 1 / 3 == pytest.approx([0, 0, (1.8 - 5 / 3) / 2.2], abs=0.01)


def test_only_the_symplectic_update_settles_matching_pennies():
    def pennies(theta):
        return torch.stack([theta, -theta])

    def distance(coupling):
        game = AdversarialGame(2, "minimax", None, coupling)
        theta, weights = play(game, pennies, 0.5, 200, 0.1, MEMBERS[:2])
        return np.hypot(theta, weights[0] - weights[1])

    assert distance(0.0) > 0.5
    assert distance(1.0) < 1e-3


@pytest.mark.parametrize("criterion", ["minimax", "neyman-pearson"])
def test_symplectic_directions_match_the_full_hessian(criterion):
    game = AdversarialGame(3, criterion, 0.7, 0.4).double()
    a = torch.tensor([0.3, -1.0, 0.5], dtype=torch.float64)
    game.adversary.data.copy_(a)
    theta = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)

    def risk(both):
        losses, a = parabolas(both[0]), both[1:]
        if criterion == "minimax":
            return a.softmax(0) @ losses
        return losses.mean() + torch.log1p(a.exp()) @ (losses - 0.7)

    both = torch.cat([theta.detach(), a])
    slope = torch.autograd.functional.jacobian(risk, both)
    mixed = torch.autograd.functional.hessian(risk, both)[0, 1:]
    objective = game.objective(parabolas(theta), MEMBERS, [theta])
    objective.backward()
    assert objective.item() == pytest.approx(risk(both).item())
    assert torch.allclose(theta.grad, slope[0] + 0.4 * mixed @ slope[1:])
    assert torch.allclose(-game.adversary.grad, slope[1:] - 0.4 * mixed * slope[0])

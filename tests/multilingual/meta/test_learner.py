from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax, logsumexp

from skfort.corpus import TokenMatrix

torch = pytest.importorskip("torch")

from skfort.multilingual._meta._episodes import Episodes, build_episode  # noqa: E402
from skfort.multilingual._meta._game import AdversarialGame  # noqa: E402
from skfort.multilingual._meta._learner import (  # noqa: E402
    InnerLoop,
    MetaModule,
    span_losses,
    tag_losses,
)
from skfort.multilingual._meta._samples import TokenSamples  # noqa: E402

LENGTHS = [3, 5, 2, 4, 6, 3, 4, 2, 5]
SUPPORTS = [np.array([0, 1]), np.array([3]), np.array([6, 7])]
QUERIES = [np.array([2]), np.array([4, 5]), np.array([8])]
HEADS = pytest.mark.parametrize("head", ["tags", "span"])


def make_samples(head):
    random, n = np.random.default_rng(0), sum(LENGTHS)
    matrix = TokenMatrix(
        [["w"] * length for length in LENGTHS],
        dense=random.normal(size=(n, 5)),
        sparse=sparse.csr_array(
            random.normal(size=(n, 9)) * (random.random((n, 9)) < 0.2)
        ),
    )
    if head == "tags":
        targets = np.eye(3, dtype=bool)[random.integers(3, size=n)]
        targets[::4, 0] = True
        weights = random.random(n)
    else:
        targets, weights = np.zeros((n, 2), bool), np.ones(n)
        targets[matrix.offsets[:-1], 0] = targets[matrix.offsets[:-1] + 1, 1] = True
    rows, extra = np.arange(n), np.empty((n, 0), np.float32)
    return TokenSamples(matrix, matrix.offsets, rows, extra, targets, weights)


def make_episode(head, members=(0, 1, 2)):
    chosen = [[part[member] for member in members] for part in (SUPPORTS, QUERIES)]
    episode = build_episode(make_samples(head), np.array(members), *chosen)
    for tokens in (episode.support, episode.query):
        tokens.dense, tokens.weights = tokens.dense.double(), tokens.weights.double()
    return episode


def make_learner(head, second_order=True, criterion="bayes", coupling=0.0):
    moments = np.array([[0.1] * 5, [2.0] * 5])
    sizes = (4, 9, 3 if head == "tags" else 2)
    inner, game = (
        InnerLoop(3, 0.5, second_order),
        AdversarialGame(3, criterion, 0.5, coupling),
    )
    learner = MetaModule(moments, sizes, head, inner, game).double()
    generator = torch.Generator().manual_seed(0)
    for weights in learner.parameters():
        weights.data.normal_(0, 0.4, generator=generator)
    return learner


def risk(learner, episode):
    return learner.loss(learner(episode), episode, None)


def finite_slope(learner, episode, weights, direction, size=1e-6):
    values = []
    for sign in (1, -1):
        weights.data += sign * size * direction
        values.append(risk(learner, episode).item())
        weights.data -= sign * size * direction
    return (values[0] - values[1]) / (2 * size)


@HEADS
@pytest.mark.parametrize("criterion", ["bayes", "minimax", "neyman-pearson"])
def test_meta_gradient_matches_finite_differences(head, criterion):
    learner, episode = make_learner(head, criterion=criterion), make_episode(head)
    risk(learner, episode).backward()
    generator = torch.Generator().manual_seed(1)
    for name, weights in learner.theta.items():
        direction = torch.randn(weights.shape, generator=generator).double()
        assert (weights.grad * direction).sum().item() == pytest.approx(
            finite_slope(learner, episode, weights, direction), rel=1e-5, abs=1e-8
        ), name


def test_first_order_gradient_is_that_at_the_adapted_weights():
    learner, episode = make_learner("tags", False), make_episode("tags", [0])
    risk(learner, episode).backward()
    slopes = {name: weights.grad.clone() for name, weights in learner.theta.items()}
    changes = learner.changes(learner.copies(episode), episode.support, learner.inner)
    for name, change in changes.items():
        rows = episode.columns[0] if name == "sparse" else slice(None)
        learner.theta[name].data[rows] += change[0].detach()
    learner.zero_grad()
    risk(learner, replace(episode, support=None)).backward()
    for name in changes:
        assert torch.allclose(slopes[name], learner.theta[name].grad)
    assert slopes["log_rates"].abs().min() > 0


@HEADS
def test_a_language_adapts_alike_alone_and_in_a_batch(head):
    learner = make_learner(head)
    alone = [learner(make_episode(head, [member]))[0].item() for member in range(3)]
    assert learner(make_episode(head))[0].tolist() == pytest.approx(alone)


@pytest.mark.parametrize("criterion", ["minimax", "neyman-pearson"])
def test_symplectic_short_cut_matches_differentiating_the_inner_loop_again(criterion):
    quick, full = (make_learner("tags", True, criterion, 0.7) for _ in range(2))
    episode = make_episode("tags")
    risk(quick, episode).backward()
    parameters = list(full.theta.values())
    full.game.objective(full(episode)[0], episode.members, parameters).backward()
    for ours, theirs in zip(quick.parameters(), full.parameters(), strict=True):
        assert torch.allclose(ours.grad, theirs.grad)


def test_tag_loss_sums_over_allowed_tags():
    samples, query = make_samples("tags"), make_episode("tags").query
    scores = np.random.default_rng(0).normal(size=query.targets.shape)
    own = slice(*samples.offsets[2:4])
    chances = logsumexp(log_softmax(scores[0].T[:2], 1), 1, b=samples.targets[own])
    assert tag_losses(torch.tensor(scores), query)[0].item() == pytest.approx(
        -np.average(chances, weights=samples.weights[own])
    )


def test_span_loss_normalises_within_each_question():
    query = make_episode("span").query
    scores = 200 * np.random.default_rng(0).normal(size=query.targets.shape)
    own = [log_softmax(scores[1][:, words], 1) for words in (slice(6), slice(6, 9))]
    assert span_losses(torch.tensor(scores), query)[1].item() == pytest.approx(
        -np.mean([[chances[0, 0], chances[1, 1]] for chances in own])
    )


def test_support_and_query_are_apart_and_of_one_language():
    samples = make_samples("tags")
    samples.matrix.dense[:, 0] = np.arange(len(LENGTHS)).repeat(LENGTHS)
    groups = [np.arange(5), np.arange(5, 8), np.array([8])]
    episodes = Episodes(samples, groups, [2, 20], 8, 0.3, 0.5, np.random.default_rng(0))
    for episode, members in episodes:
        for index, member in enumerate(members):
            support, query = (
                set(tokens.dense[index, tokens.weights[index] > 0, 0].tolist())
                for tokens in (episode.support, episode.query)
            )
            assert query
            assert bool(support) == (member < 2)
            assert not support & query
            assert support | query <= set(groups[member])


def test_support_and_query_are_on_different_paragraphs():
    samples = make_samples("span")
    samples.matrix.dense[:, 0] = np.arange(len(LENGTHS)).repeat(LENGTHS)
    rows = np.tile(np.arange(8), 4)  # Four questions on each of two paragraphs.
    offsets = np.r_[0, np.cumsum([3, 5] * 4)]
    asked = replace(samples, offsets=offsets, rows=rows, extra=samples.extra[rows])
    episodes = Episodes(asked, [np.arange(8)], [1], 1, 0, 0, np.random.default_rng(0))
    for episode, _ in episodes:
        support, query = episode.support.dense[0, :, 0], episode.query.dense[0, :, 0]
        assert not torch.isin(query, support).any()

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from skfort import Sentence
from skfort.contrastive._parser._groups import group_sentences
from skfort.contrastive._parser._likelihood import TreeLikelihood
from skfort.contrastive._parser._training import GrammarTrainer
from skfort.contrastive._parser._valence import Valence
from skfort.corpus import Vocabulary
from skfort.inference.tree import LOOSE

TAGS = "ABC"
TEXT = [
    *map(list, ["A", "AA", "AB", "AB", "ABA", "AABB", "ABAB", "CCC", "BCAC"]),
    Sentence(list("ABCA"), meta={"brackets": [(1, 3)]}),
]
GROUPS = group_sentences(TEXT, Vocabulary(TAGS), LOOSE, 10)
DISTANCE = -0.3 * np.arange(4)
BIAS = np.array([0.0, -1.0, -0.2])


def random_weights():
    zeros = Valence.zeros(len(TAGS))
    return zeros.from_vector(np.random.default_rng(0).normal(size=45))


def derivations(tags, start, stop, weights):
    """Yield the head, score and arcs of every way to generate a span."""
    for head in range(start, stop):
        left = side_derivations(tags, head, 0, start, head, 0, weights)
        right = side_derivations(tags, head, 1, head + 1, stop, 0, weights)
        for (a, left_arcs), (b, right_arcs) in product(left, right):
            yield head, a + b, left_arcs + right_arcs


def side_derivations(tags, head, side, start, stop, has_one, weights):
    if start == stop:
        yield weights.stop[side, has_one, tags[head]], []
    for size in range(1, stop - start + 1):
        cut = start + size if side else stop - size
        near, far = ((start, cut), (cut, stop))[:: 1 if side else -1]
        for (word, a, arcs), (b, more) in product(
            derivations(tags, *near, weights),
            side_derivations(tags, head, side, *far, 1, weights),
        ):
            step = weights.go_on[side, has_one, tags[head]]
            step += weights.child[side, tags[head], tags[word]]
            yield step + a + b, [(head, word), *arcs, *more]


def log_sum(sentence, weights, keep=lambda arcs: True):
    tags = [TAGS.index(tag) for tag in sentence]
    scores = []
    for root, score, arcs in derivations(tags, 0, len(tags), weights):
        if keep(arcs):
            score += weights.root[tags[root]] + BIAS[tags[root]]
            scores.append(
                score + sum(BIAS[tags[h]] + DISTANCE[abs(h - d)] for h, d in arcs)
            )
    return logsumexp(scores)


def loosely_brackets_the_middle(arcs):
    heads = {head for head, _ in arcs}
    return any((h, d) in arcs and d not in heads for h, d in [(1, 2), (2, 1)])


def neighbours(sentence, name):
    x = "".join(sentence)
    if name == "LENGTH":
        return set(product(TAGS, repeat=len(x)))
    found = {x} | {x[:i] + x[i + 1] + x[i] + x[i + 2 :] for i in range(len(x) - 1)}
    if name == "DELORTRANS1":
        found |= {x[:i] + x[i + 1 :] for i in range(len(x))} - {""}
    return found


@pytest.mark.parametrize("name", [None, "TRANS1", "DELORTRANS1", "LENGTH"])
def test_likelihood_matches_enumeration(name):
    weights = random_weights()
    expected = sum(log_sum(sentence, weights) for sentence in TEXT[:-1])
    expected += log_sum(TEXT[-1], weights, loosely_brackets_the_middle)
    for sentence in TEXT if name else []:
        expected -= logsumexp([log_sum(x, weights) for x in neighbours(sentence, name)])
    value, _ = TreeLikelihood(GROUPS, name)(weights.to_scores(BIAS), DISTANCE)
    assert_allclose(value, expected)


@pytest.mark.parametrize("name", [None, "TRANS1", "DELORTRANS1", "LENGTH"])
def test_gradient_matches_finite_differences(name):
    weights, likelihood = random_weights(), TreeLikelihood(GROUPS, name)

    def at(vector):
        return likelihood(weights.from_vector(vector).to_scores(BIAS), DISTANCE)

    x = weights.to_vector()
    slopes = [(at(x + e)[0] - at(x - e)[0]) / 2e-5 for e in 1e-5 * np.eye(len(x))]
    assert_allclose(Valence.from_counts(at(x)[1]).to_vector(), slopes, atol=1e-6)


@pytest.mark.parametrize("init", ["zero", "short", "harmonic"])
def test_every_round_of_em_lowers_its_loss(init):
    losses = []
    for rounds in range(1, 8):
        trainer = GrammarTrainer(GROUPS, BIAS, 0.1, rounds, 0.0, False)
        losses.append(trainer.em(trainer.start(init), locality=0.3).loss)
    assert (np.diff(losses) < 0).all()


def test_contrastive_estimation_ends_where_the_prior_balances_the_data():
    trainer = GrammarTrainer(GROUPS, BIAS, 0.1, 500, 0.0, False)
    weights = trainer.contrast(trainer.start("zero"), "TRANS1", 0.05, 0.3).weights
    _, counts = TreeLikelihood(GROUPS, "TRANS1")(weights.to_scores(BIAS), DISTANCE)
    slope = Valence.from_counts(counts).to_vector() / len(TEXT)
    assert np.abs(slope).max() > 0.01
    assert_allclose(slope, 0.05 * weights.to_vector(), atol=1e-6)

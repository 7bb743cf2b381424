import numpy as np
import pytest

from skfort.corpus import flatten, offsets_of
from skfort.taggers._fast._kernels import group_tokens
from skfort.taggers._fast._network import Layers, backward, forward, layer_shapes
from skfort.taggers._fast._text import Tokens

PASSAGES = [[[0, 1, 2, 0], [], [2, 3], [0]], [[2, 2, 1]], [[3], [3, 0]]]
SENTENCES = flatten(PASSAGES)


@pytest.fixture
def network():
    random = np.random.default_rng(0)
    weights = [random.normal(0, 0.2, shape) for shape in layer_shapes(0, 3)]
    layers = Layers(*(layer.astype(np.float32) for layer in weights))
    by_word = random.normal(size=(4, layers.local.shape[1])).astype(np.float32)
    words, offsets = np.array(flatten(SENTENCES), np.int32), offsets_of(SENTENCES)
    groups = np.empty((3, len(words)), np.int64)
    group_tokens(words, offsets, offsets_of(PASSAGES), np.full(4, -1), groups)
    return layers, by_word, Tokens(words, offsets, groups)


def plain_scores(layers, by_word):
    """Score one token at a time, in double precision."""
    layers = Layers(*(layer.astype(float) for layer in layers))
    places = [
        (p, s, t)
        for p, passage in enumerate(PASSAGES)
        for s, sentence in enumerate(passage)
        for t in range(len(sentence))
    ]
    word = {(p, s, t): PASSAGES[p][s][t] for p, s, t in places}
    local = {}
    for p, s, t in places:
        near = [(k, word.get((p, s, t + k - 1))) for k in range(3)]
        parts = [by_word[w].reshape(3, -1)[k] for k, w in near if w is not None]
        local[p, s, t] = sum(parts, layers.local_bias[0]).clip(0)
    summary = {place: row @ layers.summary for place, row in local.items()}
    zero, scores = np.zeros(layers.summary.shape[1]), []
    for p, s, t in places:
        others = [q for q in places if q[0] == p and q != (p, s, t)]
        passage = others if len(PASSAGES[p]) > 1 else []
        groups = [
            [q for q in others if q[1] == s],
            passage,
            [q for q in passage if word[q] == word[p, s, t]],
        ]
        means = [sum(map(summary.get, g), zero) / max(len(g), 1) for g in groups]
        window = [summary.get((p, s, t + k), zero) for k in range(-2, 3)]
        wide = (np.hstack(means + window) @ layers.wide + layers.wide_bias[0]).clip(0)
        scores.append(local[p, s, t] @ layers.local_scores + wide @ layers.wide_scores)
    return np.array(scores)


def test_scores_are_those_of_a_plain_loop(network):
    expected = plain_scores(*network[:2])
    np.testing.assert_allclose(forward(*network).scores, expected, atol=1e-4)


def test_gradients_are_the_slopes_of_the_scores(network):
    layers, by_word, tokens = network
    random = np.random.default_rng(1)
    seen = forward(*network, drop=np.ones_like)
    errors = random.normal(size=seen.scores.shape).astype(np.float32)
    gradient = Layers(*map(np.zeros_like, layers))
    slopes = [*gradient, backward(layers, gradient, seen, tokens, errors)]
    weights = [*layers, by_word]
    before = (plain_scores(layers, by_word) * errors).sum()
    for index, slope in enumerate(slopes):
        step = 1e-7 * random.normal(size=slope.shape)
        moved = [w + step if i == index else w for i, w in enumerate(weights)]
        after = (plain_scores(moved[:-1], moved[-1]) * errors).sum()
        assert after - before == pytest.approx((slope * step).sum(), 1e-3, 1e-12)

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp, softmax

from skfort.inference.tree import (
    FREE,
    LOOSE,
    SPRAWL,
    STRICT,
    Brackets,
    TreeScores,
    TreeSums,
    best_trees,
    length_sums,
)

N_TAGS = 3


@cache
def all_trees(n):
    """Every projective tree, found by trying all heads. The root's head is -1."""

    def descends(heads, word, ancestor):
        for _ in range(n + 1):
            if word in (ancestor, -1):
                break
            word = heads[word]
        return word == ancestor

    return [
        heads
        for heads in product(range(-1, n), repeat=n)
        if heads.count(-1) == 1
        and all(descends(heads, d, -1) for d in range(n))
        and all(
            descends(heads, k, h)
            for d, h in enumerate(heads)
            for k in range(min(h, d) + 1, max(h, d))
        )
    ]


def obeys(heads, spans, level):
    for start, stop in spans if level != FREE else ():
        inside = set(range(start, stop))
        tops = {d for d in inside if heads[d] not in inside}
        governors = {h for d, h in enumerate(heads) if d not in inside} & inside
        permitted = {SPRAWL: inside, LOOSE: tops, STRICT: set()}[level]
        if len(tops) != 1 or not governors <= permitted:
            return False
    return True


def describe(tags, heads, scores, distance):
    """Return a tree's score, and how often it uses each part."""
    arcs, root = map(np.zeros_like, scores)
    total = 0.0
    for d, h in enumerate(heads):
        if h == -1:
            root[tags[d]] += 1
        else:
            later = h in heads[min(h, d) + 1 : max(h, d)]
            arcs[int(d > h), int(later), tags[h], tags[d]] += 1
            total += distance[abs(h - d)]
    return total + (arcs * scores.arcs).sum() + root @ scores.root, arcs, root


def enumerated(pairs, scores, distance):
    """Return the log sum and the expected counts over (tags, heads) pairs."""
    rows = [describe(*pair, scores, distance) for pair in pairs]
    totals, arcs, root = map(np.array, zip(*rows, strict=True))
    shares = softmax(totals)
    return logsumexp(totals), np.tensordot(shares, arcs, 1), shares @ root


def random_scores(seed, spread=1.0, longest=5):
    rng = np.random.default_rng(seed)
    arcs = rng.normal(0, spread, (2, 2, N_TAGS, N_TAGS))
    return TreeScores(arcs, rng.normal(0, spread, N_TAGS)), -rng.random(longest)


@st.composite
def bracketed_strings(draw):
    tags = draw(st.lists(st.integers(0, N_TAGS - 1), min_size=1, max_size=5))
    ends = st.lists(st.integers(0, len(tags)), min_size=2, max_size=2, unique=True)
    return tags, draw(st.lists(ends.map(sorted), max_size=3))


@pytest.mark.parametrize("level", [FREE, SPRAWL, LOOSE, STRICT])
@given(bracketed_strings(), st.integers(0, 99))
def test_sums_counts_and_best_tree_match_enumeration(level, case, seed):
    tags, spans = case
    scores, distance = random_scores(seed)
    strings = np.array([tags], np.int16)
    brackets = Brackets.from_spans(spans, len(tags), level)
    trees = [heads for heads in all_trees(len(tags)) if obeys(heads, spans, level)]
    (heads,), (best,) = best_trees(strings, scores, distance, brackets)
    if not trees:
        assert best == -np.inf
        return
    assert tuple(heads - 1) in trees
    assert_allclose(best, describe(tags, tuple(heads - 1), scores, distance)[0])
    assert_allclose(best, max(describe(tags, t, scores, distance)[0] for t in trees))

    log_sum, arcs, root = enumerated([(tags, t) for t in trees], scores, distance)
    sums = TreeSums(scores, distance)
    found = sums.log_sums(strings, brackets)
    sums.count(strings, found, np.array([-2.0]), brackets)
    assert_allclose(found, [log_sum])
    assert_allclose(sums.counts.arcs, -2 * arcs, atol=1e-12)
    assert_allclose(sums.counts.root, -2 * root, atol=1e-12)


@pytest.mark.parametrize("level", [SPRAWL, LOOSE, STRICT])
def test_every_single_bracket_keeps_exactly_its_trees(level):
    scores, distance = random_scores(0, longest=6)
    tags = [0, 1, 1, 2, 0, 1]
    for start in range(6):
        for stop in range(start + 1, 7):
            spans = [(start, stop)]
            pairs = [(tags, t) for t in all_trees(6) if obeys(t, spans, level)]
            found = TreeSums(scores, distance).log_sums(
                np.array([tags], np.int16), Brackets.from_spans(spans, 6, level)
            )
            assert_allclose(found, enumerated(pairs, scores, distance)[0])


def test_a_batch_gives_what_its_strings_give_alone():
    scores, distance = random_scores(0)
    strings = np.array(list(product(range(N_TAGS), repeat=4)), np.int16)
    weights = np.linspace(-1, 2, len(strings))
    together, apart = TreeSums(scores, distance), TreeSums(scores, distance)
    log_sums = together.log_sums(strings)
    together.count(strings, log_sums, weights)
    heads, _ = best_trees(strings, scores, distance)
    for row in np.arange(len(strings))[:, None]:
        assert_allclose(apart.log_sums(strings[row]), log_sums[row])
        apart.count(strings[row], log_sums[row], weights[row])
        assert (best_trees(strings[row], scores, distance)[0] == heads[row]).all()
    assert_allclose(together.counts.arcs, apart.counts.arcs)


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_length_sums_match_enumeration_of_strings_and_trees(length):
    scores, distance = random_scores(length)
    pairs = product(product(range(N_TAGS), repeat=length), all_trees(length))
    log_sum, arcs, root = enumerated(pairs, scores, distance)
    log_sums, counts = length_sums(scores, distance, 3 * np.eye(5)[length - 1])
    assert_allclose(log_sums[length - 1], log_sum)
    assert_allclose(counts.arcs, 3 * arcs, atol=1e-12)
    assert_allclose(counts.root, 3 * root)


@pytest.mark.parametrize("score", [-40.0, 40.0])
def test_long_strings_neither_overflow_nor_underflow(score):
    n = 100
    log_n_trees = gammaln(3 * n - 1) - gammaln(n + 1) - gammaln(2 * n)
    scores = TreeScores(np.full((2, 2, 2, 2), score), np.zeros(2))
    expected = log_n_trees + (n - 1) * score
    strings = np.zeros((1, n), np.int16)
    sums = TreeSums(scores, np.zeros(n))
    log_sums = sums.log_sums(strings)
    sums.count(strings, log_sums, np.ones(1))
    assert_allclose(log_sums, [expected])
    assert_allclose(sums.counts.arcs.sum(), n - 1)

    log_sums, counts = length_sums(scores, np.zeros(n), np.eye(n)[-1])
    assert_allclose(log_sums[-1], expected + n * np.log(2))
    assert_allclose(counts.arcs.sum(), n - 1)

from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp

from skfort.corpus import flatten, offsets_of
from skfort.inference.lattice import (
    NEIGHBORHOODS,
    Chains,
    Lexicon,
    Neighborhoods,
    _sums,
    posteriors,
    viterbi,
)

ALLOWED = np.array([[1, 1, 0], [0, 0, 1], [1, 0, 1]], bool)
LEXICON = Lexicon.from_mask(ALLOWED)
BOUNDARY = LEXICON.n_tags

# With three words, most sentences repeat one.
corpora = st.lists(st.lists(st.integers(0, 2), max_size=5), min_size=1, max_size=3)
seeds = st.integers(0, 1000)
ngrams = pytest.mark.parametrize("ngram", [2, 3])


def arrays(corpus):
    return np.array(flatten(corpus), int), offsets_of(corpus), LEXICON


def draw_weights(seed, ngram, spread=1.0):
    random = np.random.default_rng(seed)
    shape = (4 if ngram == 3 else 1, 4, 4)
    return random.lognormal(0, spread, 5), random.lognormal(0, spread, shape)


def scored_taggings(words, emissions, transitions):
    matrix = LEXICON.to_matrix(emissions)
    for tags in product(*(np.flatnonzero(ALLOWED[word]) for word in words)):
        padded = [BOUNDARY, BOUNDARY, *tags, BOUNDARY, BOUNDARY]
        trigrams = zip(padded, padded[1:], padded[2:], strict=False)
        factors = [transitions[a % len(transitions), b, c] for a, b, c in trigrams]
        yield tags, np.log([*factors, *matrix[list(words), list(tags)]]).sum()


def neighbours(x, name):
    n = len(x)
    if name == "LENGTH":
        return set(product(range(3), repeat=n))
    deleted = {x[:i] + x[i + 1 :] for i in range(n)}
    swapped = {(*x[:i], x[i + 1], x[i], *x[i + 2 :]) for i in range(n - 1)}
    spans = {x[:i] + x[j:] for i in range(n) for j in range(i + 1, n + 1)} - {()}
    others = {
        "DEL1WORD": deleted,
        "TRANS1": swapped,
        "DELORTRANS1": deleted | swapped,
        "DEL1SUBSEQUENCE": spans,
    }
    return {x} | others[name]


def log_sum(strings, weights):
    return logsumexp([s for x in strings for _, s in scored_taggings(x, *weights)])


@ngrams
@pytest.mark.parametrize("name", NEIGHBORHOODS)
@given(corpus=corpora, seed=seeds)
@example(corpus=[[0, 0, 0], [0, 2, 0, 2], [], [1]], seed=0)
def test_a_neighbourhood_sums_each_of_its_strings_once(name, ngram, corpus, seed):
    if name == "LENGTH":
        corpus = [words[:3] for words in corpus]
    weights = draw_weights(seed, ngram)
    found = Neighborhoods(*arrays(corpus), name).expectations(*weights)
    expected = sum(log_sum(neighbours(tuple(x), name), weights) for x in corpus if x)
    assert found.log_sum == pytest.approx(expected)


@pytest.mark.parametrize("name", NEIGHBORHOODS)
def test_tracks_of_very_different_scale_are_joined_exactly(name):
    words, weights = (0, 2, 2, 1, 0), draw_weights(1, 3, spread=60.0)
    found = Neighborhoods(*arrays([words]), name).expectations(*weights)
    assert found.log_sum == pytest.approx(log_sum(neighbours(words, name), weights))


@ngrams
@pytest.mark.parametrize("spread", [1.0, 40.0])
@pytest.mark.parametrize("name", [None, *NEIGHBORHOODS])
def test_expected_counts_are_the_gradient(name, ngram, spread):
    corpus = arrays([[0, 0, 2, 1, 0, 2], [2], [], [1, 1], [0, 2, 0, 2]])
    strings = Chains(*corpus) if name is None else Neighborhoods(*corpus, name)
    weights = draw_weights(0, ngram, spread)
    _, *counts = strings.expectations(*weights)
    for array, expected in zip(weights, counts, strict=True):
        for cell in np.ndindex(array.shape):
            value, sums = array[cell], []
            for step in (1e-5, -1e-5, 0):
                array[cell] = value * np.exp(step)
                sums.append(strings.expectations(*weights).log_sum)
            slope = (sums[0] - sums[1]) / 2e-5
            assert slope == pytest.approx(expected[cell], abs=1e-5)


@ngrams
@given(corpus=corpora, seed=seeds)
def test_viterbi_and_posteriors_agree_with_enumeration(ngram, corpus, seed):
    weights = draw_weights(seed, ngram)
    best = iter(viterbi(*arrays(corpus), *weights))
    rows = iter(posteriors(*arrays(corpus), *weights))
    for words in corpus:
        scores = dict(scored_taggings(words, *weights))
        path = tuple(next(best) for _ in words)
        assert scores[path] == pytest.approx(max(scores.values()))
        expected = np.zeros((len(words), 3))
        for tags, score in scores.items():
            share = np.exp(score - logsumexp([*scores.values()]))
            expected[range(len(words)), list(tags)] += share
        for row in expected:
            np.testing.assert_allclose(next(rows), row, atol=1e-12)


def test_evidence_weighs_and_rules_out_the_tags_of_single_tokens():
    words, weights = [0, 2, 0], draw_weights(0, 3)
    factors = np.array([[0, 1, 0], [0.3, 0, 2], [1, 1, 0]])
    chains = Chains(*arrays([words]), factors[ALLOWED[words]])
    total = sum(
        np.exp(score) * factors[range(3), tags].prod()
        for tags, score in scored_taggings(words, *weights)
    )
    found = chains.expectations(*weights)
    assert found.log_sum == pytest.approx(np.log(total))
    assert LEXICON.to_matrix(found.emissions).sum(axis=1) == pytest.approx([2, 0, 1])


@pytest.mark.parametrize("factor", [1e-30, 1e30])
@pytest.mark.parametrize("name", ["TRANS1", "LENGTH"])
def test_a_very_long_sentence_neither_overflows_nor_underflows(name, factor):
    words = np.random.default_rng(0).integers(3, size=30_000).tolist()
    strings = Neighborhoods(*arrays([words]), name)
    emissions, transitions = draw_weights(0, 3)
    plain = strings.expectations(emissions, transitions)
    scaled = strings.expectations(emissions * factor, transitions)
    assert scaled.log_sum == pytest.approx(plain.log_sum + len(words) * np.log(factor))
    np.testing.assert_allclose(scaled.emissions, plain.emissions, rtol=1e-5)


def test_batches_add_up():
    corpus, weights = [[0, 2, 1, 0, 0], [2, 1]], draw_weights(0, 3)
    once, often = (
        Neighborhoods(*arrays(corpus * n), "DELORTRANS1").expectations(*weights)
        for n in (1, 7000)
    )
    for small, large in zip(once, often, strict=True):
        np.testing.assert_allclose(large, 7000 * small)


@pytest.mark.parametrize("n_tags", [7, 17, 40])
@pytest.mark.parametrize("name", ["DELORTRANS1", "LENGTH"])
def test_words_of_many_tags_sum_as_in_a_bigram_model(name, n_tags):
    """Bigram models use no vectors, and are checked above against enumeration."""
    random = np.random.default_rng(0)
    allowed = random.random((8, n_tags)) < np.linspace(0, 1, 8)[:, None]
    allowed[:, 1] = True
    lexicon, words = Lexicon.from_mask(allowed), random.integers(8, size=60)
    strings = Neighborhoods(words, np.array([0, 1, 20, 60]), lexicon, name)
    emissions = random.lognormal(0, 9, allowed.sum())
    pairs = random.lognormal(0, 2, (1, n_tags + 1, n_tags + 1))
    expected = strings.expectations(emissions, pairs)
    found = strings.expectations(emissions, pairs.repeat(n_tags + 1, axis=0))
    assert found.log_sum == pytest.approx(expected.log_sum)
    np.testing.assert_allclose(found.emissions, expected.emissions)
    np.testing.assert_allclose(found.transitions.sum(0), expected.transitions[0])


def test_words_of_many_tags_agree_with_a_dense_trigram_product():
    random = np.random.default_rng(0)
    emissions, transitions = random.random((4, 20)), random.random((21, 21, 21))
    lexicon = Lexicon.from_mask(np.ones((4, 20), bool))
    t, e = transitions[:20, :20, :20], emissions
    start = transitions[20, 20, :20, None] * transitions[20, :20, :20]
    end = transitions[:20, :20, 20] * transitions[:20, 20, 20]
    joint = np.einsum("ab,abc,bcd,cd,a,b,c,d->abcd", start, t, t, end, *e)
    found = posteriors(np.arange(4), np.array([0, 4]), lexicon, e.ravel(), transitions)
    expected = [np.einsum(f"abcd->{axis}", joint) / joint.sum() for axis in "abcd"]
    np.testing.assert_allclose(found, expected)


def test_costly_sentences_go_to_the_kernels_in_several_calls(monkeypatch):
    corpus, weights = arrays([[0, 2, 1, 0, 0], [2, 1], [0]] * 3), draw_weights(0, 3)
    strings = Neighborhoods(*corpus, "TRANS1")
    expected, tags = strings.expectations(*weights), viterbi(*corpus, *weights)
    monkeypatch.setattr(_sums, "_TRIGRAMS_PER_CALL", 1)
    spy = Mock(wraps=_sums._forward_backward)
    monkeypatch.setattr(_sums, "_forward_backward", spy)
    for found, whole in zip(strings.expectations(*weights), expected, strict=True):
        np.testing.assert_allclose(found, whole)
    assert spy.call_count == 9
    np.testing.assert_array_equal(viterbi(*corpus, *weights), tags)


def test_a_word_without_any_tag_is_refused():
    with pytest.raises(ValueError, match="can take no tag"):
        Lexicon.from_mask(np.array([[1, 0], [0, 0]], bool))

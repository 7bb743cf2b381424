"""The CRF for large tag sets, against enumeration and the dense CRF."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax

from skfort import CRFTagger, load, save
from skfort.corpus import TokenMatrix, flatten
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.inference.chain_pruned import Candidates, keep_best
from skfort.taggers._crf._pruned import _model
from skfort.taggers._crf._pruned._learning import sentence_gradient
from skfort.testing import check_tagger

CASES, NUMBERS, GENDERS = "abcdefg", "hijk", "lmn"


def inflected(n_sentences, seed):
    """The last three letters tell a noun's features, and its article agrees."""
    random, X, y = np.random.default_rng(seed), [], []
    for _ in range(n_sentences):
        case, number, gender = (
            random.choice([*own]) for own in (CASES, NUMBERS, GENDERS)
        )
        stem = "".join(random.choice([*"prstuv"], 4))
        X.append(["the", f"{case}{stem}{number}{gender}"])
        y.append(
            [f"DET|Case={case}", f"NOUN|Case={case}|Number={number}|Gender={gender}"]
        )
    return X, y


X, y = inflected(400, 0)
X_new, y_new = inflected(100, 1)


@pytest.fixture(scope="module")
def tagger():
    return CRFTagger().fit(X, y)


def test_it_keeps_the_contract():
    sentences, tags = (rows[:40] for rows in load_sample())
    fine = [
        [f"{t}|{w[-1]}" for w, t in zip(*pair, strict=True)]
        for pair in zip(sentences, tags, strict=True)
    ]
    assert isinstance(CRFTagger().fit(sentences, fine)._model, _model.PrunedModel)
    check_tagger(CRFTagger(max_iter=3), sentences, fine)


def test_tags_that_share_parts_learn_from_each_other(tagger):
    few = X[:150], y[:150]
    pruned, dense = (
        CRFTagger(prune=p).fit(*few).score(X_new, y_new) for p in (True, False)
    )
    assert pruned > dense + 0.05
    assert tagger.score(X_new, y_new) > 0.97


def test_many_tags_without_parts_are_learnt_too():
    words = [[f"w{number}"] for number in range(300)] * 3
    tags = [[number] for number in range(300)] * 3
    assert CRFTagger().fit(words, tags).score(words, tags) == 1


def test_many_tags_without_parts_are_learnt_from_real_values():
    random = np.random.default_rng(0)
    tags = np.arange(600) % 120
    dense = random.normal(size=(120, 32))[tags] + random.normal(0, 0.1, (600, 32))
    matrix, y = TokenMatrix([["w"]] * 600, dense=dense), [[f"T{tag}"] for tag in tags]
    assert CRFTagger().fit(matrix, y).score(matrix, y) == 1


def test_answers_equal_enumeration_over_the_best_tags_of_the_public_weights(tagger):
    sentence = [["the", "zzzz", "the", "aprshl"]]
    scores = tagger.features_.transform(sentence).sparse @ tagger.coef_.T
    scores += tagger.start_weights_
    most, beam = tagger._model.pruning
    kept = [
        [k for k in np.argsort(-row)[:most] if row[k] > row.max() - beam]
        for row in scores
    ]
    paths = np.array([*product(*kept)])
    totals = scores[np.arange(4), paths].sum(axis=1)
    totals -= tagger.start_weights_[paths[:, 1:]].sum(axis=1)
    totals += tagger.transitions_[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    expected = np.zeros(scores.shape)
    for path, chance in zip(paths, softmax(totals), strict=True):
        expected[np.arange(4), path] += chance
    assert len(paths) > 50
    assert_allclose(tagger.predict_proba(sentence)[0], expected, atol=1e-4)
    best = tagger.classes_[paths[np.argsort(-totals)[:3]]].tolist()
    assert tagger.predict(sentence)[0] == best[0]
    assert [tags for tags, _ in tagger.predict_n_best(sentence, 3)[0]] == best


@pytest.mark.parametrize("n_tokens", [1, 7, 16])
def test_the_candidates_are_the_best_tags_within_the_beam(n_tokens):
    by_tag = np.random.default_rng(0).normal(size=(200, 16)).astype(np.float32)
    chain, floors = Candidates.allocate(20), np.empty((1, 16), np.float32)
    keep_best(by_tag, n_tokens, 5, 0.8, chain, 2, floors)
    for t, column in enumerate(by_tag.T[:n_tokens], 2):
        best = np.argsort(-column)[:5]
        assert_array_equal(
            chain.tags[t, : chain.sizes[t]], best[column[best] > column.max() - 0.8]
        )


def test_the_loss_of_weighted_partial_tags_has_the_gradient_of_enumeration():
    permits = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 1]], bool)
    weights, paths = np.array([2.0, 0.5, 1.0]), np.array([*product(range(3), repeat=3)])

    def enumerated(theta):
        own, pairs = theta[:9].reshape(3, 3), theta[9:].reshape(2, 3, 3)
        totals = own[np.arange(3), paths].sum(axis=1)
        totals += pairs[np.arange(2), paths[:, :-1], paths[:, 1:]].sum(axis=1)
        first, second = paths[:, 0] == 0, paths[:, 1] > 0
        known = 1.5 * logsumexp(totals[first]) + 0.5 * logsumexp(totals[first & second])
        return 2 * logsumexp(totals) - known

    theta, chain = np.random.default_rng(0).normal(size=27), Candidates.allocate(3)
    chain.sizes[:], chain.tags[:, :3], chain.scores[:] = 3, np.arange(3), -np.inf
    chain.scores[:, :3] = theta[:9].reshape(3, 3)
    chain.pair_scores.reshape(3, 16, 16)[1:, :3, :3] = theta[9:].reshape(2, 3, 3)
    allowed = np.array([0, -2, -1]), permits, np.arange(3, dtype=np.int32)
    assert sentence_gradient(chain, allowed, weights) == pytest.approx(
        enumerated(theta), 1e-5
    )
    by_pair = chain.pair_marginals.reshape(3, 16, 16)[1:, :3, :3]
    gradient = np.append(chain.marginals[:, :3], by_pair)
    assert_allclose(gradient, approx_fprime(theta, enumerated), atol=1e-4)


def test_a_known_tag_is_kept_however_unlikely(tagger):
    rare = y[0][1]
    assert tagger.predict([["the", "the"]], known=[[rare, None]])[0][0] == rare
    chances = tagger.predict_proba([["the"]], known=[[{rare, y[1][1]}]])[0][0]
    assert set(tagger.classes_[chances > 0]) <= {rare, y[1][1]}
    assert chances.sum() == pytest.approx(1)


def test_a_loaded_model_goes_on_with_new_words_and_tags(tagger, tmp_path):
    save(tagger, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(*(np.vstack(m.predict_proba(X_new)) for m in (tagger, loaded)))
    for _ in range(5):
        loaded.partial_fit([["ah", "oh"]] * 5 + X[:20], [["AH", "INTJ"]] * 5 + y[:20])
    assert loaded.predict([["ah", "oh"]])[0] == ["AH", "INTJ"]
    assert loaded.score(X_new, y_new) > 0.95


def test_measurements_far_from_zero_are_used():
    ages = np.random.default_rng(0).uniform(1900, 2000, len(X) * 2)
    tags = [
        [f"{tag}|Old={age < 1950}"] for tag, age in zip(flatten(y), ages, strict=True)
    ]
    words = [[word] for word in flatten(X)]
    matrix = TokenMatrix(
        words, sparse=TokenFeatures().fit_transform(words).rows, dense=ages[:, None]
    )
    found = flatten(CRFTagger().fit(matrix[:600], tags[:600]).predict(matrix[600:]))
    is_old = np.char.endswith(found, "True")
    assert np.mean(is_old == (ages[600:] < 1950)) > 0.85


def test_early_stopping_keeps_a_good_model():
    tagger = CRFTagger(early_stopping=True).fit(X, y)
    assert tagger.n_iter_ < 20
    assert tagger.score(X_new, y_new) > 0.9


def test_the_n_best_keep_known_tags_and_empty_sentences(tagger):
    tag = tagger.classes_[-1]
    empty, found = tagger.predict_n_best([[], ["the", "zzzz"]], 20, [[], [tag, None]])
    assert empty == [([], 1.0)]
    assert [tags[0] for tags, _ in found] == [tag] * 20
    assert sum(chance for _, chance in found) == pytest.approx(1, abs=1e-4)

"""Interrupts, threads, streams and limits."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from skfort import CRFTagger, HMMTagger
from skfort.corpus import TokenMatrix
from skfort.datasets import load_sample
from skfort.features import SentenceTransformer, TokenFeatures
from skfort.taggers import MostFrequentTagger
from skfort.taggers._crf import _adagrad, _lbfgs, _model, _objective, _problem, _steps

X, POS = load_sample("pos")
_, CHUNKS = load_sample("chunk")
SOLVERS = [("adagrad", _steps, "descend"), ("lbfgs", _objective, "write_errors")]


class WithLengths(SentenceTransformer):
    """Sparse features that grow, before a dense one."""

    def fit(self, X, y=None):
        self.words_ = TokenFeatures().fit(X)
        return self

    def partial_fit(self, X, y=None):
        self.words_.partial_fit(X)
        return self

    def transform(self, X):
        lengths = [[len(word)] for sentence in X for word in sentence]
        return TokenMatrix(X, sparse=self.words_.transform(X).rows, dense=lengths)


@pytest.mark.parametrize(("solver", "module", "kernel"), SOLVERS)
def test_with_many_tags_an_interrupt_waits_for_few_tokens(
    solver, module, kernel, monkeypatch
):
    def interrupted(features, targets, order, *rest):
        sizes.append(len(order) * 10)
        raise KeyboardInterrupt

    sizes, tagger = [], CRFTagger(solver=solver, prune=False)
    monkeypatch.setattr(module, kernel, interrupted)
    y = (np.arange(40_000) % 1000).reshape(-1, 10).tolist()
    with pytest.raises(KeyboardInterrupt):
        tagger.fit([["w"] * 10] * len(y), y)
    assert sizes[0] < 1000
    with pytest.raises(NotFittedError):
        tagger.predict(X)


@pytest.mark.parametrize("solver", ["adagrad", "lbfgs"])
def test_the_size_of_a_call_changes_no_result(solver, monkeypatch):
    tagger = CRFTagger(features=WithLengths(), solver=solver, max_iter=4)
    expected = deepcopy(tagger).fit(X, CHUNKS)
    tags = list(expected.predict(X))
    monkeypatch.setattr(_model, "_CALL_PRODUCTS", 1)
    monkeypatch.setattr(_problem, "_BLOCK_SIZE", 1000)
    monkeypatch.setattr(_lbfgs, "_PRODUCT_TOKENS", 10)
    tagger.fit(X, CHUNKS)
    np.testing.assert_array_equal(tagger.coef_, expected.coef_)
    np.testing.assert_array_equal(tagger.transitions_, expected.transitions_)
    assert list(tagger.predict(X)) == tags
    with pytest.raises(ValueError, match="sentence 2 "):
        tagger.predict([["a"]] * 3, known=[[None], [None], ["I-NP"]])


def test_threads_get_what_one_would_from_every_method():
    def outputs(index):
        batch = [[*sentence, f"new{index}"] for sentence in X[index : index + 20]]
        known = [["B-NP"] + [None] * (len(sentence) - 1) for sentence in batch]
        return (
            list(tagger.predict(batch, known)),
            np.vstack(tagger.predict_proba(batch)).tolist(),
            list(tagger.predict_n_best(batch[:2], 3)),
        )

    tagger = CRFTagger().fit(X[::2], CHUNKS[::2])
    state, interval = pickle.dumps(tagger), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(outputs, range(100)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [*map(outputs, range(100))]
    assert pickle.dumps(tagger) == state


def test_partial_fit_in_place_equals_partial_fit_on_copies():
    in_place, copied = (CRFTagger(features=WithLengths()) for _ in range(2))
    n_moves = 0
    for start in range(0, len(X), 4):
        batch = X[start : start + 4], POS[start : start + 4]
        before = in_place.coef_ if start else np.empty(0)
        n_moves += not np.shares_memory(in_place.partial_fit(*batch).coef_, before)
        copied = pickle.loads(pickle.dumps(copied)).partial_fit(*batch)
    np.testing.assert_array_equal(in_place.coef_, copied.coef_)
    assert n_moves < 15
    assert len(pickle.dumps(in_place)) < 1.01 * len(pickle.dumps(copied))


def test_in_a_long_stream_the_penalties_wait_and_still_add_up():
    tagger = CRFTagger(l2=1).partial_fit(X, POS)
    column = list(tagger.feature_names_).index("word=soup")
    twin, changes = deepcopy(tagger), 0
    for _ in range(100):
        before = tagger.coef_[:, column].copy()
        tagger.partial_fit([["the"] * 5], [["DET"] * 5])
        changes += (before != tagger.coef_[:, column]).any()
    assert 2 < changes < 10
    start = twin.coef_[:, column].copy()
    twin.partial_fit([["the"] * 5] * 100, [["DET"] * 5] * 100)
    shrunk = [np.abs(start - t.coef_[:, column]).sum() for t in (tagger, twin)]
    assert shrunk[0] == pytest.approx(shrunk[1], rel=0.2)


def test_growing_keeps_each_weight_with_its_feature():
    tagger = CRFTagger(features=WithLengths()).fit(X[:100], POS[:100])
    old, tags = tagger.coef_.copy(), list(tagger.classes_)
    tagger.set_params(learning_rate=1e-12)
    for word in ("qqq", "zzz"):
        tagger.partial_fit([[word]], [["AAA"]])
    assert list(tagger.classes_) == ["AAA", *tags]
    expected = np.zeros_like(tagger.coef_)
    expected[1:, : old.shape[1] - 1], expected[1:, -1] = old[:, :-1], old[:, -1]
    np.testing.assert_allclose(tagger.coef_, expected, atol=1e-6)


def test_an_interrupted_partial_fit_is_noticed_and_can_be_repeated(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    tagger = CRFTagger().fit(X[:100], POS[:100])
    with monkeypatch.context() as patch:
        patch.setattr(_adagrad.AdaGrad, "grow", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tagger.partial_fit(X[100:], POS[100:])
    with pytest.raises(ValueError, match="call it again"):
        tagger.predict(X)
    assert tagger.partial_fit(X[100:], POS[100:]).score(X, POS) > 0.9


@pytest.mark.parametrize("tagger", [CRFTagger(), HMMTagger(), MostFrequentTagger()])
def test_a_corpus_as_one_sentence_is_refused(tagger):
    X, y = ([[item], [item] * 1_000_001] for item in ("a", "DET"))
    with pytest.raises(ValueError, match=r"Sentence 1 of X has 1,000,001 .* blank"):
        tagger.fit(X, y)


def test_words_in_place_of_tags_are_refused():
    words = [[f"w{number}"] for number in range(5001)]
    with pytest.raises(ValueError, match=r"limit is 5000.*not words"):
        CRFTagger().fit(words, words)

import pickle

import numpy as np
import pytest

from skfort import CRFTagger
from skfort.datasets import load_sample
from skfort.features import WordVectorFeatures
from skfort.testing import check_tagger

TABLE = {"us": [1], "US": [2], "café": [3]}


def test_lookup_prefers_the_spelling_as_written():
    X = [["US", "Us", "CAFE\u0301", "other"]]
    dense = WordVectorFeatures(TABLE).fit_transform(X).dense
    assert dense.ravel().tolist() == [2, 1, 3, 0]


def test_a_window_stops_at_the_sentence():
    X = [["us", "US"], [], ["café"]]
    matrix = WordVectorFeatures(TABLE, window=1).fit_transform(X)
    assert matrix.dense.tolist() == [[0, 1, 2], [1, 2, 0], [0, 3, 0]]
    assert matrix.feature_names.tolist() == ["vector0[-1]", "vector0", "vector0[+1]"]


def test_max_words_keeps_the_first():
    features = WordVectorFeatures(TABLE, max_words=1)
    assert features.fit_transform([["US", "café"]]).dense.tolist() == [[1], [0]]


def test_a_saved_tagger_knows_unseen_words_without_the_file(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("cat 1 0\ndog 0.9 0.1\nruns 0 1\nnaps 0.1 0.9\n")
    tagger = CRFTagger(features=WordVectorFeatures(path))
    saved = pickle.dumps(tagger.fit([["cat"], ["runs"]], [["N"], ["V"]]))
    path.unlink()
    assert pickle.loads(saved).predict([["naps"], ["dog"]]).tolist() == [["V"], ["N"]]


def test_vectors_that_cover_nothing_are_refused():
    with pytest.raises(ValueError, match="No token of X has a vector"):
        WordVectorFeatures({"en:cat": [1]}).fit([["cat"]])


def test_a_tagger_on_word_vectors_keeps_the_contract():
    words = sorted({word for sentence in load_sample()[0] for word in sentence})
    vectors = np.random.default_rng(0).normal(size=(len(words), 32))
    table = dict(zip(words, vectors, strict=True))
    check_tagger(CRFTagger(features=WordVectorFeatures(table)))

import pickle
from decimal import Decimal
from enum import Enum
from fractions import Fraction

import numpy as np
import pycrfsuite
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

from skfort import CRFTagger
from skfort.corpus import TokenMatrix
from skfort.datasets import load_sample
from skfort.features import (
    DictFeatures,
    SentenceTransformer,
    ToDicts,
    TokenFeatures,
    TokenUnion,
)
from skfort.metrics import token_accuracy


class Lengths(SentenceTransformer):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        lengths = [[len(token)] for sentence in X for token in sentence]
        return TokenMatrix(X, dense=lengths, names=["length"])


def position(sentence, i):
    return {"position": i + 1}


def test_dicts_are_read_as_crfsuite_reads_them():
    sentence = [
        {"word": "a", "title": True, "upper": False, "size": 2.5, "tags": ["x", "y"]},
        {"nested": {"word": "b", "size": -1, "deeper": {"set": {"z"}}}},
        ["plain", "names"],
        {},
    ]
    expected = pycrfsuite.ItemSequence(sentence).items()
    pipeline = make_pipeline(DictFeatures(), ToDicts())
    assert pipeline.fit_transform([sentence])[0] == expected


Case = Enum("Case", {"UPPER": "upper"}, type=str)
NAMES = ["é", "é".encode(), np.str_("é"), np.bytes_(b"e"), Case.UPPER, "", b""]
NUMBERS = [True, False, 3, -0.5, np.True_, np.int8(2), np.float32(0.5), np.array(2.0)]


@pytest.mark.parametrize("key", NAMES, ids=repr)
def test_every_kind_of_key_and_value_is_read_as_crfsuite_reads_it(key):
    values = [*NAMES, *NUMBERS, Decimal("0.25"), Fraction(1, 4), [], {}]
    values += [[name, "other"] for name in NAMES] + [{name, b"x"} for name in NAMES]
    values += [{key: value} for value in values]
    sentence = [{key: value} for value in values] + [[key, "x"], (key,), {key, b"x"}]
    pipeline = make_pipeline(DictFeatures(), ToDicts())
    expected = pycrfsuite.ItemSequence(sentence).items()
    assert pipeline.fit_transform([sentence])[0] == expected


def test_bytes_that_are_not_utf8_stay_apart_and_can_be_pickled():
    X = [[{"suffix": b"\xa9"}, {"suffix": b"\xa8"}]]
    features = pickle.loads(pickle.dumps(DictFeatures().fit(X)))
    assert features.transform(X).to_matrix().toarray().tolist() == [[1, 0], [0, 1]]


def test_an_older_model_still_finds_its_bytes_keys():
    older = DictFeatures().fit([[{"b'word'": "a"}]])
    del older._normalizes_text
    loaded = pickle.loads(pickle.dumps(older))
    assert loaded.transform([[{b"word": "a"}]]).to_matrix().toarray().tolist() == [[1]]


def test_a_function_sees_composed_accents_and_tokens_of_any_kind():
    features = DictFeatures(lambda sentence, i: {"word": sentence[i]})
    features.fit([["\u00e9", "e\u0301"], [("a", "DT")]])
    assert list(features.vocabulary_) == ["word:\u00e9", "word:DT", "word:a"]


def test_unseen_dict_features_are_left_out():
    pipeline = make_pipeline(DictFeatures(), ToDicts()).fit([[{"a": 1, "w": "x"}]])
    result = pipeline.transform([[], [{"b": 1}, {"w": "y", "a": 3}]])
    assert list(result) == [[], [{}, {"a": 3.0}]]


@pytest.mark.parametrize(
    ("token", "error"),
    [({"a": np.nan}, ValueError), ({"a": object()}, TypeError), ("raw", TypeError)],
)
def test_a_bad_dict_names_its_sentence(token, error):
    with pytest.raises(error, match="Sentence 1"):
        DictFeatures().fit([[{"a": 1}], [token]])


def test_the_union_joins_tokens_even_in_equally_long_sentences():
    X = [["a", "bb"], ["ccc", "a"]]
    words = TokenFeatures(prefixes=0, suffixes=0, window=0, shape=False)
    union = TokenUnion([("n", Lengths()), ("w", words), ("p", DictFeatures(position))])
    dicts = make_pipeline(union, ToDicts()).fit(X).transform(X)
    assert dicts[1] == [
        {"w__word=ccc": 1, "w__bias": 1, "p__position": 1, "n__length": 3},
        {"w__word=a": 1, "w__bias": 1, "p__position": 2, "n__length": 1},
    ]


def test_the_parts_of_a_union_can_be_searched_and_dropped():
    union = TokenUnion([("phi", TokenFeatures()), ("n", Lengths())])
    grid = [{"features__phi": ["drop"]}, {"features__phi__window": [1]}]
    search = GridSearchCV(CRFTagger(features=union), grid, cv=2).fit(*load_sample())
    assert search.best_params_ == {"features__phi__window": 1}


def test_features_feed_sklearn_crfsuite():
    X, y = load_sample()
    pipeline = make_pipeline(TokenFeatures(), ToDicts(), CRF(max_iterations=30))
    assert token_accuracy(y[1::2], pipeline.fit(X[::2], y[::2]).predict(X[1::2])) > 0.65

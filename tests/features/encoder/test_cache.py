from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures
from skfort.features._encoder import _cache
from skfort.features._encoder._network import Encoder

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXT = [
    ["the", "cats", "sat"],
    ["a", "dog", "ran", "!"],
    ["mats"],
    ["a", "cats", "ran"],
]


def raw(folder, **options):
    options = {"standardize": False, "precision": "float32", **options}
    return EncoderFeatures(folder, **options)


@pytest.fixture
def encoded(monkeypatch):
    """The sentences that reach the model, starting from an empty cache."""
    _cache._vectors.clear()
    seen, encode = [], Encoder.encode

    def spy(self, sentences, *settings):
        seen.extend(words for words in sentences if words[0] != "Anna")  # The probe.
        return encode(self, sentences, *settings)

    monkeypatch.setattr(Encoder, "encode", spy)
    return seen


def test_a_grid_search_encodes_each_sentence_once(tiny_encoder, encoded):
    X, y = (part[:30] for part in load_sample())
    tagger = make_pipeline(EncoderFeatures(tiny_encoder), CRFTagger())
    GridSearchCV(tagger, {"crftagger__l2": [0.1, 1]}, cv=3).fit(X + X[:2], y + y[:2])
    assert sorted(encoded) == sorted(set(map(tuple, X)))


def test_threads_share_one_encoding(tiny_encoder, encoded):
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: raw(tiny_encoder).fit_transform(TEXT), "abcd")
        )
    assert len(encoded) == len(TEXT)
    assert all(np.array_equal(each.dense, results[0].dense) for each in results)


def test_the_cache_tells_settings_and_sentences_apart(tiny_encoder, encoded):
    X = [["a cat"], ["a", "cat"], ["acat"], ["A", "cat"]]
    for options in ({}, {"layers": 1}, {"pooling": "first"}, {"precision": "bfloat16"}):
        fresh = raw(tiny_encoder, cache_size=0, **options).fit_transform(X).dense
        for _ in range(2):
            matrix = raw(tiny_encoder, **options).fit_transform(X)
            assert_array_equal(matrix.dense, fresh)
            matrix.dense[:] = 0  # What a caller does to its result stays with it.


def test_the_cache_is_bounded_and_keeps_what_is_in_use(tiny_encoder, encoded):
    features = raw(tiny_encoder, cache_size=0.01).fit(TEXT)
    for number in range(40):
        features.transform([["the", "cat"], [str(number)]])
    cache = _cache._vectors
    assert sum(v.nbytes for v in cache._entries.values()) < cache.n_bytes < 0.01 * 2**20
    features.transform([["0"], ["39"]])
    assert [encoded.count(s) for s in [("the", "cat"), ("0",), ("39",)]] == [1, 2, 1]


def test_clearing_the_cache_encodes_again(tiny_encoder, encoded):
    features = EncoderFeatures(tiny_encoder).fit(TEXT)
    EncoderFeatures.clear_cache()
    features.transform(TEXT)
    assert len(encoded) == 2 * len(TEXT)

"""DomainRobustTagger with an encoder, which is here for the tiny models."""

import numpy as np
import pytest

from skfort import CRFTagger, SideData
from skfort.adaptation import DomainRobustTagger
from skfort.adaptation._robust_encoder import HiddenLayerCRF
from skfort.corpus import TokenMatrix
from skfort.datasets import load_sample
from skfort.features import WordVectorFeatures
from skfort.testing import check_tagger

pytest.importorskip("torch")


def quadrants(n_sentences, seed):
    """Tags that no linear model can read off the vectors, whose units are tiny."""
    points = np.random.default_rng(seed).normal(size=(n_sentences * 5, 2))
    tags = np.where(points.prod(axis=1) > 0, "same", "other").reshape(-1, 5).tolist()
    dense = np.tile(points, 8) / 1000
    return TokenMatrix([["x"] * 5] * n_sentences, dense=dense), tags


def test_the_hidden_layer_reads_what_a_linear_model_cannot():
    train, test = quadrants(200, 0), quadrants(100, 1)
    assert CRFTagger().fit(*train).score(*test) < 0.65
    assert HiddenLayerCRF().fit(*train).score(*test) > 0.9


def test_the_layer_learns_nothing_from_tokens_of_weight_zero():
    X, y = quadrants(20, 0)
    weights = [[1, 1, 0, 1, 1]] * 20
    hidden = HiddenLayerCRF().fit(X, y, weights)
    unknown = HiddenLayerCRF().fit(X, [[*tags[:2], None, *tags[3:]] for tags in y])
    np.testing.assert_array_equal(hidden.weights_, unknown.weights_)


def test_vectors_tag_words_that_neither_text_has():
    table = {"cat": [1, 0], "dog": [1, 0.1], "run": [0, 1], "nap": [0.1, 1]}
    X, y = [["cat"], ["run"]] * 10, [["NOUN"], ["VERB"]] * 10
    tagger = DomainRobustTagger(WordVectorFeatures(table))
    tagger.fit(X, y, target=SideData(X))
    assert tagger.predict([["nap"], ["dog"]]).tolist() == [["VERB"], ["NOUN"]]


def test_what_is_no_encoder_is_explained():
    X, y = load_sample()
    with pytest.raises(TypeError, match="encoder must be a model's name"):
        DomainRobustTagger(encoder=True).fit(X, y, target=SideData(X))


def test_the_tagger_keeps_the_contract(tiny_encoder):
    target = SideData(load_sample()[0][50:60])
    check_tagger(DomainRobustTagger(tiny_encoder), params={"target": target})

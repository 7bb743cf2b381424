import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from skfort.corpus import convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.taggers import MostFrequentTagger, TokenClassifier
from skfort.testing import check_tagger


@pytest.mark.parametrize(
    "tagger",
    [
        MostFrequentTagger(),
        TokenClassifier(make_pipeline(MaxAbsScaler(), LogisticRegression())),
    ],
    ids=repr,
)
def test_the_tagger_contract(tagger):
    check_tagger(tagger)


def test_most_frequent_counts_weights_and_sets():
    X = [["the", "the", "the", "run"], ["run", "run"], ["emu"]]
    y = [["D", "D", "D", "N"], [{"N", "V"}, "V"], ["N"]]
    tagger = MostFrequentTagger().fit(X, y, sample_weight=[1, 2, 1])
    assert tagger.predict([["run", "unseen"]])[0] == ["V", "N"]
    np.testing.assert_allclose(tagger.predict_proba([["run"]])[0], [[0, 0.4, 0.6]])


def test_the_token_classifier_equals_its_classifier_on_flat_tokens():
    X, y = load_sample()
    phi = TokenFeatures().fit(X[::2])
    flat = SGDClassifier(random_state=0)
    tagger = make_pipeline(TokenFeatures(), TokenClassifier(flat)).fit(X[::2], y[::2])
    flat.fit(phi.transform(X[::2]).sparse, flatten(y[::2]))
    expected = flat.predict(phi.transform(X[1::2]).sparse)
    assert flatten(tagger.predict(X[1::2])) == list(expected)


def test_the_token_classifier_returns_valid_spans():
    X, y = load_sample("chunk")
    tagger = TokenClassifier(SGDClassifier(random_state=0)).fit(X, y)
    predicted = tagger.predict([sentence[::-1] for sentence in X])
    assert list(predicted) == list(convert_spans(predicted, "IOB2"))

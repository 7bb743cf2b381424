"""The default solver does as well as an exact one, whatever form the data takes."""

import numpy as np
import pytest
from sklearn_crfsuite import CRF

from skfort import CRFTagger
from skfort.benchmark import reference_features
from skfort.corpus import SCHEMES, TokenMatrix, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import DictFeatures
from skfort.io import read_conll
from skfort.metrics import tagging_score

X, CHUNKS = load_sample("chunk")
IDNER = "ner/indonesian-idner2k/{}.txt.gz"
GALICIAN = "ner/galician-sli/SLI_NERC_Galician_Gold_CoNLL.1.0.{}.gz"


def joined(rows, n_sequences):
    return [flatten(rows[start::n_sequences]) for start in range(n_sequences)]


def two_features(sentence):
    return [{"word": word.lower(), "suffix": word[-2:]} for word in sentence]


def age(random):
    value = random.uniform(18, 90)
    return {"bias": 1.0, "x": value}, value > 65


def age_without_a_bias(random):
    value = random.uniform(18, 90)
    return {"x": value}, value > 55


def year(random):
    value = random.uniform(1900, 2020)
    return {"bias": 1.0, "x": value}, int(value > 1950) + int(value > 2000)


def long_tail(random):
    value = random.lognormal(3, 3)
    return {"bias": 1.0, "x": value}, value > 10


def two_prices(random):
    price = random.normal(100, 20)
    other = price + random.normal()
    return {"bias": 1.0, "a": price, "b": other}, price > other


def on_some_tokens(random):
    if random.random() < 0.7:
        return {"bias": 1.0, "word": str(random.integers(30))}, "word"
    token, tag = age(random)
    return {**token, "is_number": True}, tag


def draw(token, n_sentences, seed):
    random = np.random.default_rng(seed)
    rows = [[token(random) for _ in range(10)] for _ in range(n_sentences)]
    return [[t for t, _ in row] for row in rows], [[str(t) for _, t in r] for r in rows]


@pytest.mark.parametrize(
    "token", [age, age_without_a_bias, year, long_tail, two_prices, on_some_tokens]
)
def test_a_threshold_on_real_values_is_found(token):
    tagger = CRFTagger().fit(*draw(token, 2000, 0))
    assert tagger.score(*draw(token, 500, 1)) >= 0.99


@pytest.mark.parametrize("n_columns", [1, 40])
def test_dense_values_far_from_zero_are_learnt_and_left_unchanged(n_columns):
    values = np.random.default_rng(0).normal(size=(4000, n_columns))
    y = np.where(values.sum(axis=1) > 0.5, "high", "low").reshape(-1, 10).tolist()
    matrix = TokenMatrix(y, dense=values + 100)
    assert CRFTagger().fit(matrix, y).score(matrix, y) > 0.97
    np.testing.assert_allclose(matrix.dense, values + 100, rtol=1e-6)


def test_a_stream_of_real_values_is_learnt_as_features_grow():
    tagger = CRFTagger()
    for seed in range(20):
        rows, tags = draw(age, 100, seed)
        rows[0][0][f"new{seed}"] = True
        tagger.partial_fit(rows, tags)
    assert tagger.score(*draw(age, 500, 99)) >= 0.98


def test_the_inspected_weights_explain_a_centred_feature():
    tagger = CRFTagger().fit(*draw(age_without_a_bias, 100, 0))
    scores = np.exp(tagger.start_weights_ + 54.5 * tagger.coef_[:, 0].astype(float))
    probabilities = tagger.predict_proba([[{"x": 54.5}]])[0][0]
    np.testing.assert_allclose(probabilities, scores / scores.sum(), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_the_unit_of_the_features_changes_no_tag(unit):
    matrix = DictFeatures().fit_transform(list(map(two_features, X)))
    scaled = TokenMatrix(X, sparse=matrix.sparse * unit)
    tags = [
        flatten(CRFTagger().fit(m[::2], CHUNKS[::2]).predict(m[1::2]))
        for m in (matrix, scaled)
    ]
    assert np.mean(np.equal(*tags)) > 0.99


@pytest.mark.parametrize("scheme", SCHEMES)
def test_one_long_sequence_teaches_as_much_as_its_sentences(scheme):
    dicts, y = list(map(reference_features, X)), convert_spans(CHUNKS, scheme)
    apart, together = (
        CRFTagger().fit(*train).score(dicts[1::2], y[1::2])
        for train in [(dicts[::2], y[::2]), (joined(dicts[::2], 1), joined(y[::2], 1))]
    )
    assert together > apart - 0.04


def test_spans_longer_than_a_piece_are_learnt():
    words = (["<", *["in"] * 150, ">"] + ["out"] * 20) * 10
    tags = (["B-X", *["I-X"] * 150, "E-X"] + ["O"] * 20) * 10
    tagger = CRFTagger().fit([words], [tags])
    assert tagger.predict([words])[0] == tags


def test_less_data_gets_more_passes():
    assert CRFTagger().fit(X, CHUNKS).n_iter_ == 20
    assert CRFTagger().fit(list(X) * 100, list(CHUNKS) * 100).n_iter_ == 4


def test_a_tokens_only_feature_is_never_hidden():
    words = [[{"word": word} for word in sentence] for sentence in X]
    weights = [CRFTagger(dropout=p).fit(words, CHUNKS).coef_ for p in (0, 0.5, None)]
    np.testing.assert_array_equal(weights[0], weights[1])
    np.testing.assert_array_equal(weights[0], weights[2])


@pytest.mark.parametrize("n_sequences", [30, 8, 1])
def test_real_sentences_may_be_joined(data_dir, n_sequences):
    train, test = (read_conll(data_dir / IDNER.format(s)) for s in ("train", "test"))
    train = [joined(rows, n_sequences) for rows in train]
    exact = CRFTagger(solver="lbfgs").fit(*train).score(*test)
    assert CRFTagger().fit(*train).score(*test) > exact - 0.01


@pytest.mark.parametrize(
    ("files", "features"),
    [
        (IDNER, two_features),
        ("crossner/music/{}.txt.gz", reference_features),
        (GALICIAN, reference_features),
    ],
)
def test_crfsuite_is_no_better_on_the_same_dicts(data_dir, files, features):
    (X, y), (X_test, y_test) = (
        read_conll(data_dir / files.format(subset)) for subset in ("train", "test")
    )
    X, y, X_test = [*map(features, X[:2000])], y[:2000], [*map(features, X_test)]
    peer = CRF(c2=0.1, max_iterations=100).fit(X, y)
    theirs = tagging_score(y_test, [peer.predict_single(s) for s in X_test])
    assert CRFTagger().fit(X, y).score(X_test, y_test) > theirs - 0.005


def test_rounding_errors_in_an_embedding_get_no_weight():
    random = np.random.default_rng(0)
    values = (
        random.normal(size=(200, 64)) * np.repeat([1, 1e-9], [4, 60])
        + np.eye(64)[0] * 3
    )
    y = np.where(values[:, 1] > 0, "high", "low").reshape(-1, 10).tolist()
    tagger = CRFTagger().fit(TokenMatrix(y, dense=values), y)
    values[:, 4:] = random.normal(size=(200, 60))
    assert tagger.score(TokenMatrix(y, dense=values), y) > 0.95

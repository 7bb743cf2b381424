"""Evidence beyond a plain entry: weights, stems, neighbours and context features."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin

from skfort import ContrastiveTagger, load, save
from skfort.contrastive._tagger._context import revise_unlisted
from skfort.corpus import TokenMatrix, build_dictionary, flatten
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.inference.lattice import Lexicon
from skfort.taggers import HMMTagger, IndexedText
from skfort.testing import check_tagger

X, Y = load_sample()
POOR = build_dictionary(X[:30], Y[:30])
COUNTS = {word: Counter() for word in flatten(X)}
for word, tag in zip(flatten(X), flatten(Y), strict=True):
    COUNTS[word][tag] += 1
guided_or_not = pytest.mark.parametrize("guide", [True, False])


def quick(dictionary, **options):
    return ContrastiveTagger(dictionary, ngram=2, max_iter=3, **options)


def probabilities(tagger, sentences):
    return np.vstack(tagger.predict_proba(sentences))


def test_it_passes_the_tagger_checks():
    check_tagger(quick(COUNTS, context_features=TokenFeatures(window=0)))


@guided_or_not
@pytest.mark.parametrize("heavy", ["N", "V"])
@pytest.mark.parametrize(
    ("entry", "token"), [("hm", "hm"), ("<num>", "12"), ("cafe\u0301", "caf\u00e9")]
)
def test_weights_decide_what_text_cannot(guide, heavy, entry, token):
    dictionary = {entry: {"N": 1, "V": 1, heavy: 4}, "absent": {"N", "V"}}
    for text in ([[token]] * 5, [["absent"]]):
        tagger = quick(dictionary, guide=guide).fit(text)
        assert tagger.predict([[token]])[0] == [heavy]


def test_counts_and_shares_give_the_same_tagger():
    shares = {w: {t: n / c.total() for t, n in c.items()} for w, c in COUNTS.items()}
    first, second = (probabilities(quick(d).fit(X[:50]), X) for d in (COUNTS, shares))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_equal_weights_are_a_set():
    equal = {word: dict.fromkeys(tags, 7) for word, tags in POOR.items()}
    first, second = (probabilities(quick(d).fit(X[:50]), X) for d in (POOR, equal))
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_weights_withstand_noise_that_ruins_a_set():
    random, tags = np.random.default_rng(0), sorted(set(flatten(Y)))
    noisy = {
        word: {str(tag): 0.3 * counts.total() for tag in random.choice(tags, 4)}
        | counts
        for word, counts in COUNTS.items()
    }
    sets = {word: set(entry) for word, entry in noisy.items()}
    weighted, plain = (quick(d).fit(X).score(X, Y) for d in (noisy, sets))
    assert weighted > max(0.9, plain + 0.1)


@pytest.mark.parametrize("make", [quick, HMMTagger])
def test_tags_of_little_or_no_weight_are_not_listed(make):
    dictionary = {"a": {"D": 100, "N": 1, "V": 10}, "b": {"D": 0}, "c": "N", "d": {}}
    fitted = make(dictionary).fit([["a", "b", "c"]]).dictionary_
    assert fitted.lookup(["a", "b"]).tolist() == [[True, False, True], [False] * 3]


def test_y_restores_a_tag_that_was_dropped_as_noise():
    tagger = quick({"hm": {"N": 100, "V": 1}}, learn_from_y=True)
    assert tagger.fit([["hm"]] * 9, [["V"]] * 9).predict([["hm"]])[0] == ["V"]


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "3", None])
def test_a_bad_weight_is_refused_with_its_word(weight):
    with pytest.raises(ValueError, match="'V' of 'hm' the weight"):
        quick({"hm": {"N": 1, "V": weight}}).fit([["hm"]])


def test_a_series_with_weights_may_not_repeat_a_word():
    with pytest.raises(ValueError, match="only once"):
        quick(pd.Series([{"N": 1}, {"V": 1}], ["hm", "hm"])).fit([["hm"]])


def test_an_unlisted_form_takes_the_tag_of_its_stem():
    tagger = quick({"blorka": "N", "frimpa": "V"}).fit([["blorka"], ["frimpa"]])
    forms = [["blorkas"], ["blorkum"], ["frimpas"], ["frimpum"]]
    assert flatten(tagger.predict(forms)) == ["N", "N", "V", "V"]


@pytest.mark.parametrize(("given", "tag"), [(None, "V"), ([1.0] * 12 + [0.0], "N")])
def test_revision_follows_the_listed_words_unless_y_forbids_it(given, tag):
    sentences = [["the", noun] for noun in "ab"] + [["to", verb] for verb in "cde"]
    text = IndexedText.of([*sentences, ["to", "new"]])
    entries = {"the": "D", "to": "P", "new": "NV"}
    entries |= dict.fromkeys("ab", "N") | dict.fromkeys("cde", "V")
    mask = np.array([[tag in entries[word] for tag in "DPNV"] for word in text.words])
    guesses = mask / mask.sum(axis=1, keepdims=True)
    wrong = np.array([1] * 11 + [0.9, 0.1])
    given = given and np.array(given)
    is_listed, rates = mask.sum(axis=1) == 1, np.full(4, 0.25)
    revised = revise_unlisted(
        text, Lexicon.from_mask(mask), wrong, guesses, rates, is_listed, given
    )
    np.testing.assert_array_equal(revised[:11], 1)
    assert revised[11 + "NV".index(tag)] > 0.6


class Oracle(TransformerMixin, BaseEstimator):
    """Stands in for an encoder: a noisy vector that depends on the token's true tag."""

    def __init__(self, scale=1.0):
        self.scale = scale

    def fit(self, X, y=None):
        assert y is None
        return self

    def transform(self, sentences):
        truth = dict(zip(map(tuple, X), Y, strict=True))
        tags = np.array(flatten(truth[tuple(sentence)] for sentence in sentences))
        vectors = np.tile(tags[:, None] == np.unique(flatten(Y)), 2)
        noise = np.random.default_rng(0).normal(0, 0.1, vectors.shape)
        return TokenMatrix(sentences, dense=self.scale * (vectors + noise))


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_context_features_of_any_scale_tag_new_text_better(scale):
    plain, helped = (
        quick(POOR, context_features=features).fit(X[:100])
        for features in (None, Oracle(scale))
    )
    errors = [1 - tagger.score(X[100:], Y[100:]) for tagger in (plain, helped)]
    assert errors[1] < errors[0] / 2
    pairs = zip(flatten(X), flatten(helped.predict(X)), strict=True)
    assert all(tag in POOR[word] for word, tag in pairs if word in POOR)


def test_context_features_keep_spans_valid():
    dictionary = {"in": "O", "York": "I-LOC", "New": "B-LOC"}
    tagger = quick(dictionary, context_features=TokenFeatures())
    tagger.fit([["in", "New", "York"]])
    assert tagger.predict([["in", "York"]])[0] == ["O", "B-LOC"]


def test_context_features_need_no_listed_word_in_the_text():
    tagger = quick({"absent": {"N", "V"}}, context_features=TokenFeatures()).fit(X[:5])
    np.testing.assert_allclose(probabilities(tagger, X[:9]).sum(axis=1), 1)


def test_weights_and_context_features_are_saved(tmp_path):
    tagger = quick(COUNTS, context_features=TokenFeatures()).fit(X[:30])
    save(tagger, tmp_path / "model.skops")
    again = load(tmp_path / "model.skops")
    np.testing.assert_array_equal(probabilities(again, X), probabilities(tagger, X))

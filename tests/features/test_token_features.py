import pickle
import unicodedata
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort import Sentence
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.features._token import _index, _values

NOTHING = {"word": False, "shape": False, "prefixes": 0, "suffixes": 0, "window": 0}


def named(matrix):
    """Return the set of feature names of each token."""
    names, rows = matrix.feature_names, matrix.sparse.tolil().rows
    return [set(names[row]) for row in rows]


def plainly(sentence, i):
    """The features of `TEMPLATES`, written the obvious way."""

    def at(offset, attribute):
        if not 0 <= i + offset < len(sentence):
            return "<s>" if offset < 0 else "</s>"
        return attribute(sentence[i + offset].lower())

    last = at(0, lambda w: w[-1:])
    return {
        "bias",
        f"form={sentence[i]}",
        f"prefix2={at(0, lambda w: w[:2])}",
        f"suffix2[-2]={at(-2, lambda w: w[-2:])}",
        f"word[+1]={at(1, str)}",
        f"word[-1]|suffix1|word[+3]={at(-1, str)}|{last}|{at(3, str)}",
    }


TEMPLATES = [
    "form",
    "prefix2",
    "suffix2[-2]",
    "word[1]",
    "word[-1] | suffix1 | word[+3]",
]
corpora = st.lists(st.lists(st.text("abAЖ😀 ", max_size=3), max_size=30), max_size=8)


@given(train=corpora, test=corpora, min_count=st.integers(1, 3))
def test_features_equal_those_written_the_obvious_way(train, test, min_count):
    def expected(corpus):
        return [plainly(s, i) for s in corpus for i in range(len(s))]

    counts = Counter(name for token in expected(train) for name in token)
    kept = {n for n in counts if "|" not in n or counts[n] >= min_count}
    phi = TokenFeatures(**NOTHING, templates=TEMPLATES, min_count=min_count)
    assert named(phi.fit_transform(train)) == [t & kept for t in expected(train)]
    assert sorted(phi.get_feature_names_out()) == sorted(kept)
    phi = pickle.loads(pickle.dumps(phi))
    assert named(phi.transform(test)) == [t & kept for t in expected(test)]


def test_a_corpus_of_many_batches_equals_its_sentences_one_by_one():
    X = load_sample()[0] * 4
    phi = TokenFeatures()
    whole = phi.fit_transform(X)
    for index in (0, 350, len(X) - 1):
        assert (whole[index].sparse != phi.transform([X[index]]).sparse).nnz == 0


@pytest.mark.parametrize(
    ("token", "shape", "word"),
    [
        ("Ωμέγας", "Xx", "ωμέγασ"),
        ("İstanbul", "Xx", "istanbul"),
        ("STRAßE", "XxX", "strasse"),
        ("हिन्दी", "c", "हिन्दी"),
        ("٣٫١٤", "d٫d", "٣٫١٤"),
        ("東京2020", "cd", "東京2020"),
        ("Ọ̀yọ́", "Xx", "ọ̀yọ́"),
        ("@jaxx", "@x", "@jaxx"),
        ("a\0b", "x*x", "a\ufffdb"),
    ],
)
def test_shapes_and_case_in_many_scripts(token, shape, word):
    phi = TokenFeatures(prefixes=0, suffixes=0, window=0)
    word = unicodedata.normalize("NFC", word)
    for form in ("NFC", "NFD"):
        matrix = phi.fit_transform([[unicodedata.normalize(form, token), "next"]])
        assert named(matrix)[0] == {"bias", f"shape={shape}", f"word={word}"}


@pytest.mark.parametrize(
    ("setting", "gone"),
    [
        ({"word": False}, "word"),
        ({"shape": False}, "shape"),
        ({"prefixes": 0}, "prefix"),
        ({"suffixes": 4}, "suffix5"),
        ({"window": 1}, "[-2]"),
        ({"window": 0}, "["),
        ({"neighbors": ()}, "suffix3["),
        ({"conjunctions": ()}, "|"),
    ],
)
def test_each_setting_removes_its_features(setting, gone):
    def templates(**setting):
        names = TokenFeatures(**setting).fit([["a", "b"]] * 2).get_feature_names_out()
        return " ".join(name.split("=")[0] for name in names)

    assert gone in templates()
    assert gone not in templates(**setting)


@pytest.mark.parametrize("repeats", [1, 100])
def test_extras_are_attributes(repeats):
    X = [Sentence(["can", "can"], extras={"pos": ["AUX", "VERB"]})] * repeats
    phi = TokenFeatures(**NOTHING, templates=["word|pos[+1]"], min_count=1)
    assert named(phi.fit_transform(X))[:2] == [
        {"bias", "word|pos[+1]=can|VERB"},
        {"bias", "word|pos[+1]=can|</s>"},
    ]
    with pytest.raises(ValueError, match=r"sentence 1 has no extras\['pos'\]"):
        phi.transform([X[0], ["bare"]])


def test_partial_fit_adds_columns_and_moves_none():
    X, _ = load_sample()
    phi = TokenFeatures(min_count=1).partial_fit(X[:100])
    before = phi.get_feature_names_out()
    after = phi.partial_fit(X[100:]).get_feature_names_out()
    np.testing.assert_array_equal(after[: len(before)], before)
    assert set(after) == set(TokenFeatures(min_count=1).fit(X).get_feature_names_out())


def test_a_stream_keeps_what_each_batch_would_and_seldom_rebuilds(monkeypatch):
    X, phi, expected = load_sample()[0], TokenFeatures(), set()
    for start in range(len(X)):
        expected.update(TokenFeatures().fit(X[start : start + 1]).index_)
    spy = Mock(wraps=_index.empty_slots)
    for module in (_index, _values):
        monkeypatch.setattr(module, "empty_slots", spy)
    for sentence in X:
        phi.partial_fit([sentence])
    assert spy.call_count < 25
    assert sorted(phi.get_feature_names_out()) == sorted(expected)
    assert named(phi.transform(X)) == named(
        pickle.loads(pickle.dumps(phi)).transform(X)
    )


@pytest.mark.parametrize(
    ("module", "kernel"), [(_index, "find_columns"), (_values, "_number_slices")]
)
def test_an_interrupted_partial_fit_leaves_no_trace(module, kernel, monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        getattr(module, kernel)(*arguments)
        raise KeyboardInterrupt

    X, _ = load_sample()
    phi, expected = (TokenFeatures().fit(X[:99]).partial_fit(X[99:150]) for _ in "ab")
    monkeypatch.setattr(module, kernel, interrupted)
    with pytest.raises(KeyboardInterrupt):
        phi.partial_fit(X[150:152])
    found = phi.partial_fit(X[151:]).transform(X)
    assert named(found) == named(expected.partial_fit(X[151:]).transform(X))


def test_shapes_are_the_same_in_a_long_text():
    words = ["Ωμέγα", "हिन्दी", "a\u200db", "3.14", "😀", "\ud83d", "漢字"]
    X = [[word + "x" * n + str(n) for word in words] for n in range(90)]
    phi = TokenFeatures(**NOTHING, templates=["shape"]).fit(X)
    assert named(phi.transform(X)) == [f for s in X for f in named(phi.transform([s]))]


@pytest.mark.parametrize(
    ("setting", "X", "error", "message"),
    [
        ({}, [["a"], "not split"], TypeError, "Sentence 1"),
        ({}, [["a"], ["b", 3]], TypeError, "Sentence 1 of X has the token 3"),
        ({}, [["a"] * 99, [{}]], TypeError, "Sentence 1"),
        ({"templates": ["word[x]"]}, [["a"]], ValueError, "Cannot read the template"),
        ({"templates": "word"}, [["a"]], TypeError, "templates"),
        ({"window": -1}, [["a"]], ValueError, "window"),
    ],
)
def test_bad_input_is_explained(setting, X, error, message):
    with pytest.raises(error, match=message):
        TokenFeatures(**setting).fit(X)

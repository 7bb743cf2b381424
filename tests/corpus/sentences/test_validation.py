import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skfort.corpus import (
    Sentence,
    TokenMatrix,
    check_aligned,
    check_sentences,
    check_weights,
    object_array,
    sentence_facts,
)

X = [["a", "cat"], ["dogs", "bark"]]
OFFSETS = np.array([0, 2, 3])


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        np.array,
        object_array,
        TokenMatrix,
        lambda X: list(TokenMatrix(X)),
        lambda X: map(tuple, X),
        lambda X: pd.Series(X, index=[7, 3]),
        lambda X: pd.DataFrame({"anything": X}),
        lambda X: pd.DataFrame({"id": [1, 2], "Tokens": map(np.array, X)}),
    ],
)
def test_containers_read_alike(container):
    sentences = check_sentences(container(X))
    assert sentences == X
    assert type(sentences[0][0]) is str


@pytest.mark.parametrize("bad", ["a cat", None, 3, {"a": X}, sparse.eye_array(2)])
def test_what_is_no_corpus_is_refused(bad):
    with pytest.raises(TypeError, match="X must hold one list of tokens a sentence"):
        check_sentences(bad)


@pytest.mark.parametrize("bad", ["a cat", b"cat", None, np.nan, {"a", "cat"}])
def test_what_is_no_sentence_is_refused_with_its_index(bad):
    with pytest.raises(TypeError, match=r"Sentence 2 of X is .* not a list of tokens"):
        check_sentences([*X, bad])


@pytest.mark.parametrize("bad", [None, np.nan, 3, ("cat", "NN"), {"word": "cat"}])
def test_what_is_no_token_is_refused_with_its_sentence(bad):
    with pytest.raises(TypeError, match="Sentence 2 of X has the token"):
        check_sentences([*X, ["a", bad]])


def test_columns_become_facts_extras_and_meta():
    frame = pd.DataFrame(
        {
            "tokens": X,
            "Domain": ["news", None],
            "language": ["nan", "eng"],
            "lemma": [["a", "cat"], ["dog", "bark"]],
            "id": ["s1", "s2"],
        },
        index=[5, 2],
    )
    first, second = check_sentences(frame)
    assert (first.domain, first.language, second.domain) == ("news", "nan", None)
    assert (second.extras, second.meta) == ({"lemma": ["dog", "bark"]}, {"id": "s2"})


def test_columns_do_not_change_the_sentences_in_the_frame():
    sentence = Sentence(["hi"], domain="chat", task="pos")
    frame = pd.DataFrame({"tokens": [sentence], "domain": ["news"], "n": [[1]]})
    (read,) = check_sentences(frame)
    assert (read.domain, read.task) == ("news", "pos")
    assert (sentence.domain, sentence.extras) == ("chat", {})


def test_a_frame_must_name_its_token_column():
    with pytest.raises(ValueError, match=r"Rename the one .* to 'tokens'"):
        check_sentences(pd.DataFrame({"a": X, "b": X}))


def test_plain_lists_have_no_facts():
    sentences = [Sentence(["hi"], domain="chat"), ["hi"]]
    assert sentence_facts(sentences, "domain") == ["chat", None]


def test_a_missing_sentence_is_refused():
    with pytest.raises(ValueError, match="X has 2 sentences, but y has 1"):
        check_aligned([["N", "V"]], OFFSETS)


def test_lengths_that_cancel_out_are_refused_at_the_first():
    with pytest.raises(ValueError, match="Sentence 0 has 2 tokens in X, but 1 tags"):
        check_aligned([["N"], ["V", "N"]], OFFSETS)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (None, [1, 1, 1]),
        (np.array([2, 3]), [2, 2, 3]),
        (pd.Series([2, 3], index=[1, 0]), [2, 2, 3]),
        ([np.array([0, 0.5]), 3], [0, 0.5, 3]),
    ],
)
def test_weights_are_spread_over_tokens(weights, expected):
    assert check_weights(weights, OFFSETS).tolist() == expected


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, 1], "X has 2 sentences, but sample_weight has 3"),
        (2.0, "X has 2 sentences"),
        ([[1], 1], "Sentence 0 has 2 tokens in X, but 1 weights"),
        ([1, -1], "Sentence 1 has the weight -1"),
        ([1, np.nan], "Sentence 1 has the weight nan"),
        ([[1, np.inf], 1], "Sentence 0 has the weight inf"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, OFFSETS)

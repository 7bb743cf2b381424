import pickle
from collections import Counter

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, SideData
from skfort.datasets import load_sample
from skfort.features import DistributionalFeatures, TokenFeatures
from skfort.testing import check_tagger


def split(*texts):
    return [text.split() for text in texts]


def active(phi, sentence, position):
    matrix = phi.transform([sentence])
    return set(matrix.feature_names[matrix.sparse[[position]].indices])


def test_vectors_keep_the_angles_of_pointwise_mutual_information():
    X = split("a b c", "a c c b", "b a", "c a b b")
    pairs = Counter()
    for sentence in X:
        padded = ["", *sentence, ""]
        for left, word, right in zip(padded, sentence, padded[2:], strict=False):
            pairs.update([(word, ("left", left)), (word, ("right", right))])
    contexts = sorted({context for _, context in pairs})
    counts = np.array([[pairs[word, c] for c in contexts] for word in "abc"])
    shares = counts.sum(0) ** 0.75 / np.sum(counts.sum(0) ** 0.75)
    rows = np.log(np.maximum(counts / np.outer(counts.sum(1), shares), 1))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    vectors = DistributionalFeatures(window=0).fit(X).transform([list("abc")]).dense
    np.testing.assert_allclose(vectors @ vectors.T, rows @ rows.T, atol=1e-5)


def test_the_window_stops_at_a_sentence_s_edge():
    phi = DistributionalFeatures(n_components=2, min_count=1).fit(split("a b", "b c"))
    a, b = phi.vectors_[phi.words_.lookup(["a", "b"])]
    none = np.zeros(2)
    expected = [[none, a, b], [a, b, none], [none, b, none], [b, none, none]]
    dense = phi.transform(split("a B", "b unseen")).dense
    np.testing.assert_array_equal(dense, np.reshape(expected, (4, 6)))


@pytest.mark.parametrize("options", [{}, {"dense": False, "n_clusters": (4,)}])
def test_unlabelled_text_teaches_words_that_have_no_tags(options):
    def uses(nouns, verbs):
        return [["the", noun, "will", verb] for noun in nouns for verb in verbs]

    X, y = [["cat"], ["dog"], ["run"], ["eat"]] * 5, [["N"], ["N"], ["V"], ["V"]] * 5
    text = uses(["cat", "dog", "wug", "fep"], ["run", "eat", "zib", "gom"])
    tagger = make_pipeline(DistributionalFeatures(**options), CRFTagger())
    tagger.fit(X, y, distributionalfeatures__target=SideData(text))
    rows = np.vstack(tagger.predict_proba([["wug"], ["fep"], ["zib"], ["gom"]]))
    np.testing.assert_allclose(rows[:, 1], [0, 0, 1, 1], atol=0.3)


def test_a_family_reaches_a_form_that_was_never_seen():
    words = split("walked walking talked talking jumped table")
    phi = DistributionalFeatures().fit(words)
    assert "family=ing>ed" in active(phi, ["jumping"], 0)
    assert "family=ing>ed" not in active(phi, ["during"], 0)


def test_case_habits_ignore_first_words_and_headlines():
    X = split(
        *(f"Rain fell in Oslo on day {number}" for number in range(3)),
        "Rain Fell All Day",
    )
    phi = DistributionalFeatures().fit(X)
    assert "habit=always" in active(phi, ["oslo"], 0)
    assert "habit=never" in active(phi, ["Fell"], 0)
    assert "habit|case|case[-1]=unknown|title|lower" in active(phi, ["a", "Rain"], 1)


def test_repeated_sentences_count_once():
    X, _ = load_sample()
    once = DistributionalFeatures().fit(X)
    twice = pickle.loads(
        pickle.dumps(DistributionalFeatures().fit(X, target=SideData(X)))
    )
    np.testing.assert_array_equal(once.transform(X).dense, twice.transform(X).dense)


@pytest.mark.parametrize("X", [[], [[]], [["a"]], [["a", "a"]]])
def test_tiny_corpora_give_every_column_a_name(X):
    phi = DistributionalFeatures(TokenFeatures(), n_clusters=(3,)).fit(X)
    matrix = phi.transform([["a", "b"], []])
    assert len(set(phi.get_feature_names_out())) == matrix.n_features


def test_bad_input_is_explained():
    with pytest.raises(TypeError, match="SideData"):
        DistributionalFeatures().fit([["a"]], target=[["b"]])
    with pytest.raises(ValueError, match="target is empty"):
        DistributionalFeatures().fit([["a"]], target=SideData([]))
    with pytest.raises(TypeError, match="Sentence 0 of target"):
        DistributionalFeatures().fit([["a"]], target=SideData(["not split"]))
    with pytest.raises(ValueError, match="n_clusters"):
        DistributionalFeatures(n_clusters=(0,)).fit([["a"]])


def test_a_pipeline_keeps_the_tagger_contract():
    tagger = make_pipeline(DistributionalFeatures(TokenFeatures()), CRFTagger())
    check_tagger(tagger, params={"target": SideData(load_sample()[0][51:70])})

"""Why a token got its tag."""

import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, DomainRobustTagger, EntityRecognizer, SideData
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.inspection import explain
from skfort.taggers import TokenClassifier

X, POS = load_sample()
CHUNKS = load_sample("chunk")[1]
FINE = [
    [f"{t}|{w[-1]}" for w, t in zip(*row, strict=True)]
    for row in zip(X, POS, strict=True)
]
SENTENCE = ["the", "zorb", "flies"]


@pytest.mark.parametrize("y", [POS, CHUNKS, FINE], ids=["plain", "spans", "pruned"])
def test_the_contributions_sum_to_the_log_odds_of_the_two_taggings(y):
    tagger = CRFTagger().fit(X, y)
    (best, chance), *others = tagger.predict_n_best([SENTENCE], 300)[0]
    for i in range(y is FINE, 3):  # For "the", all other tags are pruned.
        rival, other = next(own for own in others if own[0][i] != best[i])
        table = explain(tagger, SENTENCE, i)
        assert (table.attrs["tag"], table.attrs["runner_up"]) == (best[i], rival[i])
        margin = pytest.approx(math.log(chance / other), abs=1e-3)
        assert table["contribution"].sum() == margin
        assert table.attrs["margin"] == margin


def test_a_feature_contributes_the_difference_of_its_weights():
    model = make_pipeline(TokenFeatures(), CRFTagger()).fit(X, POS)
    table, weights = explain(model, SENTENCE, 0), model[-1].state_features_
    own, other = (
        weights.get(("word=the", table.attrs[k]), 0) for k in ("tag", "runner_up")
    )
    assert table.set_index("reason").loc["word=the", "contribution"] == pytest.approx(
        own - other
    )
    assert np.all(np.diff(table["contribution"].abs()) <= 0)


def test_a_crf_inside_other_estimators_is_found():
    tagger = DomainRobustTagger().fit(X[:60], POS[:60], target=SideData(X[60:90]))
    table = explain(tagger, SENTENCE, -3)
    assert table.attrs["tag"] == tagger.predict([SENTENCE])[0][0]
    assert {"token__word=the", "usage__vector=0"} <= set(table["reason"])


def test_a_recognizer_explains_the_word_at_a_character():
    pytest.importorskip("icu4py")
    recognizer = EntityRecognizer().fit(["Ann left Oslo."] * 6, [[(9, 13, "LOC")]] * 6)
    facts = explain(recognizer, "Hi. Bo left Oslo.", 13).attrs
    assert (facts["word"], facts["tag"]) == ("Oslo", "S-LOC")
    with pytest.raises(ValueError, match="no word at character 3"):
        explain(recognizer, "Hi. Bo", 3)


def test_any_other_tagger_shows_the_neighbour_that_decides():
    text, y = [["to", "fly", "x"], ["a", "fly", "x"]] * 10, [[*"TVX"], [*"DNX"]] * 10
    table = explain(TokenClassifier(LogisticRegression()).fit(text, y), text[0], 1)
    assert (table.attrs["tag"], table.attrs["runner_up"], table["word"][0]) == (
        "V",
        "N",
        "to",
    )


@pytest.mark.parametrize("i", [3, -4, "zorb"])
def test_a_position_outside_the_sentence_is_refused(i):
    with pytest.raises(ValueError, match="one of the 3 tokens"):
        explain(CRFTagger(max_iter=1).fit(X[:9], POS[:9]), SENTENCE, i)

"""The sample, translated into a made-up language, gets its tags back."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.frozen import FrozenEstimator

from skfort import (
    ContrastiveTagger,
    CRFTagger,
    ParallelTextTagger,
    Sentence,
    SideData,
)
from skfort.corpus import convert_spans, flatten, object_array
from skfort.datasets import load_sample
from skfort.multilingual._parallel_text._gaps import look_like_names
from skfort.multilingual._parallel_text._spelling import learn_spelling, respell
from skfort.signals import Categories, project_tags
from skfort.taggers import MostFrequentTagger
from skfort.testing import check_tagger

X, Y = load_sample()
X = [list(sentence) for sentence in X]
GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωςχυζ")


def translate(sentence):
    return [word.lower().translate(GREEK) for word in sentence]


FOREIGN = [*map(translate, X)]
PAIRS = list(zip(X, FOREIGN, strict=True))


def fit(pairs=PAIRS, y=Y, target=None, **parameters):
    tagger = ParallelTextTagger(**parameters)
    return tagger.fit(X, y, parallel=SideData(pairs), target=target)


@pytest.fixture(scope="module")
def tagger():
    return fit()


def test_it_keeps_the_contract():
    quick = CRFTagger(max_iter=2)
    pairs = [(words, [f"{word}o" for word in words]) for words in X[:12]]
    check_tagger(ParallelTextTagger(quick, quick), params={"parallel": SideData(pairs)})


def test_projection_tags_a_language_that_the_source_cannot_read(tagger):
    assert (
        tagger.score(FOREIGN, Y) > 0.8 > 0.5 > CRFTagger().fit(X, Y).score(FOREIGN, Y)
    )
    assert tagger.transfer_weight_ == 0
    assert tagger.transfer_ is None


def test_a_tagger_that_knows_the_language_tags_words_that_the_translation_lacks():
    bilingual = FrozenEstimator(CRFTagger().fit(X + FOREIGN, [*Y, *Y]))
    alone, both = fit(PAIRS[:50]), fit(PAIRS[:50], transfer=bilingual)
    assert both.agreement_ > 0.8
    assert both.score(FOREIGN[50:], Y[50:]) > alone.score(FOREIGN[50:], Y[50:]) + 0.15


def test_a_source_that_knows_the_language_better_keeps_its_say():
    bilingual = CRFTagger().fit(X + FOREIGN, [*Y, *Y])
    tagger = fit(PAIRS[:50], source=FrozenEstimator(bilingual), transfer=CRFTagger())
    assert tagger.transfer_ is bilingual


def test_the_dictionary_serves_a_contrastive_tagger(tagger):
    dictionary = tagger.dictionary_
    assert list(dictionary["τηε"]) == ["DET"]
    assert (
        ContrastiveTagger(dictionary, max_iter=5).fit(FOREIGN).score(FOREIGN, Y) > 0.7
    )


def test_digits_are_tagged_though_the_translation_has_none():
    pairs = [pair for pair in PAIRS if not any(map(str.isdigit, "".join(pair[0])))]
    digits = [[str(number)] for number in range(100, 200)]
    tagger = ParallelTextTagger().fit(
        X + digits, [*Y, *[["NUM"]] * 100], parallel=SideData(pairs)
    )
    assert tagger.predict([[*FOREIGN[0][:2], "907"]])[0][-1] == "NUM"


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES", "IOB1"])
def test_spans_are_projected_in_the_scheme_of_y(scheme):
    y = convert_spans(load_sample("chunk")[1], scheme)
    tagger = fit(y=y, target=SideData(FOREIGN[:20]))
    predicted = tagger.predict(FOREIGN)
    assert predicted.tolist() == convert_spans(predicted, scheme).tolist()
    assert tagger.score(FOREIGN, y) > 0.6


def test_names_of_the_source_are_found_though_the_translation_lacks_them():
    people = [["Ann", "Lee"], ["Bob", "Ray"], ["Eve", "Kim"], ["Tom", "Fox"]]
    verbs = ["saw", "met", "called", "heard"]
    source = [["we", verb, *name, "today"] for verb in verbs for name in people]
    y = [["O", "O", "B-PER", "I-PER", "O"]] * len(source)
    pairs = [
        (["we", verb, name, "today"], ["tey", translate([verb])[0], name, "nun"])
        for verb in verbs
        for name in ("Ann", "Bob")
    ]
    tagger = ParallelTextTagger().fit(source, y, parallel=SideData(pairs))
    predicted = tagger.estimator_.predict([["tey", "μετ", "Awa", "Sy", "nun"]])
    assert predicted[0] == ["O", "O", "B-PER", "I-PER", "O"]


def test_sources_of_one_translation_share_its_vote():
    links = csr_array(np.diag([1, 0.5, 1]))
    categories = Categories(object_array(["N", "V"]), None)
    probabilities = np.array([[1, 0], [0, 1], [0, 1.0]])
    sides = [["walk"], ["go"], ["run"]], [["dox"], ["dox"], ["daw"]]
    projection = project_tags(*sides, links, probabilities, categories)
    assert projection.sentences == [["dox"], ["daw"]]
    np.testing.assert_allclose(projection.votes, [[0.5, 0.25], [0, 1]])


def test_a_span_survives_a_reversed_word_order_and_stays_apart_from_the_next():
    categories = Categories(object_array(["B-NP", "I-NP", "O"]), "IOB2")
    links = csr_array(np.eye(3)[[1, 0, 2]])
    sides = [["old", "men", "tea"]], [["góor", "mag", "attaaya"]]
    projection = project_tags(*sides, links, np.eye(3)[[0, 1, 0]], categories)
    assert projection.tags() == [["B-NP", "I-NP", "B-NP"]]


def test_an_old_spelling_is_rewritten_as_the_target_spells():
    old = [(one, [w.replace("ε", "é") for w in other]) for one, other in PAIRS]
    tagger = fit(old, target=SideData(FOREIGN))
    assert tagger.spelling_ == {"é": "ε"}
    assert "τηε" in tagger.dictionary_
    assert respell([["Çure", "eta"]], {"ç": "z"}) == [["Zure", "eta"]]
    assert learn_spelling(X[:50], X[50:]) == {}


def test_a_capital_at_the_start_of_a_sentence_is_no_sign_of_a_name():
    text = [["Awa", "saw", "Awa", ".", "Then", "uJesu"], ["NO", "WAY"], []]
    assert np.array(flatten(text))[look_like_names(text)].tolist() == [
        "Awa",
        "Awa",
        "uJesu",
    ]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([pair[::-1] for pair in PAIRS], "swapped"),
        ([([w[::-1] for w in other], other) for other in FOREIGN], "not in the lang"),
    ],
)
def test_a_first_side_in_another_language_is_refused(pairs, message):
    with pytest.raises(ValueError, match=message):
        fit(pairs)


def test_the_languages_of_sentences_show_swapped_sides_in_a_short_text():
    english, wolof = Sentence(["go"], language="en"), Sentence(["dem"], language="wol")
    with pytest.raises(ValueError, match="swapped"):
        ParallelTextTagger().fit([english], [["V"]], SideData([(wolof, english)]))


def test_missing_or_bare_pairs_are_refused():
    with pytest.raises(ValueError, match=r"parallel=SideData\(pairs\)"):
        ParallelTextTagger().fit(X, Y)
    with pytest.raises(TypeError, match="parallel=SideData"):
        ParallelTextTagger().fit(X, Y, parallel=PAIRS)


def test_a_translation_that_is_too_short_to_align_is_refused():
    with pytest.raises(ValueError, match="longer"):
        fit([(["a", "dog"], ["een", "hond"])])


def test_other_taggers_serve_as_source_and_estimator():
    tagger = fit(source=MostFrequentTagger(), estimator=MostFrequentTagger())
    assert tagger.score(FOREIGN, Y) > 0.7


def test_torch_is_not_imported():
    code = """
import sys, skfort
pairs = skfort.SideData([(["a"], ["een"]), (["dog"], ["hond"])] * 9)
skfort.ParallelTextTagger().fit([["a", "dog"]], [["D", "N"]], pairs).predict([["een"]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)

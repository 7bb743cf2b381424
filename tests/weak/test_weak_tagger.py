"""WeakTagger learns from sources, goes beyond them, and composes with the rest."""

import pickle
from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

from skfort import (
    CRFTagger,
    DistilledTagger,
    EncoderTagger,
    EntityRecognizer,
    Sentence,
    SideData,
    WeakTagger,
    load,
    save,
)
from skfort.corpus import convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import DistributionalFeatures, ToDicts, TokenFeatures
from skfort.signals import GazetteerLabeler, LabelModel, RegexLabeler, merge_annotations
from skfort.testing import check_tagger

NAMES = ["".join(parts) for parts in product("BDKLMT", "aeio", ["rn", "lto", "sk"])]
TOWNS, PEOPLE = NAMES[::2], [f"{name} {name[::-1].title()}" for name in NAMES[1::2]]


def corpus(towns, people):
    X, y = [], []
    for town, person in zip(towns, people, strict=True):
        X += [["we", "flew", "to", town, "today"], ["ask", *person.split(), "first"]]
        y += [["O", "O", "O", "B-LOC", "O"], ["O", "B-PER", "I-PER", "O"]]
        X += [["the", "bath", "is", "warm"]]
        y += [["O"] * 4]
    return X, y


X, y = corpus(TOWNS[:24], PEOPLE[:24])
NEW, NEW_TAGS = corpus(TOWNS[24:], PEOPLE[24:])
LISTED = {"LOC": TOWNS[:24], "PER": PEOPLE[:24]}
SOURCES = [("names", GazetteerLabeler(LISTED))]
BAD = ("bad", GazetteerLabeler({"bath": "LOC"}))


@pytest.fixture(scope="module")
def tagger():
    return WeakTagger(SOURCES).fit(X)


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
def test_check_tagger():
    sentences, tags = load_sample("chunk")
    phrases = dict.fromkeys(["we", "it", "I", "you"], "NP") | {"in": "PP", "of": "PP"}
    weak, raw = WeakTagger([("words", GazetteerLabeler(phrases))]), load_sample()[0]
    check_tagger(
        weak, sentences[::20], tags[::20], params={"target": SideData(raw[1::50])}
    )


def test_names_that_no_source_lists_are_found(tagger):
    assert set(flatten(GazetteerLabeler(LISTED).fit(X).predict(NEW))) == {"O"}
    assert tagger.predict(NEW).tolist() == NEW_TAGS


def test_a_listed_name_is_found_where_the_estimator_alone_misses_it():
    sources = [("names", GazetteerLabeler(LISTED | {"LOC": [*LISTED["LOC"], "ely"]}))]
    weak, text = WeakTagger(sources).fit(X), [["the", "ely", "is", "warm"]]
    assert weak.estimator_.predict(text)[0] == ["O"] * 4
    assert weak.predict(text)[0] == ["O", "B-LOC", "O", "O"]


def test_context_decides_between_sources_that_disagree():
    sources = [
        (name, GazetteerLabeler(LISTED | {kind: [*LISTED[kind], "Jo Lee", "Paris"]}))
        for name, kind in [("atlas", "LOC"), ("register", "PER")]
    ]
    weak = WeakTagger(sources).fit(X)
    assert weak.predict([["ask", "Jo", "Lee", "first"]])[0] == y[1]
    assert weak.predict([["we", "flew", "to", "Paris", "today"]])[0] == y[0]


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
def test_gold_sentences_overrule_a_wrong_source():
    weak = WeakTagger([*SOURCES, BAD]).fit(X[:36], y[:36], target=SideData(X[36:]))
    assert weak.predict(NEW).tolist() == NEW_TAGS


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
def test_with_a_useless_source_it_is_the_plain_tagger():
    sentences, tags = load_sample("chunk")
    gold, raw = (sentences[::2], tags[::2]), sentences[1::2]
    sources = [("bad", GazetteerLabeler(["the", "and", "is"], label="PP"))]
    weak = WeakTagger(sources).fit(*gold, target=SideData(raw))
    assert not weak.uses_sources_
    assert weak.predict(raw).tolist() == CRFTagger().fit(*gold).predict(raw).tolist()


def test_a_short_form_follows_its_long_form_in_its_own_document(tagger):
    name = PEOPLE[0].split()
    short = name[0][0] + name[1][0]
    defining = ["ask", *name, "(", short, ")", "first"]
    using, other = ["the", short, "is", "warm"], ["ask", *name, "(", "XY", ")"]
    text = [
        Sentence(tokens, meta={"document": document})
        for tokens, document in [(defining, 1), (using, 1), (using, 2), (other, 2)]
    ]
    tags = tagger.predict(text)
    assert (tags[0][4], tags[1][1]) == ("B-PER", "B-PER")
    assert "B-PER" not in (tags[2][1], tags[3][4])


@pytest.mark.parametrize("scheme", ["BIOES", "IOB1", "IOE2", "IO"])
@pytest.mark.parametrize("n_gold", [3, 36])
def test_predictions_follow_the_scheme_and_spelling_of_the_gold_tags(scheme, n_gold):
    def written(tags):
        recased = [[tag[:3] + tag[3:].lower() for tag in row] for row in tags]
        return convert_spans(recased, scheme).tolist()

    weak = WeakTagger(SOURCES).fit(X[:n_gold], written(y)[:n_gold], target=SideData(X))
    assert weak.predict(NEW).tolist() == written(NEW_TAGS)


def test_a_type_that_the_gold_tags_lack_is_learnt_from_the_sources():
    weak = WeakTagger(SOURCES).fit(X[::3], y[::3], target=SideData(X[1::3]))
    assert weak.predict(X[1::3]).tolist() == y[1::3]


@pytest.mark.parametrize(
    "estimator",
    [
        CRFTagger(scheme="BILOU"),
        CRFTagger(features=DistributionalFeatures(TokenFeatures(), n_components=2)),
        make_pipeline(TokenFeatures(), ToDicts(), CRF()),
    ],
)
@pytest.mark.parametrize("gold", [None, y])
def test_any_tagger_is_an_estimator(estimator, gold):
    assert WeakTagger(SOURCES, estimator).fit(X, gold).predict(NEW).tolist() == NEW_TAGS


def test_partial_and_weightless_gold_tags_are_filled_in():
    partial = [[None if tag == "I-PER" else tag for tag in row] for row in y]
    partial[0] = ["B-PER"] * 5
    weights = [0] + [1] * (len(X) - 1)
    assert WeakTagger(SOURCES).fit(X, partial, weights).predict(X).tolist() == y


def crowd():
    workers = {
        name: [["O"] * len(row) if i % 7 == lazy else row for i, row in enumerate(y)]
        for lazy, name in enumerate(["first", "second", "third"])
    }
    return merge_annotations(workers, X)


def test_annotations_are_sources_and_may_be_absent_later():
    weak = WeakTagger().fit([*crowd(), *NEW[:6]])
    assert weak.predict(crowd()).tolist() == y
    assert weak.predict(NEW).tolist() == NEW_TAGS
    strange = merge_annotations({"new": [["B-ORG"] * len(s) for s in NEW]}, NEW)
    np.testing.assert_allclose(
        *(np.vstack(weak.predict_proba(text)) for text in (NEW, strange))
    )


def test_the_estimator_breaks_ties_when_tags_are_merged():
    cues = [("visit", "LOC"), ("ask", "PER")] * 36
    text = [[cue, name] for (cue, _), name in zip(cues, NAMES, strict=True)]
    gold = [["O", f"B-{kind}"] for _, kind in cues]
    slips = [*gold[3::-1], *gold[4:]]  # The first four names get the other type.
    first, second = slips[:2] + gold[2:], gold[:2] + slips[2:]
    text = merge_annotations({"first": first, "second": second}, text)
    assert LabelModel().fit_predict(text).tolist() != gold
    assert WeakTagger().fit_predict(text, target=SideData(NEW)).tolist() == gold


def test_a_type_that_first_occurs_at_predict_is_named():
    def firms(sentence):
        return [(1, 2, "ORG")] * ("Acme" in sentence)

    with pytest.warns(UserWarning, match="matches nothing"):
        weak = WeakTagger([*SOURCES, ("firms", firms)]).fit(X)
    with pytest.warns(UserWarning, match="'B-ORG', which is ignored"):
        assert len(weak.predict([["ask", "Acme"]])[0]) == 2


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
@pytest.mark.parametrize("n_gold", [3, 36])
def test_a_listed_name_is_found_whatever_its_type_and_length(scheme, n_gold):
    listed = LISTED | {"LOC": [*LISTED["LOC"], "ely on sea"], "ORG": ["Acme"]}
    weak = WeakTagger([("names", GazetteerLabeler(listed))])
    weak.fit(X[:n_gold], convert_spans(y[:n_gold], scheme), target=SideData(X))
    text = [["the", "ely", "on", "sea", "is", "warm"], ["ask", "Acme", "first"]]
    tags = [["O", "B-LOC", "I-LOC", "I-LOC", "O", "O"], ["O", "B-ORG", "O"]]
    assert weak.predict(text).tolist() == convert_spans(tags, scheme).tolist()


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
@pytest.mark.parametrize("n_gold", [3, 36])
def test_a_pattern_adds_a_type_that_the_gold_tags_leave_as_o(n_gold):
    weak = WeakTagger([*SOURCES, ("days", RegexLabeler({"today": "DATE"}))])
    merged = weak.fit_predict(X, y[:n_gold] + [[None] * len(s) for s in X[n_gold:]])
    assert (merged[0], merged[-3]) == (y[0], [*y[0][:4], "B-DATE"])
    assert weak.predict(NEW[:2]).tolist() == [[*y[0][:4], "B-DATE"], y[1]]


def test_a_source_that_calls_a_gold_type_by_another_name_is_named():
    weak = WeakTagger([("towns", GazetteerLabeler(TOWNS))])
    with pytest.warns(UserWarning, match="'towns' gives the type 'ENTITY'.*is 'LOC'"):
        weak.fit(X, y)
    assert weak.predict(NEW).tolist() == NEW_TAGS


def test_probabilities_and_confidences_agree(tagger):
    probabilities = tagger.predict_proba(NEW[:1])[0]
    (span,) = tagger.predict_spans(NEW[:1])[0]
    assert (span.start, span.end, span.label) == (3, 4, "LOC")
    assert 0.5 < span.confidence <= probabilities[3, [*tagger.classes_].index("B-LOC")]


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
def test_a_search_sets_and_drops_sources():
    lower = [[word.lower() for word in sentence] for sentence in X]
    grid = {"names__case": ["exact", "ignore"], "bad": [BAD[1], "drop"]}
    weak, raw = WeakTagger([*SOURCES, BAD]), SideData(X[:3] + lower[3:])
    search = GridSearchCV(weak, grid, cv=[([0], [3, 4, 5])], refit=False)
    search.fit(lower, y, target=raw)
    assert search.best_params_ == {"names__case": "ignore", "bad": "drop"}
    assert search.best_score_ == 1


@pytest.mark.filterwarnings("ignore:The source .* matches nothing")
@pytest.mark.parametrize(
    ("sources", "text", "message"),
    [
        (None, X, "There is no source"),
        ([("names", "drop")], X, "There is no source"),
        (SOURCES, NEW, "The sources mark nothing"),
        (SOURCES, [[]], "no tokens"),
        (GazetteerLabeler(LISTED), X, "sources must be"),
    ],
)
def test_what_cannot_be_learnt_from_is_named(sources, text, message):
    with pytest.raises((TypeError, ValueError), match=message):
        WeakTagger(sources).fit(text)


def documents(sentences):
    return [" ".join(sentence) + "." for sentence in sentences]


def test_entities_are_learnt_from_raw_documents_alone():
    pytest.importorskip("icu4py")
    recognizer = EntityRecognizer(WeakTagger(SOURCES)).fit(documents(X))
    assert recognizer.classes_.tolist() == ["LOC", "PER"]
    (town,), (person,), nothing = recognizer.predict(documents(NEW[:3]))
    assert (town.text, town.label, person.text) == (TOWNS[24], "LOC", PEOPLE[24])
    assert nothing == []
    with pytest.raises(ValueError, match="requires y"):
        EntityRecognizer().fit(documents(X))


def after_ask(sentence):
    return [(1, 3, "PER")] if sentence[0] == "ask" else []


@pytest.mark.parametrize("has_spans", [False, True])
def test_a_student_needs_no_sources(has_spans, tmp_path):
    pytest.importorskip("icu4py")
    teacher = WeakTagger([*SOURCES, ("rule", after_ask)])
    spans = [[(11, 11 + len(town), "LOC")] for town in TOWNS[:4]] if has_spans else None
    recognizer = EntityRecognizer(DistilledTagger(teacher, CRFTagger()))
    recognizer.fit(documents(X[:12:3]), spans, target=SideData(documents(X[12:])))
    save(recognizer, tmp_path / "student.skops")
    loaded = load(tmp_path / "student.skops")  # It would refuse the function.
    (town,), (person,) = loaded.predict(documents(NEW[:2]))
    assert (town.label, person.label) == ("LOC", "PER")
    assert 0.5 < town.confidence < 1
    assert loaded.classes_.tolist() == ["LOC", "PER"]
    assert b"Gazetteer" not in pickle.dumps(loaded)


@pytest.mark.parametrize("n_gold", [0, 36])
def test_an_encoder_is_an_estimator(tiny_encoder, n_gold):
    pytest.importorskip("skorch")
    encoder = EncoderTagger(tiny_encoder, max_epochs=1)
    gold = [row if i < n_gold else [None] * len(row) for i, row in enumerate(y)]
    weak = WeakTagger(SOURCES, encoder).fit(X, gold)
    assert isinstance(weak.estimator_, EncoderTagger)
    assert weak.score(X, y) > 0.9


@pytest.mark.filterwarnings("ignore::skfort._utils.InputWarning")
@pytest.mark.parametrize(("sources", "n_fits"), [(SOURCES, 1), ([BAD], 4)])
def test_few_gold_spans_take_over_only_from_bad_sources(sources, n_fits):
    fits = []

    class Counted(CRFTagger):
        def fit(self, X, y):
            fits.append(len(X))
            return super().fit(X, y)

    weak = WeakTagger(sources, Counted())
    weak.fit(X[:24], y[:24], target=SideData(X[24:] * 2))
    assert len(fits) == n_fits
    assert weak.predict(NEW).tolist() == NEW_TAGS

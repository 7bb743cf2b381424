import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

from skfort import (
    CRFTagger,
    Document,
    DomainRobustTagger,
    EntityRecognizer,
    HMMTagger,
    SideData,
    load,
    save,
)
from skfort.features import ToDicts, TokenFeatures
from skfort.model_selection import LeaveOneDomainOut

PEOPLE = ["Ann", "Bo Lind", "Kofi", "Mei Chen", "Omar"]
PLACES = ["Oslo", "Lima", "New York", "Accra", "Kyoto"]


def corpus(template, people=PEOPLE, places=PLACES, labels=("PER", "LOC")):
    """Fill in every person and place, and return the texts and their spans."""
    texts, spans = [], []
    for names in product(people, places):
        texts.append(text := template.format(*names))
        spans.append(
            sorted(
                (text.index(name), text.index(name) + len(name), label)
                for name, label in zip(names, labels, strict=True)
            )
        )
    return texts, spans


def triples(rows):
    return [[span[:3] for span in row] for row in rows]


X, Y = corpus("It rained.\r\n\r\nThen 🙂 {} flew to {}, happily.")


@pytest.fixture(scope="module")
def recognizer():
    return EntityRecognizer().fit(X, Y)


def test_unseen_names_come_back_with_their_offsets(recognizer):
    texts, spans = corpus("Then  🙂 {} flew to {}, sadly.", ["Zed"], ["Bergen"])
    rows = recognizer.predict(["", texts[0], " \n"])
    assert triples(rows) == [[], spans[0], []]
    assert [span.text for span in rows[1]] == ["Zed", "Bergen"]
    assert recognizer.predict([]).shape == (0,)
    assert len(recognizer.layers_) == 1
    assert list(recognizer.classes_) == ["LOC", "PER"]


PIECES = st.sampled_from(
    [*PEOPLE, " flew to ", "Os\xadlo", "\r\n", "👩‍👩‍👧", "Zoe\u0308", "東京", " ", ". "]
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(PIECES | st.text(max_size=3)).map("".join), max_size=3))
def test_a_span_is_its_slice_of_any_text_alone_or_in_a_batch(recognizer, texts):
    for text, spans in zip(texts, recognizer.predict(texts), strict=True):
        assert triples(recognizer.predict([text])) == triples([spans])
        for span in spans:
            assert span.text == text[span.start : span.end] == span.text.strip() != ""


@pytest.mark.parametrize(
    ("template", "people", "places"),
    [
        ("{} lakott {}ban tavaly.", PEOPLE, PLACES),
        ("Met @{} at pre{}2020 ok", ["ann", "bo", "kofi"], ["Oslo", "Lima", "Accra"]),
        ("{}们住在{}人多的地方。", ["学生", "老师", "朋友"], ["中国", "美国", "日本"]),
    ],
)
def test_spans_that_end_inside_tokens_are_learnt(template, people, places):
    texts, spans = corpus(template, people, places)
    model = EntityRecognizer().fit(texts, spans)
    assert model.n_unaligned_ == 0
    assert triples(model.predict(texts)) == spans


def test_an_ending_is_cut_off_an_unseen_name():
    model = EntityRecognizer().fit(*corpus("{} lakott {}ban tavaly."))
    assert model.predict(["Ann lakott Bonnban tavaly."])[0][1].text == "Bonn"


def test_a_slip_inside_a_word_is_counted_reported_and_widened():
    start = X[0].index("Oslo")
    spans = [[Y[0][0], (start, start + 3, "LOC")], *Y[1:]]
    with pytest.warns(UserWarning, match="1 of 50 spans .* 'Osl' at offset 33 of doc"):
        model = EntityRecognizer().fit(X, spans)
    assert model.n_unaligned_ == 1
    assert triples(model.predict(X)) == Y


@pytest.mark.parametrize(
    "places", [["Yahoo! Mail", "Oslo"], [f"{p}. Then more" for p in PLACES]]
)
def test_spans_across_sentence_ends_are_learnt(places):
    texts, spans = corpus("So {} went to {} today.", places=places)
    assert EntityRecognizer().fit(texts, spans).score(texts, spans) == 1


@pytest.mark.parametrize(
    "more",
    [
        lambda person, place: [(place[0] - 8, place[1], "ORG")],
        lambda person, place: [(place[0] - 8, place[1], "LOC"), (0, place[1], "ALL")],
        lambda person, place: [(*place[:2], "GPE")],
        lambda person, place: [(0, place[0] - 4, "A"), (place[0] - 8, place[1], "B")],
    ],
    ids=["nested", "three deep", "two labels", "crossing"],
)
def test_overlapping_spans_are_learnt(more):
    texts, spans = corpus("{} runs the Bank of {} now.")
    spans = [row + more(*row) for row in spans]
    predicted = triples(EntityRecognizer().fit(texts, spans).predict(texts))
    assert list(map(sorted, predicted)) == list(map(sorted, spans))


@pytest.mark.parametrize(
    "labels",
    [
        ("O", "o"),
        (1, 0),
        ("a name", "A Name"),
        ("人", "B-x-I"),
        ("-", " x "),
        ("B", "I"),
        ("Hep-B", "Type-I"),
        ("TYPE#1", "o"),
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    texts, spans = corpus("{} flew to {}.", labels=labels)
    assert triples(EntityRecognizer().fit(texts, spans).predict(texts)) == spans


def test_spans_may_be_dicts_repeated_or_have_spaces_at_their_edges(recognizer):
    spans = [
        [{"start": start - 1, "end": end, "label": label} for start, end, label in row]
        * 2
        for row in Y
    ]
    model = EntityRecognizer().fit(iter(X), [{"entities": row} for row in spans])
    assert list(model.predict(X)) == list(recognizer.predict(X))
    assert model.score(X, spans) == 1


@pytest.mark.parametrize(
    "tagger",
    [
        HMMTagger(),
        CRFTagger(scheme=None),
        make_pipeline(TokenFeatures(), CRFTagger()),
        make_pipeline(TokenFeatures(), ToDicts(), CRF(max_iterations=20)),
    ],
)
def test_any_tagger_will_do(tagger):
    assert EntityRecognizer(tagger).fit(X, Y).score(X, Y) == 1


def test_the_score_counts_exact_spans_by_weight(recognizer):
    shifted = [Y[0], [Y[1][0], (Y[1][1][0], Y[1][1][1] - 1, "LOC")]]
    assert recognizer.score(X[:2], shifted) == 0.75
    assert recognizer.score(X[:2], shifted, sample_weight=[0, 1]) == 0.5


def test_weights_settle_a_conflict():
    other = [[(start, end, "X") for start, end, _ in row] for row in Y]
    for weights, expected in [((1, 0.01), Y), ((0, 1), other)]:
        model = EntityRecognizer().fit(X + X, Y + other, np.repeat(weights, len(X)))
        assert triples(model.predict(X)) == expected


def test_a_document_of_weight_zero_changes_nothing():
    plain = EntityRecognizer().fit(X, Y, [1] * len(X))
    nested = [(0, 12, "ORG"), (8, 12, "CITY")]
    model = EntityRecognizer().fit(
        ["Bank of Oslo2020", *X], [nested, *Y], [0] + [1] * len(X)
    )
    assert (len(model.layers_), list(model.classes_)) == (1, ["LOC", "PER"])
    texts = [*X, "Then Zed flew to Oslo2020."]
    assert list(model.predict(texts)) == list(plain.predict(texts))


def test_a_bad_weight_is_named_by_its_document():
    with pytest.raises(ValueError, match="Document 2 has the weight -1"):
        EntityRecognizer().fit(X[:3], Y[:3], [1, 1, -1])
    with pytest.raises(ValueError, match="nothing to learn"):
        EntityRecognizer().fit([X[0], "It rained."], [Y[0], []], [0, 1])


def test_flat_spans_that_share_a_word_stay_in_one_layer():
    with pytest.warns(UserWarning, match="2 of 52 spans"):
        model = EntityRecognizer().fit(
            [*X, "annlima left"], [*Y, [(0, 3, "PER"), (3, 7, "LOC")]]
        )
    assert len(model.layers_) == 1


def test_numpy_labels_come_back_as_plain_ones():
    spans = np.array(corpus("{} flew to {}.", labels=(1, 2))[1])
    texts, _ = corpus("{} flew to {}.")
    assert type(EntityRecognizer().fit(texts, spans).predict(texts)[0][0].label) is int


def test_a_search_as_the_tagger_may_need_the_domain_of_a_fold():
    documents = [Document(text, domain="ab"[i < 2]) for i, text in enumerate(X)]
    search = GridSearchCV(CRFTagger(), {"l2": [0.1]}, cv=LeaveOneDomainOut())
    with pytest.warns(UserWarning, match="left out of the calibration"):
        model = EntityRecognizer(search).fit(documents, Y)
    assert model.score(X, Y) == 1


def test_raw_documents_reach_the_tagger_as_its_target():
    model = EntityRecognizer(DomainRobustTagger(), cv=None)
    model.fit(X, Y, target=SideData(["Then Zed flew to Bergen."] * 3))
    names = model.layers_[0].estimator_.features_.transform([["Bergen"]]).feature_names
    assert any("bergen" in name.lower() for name in names)
    with pytest.raises(TypeError, match="was given target"):
        EntityRecognizer().fit(X, Y, target=SideData(X))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("as_table", [False, True])
def test_a_search_leaves_each_domain_out(routing, as_table):
    domains = ["news", "chat"] * 12 + ["news"]
    documents = [Document(text, domain=d) for text, d in zip(X, domains, strict=True)]
    if as_table:
        documents = pd.DataFrame({"Text": X, "domain": domains})
    grid = {"tagger__l2": [0.01, 1000]}
    search = GridSearchCV(EntityRecognizer(CRFTagger()), grid, cv=LeaveOneDomainOut())
    with config_context(enable_metadata_routing=routing):
        search.fit(documents, Y)
    assert (search.n_splits_, search.best_score_) == (2, 1)


def test_the_training_language_also_splits_plain_strings():
    texts, spans = corpus("{} vit près d'{}.", places=["Oslo", "Accra"])
    model = EntityRecognizer().fit([Document(t, language="fr") for t in texts], spans)
    assert triples(model.predict(texts)) == spans


def test_the_threshold_can_change_after_the_fit(recognizer):
    model = pickle.loads(pickle.dumps(recognizer))
    assert model.set_params(threshold=0.5).score(X, Y) == 1
    assert model.set_params(threshold=1).score(X, Y) == 0


def test_a_saved_model_predicts_alike(tmp_path):
    texts, spans = corpus("{} lakott {}ban tavaly.", places=["Yahoo! Mail", *PLACES])
    model = EntityRecognizer().fit(texts, spans)
    save(model, tmp_path / "model.skops")
    assert list(load(tmp_path / "model.skops").predict(texts)) == list(
        model.predict(texts)
    )


@pytest.mark.parametrize(
    ("texts", "spans", "message"),
    [
        ("Ann left.", [[]], "Wrap a single document"),
        ([["Ann", "left"]], [[]], "Document 0 of X .* not a string"),
        (["Ann", "Bo"], [[]], "2 documents, but y has 1"),
        (["Ann"], [(0, 3, "PER")], "Document 0 of y has 0, which is not a span"),
        (["Ann"], [["B-PER"]], "not a span"),
        (["Ann", "Bo"], [[], [(0, 3, "PER")]], "Document 1 .* has 2 characters"),
        (["Ann"], [[(2, 2, "PER")]], "covers no text"),
        (["🙂 Ann left"], [[(3, 6, "PER", "Ann")]], "Count code points"),
        (["Ann"], [[]], "nothing to learn"),
        (["Ann \xad left"], [[(4, 5, "PER")]], "nothing to learn"),
        (["Ann"], pd.DataFrame({"spans": [[]]}), "column of spans"),
    ],
)
def test_bad_input_is_named(texts, spans, message):
    model = EntityRecognizer()
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(texts, spans)
    with pytest.raises(NotFittedError):
        model.predict(["Ann"])

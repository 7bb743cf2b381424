import pytest
from sklearn.model_selection import GridSearchCV

from skfort import CRFTagger, Sentence, SideData
from skfort.contrastive import ContrastiveParser, parser_input
from skfort.corpus import SCHEMES, convert_spans, find_spans
from skfort.signals import MarkupBrackets, MarkupLabeler
from skfort.taggers import SelfTrainingTagger

X = [["Ann", "Lee", "Rome", "x", "Bo", "Al", "Di", "Ed"], ["we", "left", "it"]] * 4
Y = [["B-P", "I-P", "B-P", "O", "B-L", "B-L", "I-L", "I-L"], ["O", "O", "O"]] * 4


def text(words, *markup):
    return Sentence(words.split(), meta={"markup": list(markup)})


def labels(labeler, sentence):
    return labeler.transform([sentence])[0].extras["label"]


def test_only_linked_names_are_labelled():
    links = [(0, 1, "link"), (1, 2, "link"), (3, 4, "link"), (6, 7, "bold")]
    row = labels(
        MarkupLabeler().fit(X, Y), text("Cats roam in Oslo and in Bern", *links)
    )
    assert row == [None, None, None, {"B-P", "B-L"}, {"B-P", "B-L", "O"}, None, None]


@pytest.mark.parametrize("scheme", sorted(set(SCHEMES) - {"IOB1"}))
def test_every_permitted_tagging_has_the_link_as_a_span(scheme):
    y = convert_spans(Y, scheme)
    sentence = text("a Xa Ya b", (1, 3, "link"))
    known = [labels(MarkupLabeler().fit(X, y), sentence)]
    tagger = CRFTagger().fit([*X, sentence], [*y, *known])
    (taggings,) = tagger.predict_n_best([sentence], 999, known)
    for tags, _ in taggings:
        assert (1, 3) in zip(*find_spans([tags])[:2], strict=True)
    assert len(taggings) == 3 * 2 * 3  # Either type, and anything on each side.


@pytest.mark.parametrize("scheme", SCHEMES)
def test_links_teach_a_name_in_any_scheme(scheme):
    y = convert_spans(Y, scheme)
    pages = SideData([text("we left zed"), text("we left Qq", (2, 3, "link"))] * 50)
    tagger = SelfTrainingTagger(labeler=MarkupLabeler(), target_weight=1)
    tagger.fit(X, y, target=pages)
    assert tagger.estimator_.scheme_ == scheme
    found = find_spans(tagger.predict([["we", "left", "Qq"]]))
    assert found.starts.tolist() == [2]


def test_a_chunk_may_reach_beyond_a_link():
    labeler = MarkupLabeler().fit([["a", "b", "c"]], [["B-NP", "I-NP", "B-VP"]])
    row = labels(labeler, text("the New York office", (1, 3, "link")))
    assert row == [None, {"B-NP", "I-NP"}, "I-NP", None]


def test_an_auxiliary_task_tells_kinds_apart():
    spans = [(0, 1, "bold"), (0, 2, "link"), (2, 3, "bold"), (4, 7, "link")]
    sentence = text("a b c d e f g", *spans)
    row = labels(
        MarkupLabeler(["link", "bold"], max_length=2).fit([sentence]), sentence
    )
    assert row == ["B-link", "I-link", "B-bold", {"B-link", "B-bold", "O"}, *[None] * 3]
    assert not sentence.extras


def test_the_multitask_tagger_learns_the_auxiliary_task():
    from skfort.multitask import MultiTaskTagger

    pages = MarkupLabeler().fit_transform([text("we left it", (1, 3, "link"))] * 40)
    side = SideData(pages, [s.extras["label"] for s in pages])
    tagger = MultiTaskTagger(n_layers=1, max_epochs=8, batch_tokens=16)
    tagger.fit(X, Y, auxiliary=side)
    assert tagger.predict(pages[:1], task="auxiliary")[0][1:] == ["B-link", "I-link"]


def test_the_labeler_can_be_searched():
    pages = SideData([text("we left Qq", (2, 3, "bold"))] * 50)
    tagger = SelfTrainingTagger(labeler=MarkupLabeler(), n_rounds=0, target_weight=1)
    search = GridSearchCV(
        tagger, {"labeler__kinds": ["link", "bold"]}, cv=[(range(8), [8])]
    )
    y = [[tag.replace("-L", "-P") for tag in row] for row in Y]
    search.fit([*X, ["we", "left", "Qq"]], [*y, ["O", "O", "B-P"]], target=pages)
    assert search.best_params_ == {"labeler__kinds": "bold"}


def test_brackets_nest_but_never_cross():
    spans = [(0, 5), (0, 3), (1, 3), (1, 3), (2, 4), (4, 5)]
    sentence = text("a b c d e", *[(*span, "italic") for span in spans])
    assert MarkupBrackets().transform([sentence])[0].meta["brackets"] == [
        (0, 3),
        (1, 3),
    ]
    assert "brackets" not in sentence.meta


@pytest.mark.parametrize("start", [0, 1, 2])
def test_brackets_bind_the_parser(start):
    pages = MarkupBrackets().transform([text("a b c d", (start, start + 2, "link"))])
    strings, *_ = parser_input(pages, [list("DNVA")], [[2, 0, 2, 2]], punctuation=())
    heads = ContrastiveParser(max_iter=2).fit(strings).predict(strings)[0]
    assert heads[start] == start + 2 or heads[start + 1] == start + 1


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="mark none"):
        MarkupLabeler().fit([["a"]], [["NOUN"]])
    with pytest.raises(ValueError, match="italic"):
        MarkupBrackets("italics").fit(X)
    with pytest.raises(ValueError, match="read_html"):
        MarkupLabeler().fit_transform(X)
    with pytest.raises(ValueError, match="Sentence 0 has 1 tokens"):
        MarkupLabeler().fit_transform([text("a", (0, 2, "link"))])

"""The table of errors, and the page."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from skfort import CRFTagger, Span
from skfort.datasets import load_sample
from skfort.inspection import error_table, show
from skfort.metrics import entity_f1, span_f1

TEXT = "Bank-of-Oslo-<b>&amp;</b>-Ann"
SPANS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from("AB")).map(
        lambda span: (span[0], span[0] + span[1], span[2])
    ),
    unique=True,
    max_size=5,
)
seeded = settings(max_examples=100, derandomize=True, deadline=None)


def parsed(display):
    return html.fromstring(display.to_html())


def test_each_kind_of_error_is_told_apart():
    gold = [["B-A", "I-A", "O", "B-A", "O", "B-B", "O", "O", "B-B"]]
    found = [["B-A", "O", "O", "B-B", "O", "O", "O", "B-A", "B-B"]]
    table = error_table([[*"abcdefghi"]], gold, found)
    assert table.drop(columns="sentence").to_numpy().tolist() == [
        [0, 2, "boundary", "A", "A", "a b", "a"],
        [3, 4, "type", "A", "B", "d", "d"],
        [5, 6, "missed", "B", None, "f", None],
        [7, 8, "spurious", None, "A", None, "h"],
    ]


def test_another_spelling_of_a_span_or_an_unknown_tag_is_no_error():
    X = [["Ann", "left"], ["in", "Rome"], ["who"]]
    gold = [["i-per", "O"], ["O", "B-LOC"], [None]]
    table = error_table(X, gold, [["S-PER", "O"], ["O", "O"], ["S-PER"]])
    assert table[["sentence", "kind", "gold_text"]].to_numpy().tolist() == [
        [1, "missed", "Rome"]
    ]


@seeded
@given(SPANS, SPANS)
def test_every_span_is_in_the_table_once_unless_it_is_right(gold, found):
    table, n_right = error_table([TEXT], [gold], [found]), len({*gold} & {*found})
    assert table["gold"].count() == len(gold) - n_right
    assert table["predicted"].count() == len(found) - n_right
    assert not (gold and found) or (len(table) == 0) == (
        entity_f1([gold], [found]) == 1
    )


def test_tags_and_predicted_spans_give_the_errors_that_f1_counts():
    X, y = load_sample("chunk")
    tagger = CRFTagger().fit(X[:30], y[:30])
    table = error_table(X, y, tagger.predict(X))
    assert table.equals(error_table(X, y, tagger.predict_spans(X)))
    n_found = sum(map(len, tagger.predict_spans(X)))
    n_right = n_found - table["predicted"].count()
    f1 = 2 * n_right / (n_found + n_right + table["gold"].count())
    assert f1 == pytest.approx(span_f1(y, tagger.predict(X)))


@seeded
@given(SPANS, SPANS)
def test_any_spans_leave_the_text_whole_and_mark_their_own_characters(found, gold):
    page = parsed(show([TEXT], [found], [gold]))
    for label in page.find_class("label"):
        label.drop_tree()
    assert page.find_class("text")[0].text_content() == TEXT
    marked = sum(len(mark.text_content()) for mark in page.iter("mark"))
    extents = [span[:2] for span in found]
    assert marked >= sum(end - start for start, end in extents)
    assert not page.xpath("//b")


def test_labels_confidences_and_differences_are_shown():
    found = [Span(0, 12, "<i>", None, 0.87), Span(8, 12, "LOC", None, 0.5)]
    page = parsed(
        show([TEXT], [found], [[(0, 12, "<i>"), (8, 12, "PER"), (26, 29, "PER")]])
    )
    outer, inner, missed = page.iter("mark")
    assert inner.getparent() is outer
    assert outer.text_content() == "Bank-of-OsloLOC 50% PER<i> 87%"
    assert [mark.get("class") for mark in (outer, inner, missed)] == [
        "right",
        "wrong",
        "gold",
    ]


def test_plain_tags_get_their_confidences_and_samples_their_numbers(tmp_path):
    page = show(
        [["a"], [], ["b", "c"]],
        [["N"], [], ["V", None]],
        confidence=[[1], [], np.r_[0.25, 1]],
    )
    assert parsed(page[[2]]).find_class("sample")[0].text_content() == "2bV 25% c"
    with pytest.raises(ValueError, match=r"ends in \.html"):
        page.save(tmp_path / "corpus.conll")


def test_a_right_prediction_has_no_errors_however_the_gold_tags_are_hidden():
    tags = ["B-A", "I-A", "I-A", "O", "B-B", "B-B"]
    gold = [*map(list, product(*((tag, None) for tag in tags)))]
    assert error_table([["w"] * 6] * 64, gold, [tags] * 64).empty
    errors = error_table([["w"] * 3], [["B-A", "O", None]], [["B-A", "I-A", "I-A"]])
    assert errors["kind"].tolist() == ["boundary"]


def test_a_boundary_error_is_with_the_likest_span():
    gold, found = [[(0, 2, "A"), (2, 5, "B")]], [[(1, 5, "B")]]
    errors = error_table([["w"] * 5], gold, found)[["kind", "gold"]]
    assert errors.to_numpy().tolist() == [["missed", "A"], ["boundary", "B"]]


def test_a_page_is_indexed_like_an_array():
    page = show([["Ann"], ["Bo"], ["Cy"]], [["N"]] * 3)
    pages = page[2], page[2:], page[[2]], page[[False, False, True]]
    assert {own.to_html() for own in pages} == {page[-1].to_html()}
    assert "Cy" in pages[0].to_html()
    assert "Ann" not in pages[0].to_html()

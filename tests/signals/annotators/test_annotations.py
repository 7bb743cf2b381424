import numpy as np
import pytest

from skfort import Sentence
from skfort.io import write_conll
from skfort.signals import agreement, merge_annotations, read_annotations

X = [["Oslo", "wins"], ["Thanks"], ["We", "do", "n't", "know"], ["Thanks"]]
Y = [["B-LOC", "O"], ["O"], ["O"] * 4, ["B-PER"]]


def given(sentences, name):
    return [sentence.meta["annotations"].get(name) for sentence in sentences]


@pytest.mark.parametrize(
    "annotation",
    [
        [None, None, Y[2], Y[3]],
        (None, None, tuple(Y[2]), np.array(Y[3])),
        {3: Y[3], np.int64(2): Y[2]},
        (X[2:], Y[2:]),
    ],
)
def test_every_form_of_a_gap_lines_up_alike(annotation):
    assert given(merge_annotations([annotation], X), "0") == [None, None, *Y[2:]]


def test_a_tuple_of_two_rows_is_not_a_corpus():
    assert given(merge_annotations([tuple(Y[:2])], X[:2]), "0") == Y[:2]


def test_sentences_may_come_in_any_order():
    shuffled = [X[2], X[0]], [Y[2], Y[0]]
    merged = merge_annotations({"a": shuffled, "b": (X, Y)})
    assert merged == X
    assert given(merged, "a") == [Y[0], None, Y[2], None]


def test_facts_and_earlier_annotations_are_kept_and_the_input_is_not_changed():
    first = merge_annotations({"a": [["N"]]}, [Sentence(["x"], domain="news")])
    (second,) = merge_annotations({"b": [["V"]]}, first)
    assert second.domain == "news"
    assert second.meta["annotations"] == {"a": ["N"], "b": ["V"]}
    assert first[0].meta["annotations"] == {"a": ["N"]}


def test_an_earlier_annotation_is_not_replaced():
    first = merge_annotations([Y], X)
    assert given(merge_annotations([Y], first), "0") == Y
    with pytest.raises(ValueError, match=r"Sentence 1 already has .* annotator '0'"):
        merge_annotations([{1: ["B-PER"]}], first)


def test_files_may_skip_sentences_and_tokens_and_differ_in_scheme(tmp_path):
    write_conll(tmp_path / "a.conll", X, Y)
    (tmp_path / "b.conll").write_text("Oslo S-LOC\nwins O\n\nThanks _\n")
    merged = read_annotations(sorted(tmp_path.iterdir()))
    assert given(merged, str(tmp_path / "b.conll"))[1:] == [[None], None, None]
    assert agreement(merged).span_f1 == 1
    with pytest.raises(TypeError, match="one file an annotator"):
        read_annotations(tmp_path)


def test_a_union_joins_texts_that_overlap():
    parts = {"a": (X[:2], Y[:2]), "b": (X[1:3], Y[1:3])}
    with pytest.raises(ValueError, match="union=True"):
        merge_annotations(parts)
    merged = merge_annotations(parts, union=True)
    assert merged == X[:3]
    assert given(merged, "b") == [None, *Y[1:3]]


def test_the_first_sentence_that_differs_is_named_whoever_has_it():
    late, early = ([*X[:3], ["Thx"]], Y), ([X[0], ["Tak"], *X[2:]], Y)
    with pytest.raises(ValueError, match=r"Sentence 1 of annotator '1' \('Tak'\)"):
        merge_annotations([late, early], X)


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ([Y[0], Y[0], Y[0], Y[3]], r"Sentence 1 \('Thanks'\) has 1 tokens, but 2"),
        (Y[:3], "X has 4 sentences, but annotator 'a' has 3"),
        ({-1: Y[3]}, "sentences 0 to 3"),
        ({1: "O"}, "list of tags"),
        (([X[0]] * 2, [Y[0]] * 2), "more often"),
        ((X, [Y[0]] * 4), "Sentence 1 .* annotator 'a'"),
    ],
)
def test_tags_that_do_not_line_up_are_explained(annotation, message):
    with pytest.raises((TypeError, ValueError), match=message):
        merge_annotations({"a": annotation}, X)


@pytest.mark.parametrize(
    ("tag", "message"),
    [({"O", "B-PER"}, "Sentence 3 has the set"), (0.5, "Sentence 3")],
)
def test_a_bad_tag_names_its_sentence(tag, message):
    with pytest.raises(ValueError, match=message):
        agreement(merge_annotations([Y, [*Y[:3], [tag]]], X))


def test_words_in_place_of_one_annotators_tags_are_refused():
    with pytest.raises(ValueError, match="'a' marks spans, but 'b' has no span tag"):
        agreement(merge_annotations({"a": Y, "b": X}, X))


def test_sentences_without_annotations_are_explained():
    with pytest.raises(ValueError, match="merge_annotations"):
        agreement(X)
    with pytest.raises(ValueError, match="as X"):
        merge_annotations([Y, Y])

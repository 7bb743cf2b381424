from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as strict
from seqeval.metrics.sequence_labeling import get_entities

from skfort.corpus import (
    SCHEMES,
    are_span_tags,
    check_scheme,
    complete_tag_set,
    convert_spans,
    decode_spans,
    detect_scheme,
    find_spans,
    flatten,
    offsets_of,
    permitted_transitions,
    split_tag,
)


def tag_set(letters):
    return [
        "O",
        *(f"{letter}-{kind}" for letter in sorted({*letters}) for kind in "xy"),
    ]


def corpora(tags):
    return st.lists(st.lists(st.sampled_from(tags), max_size=7), max_size=4)


def spans_of(y, **options):
    starts, stops, types, names = find_spans(y, **options)
    return [(a, b, names[t]) for a, b, t in zip(starts, stops, types, strict=True)]


def layouts(length, start=0):
    """Every way to lay spans of two types over a sentence."""
    if start == length:
        yield []
        return
    yield from layouts(length, start + 1)
    for stop, kind in product(range(start + 1, length + 1), "xy"):
        for rest in layouts(length, stop):
            yield [(start, stop, kind), *rest]


def write(spans, length, scheme):
    first, middle, last, lone = SCHEMES[scheme]
    tags = ["O"] * length
    for start, stop, kind in spans:
        size = stop - start
        letters = [lone] if size == 1 else [first, *[middle] * (size - 2), last]
        if scheme == "IOB1" and start and tags[start - 1].endswith(kind):
            letters[0] = "B"
        tags[start:stop] = [f"{letter}-{kind}" for letter in letters]
    return tags


@given(corpora(tag_set("BIES")))
def test_any_tags_give_seqevals_spans(y):
    expected, offset = [], 0
    for tags in y:
        expected += [(offset + a, offset + b + 1, k) for k, a, b in get_entities(tags)]
        offset += len(tags)
    assert spans_of(y) == expected


@pytest.mark.parametrize(
    ("scheme", "peer"),
    [
        ("IOB2", strict.IOB2),
        ("IOE2", strict.IOE2),
        ("BIOES", strict.IOBES),
        ("BILOU", strict.BILOU),
    ],
)
def test_strict_spans_are_seqevals_on_every_short_sentence(scheme, peer):
    for tags in map(list, product(tag_set(SCHEMES[scheme]), repeat=3)):
        entities = strict.Entities([tags], peer).entities[0]
        expected = [(entity.start, entity.end, entity.tag) for entity in entities]
        assert spans_of([tags], strict_scheme=scheme) == expected, tags


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_layout_is_read_back(scheme):
    for spans in layouts(4):
        y = [write(spans, 4, scheme)]
        assert spans_of(y) == spans_of(y, strict_scheme=scheme) == spans


@pytest.mark.parametrize(("source", "target"), list(product(SCHEMES, repeat=2)))
def test_every_layout_converts_between_schemes(source, target):
    y = [write(spans, 4, source) for spans in layouts(4)]
    expected = [write(spans, 4, target) for spans in layouts(4)]
    assert list(convert_spans(y, target)) == expected


@given(corpora(tag_set("BIES")), st.sampled_from(list(SCHEMES)))
def test_conversion_repairs_tags_and_keeps_their_spans(y, scheme):
    assert spans_of(convert_spans(y, scheme), strict_scheme=scheme) == spans_of(y)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_scheme_is_detected(scheme):
    assert detect_scheme([write(spans, 4, scheme) for spans in layouts(4)]) == scheme


def test_a_few_slips_leave_iob2_what_it_is():
    assert detect_scheme([["B-x", "I-x"]] * 5 + [["O", "I-x"]]) == "IOB2"


@pytest.mark.parametrize("tags", [["NOUN", "VERB"], ["O"], ["O", "S", "L"], [0, 1], []])
def test_other_tags_have_no_scheme(tags):
    assert not are_span_tags(tags)
    assert detect_scheme([tags]) is None


@pytest.mark.parametrize("scheme", SCHEMES)
def test_permitted_paths_are_exactly_the_valid_ones(scheme):
    classes = tag_set("BI" if scheme == "IOB1" else SCHEMES[scheme])
    permitted = permitted_transitions(classes, scheme)
    paths = {
        tuple(classes[tag] for tag in path)
        for path in product(range(len(classes)), repeat=4)
        if all(permitted[step] for step in pairwise([-1, *path, -1]))
    }
    assert paths == {tuple(write(spans, 4, scheme)) for spans in layouts(4)}


def test_without_a_scheme_everything_is_permitted():
    assert permitted_transitions(["N", "V"], None).tolist() == [[True] * 3] * 3


def test_a_span_stops_at_the_end_of_its_sentence():
    assert spans_of([["B-x"], [], ["I-x"]]) == [(0, 1, "x"), (1, 2, "x")]


def test_types_may_hold_hyphens_or_be_absent():
    assert spans_of([["B-creative-work", "I-creative-work"]]) == [
        (0, 2, "creative-work")
    ]
    assert spans_of([["B", "I", "O", "B"]]) == [(0, 2, ""), (3, 4, "")]


def test_conversion_keeps_lower_case():
    assert convert_spans([["b-np", "i-np", "o"]], "BIOES")[0] == ["b-np", "e-np", "o"]


def test_a_partial_tag_ends_a_span():
    assert spans_of([["B-x", None, "I-x", {"I-x", "O"}]]) == [(0, 1, "x"), (2, 3, "x")]


def test_conversion_lets_a_span_run_on_under_a_partial_tag():
    y = [["B-x", None, "I-x", "O"], ["B-x", {"I-x", "O"}]]
    assert list(convert_spans(y, "IOB2")) == y
    assert convert_spans(y, "BIOES")[0] == [{"B-x", "S-x"}, None, "E-x", "O"]


def test_a_partial_tag_does_not_reach_into_the_next_sentence():
    assert list(convert_spans([[None], ["I-x"]], "IOB2")) == [[None], ["B-x"]]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_hiding_a_tag_leaves_its_neighbours_valid(scheme):
    shows_scheme = convert_spans([["B-x"]], scheme)[0]
    for spans, hidden in product(layouts(3), range(3)):
        tags = write(spans, 3, scheme)
        tags[hidden] = None
        assert spans_of([tags], strict_scheme=scheme) == spans_of([tags]), tags
        assert convert_spans([tags, shows_scheme], scheme)[0] == tags


def test_parts_of_speech_are_refused_with_their_sentence():
    with pytest.raises(ValueError, match="Sentence 1 has the tag 'NOUN'"):
        find_spans([["O"], ["NOUN"]])


@pytest.mark.parametrize("tag", ["NOUN", "-LRB-", "B-", "O-x", "", "X-y", 3, None])
def test_other_tags_do_not_split(tag):
    assert split_tag(tag) is None


def test_schemes_go_by_their_other_names():
    assert [check_scheme(name) for name in ("bio", "IOBES")] == ["IOB2", "BIOES"]
    with pytest.raises(ValueError, match="Unknown scheme 'XYZ'"):
        check_scheme("XYZ")


def test_tag_set_is_completed():
    completed = complete_tag_set(np.array(["B-x"], object), "BIOES")
    assert completed.tolist() == ["B-x", "E-x", "I-x", "O", "S-x"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_decoding_repairs_every_short_sentence_as_conversion_does(scheme):
    classes = complete_tag_set(["B-X", "I-X", "I-Y"], scheme)
    rows = [[], *product(range(len(classes)), repeat=3), [0]]
    decoded = decode_spans(classes, np.array(flatten(rows)), offsets_of(rows), scheme)
    tags = [[classes[index] for index in row] for row in rows]
    assert decoded.tolist() == convert_spans(tags, scheme).tolist()

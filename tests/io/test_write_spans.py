import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort import Document, Span
from skfort.io import read_spans, render_spans, write_spans

FORMATS = ["doccano", "prodigy", "label-studio", "spacy", "brat"]
PIECES = [
    *"ab \n\r\t\\n😀\xad北京\ufeff\u2028\x85",
    "\r\n",
    "e\u0301",
    "👩\u200d🚒",
    "Oslo",
]


@st.composite
def annotated(draw):
    text = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=12)))
    visible = [index for index, character in enumerate(text) if character.strip()]
    if not visible:
        return text, []
    place = st.sampled_from(visible)
    ends = draw(st.lists(st.tuples(place, place, st.sampled_from("AÖ")), max_size=4))
    return text, sorted({(min(a, b), max(a, b) + 1, label) for a, b, label in ends})


@pytest.mark.filterwarnings("ignore:.*spans cut words")
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(annotated(), min_size=1, max_size=3), st.sampled_from(["", ".json"]))
@pytest.mark.filterwarnings("ignore:.*every span cuts a word")
def test_round_trip(tmp_path_factory, format, corpus, suffix):
    documents, spans = map(list, zip(*corpus, strict=True))
    path = tmp_path_factory.mktemp("spans") / f"out{suffix}"
    write_spans(path, documents, spans, format)
    assert read_spans(path) == (documents, spans)


def test_each_tool_gets_its_own_units_and_scores():
    def written(format):
        span = Span(1, 6, "LOC", confidence=0.5)
        return json.loads(render_spans(["😀 Oslo"], [[span]], format))

    assert written("doccano") == {"text": "😀 Oslo", "label": [[3, 7, "LOC"]]}
    assert written("spacy") == ["😀 Oslo", {"entities": [[2, 6, "LOC"]]}]
    place = {"start": 2, "end": 6, "text": "Oslo"}
    assert written("prodigy")["spans"] == [place | {"label": "LOC", "score": 0.5}]
    [result] = written("label-studio")["predictions"][0]["result"]
    assert (result["value"], result["score"]) == (place | {"labels": ["LOC"]}, 0.5)


def test_brat_splits_a_span_at_a_line_break(tmp_path):
    write_spans(tmp_path, ["New\r\nYork"], [[Span(0, 9, "LOC", None, 0.5)]], "brat")
    assert (tmp_path / "1.txt").read_bytes() == b"New\r\nYork"
    assert (tmp_path / "1.ann").read_text().splitlines() == [
        "T1\tLOC 0 3;5 9\tNew York",
        "#1\tAnnotatorNotes T1\tconfidence 0.5000",
    ]


@pytest.mark.parametrize("format", FORMATS[:3])
def test_fields_and_facts_come_back(tmp_path, format):
    meta = {"id": 2**70, "label": "spam", "text": "x", "spans": [1], "_input_hash": 3}
    document = Document("To Oslo", domain="news", meta=meta)
    write_spans(tmp_path / "out.jsonl", [document], [[(3, 7, "LOC")]], format)
    [read], spans = read_spans(tmp_path / "out.jsonl")
    assert (read, read.meta, read.domain) == (document, meta, "news")
    assert spans == [[(3, 7, "LOC")]]


@pytest.mark.parametrize("format", FORMATS[:4])
def test_json_holds_a_lone_surrogate(tmp_path, format):
    corpus = (["\ud83d Oslo"], [[(2, 6, "LOC")]])
    write_spans(tmp_path / "out.json", *corpus, format)
    assert read_spans(tmp_path / "out.json") == corpus


def test_ids_stay_inside_a_brat_folder(tmp_path):
    ids = ["../up", str(tmp_path / "root"), "a/../../b", "..\\c", "", ".x", "A", "a"]
    ids += ["x" * 300, "part/one", "a", "\ud83d"]
    documents = [Document(str(n), meta={"id": id_}) for n, id_ in enumerate(ids)]
    write_spans(tmp_path / "out", documents, [[]] * len(ids), "brat")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert sorted(read_spans(tmp_path / "out")[0]) == sorted(documents)
    assert (tmp_path / "out/part/one.txt").read_text() == "9"


def test_a_failure_leaves_what_was_there(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    with pytest.raises(ValueError, match="Document 1"):
        write_spans(path, ["a", Document("b", meta={"x": object()})], [[], []])
    with pytest.raises(ValueError, match="Document 1"):
        write_spans(tmp_path / "brat", ["a", "\ud83d"], [[], []], "brat")
    with pytest.raises(ValueError, match="spaces"):
        write_spans(tmp_path / "brat", ["a"], [[(0, 1, "A B")]], "brat")
    with pytest.raises(FileExistsError):
        write_spans(tmp_path, ["a"], [[]], "brat")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")

import gzip
import json
import zipfile

import pytest

from skfort.io import FormatError, is_span_file, read_conll, read_jsonl, read_spans

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "😀 Hi\r\nAnn left é\u0301😀 Oslo now"
SPANS = [(6, 9, "PER"), (19, 23, "LOC")]
COUNTS = {
    "code-points": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "crlf": lambda text: len(text.replace("\r\n", "\n")),
    "utf-16-crlf": lambda text: (
        len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2
    ),
    "graphemes": lambda text: len(text.replace("\r", "").replace("\u0301", "")),
    "bytes": lambda text: len(text.encode()),
}


def counted(unit):
    count = COUNTS[unit]
    return [[count(TEXT[:a]), count(TEXT[:b]), label] for a, b, label in SPANS]


@pytest.fixture
def save(tmp_path):
    def save(*records, name="data.jsonl"):
        path = tmp_path / name
        if name.endswith(".json"):
            path.write_text(json.dumps(records, indent=1))
        else:
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return save


@pytest.fixture
def brat(tmp_path):
    def brat(text, annotations, name="a"):
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
        (tmp_path / f"{name}.ann").write_bytes(annotations.encode())
        return tmp_path

    return brat


def region(start, end, text, *labels):
    return {"start": start, "end": end, "text": text, "labels": list(labels)}


def annotation(*regions, **fields):
    results = [{"to_name": "text", "type": "labels", "value": r} for r in regions]
    return {"result": results, **fields}


OFFSETS = {"start_offset": 3, "end_offset": 7, "label": "LOC"}
OSLO = region(3, 7, "Oslo", "LOC")


@pytest.mark.parametrize("name", ["data.jsonl", "data.json"])
@pytest.mark.parametrize(
    "record",
    [
        {"text": "To Oslo", "label": [[3, 7, "LOC"], [3, 7, "LOC"]]},
        {"text": "To Oslo", "labels": [[3.0, "7", "LOC"]]},
        {"id": 1, "data": "To Oslo", "label": [[3, 7, "LOC"]]},
        {"text": "To Oslo", "entities": [OFFSETS], "relations": []},
        {"text": "To Oslo", "entities": [[3, 7, "LOC"]], "cats": ["trip"]},
        {"text": "To Oslo", "annotations": [OFFSETS]},
        {"text": "To Oslo", "spans": [{"start": 2, "end": 7, "label": "LOC"}]},
        ["To Oslo", {"entities": [[3, 7, "LOC"]]}],
        {"data": {"body": "To Oslo", "text": "x"}, "annotations": [annotation(OSLO)]},
        {"data": {"text": "To Oslo"}, "completions": [annotation(OSLO)]},
        {"data": {"text": "To Oslo"}, "predictions": [annotation(OSLO)]},
        {"id": 1, "body": "To Oslo", "ner": [OSLO], "annotator": 1},
    ],
)
def test_each_shape_is_told_from_its_content(save, record, name):
    path = save(record, name=name)
    assert is_span_file(path)
    assert read_spans(path) == (["To Oslo"], [[(3, 7, "LOC")]])


def test_doccano_counts_utf_16(save):
    path = save({"text": TEXT, "label": counted("utf-16")})
    assert read_spans(path) == ([TEXT], [SPANS])


@pytest.mark.parametrize("unit", sorted(COUNTS.keys() - {"utf-16"}))
def test_word_boundaries_show_another_unit(save, unit):
    path = save({"text": TEXT, "label": counted(unit)})
    assert read_spans(path, unit=unit) == ([TEXT], [SPANS])
    with pytest.warns(UserWarning, match="line 1: the offsets"):
        assert read_spans(path) == ([TEXT], [SPANS])


@pytest.mark.parametrize("unit", sorted(COUNTS.keys() - {"code-points"}))
def test_quotes_show_another_unit(save, unit):
    quotes = ["Ann", "Oslo"]
    regions = [
        region(a, b, quote, label)
        for (a, b, label), quote in zip(counted(unit), quotes, strict=True)
    ]
    path = save({"data": {"text": TEXT}, "annotations": [annotation(*regions)]})
    with pytest.warns(UserWarning, match="the offsets"):
        assert read_spans(path) == ([TEXT], [SPANS])


def test_other_records_decide_for_one_that_shows_nothing(save):
    chinese = {"text": "😀我在北京住", "label": [[3, 5, "LOC"]]}
    assert read_spans(save(chinese))[1] == [[(2, 4, "LOC")]]
    path = save(chinese, {"text": TEXT, "label": counted("code-points")})
    with pytest.warns(UserWarning, match="code points"):
        assert read_spans(path)[1] == [[(3, 5, "LOC")], SPANS]


def test_a_shift_that_no_unit_explains_is_named(save):
    span = {"start": 2, "end": 6, "label": "LOC", "text": "Oslo"}
    path = save({"text": "", "spans": []}, {"text": "To Oslo", "spans": [span]})
    with pytest.raises(FormatError, match=r"line 2: the span \(2, 6, 'LOC'\).*of \+1"):
        read_spans(path)


def test_prodigy_tokens_check_a_span(save):
    tokens = [
        {"text": "To", "start": 0, "end": 2},
        {"text": "Oslo", "start": 3, "end": 7},
    ]
    span = {"start": 3, "end": 7, "label": "LOC", "token_start": 1, "token_end": 1}
    with pytest.raises(FormatError, match="should be 'Oslo'"):
        read_spans(save({"text": "Off to Oslo", "tokens": tokens, "spans": [span]}))
    part = {"text": "To Oslo", "tokens": tokens, "spans": [span | {"end": 5}]}
    assert read_spans(save(part))[1] == [[(3, 5, "LOC")]]


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ({"text": "Oslo", "label": [[0, 5, "A"]]}, "ends after the text"),
        ({"text": "Oslo", "label": [[2, 2, "A"]]}, "covers no text"),
        ({"text": "Oslo", "label": [[-1, 2, "A"]]}, "covers no text"),
        ({"text": "Oslo", "label": [[0, 2.5, "A"]]}, "is not a span"),
        ({"text": "Oslo", "label": [[0, 2]]}, "is not a span"),
        ({"label": [[0, 2, "A"]]}, "no text under 'text'"),
        ({"text": "Oslo", "spans": [{"start": 0}]}, "format='prodigy'"),
        (3, "not a JSON object"),
    ],
)
def test_a_bad_record_is_named(save, record, problem):
    with pytest.raises(FormatError, match=f"data.jsonl, line 2.*{problem}"):
        read_spans(save({"text": "Oslo", "label": [[0, 4, "A"]]}, record))


def test_a_blank_span_is_reported(save):
    with pytest.warns(UserWarning, match="only white space"):
        assert read_spans(save({"text": "a b", "label": [[1, 2, "A"]]}))[1] == [[]]


def test_prodigy_keeps_only_what_was_accepted(save):
    span = {"start": 0, "end": 1, "label": "A"}
    path = save(
        {"text": "a", "spans": [span], "answer": "reject"},
        {"text": "b", "spans": [span], "answer": "ignore"},
        {"text": "c"},
        {"text": "d", "answer": "accept"},
        {"text": "e", "spans": [span, span | {"label": "B", "answer": "reject"}]},
    )
    assert read_spans(path) == (["d", "e"], [[], [(0, 1, "A")]])


def test_prodigy_answers_to_single_suggestions_are_reported(save):
    span = {"start": 0, "end": 3, "label": "PER"}
    record = {"text": "Ann met Bo", "spans": [span], "_view_id": "ner"}
    with pytest.warns(UserWarning, match="yes or no"):
        read_spans(save(record | {"answer": "accept"}))


def test_label_studio_leaves_out_what_is_not_annotated(save):
    path = save(
        {"data": {"text": "a"}, "annotations": [annotation(was_cancelled=True)]},
        {"data": {"text": "b"}, "annotations": [], "predictions": [annotation()]},
        {"id": 3, "data": {"text": "c", "by": "x"}, "annotations": [annotation()]},
    )
    documents, spans = read_spans(path)
    assert (documents, spans, documents[0].meta) == (["c"], [[]], {"id": 3, "by": "x"})


@pytest.mark.parametrize(
    "chosen", [{"ground_truth": True}, {"updated_at": "2024-06-01T00:00:00Z"}]
)
def test_label_studio_reads_the_ground_truth_or_the_latest(save, chosen):
    annotations = [annotation(OSLO, **chosen), annotation(updated_at="2024-01-01")]
    path = save({"data": {"text": "To Oslo"}, "annotations": annotations})
    with pytest.warns(UserWarning, match="annotations of one text differ"):
        assert read_spans(path) == (["To Oslo"], [[(3, 7, "LOC")]])


def test_json_min_has_a_record_for_each_annotation(save):
    task = {"id": 1, "text": "New\nYork", "label": [region(0, 8, "New\\nYork", *"AB")]}
    path = save(
        task | {"annotation_id": 1},
        task | {"annotation_id": 2},
        {"id": 2, "text": "Nothing", "annotation_id": 3},
        {"id": 3, "text": "Not seen", "annotation_id": None},
        name="min.json",
    )
    spans = [[(0, 8, "A"), (0, 8, "B")], []]
    assert read_spans(path) == (["New\nYork", "Nothing"], spans)


def test_doccano_archive_has_a_file_for_each_annotator(tmp_path):
    record = {"id": 1, "text": "To Oslo", "label": []}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("a.jsonl", json.dumps(record | {"label": [[3, 7, "LOC"]]}))
        archive.writestr("b.jsonl", json.dumps(record))
    assert is_span_file(tmp_path / "export.zip")
    with pytest.warns(UserWarning, match="differ"):
        assert read_spans(tmp_path / "export.zip") == (["To Oslo"], [[(3, 7, "LOC")]])


def test_facts_come_from_arguments_or_fields(save):
    path = save({"text": "a", "label": [], "language": "da", "meta": {"site": "x"}})
    [document], _ = read_spans(path, domain=lambda meta: meta["site"], task="ner")
    assert (document.domain, document.language, document.task) == ("x", "da", "ner")
    assert document.meta == {"site": "x"}


def test_a_file_saved_on_windows_is_read(tmp_path):
    path = tmp_path / "data.JSONL.gz"
    line = '{"text": "\ufeffa\u2028b", "label": [[3, 4, "A"]]}\r\n\r\n'
    path.write_bytes(gzip.compress((line * 2).encode("utf-8-sig")))
    assert is_span_file(path)
    assert read_spans(path) == (["\ufeffa\u2028b"] * 2, [[(3, 4, "A")]] * 2)


def test_broken_json_names_its_line(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text('{"text": "a", "label": []}\n\n{"text": "a", "lab')
    with pytest.raises(FormatError, match="line 3: this is not JSON"):
        read_spans(path)


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": ["a"], "tags": ["O"]},
        {"text": "a", "tokens": ["a"], "tags": ["O"], "spans": []},
        {"text": "a"},
        {"text": "a", "label": ["positive"]},
    ],
)
def test_other_json_is_no_span_file(save, record):
    assert not is_span_file(save(record))


def test_classes_are_not_read_as_empty_annotations(save):
    path = save({"text": "a", "label": []}, {"text": "b", "label": ["positive"]})
    assert not is_span_file(path)
    with pytest.raises(FormatError):
        read_spans(path)


def test_token_readers_point_to_read_spans(save, brat):
    for name in ("data.jsonl", "data.json"):
        path = save({"text": "To Oslo", "label": [[3, 7, "LOC"]]}, name=name)
        for read in (read_jsonl, read_conll):
            with pytest.raises(FormatError, match="read_spans"):
                read(path)
    with pytest.raises(FormatError, match="read_spans"):
        read_conll(brat("To Oslo", "T1\tLOC 3 7\tOslo\n") / "a.ann")


def test_brat_keeps_nested_spans_and_skips_other_lines(brat):
    folder = brat(
        "Bank of\nOslo",
        "T1\tORG 0 7;8 12\tBank of Oslo\r\nT2\tLOC 8 12\tOslo\nR1\tIn Arg1:T1 Arg2:T2\n"
        "E1\tX:T1\nA1\tNeg E1\n#1\tAnnotatorNotes T1\tok\n*\tEquiv T1 T2\n",
    )
    expected = (["Bank of\nOslo"], [[(0, 12, "ORG"), (8, 12, "LOC")]])
    (folder / "unseen.txt").write_text("Not annotated")
    for path in (folder, folder / "a.ann", folder / "a.txt"):
        assert is_span_file(path)
        assert read_spans(path) == expected
    assert not is_span_file(folder / "unseen.txt")


def test_brat_span_with_a_gap_is_read_in_parts(brat):
    folder = brat("North and South Korea", "T1\tLOC 0 5;16 21\tNorth Korea\n")
    with pytest.warns(UserWarning, match="gaps"):
        assert read_spans(folder)[1] == [[(0, 5, "LOC"), (16, 21, "LOC")]]


@pytest.mark.parametrize("offsets", ["4 8", "3 7"])
def test_brat_text_keeps_its_byte_order_mark(brat, offsets):
    folder = brat("\ufeffTo Oslo", f"\ufeffT1\tLOC {offsets}\tOslo\n")
    assert read_spans(folder) == (["\ufeffTo Oslo"], [[(4, 8, "LOC")]])


def test_brat_faults_are_named(brat):
    with pytest.raises(FormatError, match=r"a\.ann, line 2"):
        read_spans(brat("To Oslo", "T1\tLOC 3 7\tOslo\nT2\tLOC three\n"))
    folder = brat("To Oslo", "")
    assert read_spans(folder) == (["To Oslo"], [[]])
    (folder / "a.txt").unlink()
    with pytest.raises(FormatError, match=r"Put a\.txt beside it"):
        read_spans(folder)


def test_spacy_needs_more_evidence_of_a_shift(save):
    record = ["😀 Oslo is far", {"entities": [[3, 7, "LOC"]]}]
    with pytest.warns(UserWarning, match="pass unit='utf-16'"):
        assert read_spans(save(record))[1] == [[(3, 6, "LOC")]]
    with pytest.warns(UserWarning, match="UTF-16"):
        assert read_spans(save(*[record] * 3))[1] == [[(2, 6, "LOC")]] * 3


def test_a_failed_export_is_reported(save):
    with pytest.warns(UserWarning, match="no document is annotated"):
        assert read_spans(save()) == ([], [])

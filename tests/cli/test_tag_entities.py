import gzip
import json
from pathlib import Path

import pytest

from skfort import CRFTagger, EntityRecognizer, save
from skfort.cli import _entity_writers
from skfort.io import _files, read_spans, split_text, write_spans
from skfort.io._stream import _pieces

TEXTS = ["Ann left Oslo.", "Bo flew to New York.", "It rained."]
SPANS = [[(0, 3, "PER"), (9, 13, "LOC")], [(0, 2, "PER"), (11, 19, "LOC")], []]
TEXT = 'Hi 😀 "\\".\r\n\r\nAnn left Oslo. Bo flew to New\r\nYork.\r\n'
NAMES = [(13, 16, "PER"), (22, 26, "LOC"), (28, 30, "PER"), (39, 48, "LOC")]


@pytest.fixture(scope="module")
def recognizer():
    return EntityRecognizer().fit([*TEXTS, TEXT[:9]] * 6, [*SPANS, []] * 6)


@pytest.fixture(scope="module")
def models(recognizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    X = [sentence for text in (*TEXTS, TEXT[:9]) for sentence in split_text(text)]
    y = ["B-PER O B-LOC O", "B-PER O O B-LOC I-LOC O", "O O O", "O O O O O O"]
    save(recognizer, folder / "entities")
    save(CRFTagger().fit(X * 6, [tags.split() for tags in y] * 6), folder / "tagger")
    return folder


@pytest.fixture
def tag(output, models):
    """Returns the records that the recognizer, or another model, prints."""

    def run(line="", model="entities", **options):
        printed = output(f"tag {line} -m", str(models / model), **options)
        return [json.loads(line) for line in printed.split("\n")[:-1]]

    return run


@pytest.fixture
def refusal(error, models):
    return lambda line, **options: error(
        f"tag {line} -m", str(models / "entities"), **options
    )


def triples(record):
    return [(span["start"], span["end"], span["label"]) for span in record["spans"]]


@pytest.mark.parametrize("source", ["a.txt", "a.txt.gz", "-"])
def test_offsets_refer_to_the_untouched_input(tag, recognizer, source):
    Path("a.txt").write_bytes(TEXT.encode())
    Path("a.txt.gz").write_bytes(gzip.compress(TEXT.encode()))
    (record,) = tag(source, stdin=TEXT)
    assert (record["text"], record.get("file", "-")) == (TEXT, source)
    assert triples(record) == NAMES
    assert record["spans"] == [s._asdict() for s in recognizer.predict([TEXT])[0]]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_line_may_be_a_document(tag, end):
    records = tag("--format lines", stdin=end.join([*TEXTS[:2], "", TEXTS[2]]))
    assert [record["text"] for record in records] == [*TEXTS[:2], "", TEXTS[2]]
    assert [*map(triples, records)] == [*SPANS, []]


def test_json_lines_keep_their_fields_but_not_their_old_spans(tag):
    fields = {"id": 2**70, "label": "news", "note": "\ud83d"}
    old = {"spans": [{"start": 4, "end": 8, "label": "OLD"}], "answer": "reject"}
    lines = [{"text": TEXTS[0]} | fields | old, {"text": TEXTS[1]}]
    Path("a.jsonl").write_text("\n\n".join(map(json.dumps, lines)))
    tag("a.jsonl -o b.jsonl")
    records = [*map(json.loads, Path("b.jsonl").read_text().splitlines())]
    assert [*map(triples, records)] == SPANS[:2]
    assert records[0] | {"spans": 0} == fields | {"text": TEXTS[0], "spans": 0}


TOOLS = [
    ("doccano", "a.jsonl"),
    ("prodigy", "a.jsonl.gz"),
    ("label-studio", "a.json"),
    ("spacy", "a.json"),
    ("spacy", "a.jsonl"),
    ("brat", "a"),
]


@pytest.mark.parametrize(("format", "name"), TOOLS)
def test_the_files_of_annotation_tools_are_tagged_afresh(tag, format, name):
    write_spans(name, [TEXT, TEXTS[2]], [[(0, 2, "OLD")], []], format)
    records = tag(name)
    assert [(r["text"], triples(r)) for r in records] == [(TEXT, NAMES), (TEXTS[2], [])]
    assert "OLD" not in str(records)


@pytest.mark.parametrize(("format", "name"), [*TOOLS, ("spans", "a.json")])
@pytest.mark.parametrize("size", [30, 1000])
def test_each_output_format_reads_back(tag, format, name, size, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", size)
    Path("1.txt").write_bytes(TEXT.encode())
    Path("2.txt").write_text(TEXTS[2])
    tag(f"1.txt 2.txt --output-format {format} -o {name}")
    assert read_spans(name) == ([TEXT, TEXTS[2]], [NAMES, []])


@pytest.mark.parametrize("gap", [" ", "\r\n", "\r\n\r\n"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_long_document_gets_the_entities_of_the_whole(
    tag, recognizer, gap, jobs, monkeypatch
):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 300)
    monkeypatch.setattr(_files, "LONGEST_LINE", 100)
    monkeypatch.setattr(_entity_writers, "_MAX_SPANS_IN_MEMORY", 500)
    text = gap.join([*TEXTS, "Mr. Bo left the U.S. Army 😀."] * 20 + TEXTS[2:] * 60)
    Path("a.txt").write_bytes(text.encode())
    expected = recognizer.predict([text])[0]
    for record in tag(f"a.txt a.txt --jobs {jobs}"):
        assert record["text"] == text
        assert triples(record) == [span[:3] for span in expected]
        confidences = [span["confidence"] for span in record["spans"]]
        assert confidences == pytest.approx([span.confidence for span in expected])


@pytest.mark.parametrize("unit", ["Oslo ", "x", "北京"])
def test_a_text_in_which_no_sentence_ends_is_cut_anyway(tag, unit, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 100)
    (record,) = tag(stdin=unit * 400)
    assert record["text"] == unit * 400
    for span in record["spans"]:
        assert record["text"][span["start"] : span["end"]] == span["text"]
        assert len(span["text"]) <= 100


@pytest.mark.parametrize("model", ["entities", "tagger"])
def test_a_threshold_keeps_the_surer_entities(tag, model):
    text = f"{TEXT} Then Cy left Rome."
    (everything,) = tag("--threshold 0.05", model, stdin=text)
    confidences = sorted(span["confidence"] for span in everything["spans"])
    (sure,) = tag(f"--threshold {confidences[-2]}", model, stdin=text)
    assert len(confidences) > 2
    assert sorted(span["confidence"] for span in sure["spans"]) == confidences[-2:]


def test_a_tagger_of_tokens_gives_entities_only_when_asked(tag, output, models):
    lines = "\n".join(["", *TEXTS])
    records = tag("--output-format spans --format lines", "tagger", stdin=lines)
    assert [*map(triples, records)] == [[], *SPANS]
    assert triples(*tag("--output-format spans", "tagger", stdin=TEXT)) == NAMES
    assert output("tag -m", str(models / "tagger"), stdin="Ann").startswith("Ann\t")


@pytest.mark.parametrize(
    "line",
    [
        "gold.jsonl -o gold.jsonl",
        "-o gold.jsonl a.txt",
        "-o gold.jsonl",
        ". -o gold.jsonl",
        "gold.jsonl -o a.txt",
        "a.txt -o . --output-format brat",
    ],
)
def test_no_input_or_annotation_is_overwritten(refusal, folder, line):
    write_spans("gold.jsonl", TEXTS, SPANS)
    Path("a.txt").write_text(TEXTS[0])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "overwritten" in (message := refusal(line)) or "new or empty" in message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "fields", [{}, {"answer": "accept"}, {"meta": {"source": "a", "score": 0.5}}]
)
@pytest.mark.parametrize("line", ["-o gold.jsonl a.txt", "-o gold.jsonl"])
def test_annotations_are_not_taken_for_predictions(refusal, fields, line):
    rows = [[{"start": 0, "end": 3, "label": "PER"}], []]
    records = [fields | {"text": TEXTS[0], "spans": row} for row in rows]
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("a.txt").write_text(TEXTS[0])
    assert "overwritten" in refusal(line, stdin=TEXTS[0])


def test_a_text_that_opens_with_a_quotation_is_not_taken_for_json(refusal):
    Path("a.txt").write_text('"Go," said Ann.')
    Path("a.ann").write_text("")
    assert "overwritten" in refusal("a.ann -o a.txt")


def test_entities_found_in_a_label_studio_table_can_be_read_back(tag):
    task = {"text": TEXTS[0], "id": 1, "annotation_id": 4, "lead_time": 2.5}
    Path("a.json").write_text(json.dumps([task]))
    tag("a.json -o out.jsonl")
    assert read_spans("out.jsonl") == ([TEXTS[0]], [SPANS[0]])


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_an_export_may_be_one_long_line(tag, output, name, monkeypatch):
    monkeypatch.setattr(_files, "LONGEST_LINE", 100)
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 300)
    write_spans("lines.json", TEXTS * 200, SPANS * 200, format="label-studio")
    data = Path("lines.json").read_bytes().replace(b"\n", b"")
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    tag(f"{name} -o out.jsonl")
    assert "F1 1.0000 (" in output(f"evaluate {name} --predicted out.jsonl")


@pytest.mark.parametrize("format", ["spans", "prodigy", "label-studio"])
def test_earlier_predictions_are_replaced(tag, format):
    for text in TEXTS[2], TEXTS[0], TEXTS[1], TEXTS[1]:
        tag(f"-o out.jsonl --output-format {format}", stdin=text)
    assert read_spans("out.jsonl") == ([TEXTS[1]], [SPANS[1]])


@pytest.mark.parametrize(
    ("line", "stdin", "advice"),
    [
        ("news.conllu", "", "need raw text"),
        ("-o out.conllu", "", "cannot be written as columns"),
        ("--column 1", "", "have no columns"),
        ("--threshold 80", "", "from 0 to 1"),
        ("", '{"text": "a"}\n{"body": "b"}', "line 2: {'body'"),
        ("", '{"text": "a"}\n\n{"text"', "line 3: this is not JSON"),
        ("", '["Oslo" is far] he said.', "--format text"),
        ("", "a\0b", "zero byte"),
        ("", b"caf\xe9 ", "--encoding cp1252"),
    ],
)
def test_mistakes_are_explained(refusal, line, stdin, advice):
    assert advice in refusal(line, stdin=stdin)


def test_a_tagger_without_spans_finds_no_entities(error):
    assert "mark no spans" in error("tag -m MODEL --threshold 0.5", stdin="Hi")

import json
import re
from pathlib import Path

import pytest

from skfort import EntityRecognizer, load, save
from skfort.io import write_conll
from skfort.taggers import MostFrequentTagger

TOWNS = ["Oslo", "Rome", "Lima", "Kyiv", "Bern", "Riga"]
TEXTS = [f"We flew to {town} on AB-1{n} today." for n, town in enumerate(TOWNS)]
WORDS = ["We", "flew", "to", "Accra", "on", "XY", "-", "7", "today", "."]
TAGS = ["O", "O", "O", "B-LOC", "O", "B-CODE", "I-CODE", "I-CODE", "O", "O"]
REGEX = r"--regex CODE=[A-Z]+-\d+"
SOURCES = f"--gazetteer LOC=towns.txt {REGEX}"


@pytest.fixture(autouse=True)
def inputs(folder):
    Path("raw.txt").write_text("\n\n".join(TEXTS * 2))
    Path("towns.txt").write_text("\n".join(TOWNS))
    records = [json.dumps({"id": 1, "text": text}) for text in TEXTS * 2]
    Path("raw.jsonl").write_text("\n".join(records))
    write_conll("gold.conll", [WORDS] * 3, [TAGS] * 3)
    spans = [[11, 16, "LOC"], [20, 24, "CODE"]]
    record = {"text": "We flew to Accra on XY-7 today.", "label": spans}
    Path("gold.jsonl").write_text(f"{json.dumps(record)}\n" * 3)


def test_raw_text_is_enough_and_the_model_needs_no_file(output):
    out = output(f"train raw.txt {SOURCES} -o m")
    assert re.search(r"(?s)coverage.*precision.*towns +\d.*CODE +\d", out)
    Path("towns.txt").unlink()
    tagged = output("tag -m m", stdin="We flew to Accra on XY-7 today.")
    assert tagged.split()[-20:][1::2] == TAGS
    for gold in "gold.conll", "gold.jsonl":
        output(f"evaluate {gold} -m m -o {gold}.csv")
        scores = Path(f"{gold}.csv").read_text()
        assert re.search(r"LOC,1.0,1.0", scores)


@pytest.mark.parametrize("gold", ["gold.conll", "gold.jsonl"])
def test_gold_files_go_with_a_raw_target(output, gold):
    assert "towns" in output(f"train {gold} --target raw.txt {SOURCES} -o m")
    model = load("m")
    if gold == "gold.jsonl":
        assert isinstance(model, EntityRecognizer)
        assert [span.text for span in model.predict(TEXTS)[0]] == ["Oslo", "AB-10"]
    else:
        assert model.predict([WORDS])[0] == TAGS


@pytest.mark.parametrize(
    "files",
    [
        "raw.jsonl",
        "-",
        "letters",
        "gold.jsonl --target raw.jsonl",
        "gold.conll --target raw.jsonl",
    ],
)
def test_raw_documents_may_be_json_or_a_folder(output, files):
    Path("letters").mkdir()
    Path("letters/all.txt").write_text(Path("raw.txt").read_text())
    output(f"train {files} {SOURCES} -o m", stdin=Path("raw.jsonl").read_text())
    found = output("tag -m m raw.jsonl --output-format spans").splitlines()[0]
    assert [span["text"] for span in json.loads(found)["spans"]] == ["Oslo", "AB-10"]


def test_a_plain_list_gets_the_only_gold_type_or_its_name(output):
    write_conll("one.conll", [WORDS[:5]], [TAGS[:5]])
    output("train one.conll --target raw.txt --gazetteer towns.txt -o m")
    assert set(load("m").classes_) == {"B-LOC", "I-LOC", "O"}
    settings = "--set towns__case=exact --method crf --set estimator__l2=3"
    output(f"train raw.txt --gazetteer towns.txt {settings} -o m")
    model = load("m")
    assert model.predict([["to", "Oslo"]])[0] == ["O", "B-TOWNS"]
    assert (model.annotator_.sources_[0][1].case, model.estimator_.l2) == ("exact", 3)


@pytest.mark.parametrize("files", ["raw.txt", "gold.jsonl --target raw.txt"])
def test_a_saved_teacher_is_one_more_source(output, files):
    save(MostFrequentTagger().fit([WORDS], [TAGS]), "old.skops")
    out = output(f"train {files} {SOURCES} --teacher old.skops --method crf -o m")
    assert re.search(r"(?s)towns.*CODE.*teacher.*The student learnt", out)
    found = output("tag -m m --output-format spans", stdin=TEXTS[0])
    assert re.search(r"(?s)LOC.*CODE", found)


def test_an_encoder_learns_from_the_sources(skfort, tiny_encoder):
    line = f"train raw.txt {SOURCES} --set teacher__estimator__max_epochs=1 -o m"
    out = skfort(line, f"--teacher={tiny_encoder}").out
    assert re.search(r"(?s)towns.*CODE.*The student learnt", out)
    assert load("m", trusted=[tiny_encoder]).estimator_.encoder == str(tiny_encoder)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r"raw.txt --regex \d+", "--regex takes TYPE=PATTERN"),
        ("raw.txt --regex (?=a)b", "--regex takes TYPE=PATTERN"),
        (
            r"raw.txt --regex N=(\d",
            r"--regex: The pattern '(\d' for N is not a regular",
        ),
        ("raw.txt --gazetteer LOC=none.txt", "none.txt: No such file"),
        ("raw.txt --gazetteer empty.txt", "empty.txt holds no phrase"),
        ("raw.txt --gazetteer B-LOC=towns.txt", "--gazetteer B-LOC=towns.txt: The"),
        ("gold.conll --gazetteer towns.txt", "as in --gazetteer CODE=FILE"),
        (f"gold.conll raw.txt {SOURCES}", "Give raw text with --target"),
        (f"gold.jsonl raw.jsonl {SOURCES}", "raw.jsonl has only texts"),
        (f"gold.conll raw.jsonl {SOURCES}", "raw.jsonl holds raw documents"),
        (f"news.conllu --column upos {SOURCES}", "--column upos has no tags such as"),
        (f"gold.conll {SOURCES} --teacher MODEL", "nothing to distil on"),
        (f"raw.txt {REGEX} --dictionary towns.txt", "cannot be combined"),
    ],
)
def test_mistakes_are_named(skfort, line, message):
    Path("empty.txt").touch()
    status, _, err = skfort(f"train {line} -o m")
    assert status == 1
    assert message in err
    assert not Path("m").exists()


def test_a_gazetteer_is_not_overwritten(skfort):
    assert skfort(f"train raw.txt {SOURCES} -o towns.txt").status == 1
    assert Path("towns.txt").read_text().split() == TOWNS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            f"raw.txt {SOURCES} --regex CODE=zz",
            "'zz' of the source 'CODE_2' matches no",
        ),
        ("gold.conll --target raw.txt --gazetteer CITY=towns.txt", "only CODE, LOC"),
        (rf"raw.txt {SOURCES} --regex N=^\d+$", "edges of a sentence, not of a token"),
        ("news.conllu --regex X=the", "marks no span, so the file is read as raw"),
    ],
)
def test_likely_mistakes_get_a_warning(skfort, line, message):
    status, _, err = skfort(f"train {line} -o m")
    assert status == 0
    assert message in err


def test_a_teacher_whose_sources_are_silent_gets_no_table(skfort):
    save(MostFrequentTagger().fit([WORDS], [TAGS]), "old.skops")
    line = "train - --format text --regex X=zz --teacher old.skops -o m"
    status, out, _ = skfort(line, stdin="We flew. We flew.")
    assert (status, out) == (1, "No source marks a span in the first 2 sentences.\n")

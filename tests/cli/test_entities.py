import json
from pathlib import Path

import pandas as pd
import pytest

from skfort import DomainRobustTagger, EntityRecognizer, HMMTagger, load
from skfort.io import open_corpus, write_spans
from skfort.io._spans import _read

TEXTS = ["Ann Lee left Oslo.", "Bo flew to Rome. It rained.", "Nobody came."]
SPANS = [[(0, 7, "PER"), (13, 17, "LOC")], [(0, 2, "PER"), (11, 15, "LOC")], []]
COLUMNS = (
    "Ann B-PER\nLee I-PER\nleft O\nOslo B-LOC\n. O\n\n"
    "Bo B-PER\nflew O\nto O\nRome B-LOC\n. O\nIt O\nrained O\n. O\n\n"
    "Nobody O\ncame O\n. O\n\n"
)
# Two of the four gold spans are among these three.
GUESSES = [[(0, 3, "PER"), (13, 17, "LOC")], [(0, 2, "PER")], []]


def doccano(name, texts, spans):
    records = [{"text": t, "label": s} for t, s in zip(texts, spans, strict=True)]
    Path(name).write_text("".join(f"{json.dumps(record)}\n" for record in records))


@pytest.fixture(autouse=True)
def files(folder):
    doccano("train.jsonl", TEXTS * 5, SPANS * 5)
    doccano("gold.jsonl", TEXTS, SPANS)
    doccano("guesses.jsonl", TEXTS, GUESSES)
    Path("gold.conll").write_text(COLUMNS)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.jsonl", "prodigy"),
        ("a.json", "label-studio"),
        ("a.json", "spacy"),
        ("a", "brat"),
    ],
)
def test_each_tools_file_trains_a_recognizer(output, name, format):
    write_spans(name, TEXTS * 5, SPANS * 5, format=format)
    output(f"train {name} -o m")
    assert [span[:3] for span in load("m").predict(TEXTS)[0]] == SPANS[0]
    assert "span F1 1.0000 (" in output(f"evaluate {name} --format {format} -m m")


def test_settings_reach_the_tagger_or_else_the_recognizer(output):
    output("train train.jsonl --set l2=0.5 --set threshold=0.9 --language deu -o m")
    model = load("m")
    assert isinstance(model, EntityRecognizer)
    assert (model.tagger.l2, model.threshold) == (0.5, 0.9)
    output("train - --method hmm -o m", stdin=Path("train.jsonl").read_text())
    assert isinstance(load("m").tagger, HMMTagger)


@pytest.mark.parametrize("target", ["raw.txt", "gold.jsonl", "gold.conll"])
def test_a_target_of_any_kind_chooses_the_robust_tagger(output, target):
    Path("raw.txt").write_text("Cy left Paris.\n")
    output(f"train train.jsonl --target {target} --set cv=none -o m")
    assert isinstance(load("m").tagger, DomainRobustTagger)


def test_a_targets_spans_are_learnt_only_if_asked_for(output):
    doccano("more.jsonl", ["We like tea."], [[(8, 11, "FOOD")]])
    line = "train train.jsonl --target more.jsonl --set cv=none -o m"
    output(line)
    assert "FOOD" not in load("m").classes_
    output(f"{line} --target-column spans")
    assert "FOOD" in load("m").classes_


@pytest.mark.parametrize("gold", ["gold.jsonl", "gold.conll"])
def test_predicted_spans_count_only_if_exact(output, gold):
    out = output(f"evaluate {gold} --predicted guesses.jsonl -o t.csv")
    assert f"span F1 {4 / 7:.4f} (95% interval" in out
    assert pd.read_csv("t.csv", index_col=0).loc["LOC"].tolist()[:2] == [1, 0.5]


def test_predicted_documents_may_be_in_any_order_and_include_others(output):
    doccano("mixed.jsonl", ["Rejected.", *TEXTS[::-1]], [[(0, 8, "X")], *GUESSES[::-1]])
    out = output(
        "evaluate gold.jsonl --predicted -", stdin=Path("mixed.jsonl").read_text()
    )
    assert out == output("evaluate gold.jsonl --predicted guesses.jsonl")


def test_a_missing_document_is_shown(error):
    doccano("few.jsonl", TEXTS[::2], SPANS[::2])
    assert "in document 2, where few" in error(
        "evaluate gold.jsonl --predicted few.jsonl"
    )


def test_models_of_either_kind_are_scored_on_files_of_the_other(output):
    Path("train.conll").write_text(COLUMNS * 5)
    doccano("wrong.jsonl", TEXTS, GUESSES)
    output("train train.conll -o tagger")
    output("train train.jsonl -o recognizer")
    assert f"span F1 {4 / 7:.4f} " in output("evaluate wrong.jsonl -m tagger")
    assert "span F1 1.0000 " in output("evaluate gold.conll -m recognizer")
    assert "span F1 1.0000 " in output("evaluate gold.jsonl --predicted gold.conll")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate gold.jsonl -m MODEL", "mark no spans"),
        ("evaluate news.conllu --predicted gold.jsonl", "texts differ"),
        ("evaluate gold.jsonl --predicted gold.jsonl", "with themselves"),
        ("evaluate gold.jsonl --predicted gold.conll --metric accuracy", "no accuracy"),
        ("train gold.jsonl gold.conll -o m", "files of one kind"),
        ("benchmark gold.conll --target gold.jsonl", "tokens with tags are needed"),
        ("benchmark gold.jsonl --target gold.conll", "gold.conll holds no documents"),
    ],
)
def test_what_has_no_meaning_is_refused(error, line, message):
    assert message in error(line)


def test_words_that_are_split_differently_are_scored_by_f1(output):
    Path("gold").write_text("I PRON\ndo AUX\nn't PART\n\nGo VERB\n")
    out = output("evaluate gold --predicted -", stdin="I PRON\ndon't AUX\nGo NOUN\n")
    assert f"tag F1 {2 / 7:.4f} (" in out
    assert f"Word F1 is {4 / 7:.4f}" in out


def test_benchmark_holds_out_files_of_spans(output):
    methods = "--method crf --baseline hmm"
    output(f"benchmark train.jsonl --target guesses.jsonl {methods} -o t.csv")
    table = pd.read_csv("t.csv", index_col=["target", "estimator"])
    assert table.loc[("guesses", "crf"), "score"] == pytest.approx(4 / 7)


def test_a_long_list_is_recognised_however_its_lines_break(output, monkeypatch):
    monkeypatch.setattr(_read, "_N_SAMPLED_CHARACTERS", 100)
    lines = Path("gold.jsonl").read_text().splitlines() * 400
    Path("list.json").write_text("[" + ",\n".join(lines) + "]")
    Path("copy.json").write_text(Path("list.json").read_text())
    assert "on 1,200 documents" in output("evaluate list.json --predicted copy.json")


def test_a_dictionary_must_have_span_tags(output, error):
    Path("types.tsv").write_text("Ann\tPER\nOslo\tLOC\n")
    Path("tags.tsv").write_text("Ann\tB-PER\nOslo\tB-LOC\n")
    assert "such as B-PER" in error("train train.jsonl --dictionary types.tsv -o m")
    output("train train.jsonl --dictionary tags.tsv -o m")
    assert [span[:3] for span in load("m").predict(TEXTS)[0]] == SPANS[0]


def test_the_recognizer_is_no_method(error):
    assert "tagger inside" in error("train train.jsonl --method EntityRecognizer -o m")


def test_open_corpus_points_to_read_spans():
    with pytest.raises(ValueError, match="read_spans"), open_corpus("gold.jsonl") as f:
        f.read()

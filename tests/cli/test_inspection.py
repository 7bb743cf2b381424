"""The commands show, explain, audit, select and signal."""

from pathlib import Path

import pandas as pd
import pytest
from lxml import html

from skfort import load
from skfort.datasets import load_sample
from skfort.inspection import error_table, select_for_labeling
from skfort.io import read_conll, read_spans, write_conll, write_spans

pytest.importorskip("icu4py")


def marks(path):
    return [*html.fromstring(Path(path).read_bytes()).iter("mark")]


def test_show_draws_a_file_and_a_models_errors(skfort):
    pytest.importorskip("matplotlib")
    X, y = read_conll("tweets.conll")
    assert skfort("show tweets.conll -o a.html").status == 0
    assert len(marks("a.html")) == sum(map(len, X))
    assert skfort("train news.conllu -o news.skops").status == 0
    line = (
        "show tweets.conll -m news.skops --errors -o a.html --table a.csv --plot a.png"
    )
    expected = error_table(X, y, load("news.skops").predict(X))
    assert skfort(line).out.split()[-2:] == ["type", str(len(expected))]
    assert sum(mark.get("class") == "wrong" for mark in marks("a.html")) == len(
        expected
    )
    assert pd.read_csv("a.csv")["start"].tolist() == expected["start"].tolist()
    assert Path("a.png").stat().st_size


def test_explain_names_the_tag_and_its_reasons(skfort):
    out = skfort("explain -m MODEL --top 3", "Stir it slowly.", "slowly").out
    assert out.startswith("slowly: ADV beats")
    assert "suffix2=ly" in out


def test_audit_finds_a_planted_error(skfort):
    X, y = load_sample()
    y[7][X[7].index("the")] = "VERB"
    write_conll("bad.conll", X, y)
    assert skfort("audit bad.conll -o doubts.csv").status == 0
    worst = pd.read_csv("doubts.csv").loc[0, ["sentence", "present", "suggested"]]
    assert worst.tolist() == [7, "VERB", "DET"]
    assert skfort("audit bad.conll -o doubts.csv").status == 0
    pd.read_csv("doubts.csv").assign(verdict="ok").to_csv("doubts.csv", index=False)
    assert "would be overwritten" in skfort("audit bad.conll -o doubts.csv").err


def test_select_writes_tags_or_spans_and_never_over_a_file(skfort, tagger):
    X, _ = read_conll("tweets.conll")
    chosen = [list(X[at]) for at in select_for_labeling(tagger, X, 60)["sentence"]]
    assert skfort("select tweets.conll -m MODEL --tokens 60 -o next.conll").status == 0
    assert read_conll("next.conll") == (chosen, tagger.predict(chosen).tolist())
    assert (
        "exists" in skfort("select tweets.conll -m MODEL --tokens 9 -o next.conll").err
    )
    assert skfort("train chunks.conll -o chunks.skops").status == 0
    line = "select tweets.conll -m chunks.skops --tokens 60 --output-format doccano"
    assert skfort(f"{line} -o next.jsonl").status == 0
    assert all(read_spans("next.jsonl")[1])


def test_select_keeps_the_text_of_conllu_and_only_upos_goes_there(skfort):
    Path("raw.txt").write_text("Stir it, slowly.\n")
    assert skfort("select raw.txt -m MODEL --tokens 9 -o next.conllu").status == 0
    assert "# text = Stir it, slowly." in Path("next.conllu").read_text()
    assert skfort("train chunks.conll -o chunks.skops").status == 0
    assert (
        "not UPOS"
        in skfort("select raw.txt -m chunks.skops --tokens 9 -o b.conllu").err
    )


def test_the_loop_works_on_documents(skfort):
    write_spans("gold.jsonl", ["Ann left Oslo."] * 9, [[(9, 13, "LOC")]] * 8 + [[]])
    Path("raw.txt").write_text("Ann left Oslo. Zed left Qom.\n")
    assert skfort("train gold.jsonl -o names.skops").status == 0
    assert "LOC[9:13]" in skfort("audit gold.jsonl").out
    assert skfort("select raw.txt -m names.skops --tokens 4 -o next.jsonl").status == 0
    assert read_spans("next.jsonl")[0] == ["Zed left Qom."]
    assert skfort("show raw.txt -m names.skops -o a.html").status == 0
    assert marks("a.html")[0].text == "Oslo"
    assert "spurious 1" in " ".join(
        skfort("show gold.jsonl -m names.skops --compare -o a.html").out.split()
    )
    assert "-LOC beats" in skfort("explain -m names.skops", "Bo left Oslo", "Oslo").out


def test_signal_finds_the_column_that_tells(skfort):
    X, y = load_sample()
    extras = [
        {"hint": [str(int(t == "NOUN")) for t in row], "same": ["1"] * len(row)}
        for row in y
    ]
    write_conll(
        "timed.conll", [s.replace(extras=e) for s, e in zip(X, extras, strict=True)], y
    )
    out = skfort("signal timed.conll --signal hint --signal same").out
    assert "hint removes " in out
    assert out.endswith("same does not beat its control.\n")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("show news.conllu -o tweets.conll", "would be overwritten"),
        ("show news.conllu --errors -o a.html", "Name one with -m"),
        ("audit news.conllu -o tweets.conll", "would be overwritten"),
        ("show news.conllu --compare -o a.html", "Name one with -m"),
        ("select news.conllu -m MODEL --tokens 1 -o a.conll", "no sentence of up to"),
        ("select news.conllu -m MODEL --tokens 9 -o a.csv", "End the output's name"),
        ("explain -m MODEL soup stew", "not among the text's words"),
        (
            "select news.conllu -m MODEL --tokens 9 --output-format spacy -o a",
            "no spans",
        ),
        ("signal tweets.conll", "Give --signal"),
        ("signal tweets.conll --signal 1", "would be a signal too"),
    ],
)
def test_mistakes_are_explained(skfort, line, problem):
    assert problem in skfort(line).err

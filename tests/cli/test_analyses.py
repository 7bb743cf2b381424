import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from skfort import CRFTagger, SideData
from skfort.adaptation import shift_report
from skfort.io import read_conll, read_conllu

GOLD = "Ann B-PER\nLee I-PER\nleft O\nRome B-LOC\n"
PREDICTED = "Ann B-PER\nLee O\nleft O\nRome I-LOC\n"


@pytest.mark.parametrize(
    ("name", "read"), [("news.conllu", read_conllu), ("tweets.conll", read_conll)]
)
def test_a_model_and_its_tagged_file_score_alike(output, name, read):
    output("train tweets.conll --set max_iter=1 --set learning_rate=0.001 -o m")
    output(f"tag -m m {name} -o tagged-{name}")
    tagger = CRFTagger(max_iter=1, learning_rate=0.001).fit(*read_conll("tweets.conll"))
    score = tagger.score(*read(name))
    out = output(f"evaluate {name} -m m")
    assert score < 1
    assert f"accuracy {score:.4f} " in out
    assert output(f"evaluate {name} --predicted tagged-{name}") == out


def test_a_column_of_any_name_is_scored_before_the_kept_gold_one(output):
    Path("gold.jsonl").write_text('{"tokens": ["the", "soup"], "tags": ["DET", "X"]}')
    output("tag -m MODEL gold.jsonl --column mine -o out.jsonl")
    assert "accuracy 0.5000" in output("evaluate gold.jsonl --predicted out.jsonl")


def test_spans_are_scored_in_either_mode(output):
    Path("gold").write_text(GOLD)
    assert "span F1 0.5000 (" in output("evaluate gold --predicted -", stdin=PREDICTED)
    strict = output("evaluate gold --predicted - --mode strict", stdin=PREDICTED)
    assert "span F1 0.0000 on" in strict


def test_one_file_may_hold_both_columns(output, error):
    Path("both").write_text("a X X\nb Y X\n")
    assert "accuracy 0.5000" in output("evaluate both --column 1 --predicted-column 2")
    assert "Tell them apart" in error("evaluate both --predicted-column 2")


def test_predictions_must_be_of_the_same_words(error):
    Path("gold").write_text(f"{GOLD}\n{GOLD}")
    message = error("evaluate gold --predicted -", stdin=PREDICTED)
    assert "in sentence 2, where <stdin> ends after 'Ann Lee left Rome'" in message


def test_tags_of_another_kind_are_not_scored(error):
    assert "share nothing" in error("evaluate chunks.conll -m MODEL")


def test_a_saved_table_holds_no_formula_and_a_printed_one_no_control_code(output):
    Path("gold").write_text("a\t=1+1\nb\t@SUM\nc\t\x1b[2J\n")
    out = output("evaluate gold --predicted - -o t.csv", stdin=Path("gold").read_text())
    labels = [row[0] for row in csv.reader(Path("t.csv").read_text().splitlines())]
    assert {"'=1+1", "'@SUM"} < set(labels)
    assert "\x1b" not in out


def test_each_file_is_held_out_in_turn(output):
    output("benchmark news.conllu tweets.conll -o t.csv --set random_state=1")
    table = pd.read_csv("t.csv", index_col=["target", "estimator"])
    tagger = CRFTagger(random_state=1).fit(*read_conllu("news.conllu"))
    score = tagger.score(*read_conll("tweets.conll"))
    assert table.loc[("tweets", "crf"), "score"] == pytest.approx(score)
    assert len(table) == 2 * 4


@pytest.mark.parametrize(
    ("files", "targets"),
    [
        ("news.conllu --target tweets.conll", ["tweets"]),
        ("news.conllu", [f"split {number}" for number in range(5)]),
    ],
)
def test_other_splits_and_a_report(output, files, targets):
    pytest.importorskip("matplotlib")
    methods = "--method crf(l2=1) --baseline most-frequent"
    output(f"benchmark {files} {methods} -o t.csv --report r.html")
    assert pd.read_csv("t.csv")["target"].unique().tolist() == targets
    assert "crf(l2=1)" in Path("r.html").read_text("utf-8")


def test_shift_prints_the_librarys_report(output, error):
    pytest.importorskip("matplotlib")
    (X, y), target = read_conllu("news.conllu"), SideData(*read_conll("tweets.conll"))
    line = "shift news.conllu --target tweets.conll --column upos"
    out = output(line, "--target-column=1", "--plot=map.png")
    assert out == f"{shift_report(X, y, target=target)}\n"
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "--target-column" in error(line)


@pytest.fixture
def log(folder):
    presses = {"g": 0, "o": 100, "space": 200, "u": 900, "p": 1000}
    rows = [f"{key},{at},{at + 50}" for key, at in presses.items()]
    Path("ann.csv").write_text("\n".join(["key,press,release", *rows]))


@pytest.mark.usefixtures("log")
def test_pauses_label_the_words(output):
    line = "pauses ann.csv --set scheme=threshold"
    assert output(line).endswith("go\t_\t_\nup\t650\tB-long\n\n")
    assert output(line, "--set=threshold=700", "-o", "words.jsonl") == ""
    record = json.loads(Path("words.jsonl").read_text())
    assert (record["pause"], record["tags"]) == ([None, 650], [None, "B-short"])


@pytest.mark.usefixtures("log")
def test_pauses_are_summarised_and_drawn(output, error):
    pytest.importorskip("matplotlib")
    out = output("pauses ann.csv --summary --plot pauses.svg")
    assert out.splitlines()[-1].split() == ["ann", "1", "650", "650", "650"]
    assert "<svg" in Path("pauses.svg").read_text("utf-8")
    assert ".png, .svg or .pdf" in error("pauses ann.csv --plot pauses.doc")


def test_pauses_write_no_tabs_into_a_csv_file(error):
    assert ".tsv" in error("pauses ann.csv -o words.csv")


def test_a_file_is_not_tested_on_itself(error):
    assert "named twice" in error("benchmark news.conllu --target ./news.conllu")


def test_advice_on_a_logs_columns_names_the_option(error):
    assert "as in --log-column press=onset." in error("pauses tweets.conll")


def test_a_log_in_a_folder_is_not_overwritten(error, output, folder):
    log = "key,press,release\nh,0,80\ni,200,280\nspace,400,480\no,900,980\n"
    (folder / "logs").mkdir()
    (folder / "logs/ann.csv").write_text(log)
    assert "would be overwritten" in error("pauses logs -o logs/ann.csv")
    for _ in range(2):
        output("pauses logs --set scheme=threshold -o logs/words.conll")
    assert (folder / "logs/ann.csv").read_text() == log

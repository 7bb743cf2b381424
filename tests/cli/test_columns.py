"""Training, tagging and scoring several columns at once."""

import json
from pathlib import Path

import pandas as pd
import pytest

from skfort import load
from skfort.datasets import load_sample
from skfort.io import read_conll, read_conllu, read_jsonl, write_conllu
from skfort.metrics import column_scores

COLUMNS = ["upos", "feats", "lemma"]
X, UPOS = load_sample()


def values(word, upos):
    feats = "Number=Plur|Style=Rare" if word.endswith("s") else "_"
    feats = "Style=Coll" if word.endswith("e") else feats
    return (
        upos,
        feats,
        None if word.isdigit() else word.lower().removesuffix("s") or "s",
    )


Y = [[*map(values, *pair)] for pair in zip(X, UPOS, strict=True)]


@pytest.fixture
def trained(skfort):
    write_conllu("train.conllu", X[::2], Y[::2], COLUMNS, comments=False)
    write_conllu("test.conllu", X[1::2], Y[1::2], COLUMNS, comments=False)
    assert (
        skfort("train train.conllu --column upos,feats,lemma -o all.skops").status == 0
    )
    return load("all.skops")


def test_columns_are_written_and_read_back(trained):
    assert read_conllu("test.conllu", COLUMNS)[1] == Y[1::2]
    assert read_conll("test.conllu", [3, 2], token_column=1)[1][0][0] == Y[1][0][::2]


def test_the_scores_are_those_of_the_ud_scorer(skfort, trained):
    udeval = pytest.importorskip("udtools.udeval")
    assert skfort("tag -m all.skops test.conllu -o out.conllu").status == 0
    found = read_conllu("out.conllu", COLUMNS)[1]
    assert found == trained.predict(X[1::2]).tolist()
    for name in ("test", "out"):  # The scorer needs a tree.
        rows = [
            line.split("\t") for line in Path(f"{name}.conllu").read_text().split("\n")
        ]
        for row in filter(lambda row: len(row) == 10, rows):
            row[6] = str(int(row[0]) - 1)
        Path(f"{name}.trees").write_text("\n".join(map("\t".join, rows)))
    theirs = udeval.evaluate(*map(udeval.load_conllu_file, ("test.trees", "out.trees")))
    expected = [theirs[name].f1 for name in ("UPOS", "UFeats", "Lemmas")]
    assert max(expected) < 1
    assert column_scores(Y[1::2], found).tolist() == pytest.approx(expected)
    for how in ("-m all.skops", "--predicted out.conllu --column upos,feats,lemma"):
        assert skfort(f"evaluate test.conllu {how} -o scores.csv").status == 0
        assert pd.read_csv("scores.csv")["score"].tolist() == pytest.approx(expected)
    one = skfort("evaluate test.conllu -m all.skops --column LEMMA").out
    assert f"{expected[2]:.4f}" in one
    assert "upos" not in one


@pytest.mark.parametrize("format", ["conll", "conllu", "jsonl"])
def test_bare_text_gets_every_column(skfort, trained, format):
    line = f"tag -m all.skops --format lines --output-format {format} -o out.{format}"
    assert skfort(line, stdin="the dogs bark\n").status == 0
    read = {"conll": read_conll, "conllu": read_conllu, "jsonl": read_jsonl}[format]
    found = read(f"out.{format}", [1, 2, 3] if format == "conll" else COLUMNS)[1][0]
    assert found == trained.predict([["the", "dogs", "bark"]])[0]


def test_columns_are_matched_by_name_and_numbers_get_their_names(skfort, trained):
    usual = skfort("tag -m all.skops test.conllu")
    assert skfort("tag -m all.skops test.conllu --column lemma,upos,feats") == usual
    assert skfort("train train.conllu --column 3,5,2 -o same.skops").status == 0
    assert skfort("tag -m same.skops test.conllu") == usual


def test_json_keeps_its_other_keys(skfort, trained):
    record = {"id": 3, "tokens": ["dogs"], "upos": ["X"]}
    out = skfort("tag -m all.skops --format jsonl", stdin=json.dumps(record) + "\n").out
    predicted = dict(
        zip(
            COLUMNS,
            map(list, zip(*trained.predict([["dogs"]])[0], strict=True)),
            strict=True,
        )
    )
    assert json.loads(out) == record | predicted


def test_numbered_columns_are_added_at_the_end(skfort):
    rows = [
        map("{} {} {}".format, *row)
        for row in zip(X, UPOS, load_sample("chunk")[1], strict=True)
    ]
    Path("both.conll").write_text("\n\n".join(map("\n".join, rows)) + "\n")
    assert (
        skfort("train both.conll --column 1,2 --set max_iter=2 -o both.skops").status
        == 0
    )
    assert skfort("tag -m both.skops both.conll -o out.conll").status == 0
    assert read_conll("out.conll", [1, 2])[1] == read_conll("both.conll", [1, 2])[1]
    direct = skfort("evaluate both.conll -m both.skops")
    assert direct == skfort("evaluate both.conll --column 1,2 --predicted out.conll")
    assert direct == skfort("evaluate out.conll --column 1,2 --predicted-column 3,4")
    assert direct.status == 0


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (
            "tag -m all.skops test.conllu -o test.conllu",
            "add --column upos,feats,lemma",
        ),
        ("tag -m all.skops test.conllu --column upos", "one place for each"),
        ("tag -m MODEL test.conllu --column upos,xpos", "fills one column"),
        (
            "train train.conllu --column upos,xpos -o m.skops",
            "'xpos' of train.conllu holds no tag",
        ),
        (
            "train train.conllu --column upos,lemma --target test.conllu -o m.skops",
            "--target cannot",
        ),
        ("evaluate test.conllu -m MODEL --column upos,lemma", "trained on several"),
        (
            "evaluate test.conllu -m all.skops --column upos,form",
            "predicts the columns",
        ),
        (
            "evaluate test.conllu --column upos,lemma --predicted test.conllu",
            "with itself",
        ),
        (
            "evaluate test.conllu --column upos,lemma --predicted train.conllu",
            "differ in",
        ),
        ("benchmark train.conllu test.conllu --column upos,lemma", "takes one column"),
    ],
)
def test_mistakes_are_explained_and_change_no_file(skfort, trained, line, problem):
    before = Path("test.conllu").read_text()
    outcome = skfort(line)
    assert outcome.status == 1
    assert problem in outcome.err
    assert Path("test.conllu").read_text() == before


def test_lemmas_alone_are_learnt_as_edits(skfort, trained):
    assert skfort("train train.conllu --column lemma -o lemma.skops").status == 0
    assert load("lemma.skops").predict([["zorbs"]])[0] == [("zorb",)]
    assert skfort("evaluate test.conllu --column lemma -m lemma.skops").status == 0
    assert skfort("tag test.conllu --column lemma -m lemma.skops").status == 0

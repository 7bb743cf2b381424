"""Written CoNLL-U, as the tools of Universal Dependencies judge it."""

import gzip
from pathlib import Path

import pytest
from udtools import udeval
from udtools.validator import Validator

from skfort import CRFTagger, save
from skfort.cli import main
from skfort.io import read_conllu, write_conllu

TEXT = """\
# sent_id = 1
# newdoc
#a note
# text = Vai ao mar.
1|Vai|ir|VERB|V|Mood=Ind|0|root|0:root|_
1.1|vai|ir|VERB|V|_|_|_|1:conj|_
2-3|ao|_|_|_|_|_|_|_|_
2|a|a|ADP|S|_|4|case|4:case|_
3|o|o|DET|D|Gender=Masc|4|det|4:det|_
4|mar|mar|NOUN|N|Gender=Masc|1|obl|1.1:obl|SpaceAfter=No
5|.|.|PUNCT|Q|_|1|punct|1:punct|_

# newdoc
# sent_id = 2
# text = Si
1|Si|si|INTJ|I|_|0|root|0:root|_

""".replace("|", "\t")


@pytest.fixture(autouse=True)
def gold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold.conllu").write_text(TEXT)
    # It takes "mar" for a verb, so it gets five of the six words right.
    X, y = read_conllu("gold.conllu")
    y[0][3] = "VERB"
    save(CRFTagger().fit(X * 20, y * 20), "pos.skops")
    save(CRFTagger().fit([["mar", "o"]], [["B-LOC", "O"]]), "ner.skops")


def is_valid(path, level=2):
    return (
        Validator(lang="ud", level=level, output=None).validate_files([path]).passed()
    )


def scores(path):
    found = udeval.evaluate(*map(udeval.load_conllu_file, ["gold.conllu", path]))
    return {name: found[name].f1 for name in ("Tokens", "UPOS", "UFeats", "LAS")}


@pytest.mark.parametrize("column", ["upos", "feats", "misc", "deps", None])
@pytest.mark.parametrize("extras", [[], ["lemma", "head"]])
def test_a_file_comes_back_whole(column, extras):
    X, y = read_conllu("gold.conllu", column, extras=extras)
    write_conllu("out.conllu", X, y, column or "upos")
    assert Path("out.conllu").read_text() == TEXT


def test_new_tags_and_comments_make_a_valid_file():
    X, _ = read_conllu("gold.conllu", language="glg")
    write_conllu("out.conllu", X[::-1], [["X"] * len(s) for s in X[::-1]])
    assert is_valid("out.conllu")
    assert read_conllu("out.conllu", "lemma")[0][0].language == "glg"


def test_tags_that_were_read_are_blanked_only_on_request():
    X, y = read_conllu("gold.conllu")
    with pytest.raises(ValueError, match=r"blank that column.*column=None"):
        write_conllu("out.conllu", X)
    assert not Path("out.conllu").exists()
    write_conllu("out.conllu", X, [[None] * len(tags) for tags in y])
    X, y = read_conllu("out.conllu")
    assert y == [[None] * 5, [None]]
    write_conllu("again.conllu", X)  # A blank column has nothing to lose.
    assert Path("again.conllu").read_text() == Path("out.conllu").read_text()


def test_changed_words_lose_the_columns_of_the_old_ones():
    X, _ = read_conllu("gold.conllu")
    write_conllu("out.conllu", [X[0].replace(tokens=X[0][::-1])])
    assert is_valid("out.conllu", level=1)
    assert read_conllu("out.conllu", "head")[1] == [[None] * 5]


def test_an_added_column_needs_a_plus_file_and_survives_in_it():
    X, _ = read_conllu("gold.conllu", None)
    y = [["O"] * len(s) for s in X]
    with pytest.raises(ValueError, match=r"\.conllup"):
        write_conllu("out.conllu", X, y, "ner")
    write_conllu("out.conllup", X, y, "ner")
    text = Path("out.conllup").read_text()
    assert text.partition("\n")[0].endswith(" MISC SKFORT:NER")
    for column in ("upos", "ner"):
        write_conllu("again.conllup", *read_conllu("out.conllup", column), column)
        assert Path("again.conllup").read_text() == text
    write_conllu("out.conllu", *read_conllu("out.conllup"))
    assert Path("out.conllu").read_text() == TEXT


def test_no_features_is_a_tag_only_in_an_annotated_column():
    assert read_conllu("gold.conllu", "feats")[1][1] == ["_"]
    Path("a").write_text(TEXT.partition("\n\n")[2])
    assert read_conllu("a", "feats")[1] == [[None]]


def run(line):
    return main(line.split())


def test_a_tagged_copy_is_valid_and_scores_as_the_model_does():
    Path("open.conllu").write_text(TEXT.rstrip())
    for name in ("gold", "open"):
        assert run(f"tag -m pos.skops {name}.conllu -o out.conllu") == 0
        assert is_valid("out.conllu")
        expected = {"Tokens": 1, "UPOS": 5 / 6, "UFeats": 1, "LAS": 1}
        assert scores("out.conllu") == pytest.approx(expected)


@pytest.mark.parametrize(
    "line",
    [
        "-m pos.skops gold.conllu -o gold.conllu",
        "-m ner.skops gold.conllu -o out.conllu",
        "-m pos.skops gold.conllu --column mine -o out.conllu",
    ],
)
def test_a_conllu_file_gets_no_column_and_loses_no_gold_tags(line, capsys):
    assert run(f"tag {line}") == 1
    assert ".conllup" in capsys.readouterr().err
    assert Path("gold.conllu").read_text() == TEXT
    assert not Path("out.conllu").exists()


def test_a_plus_file_keeps_both_columns(capsys):
    assert run("tag -m pos.skops gold.conllu -o out.conllup") == 0
    assert "MISC SKFORT:PREDICTED\n" in Path("out.conllup").read_text()
    assert run("evaluate out.conllup --predicted-column predicted") == 0
    assert "accuracy 0.8333" in capsys.readouterr().out


def test_features_are_scored_on_every_word(capsys):
    Path("a.conllu").write_text(TEXT.replace("Q\t_", "Q\tMood=Ind"))
    assert run("evaluate gold.conllu --column feats --predicted a.conllu") == 0
    assert f"accuracy {scores('a.conllu')['UFeats']:.4f}" in capsys.readouterr().out


def test_tagged_raw_text_has_the_form_of_conllu():
    Path("a.txt").write_text("Vai ao mar")
    assert run("tag -m pos.skops a.txt --format lines -o out.conllu") == 0
    assert is_valid("out.conllu", level=1)


def test_real_treebanks_come_back_whole(data_dir):
    paths = sorted(data_dir.glob("ud/*/*-test.conllu.gz"))
    assert len(paths) > 20
    for path in paths:
        write_conllu("out.conllu", *read_conllu(path))
        assert Path("out.conllu").read_bytes() == gzip.decompress(path.read_bytes()), (
            path
        )

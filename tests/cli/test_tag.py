import csv
import gzip
import json
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, load, save
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.io import read_conll, read_conllu
from skfort.io._stream import _pieces


def test_raw_text_is_split_and_tagged(output):
    out = output("tag -m MODEL", stdin="Stir the soup. Stir\nslowly.")
    assert out == (
        "Stir\tVERB\nthe\tDET\nsoup\tNOUN\n.\tPUNCT\n\n"
        "Stir\tVERB\nslowly\tADV\n.\tPUNCT\n\n"
    )


def test_split_lines_keep_their_tokens(output):
    out = output("tag -m MODEL --format lines --output-format jsonl", stdin="don't go.")
    assert json.loads(out)["tokens"] == ["don't", "go."]


def test_a_page_is_read_without_its_markup(output):
    Path("a.html").write_text("<p>Stir <b>the</b> soup</p>")
    assert output("tag -m MODEL a.html") == "Stir\tVERB\nthe\tDET\nsoup\tNOUN\n\n"


def test_a_csv_file_gets_commas(output):
    tokens = ["Stir", ",", '"', "1,5", "soup"]
    output("tag -m MODEL --format lines -o out.csv", stdin=" ".join(tokens))
    rows = list(csv.reader(Path("out.csv").read_text().strip().splitlines()))
    assert [token for token, _ in rows] == tokens
    assert read_conll("out.csv") == ([tokens], [[tag for _, tag in rows]])
    output("tag -m MODEL out.csv -o out.csv")
    assert Path("out.csv").read_text().startswith("Stir,VERB,VERB\n")


def test_the_encoding_overrules_what_a_page_declares(output):
    Path("a.html").write_bytes("<meta charset=cp1252><p>café".encode())
    assert output("tag -m MODEL a.html").startswith("cafÃ")
    assert output("tag -m MODEL a.html --encoding utf-8").startswith("café\t")


def test_the_name_of_the_output_chooses_its_format(output):
    output("tag -m MODEL -o out.conllu.gz", stdin="the soup")
    assert read_conllu("out.conllu.gz") == ([["the", "soup"]], [["DET", "NOUN"]])


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_output_may_be_the_input(output, tagger, jobs, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 2000)
    X, y = read_conll("chunks.conll")
    output("tag -m MODEL chunks.conll -o chunks.conll --jobs", jobs)
    assert read_conll("chunks.conll", 1) == (X, y)
    assert read_conll("chunks.conll", 2)[1] == tagger.predict(X).tolist()


def test_gold_tags_are_replaced_only_when_asked(output):
    row = "1\tthe\t_\t{}" + "\t_" * 6
    gold = row.format("X") + "\n"
    assert output("tag -m MODEL", stdin=gold).endswith(row.format("X") + "\tDET\n")
    assert output("tag -m MODEL --column upos", stdin=gold) == row.format("DET") + "\n"


def test_joined_files_keep_their_sentences_apart(output):
    Path("a.conll").write_text("the\tO")
    assert output("tag -m MODEL a.conll a.conll") == "the\tO\tDET\n\nthe\tO\tDET\n"


def test_unlike_files_are_not_joined(error):
    assert "another format" in error("tag -m MODEL news.conllu tweets.conll")


@pytest.mark.parametrize("format", ["conll", "conllu", "jsonl", "lines", "text"])
def test_empty_input_gives_empty_output(output, format):
    assert output("tag -m MODEL --format", format) == ""


def test_a_late_error_leaves_the_old_output_whole(error, folder, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 500)
    text = Path("chunks.conll").read_text("utf-8") + "one\ttoo\tmany\n"
    Path("chunks.conll").write_text(text, "utf-8")
    before = sorted(folder.iterdir())
    message = error("tag -m MODEL chunks.conll -o chunks.conll")
    assert f"chunks.conll, line {len(text.splitlines())}:" in message
    assert Path("chunks.conll").read_text("utf-8") == text
    assert sorted(folder.iterdir()) == before


def test_another_encoding_is_read_once_it_is_named(output, error):
    data = "café".encode("cp1252")
    assert "--encoding cp1252" in error("tag -m MODEL", stdin=data)
    assert output("tag -m MODEL --encoding cp1252", stdin=data).startswith("café\t")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-m MODEL tweets.conll --column 0", "holds its words"),
        ("-m MODEL tweets.conll --column 7", "no column 7"),
        ("-m MODEL tweets.conll -o out.jsonl", "cannot be written as jsonl"),
        ("-m MODEL missing.conll", "missing.conll: No such file"),
        ("-m MODEL tweets.conll -o MODEL", "would be overwritten"),
        ("-m tweets.conll tweets.conll", "tweets.conll"),
        ("tweets.conll", "--model"),
        ("-m MODEL --encoding latin-99", "'latin-99' is unknown"),
        ("-m MODEL --jobs 0", "--jobs must be"),
        ("-m MODEL news.conllu --column a;b", "cannot name a column"),
    ],
)
def test_mistakes_are_named(error, line, message):
    assert message in error(f"tag {line}")


def test_a_cut_archive_is_an_error(error):
    Path("a.conll.gz").write_bytes(gzip.compress(b"a\tX\n" * 99)[:-9])
    assert "not a whole gzip file" in error("tag -m MODEL a.conll.gz")


def test_a_function_in_a_model_loads_only_if_trusted(output, error):
    tagger = CRFTagger().fit(*load_sample())
    tagger.note_ = json.dumps
    save(tagger, "own.skops")
    assert "--trust json.dumps" in error("tag -m own.skops", stdin="the")
    assert output("tag -m own.skops --trust json.dumps", stdin="the") == "the\tDET\n\n"


@pytest.mark.parametrize(
    "model", [TokenFeatures(), make_pipeline(LogisticRegression())]
)
def test_a_model_must_be_a_tagger(error, model):
    save(model, "other.skops")
    assert "not a tagger" in error("tag -m other.skops")
    assert "not a tagger" in error("evaluate news.conllu -m other.skops")


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.md"])
def test_prose_is_not_replaced_by_its_tokens(error, name):
    Path(name).write_text("Stir the soup.")
    assert "would be overwritten" in error(f"tag -m MODEL {name} -o {name}")
    assert Path(name).read_text() == "Stir the soup."


def saved(name):
    return str(next(Path(__file__).parents[1].rglob(f"{name}.skops")))


def test_a_parser_is_not_given_words(error):
    assert "not a tagger" in error("tag -m", saved("ContrastiveParser"), stdin="the")


def test_a_model_that_needs_a_task_asks_for_the_option(error, output):
    path = saved("NearestSourceClassifier")
    assert "--task NAME" in error("tag -m", path, stdin="the")
    out = output("tag --task pos --language eng -m", path, stdin="the")
    assert out.startswith("the\t")


def test_a_multi_task_model_does_the_task_asked_for(error, output):
    pytest.importorskip("torch")
    path = saved("MultiTaskTagger")
    model = load(path)
    for task in model.tasks_:
        out = output(f"tag --task {task} -m", path, stdin="the soup")
        assert out.split()[1::2] == model.predict([["the", "soup"]], task)[0]
    assert len(model.tasks_) > 1
    assert "--task must be one of ['main'" in error("tag --task nope -m", path)

"""No input is overwritten, and no option is dropped."""

import os
import sys
from pathlib import Path

import pytest

from skfort import CRFTagger, load, save
from skfort.cli import main

FILES = {
    "gold.conll": "the\tDET\nsoup\tNOUN\n",
    "gold.csv": "word,tag\nthe,DET\n",
    "raw.txt": "Stir the soup.\n",
    "page.html": "<!DOCTYPE html>\n<p>Stir the soup.</p>\n",
    "log.txt": "key\tpress\trelease\nh\t0\t80\n",
}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *[("train tweets.conll -o", name) for name in FILES],
        *[("evaluate tweets.conll -m MODEL -o", name) for name in FILES],
        ("benchmark tweets.conll -o", "gold.csv"),
        ("benchmark tweets.conll --report", "page.html"),
        ("pauses other.txt -o", "log.txt"),
        ("tag -m MODEL tweets.conll -o", "raw.txt"),
        ("tag -m MODEL tweets.conll -o", "page.html"),
    ],
)
def test_an_output_replaces_only_its_own_kind(error, line, name):
    Path(name).write_text(FILES[name])
    assert f"{name} would be overwritten" in error(line, name)
    assert Path(name).read_text() == FILES[name]


def test_tagged_text_does_not_replace_another_model(error):
    save(CRFTagger(), "other.skops")
    assert "overwritten" in error("tag -m MODEL tweets.conll -o other.skops")


@pytest.mark.parametrize(
    "line",
    [
        "train tweets.conll -o out",
        "tag -m MODEL short.conll -o out",
        "tag -m MODEL tweets.conll -o out.gz",
        "evaluate tweets.conll -m MODEL -o out",
        "benchmark tweets.conll --method crf --baseline hmm -o out --report page",
    ],
)
def test_a_command_can_be_run_again(output, line):
    if "--report" in line:
        pytest.importorskip("matplotlib")
    Path("short.conll").write_text("the X\nsoup Y\n")
    output(line)
    first = Path(line.split()[-1]).stat()
    output(line)
    assert not os.path.samestat(first, Path(line.split()[-1]).stat())


def test_save_replaces_only_a_model_or_an_empty_file(folder):
    before = Path("tweets.conll").read_bytes()
    with pytest.raises(FileExistsError, match="not a saved model"):
        save(CRFTagger(), "tweets.conll")
    assert Path("tweets.conll").read_bytes() == before
    Path("m").touch()
    for l2 in (1, 2):
        save(CRFTagger(l2=l2), "m")
    assert load("m").l2 == 2


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege on Windows")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_is_the_file_itself(error, link):
    link("tweets.conll", "link.conll")
    assert "overwritten" in error(
        "tag -m MODEL --format lines tweets.conll -o link.conll"
    )
    assert "named twice" in error("benchmark tweets.conll link.conll")
    assert "Tell them apart" in error("evaluate tweets.conll --predicted link.conll")


@pytest.mark.parametrize("text", ["Stir the soup.\n", "Stir"])
def test_standard_input_is_not_overwritten(folder, model, monkeypatch, text):
    Path("t.txt").write_text(text)
    with Path("t.txt").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert main(["tag", "-m", model, "-o", "t.txt"]) == 1
    assert Path("t.txt").read_text() == text


def test_a_file_is_not_tagged_onto_its_own_end(folder, model, monkeypatch):
    before = Path("tweets.conll").read_bytes()
    with Path("tweets.conll").open("a") as file:
        monkeypatch.setattr(sys, "stdout", file)
        assert main(["tag", "-m", model, "tweets.conll"]) == 1
    assert Path("tweets.conll").read_bytes() == before


@pytest.mark.parametrize(
    "options", ["--column upos --column feats", "-o n", "--set l2=1 --set l2=2"]
)
def test_a_second_value_does_not_drop_the_first(error, options):
    assert "takes one value" in error(f"train news.conllu -o m {options}")


@pytest.mark.parametrize("blank", ["_", ""])
def test_spans_predicted_over_blanks_are_errors(output, blank):
    Path("gold").write_text(f"Ann\tB-PER\nleft\t{blank}\nus\t{blank}\n")
    predicted = "Ann\tB-PER\nleft\tB-PER\nus\tB-PER\n"
    assert "span F1 0.5000" in output("evaluate gold --predicted -", stdin=predicted)


@pytest.mark.parametrize(
    "tags",
    ["B_PER I_PER O", "PER-B PER-I O", "B-PER I-PER 0", "B-X I-X OTHER", "NAME NAME O"],
)
def test_spans_in_any_spelling_are_trained_tagged_and_scored(output, tags):
    first, second, outside = tags.split()
    rest = "".join(f"{word} {outside}\n" for word in ["went", "to", "bed"])
    gold = f"Ann {first}\nLee {second}\n{rest}\n" * 20
    Path("gold.conll").write_text(gold)
    Path("cut.conll").write_text(gold.replace(f"Lee {second}", f"Lee {outside}", 10))
    output("train gold.conll -o m")
    assert output("tag -m m gold.conll --column 1") == gold
    assert "span F1 0.5000" in output("evaluate gold.conll --predicted cut.conll")


def test_the_score_has_its_own_name_when_no_span_is_gold(output):
    Path("gold").write_text("a\tO\nb\tO\n")
    out = output("evaluate gold --predicted -", stdin="a\tB-X\nb\tO\n")
    assert "span F1 0.0000" in out


def test_joined_tags_and_half_an_emoji_go_through_every_command(output):
    Path("a.txt").write_text("The/DT dog/NN ./.\n" * 20)
    Path("a.jsonl").write_text('{"tokens": ["\\ud83d"], "tags": ["SYM"]}\n' * 20)
    output("train a.txt a.jsonl -o m")
    assert output("tag -m m a.txt").startswith("The\tDT\ndog\tNN\n.\t.\n\n")
    assert output("tag -m m a.jsonl --column tags") == Path("a.jsonl").read_text()
    assert "accuracy 1.0000" in output("evaluate a.txt a.jsonl -m m")


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("chunks.conll", "tweets.conll"),
        ("news.conllu", "book.txt"),
        ("copy.conll", "tweets.conll"),
        ("chunks.conll", ""),
    ],
)
def test_tag_keeps_a_corpus_when_the_output_is_forgotten(error, folder, name, inputs):
    (folder / "book.txt").write_text("It rains.")
    (folder / "copy.conll").write_bytes((folder / "tweets.conll").read_bytes())
    before = (folder / name).read_bytes()
    assert "not a tagged copy" in error(f"tag -m MODEL -o {name} {inputs}")
    assert (folder / name).read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "out.conll tweets.conll",
        "out.conllu news.conllu",
        "out.conllup news.conllu",
        *(f"out.{end} book.txt" for end in ("conll", "conllu", "jsonl", "csv", "txt")),
    ],
)
def test_tag_can_be_run_again_on_a_corrected_input(output, folder, line):
    for word in ("rians", "rains"):
        (folder / "book.txt").write_text(f"It {word}. We stay in. So do they.")
        output(f"tag -m MODEL -o {line}")
    assert "rians" not in (folder / line.split()[0]).read_text(encoding="utf-8")


def test_tag_replaces_an_output_that_is_plainly_named(output, folder):
    output("tag -m MODEL tweets.conll -o chunks.conll")
    output("tag -m MODEL -o chunks.conll", stdin="It rains.")
    assert (folder / "chunks.conll").read_text().startswith("It\t")


def test_a_warning_is_printed_once(skfort, folder):
    (folder / "ids.jsonl").write_text('{"tokens": ["a", "b"], "tags": [0, 1]}\n' * 3)
    result = skfort(
        "evaluate ids.jsonl --predicted -",
        stdin='{"tokens": ["a", "b"], "tags": [0, 0]}\n' * 3,
    )
    assert result.err.count("integer ids") == 1

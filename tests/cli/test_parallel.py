import csv
from itertools import pairwise
from pathlib import Path

import pytest

from skfort import ParallelTextTagger, SideData, load
from skfort.datasets import load_sample
from skfort.io import read_conllu, read_parallel, read_text, write_conll


@pytest.fixture
def texts(folder):
    pytest.importorskip("icu4py")
    X, _ = read_conllu("news.conllu")
    english = [" ".join(words) for words in X]
    foreign = [" ".join(word[::-1].lower() + "o" for word in words) for words in X]
    Path("en.txt").write_text("\n".join(english))
    Path("xx.txt").write_text("\n".join(foreign))
    Path("both.tsv").write_text(
        "\n".join(map("\t".join, zip(english, foreign, strict=True)))
    )


@pytest.mark.parametrize("files", ["en.txt xx.txt", "both.tsv"])
def test_the_saved_model_is_the_librarys(output, texts, files):
    output(f"train news.conllu --parallel {files} --target xx.txt -o m")
    pairs, text = SideData(read_parallel("en.txt", "xx.txt")), read_text("xx.txt")
    expected = ParallelTextTagger().fit(
        *read_conllu("news.conllu"), parallel=pairs, target=SideData(text)
    )
    assert load("m").predict(text).tolist() == expected.predict(text).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--parallel xx.txt en.txt -o m", "swapped"),
        ("--parallel en.txt -o m", "a second file after --parallel"),
        ("--parallel en.txt xx.txt both.tsv -o m", "Repeat it"),
        ("--parallel both.tsv --method crf -o m", "no use for --parallel"),
        ("--parallel both.tsv --target-column 1 -o m", "not learnt"),
        ("--parallel both.tsv --target en.txt -o m", "translation as --target,"),
        ("--trust-parallel -o m", "goes with --parallel"),
        ("--method parallel -o m", "--parallel FILE"),
        ("--parallel en.txt xx.txt -o xx.txt", "xx.txt"),
    ],
)
def test_wrong_options_are_refused(error, texts, options, message):
    assert message in error(f"train news.conllu {options}")


def test_pairs_that_seem_shifted_can_be_trusted(output, error, texts):
    X, y = load_sample()
    write_conll("all.conll", X, y)
    lines = [f"{' '.join(a)}\t{'o '.join(b)}o\n" for a, b in pairwise(X)]
    Path("shifted.tsv").write_text("".join(lines))
    command = "train all.conll --parallel shifted.tsv -o m"
    assert "If they are right, use --trust-parallel." in error(command)
    output(f"{command} --trust-parallel")
    assert load("m").dictionary_


def test_two_tables_of_verses_are_paired_by_number(output, texts):
    for name, order in (("en", list), ("xx", reversed)):
        lines = Path(f"{name}.txt").read_text().splitlines()
        rows = [("John", 1, number, line) for number, line in enumerate(lines, 1)]
        with Path(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [("Book", "Chapter", "Verse", "Text"), *order(rows)]
            )
    output("train news.conllu --parallel en.csv xx.csv -o verses")
    output("train news.conllu --parallel en.txt xx.txt -o lines")
    assert load("verses").dictionary_ == load("lines").dictionary_

import gzip

import pytest

from skfort.io import FormatError, read_dictionary

EXPECTED = {"the": {"DET"}, "leaves": {"NOUN", "VERB"}, "naïve": {"ADJ"}}
PAIRS = "the\tDET\nleaves\tNOUN\nleaves\tVERB\nnaïve\tADJ\n"


def read(tmp_path, text):
    path = tmp_path / "words.dic"
    path.write_bytes(text.encode())
    return read_dictionary(path)


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.strip(),
        "\ufeff" + PAIRS.replace("\n", "\r\n\r\n"),
        PAIRS.replace("\t", "  "),
        PAIRS.replace("\t", ";"),
        "Entry\tTag\n" + PAIRS,
        "Entry\tPOS\n" + PAIRS,
        "pos,lemma\nDET,the\nNOUN,leaves\nVERB,leaves\nADJ,naïve\n",
        "My words\nWord,POS\n" + PAIRS.replace("\t", ","),
        "the\tDET\nleaves\tNOUN VERB\nnaïve\tADJ\n",
        'count,tag,word\n9,DET,the\n2,"NOUN, VERB",leaves\n1,ADJ,naïve\n',
    ],
)
def test_ways_of_saving_a_dictionary_read_alike(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_punctuation_and_spaces_are_words(tmp_path):
    entries = {"#": "#", ",": ",", '"': "''", "_": "SYM", "New York": "NNP", "1": "CD"}
    text = "".join(f"{word}\t{tag}\n" for word, tag in entries.items())
    assert read(tmp_path, text) == {word: {tag} for word, tag in entries.items()}


def test_a_zipped_file_in_another_encoding(tmp_path):
    path = tmp_path / "words.dic.gz"
    path.write_bytes(gzip.compress(PAIRS.encode("cp1252")))
    assert read_dictionary(path, encoding="cp1252") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the\nleaves\n", "1 column"),
        ("the\tDET\t9\nold\tADJ\t2\n", "3 column"),
        (PAIRS + "\tNOUN\n", "line 5"),
        ("DET\tthe\nNOUN\tleaves\nVERB\tleaves\n", "tags in its first column"),
        ("Wort\tWortart\n" + PAIRS, "line 1: .* or a header"),
        (PAIRS + "lonely\n", "line 5"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, text)


def test_every_line_of_a_wiktionary_file_is_read(data_dir):
    dictionary = read_dictionary(data_dir / "wiktionary-dicts/da-wik-20120320.dic.gz")
    with gzip.open(data_dir / "wiktionary-dicts/da-wik-20120320.dic.gz", "rt") as file:
        pairs = {tuple(line.rstrip("\n").split("\t")) for line in file}
    assert {(w, tag) for w, tags in dictionary.items() for tag in tags} == pairs


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("PRP$,PRP", {"PRP$", "PRP"}),
        ("PRP$, PRP", {"PRP$", "PRP"}),
        ("'',POS", {"''", "POS"}),
        ("NN,-LRB-", {"NN", "-LRB-"}),
        ("DT,", {"DT"}),
        ("$,", {"$,"}),
        (", :", {",", ":"}),
        ("POS", {"POS"}),
    ],
)
def test_tags_with_punctuation_are_told_apart(tmp_path, cell, tags):
    assert read(tmp_path, f"x\t{cell}\n{PAIRS}") == {"x": tags, **EXPECTED}

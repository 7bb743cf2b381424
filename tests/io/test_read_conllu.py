import gzip

import conllu
import pytest

from skfort.io import FormatError, read_conllu
from skfort.io._stream import _pieces

TEXT = """\
# newdoc id = first
# sent_id = blog-1
# text = du = #x
1-2 du _ _ _ _ _ _ _ _
1 de de ADP _ _ 3 case _ _
2 le le DET _ _ 3 det _ _
2.1 est être AUX _ _ _ _ _ _
3 #x _ _ _ _ 0 root _ _

# sent_id = mail-2
1 _ _ SYM _ _ _ _ _ _

"""
TEXT = "".join(
    line if line[0] == "#" else line.replace(" ", "\t")
    for line in TEXT.splitlines(keepends=True)
)
EXPECTED = ([["de", "le", "#x"], ["_"]], [["ADP", "DET", None], ["SYM"]])


@pytest.fixture
def read(tmp_path):
    def read(text, *args, **options):
        (tmp_path / "a.conllu").write_bytes(text.encode())
        return read_conllu(tmp_path / "a.conllu", *args, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n\n", "\n \t\n\n").rstrip(),
        TEXT.replace("_\n", "_\t\n"),
        TEXT.replace("\tle\t", "\t le \t").replace("\n3\t", "\n 3\t"),
        "".join(x + "\t" * (9 - x.count("\t")) + "\n" for x in TEXT.splitlines()),
        "# a title\n\n" + TEXT,
    ],
)
def test_ranges_and_empty_nodes_are_skipped_in_any_spelling(read, text):
    assert read(text) == EXPECTED


def test_the_text_may_be_cut_into_pieces_anywhere(read, monkeypatch):
    for size in range(1, 60):
        monkeypatch.setattr(_pieces, "CHUNK_SIZE", size)
        assert read(TEXT) == EXPECTED
        with pytest.raises(FormatError, match="line 27: "):
            read(f"{TEXT}\n{TEXT}\nlonely")


def test_comments_become_meta_and_facts(read):
    X, _ = read(TEXT, domain=lambda c: c["sent_id"][:4], language="fra")
    assert X[0].meta == {"sent_id": "blog-1", "text": "du = #x", "document": "first"}
    assert X[1].meta == {"sent_id": "mail-2", "document": "first"}
    assert [(s.domain, s.language) for s in X] == [("blog", "fra"), ("mail", "fra")]


def test_extras_have_integer_heads(read):
    X, y = read(TEXT, None, extras=["head", "lemma"])
    assert X[0].extras == {"head": [3, 3, 0], "lemma": ["de", "le", None]}
    assert X[1].extras["head"] == [None]
    assert y is None


def test_joined_plus_files_keep_their_hashtags(read):
    part = "# global.columns = FORM CONLL:NER\n# id = 1\n#x\tO\nOslo\tB-LOC\n"
    assert read(part * 2, "conll:ner") == ([["#x", "Oslo"]] * 2, [["O", "B-LOC"]] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Dogs\tNOUN\n", "line 1: .*read_conll"),
        ("a" + "\tb" * 9 + "\n", "line 1: the word ID is 'a'"),
        (TEXT.replace("\t", " "), "line 4: .*tabs"),
        (TEXT.replace("\n# sent_id = mail-2\n", ""), "line 9: the word ID is '1'"),
        (TEXT.replace("2\tle", "\n2\tle"), "line 7: the word ID is '2'"),
        (TEXT.replace("\tSYM", ""), "line 11: .* has 9"),
        (TEXT.replace("\tle\tle", '\t""""\tle'), "line 4: .*spreadsheet"),
        ('"# text = a, b"' + "\t" * 9 + "\n", "line 1: .*spreadsheet"),
        (TEXT * 400 + "\n\n1\ta\n", "line 4803: "),
        (TEXT.replace("\n1\t_", "\n1.0\t_"), "line 11: the word ID is '1.0'"),
        (TEXT.replace("\n1\t_", "\n2.1\t_"), "line 11: this sentence has no word"),
        ("# global.columns = ID FORM\n1\ta\n", "no column 'upos'"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_say_where_and_why(read, text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def test_agrees_with_the_conllu_package(data_dir):
    path = data_dir / "ud/English-EWT/en_ewt-ud-dev.conllu.gz"
    X, y = read_conllu(path, extras="head")
    theirs = conllu.parse(gzip.decompress(path.read_bytes()).decode())
    for sentence, tags, peer in zip(X, y, theirs, strict=True):
        words = [word for word in peer if isinstance(word["id"], int)]
        expected = [(word["form"], word["upos"], word["head"]) for word in words]
        assert [*zip(sentence, tags, sentence.extras["head"], strict=True)] == expected
        assert sentence.meta["text"] == peer.metadata["text"]


def test_joined_files_may_have_other_columns(read):
    plus = "# global.columns = UPOS FORM\nX\ta\n"
    assert read(TEXT + plus) == ([*EXPECTED[0], ["a"]], [*EXPECTED[1], ["X"]])


@pytest.mark.parametrize("number", [1, 10, 99, 100, 120])
def test_every_word_id_is_checked(read, number):
    rows = [f"{n}\tw\t_\tX" + "\t_" * 6 + "\n" for n in range(1, 121)]
    assert read("".join(rows))[0] == [["w"] * 120]
    rows[number - 1] = f"0{rows[number - 1]}"
    with pytest.raises(FormatError, match=f"line {number}: the word ID is '0{number}'"):
        read("".join(rows))

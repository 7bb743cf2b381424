import gzip
import re
from string import ascii_letters

import pytest

from skfort.io import FormatError, read_conll

X = [["#rain", "in", "Oslo"], ["#", "1", ",", "café"]]
Y = [["O", "O", "B-LOC"], ["O", "B-NUM", "O", "O"]]
CLEAN = "#rain\tO\nin\tO\nOslo\tB-LOC\n\n#\tO\n1\tB-NUM\n,\tO\ncafé\tO\n\n"
CSV = CLEAN.replace(",", '","').replace("\t", ",")
QUOTED = re.sub(r"\S+", r'"\g<0>"', CLEAN)
BY_ID = (
    "words\tlabels\tsentence_id\n#rain\tO\t1.0\nin\tO\t1.0\nOslo\tB-LOC\t1.0\n"
    "#\tO\t2.0\n1\tB-NUM\t2.0\n,\tO\t2.0\ncafé\tO\t2.0\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "a.conll"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_conll(path, **options)

    return read


SPELLINGS = {
    "clean": CLEAN,
    "spaces": CLEAN.replace("\t", " "),
    "aligned": CLEAN.replace("\t", "    "),
    "padded": CLEAN.replace("\t", " \t "),
    "one row with spaces": CLEAN.replace("in\t", "in "),
    "commas": CSV,
    "commas and spaces": CLEAN.replace(",", '","').replace("\t", ", "),
    "semicolons": CLEAN.replace("\t", ";"),
    "empty cells between sentences": CSV.replace("\n\n", "\n,\n"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "many blank lines": "\n\n" + CLEAN.replace("\n\n", "\n \t\n\n"),
    "trailing tabs": CLEAN.replace("O\n", "O\t\n"),
    "DOCSTART with spaces": "-DOCSTART- -X- -X- O\n\n" + CLEAN,
    "comments": "### made today\n# a\tb\n# text = x\n" + CLEAN,
    "header": "Word\tTag\n" + CLEAN,
    "title above the header": "My own corpus\n\nWord\tTag\n" + CLEAN,
    "title as wide as a row": "My corpus\nWord Tag\n" + CLEAN.replace("\t", " "),
    **{
        header: f"{header}\n{CLEAN}"
        for header in ("Token\tNE", "word\tclass", "Word\tNER-Tag", "word\tgold_label")
    },
    "unknown name for the tokens": "Wort\tTag\n" + CLEAN,
    "only the comma quoted": CLEAN.replace(",", '","'),
    "padded title above the header": "My corpus\t\n\t\nWord\tTag\n" + CLEAN,
    "quoted": QUOTED,
    "quoted with spaces": QUOTED.replace("\t", " "),
    "sentence_idx": BY_ID.replace("sentence_id", "sentence_idx").replace("\t", ";"),
    "SentenceID": BY_ID.replace("sentence_id", "SentenceID"),
    "sentence ids": BY_ID,
    "sentence ids and an empty row": BY_ID.replace("Oslo", "\t\t\nOslo"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_a_file_read_alike(read, text):
    assert read(text) == (X, Y)


def test_gzip_reads_like_plain_text(tmp_path):
    path = tmp_path / "a.conll.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert read_conll(path) == (X, Y)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(FormatError, match="not a whole gzip"):
        read_conll(path)


def test_other_bytes_name_the_file_and_the_option(read):
    with pytest.raises(FormatError, match=r"a\.conll is not utf-8.*encoding="):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == (X, Y)
    with pytest.raises(FormatError, match="utf-16-le"):
        read("a\tO\n".encode("utf-16-le"))


def test_tokens_may_be_empty_or_hold_any_space(read):
    assert read("New York\tN\n\xa0\tG\n")[0] == [["New York", "\xa0"]]
    assert read("a O\n O\n5\xa0km O\n\u2028 O\n")[0] == [["a", "", "5\xa0km", "\u2028"]]


def test_an_empty_cell_or_underscore_is_an_unknown_tag(read):
    assert read("a\tN\nb\t_\nc\t\n")[1] == [["N", None, None]]


def test_untagged_text_needs_column_none(read):
    text = "#\nNew York\nis\nbig\n"
    assert read(text, column=None) == ([["#", "New York", "is", "big"]], None)
    with pytest.raises(FormatError, match="column=None"):
        read(text)


def test_docstart_numbers_the_documents(read):
    sentences, _ = read("-DOCSTART- O\n\na O\n\nb O\n-DOCSTART- O\nc O\n")
    assert [s.meta["document"] for s in sentences] == ["1", "1", "2"]


def test_a_comment_as_wide_as_a_row_is_a_comment(read):
    sentences, y = read(
        "# genre = news\nEU N B-NP B-ORG\n", domain=lambda c: c["genre"]
    )
    assert (sentences, y, sentences[0].domain) == ([["EU"]], [["B-ORG"]], "news")


@pytest.mark.parametrize(
    ("comment", "middle"),
    [("# id=1", ""), ("# tweet 1", "_ "), ("# id 0a1\tdomain=en", "_ _ ")],
)
@pytest.mark.parametrize("tags", [["B-PER", "O"], ["PROPN", "AUX"]])
def test_a_comment_does_not_end_in_a_tag(read, comment, middle, tags):
    text = f"{comment}\nAnn {middle}{tags[0]}\nis {middle}{tags[1]}\n\n"
    assert read(text * 2) == ([["Ann", "is"]] * 2, [tags] * 2)


@pytest.mark.parametrize(
    ("tag", "other"),
    [("B-X", "O"), ("SYM", "NUM"), ("#", "CD"), ("sym", "num")],
)
def test_a_hash_with_a_new_tag_is_a_token(read, tag, other):
    assert read(f"# {tag}\n1 {other}\n") == ([["#", "1"]], [[tag, other]])


@pytest.mark.parametrize("gap", ["\t", " "])
def test_multiconer_comments_give_the_id_and_the_domain(read, gap):
    [sentence], _ = read(f"# id 0a1-f{gap}domain=en\nAnn _ _ B-PER\nis _ _ O\n")
    assert (sentence.domain, sentence.meta) == ("en", {"id": "0a1-f"})


PARTS_OF_SPEECH = "Der\tART\nHund\tNN\nbellt\tVVFIN\n.\t$.\n\n"


@pytest.mark.parametrize(
    ("header", "n_sentences"),
    [("Wort\tWortart", 1), ("mot\tcatégorie", 1), ("WORD\tCLASS", 1), ("MOT\tCAT", 60)],
)
def test_an_unknown_header_above_parts_of_speech_is_no_token(read, header, n_sentences):
    with pytest.raises(FormatError, match=r"line 1: .* or a header"):
        read(f"{header}\n" + PARTS_OF_SPEECH * n_sentences)


@pytest.mark.parametrize("row", ["Ach\tITJ", "OK\tITJ", "'s\tPOS", "WOW\tINTJ"])
@pytest.mark.parametrize("n_sentences", [1, 60])
def test_a_first_token_may_have_a_tag_of_its_own(read, row, n_sentences):
    sentences, y = read(f"{row}\n" + PARTS_OF_SPEECH * n_sentences)
    assert [sentences[0][0], y[0][0]] == row.split()


def test_quotes_stay_unless_the_file_quotes_its_cells(read):
    assert read('"hi"\tO\n"\tO\nAnn\tB-PER\n')[0] == [['"hi"', '"', "Ann"]]
    assert read('Ann\tB-PER\n""""\tO\n')[0] == [["Ann", '"']]


def test_a_new_document_starts_a_sentence(read):
    text = "doc_id,sentence_id,word,tag\na,0,Hi,O\n,,you,O\nb,0,Go,O\nb,0,on,O\n"
    assert read(text)[0] == [["Hi", "you"], ["Go", "on"]]


def test_chunks_before_entities_are_no_outer_layer(read):
    assert read("Ann B-NP B-PER\nis B-VP O\n")[1] == [["B-PER", "O"]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1\tAnn\tB-PER\tO\n2\tis\tO\tO\n", {"column": 2}),
        ("1\tAnn\tB-PER\tB-LOC\n2\tis\tO\tO\n", {"column": 2}),
        ("Ann\tB-PER\tO\nis\tO\tO\n", {"column": 1}),
        ("1-1\t0-3\tAnn\tB-PER\n1-2\t4-6\tis\tO\n", {"token_column": 2}),
        ("1.1\tAnn\tB-PER\n1.2\tis\tO\n", {"token_column": 1}),
        ("B-PER\tAnn\nO\tis\n", {"token_column": 1, "column": 0}),
    ],
)
def test_unclear_columns_must_be_chosen(read, text, options):
    with pytest.raises(FormatError, match=f"with {next(iter(options))}="):
        read(text)
    assert read(text, **options) == ([["Ann", "is"]], [["B-PER", "O"]])


def test_a_table_with_the_id_on_first_rows_only(read):
    text = 'Sentence #,Word,Tag,POS\nS: 1,He,O,PRP\n,"""",O,Q\nS: 2,Go,O,VB\n'
    sentences, y = read(text, extras="POS")
    assert (sentences, y) == ([["He", '"'], ["Go"]], [["O", "O"], ["O"]])
    assert sentences[0].extras == {"POS": ["PRP", "Q"]}


def test_a_first_token_with_its_lemma_is_not_a_header(read):
    assert read("Words word NNS\nfail fail VBP\n")[0] == [["Words", "fail"]]


def test_universal_ner_gives_neither_numbers_nor_annotators(read):
    text = "# sent_id = 1\n1\tin\tO\t-\t-\n2\tOslo\tB-LOC\t-\tfirst\n"
    assert read(text) == ([["in", "Oslo"]], [["O", "B-LOC"]])
    assert read(text, column=4)[1] == [["-", "first"]]
    assert read("1\tin\tO\t-\ts\n2\tOslo\tB-LOC\t-\ts\n")[1] == [["O", "B-LOC"]]


def test_heads_are_not_taken_for_tags(read):
    text = "Dogs\tNNS\t2\nbark\tVBP\t0\n"
    with pytest.raises(FormatError, match=r"unclear(?s:.*)1: \['NNS', 'VBP'\]"):
        read(text)
    sentences, y = read(text, column=1, extras={"head": 2})
    assert (sentences[0].extras, y) == ({"head": [2, 0]}, [["NNS", "VBP"]])


def test_ids_are_not_taken_for_tokens(read):
    text = "".join(f"doc1 {word} O\n" for word in "abcdef")
    with pytest.raises(FormatError, match="token_column"):
        read(text)
    assert read(text, token_column=1)[0] == [list("abcdef")]


def test_conllu_is_refused_or_read_rightly(read):
    rows = [("1-2", "du", "_"), ("1", "de", "ADP"), ("2", "le", "DET")]
    text = "".join(f"{i}\t{w}\t_\t{t}" + "\t_" * 6 + "\n" for i, w, t in rows)
    with pytest.raises(FormatError, match="read_conllu"):
        read(text)
    assert read(text, column=3) == ([["de", "le"]], [["ADP", "DET"]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "a\tO\nlonely\n", {}, r"a\.conll, line 11: 'lonely' has 1 column"),
        (CLEAN + "#tag\n", {}, "line 10"),
        ("My corpus\n" + CLEAN, {}, "line 1: 'My corpus'"),
        (
            "\nMy corpus\nAnn B-PER\nis O\n",
            {},
            "line 2: 'My corpus' looks like a title",
        ),
        ("My corpus\t\n\t\n" + CLEAN, {}, "line 1: 'My corpus.* looks like a title"),
        ("DET\tthe\nNOUN\tdog\nVERB\tran\n", {}, "seems to hold ids, tags"),
        ("a,O\n" * 3 + '"' + "a" * 200_000 + '",O\n', {}, "cannot be split"),
        ("word\tclass\nAnn\tPROPN\n", {}, "line 1: .* or a header"),
        ("tweet,word,tag\n7,a,O\n7,b,O\n8,c,O\n", {}, "'tweet' .* 'sentence_id'"),
        ("".join(f"NOUN\t{c}\n" for c in ascii_letters), {}, "seems to hold ids, tags"),
        ("1-1\t0-3\tAnn\tB-PER\n", {}, "seems to hold ids, tags"),
        ("a O\nb O\nNew York B-LOC\n", {}, "line 3.*tabs if tokens hold spaces"),
        (CLEAN, {"column": 2}, "no column 2"),
        (CLEAN, {"column": "upos"}, "no column 'upos'"),
        (CLEAN, {"domain": lambda c: c["genre"]}, "line 1: the domain function"),
        (CLEAN, {"extras": {"head": 1}}, "line 1: .* head that is not a number"),
        ("tag\tsentence_id\nO\t1\n", {}, "token_column"),
        ("word\ttag\n\tO\n", {}, "token_column"),
        ('{"tokens": ["a"], "tags": ["O"]}', {}, "read_jsonl"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_say_where_and_why(read, text, options, message):
    with pytest.raises(FormatError, match=message):
        read(text, **options)

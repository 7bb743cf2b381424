"""Tagged text as other programs save it, read whole and as a stream."""

import csv
import json

import pandas as pd
import pytest

from skfort import io

X = [["The", "dog", "barks", "."], ["The", "cat", "sleeps", "."]]
UPOS = ["DET", "NOUN", "VERB", "PUNCT"]
TAG_SETS = [
    UPOS,
    [*map(str.lower, UPOS)],
    [*map(str.title, UPOS)],
    [*"2345"],
    [*"0101"],
    ["B-X", "I-X", "O", "O"],
]


@pytest.fixture
def read(tmp_path):
    """Returns what both readers give, or raises what both raise."""

    def stream(path, column):
        with io.open_corpus(path) as corpus:
            return corpus.read(column)

    def read(text, column=-1):
        path = tmp_path / "a.conll"
        path.write_text(text, "utf-8")
        try:
            corpus = io.read_conll(path, column)
        except io.FormatError:
            with pytest.raises(io.FormatError):
                stream(path, column)
            raise
        assert stream(path, column) == corpus
        return corpus

    return read


def rows(tags, separator=","):
    return "\n".join(
        "".join(f"{word}{separator}{tag}\n" for word, tag in zip(s, tags, strict=True))
        for s in X
    )


@pytest.mark.parametrize("name", ["Sentence #", '"Sentence.."', "sent-id"])
@pytest.mark.parametrize("gap", ["", "NA", "nan", "NULL", "#N/A", "<NA>", "_", " "])
def test_a_missing_sentence_id_continues_the_sentence(read, name, gap):
    text = (
        f"{name},Word,POS,Tag\nSentence: 1,New,NNP,B-geo\n{gap},York,NNP,I-geo\n"
        f"Sentence: 2,NA,NNP,O\n{gap},won,VBD,O\n"
    )
    assert read(text)[0] == [["New", "York"], ["NA", "won"]]


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("tags", TAG_SETS, ids="-".join)
@pytest.mark.parametrize(
    "header",
    ["V1,V2", "0,1", "X0,X1", "palabra,etiqueta", "Wort,Wortart", "PALABRA,ETIQUETA"],
)
def test_a_header_is_never_a_token(read, header, tags, separator):
    text = header.replace(",", separator) + "\n" + rows(tags, separator)
    if header[-1].isalpha() or header.split(",")[-1] in tags:
        with pytest.raises(io.FormatError, match=r"line 1: .* or a header"):
            read(text)
    else:
        assert read(text) == (X, [tags] * 2)


@pytest.mark.parametrize("header", ["#word,tag", "# word,tag"])
def test_a_header_may_be_a_comment(read, header):
    assert read(f"{header}\n{rows(UPOS)}") == (X, [UPOS] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\nel,det\nperro,noun\n", "or a header"),
        ("text,labels\nDogs bark,NOUN VERB\n", "whole sentences"),
        ("The\tDET\n\tNOUN\n\tVERB\n", "or nothing"),
    ],
)
def test_what_is_no_token_is_named(read, text, message):
    with pytest.raises(io.FormatError, match=message):
        read(text)


def test_a_rare_first_tag_that_comes_again_is_a_tag(read):
    text = (
        "oops\tinterjection\n" + "the\tdet\ndog\tnoun\n\n" * 900 + "ah\tinterjection\n"
    )
    assert read(text)[0][0] == ["oops", "the", "dog"]


@pytest.mark.parametrize("names", [None, ["word", "tag"]])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"sep": "\t"}, {"na_rep": "NA"}, {"quoting": csv.QUOTE_ALL}],
    ids=str,
)
def test_what_pandas_saves_is_read(read, names, index, options):
    words = ["The", '"hi"', '5"', ",", None, "dog", "barks"]
    tags = ["DET", "INTJ", "NUM", "PUNCT", None, "NOUN", "VERB"]
    table = pd.DataFrame(zip(words, tags, strict=True), columns=names)
    text = table.to_csv(index=index, lineterminator="\n", **options)
    assert read(text) == ([words[:4], words[5:]], [tags[:4], tags[5:]])


@pytest.mark.parametrize("header", ["", "word\ttag\n"])
def test_quotes_that_nothing_needs_belong_to_the_token(read, header):
    text = f'{header}say\tO\n"hi"\tO\n,\tO\n"hi,"\tO\nAnn\tB-PER\n'
    assert read(text)[0] == [["say", '"hi"', ",", '"hi,"', "Ann"]]


@pytest.mark.parametrize(
    "flags", ["+--+", "1001", ["True", "False"] * 2, ["no", "yes"] * 2]
)
@pytest.mark.parametrize("tags", [["O", "B-LOC", "O", "O"], UPOS])
def test_a_column_of_flags_is_not_taken_for_tags(read, tags, flags):
    words = ["It", "French", "-", "town"]
    text = "\n".join(map(" ".join, zip(words, tags, flags, strict=True)))
    with pytest.raises(io.FormatError, match="Choose one with column="):
        read(text)
    assert read(text, 1) == ([words], [tags])


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_a_token_may_be_a_space(read, separator):
    text = "a|O\n |O\nAnn|B-PER\n".replace("|", separator)
    assert read(text) == ([["a", " ", "Ann"]], [["O", "O", "B-PER"]])


@pytest.mark.parametrize("sign", "/_|")
@pytest.mark.parametrize("more", ["", " ./."])
def test_tags_may_be_joined_to_their_words(read, sign, more):
    text = f"The/DT dog/NN ./.\n\n#/# 1/2/CD //SYM{more}\n".replace("/", sign)
    words, tags = read(text)
    assert (words[0], tags[0]) == (["The", "dog", "."], ["DT", "NN", "."])
    assert (words[1][:3], tags[1][:3]) == (["#", f"1{sign}2", sign], ["#", "CD", "SYM"])


def test_a_word_may_have_several_joined_tags(read):
    text = "Ann/NNP/B-PER left/VBD/O\n"
    assert read(text) == ([["Ann", "left"]], [["B-PER", "O"]])
    assert read(text, 1)[1] == [["NNP", "VBD"]]


def test_a_word_without_its_joined_tag_is_named(read):
    with pytest.raises(io.FormatError, match="line 2: 'cat' lacks"):
        read("The/DT dog/NN ./.\nThe/DT cat ./.\n")


def test_supertags_are_not_taken_for_joined_tags(read):
    assert read("and/or NP/N\nthe NP/N\n")[0] == [["and/or", "the"]]


@pytest.mark.parametrize("blank", ["", "_", " "])
@pytest.mark.parametrize("tag", ["B-PER", "B_PER", "PER-B", "U-PER"])
def test_blanks_among_spans_with_no_o_are_outside(read, tag, blank):
    text = f"Ann\t{tag}\nleft\t{blank}\n\nGo\t{blank}\n"
    assert read(text)[1] == [[tag, "O"], ["O"]]
    assert read(f"{text}on\tO\n")[1] == [[tag, None], [None, "O"]]


def test_types_among_blanks_are_asked_about(read):
    text = "Ann\tNAME\nwent\t\nhome\t\n\n" * 20
    with pytest.raises(io.FormatError, match="give them the tag O"):
        read(text)
    assert read(f"# global.unknown = _\n{text}")[1][0] == ["NAME", None, None]


def test_a_blank_among_features_is_no_features(read):
    assert read("dogs\tNumber=Plur\n.\t_\n")[1] == [["Number=Plur", "_"]]


@pytest.mark.parametrize("kind", ["conll", "conllu"])
@pytest.mark.parametrize(
    "tags",
    [["B-X", None, None], ["A=b", None, None], ["A=b", "_", "_"], ["X1", None, None]],
)
def test_blanks_come_back_as_they_were_written(tmp_path, kind, tags):
    corpus = [["a", "b", "c"]] * 20, [tags] * 20
    getattr(io, f"write_{kind}")(tmp_path / "a", *corpus)
    sentences, y = getattr(io, f"read_{kind}")(tmp_path / "a")
    assert (sentences, y, sentences[0].meta) == (*corpus, {})


def test_half_an_emoji_is_read_and_written_back(tmp_path):
    record = {"tokens": ["é", "\ud83d"], "tags": ["X", "Y"], "meta": {"text": "\ud83d"}}
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps(record))
    io.write_jsonl(path, *io.read_jsonl(path))
    assert json.loads(path.read_bytes()) == record

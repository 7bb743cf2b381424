import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort.corpus import flatten
from skfort.io import FormatError, read_text, split_text


def spaced(text, **facts):
    return [" ".join(sentence) for sentence in split_text(text, **facts)]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("I can't. Ann’s won't!", None, ["I ca n't .", "Ann ’s wo n't !"]),
        ("Gen. Lee met J. R. Smith.", "en", ["Gen. Lee met J. R. Smith ."]),
        ("We need vitamin C.", "en", ["We need vitamin C ."]),
        ("(see http://a.org/b_(c)?D=1).", "en", ["( see http://a.org/b_(c)?D=1 ) ."]),
        ("@a_1: #yay :-) a@b.org...", "en", ["@a_1 : #yay :-) a@b.org ..."]),
        ("#भारत जीता", "hi", ["#भारत जीता"]),
        ("Yes 😀😀. No 😀. Maybe.", "en", ["Yes 😀 😀 .", "No 😀 .", "Maybe ."]),
        ("well-known at 10:30", "en-GB", ["well - known at 10:30"]),
        ("L'homme, peut-être.", "fra", ["L' homme , peut-être ."]),
        ("auto's", "nl", ["auto's"]),
        ("Τι κάνεις; Καλά.", "el", ["Τι κάνεις ;", "Καλά ."]),
        ("我们去北\n京。好。", "zh", ["我们 去 北京 。", "好 。"]),
        ("hy\xadphen\u200bx\xa0y", "my own", ["hyphen x y"]),
        (" \n\n ", None, []),
    ],
)
def test_tokens_and_sentences(text, language, expected):
    assert spaced(text, language=language) == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_a_blank_line_is_a_break(end):
    text = "To the\nKing, etc.\n \t\nand i.e.\n\nNo.\n\nso on".replace("\n", end)
    assert spaced(text) == ["To the King , etc .", "and i.e.", "No .", "so on"]


@settings(derandomize=True, deadline=None)
@given(
    st.text("aB1 .?'’-@#:/\n\u0301😀北。กา\"()"), st.sampled_from(["en", "fr", "zh"])
)
def test_no_character_is_lost_and_nothing_is_empty(text, language):
    sentences = split_text(text, language=language)
    assert "".join(flatten(sentences)) == "".join(text.split())
    assert all(sentence and all(sentence) for sentence in sentences)


def test_a_file_reads_with_its_facts(tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(gzip.compress("\ufeffCafé time.".encode()))
    (sentence,) = read_text(path, language="en", domain="chat", task="pos")
    assert sentence == ["Café", "time", "."]
    assert (sentence.language, sentence.domain, sentence.task) == ("en", "chat", "pos")


def test_wrong_input_is_explained(tmp_path):
    (tmp_path / "a.txt").write_bytes("Café time".encode("cp1252"))
    with pytest.raises(FormatError, match="encoding="):
        read_text(tmp_path / "a.txt")
    with pytest.raises(TypeError, match="read_text"):
        split_text(tmp_path / "a.txt")


@pytest.mark.parametrize(
    "sentences",
    [
        ["行きます。", "「はい」と言った。"],
        ["「行く。」", "『（はい）』と言った。"],
        ["他走了！", "“你好”是问候。"],
        ["他说：“走。”", "《书》很好。"],
        ["他走了。", '"你好"是问候。'],
        ['他说"走。"', "我来了。"],
        ["„Er ging.“ ", "Sie kam."],
        ["So sad!( ", "We left."],
    ],
)
def test_an_opening_bracket_or_quote_opens_the_next_sentence(sentences):
    found = ["".join(sentence) for sentence in split_text("".join(sentences))]
    assert found == [sentence.replace(" ", "") for sentence in sentences]


def test_a_colon_is_a_full_stop_in_armenian_only():
    assert len(split_text("Ես տանն եմ: Նա եկավ ժամը 10:30:")) == 2
    assert len(split_text("I said: Go home.")) == 1


def test_maltese_articles_and_prepositions_are_tokens():
    (sentence,) = split_text("Il-kelb ta' Marija f'dar tas-sindku", language="mlt")
    assert sentence == ["Il-", "kelb", "ta'", "Marija", "f'", "dar", "tas-", "sindku"]
